"""Every report, on a run with no policy and many endpoints."""

import csv
import json
import re

from retrylab.cli.summary import print_summary
from retrylab.record.model.run import Run
from retrylab.reports.har import save_har
from retrylab.reports.html import html_report
from retrylab.reports.table import save_csv
from support.observed import add_call, app_run, begun, ended, request


def test_the_page_names_each_row_and_says_that_the_grouping_is_inferred():
    page = html_report(app_run())
    assert "<h1>Traffic to shop.test, cdn.test</h1>" in page
    assert all(words in page for words in ("POST /orders", "is inferred", "ads.test"))
    assert not any(words in page for words in ("Policy:", "Advice on", "No breaker"))
    tones = re.findall(r'class="caption (\w+)"', page)
    assert tones == ["good", "alarm", "good", "doubt", "plain", "plain"]


def test_a_request_stays_text_in_the_page():
    run = begun()
    add_call(run, request("GET /<script>x</script>"), ended(0, 1, 200))
    assert "<script>" not in html_report(run)


def test_an_empty_run_has_a_page():
    assert "No traffic yet" in html_report(Run.through_proxy())


def test_har_gives_each_attempt_its_own_request(tmp_path):
    save_har(app_run(), tmp_path / "a.har")
    log = json.loads((tmp_path / "a.har").read_text())["log"]
    assert "is inferred" in log["comment"]
    sent = [entry["request"] for entry in log["entries"]]
    assert [(each["method"], each["url"], each["httpVersion"]) for each in sent[4:7]] == [
        ("CONNECT", "https://cdn.test/", "unknown"),
        ("GET", "https://cdn.test/me", "HTTP/1.1"),
        ("POST", "https://shop.test/payments", "HTTP/2"),
    ]
    assert [len(each["headers"]) for each in sent[6:8]] == [1, 2]


def test_csv_leaves_an_unknown_request_empty(tmp_path):
    save_csv(app_run(), tmp_path / "a.csv")
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["method"], row["host"]) for row in rows[4:6]] == [
        ("", "cdn.test"),
        ("GET", "cdn.test"),
    ]
    assert {row["grouping"] for row in rows} == {"inferred"}
    assert (rows[-1]["outcome"], rows[-1]["client"]) == ("", "")


def test_the_terminal_summary_names_calls_and_flags_writes(capsys):
    print_summary(app_run())
    told = capsys.readouterr().out
    assert "Call 2: POST /orders was passed on twice with no idempotency key" in told
    assert "Call 6, GET /events: Ending unknown" in told
    assert "is inferred" in told
    assert "breaker" not in told
