"""Runs a range of devices to their end, and counts what happens."""

import gc
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from heapq import heapify, heappop, heappush, heapreplace

from retrylab.fleet.runner import Progress
from retrylab.fleet.simulator.context import SimulationContext
from retrylab.fleet.simulator.device import VirtualDevice
from retrylab.fleet.simulator.model import SLICE_MS, Fleet
from retrylab.fleet.simulator.sample import SampleRecorder
from retrylab.fleet.simulator.tally import Tally
from retrylab.policy.model import Policy

_CALLS_PER_REPORT = 500
_REQUESTS_PER_REPORT = 2000


def run_devices(
    policy: Policy, fleet: Fleet, numbers: range, report: Progress, *, sample: bool = True
) -> Tally:
    """With a capacity, `numbers` must be the whole fleet. Device 0 gives the sample."""
    context = SimulationContext(policy, fleet)
    devices = (
        VirtualDevice(context, number, SampleRecorder(context) if sample and number == 0 else None)
        for number in numbers
    )
    with _without_collector():
        if context.server is None:
            _one_by_one(devices, len(numbers), max(1, _CALLS_PER_REPORT // fleet.calls), report)
        else:
            _in_step(devices, context, report)
            context.tally.overloaded_until_ms = context.server.overloaded_until_ms
    return context.tally


def _one_by_one(devices: Iterator[VirtualDevice], count: int, batch: int, report: Progress) -> None:
    """With no capacity to compete for, no device bears on another."""
    for index, device in enumerate(devices):
        if index % batch == 0:
            report(index / count)
        device.run()


def _in_step(
    devices: Iterator[VirtualDevice], context: SimulationContext, report: Progress
) -> None:
    """Each device runs ahead to its next request, and the earliest request goes first.

    Requests are filed by slice, because one heap of a million would miss the cache at every level.
    """
    later: defaultdict[int, list[tuple[float, int, VirtualDevice]]] = defaultdict(list)
    for number, device in enumerate(devices):
        if number % _CALLS_PER_REPORT == 0:
            report(_share_done(context, number))
        if (at_ms := device.run()) is not None:
            later[int(at_ms // SLICE_MS)].append((at_ms, number, device))
    slices, requests = sorted(later), 0
    while slices:
        current = heappop(slices)
        arrivals = later.pop(current)
        heapify(arrivals)
        while arrivals:
            if (requests := requests + 1) % _REQUESTS_PER_REPORT == 0:
                report(_share_done(context, context.fleet.devices))
            _, number, device = arrivals[0]
            if (at_ms := device.run()) is None:
                heappop(arrivals)
            elif (due := int(at_ms // SLICE_MS)) == current:
                heapreplace(arrivals, (at_ms, number, device))
            else:
                heappop(arrivals)
                if due not in later:
                    heappush(slices, due)
                later[due].append((at_ms, number, device))


def _share_done(context: SimulationContext, devices_started: int) -> float:
    ended = sum(context.tally.endings.values())
    return 0.2 * devices_started / context.fleet.devices + 0.8 * ended / context.fleet.total_calls


@contextmanager
def _without_collector() -> Iterator[None]:
    """Finished devices leave no cycles, and searching live ones for some costs a third of a run."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
