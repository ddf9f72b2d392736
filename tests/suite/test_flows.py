"""Flows against real servers."""

import gzip
import json
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from retrylab.formats.errors import InputError
from retrylab.live.device import LiveDevice
from retrylab.network.scenario import Load
from retrylab.policy.model import PRESETS
from retrylab.record.model.run import Run
from retrylab.request.variables import Variables
from retrylab.suite.discovery import files_among
from retrylab.suite.examples import EXAMPLES
from retrylab.suite.flow import Flow
from retrylab.suite.flow_memory import FlowMemory
from retrylab.suite.job import job_of
from retrylab.suite.junit import SuiteResult, junit_xml
from retrylab.suite.model import TestFile
from retrylab.suite.oauth import client_credentials_step, refresh_token_step
from support.bench import policy, results
from support.server import answer, raw

BEARER = {"kind": "bearer", "token": "{{t}}"}
LOG_IN = {"name": "Log in", "request": {"url": "{{base}}/login"}, "capture": {"t": {"json": "$.v"}}}


def reply(data, status=200, **headers):
    return answer(status, json.dumps(data).encode(), headers)


def step(path="/", request=None, **fields):
    return {"request": {"url": "{{base}}" + path, **(request or {})}, **fields}


def file_of(*steps, **fields):
    fields.setdefault("policy", policy().model_dump(mode="json"))
    return TestFile.from_json(json.dumps({"steps": steps, **fields}))


@pytest.fixture
def play(tmp_path):
    async def played(server, *steps, **fields):
        variables = {"base": server.url, **fields.pop("variables", {})}
        return await outcome_of(file_of(*steps, variables=variables, **fields), tmp_path)

    return played


async def outcome_of(test, folder):
    job = job_of(test, folder)
    job.check()
    run = await job.play(Run())
    result = SuiteResult.of("flow", "flow.json", run, test.expect, job.step_results)
    assert Run.from_json(run.to_json()).metrics == run.metrics
    return SimpleNamespace(
        run=run,
        failures={each.title: each.found for each in result.judgements if not each.passed},
        cases=[case.get("name") for case in ElementTree.XML(junit_xml([result])).iter("testcase")],
        outputs=run.to_json() + junit_xml([result]).decode(),
    )


async def test_the_bundled_example_passes_and_fails_without_a_key(tmp_path):
    test = EXAMPLES.resolve("lost-answer")
    assert TestFile.from_json(test.to_json()) == test
    passed = await outcome_of(test, tmp_path)
    assert (passed.failures, results(passed.run.calls[1])) == ({}, ["reset", 201])
    careless = policy(1, retry={"unsafeMethods": "always"})
    failed = await outcome_of(test.model_copy(update={"policy": careless}), tmp_path)
    assert failed.failures == {"Only one exists: json $.count": "it was 2"}


async def test_captures_go_before_other_sources_and_are_taken_literally(play, serve):
    body = gzip.compress(b'{"items": [{"id": 7}, {"id": 8}], "note": "a&{{base}}"}')
    server = serve(answer(200, body, {"Content-Encoding": "gzip", "X-Next": "p2"}))
    capture = {
        "id": {"json": "$.items[*].id"},
        "note": {"json": "$.note"},
        "page": {"header": "x-next"},
        "last": {"regex": r"(?<n>\d)\}\]"},
    }
    variables = {"id": "0", "path": "{{id}}/{{page}}"}
    await play(
        server, step(capture=capture), step("/{{path}}/{{last}}?q={{note}}"), variables=variables
    )
    assert server.seen[1].target == "/7/p2/8?q=a%26%7B%7Bbase%7D%7D"


async def test_a_secret_is_masked_in_its_own_answer_in_a_lost_one_and_in_later_ones(play, serve):
    server = serve(
        raw(reply({"v": "marked-cut", "more": 1})[:-4]),
        reply({"v": "marked-lost"}),
        reply({"v": "marked-kept"}),
        reply({"echo": "marked-kept"}),
    )
    log_in = LOG_IN | {"conditions": {"loseResponses": {"next": 2}}}
    expect = {"status": 201, "json": {"$.echo": "x"}, "bodyContains": "y"}
    played = await play(
        server,
        log_in,
        step(request={"auth": BEARER}),
        step(expect=expect),
        policy=policy(2).model_dump(mode="json"),
    )
    assert server.seen[3].headers["Authorization"] == "Bearer marked-kept"
    assert len(played.failures) == 3
    assert "marked" not in played.outputs


