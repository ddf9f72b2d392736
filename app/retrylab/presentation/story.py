"""The story file: a poor policy and a good one, and the trouble that both meet."""

from typing import Literal

from pydantic import Field

from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.simulator.schedule import LinkSchedule
from retrylab.formats.bundled import BundledDocuments
from retrylab.formats.document import Document
from retrylab.formats.model import Duration, Model, Number, Text, Whole
from retrylab.formats.units import rough_duration
from retrylab.network.scenario import Load, Scenario
from retrylab.policy.model import Policy
from retrylab.record.model.entries import Note
from retrylab.request.model import Request

Point = Literal["calls", "orders", "load", "energy", "lock"]


class StorySide(Model):
    description: Text
    policy: Policy

    @property
    def told(self) -> str:
        retry, breaker = self.policy.retry, self.policy.breaker
        return self.description.format(
            retries=retry.max_retries,
            delay=rough_duration(retry.base_delay_ms),
            failures=breaker and breaker.failure_threshold,
            open=breaker and rough_duration(breaker.open_ms),
        )


class Act(Model):
    """Something that the user does. Only a real run has a request."""

    at_ms: Duration = 0
    cue: Text = ""
    request: Request | None = None
    load: Load = Field(default_factory=Load)


class Crowd(Model):
    devices: Whole = 1
    spread_ms: Duration = 0
    capacity_rps: Number | None = None


class Story(Document):
    """Its prose holds no figure: names in braces are filled from what is run."""

    format: Literal["retrylab.story"] = "retrylab.story"
    version: Literal[1] = 1
    name: Text
    question: Text
    introduction: Text
    lesson: Text = Field(description="Shown only if the runs bear it out.")
    point: Point = Field(description="What the two sides are judged on.")
    seed: Whole
    speed: Number = 1
    scenario: Scenario
    acts: tuple[Act, ...] = Field(min_length=1)
    crowd: Crowd = Field(default_factory=Crowd)
    poor: StorySide
    good: StorySide

    @property
    def sides(self) -> tuple[StorySide, StorySide]:
        return self.poor, self.good

    @property
    def is_real(self) -> bool:
        return self.acts[0].request is not None

    @property
    def method(self) -> str:
        if self.is_real:
            return "A real run, against a server on this computer"
        phones = "one phone" if self.crowd.devices == 1 else f"{self.crowd.devices:,} phones"
        return f"A simulation of {phones}"

    @property
    def last_start_ms(self) -> float:
        return max(act.at_ms + (act.load.calls - 1) * act.load.every_ms for act in self.acts)

    @property
    def fleet(self) -> Fleet:
        crowd, load = self.crowd, self.acts[0].load
        return Fleet(
            self.scenario,
            devices=crowd.devices,
            calls=load.calls,
            every_ms=load.every_ms,
            spread_ms=crowd.spread_ms,
            capacity_rps=crowd.capacity_rps,
            seed=self.seed,
        )

    @property
    def cues(self) -> list[Note]:
        return [Note(act.at_ms, self._filled(act.cue)) for act in self.acts if act.cue]

    @property
    def told(self) -> str:
        return self._filled(self.introduction)

    def _filled(self, text: str) -> str:
        outages = LinkSchedule(self.scenario).outages()
        return text.format(
            calls=sum(act.load.calls for act in self.acts),
            every=rough_duration(self.acts[0].load.every_ms),
            outage=rough_duration(sum(outage.end_ms - outage.start_ms for outage in outages)),
            devices=f"{self.crowd.devices:,}",
            capacity=f"{self.crowd.capacity_rps or 0:,.0f}",
        )


STORIES = BundledDocuments("stories", Story)
