"""One build for each HTTP library, which holds every export that the tests run with it."""

from functools import cache

from native.builds import Build
from native.http_cases import CASES, policy
from native.library_defaults import DEFAULTS, PROBED_STATUSES
from retrylab.codegen import generate
from support.server import raw

# Of the limits that the heads state for it, none concerns what an audit of a POST does.
AUDITED = policy(
    {"attemptMs": 1500},
    backoff="exponential",
    baseDelayMs=400,
    jitter={"min": 0.5, "max": 1.5},  # with none, a busy machine's noise could pass for some
    onStatus=[429, 503],
    unsafeMethods="keyed",
)


@cache
def plans(target):
    """By the name of each case: the source to run, the server's script, and the steps."""
    found = {
        case.name: (generate(case.policy, target).text, case.script, case.steps)
        for case in CASES
        if target in case.targets
    }
    for preset, (runs_on, source) in DEFAULTS.items():
        if runs_on == target:
            found |= {(preset, each): (source, [each], "GET") for each in PROBED_STATUSES}
            found[preset, "reset"] = (source, [raw(b"")], "POST")
    return found


@cache
def sources(target):
    """The export of the audited policy comes first."""
    of_cases = (source for source, _, _ in plans(target).values())
    return list(dict.fromkeys([generate(AUDITED, target).text, *of_cases]))


@cache
def build(target):
    return Build(target, sources(target))
