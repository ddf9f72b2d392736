"""An app that follows a policy by the engine, audited on a virtual clock."""

import random
from contextlib import suppress

from retrylab.audit.inference.differences import differences
from retrylab.audit.model import AuditedOperation, IdempotencyKey, Probe, ProbeResult, SeenAttempt
from retrylab.audit.probes.plan import AppStoppedCalling, AuditSettings, ProbePlan
from retrylab.policy.breaker import Breaker
from retrylab.policy.budget import Budget
from retrylab.policy.call import Call, needs_key
from retrylab.policy.envelope import wait_ranges
from retrylab.policy.model import Policy


class VirtualApp:
    """Each request takes 1 to 6 ms to arrive, and one in fifty is held up by up to 80 ms more."""

    def __init__(self, policy, method="GET", seed=0, *, stays_running=False, **settings):
        self.policy, self.method, self.stays_running = policy, method, stays_running
        self.operation = AuditedOperation(f"{method} /a", method, method != "GET")
        self.settings = AuditSettings(**settings)
        self.chance, self.now_ms = random.Random(seed), 0.0
        self._start()

    def _start(self):
        self._breaker = Breaker(self.policy.breaker) if self.policy.breaker else None
        self._budget = Budget(self.policy.budget) if self.policy.budget else None

    def audit(self):
        plan = ProbePlan(self.settings, self.operation, self.run(Probe("clean")))
        with suppress(AppStoppedCalling):
            for probes in (plan.short_set(), plan.full_set()):
                for probe in probes:
                    plan.results.append(self.run(probe))
        return plan.seen

    def run(self, probe):
        if not self.stays_running:
            self._start()
        start_ms = self.now_ms = self.now_ms + probe.pause_ms + 20
        limit_ms = start_ms + (probe.limit_ms or 5 * self.settings.patience_ms)
        attempts, ending = [], "finished"
        for attempt in self._attempts(probe):
            if attempt.start_ms > limit_ms:
                ending = "cutOff"
                break
            attempts.append(attempt)
        self.now_ms += 10
        return ProbeResult(
            probe, start_ms, tuple(attempts), ending, self.now_ms, 1, self.stays_running
        )

    def _attempts(self, probe):
        chance, policy = self.chance, self.policy
        call = Call(
            policy, self.method, self.now_ms, lambda _: chance.random(), self._breaker, self._budget
        )
        key = IdempotencyKey(policy.retry.key_header, str(self.now_ms))
        key = key if needs_key(policy, self.method) else None
        while call.gate(self.now_ms) == "go":
            reply, ends_by_ms = (
                probe.reply_to(call.attempts - 1),
                call.attempt_ends_by_ms(self.now_ms),
            )
            held_ms = chance.uniform(0, 80) * (chance.random() < 0.02)
            start_ms = min(self.now_ms + chance.uniform(1, 6) + held_ms, ends_by_ms)
            silent = reply.failure == "timeout"
            answer_ms = start_ms + (self.settings.patience_ms if silent else reply.delay_ms)
            abandoned, self.now_ms = answer_ms >= ends_by_ms, min(answer_ms, ends_by_ms)
            yield SeenAttempt(start_ms, self.now_ms, reply, abandoned, key)
            if abandoned or reply.failure == "reset":
                wait = call.settle(self.now_ms, None, "timeout" if abandoned else "reset")
            else:
                asked_ms = reply.retry_after_s and reply.retry_after_s * 1000
                status = 200 if silent else reply.failure or 200
                wait = call.settle(self.now_ms, status, retry_after_ms=asked_ms)
            if wait is None:
                return
            self.now_ms += wait.ms


