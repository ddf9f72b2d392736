import json
import os
from importlib import resources

import jsonschema
import pytest

from retrylab.formats.errors import InputError
from retrylab.formats.schema import schema_json
from retrylab.formats.storage import atomic_file, save_atomically
from retrylab.network.scenario import SCENARIOS, Scenario
from retrylab.policy.model import PRESETS, Policy


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("retry.maxRetries", -1),
        ("retry.maxRetries", 101),
        ("retry.maxRetries", True),
        ("retry.maxRetries", 2.5),
        ("retry.baseDelayMs", 86_400_001),
        ("retry.maxDelayMs", -1),
        ("retry.multiplier", 0.5),
        ("retry.retryAfter.maxMs", "5"),
        ("retry.keyHeader", "a b"),
        ("retry.typo", 1),
        ("timeouts.attemptMs", 0),
        ("timeouts.totalMs", 0),
        ("breaker.failureThreshold", 0),
        ("breaker.probes", 0),
        ("budget.maxTokens", 0),
        ("device.whenOffline", "x"),
        ("version", True),
        ("name", "\ud800"),
        ("format", "x"),
    ],
)
def test_a_bad_field_is_refused_with_its_path_and_value(path, value):
    data = value
    for key in reversed(path.split(".")):
        data = {key: data}
    with pytest.raises(InputError) as caught:
        Policy.from_json(json.dumps(data))
    assert str(caught.value).startswith(f"{path}: ")
    assert json.dumps(value) in str(caught.value)


@pytest.mark.parametrize(
    ("kind", "text", "words"),
    [
        (Policy, '{"version": 3, "new": 1}', "3 is newer"),
        (Policy, '{"retry": {"onStatus": [503, 399]}}', r"onStatus\[1\].*399"),
        (Policy, '{"retry": {"jitter": {"min": 2, "max": 1}}}', "min"),
        (Policy, '{"retry": {"jitter": {"kind": "odd"}}}', "odd"),
        (Policy, '{"breaker": {"window": 2}}', "window"),
        (Policy, '{"name": "a", "NAME": "b"}', "twice"),
        (Policy, '{"name": ' + "[" * 700 + "]" * 700 + "}", "name|deeply"),
        (Policy, " " * 2**20 + "{}", "1 MiB"),
        (Policy, "{\n,}", "line 2"),
        (Scenario, '{"steps": [{"network": "5g"}]}', r"steps\[0\].network.*5g"),
        (Scenario, '{"steps": [{"server": {"next": 1, "percent": 1}}]}', "not both"),
        (Scenario, json.dumps({"steps": [{}] * 10_001}), "10,000"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_is_refused_with_its_cause(kind, text, words):
    with pytest.raises(InputError, match=words):
        kind.from_json(text)


@pytest.mark.parametrize(
    ("name", "kind", "shelf"), [("policy", Policy, PRESETS), ("scenario", Scenario, SCENARIOS)]
)
def test_bundled_files_round_trip_and_fit_the_current_schema(name, kind, shelf):
    shipped = resources.files("retrylab_resources") / "schemas" / f"{name}.schema.json"
    schema = json.loads(shipped.read_bytes())
    assert schema == json.loads(schema_json(kind))
    for key, document in shelf.by_key.items():
        text = document.to_json()
        jsonschema.validate(json.loads(text), schema)
        assert kind.from_json(text.replace("\n", "\r\n").encode("utf-8-sig")) == document
        assert shelf.resolve(key.upper()) is document


def test_case_padding_and_a_schema_link_change_nothing():
    assert Policy.from_json('{"$schema": "x", " RETRY": {"Backoff": " Exponential"}}') == Policy()


@pytest.mark.parametrize("name", ["", "nope", "nope.json", "n" * 5000], ids=len)
def test_an_unknown_name_is_bad_input(name):
    with pytest.raises(InputError, match=r"neither|cannot be read"):
        PRESETS.resolve(name)


def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "a").write_text("old")
    with pytest.raises(InputError, match="No space"), atomic_file(path) as file:
        file.write(b"new")
        raise OSError(28, "No space")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(os.name == "nt", reason="has no named pipes in folders")
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        save_atomically(path, b"new")
        assert (reader.read(), path.is_fifo()) == (b"new", True)


def test_whole_numbers_are_written_without_a_fraction():
    for policy in (Policy(), Policy.from_json('{"retry": {"baseDelayMs": 1000.0}}')):
        assert '"baseDelayMs": 1000,' in policy.to_json()
        assert ".0" not in policy.to_json()
