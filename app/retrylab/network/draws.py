"""Random draws that depend on what they are for, and never on the order they are made in.

A change of policy therefore leaves the network that it is compared on as it was.
"""

from functools import lru_cache

WAIT, ROUND_TRIP, HANDSHAKE_LOSS, UP_LOSS, DOWN_LOSS = range(5)
INJECTED_ANSWER, LOST_RESPONSE, START, DELAYED_ANSWER, CUT_RESPONSE = range(5, 10)

MAX_SEED = 2**53 - 1  # what any JSON reader holds exactly
_BITS = 2**64 - 1


def _mix(value: int) -> int:
    """SplitMix64's finaliser."""
    value = (value + 0x9E3779B97F4A7C15) & _BITS
    value = ((value ^ value >> 30) * 0xBF58476D1CE4E5B9) & _BITS
    value = ((value ^ value >> 27) * 0x94D049BB133111EB) & _BITS
    return value ^ value >> 31


_mix_seed = lru_cache(maxsize=16)(_mix)


def call_key(seed: int, device: int, call: int) -> int:
    return _mix(_mix_seed(seed) + (device << 32) + call)


def draw(key: int, purpose: int, attempt: int, index: int = 0) -> float:
    """Uniform from 0 up to 1. `index` tells apart several draws for one purpose in an attempt."""
    return (_mix(key + (index << 12 | attempt << 4 | purpose)) >> 11) * 2.0**-53
