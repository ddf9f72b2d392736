"""A whole run with nobody at the controls."""

from collections.abc import Callable

from retrylab.live.device import LiveDevice, warm_up
from retrylab.live.limits import check_load
from retrylab.live.plan import CallSequence
from retrylab.network.scenario import Load, Scenario
from retrylab.policy.model import Policy
from retrylab.record.model.events import Event
from retrylab.record.model.run import Run
from retrylab.request.prepare import Prepared


async def run_headless(
    run: Run,
    work: Prepared | CallSequence,
    policy: Policy,
    scenario: Scenario | None = None,
    load: Load | None = None,
    seed: int | None = None,
    on_event: Callable[[Event], None] | None = None,
) -> Run:
    """Fills `run`, which so holds the run so far if this is cancelled."""

    def emit(event: Event) -> None:
        run.apply(event)
        if on_event:
            on_event(event)

    load = load or Load()
    check_load(load)
    await warm_up()
    device = LiveDevice(policy, emit)
    try:
        device.send(work, load, scenario, seed)
        await device.finished()
    finally:
        await device.close("the run was interrupted")
    return run
