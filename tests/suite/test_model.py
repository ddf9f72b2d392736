import json
from importlib import resources

import jsonschema
import pytest

from retrylab.analysis.expectations import Expectations
from retrylab.formats.errors import InputError
from retrylab.formats.schema import schema_json
from retrylab.network.scenario import SCENARIOS, Load
from retrylab.policy.model import PRESETS
from retrylab.request.environments import Environment, Environments, Variable
from retrylab.request.model import Auth, Pair, Request
from retrylab.suite.job import job_of
from retrylab.suite.model import TestFile
from retrylab.suite.variables import environments_path

SCHEMA = (resources.files("retrylab_resources") / "schemas/test.schema.json").read_text("utf-8")
FULL = TestFile(
    name="Checkout",
    request=Request(method="POST", url="{{base}}/orders", headers=(Pair("Accept", "*/*"),)),
    policy=PRESETS.resolve("payments"),
    scenario=SCENARIOS.resolve("maintenance"),
    traffic=Load(calls=3, every_ms=500),
    seed=0,
    variables={"base": "{{sandbox}}"},
    secrets=("token",),
    expect=Expectations(min_success_percent=0, breaker_opens=False),
)


def parsed(**fields):
    return TestFile.from_json(json.dumps(fields))


def test_the_shipped_schema_is_current_and_accepts_a_saved_file():
    assert json.loads(SCHEMA) == json.loads(schema_json(TestFile))
    jsonschema.validate(json.loads(FULL.to_json()), json.loads(SCHEMA))


def test_a_file_comes_back_unchanged():
    assert TestFile.from_json(FULL.to_json()) == FULL


def test_only_what_is_in_use_is_written():
    written = json.loads(TestFile(request=Request(url="a")).to_json())
    assert list(written) == ["format", "version", "request", "policy", "load"]
    assert written["request"] == {"method": "GET", "url": "a"}


def test_a_typed_credential_is_not_saved():
    request = Request(url="http://u:hunter2-two@a/", auth=Auth(kind="bearer", token="hunter2-one"))
    assert "hunter2" not in TestFile(request=request).to_json()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"variables": {"apiToken": "hunter2"}}, "variables: .*looks like a credential"),
        ({"secrets": ["TOKEN=hunter2"]}, "secrets: .*name"),
        ({"policy": {"retry": {"maxRetries": -1}}}, r"policy\.retry\.maxRetries: "),
        ({"load": {"calls": 0}}, r"load\.calls: "),
        ({"expect": {"successRate": 1}}, r"expect\.successRate: is not a known field"),
        ({"expect": {"noDuplicates": "no"}}, r"expect\.noDuplicates: "),
        ({"version": 4}, "newer"),
    ],
)
def test_bad_fields_are_named(fields, message):
    with pytest.raises(InputError, match=message) as refusal:
        parsed(**fields)
    assert "hunter2" not in str(refusal.value)


def test_paths_start_beside_the_file(tmp_path):
    (tmp_path / "shared").mkdir()
    PRESETS.resolve("naive").save(tmp_path / "shared/mine.json")
    job = job_of(parsed(policy="shared\\mine.json", scenario="Tunnel"), tmp_path)
    assert (job.policy.name, job.scenario.name, job.folder) == ("Naive", "Tunnel", tmp_path)
    with pytest.raises(InputError, match=r"scenario: .*gone\.json: cannot be read"):
        job_of(parsed(scenario="gone.json"), tmp_path)


def test_own_variables_go_before_the_saved_environment(tmp_path, monkeypatch):
    saved = (Variable(name="a", value="saved"), Variable(name="b", value="saved"))
    Environments(environments=(Environment(name="QA", variables=saved),)).save(environments_path())
    monkeypatch.setenv("c", "from the process")
    test = parsed(request={"url": "{{c}}"}, environment="qa", variables={"b": 2}, secrets=["c"])
    variables = job_of(test, tmp_path).variables
    assert variables.values == {"a": "saved", "b": "2", "c": "from the process"}
    assert variables.secret_names == {"c"}


STEPS = [
    {
        "name": "Log in",
        "request": {"method": "POST", "url": "{{base}}/login", "http2": True},
        "capture": {"token": {"json": "$.accessToken"}},
    },
    {
        "enabled": False,
        "conditions": {"signal": "ok"},
        "policy": "payments",
        "request": {"method": "GET", "url": "{{base}}/orders"},
        "expect": {"status": 200, "json": {"$.ids": [1], "$.next": None}, "bodyContains": "id"},
    },
]


def test_steps_are_written_as_they_were_read():
    written = json.loads(parsed(version=2, refresh="Log in", steps=STEPS).to_json())
    assert (written["version"], written["refresh"], written["steps"]) == (3, "Log in", STEPS)
    assert "request" not in written
    jsonschema.validate(written, json.loads(SCHEMA))


def test_an_expected_credential_is_not_saved():
    expect = {"json": {"$.token": "hunter2-one"}, "headers": {"X-Api-Key": "hunter2-two"}}
    assert "hunter2" not in parsed(steps=[{"expect": expect}]).to_json()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"steps": STEPS, "request": {"url": "a"}}, "request or steps, but not both"),
        ({"steps": [{}] * 2001}, "limit is 2,000"),
        ({"steps": [{"capture": {"a": {}}}]}, r"steps\[0\]\.capture\.a: must have exactly one"),
        ({"steps": [{"conditions": {"atMs": 5}}]}, "cannot have atMs"),
    ],
)
def test_bad_steps_are_named(fields, message):
    with pytest.raises(InputError, match=message):
        parsed(**fields)
