"""The planner and the inference, against apps that run on a virtual clock."""

from dataclasses import replace

import pytest

from retrylab.audit.model import STATUSES, Probe, ProbeResult, SeenAttempt
from retrylab.audit.probes.plan import SHORT_SET_SIZE, ProbePlan
from retrylab.audit.result import AuditResult
from retrylab.policy.model import PRESETS, Policy
from support.virtual_app import VirtualApp, round_trip


def policy(timeouts=None, breaker=None, budget=None, **retry):
    retry = {"baseDelayMs": 250, "jitter": None, "onStatus": [502, 503], **retry}
    timeouts = {"attemptMs": 2000, "totalMs": None, **(timeouts or {})}
    return Policy.model_validate(
        {"retry": retry, "timeouts": timeouts, "breaker": breaker, "budget": budget}
    )


def audited(app, expected=None):
    app = app if isinstance(app, VirtualApp) else VirtualApp(app)
    results = app.audit().evidence.as_sent
    return AuditResult(app.operation, "reverse", results, expected or app.policy)


def observed(app):
    result = audited(app)
    assert result.differences == []
    return result.to_data()["observed"]


def test_a_plain_policy_is_read_back_field_by_field():
    result = audited(policy(onError=["reset"]))
    assert result.to_data()["observed"] == {
        "maxRetries": 3,
        "endless": False,
        "waitsMs": pytest.approx([250, 500, 1000], abs=7),
        "backoff": "exponential",
        "jitter": False,
        "onStatus": [502, 503],
        "notOnStatus": [each for each in STATUSES if each not in (502, 503)],
        "onCode": [],
        "notOnCode": [],
        "onReset": True,
        "onTimeout": False,
        "attemptMs": pytest.approx(2000, abs=7),
        "totalMs": None,
        "retryAfter": True,
        "resendsWrites": None,
        "breaker": None,
    }
    assert (result.policy.retry.base_delay_ms, result.policy.timeouts.attempt_ms) == (250, 2000)
    assert [each.code for each in result.findings] == ["no-jitter"]
    assert {"timeouts.totalMs", "breaker", "device.whenOffline"} <= set(result.not_observed)
    assert "Waits 0.25, 0.5 and 1 s, which is exponential backoff." in result.to_data()["summary"]


@pytest.mark.parametrize(
    ("delays", "backoff", "cap_ms"),
    [
        ([300, 300, 300], "fixed", None),
        ([0, 0], "fixed", None),
        ([100, 300, 900], "exponential", None),
        ([100, 200, 400, 500, 500], "exponential", 500),
        ([100, 200, 300, 400], "incremental", None),
        ([200, 400, 600, 800, 800], "incremental", 800),
        ([0, 200, 400], "list", None),
        ([500, 100, 300], "list", None),
    ],
)
def test_the_simplest_backoff_that_fits_is_named(delays, backoff, cap_ms):
    retry = audited(policy(backoff="list", delaysMs=delays, maxRetries=len(delays))).policy.retry
    assert (retry.backoff, retry.base_delay_ms) == (backoff, delays[0])
    assert retry.max_delay_ms == (cap_ms or 30_000)


def test_jitter_is_found_with_its_range():
    result = audited(policy(jitter={"min": 0.8, "max": 1.2}))
    jitter = result.policy.retry.jitter
    assert (jitter.min, jitter.max) == pytest.approx((0.8, 1.2), abs=0.06)
    assert "no-jitter" not in [each.code for each in result.findings]


def test_an_app_that_does_not_retry_503_is_measured_by_what_it_does_retry():
    seen = observed(policy(onStatus=[], onError=["reset"]))
    assert (seen["maxRetries"], seen["onStatus"], seen["retryAfter"]) == (3, [], None)


def test_an_app_that_retries_nothing_has_no_waits_to_guess():
    seen = observed(policy(maxRetries=0))
    assert (seen["maxRetries"], seen["backoff"], seen["jitter"]) == (0, None, None)