def random_policy(chance):
    """With the method that it is audited on."""
    pick = chance.choice
    base = pick([100, 200, 250, 500, 1000, 2000])
    retry = {
        "maxRetries": pick([0, 1, 2, 3, 3, 4, 5, 6, 8]),
        "backoff": pick(["fixed", "incremental", "exponential", "exponential", "list"]),
        "baseDelayMs": base,
        "multiplier": pick([1.5, 2, 2, 3]),
        "maxDelayMs": base * pick([3, 5, 10, 30]),
        "jitter": pick(
            [
                None,
                None,
                {"min": 0.5, "max": 1.5},
                {"min": 0.8, "max": 1.2},
                {"min": 0, "max": 1},
                {"min": 0.5, "max": 1},
                {"kind": "add", "maxMs": base},
                {"kind": "decorrelated"},
            ]
        ),
        "onStatus": sorted(
            chance.sample([401, 408, 409, 429, 500, 502, 503, 504], pick([1, 3, 5]))
        ),
        "onError": [each for each in ("connect", "timeout", "reset") if chance.random() < 0.7],
        "retryAfter": pick([None, {}, {}, {"combine": "add"}]),
        "unsafeMethods": pick(["never", "keyed", "always"]),
    }
    if retry["backoff"] == "list":
        retry["delaysMs"] = [base * pick([0, 1, 2, 3]) for _ in range(pick([2, 3, 4]))]
    timeouts = {
        "attemptMs": pick([500, 1000, 2000, 5000, 10_000, 30_000]),
        "totalMs": pick([None, None, 8000, 20_000, 60_000]),
    }
    data = {"retry": retry, "timeouts": timeouts}
    data["breaker"] = pick([None, None, None, {"failureThreshold": 5}, {"counts": "attempts"}])
    data["budget"] = pick([None, None, None, {}])
    return Policy.model_validate(data), pick(["GET", "GET", "POST"])


def observable_changes(policy, method, chance):
    """Policies that differ from `policy` in one field which changes what a call does, by its path.

    A field counts by the policy alone, and never by what the audit made of it.
    """
    retry, timeouts = policy.retry, policy.timeouts
    total_ms = timeouts.total_ms or float("inf")
    factor = chance.choice([0.7, 1.3, 0.5, 2])
    changes = {}
    if timeouts.attempt_ms * max(1, factor) <= total_ms:
        changes["timeouts.attemptMs"] = timeouts.attempt_ms * factor
    resends = method == "GET" or retry.unsafe_methods != "never"
    if not (retry.max_retries and resends):
        return _changed(policy, changes)
    status = chance.choice([400, 408, 429, 500, 502, 503, 504])
    changes["retry.onStatus"] = sorted({*retry.on_status} ^ {status})
    changes["retry.onError"] = sorted({*retry.on_error} ^ {"reset"})
    changes["retry.retryAfter"] = None if retry.retry_after else {}
    if method == "POST":
        others = {"never", "keyed", "always"} - {retry.unsafe_methods}
        changes["retry.unsafeMethods"] = chance.choice(sorted(others))
    if retry.backoff != "list" or (retry.jitter and retry.jitter.kind == "decorrelated"):
        changes["retry.baseDelayMs"] = retry.base_delay_ms * factor
    elif any(retry.delays_ms[: retry.max_retries]):
        changes["retry.delaysMs"] = [delay * factor for delay in retry.delays_ms]
    if any(wait.most_ms for wait in wait_ranges(retry)):
        changes["retry.jitter"] = None if retry.jitter else {}
    one_more = wait_ranges(retry.model_copy(update={"max_retries": retry.max_retries + 1}))
    unhindered = not (policy.budget or (policy.breaker and policy.breaker.counts == "attempts"))
    if unhindered and sum(wait.most_ms for wait in one_more) < 0.8 * min(total_ms, 325_000):
        changes["retry.maxRetries"] = retry.max_retries + chance.choice([-1, 1])
    slowest_ms = sum(wait.least_ms for wait in one_more[:-1]) + 0.75 * min(
        timeouts.attempt_ms * (retry.max_retries + 1), 65_000
    )
    if unhindered and total_ms * max(1, factor) < slowest_ms:
        changes["timeouts.totalMs"] = total_ms * factor
    return _changed(policy, changes)


def _changed(policy, changes):
    policies = {}
    for path, value in changes.items():
        data = policy.model_dump(mode="json")
        section, name = path.split(".")
        data[section][name] = value
        policies[path] = Policy.model_validate(data)
    return policies


def round_trip(seed):
    """What is found with the true policy, and one changed field with what is found then."""
    chance = random.Random(seed)
    policy, method = random_policy(chance)
    seen = VirtualApp(policy, method, seed).audit()
    changes = observable_changes(policy, method, chance)
    path = chance.choice(sorted(changes)) if changes else None
    return differences(policy, seen), path, path and differences(changes[path], seen)
