import json
import re

import pytest

from retrylab.formats.errors import InputError
from retrylab.masking import MASK
from retrylab.record.model.entries import Attempt, CallRecord, SentRequest
from retrylab.request.model import Auth, Request
from retrylab.suite.model import TestFile
from retrylab.suite.steps import FlowStep, StepExpectations
from retrylab.workbench.drafts import steps
from retrylab.workbench.drafts.checks import TypedCheck, checks_of, expectations_of
from retrylab.workbench.drafts.draft import blank_draft, first_draft
from retrylab.workbench.drafts.picking import picked_in_body
from retrylab.workbench.editing import variables
from retrylab.workbench.editing.document import Workbench
from retrylab.workbench.editing.files import (
    file_of,
    load_any,
    open_test,
    prepare_to_save,
    save_test,
)
from retrylab.workbench.your_app.captured_steps import add_captured_steps

SECRET = "hunter2hunter2"
BODY = json.dumps(
    {"a": [1, {"b c": "x", "n": None}], "token": MASK, "empty": {}, "z": "{{t}}"}, indent=2
)


def bench_of(*names):
    return Workbench(blank_draft().changed(steps=tuple(FlowStep(name=each) for each in names)))


def names(bench):
    return [step.name for step in bench.draft.steps]


def test_one_bare_request_is_still_saved_as_version_1():
    bench = Workbench(blank_draft().changed(request=Request(url="a.example")))
    bench.apply(steps.with_new_step(bench.draft))
    assert len(file_of(bench.draft).steps) == 2
    bench.apply(steps.without_step(bench.draft))
    assert file_of(bench.draft).request.url == "a.example"


def test_each_change_to_the_list_is_one_undo_step_and_selecting_is_none():
    bench = bench_of("a", "b", "c")
    bench.select_step(1)
    assert (bench.unsaved, bench.can_undo) == (False, False)
    bench.apply(steps.with_duplicate(bench.draft))
    bench.apply(steps.with_step_moved(bench.draft, 0))
    assert (names(bench), bench.draft.selected) == (["b 2", "a", "b", "c"], 0)
    bench.undo()
    bench.undo()
    assert (names(bench), bench.draft.selected, bench.unsaved) == (["a", "b", "c"], 1, False)


def test_the_refresh_step_is_followed_through_a_rename_and_a_delete():
    draft = steps.with_refresh(bench_of("a", "b").draft, True)
    draft = steps.with_step_renamed(draft, " b ")
    assert draft.refresh == draft.step.name == "b 2"
    assert steps.without_step(draft).refresh == ""


def test_a_step_past_the_limit_is_refused():
    with pytest.raises(InputError, match="at most 2,000 steps"):
        steps.with_new_step(bench_of(*map(str, range(2000))).draft)


@pytest.mark.parametrize(
    "text",
    [
        '{"steps": [{"request": {"url": "a.example"}}]}',
        '{"Command": ["app"], "proxy": {"upstream": "http://a.example"}}',
        '{"load": {"calls": 3}}',
    ],
)
def test_a_test_without_a_format_is_no_scenario_or_policy(tmp_path, text):
    (path := tmp_path / "a.json").write_text(text)
    assert isinstance(load_any(path), TestFile)


@pytest.mark.parametrize(
    ("clicked", "check"),
    [
        ("1,", TypedCheck("json", "$.a[0]", "1")),
        ('"x"', TypedCheck("json", '$.a[1]["b c"]', '"x"')),
        ("b c", TypedCheck("json", '$.a[1]["b c"]', '"x"')),
        ("null", TypedCheck("json", "$.a[1].n", "null")),
        ('"a"', TypedCheck("exists", "$.a")),
        ("masked", TypedCheck("exists", "$.token")),
        ("{{t}}", TypedCheck("json", "$.z", r'"\\{{t}}"')),
    ],
)
def test_a_click_in_json_gives_the_path_of_that_value(clicked, check):
    picked = picked_in_body(BODY, at := BODY.index(clicked) + 1, at)
    assert (picked.check, picked.capture.json_path) == (check, check.target)
    assert picked.capture.secret == (clicked == "masked")


def test_a_masked_value_in_html_is_captured_by_what_stands_around_it():
    page = '<p>\n<input name="csrf" value="{}">'
    shown = page.format(MASK)
    picked = picked_in_body(shown, at := shown.index("masked"), at)
    assert re.search(picked.capture.regex, page.format("a1 b2"))[1] == "a1 b2"
    assert (picked.name, picked.capture.secret, picked.check) == ("csrf", True, None)


def test_every_expectation_survives_the_form():
    expect = StepExpectations(
        status=(200, 201),
        outcome="success",
        json_values={"$.a": "1", "$.b": [1, None], "$.c": ""},
        exists=("$.d",),
        headers={"ETag": None, "Vary": "Origin"},
        body_contains=("one", "two"),
    )
    assert expectations_of(checks_of(expect)) == expect


def test_a_selection_keeps_its_meaning_as_a_variable():
    assert variables.value_in_url("a.example/?q=", "a%26b") == "a&b"
    assert variables.value_in_url("a.example/", "a%26b") == "a%26b"
    assert variables.value_in_json('{"a\\"": "', 'x\\"y') == 'x"y'
    assert variables.value_in_json('{"a": ', '"x"') == '"x"'


def test_saving_turns_a_typed_credential_into_a_remembered_secret(tmp_path):
    request = Request(url="a.example", auth=Auth(kind="bearer", token=SECRET))
    bench, path = Workbench(blank_draft().changed(request=request)), tmp_path / "a.json"
    prepare_to_save(bench)
    bench.mark_saved(bench.draft, save_test(bench.draft, bench.folder, path).draft, path)
    test = TestFile.load(path)
    assert (test.request.auth.token, test.secrets) == ("{{token}}", ("token",))
    bench.open(open_test(test, other := tmp_path / "other.json"), other)
    assert bench.secrets.known_to(bench.draft) == {}
    bench.open(open_test(test, path), path)
    assert bench.secrets.known_to(bench.draft) == {"token": SECRET}


def test_recorded_calls_replace_the_demo_with_a_base_and_a_secret():
    def call(url, status):
        sent = SentRequest("POST", url, (("Authorization", f"Bearer {MASK}"),))
        return CallRecord(start_ms=0, request=sent, attempts=[Attempt(0, 1, status)])

    bench, url = Workbench(first_draft()), "https://shop.example/orders?a=1"
    calls = [call(url, 201), CallRecord(start_ms=0), call(url, 503), call("http://b.example/", 200)]
    assert "asks for {{token}}" in add_captured_steps(bench, calls, "")
    test = TestFile.from_json(file_of(bench.draft).to_json())
    assert [(step.name, step.request.url, step.expect.status) for step in test.steps] == [
        ("POST /orders", "{{base}}/orders?a=1", (201,)),
        ("POST /orders 2", "{{base}}/orders?a=1", ()),
        ("POST /", "http://b.example/", (200,)),
    ]
    assert (test.variables, test.secrets) == ({"base": "https://shop.example"}, ("token",))
    assert (test.traffic.calls, test.scenario) == (1, None)