@pytest.mark.parametrize("stays_running", [True, False])
def test_no_retry_from_an_app_that_runs_elsewhere_comes_with_a_caution(stays_running):
    result = audited(VirtualApp(policy(maxRetries=0), stays_running=stays_running))
    assert any("--settle" in note for note in result.notes) == stays_running


@pytest.mark.parametrize(
    ("rules", "max_retries", "attempt_ms", "total_ms"),
    [
        (
            policy({"totalMs": 3000}, maxRetries=9, backoff="fixed", baseDelayMs=700),
            None,
            2000,
            3000,
        ),
        (policy({"totalMs": 5000}), 3, 2000, 5000),
        (policy({"totalMs": 1500}, maxRetries=2, baseDelayMs=100), 2, None, 1500),
        (
            policy({"totalMs": 12_000, "attemptMs": 500}, maxRetries=6, baseDelayMs=1000),
            None,
            500,
            12_000,
        ),
    ],
    ids=["hides the limit", "only slow calls", "before the timeout", "waits dwarf the timeout"],
)
def test_a_deadline_is_told_from_a_limit_and_from_a_timeout(
    rules, max_retries, attempt_ms, total_ms
):
    seen = observed(rules)
    assert seen["maxRetries"] == max_retries
    assert seen["attemptMs"] == (attempt_ms and pytest.approx(attempt_ms, rel=0.05))
    assert seen["totalMs"] == pytest.approx(total_ms, rel=0.2)


def test_a_call_that_outlasts_the_audits_patience_has_an_unknown_limit():
    seen = observed(VirtualApp(policy(maxRetries=50, backoff="fixed"), patience_ms=1000))
    assert (seen["maxRetries"], seen["endless"], seen["attemptMs"]) == (None, None, None)


@pytest.mark.parametrize(
    ("unsafe", "resends", "codes"),
    [("never", "never", []), ("keyed", "keyed", []), ("always", "unkeyed", ["unkeyed-write"])],
)
def test_how_a_write_is_resent(unsafe, resends, codes):
    result = audited(VirtualApp(policy(unsafeMethods=unsafe, jitter={}), "POST"))
    assert result.seen.resends_writes == resends
    assert [each.code for each in result.findings if each.warns] == codes


@pytest.mark.parametrize(
    ("statuses", "resends", "codes"),
    [([429, 503], "never", []), *(([n], "unkeyed", ["unkeyed-write"]) for n in (500, 502, 504))],
)
def test_a_write_is_unkeyed_if_it_is_resent_after_a_status_that_may_follow_the_work(
    statuses, resends, codes
):
    rules = policy(unsafeMethods="always", onStatus=statuses, onError=[], jitter={})
    result = audited(VirtualApp(rules, "POST"))
    assert (result.seen.resends_writes, [each.code for each in result.findings]) == (resends, codes)


@pytest.mark.parametrize(
    "memory",
    [
        {"breaker": {"failureThreshold": 2, "openMs": 4000}},
        {"breaker": {"failureThreshold": 6, "counts": "attempts", "probes": 3}},
        {"breaker": {"failurePercent": 50, "window": 10, "minResults": 4}},
        {"budget": {}},
        {"budget": {}, "breaker": {}},
    ],
)
def test_an_app_that_remembers_is_never_said_not_to_retry(memory):
    rules = policy(onStatus=[429, 500, 502, 503, 504], **memory)
    seen = observed(VirtualApp(rules, stays_running=True))
    assert seen["onStatus"] == [429, 500, 502, 503, 504]
    assert (seen["maxRetries"], seen["onReset"], seen["onTimeout"]) == (3, True, True)
    assert (seen["breaker"] is not None) == ("breaker" in memory)


def test_a_breaker_is_measured_and_compared():
    app = VirtualApp(policy(breaker={"failureThreshold": 4, "openMs": 5000}), stays_running=True)
    result = audited(app, policy(breaker={"failureThreshold": 6, "openMs": 9000}))
    assert {each.field: each.observed for each in result.differences} == {
        "breaker.failureThreshold": 4,
        "breaker.openMs": pytest.approx(5000, rel=0.1),
    }


