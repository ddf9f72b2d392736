"""The link, on a loop that skips its waits, so that its times are exact."""

import asyncio

import pytest

from retrylab.network.scenario import Step
from retrylab.shaping.clock import Timer
from retrylab.shaping.shaper import Shaper
from retrylab.shaping.transfer import Transfer
from support.agreement import LoopClock, SkippingLoop


def rate(kbps, **others):
    return {"network": {"kind": "cellular", "downKbps": kbps, "upKbps": kbps, **others}}


def ends_ms(steps, *sizes, up=False):
    """When each of several transfers, which start together, has crossed."""

    async def play():
        (clock := LoopClock()).start()
        shaper = Shaper(clock, lambda _: None)
        for at_ms, changes in steps.items():
            step = Step.model_validate(changes)
            if at_ms:
                Timer(clock, lambda step=step, at_ms=at_ms: shaper.apply(step, at_ms)).set(at_ms)
            else:
                shaper.apply(step, 0, starting=True)

        async def carry(key, size):
            await Transfer(shaper, key, 1).carry(size, up=up)
            return clock.now_ms()

        return await asyncio.gather(*(carry(*each) for each in enumerate(sizes)))

    with asyncio.Runner(loop_factory=SkippingLoop) as runner:
        return runner.run(play())


@pytest.mark.parametrize(
    ("steps", "sizes", "wanted_ms"),
    [
        ({0: rate(800)}, [100_000], [1000]),
        ({0: rate(800, rttMs=200)}, [100_000], [1100]),
        ({0: rate(800)}, [100_000, 100_000], [2000, 2000]),
        ({0: rate(800)}, [50_000, 150_000], [1000, 2000]),
        ({0: rate(800), 500: rate(80)}, [100_000], [5500]),
        ({0: rate(8), 500: rate(8000)}, [1400], [501]),
        ({0: rate(800), 300: {"signal": "dead"}, 2300: {"signal": "ok"}}, [100_000], [3000]),
    ],
)
def test_a_download_takes_as_long_as_the_link_needs(steps, sizes, wanted_ms):
    assert ends_ms(steps, *sizes) == pytest.approx(wanted_ms, rel=0.03)


def test_an_upload_has_a_rate_of_its_own():
    assert ends_ms({0: rate(8000, upKbps=400)}, 100_000, up=True) == pytest.approx([2000], rel=0.01)


def test_loss_only_ever_adds_time():
    assert ends_ms({0: rate(800, rttMs=50, lossPercent=20)}, 100_000)[0] > 1200