async def test_the_parts_of_a_captured_secret_are_masked_too(play, serve):
    server = serve(
        reply({"v": {"a": "marked-inner"}, "w": "Token marked-bare", "x": "marked-bare"})
    )
    capture = {name: {"json": f"$.{name}", "secret": True} for name in "vw"}
    assert "marked" not in (await play(server, step(capture=capture))).outputs


async def test_only_a_step_that_needs_a_failed_capture_is_not_sent(play, serve):
    server = serve(reply({}, 500), 200)
    second = step("/a", {"auth": BEARER}, name="A", capture={"id": {"header": "Id"}})
    steps = LOG_IN, second, step("/{{id}}", name="B", expect={"status": 200}), step("/c")
    played = await play(server, *steps, step("/off", enabled=False), variables={"id": "old"})
    assert [seen.target for seen in server.seen] == ["/login", "/c"]
    assert list(played.failures) == ["A: sent", "B: status"]
    assert "{{t}} was not captured" in played.failures["A: sent"]


async def test_a_captured_line_break_cannot_add_a_header(play, serve):
    server = serve(reply({"v": "a\r\nEvil: 1"}))
    played = await play(
        server, LOG_IN, step(request={"headers": [{"name": "A", "value": "{{t}}"}]})
    )
    assert len(server.seen) == 1
    assert "line break" in next(iter(played.failures.values()))


@pytest.mark.parametrize(
    ("expect", "found"),
    [
        ({"status": [200, 201], "outcome": "success", "bodyContains": "é"}, None),
        ({"json": {"$.n": 1.0, "$.l[*]": [1, 2], "$.l": [1, 2], "$.z": None}}, None),
        ({"json": {"$.l[?@ > 1]": [2], "$.l[?@ > 5]": [], "$.n": "{{one}}"}}, None),
        ({"headers": {"x-a": "1", "X-A": None}, "exists": "$.z"}, None),
        ({"status": 404}, "it was 200"),
        ({"outcome": "failed"}, "it was success"),
        ({"json": {"$.n": True}}, "it was 1"),
        ({"json": {"$.n": "1"}}, "it was 1"),
        ({"json": {"$.n": [1]}}, "it was 1"),
        ({"json": {"$.gone": None}}, "nothing matched"),
        ({"headers": {"X-B": "1"}}, "the answer had none"),
        ({"bodyContains": "nope"}, "the body was"),
    ],
)
async def test_expectations(play, serve, expect, found):
    body = '\ufeff{"n": 1, "l": [1, 2], "z": null, "s": "é"}'.encode()
    server = serve(answer(200, body, {"X-A": "1"}))
    played = await play(server, step(expect=expect), variables={"one": 1})
    assert [text[: len(found or "")] for text in played.failures.values()] == [found] * bool(found)


async def test_each_pass_has_its_own_captures_and_cookies(play, serve):
    numbers = iter(range(100, 200))

    def respond(_sock, seen):
        if seen.target == "/login":
            return reply({"v": (n := next(numbers))}, **{"Set-Cookie": f"n={n}"})
        return 200 if seen.headers["Cookie"] == f"n={seen.target[1:]}" else 400

    server = serve(respond)
    own = step("/{{t}}", name="Own", expect={"status": 200})
    played = await play(server, LOG_IN, own, load={"calls": 5}, expect={"maxAttempts": 10})
    assert (played.failures, played.cases) == ({}, ["Own: status", "maxAttempts"])
    assert len({seen.target for seen in server.seen}) == 6


async def test_a_cookie_follows_a_redirect_but_not_a_lost_answer(play, serve):
    server = serve(
        answer(302, headers={"Set-Cookie": "a=1", "Location": "/b"}),
        200,
        answer(headers={"Set-Cookie": "lost=1"}),
    )
    lose = {"loseResponses": {"next": 1}}
    await play(server, step(request={"followRedirects": True}), step(conditions=lose), step())
    assert [seen.headers["Cookie"] for seen in server.seen] == [None, "a=1", "a=1", "a=1"]