@pytest.mark.parametrize(("stays_running", "fields"), [(True, ["breaker"]), (False, [])])
def test_a_missing_breaker_counts_only_in_an_app_that_stays_running(stays_running, fields):
    result = audited(VirtualApp(policy(), stays_running=stays_running), policy(breaker={}))
    assert [each.field for each in result.differences] == fields


class ScriptedApp(VirtualApp):
    """Retries 503 and a reset after the given waits, as no single policy would."""

    def __init__(self, waits):
        super().__init__(policy())
        self.waits = waits

    def _attempts(self, probe):
        for retry, wait in enumerate([0, *self.waits.get(probe.failure, ())]):
            reply, start_ms = probe.reply_to(retry), self.now_ms + wait + 2
            silent = reply.failure == "timeout"
            self.now_ms = start_ms + (2000 if silent else reply.delay_ms)
            yield SeenAttempt(start_ms, self.now_ms, reply, abandoned=silent)
            if reply.failure is None:
                return


@pytest.mark.parametrize(
    ("waits", "layers"),
    [
        ({503: [0, 500, 0, 1000, 0]}, (503, 6, 2)),
        ({503: [100, 200, 150, 100, 200]}, (503, 6, 3)),
        ({503: [300, 300], "reset": [0, 300, 0, 300, 0]}, ("reset", 6, 2)),
        ({503: [300, 300], "reset": [0, 300, 300]}, ("reset", 4, None)),
        ({503: [300, 300, 300], "reset": [300] * 5}, None),
        ({503: [0, 200, 400]}, None),
    ],
)
def test_one_layers_resends_that_multiply_anothers_retries_are_reported(waits, layers):
    result = audited(ScriptedApp(waits))
    assert result.seen.layers == layers
    assert (result.topics[0].title == "Layers") == bool(layers)


class AlteredApp(VirtualApp):
    """Follows its policy, but `alter` changes each probe's result."""

    def __init__(self, rules, alter):
        super().__init__(rules)
        self.alter = alter

    def run(self, probe):
        return self.alter(super().run(probe))


@pytest.mark.parametrize(
    ("changes_after", "max_retries", "refreshes"),
    [([401], 1, True), ([401], 3, False), ([401, 503], 1, False), ([], 1, False)],
    ids=["a new login", "a loop of logins", "signed attempts", "a plain retry"],
)
def test_only_one_resend_with_new_credentials_is_a_token_refresh(
    changes_after, max_retries, refreshes
):
    def sign(result):
        fresh = result.probe.failure in changes_after
        signed = (replace(a, authorization=str(n * fresh)) for n, a in enumerate(result.attempts))
        return replace(result, attempts=tuple(signed))

    app = AlteredApp(policy(onStatus=[401, 503], maxRetries=max_retries), sign)
    result = audited(app, policy(onStatus=[503], maxRetries=max_retries))
    assert result.to_data()["observed"]["onStatus"] == [401, 503]
    assert [each.field for each in result.differences] == ([] if refreshes else ["retry.onStatus"])
    assert ("client-errors" in [each.code for each in result.findings]) != refreshes


class HedgingApp(VirtualApp):
    """Sends a second request after 400 ms, takes the first answer, and gives up after 2 s."""

    def _attempts(self, probe):
        sent, end_ms = [], self.now_ms + 2000
        for retry, start_ms in enumerate((self.now_ms, self.now_ms + 400)):
            if start_ms < end_ms:
                reply = probe.reply_to(retry)
                answer_ms = start_ms + (9000 if reply.failure == "timeout" else reply.delay_ms)
                sent.append((start_ms, answer_ms, reply))
                end_ms = min(end_ms, answer_ms + 2)
        self.now_ms = end_ms
        for start_ms, answer_ms, reply in sent:
            yield SeenAttempt(start_ms, min(answer_ms, end_ms), reply, answer_ms > end_ms)


def test_hedging_is_neither_a_timeout_nor_a_deadline():
    result = audited(HedgingApp(policy(maxRetries=1, onStatus=[], onError=["timeout"]), "GET"))
    data = result.to_data()
    assert (data["observed"]["attemptMs"], data["observed"]["totalMs"]) == (2000, None)
    assert data["details"]["hedgeMs"] == 400
    assert result.differences == [("timeouts.attemptMs", 2000, 400)]


