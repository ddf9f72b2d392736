"""`check`, `test`, and the files and variables of `run`, as real processes."""

import json
import os
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from retrylab.record.model.run import Run
from support.runs import QUICK
from support.server import hang, wait_for

RETRYLAB = [sys.executable, "-c", "from retrylab.cli.main import main; main()"]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def retrylab(*arguments):
    return subprocess.run(
        [*RETRYLAB, *arguments], capture_output=True, text=True, stdin=subprocess.DEVNULL
    )


def write_test(path, url, **fields):
    path.write_text(json.dumps({"request": {"url": url}, "policy": {"retry": QUICK}} | fields))
    return str(path)


@pytest.mark.parametrize(
    ("arguments", "code", "text"),
    [
        (["quick-to-give-up"], 0, "Advice: Gives up after about 3 s offline"),
        (["naive"], 1, "6 warnings"),
        (["background-sync", "--allow", "background"], 0, "0 warnings"),
        (["naive", "--allow", "all"], 2, "--allow: must be one of"),
        (["naive", "-X", "a b"], 2, "-X: must be one word"),
        (["gone.json"], 2, "gone.json: cannot be read"),
    ],
)
def test_only_warnings_fail_a_check(arguments, code, text):
    done = retrylab("check", *arguments)
    assert (done.returncode, text in done.stdout + done.stderr) == (code, True)


def test_a_check_in_json_carries_each_fix():
    first = json.loads(retrylab("check", "naive", "--json").stdout)["findings"][0]
    assert (first["level"], first["fixedPolicy"]["retry"]["unsafeMethods"]) == ("warning", "keyed")


def test_a_failed_expectation_exits_1_and_is_in_the_junit_file(tmp_path):
    url, expect = "{{sandbox}}/flaky", {"minSuccessPercent": 100, "maxAttempts": 2}
    passing = write_test(tmp_path / "a.json", url, expect={"minAttempts": 3})
    failing = write_test(tmp_path / "b.json", url, name="<b> \x1b", expect=expect)
    assert retrylab("test", passing).returncode == 0
    done = retrylab("test", passing, failing, "--junit", "out.xml", "--reports", "reports")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "1 passed, 1 failed")
    root = ElementTree.parse("out.xml").getroot()
    assert (root.get("tests"), root.get("failures")) == ("3", "1")
    assert root.find(".//failure").get("message") == "Expected at most 2 attempts; the run made 3."
    assert "the run made 3" in (tmp_path / "reports/02-b.html").read_text("utf-8")


def test_a_duplicate_write_fails_a_test(tmp_path):
    file = write_test(
        tmp_path / "a.json",
        "",
        request={"method": "POST", "url": "{{base}}/orders"},
        variables={"base": "{{sandbox}}"},
        policy={"retry": QUICK | {"unsafeMethods": "always"}},
        scenario={"steps": [{"loseResponses": {"next": 1}}]},
        expect={"noDuplicates": True},
    )
    done = retrylab("test", file)
    assert (
        done.returncode,
        "in call 1, POST /orders was carried out more than once" in done.stdout,
    ) == (1, True)


def test_one_bad_file_stops_all_before_anything_is_sent(serve, tmp_path):
    server = serve(200)
    good, bad = (
        write_test(tmp_path / "a.json", server.url),
        write_test(tmp_path / "b.json", "{{x}}"),
    )
    done = retrylab("test", good, bad)
    assert (done.returncode, server.seen) == (2, [])
    assert "b.json: url: {{x}} is not defined" in done.stderr


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_ctrl_c_exits_130_and_marks_the_rest_as_skipped(serve, tmp_path):
    server = serve(hang)
    file = write_test(tmp_path / "a.json", server.url, expect={"maxAttempts": 9})
    with subprocess.Popen([*RETRYLAB, "test", file, file, "--junit", "out.xml"]) as process:
        wait_for(lambda: server.seen)
        process.send_signal(signal.SIGINT)
    assert (process.returncode, len(server.seen)) == (130, 1)
    assert ElementTree.parse("out.xml").getroot().get("skipped") == "2"


def test_a_curl_command_with_a_secret_is_sent_and_no_file_holds_it(serve, tmp_path, monkeypatch):
    server = serve(200)
    monkeypatch.setenv("TEAM", "hunter2-hunter2")
    (tmp_path / "curl.txt").write_text("curl '{{base}}/a' -H 'X-Team: {{TEAM}}' -H 'X-A: 1' -d b=2")
    files = [
        word for kind in ("save", "html", "har", "csv") for word in (f"--{kind}", f"out.{kind}")
    ]
    variables = ["--var", f"base={server.url}", "--secret", "TEAM"]
    done = retrylab("run", "--curl", "curl.txt", "-H", "x-a: 3", *variables, *files)
    [seen] = server.seen
    assert (done.returncode, seen.method, seen.body) == (0, "POST", b"b=2")
    assert (seen.headers["X-Team"], seen.headers.get_all("X-A")) == ("hunter2-hunter2", ["3"])
    assert [b"hunter2" in path.read_bytes() for path in tmp_path.glob("out.*")] == [False] * 4
    assert Run.load(tmp_path / "out.save").metrics.succeeded == 1


@pytest.mark.parametrize(
    ("options", "text"),
    [
        (["--html", "gone/a.html"], "--html: the folder gone does not exist"),
        (["--har", "."], "--har: . is not a regular file"),
        (["--har", "a", "--csv", "a"], "--csv: a is already in use"),
        (["--var", "token=hunter2"], "looks like a credential"),
        (["--secret", "A=hunter2"], "--secret: takes only a name"),
        (["--env", "qa"], "'qa' is not an environment"),
        (["--curl", "a"], "--curl: has its own URL"),
    ],
)
def test_bad_options_are_refused_before_anything_is_sent(serve, options, text):
    server = serve(200)
    done = retrylab("run", server.url, *options)
    assert (done.returncode, text in done.stderr, server.seen) == (2, True, [])
    assert "hunter2" not in done.stderr


def test_a_body_that_curl_would_read_from_a_file_gets_a_note(serve, tmp_path):
    (tmp_path / "body.json").write_text("{}")
    server = serve()
    done = retrylab("run", server.url, "-d", "@body.json")
    assert "note: -d sends its text as it is" in done.stderr
    assert [seen.body for seen in server.seen] == [b"@body.json"]
