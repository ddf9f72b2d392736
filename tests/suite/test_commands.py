"""A test file that names a command."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from retrylab.formats.errors import InputError
from retrylab.suite.command_job import CommandJob
from retrylab.suite.junit import SuiteResult, junit_xml
from retrylab.suite.model import TestFile
from support.proxied import RETRYLAB, command_test


def test_it_runs_only_when_allowed_and_its_duplicate_fails_in_junit(tmp_path):
    (tmp_path / "app.json").write_text(json.dumps(command_test()))
    command = [*RETRYLAB, "test", str(tmp_path), "--junit", str(tmp_path / "junit.xml")]
    refused = subprocess.run(command, capture_output=True, text=True)
    assert refused.returncode == 2 and "--allow-commands" in refused.stderr
    assert not (tmp_path / "ran").exists()
    allowed = [*command, "--allow-commands", "--reports", str(tmp_path / "reports")]
    done = subprocess.run(allowed, capture_output=True, text=True)
    assert (done.returncode, (tmp_path / "ran").exists()) == (1, True), done.stderr
    cases = ElementTree.parse(tmp_path / "junit.xml").iter("testcase")
    assert {case.get("name"): case.find("failure") is None for case in cases} == {
        "command": True,
        "traffic": True,
        "maxAttemptsPerCall": True,
        "noDuplicates": False,
        "faults": True,
    }


@pytest.mark.parametrize(
    ("code", "proxy", "found"),
    [
        ("pass", {}, ["the proxy recorded 0 requests"]),
        ("exit(3)", {}, ["it exited with 3", "the proxy recorded 0 requests"]),
        ("exit(3)", {"commandMayFail": True}, ["the proxy recorded 0 requests"]),
        (
            "import time; time.sleep(100)",
            {"timeoutMs": 100},
            ["it had to be stopped", "the proxy recorded 0 requests"],
        ),
    ],
)
async def test_a_command_that_fails_hangs_or_sends_nothing_fails(tmp_path, code, proxy, found):
    data = {"version": 2, "command": [sys.executable, "-c", code], "proxy": proxy}
    job = CommandJob.of(TestFile.from_json(json.dumps(data)), tmp_path)
    await job.play()
    assert [each.found for each in job.judgements if not each.passed] == found


def test_it_is_saved_whole_and_its_upstream_takes_variables(tmp_path):
    data = command_test(proxy={"upstream": "{{base}}"}, variables={"base": "{{sandbox}}/shop"})
    test = TestFile.from_json(json.dumps(data))
    assert TestFile.from_json(test.to_json()) == test
    assert CommandJob.of(test, tmp_path).settings.upstream == "{{sandbox}}/shop"


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({"command": "npm test"}, "command: must be a list of words"),
        ({"command": ["no-such-program"]}, "command: 'no-such-program' was not found"),
        ({"command": []}, "proxy, which needs a command"),
        ({"request": {"url": "{{sandbox}}"}}, "command or request"),
        ({"policy": "payments"}, "command or policy"),
        ({"proxy": {"hosts": ["http://a"]}}, r"proxy\.hosts: must be"),
        ({"rules": "missing.json"}, "rules: .*cannot be read"),
    ],
)
def test_a_fault_is_named(tmp_path, changes, told):
    with pytest.raises(InputError, match=told):
        CommandJob.of(TestFile.from_json(json.dumps(command_test(**changes))), tmp_path).check()


async def test_a_test_fails_if_its_aimed_fault_never_hit(tmp_path):
    typo = {"steps": [{"loseResponses": {"next": 1, "path": "/ordres"}}]}
    test = TestFile.from_json(json.dumps(command_test(scenario=typo)))
    run = await CommandJob.of(test, tmp_path).play()
    failed = [
        each for each in SuiteResult.of("", "", run, test.expect).judgements if not each.passed
    ]
    assert [(each.field, each.found) for each in failed] == [
        ("faults", "Lose response (next 1, /ordres) never did")
    ]


def test_two_tests_with_one_name_get_different_names_in_junit():
    xml = junit_xml([SuiteResult("smoke", f"{folder}/smoke.json", skipped="no") for folder in "ab"])
    assert (
        len({case.get("classname") for case in ElementTree.fromstring(xml).iter("testcase")}) == 2
    )