async def test_conditions_stay_and_a_step_has_its_own_policy(play, serve):
    server, retrying = serve(), policy(2, breaker={"failureThreshold": 3, "counts": "attempts"})
    own = step(policy=retrying.model_dump(mode="json"))
    played = await play(
        server,
        step(conditions={"server": {"status": 503}}),
        own,
        own,
        step(conditions={"server": None}),
    )
    assert list(map(results, played.run.calls)) == [[503], [503] * 3, [], [200]]
    assert [change.state for change in played.run.breaker] == ["open"]
    assert played.run.policy_of(played.run.calls[1]) == retrying


async def test_a_flow_goes_on_after_the_background_cancelled_a_step(play, serve):
    rules = policy(device={"whenBackgrounded": "cancel"}).model_dump(mode="json")
    steps = (
        step(conditions={"serverDelayMs": 9000}),
        step(conditions={"app": "foreground", "serverDelayMs": 0}),
    )
    scenario = {"steps": [{"atMs": 200, "app": "background"}]}
    played = await play(serve(), *steps, policy=rules, scenario=scenario)
    assert [call.outcome for call in played.run.calls] == ["cancelled", "success"]


@pytest.mark.parametrize("second", [201, 401])
async def test_a_refresh_resends_once_with_the_same_key_and_uses_no_retry(play, serve, second):
    server = serve(reply({"v": "first-token"}), 401, reply({"v": "second-token"}), second)
    body = {"kind": "text", "text": "{{uuid}} {{$randomInt}} {{$isoTimestamp}}"}
    order = step("/order", {"method": "POST", "auth": BEARER, "body": body})
    keyed = policy(retry={"unsafeMethods": "keyed"}).model_dump(mode="json")
    played = await play(server, LOG_IN, order, refresh="log in", policy=keyed)
    _, refused, _, resent = server.seen
    assert resent.headers["Authorization"] == "Bearer second-token"
    assert resent.headers["Idempotency-Key"] == refused.headers["Idempotency-Key"] is not None
    assert resent.body == refused.body
    assert (results(played.run.calls[1]), played.run.metrics.retries) == ([401, second], 0)
    assert "-token" not in played.outputs


async def test_a_refresh_leaves_all_retries_and_a_failed_one_lets_the_401_stand(play, serve):
    token, one_retry = reply({"v": "a-token"}), policy(1).model_dump(mode="json")
    server = serve(token, 401, token, 503, 200, 401, 400)
    private = step(request={"auth": BEARER})
    played = await play(server, LOG_IN, private, private, refresh="Log in", policy=one_retry)
    assert list(map(results, played.run.calls)) == [[200], [401, 503, 200], [200], [401], [400]]
    assert "could not renew the login" in played.outputs


async def test_calls_that_get_a_401_together_share_one_refresh(serve):
    tokens = iter(("old-token", "new-token"))

    def respond(_sock, seen):
        if seen.target == "/login":
            return reply({"v": next(tokens)})
        return 200 if "new" in seen.headers["Authorization"] else 401

    server, memory, run = serve(respond), FlowMemory(), Run()
    test = file_of(LOG_IN, step(request={"auth": BEARER}), refresh="Log in")
    variables, device = Variables({"base": server.url}), LiveDevice(policy(), run.apply)
    with pytest.raises(InputError, match="send that step first"):
        Flow(test, variables, only=1, memory=memory)
    for only, calls in (0, 1), (1, 8):
        device.send(Flow(test, variables, only=only, memory=memory), Load(calls=calls))
        await device.finished()
    await device.close()
    assert (run.metrics.succeeded, len(server.seen)) == (10, 18)
    assert memory.answer_to(0).matches("$.v") == ["old-token"]


