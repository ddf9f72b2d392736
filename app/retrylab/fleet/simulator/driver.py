"""Runs a range of devices to their end, and counts what happens."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import heapify, heappop, heappush

from retrylab.fleet.runner import Progress
from retrylab.fleet.simulator.context import SimulationContext
from retrylab.fleet.simulator.device import VirtualDevice
from retrylab.fleet.simulator.model import SLICE_MS, Fleet
from retrylab.fleet.simulator.sample import SampleRecorder
from retrylab.fleet.simulator.server import Server
from retrylab.fleet.simulator.tally import Tally
from retrylab.policy.model import Policy
from retrylab.runtime import collector

MAX_DEVICES_IN_MEMORY = 330_000
_MAX_WAITS_REPLAYED = 8  # past this, bringing a device back costs more than keeping it
_CALLS_PER_REPORT = 500
_REQUESTS_PER_REPORT = 2000

_Waits = tuple[float | None, ...]  # what `Server.admit` returned for each of a device's requests
_Arrival = tuple[float, int, VirtualDevice | _Waits]


def run_devices(
    policy: Policy, fleet: Fleet, numbers: range, report: Progress, *, sample: bool = True
) -> Tally:
    """With a capacity, `numbers` must be the whole fleet. Device 0 gives the sample."""
    context = SimulationContext(policy, fleet)
    devices = (
        VirtualDevice(context, number, SampleRecorder(context) if sample and number == 0 else None)
        for number in numbers
    )
    # Finished devices leave no cycles, and searching live ones for some costs a third of a run.
    with collector.paused():
        if context.server is None:
            _one_by_one(devices, len(numbers), max(1, _CALLS_PER_REPORT // fleet.calls), report)
        else:
            _SharedServerRun(context, context.server, report).run(devices)
            context.tally.server = context.server.totals
    return context.tally


def _one_by_one(devices: Iterator[VirtualDevice], count: int, batch: int, report: Progress) -> None:
    """With no capacity to compete for, no device bears on another."""
    for index, device in enumerate(devices):
        if index % batch == 0:
            report(index / count)
        device.run()


class _SharedServerRun:
    """Each device runs ahead to its next request, and the earliest request goes first.

    Requests are filed by slice, because one heap of a million would miss the cache at every level.

    A waiting device takes about 2 kB, so only MAX_DEVICES_IN_MEMORY are kept. For the others it
    keeps what the server told them so far. Draws depend on nothing but the device's number, so
    running the device again with those answers brings it back to exactly where it was.
    """

    def __init__(self, context: SimulationContext, server: Server, report: Progress) -> None:
        self._context = context
        self._server = server
        self._report = report
        self._later: defaultdict[int, list[_Arrival]] = defaultdict(list)
        self._room = MAX_DEVICES_IN_MEMORY
        self._discarded = Tally()  # for what a device counts again while it is brought back

    def run(self, devices: Iterator[VirtualDevice]) -> None:
        context, later = self._context, self._later
        for number, device in enumerate(devices):
            if number % _CALLS_PER_REPORT == 0:
                self._report(_share_done(context, number))
            if (at_ms := device.run()) is not None:
                later[int(at_ms // SLICE_MS)].append((at_ms, number, self._kept(device, ())))
        slices, requests = sorted(later), 0
        while slices:
            current = heappop(slices)
            arrivals = later.pop(current)
            heapify(arrivals)
            while arrivals:
                if (requests := requests + 1) % _REQUESTS_PER_REPORT == 0:
                    self._report(_share_done(context, context.fleet.devices))
                if (arrival := self._serve(*heappop(arrivals))) is None:
                    continue
                if (due := int(arrival[0] // SLICE_MS)) == current:
                    heappush(arrivals, arrival)
                else:
                    if due not in later:
                        heappush(slices, due)
                    later[due].append(arrival)

    def _serve(self, at_ms: float, number: int, kept: VirtualDevice | _Waits) -> _Arrival | None:
        """Returns the device's next arrival, or None once it is done."""
        device = self._brought_back(number, kept) if isinstance(kept, tuple) else kept
        queued_ms = device.queued_ms = self._server.admit(at_ms)
        if (next_ms := device.run()) is None:
            self._room += kept is device
            return None
        if isinstance(kept, tuple):
            kept = self._kept(device, (*kept, queued_ms))
        return next_ms, number, kept

    def _kept(self, device: VirtualDevice, waits: _Waits) -> VirtualDevice | _Waits:
        if self._room <= 0 and len(waits) < _MAX_WAITS_REPLAYED:
            device.discard()
            return waits
        self._room -= 1
        return device

    def _brought_back(self, number: int, waits: _Waits) -> VirtualDevice:
        context = self._context
        tally, context.tally = context.tally, self._discarded
        device = VirtualDevice(context, number)
        device.run()
        for queued_ms in waits:
            device.queued_ms = queued_ms
            device.run()
        context.tally = tally
        return device


def _share_done(context: SimulationContext, devices_started: int) -> float:
    ended = sum(context.tally.endings.values())
    return 0.2 * devices_started / context.fleet.devices + 0.8 * ended / context.fleet.total_calls
