"""`retrylab explore`: its exit codes, its outputs and its guards."""

import asyncio
import json
import subprocess
from xml.etree import ElementTree

import psutil
import pytest

from retrylab.explore import explorer
from retrylab.explore.settings import ExploreSettings
from retrylab.formats.errors import InputError
from retrylab.proxy.settings import ProxySettings
from retrylab.runner.app_runner import AppRunner
from retrylab.runner.command import Command
from support.proxied import RETRYLAB

DUPLICATES = 'need(call("POST /orders", [1], tries=2, wait=0)); call("GET /cart")'
LOST = ("--fault", "lost-answer")


@pytest.mark.parametrize(
    ("lines", "options", "cause"),
    [
        ('call("GET /a"); print("no " + "luck"); sys.exit(3)', (), "no luck"),
        ('call("GET /a"); sys.exit(run - 1)', (), "failed in its second run"),
        ("pass", (), "sent no request"),
        ('call("GET /a")', ("--only", "GET /b"), "The journey has GET /a."),
        ('call("GET /a")', ("--fault", "dropped-stream"), "can get dropped-stream"),
        ('call("GET /a")', ("--fault", "slow"), "--fault: must be 'lost-answer'"),
        ('call("GET /a")', ("--patience", "0"), "--patience"),
        ('call("GET /a" if run < 3 else "GET /b")', LOST, "No fault ever hit"),
    ],
)
def test_it_exits_with_2_when_nothing_can_be_learned(explore, lines, options, cause):
    done = explore(lines, *options)
    assert done.code == 2 and cause in done.said


def test_stopping_keeps_what_was_learned_and_ends_the_command(explore, tmp_path):
    lines = f'open("pid", "w").write(str(os.getpid())); time.sleep(999 * (run > 3)); {DUPLICATES}'
    done = explore(lines, "--for", 6000, "--junit", "j.xml")
    assert (done.code, done.data["finished"]) == (130, False)
    assert list(done.found) == [("duplicate-write", "POST /orders")]
    assert done.grid["GET /cart"]["busy"] == "notReached"
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))
    cases = ElementTree.parse(tmp_path / "j.xml").iter("testcase")
    assert {each.get("name"): each[0].tag for each in cases} == {
        "POST /orders": "failure",
        "GET /cart": "skipped",
        "finished": "failure",
    }


def test_a_ticket_holds_a_command_that_repeats_it_and_no_credential(explore, tmp_path):
    lines = f"""
        call("POST /<b>login", {{"password": "plum-" + "tree-77"}}); print("as plum-" + "tree-77")
        {DUPLICATES}
    """
    done = explore(lines, *LOST, "--tickets", "tickets", "--html", "r.html", "--junit", "j.xml")
    (ticket,) = (each.read_text("utf-8") for each in (tmp_path / "tickets").iterdir())
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "never reached the app" in ticket and "POST /\\<b\\>login" in ticket
    assert "plum-tree" not in ticket + page + json.dumps(done.data) and "<b>login" not in page
    repeat = done.found["duplicate-write", "POST /orders"]["repeat"]
    again = subprocess.run([*RETRYLAB, *repeat[1:]], cwd=tmp_path, capture_output=True)
    assert again.returncode == 1 and b"1 of 1 fault on 1 operation" in again.stdout


def test_a_command_is_shown_without_its_credentials():
    words = ["run", "--password", "plum", "-u", "ann:plum", "--token=plum", "flow.yaml"]
    shown = Command(words).masked_words(lambda word: word.replace("=plum", "=*"))
    assert "plum" not in " ".join(shown) and shown[-1] == "flow.yaml"


async def test_it_asks_before_it_writes_to_another_machine(shop, journey, tmp_path, monkeypatch):
    async def refuse(warning):
        raise InputError(warning)

    monkeypatch.setattr(explorer, "is_loopback", lambda _: False)
    command = Command(journey(DUPLICATES), tmp_path)
    async with AppRunner(ProxySettings.parse(upstream=shop.url)) as runner:
        exploring = explorer.Explorer(runner, command, ExploreSettings(), bool, refuse)
        with pytest.raises(InputError, match=r"about \d+ real writes to 127.0.0.1"):
            await asyncio.wait_for(exploring.run(), 60)
    assert shop.made == {"/orders": 1}


@pytest.mark.parametrize(("only", "code"), [([], 1), (["GET *"], 0)])
def test_a_test_file_can_explore(shop, journey, tmp_path, only, code):
    test = {"command": journey(DUPLICATES), "proxy": {"upstream": shop.url}}
    test["explore"] = {"only": only, "faults": ["lost-answer"]}
    (tmp_path / "t.json").write_text(json.dumps(test))
    words = [*RETRYLAB, "test", "t.json", "--allow-commands", "--reports", "out"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True)
    assert (done.returncode, b"Duplicate write" in done.stdout) == (code, bool(code))
    assert "Operations and faults" in (tmp_path / "out" / "01-t.html").read_text("utf-8")


@pytest.mark.parametrize("fixed", [False, True])
def test_the_demo_app_has_its_planted_bugs_and_its_twin_has_none(fixed):
    words = ["explore", "--json", "--upstream", "{{sandbox}}", "--", *RETRYLAB, "demo-app"]
    done = subprocess.run([*RETRYLAB, *words, *["--fixed"] * fixed], capture_output=True)
    planted = {"duplicate-write", "retry-storm", "no-recovery", "lost-write", "ignores-retry-after"}
    codes = {each["code"] for each in json.loads(done.stdout)["findings"]}
    assert (done.returncode, codes) == ((0, set()) if fixed else (1, planted))
