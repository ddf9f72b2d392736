import json
import subprocess
import sys
from pathlib import Path

import pytest

from retrylab.analysis.difference import RunDifference
from support.observed import add_call, app_run, begun, ended, request

RELEASED_RUN = Path(__file__).parents[1] / "released" / "samples" / "6fda10a" / "files" / "run.json"


def build(*order_attempts, catalog_ms=40):
    run = begun()
    add_call(run, request("GET /catalog"), ended(0, catalog_ms, 200))
    add_call(run, request("POST /orders"), *order_attempts)
    return run


def trends(before, after):
    return {figure.name: figure.trend for figure in RunDifference.of(before, after).changed}


@pytest.fixture
def diff(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "retrylab", "diff", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")

    return run


def test_two_builds_are_compared_as_json_and_on_one_axis(diff, tmp_path):
    build(ended(100, 110, "reset", reached=True), ended(900, 1000, 201)).save(tmp_path / "old.json")
    build(ended(100, 200, 201)).save(tmp_path / "new.json")
    done = diff("old.json", "new.json", "--json", "--html", "both.html")
    data = json.loads(done.stdout)
    assert data["figures"]["duplicates"] == {"before": 1, "after": 0, "trend": "better"}
    assert "calls" not in data["changed"]
    assert [(each["name"], each["after"]["attempts"]) for each in data["requests"]] == [
        ("POST /orders", 1)
    ]
    page = (tmp_path / "both.html").read_text("utf-8")
    assert page.count('<svg class="timeline"') == page.count(">800 ms</text>") == 2


def test_a_released_run_is_compared_with_one_through_the_proxy(diff, tmp_path):
    app_run().save(tmp_path / "app.json")
    done = diff(RELEASED_RUN, "app.json")
    assert done.returncode == 0
    assert all(words in done.stdout for words in ("Calls", "different conditions", "is inferred"))


def test_a_file_that_is_no_run_is_named_and_an_input_is_never_overwritten(diff, tmp_path):
    (tmp_path / "policy.json").write_text('{"format": "retrylab.policy"}')
    done = diff(RELEASED_RUN, "policy.json")
    assert (done.returncode, "policy.json" in done.stderr) == (2, True)
    assert "already in use" in diff(RELEASED_RUN, "policy.json", "--html", "policy.json").stderr


def test_timing_noise_is_no_change():
    assert trends(build(ended(100, 200, 201)), build(ended(100, 207, 201), catalog_ms=46)) == {}


def test_speed_that_was_bought_by_giving_up_is_not_called_better():
    patient = build(ended(100, 110, 503), ended(2000, 2010, 201))
    found = trends(patient, build(ended(100, 110, 503)))
    assert (found["successPercent"], found["p95Ms"]) == ("worse", "changed")
