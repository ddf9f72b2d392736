"""Where a credential lies in a text, and what is written in its place."""

import hashlib
import os
import re
from typing import NamedTuple

MASK = "***masked***"
ANY_MASK = re.compile(r"\*\*\*masked(?:-[0-9a-f]{8})?\*\*\*")

# The key is never saved. Without it, nobody can try guesses against a fingerprint.
_FINGERPRINT_KEY = os.urandom(16)


class Found(NamedTuple):
    start: int
    end: int
    is_number: bool = False
    """It is a number in JSON, so its mask needs quotes."""
    name_start: int = -1
    is_certain: bool = True
    may_be_id: bool = False
    """Only its look marks it. It gets a fingerprint, so that IDs can still be compared."""


def fingerprinted(value: str) -> str:
    """A mask that is the same for equal values, for as long as this process runs."""
    hashed = hashlib.blake2s(value.encode(errors="replace"), key=_FINGERPRINT_KEY, digest_size=4)
    code = hashed.hexdigest()
    # An ID is recognised by holding a digit.
    return f"***masked-{'0' + code[1:] if code.isalpha() else code}***"


def is_masked(text: str) -> bool:
    """Whether any part of a text was replaced by a mask or a fingerprint."""
    return bool(ANY_MASK.search(text))


def is_json_number(text: str, start: int) -> bool:
    before = text[max(0, start - 40) : start].rstrip()
    return before.endswith(('":', '" :', "[", ",")) and (
        text[:100].lstrip().startswith(("{", "[")) and text.count('"', 0, start) % 2 == 0
    )