def test_a_timeout_that_comes_early_once_is_no_deadline():
    def hang_up_early(result):
        *before, last = result.attempts
        if result.probe.purpose == "slow" and last.abandoned:
            last = replace(last, end_ms=last.end_ms - 500)
        return replace(result, attempts=(*before, last))

    assert observed(AlteredApp(policy(), hang_up_early))["totalMs"] is None


def test_a_timeout_that_starts_after_a_slow_handshake_is_no_difference():
    def shake_hands(result):
        slow = (replace(a, start_ms=a.start_ms - 150, setup_ms=150) for a in result.attempts)
        return replace(result, attempts=tuple(slow))

    app = AlteredApp(policy({"attemptMs": 500}, maxRetries=0), shake_hands)
    assert audited(app).differences == []


def test_a_spell_of_load_is_not_jitter():
    def hold_up(result):
        if result.probe.purpose not in ("schedule", "slow") or result.start_ms < 1000:
            return result
        late = (
            replace(a, start_ms=a.start_ms + 70 * n, end_ms=a.end_ms + 70 * n)
            for n, a in enumerate(result.attempts)
        )
        return replace(result, attempts=tuple(late), lateness_ms=30)

    rules = policy(onStatus=[408, 409, 429, 500, 502, 503, 504])
    assert audited(AlteredApp(rules, hold_up)).seen.waits.jitter is not True


def test_giving_up_at_a_long_retry_after_shows_that_it_is_read():
    rules = policy(retryAfter={"maxMs": 500})
    assert observed(rules)["retryAfter"] is True
    for other, field in ((None, "retry.retryAfter"), ({}, "retry.retryAfter.maxMs")):
        result = audited(rules, policy(retryAfter=other))
        assert [each.field for each in result.differences] == [field]


def test_an_app_that_never_gives_up_is_endless():
    seen = audited(ScriptedApp({503: [10] * 500})).to_data()["observed"]
    assert (seen["maxRetries"], seen["endless"]) == (None, True)


def test_stopping_at_any_probe_keeps_what_was_learned_and_invents_nothing():
    app = VirtualApp(PRESETS.resolve("mobile-default"), stays_running=True)
    results = app.audit().evidence.results
    for count in range(1, 60):
        result = AuditResult(app.operation, "reverse", results[:count], app.policy)
        assert result.to_data()["differences"] == []
        assert (503 in result.seen.statuses(retried=True)) == (count > 1)


def test_the_short_set_is_short():
    app = VirtualApp(policy(maxRetries=4), by_hand=True)
    plan = ProbePlan(app.settings, app.operation, app.run(Probe("clean")))
    for probe in plan.short_set():
        plan.results.append(app.run(probe))
    assert len(plan.results) == SHORT_SET_SIZE
    assert (plan.seen.max_retries, plan.seen.waits.jitter) == (4, False)


def test_a_probe_that_holds_two_calls_is_left_out():
    app = VirtualApp(policy())
    clean, once = app.audit().evidence.results[:1] + app.audit().evidence.of("once")[:1]
    mixed = replace(once, attempts=(*once.attempts, *clean.attempts))
    result = AuditResult(app.operation, "reverse", [clean, mixed, ProbeResult(Probe("rest"), 0)])
    assert result.seen.on_reset is None
    assert any("came again after a good answer" in note for note in result.notes)


def test_steady_waits_that_are_held_to_full_jitter_differ_in_their_jitter_alone():
    agreed = policy(baseDelayMs=100, jitter={"min": 0, "max": 1})
    found = audited(policy(baseDelayMs=100), agreed).differences
    assert [(each.field, each.observed) for each in found] == [("retry.jitter", False)]
    found = audited(policy(baseDelayMs=1000), agreed).differences
    assert {each.field: each.observed for each in found} == {
        "retry.jitter": False,
        "retry.baseDelayMs": 1000,
    }


