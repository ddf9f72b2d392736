import json

import pytest

from retrylab.formats.errors import InputError
from retrylab.network.scenario import Scenario
from retrylab.record.model import events
from retrylab.record.model.run import Run
from support.runs import made_up, played
from support.server import Server, answer


async def test_a_real_run_reopens_as_it_was_saved(tmp_path):
    scenario = Scenario.model_validate({"steps": [{"network": "wifi", "server": {"next": 1}}]})
    forever = answer(429, "né".encode(), {"Retry-After": "9" * 400})
    with Server(200, forever) as server:
        run = await played(server.url, scenario=scenario, calls=3)
    run.save(tmp_path / "run.json")
    opened = Run.load(tmp_path / "run.json")
    assert json.loads(opened.to_json()) == json.loads(run.to_json())
    assert json.loads(run.to_json()) == run.model_dump(mode="json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("indent", ["as saved", None, 2, "\t"])
def test_layout_and_encoding_make_no_difference(encoding, indent):
    run = made_up(3)
    text = run.to_json()
    if indent != "as saved":
        text = json.dumps(json.loads(text), indent=indent, sort_keys=True)
    text = text.replace("\n", "\r\n")
    assert Run.from_json(text.encode(encoding)).model_dump() == run.model_dump()


def test_a_file_with_only_the_essential_fields_opens():
    attempt = {"startMs": 0, "endMs": 12.5, "status": 200, "error": None, "sent": True}
    call = {"outcome": "success", "startMs": 0, "endMs": 12.5, "attempts": [attempt]}
    run = Run.from_json(json.dumps({"format": "retrylab.run", "version": 1, "calls": [call]}))
    assert (run.end_ms, run.metrics.succeeded) == (12.5, 1)


def test_a_file_cut_anywhere_is_refused():
    text = made_up(1).to_json().rstrip()
    for length in range(1, len(text), 13):
        with pytest.raises(InputError, match="cut short"):
            Run.from_json(text[:length])


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("version", 4, "version: 4 is newer"),
        ("format", "retrylab.policy", "format: must be"),
        ("calls", {}, "calls: must be a valid list"),
        ("network", [], "network: must begin"),
        ("policy.name", "\ud800", "holds a broken Unicode"),
        ("request.url", "\ud800", "holds a broken Unicode"),
        ("seed", -1, "seed: must be from 0"),
        ("endMs", 1e300, "endMs: must be from 0"),
        ("startedAt", "9999-12-31T23:59:59Z", "startedAt: must be"),
        ("calls.0", None, "calls[0]: must be"),
        ("calls.1.policy", 1, "calls[1].policy: must be from 0 to 0 (got 1)"),
        ("calls.1.policy", -1, "calls[1].policy: must be from 0"),
        ("calls.2.startMs", 50, "calls[2].startMs: is out of order"),
        ("calls.1.endMs", None, "calls[1].endMs: must be set"),
        ("calls.1.endMs", 101, "calls[1].endMs: is out of order"),
        ("calls.1.reason", "budget", "calls[1].reason: must be set"),
        ("calls.1.attempts", [], "calls[1].outcome: is success"),
        ("calls.1.holds", [{"startMs": 1}], "calls[1].holds[0].startMs: is out of order"),
        ("calls.1.attempts.0.status", "503", "calls[1].attempts[0].status: must be a whole"),
        ("calls.1.attempts.0.status", 7, "calls[1].attempts[0].status: must be from 100"),
        ("calls.1.attempts.0.error", "dns", "calls[1].attempts[0]: may have a status or"),
        ("calls.1.attempts.0.endMs", float("nan"), "calls[1].attempts[0].endMs: must be a finite"),
        ("calls.1.attempts.0.bytesUp", 10**400, "calls[1].attempts[0].bytesUp: must be from 0"),
        ("calls.1.attempts.0.colour", 1, "calls[1].attempts[0].colour: "),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_damage_is_refused_with_its_place(path, value, message):
    holder = data = json.loads(made_up(3).to_json())
    *parents, last = (int(part) if part.isdigit() else part for part in path.split("."))
    for part in parents:
        holder = holder[part]
    holder[last] = value
    with pytest.raises(InputError) as refusal:
        Run.from_json(json.dumps(data))
    assert str(refusal.value).startswith(message)


@pytest.mark.parametrize("content", [b"", b"[]", b"{}", b"\x89PNG\r\n", b'{"calls": []} x'])
def test_what_is_no_run_is_refused_by_name(tmp_path, content):
    (path := tmp_path / "run.json").write_bytes(content)
    with pytest.raises(InputError, match=r"run\.json: "):
        Run.load(path)


def test_a_snapshot_stays_as_it_was_while_the_run_goes_on():
    run = made_up(1)
    run.apply(events.CallStarted(900))
    run.apply(events.CallHeld(900, 1))
    before, snapshot = run.to_json(), run.snapshot()
    run.apply(events.CallFinished(950, 1, "cancelled"))
    run.apply(events.CallStarted(990))
    assert snapshot.to_json() == before
    assert Run.from_json(before).calls[1].outcome is None


def test_an_unknown_field_of_an_entry_is_named_as_in_any_other_file():
    with pytest.raises(InputError, match=r"calls\[0\].typo: is not a known field \(got 1\)"):
        Run.from_json('{"calls": [{"startMs": 0, "typo": 1}]}')


def test_the_runs_end_is_rounded_like_its_other_times():
    assert '"endMs": 14.812,' in Run(end_ms=14.812128999).to_json()
