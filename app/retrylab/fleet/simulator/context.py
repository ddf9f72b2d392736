"""What all the devices of one simulation have in common."""

from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.simulator.schedule import LinkSchedule
from retrylab.fleet.simulator.server import server_for
from retrylab.fleet.simulator.tally import Tally
from retrylab.policy.model import Policy


class SimulationContext:
    def __init__(self, policy: Policy, fleet: Fleet) -> None:
        self.policy = policy
        self.fleet = fleet
        self.schedule = LinkSchedule(fleet.scenario, fleet.exchange.target)
        self.server = server_for(fleet)
        self.tally = Tally()
        self.method = fleet.exchange.method
        self.tls = fleet.exchange.tls
        self.writes = fleet.exchange.writes
        self.request_bytes = fleet.exchange.bytes_up(policy)
        self.cancels_in_background = policy.device.when_backgrounded == "cancel"
