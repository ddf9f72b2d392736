"""How a step of the self-test fails, and how it waits."""

import asyncio
from collections.abc import Callable

from retrylab.formats.home import home

LONGEST_WAIT_S = 90


class StepFailed(Exception):
    pass


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise StepFailed(otherwise)


def expect_no_fault() -> None:
    """The window logs an exception and goes on."""
    for log in home().glob("fault-*.log"):
        raise StepFailed(log.read_text(encoding="utf-8"))


async def until(condition: Callable[[], object], otherwise: str) -> None:
    try:
        async with asyncio.timeout(LONGEST_WAIT_S):
            while not condition():
                expect_no_fault()
                await asyncio.sleep(0.05)
    except TimeoutError:
        raise StepFailed(f"{otherwise} within {LONGEST_WAIT_S} s") from None