@pytest.mark.parametrize("jitter", [None, {"min": 0, "max": 1}])
def test_waits_that_are_no_longer_than_the_noise_show_neither_jitter_nor_backoff(jitter):
    rules = policy(baseDelayMs=20, jitter=jitter)
    result = audited(AlteredApp(rules, lambda result: replace(result, lateness_ms=40)))
    seen = result.to_data()["observed"]
    assert (seen["jitter"], seen["backoff"], seen["maxRetries"]) == (None, None, 3)
    assert result.findings == []


def test_every_status_that_a_running_app_gave_up_on_is_named():
    app = VirtualApp(policy(onStatus=[], onError=["reset"]), stays_running=True, by_hand=True)
    results = app.audit().evidence.as_sent

    def statuses_after(count):
        topics = AuditResult(app.operation, "reverse", results[:count]).topics
        return next(each.sentence for each in topics if each.title == "Statuses")

    assert statuses_after(7) == (
        "Gives up on 503. Did not retry on 401, 429 and 500, but earlier probes may be the cause."
    )
    assert statuses_after(8) == "Gives up on 401, 429, 500 and 503."


class PooledApp(ScriptedApp):
    """Its transport holds idle connections, and goes through them when one is reset."""

    def __init__(self, waits, idle, transport="", *, resends=True):
        super().__init__(waits)
        self.operation = self.operation._replace(method="POST", writes=True, transport=transport)
        self.idle, self.resends = idle, resends

    def _attempts(self, probe):
        idle, waits = self.chance.choice(self.idle), list(self.waits.get(probe.failure, ()))
        for number in range(200):
            reply, start_ms, reused = probe.reply_to(number), self.now_ms + 3, idle > 0
            self.now_ms = start_ms + (65_000 if reply.failure == "timeout" else reply.delay_ms)
            yield SeenAttempt(start_ms, self.now_ms, reply, reused=reused)
            idle -= reply.failure == "reset"
            if reply.failure == "reset" and reused and self.resends:
                continue
            if reply.failure in (None, "timeout") or not waits:
                return
            self.now_ms += waits.pop(0)


@pytest.mark.parametrize(
    ("app", "max_retries", "on_reset", "resends"),
    [
        (PooledApp({}, [2, 5], "The browser"), 0, False, True),
        (PooledApp({}, [1]), 0, False, True),
        (PooledApp({503: [300]}, [1], "OkHttp"), 1, False, True),
        (PooledApp({503: [0, 0], "reset": [0, 0]}, [1, 3], "The browser"), 2, True, True),
        (PooledApp({"reset": [200, 400]}, [1, 3], "The browser"), 2, True, True),
        (PooledApp({503: [0, 200], "reset": [0, 200]}, [1], resends=False), 2, True, False),
        (PooledApp({"reset": [0, 200]}, [1], resends=False), None, None, False),
    ],
)
def test_the_transports_resends_are_not_the_apps_retries(app, max_retries, on_reset, resends):
    data = audited(app).to_data()
    seen = data["observed"]
    assert (seen["maxRetries"], seen["onReset"], seen["totalMs"]) == (max_retries, on_reset, None)
    assert data["details"]["transportResendsAfter"] == ["reset"] * resends
    assert (seen["resendsWrites"], data["details"]["layers"]) == ("unkeyed", None)


def test_no_deadline_is_stated_that_another_call_outlasted():
    class Uneven(ScriptedApp):
        def _attempts(self, probe):
            self.waits[503] = [300] * (1 if probe.purpose == "slow" else 3)
            return super()._attempts(probe)

    seen = audited(Uneven({"timeout": [9000, 9000], "reset": [9000, 9000]})).to_data()["observed"]
    assert seen["totalMs"] is None


def test_a_seeded_round_trip_over_500_random_policies():
    trips = [round_trip(seed) for seed in range(500)]
    changed = [found for _, path, found in trips if path]
    assert sum(bool(false_alarm) for false_alarm, _, _ in trips) < 5
    assert sum(map(bool, changed)) > 0.95 * len(changed) > 400
