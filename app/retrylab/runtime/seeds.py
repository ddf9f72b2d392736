"""The seed of a run for which the user named none."""

import secrets


def new_seed() -> int:
    return secrets.randbelow(1_000_000)
