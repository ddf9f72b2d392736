"""What all the devices of one simulation have in common."""

from retrylab.fleet.simulator.messages import SimulatedAnswer, empty_answer_bytes
from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.simulator.server import server_for
from retrylab.fleet.simulator.steady import SteadyExchange
from retrylab.fleet.simulator.tally import Tally
from retrylab.policy.model import Policy
from retrylab.policy.retry_after import wait_headers


class SimulationContext:
    def __init__(self, policy: Policy, fleet: Fleet) -> None:
        self.policy = policy
        self.fleet = fleet
        self.schedule = fleet.schedule()
        self.server = server_for(fleet)
        self.tally = Tally()
        self.method = fleet.exchange.method
        self.tls = fleet.exchange.tls
        self.writes = fleet.exchange.writes
        self.request_bytes = fleet.exchange.bytes_up(policy)
        self.cancels_in_background = policy.device.when_backgrounded == "cancel"
        self.polls = fleet.polls
        self.shed_answer = _shed_answer(policy, fleet.shed_retry_after_s)
        self.steady = [
            SteadyExchange.during(period, fleet, self.request_bytes)
            for period in self.schedule.periods
        ]


def _shed_answer(policy: Policy, retry_after_s: int | None) -> SimulatedAnswer:
    if retry_after_s is None:
        return SimulatedAnswer(503, empty_answer_bytes(503))
    is_read = "retry-after" in map(str.casefold, wait_headers(policy.retry))
    size = empty_answer_bytes(503, str(retry_after_s))
    return SimulatedAnswer(503, size, retry_after_s * 1000.0 if is_read else None)
