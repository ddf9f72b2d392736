import asyncio

from retrylab.analysis.replay import followed_its_scenario, load_of, scenario_of
from retrylab.live.device import LiveDevice
from retrylab.live.headless import run_headless
from retrylab.network.conditions import Conditions, InjectedAnswer
from retrylab.network.scenario import Load, Scenario, Step
from retrylab.record.model.entries import NetworkChange, Send
from retrylab.record.model.run import Run
from retrylab.request.model import Request
from retrylab.request.prepare import prepare
from support.runs import made_up, quick_policy
from support.server import Server


def results(run):
    return [[(each.status, each.error) for each in call.attempts] for call in run.calls]


async def test_toggles_by_hand_replay_to_the_same_results():
    run, policy = Run(), quick_policy()
    with Server() as server:
        prepared = prepare(Request(url=server.url))
        device = LiveDevice(policy, run.apply, attended=True)
        device.change(Step(server=InjectedAnswer(next=1)))
        device.send(prepared, Load(calls=2, every_ms=2000), seed=3)
        await asyncio.sleep(1)
        device.change(Step(signal="lost"))
        await device.finished()
        await device.close()
        scenario = Scenario.from_json(scenario_of(run).to_json())
        again = await run_headless(Run(), prepared, policy, scenario, scenario.suggests, run.seed)
    assert results(again) == results(run) == [[(503, None), (200, None)], [(None, "offline")] * 3]
    assert (followed_its_scenario(run), followed_its_scenario(again)) == (False, True)


def test_a_scripted_step_keeps_its_scripted_time_and_a_second_scenario_starts_with_no_gap():
    run, lte = made_up(1), Conditions(network="lte")
    lost = Step(at_ms=2000, signal="lost")
    run.apply(NetworkChange(4999.9, lte, step=Step(network="lte")))
    run.apply(Send(5000, Request(), Load(), Scenario(steps=(lost,))))
    run.apply(NetworkChange(7001.3, lte.model_copy(update=lost.changes), step=lost))
    switch, restore, loss = scenario_of(run).steps
    assert (switch.network, switch.handover.gap_ms, restore.handover.gap_ms) == ("lte", 0, 1500)
    assert loss == Step(at_ms=7000, signal="lost")


def test_several_sends_become_one_even_load():
    run = made_up(3)
    run.apply(Send(500, Request(), Load()))
    assert load_of(run) == Load(calls=3, every_ms=100)
