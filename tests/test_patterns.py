"""Before Python 3.11.5, and so on Debian 12, `(?:...)*+` keeps part of a round that failed.

`(?>...)*+` means the same, and is right on every version.
"""

import importlib
import pkgutil
import re
from re import _parser

import retrylab

NOT_IMPORTABLE_HERE = (
    "retrylab.__main__",
    "retrylab.client.locust",
    "retrylab.runner.windows_processes",
    "retrylab.runner.posix_processes",
)


def patterns():
    for found in pkgutil.walk_packages(retrylab.__path__, "retrylab."):
        if found.name not in NOT_IMPORTABLE_HERE:
            values = vars(importlib.import_module(found.name)).values()
            yield from (value for value in values if isinstance(value, re.Pattern))


def repeats_a_plain_group(node):
    if not isinstance(node, tuple | list | _parser.SubPattern):
        return False
    if len(node) == 2 and node[0] is _parser.POSSESSIVE_REPEAT:
        (kind, _), *more = node[1][2]
        if more or kind.name not in ("ATOMIC_GROUP", "LITERAL", "NOT_LITERAL", "IN", "ANY"):
            return True
    return any(map(repeats_a_plain_group, node))


def is_risky(pattern):
    return repeats_a_plain_group(_parser.parse(pattern.pattern, pattern.flags))


def test_every_group_that_repeats_possessively_is_atomic():
    assert is_risky(re.compile(r"a(?:b|(?:cd)*+)"))
    assert len(found := list(patterns())) > 20
    assert list(filter(is_risky, found)) == []
