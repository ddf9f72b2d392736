"""What all the devices of one simulation have in common."""

from functools import cache, partial
from typing import Any

from retrylab.fleet.simulator.messages import SimulatedAnswer
from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.simulator.server import server_for
from retrylab.fleet.simulator.tally import Tally
from retrylab.network.conditions import InjectedAnswer
from retrylab.policy.call import CallRules
from retrylab.policy.model import Policy


class SimulationContext:
    def __init__(self, policy: Policy, fleet: Fleet) -> None:
        self.policy = policy
        self.rules = CallRules(policy)
        self.fleet = fleet
        self.schedule = fleet.schedule()
        self.server = server_for(fleet)
        self.tally = Tally()
        self.method = fleet.exchange.method
        self.gets_body = self.method != "HEAD"
        self.tls = fleet.exchange.tls
        self.writes = fleet.exchange.writes
        self.request_bytes = fleet.exchange.bytes_up(policy)
        self.cancels_in_background = policy.device.when_backgrounded == "cancel"
        self.breaker, self.budget = policy.breaker, policy.budget
        self.polls = fleet.polls
        self.read = cache(partial(SimulatedAnswer.as_read_by, policy.retry, method=self.method))
        wait_s = fleet.shed_retry_after_s
        shed = InjectedAnswer(retry_after=None if wait_s is None else str(wait_s))
        self.shed_answer = self.read(shed.answer)
        self.steady: list[Any] = [None] * len(self.schedule.periods)  # `run_steadily` fills it in