async def test_the_ready_made_oauth_steps_work(tmp_path, monkeypatch):
    monkeypatch.setenv("clientSecret", "open-sesame")
    first = client_credentials_step("{{sandbox}}/shop/token?seconds=0", "app")
    refresh = refresh_token_step("{{sandbox}}/shop/token", "app")
    first = first.model_copy(update={"capture": refresh.capture})
    auth = {"kind": "bearer", "token": "{{accessToken}}"}
    [orders] = file_of({"request": {"url": "{{sandbox}}/shop/orders", "auth": auth}}).steps
    test = TestFile(
        steps=(first, orders, refresh),
        refresh=refresh.name,
        secrets=("clientSecret", "accessToken"),
    )
    played = await outcome_of(test, tmp_path)
    assert list(map(results, played.run.calls)) == [[200], [401, 200], [200], [200]]


@pytest.mark.parametrize(
    ("steps", "fields", "message"),
    [
        ([step(), step("/{{nope}}")], {}, r"steps\[1\]\.request\.url: .*not defined"),
        ([step("/{{t}}"), LOG_IN], {}, "move that step before this one"),
        ([LOG_IN, step("/{{t}}", {"method": "A B"})], {}, r"steps\[1\]\.request\.method"),
        ([step(capture={"a": {"json": "$["}})], {}, r"capture\.a: .*not a JSONPath"),
        ([step(capture={"a": {"regex": "("}})], {}, "not a regular expression"),
        ([step(capture={"1 a": {"header": "A"}})], {}, "needs a name"),
        ([step(expect={"json": {"$..[": 1}})], {}, r"steps\[0\]\.expect: .*not a JSONPath"),
        ([step(policy="nope")], {}, r"steps\[0\]\.policy: "),
        ([step()], {"refresh": "Log in"}, "refresh: .*not the name of a step"),
        ([step(enabled=False)], {}, "all switched off"),
        ([], {}, "at least one step"),
        ([step()] * 11, {"load": {"calls": 1000}}, "at most 10,000 calls"),
    ],
)
def test_a_bad_flow_is_refused_before_anything_is_sent(tmp_path, steps, fields, message):
    test = file_of(*steps, variables={"base": "http://127.0.0.1:1"}, **fields)
    with pytest.raises(InputError, match=message):
        job_of(test, tmp_path).check()


def test_a_folder_stands_for_its_test_files_and_a_broken_one_counts(tmp_path):
    (tmp_path / "b").mkdir()
    good = file_of(step()).to_json()
    (tmp_path / "c.JSON").write_text(good, encoding="utf-16")
    (tmp_path / "b/cut.json").write_text(good[:60])
    (tmp_path / "a.json").write_text('{"request": {"url": "x"}}')
    (tmp_path / "app.json").write_text('{"command": ["a"], "proxy": {"upstream": "x"}}')
    PRESETS.resolve("naive").save(tmp_path / "policy.json")
    for name, text in {
        "x.json": "[1]",
        "task.json": '{"command": "make"}',
        "y.json": "{oops",
        "z.md": good,
        "s.json": '{"steps": [{}]}',
    }.items():
        (tmp_path / name).write_text(text)
    found = [path.name for path in files_among([tmp_path])]
    assert found == ["a.json", "app.json", "cut.json", "c.JSON"]
    (tmp_path / "b/cut.json").unlink()
    with pytest.raises(InputError, match="holds no test file"):
        files_among([tmp_path / "b"])


async def test_a_secret_is_masked_in_an_answer_that_came_before_its_capture(play, serve):
    server = serve(reply({"v": "marked-early"}))
    early = step(expect={"status": 201})
    played = await play(server, early, LOG_IN, step(request={"auth": BEARER}))
    assert len(played.failures) == 1
    assert "marked" not in played.outputs


async def test_what_a_login_hands_over_is_masked_later_though_nothing_captured_it(play, serve):
    handed = {"Location": "/cb?code=marked-code-1", "Set-Cookie": "a=marked-cookie"}
    echo = {"saw": ["marked-code-1", "marked-cookie"]}
    server = serve(
        answer(302, headers=handed),
        reply(echo | {"token": "marked-token-1"}),
        reply(echo | {"also": "marked-token-1"}),
    )
    played = await play(server, step(request={"followRedirects": True}), step())
    assert len(server.seen) == 3
    assert "marked" not in played.outputs


async def test_a_failure_shows_a_field_that_is_only_called_key(play, serve):
    played = await play(serve(reply({"key": "K-1"})), step(expect={"json": {"$.key": "K-2"}}))
    assert list(played.failures.values()) == ['it was "K-1"']
