"""Runs an audit: it gives the proxy a fault rule for each probe, and takes the app through them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from retrylab.analysis.calls.transports import TRANSPORT_TITLES, transport_named_by
from retrylab.audit.model import GOOD, AuditedOperation, Probe, ProbeResult, Reply
from retrylab.audit.probes.clean_call import AuditedRequest, CleanCall
from retrylab.audit.probes.plan import (
    SHORT_SET_SIZE,
    USUAL_FULL_SIZE,
    AppStoppedCalling,
    AuditSettings,
    ProbePlan,
)
from retrylab.audit.probes.replies import action_for, failing_answers
from retrylab.audit.probes.running import Action, RunningProbe
from retrylab.audit.probes.writes import WriteGuard
from retrylab.audit.result import AuditResult
from retrylab.formats.errors import InputError
from retrylab.formats.units import listed, rough_duration
from retrylab.network.faults.action import PASS_ON, FaultAction, GivenAnswer
from retrylab.network.faults.aim import Aim
from retrylab.network.faults.rule import FaultRule
from retrylab.policy.model import Policy
from retrylab.proxy.hits import FaultHit
from retrylab.proxy.server import ProxyServer

STOPPED = "The audit was stopped early, so it shows only what was learned until then."
SHORT_SET_ONLY = "Only the short set of probes was run."
APP_STOPPED = (
    "The app stopped making the call, so the audit shows only what was learned until then."
)
_MAX_NAMED = 10


class AuditProgress(NamedTuple):
    probe: Probe
    number: int
    expected: int  # exact for the short set, and otherwise an estimate
    wait_ms: float | None = None  # once the app has made its call: how long the probe may last

    @property
    def request_to_user(self) -> str:
        if self.wait_ms is not None:
            return f"RetryLab saw the call, and waits {rough_duration(self.wait_ms)} for a retry."
        about = "" if self.expected == SHORT_SET_SIZE else "about "
        action = "Do the action in the app" if self.number == 1 else "Do that again in the app"
        return f"{action} ({self.number} of {about}{self.expected})."


class SeveralRequestsError(InputError):
    def __init__(self, names: list[str]) -> None:
        lines = "".join(f"\n  --match '{name}'" for name in names)
        super().__init__(f"The app made several requests. Choose the one to audit:{lines}")


async def _refuse_to_choose(names: list[str]) -> int:
    raise SeveralRequestsError(names)


async def _decided(action: FaultAction) -> FaultAction:
    return action


class Auditor:
    """Use it on the proxy's loop. Until `release`, each write reaches the server once.

    With no `action`, a person repeats the call whenever `on_progress` asks.
    """

    def __init__(
        self,
        proxy: ProxyServer,
        settings: AuditSettings,
        action: Action | None,
        *,
        aim: Aim | None = None,
        expected: Policy | None = None,
        on_progress: Callable[[AuditProgress], None] = lambda _: None,
        choose: Callable[[list[str]], Awaitable[int]] = _refuse_to_choose,
    ) -> None:
        self._settings = settings
        self._proxy = proxy
        self._action = action
        self._aim = aim
        self._expected = expected
        self._on_progress = on_progress
        self._choose = choose
        self._clean = CleanCall(aim)
        self._request: AuditedRequest | None = None
        self._good: GivenAnswer | None = None
        self._plan: ProbePlan | None = None
        self._running: RunningProbe | None = None
        self._expected_count = SHORT_SET_SIZE if settings.by_hand else USUAL_FULL_SIZE
        self._unfinished = STOPPED
        self._call_may_go_on = self._releasing = False
        self._rules: tuple[FaultRule, ...] = ()
        self._writes = WriteGuard()
        self._progress: AuditProgress | None = None

    def release(self) -> None:
        """Lets the audited call reach the server again.

        If the app is in the middle of a probe, its next retry is still answered by a replay.
        """
        self._releasing = True
        self._proxy.mark_as_audit(on=False)
        delay_s = self._settings.patience_ms / 1000 if self._call_may_go_on else 0
        asyncio.get_running_loop().call_later(delay_s, self._clear_rules)

    def _clear_rules(self) -> None:
        if self._proxy.fault_rules == self._rules:
            self._proxy.set_faults(())

    def _set_rules(self) -> None:
        self._rules = (FaultRule(lambda _: True, (PASS_ON,)),)
        self._proxy.set_faults(self._rules, self._on_hit)
        self._proxy.mark_as_audit(on=not self._releasing)

    def _on_hit(self, hit: FaultHit) -> Awaitable[FaultAction] | None:
        request, running = self._request, self._running
        if request is None:
            is_audited = running is not None and self._clean.wants(hit.target)
        else:
            is_audited = request.matches(hit.target)
        if self._releasing and not is_audited:
            return None
        if self._releasing:
            self._clear_rules()
        reply = self._add(running, hit) if running and is_audited else GOOD
        if request and is_audited:
            first = running is not None and len(running.seen) == 1
            return _decided(
                action_for(reply, hit, self._good, self._settings.patience_ms, first=first)
            )
        if is_audited:
            self._clean.add(hit)
        if hit.operation.writes:
            return self._writes.action_for(hit, audited=is_audited, in_probe=request is not None)
        return _decided(FaultAction(keeps_answer=True)) if is_audited else None

    def _add(self, running: RunningProbe, hit: FaultHit) -> Reply:
        reply = running.add(hit)
        if self._settings.by_hand and self._progress and len(running.seen) == 1:
            self._on_progress(self._progress._replace(wait_ms=running.expected_wait_ms))
        return reply

    def skip(self) -> None:
        if self._running and self._plan:
            self._running.end("skipped")

    def report_nothing_sent(self) -> None:
        """The user repeated the action and the app refused it, as an open breaker does."""
        if self._running and self._plan and not self._running.seen:
            self._running.end("finished")

    def result(self) -> AuditResult | None:
        """What is known so far. None until the clean call has succeeded."""
        if not (self._plan and self._request):
            return None
        return AuditResult(
            self._plan.seen.operation,
            self._proxy.settings.mode,
            self._plan.results,
            self._expected,
            unfinished=self._unfinished,
        )

    @property
    def app_stopped_calling(self) -> bool:
        return self._unfinished == APP_STOPPED

    async def run_short_set(self) -> None:
        """Raises InputError if there is no clean call to audit."""
        clean = await self._run(Probe("clean"), [])
        await self._proxy.settle(0.05)
        request = await self._chosen_request()
        self._good, self._request = request.good_answer(), request
        self._set_rules()
        own = tuple(a for a in clean.attempts if a.start_ms == request.requests[-1].start_ms)
        clean = replace(clean, attempts=own[-1:])
        hit = request.requests[-1]
        transport = transport_named_by(hit.request.headers.get("user-agent", ""))
        operation = AuditedOperation(
            request.name,
            request.method,
            hit.operation.writes,
            failing_answers(hit),
            hit.operation.is_stream,
            TRANSPORT_TITLES[transport] if transport else "",
        )
        self._plan = ProbePlan(self._settings, operation, clean)
        await self._follow(self._plan.short_set(), SHORT_SET_ONLY)

    async def run_full_set(self) -> None:
        if self._plan and not self.app_stopped_calling:
            self._expected_count = USUAL_FULL_SIZE
            await self._follow(self._plan.full_set(), "")

    async def _follow(self, probes: Iterator[Probe], ending: str) -> None:
        assert self._plan
        self._unfinished = STOPPED
        try:
            for probe in probes:
                self._plan.results.append(await self._run(probe, self._plan.results))
            self._unfinished = ending
        except AppStoppedCalling:
            self._unfinished = APP_STOPPED

    async def _run(self, probe: Probe, earlier: list[ProbeResult]) -> ProbeResult:
        await asyncio.sleep(probe.pause_ms / 1000)
        number = 1 + sum(self._settings.by_hand or e.probe.purpose != "rest" for e in earlier)
        key_header = self._expected.retry.key_header if self._expected else ""
        running = RunningProbe(probe, self._settings, earlier, self._proxy.now_ms, key_header)
        self._running = running
        self._set_rules()
        self._proxy.end_calls()
        self._progress = AuditProgress(probe, number, max(number, self._expected_count))
        self._on_progress(self._progress)
        try:
            return await running.run(
                self._action, lambda: self._clean.keeps_failing and not earlier
            )
        finally:
            self._running, self._call_may_go_on = None, running.may_go_on
            self._set_rules()

    async def _chosen_request(self) -> AuditedRequest:
        candidates = self._clean.candidates()
        if len(candidates) > 1:
            return candidates[await self._choose([each.name for each in candidates])]
        if candidates:
            return candidates[0]
        if self._aim and (others := list(self._clean.passed_over)[:_MAX_NAMED]):
            raise InputError(
                f"No request matched {self._aim.aim_text}. The app sent {listed(others)}."
            )
        raise InputError(self._why_no_request())

    def _why_no_request(self) -> str:
        state, settings = self._proxy.state, self._proxy.settings
        if state.refusing_hosts:
            why = f"The app refused RetryLab's certificate for {state.refusing_hosts[0]}."
        elif state.unread_hosts:
            why = f"{state.unread_hosts[0]} passed through unread, so name it with --host."
        elif self._action is None:
            why = f"Point the app at {self._proxy.url}, and then repeat the action."
        else:
            variable = "RETRYLAB_URL as its base URL" if settings.upstream else "HTTP_PROXY"
            why = f"The command must use {variable}. If it only pokes an app, raise --settle."
        return f"No request came. {why}"
