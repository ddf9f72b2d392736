"""What the engine does in a case: the transcript that every target has to match."""

import heapq
from datetime import timedelta
from itertools import count, cycle
from urllib.parse import urlsplit

from conformance.cases import EPOCH
from retrylab.policy.body import failure_text
from retrylab.policy.breaker import DeviceBreakers, origin_of
from retrylab.policy.budget import Budget
from retrylab.policy.call import Call, needs_key
from retrylab.policy.retry_after import asked_wait


def expected(case, tie_order=1):
    """`tie_order` of -1 lets the last call go first when several act at the same instant."""
    return _Device(case, tie_order).play()


class _Device:
    def __init__(self, case, tie_order):
        self.case, self.tie_order = case, tie_order
        self.now_ms = 0.0
        self.hooks = {"online": True, "foreground": True}
        self.draws = cycle(case.draws)
        self.changes = []
        self.breakers = self.budget = None
        self._adopt(case.policy)
        self.calls = [_Call(self, index, script) for index, script in enumerate(case.calls)]
        self._timers, self._order = [], count()

    def at(self, at_ms, rank, action):
        heapq.heappush(self._timers, (at_ms, rank, next(self._order), action))

    def play(self):
        for step in self.case.steps:
            self.at(step.at_ms, -len(self.calls), lambda step=step: self._apply(step))
        for running in self.calls:
            running.schedule()
        while self._timers:
            self.now_ms, _, _, action = heapq.heappop(self._timers)
            action()
        if self.breakers:
            self.breakers.advance(self.case.end_ms)
        changes = sorted(self.changes, key=lambda change: change["at_ms"])
        return {"calls": [running.record for running in self.calls], "breaker": changes}

    def breaker_for(self, url):
        parts = urlsplit(url)
        origin = origin_of(parts.scheme, parts.hostname, parts.port)
        return self.breakers and self.breakers.for_origin(origin)

    def _adopt(self, policy):
        """The breakers and the budget stay, unless their own settings change."""

        def note_change(origin, at_ms, state):
            if breakers is self.breakers:
                self.changes.append({"at_ms": at_ms, "state": state, "origin": origin})

        self.policy = policy
        if policy.breaker != (self.breakers and self.breakers.settings):
            breakers = policy.breaker and DeviceBreakers(policy.breaker, note_change)
            self.breakers = breakers
        if policy.budget != (self.budget and self.budget.settings):
            self.budget = policy.budget and Budget(policy.budget)

    def _apply(self, step):
        if step.hook == "policy":
            self._adopt(step.value)
            return
        self.hooks[step.hook] = step.value
        for running in (each for each in self.calls if each.engine):
            cancels = running.engine.policy.device.when_backgrounded == "cancel"
            if cancels and not self.hooks["foreground"]:
                running.cancel()
            elif running.held and self.hooks["online"]:
                running.next(self.now_ms, running.gate)


class _Call:
    def __init__(self, device, index, script):
        self.device, self.script = device, script
        self.rank = index * device.tie_order
        self.record = {"attempts": [], "keys": []}
        self.engine = self.attempt = self.pending = None
        self.held = False

    def schedule(self):
        self.next(self.script.start_ms, self.start)
        if self.script.cancel_at_ms is not None:
            self.device.at(self.script.cancel_at_ms, self.rank, self.cancel)

    def next(self, at_ms, action):
        """Replaces whatever the call was waiting for."""
        self.pending = token = object()
        self.device.at(at_ms, self.rank, lambda: self.pending is token and action())

    def start(self):
        device = self.device
        self.engine = Call(
            device.policy,
            self.script.method,
            device.now_ms,
            lambda _retry: next(device.draws),
            device.breaker_for(self.script.origin),
            device.budget,
        )
        self.gate()

    def gate(self):
        now_ms, hooks = self.device.now_ms, self.device.hooks
        gate = self.engine.gate(now_ms, not hooks["online"], not hooks["foreground"])
        self.held = gate == "hold"
        if gate == "ended":
            self.end()
        elif self.held:
            self.next(self.engine.deadline_ms, self.gate)
        else:
            self.send(now_ms)

    def send(self, now_ms):
        script = self.script
        answer = script.answers[min(self.engine.attempts, len(script.answers)) - 1]
        generated = "generated" if needs_key(self.engine.policy, script.method) else None
        self.record["keys"].append(script.key or generated)
        self.attempt = {"number": self.engine.attempts, "start_ms": now_ms, "sent": answer.sent}
        cut_off_ms = self.engine.attempt_ends_by_ms(now_ms)
        if now_ms + answer.after_ms < cut_off_ms:
            self.next(now_ms + answer.after_ms, lambda: self.answered(answer))
        else:
            self.next(cut_off_ms, lambda: self.settle(None, "timeout"))

    def answered(self, answer):
        date = EPOCH + timedelta(milliseconds=int(self.device.now_ms))
        retry = self.engine.policy.retry
        asked = asked_wait(retry, answer.header, date)
        found = failure_text(retry, answer.body, answer.header("Content-Type") or "")
        self.attempt["failed_body"] = found
        offline = answer.error and not self.device.hooks["online"]
        self.settle(
            answer.status, "offline" if offline else answer.error, asked and asked.ms, found
        )

    def settle(self, status, error, asked_ms=None, found=None):
        now_ms, sent = self.device.now_ms, self.attempt["sent"]
        wait = self.engine.settle(now_ms, status, error, sent, asked_ms, bool(found))
        self.close_attempt(status, error, wait.ms if wait else None)
        if wait:
            self.next(now_ms + wait.ms, self.gate)
        else:
            self.end()

    def close_attempt(self, status, error, wait_ms):
        ending = {"end_ms": self.device.now_ms, "status": status, "error": error}
        self.record["attempts"].append({**self.attempt, **ending, "wait_ms": wait_ms})
        self.attempt = None

    def cancel(self):
        if self.engine and self.engine.outcome is None:
            self.engine.cancel()
            if self.attempt:
                self.close_attempt(None, None, None)
            self.end()

    def end(self):
        self.pending, self.held = None, False
        engine = self.engine
        self.record.update(outcome=engine.outcome, reason=engine.reason, end_ms=self.device.now_ms)
