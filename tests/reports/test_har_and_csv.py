import csv
import json
from dataclasses import replace
from pathlib import Path

import pytest
from jsonschema import Draft6Validator, FormatChecker
from referencing import Registry, Resource

from retrylab.record.model import events
from retrylab.record.model.run import Run
from retrylab.reports.har import save_har
from retrylab.reports.table import COLUMNS, ORIGIN_COLUMNS, save_csv
from retrylab.request.model import Body
from support.runs import LOSE_ONE, made_up, played, quick_policy
from support.server import answer

SCHEMAS = {
    path.name: json.loads(path.read_bytes())
    for path in (Path(__file__).parent / "har_schema").glob("*.json")
}


def har_entries(run, tmp_path):
    save_har(run, tmp_path / "run.har")
    har = json.loads((tmp_path / "run.har").read_bytes())
    registry = Registry().with_resources(
        (name, Resource.from_contents(schema)) for name, schema in SCHEMAS.items()
    )
    validator = Draft6Validator(
        SCHEMAS["har.json"], registry=registry, format_checker=FormatChecker()
    )
    validator.validate(har)
    assert not validator.is_valid({"log": har["log"] | {"entries": [{}]}})
    return har["log"]["entries"]


def csv_rows(run, tmp_path, delimiter=","):
    save_csv(run, tmp_path / "run.csv")
    with (tmp_path / "run.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


async def test_a_har_of_a_real_run_is_valid_and_says_what_the_client_got(serve, tmp_path):
    server = serve(200, 503, answer(201, b'{"id": 1}', {"Content-Type": "application/json"}))
    url, policy = f"{server.url}/a?q=x%20y&token=abcdefghij", quick_policy(unsafeMethods="keyed")
    run = await played(url, policy, LOSE_ONE, method="POST", body=Body.raw("né"))
    lost, refused, made = entries = har_entries(run, tmp_path)
    assert [entry["response"]["status"] for entry in entries] == [0, 503, 201]
    assert (lost["response"]["_error"], lost["_injected"], lost["_reached"]) == (
        "reset",
        True,
        True,
    )
    assert made["response"]["content"] == {
        "size": 9,
        "mimeType": "application/json",
        "text": '{"id": 1}',
    }
    assert refused["request"]["postData"]["text"] == "né"
    assert refused["request"]["queryString"][0] == {"name": "q", "value": "x y"}
    assert "abcdefghij" not in json.dumps(entries)
    for entry in entries:
        phases = [ms for name, ms in entry["timings"].items() if name != "ssl" and ms >= 0]
        assert sum(phases) == pytest.approx(entry["time"], abs=0.01)


def test_har_entries_are_in_time_order(tmp_path):
    times = [entry["startedDateTime"] for entry in har_entries(made_up(20, 3), tmp_path)]
    assert (times, len(times)) == (sorted(times), 60)
    assert har_entries(Run(), tmp_path) == []


def test_csv_has_a_row_for_each_attempt_and_for_a_call_with_none(tmp_path):
    run = made_up(1)
    run.apply(events.CallStarted(900))
    run.apply(events.CallFinished(900, 1, "rejected"))
    header, *rows = csv_rows(run, tmp_path)
    rows = [dict(zip(header, row, strict=True)) for row in rows]
    assert tuple(header) == COLUMNS + ORIGIN_COLUMNS
    assert [(row["call"], row["attempt"], row["status"], row["outcome"]) for row in rows] == [
        ("1", "1", "503", "success"),
        ("1", "2", "200", "success"),
        ("2", "", "", "rejected"),
    ]


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("text", ["=1+1", " +1", "-1", "@A1", "\t=1", "a\r\n=1", "a;=1", 'a;"=1'])
def test_no_cell_is_a_formula_however_it_is_split(tmp_path, text, delimiter):
    run = made_up(1)
    run.calls[0].attempts[0] = replace(run.calls[0].attempts[0], cause=text)
    cells = [cell for row in csv_rows(run, tmp_path, delimiter) for cell in row]
    assert not [cell for cell in cells if cell.strip().startswith(("=", "+", "-", "@"))]
