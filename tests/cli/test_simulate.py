import json
import signal
import subprocess
import sys

import psutil
import pytest

from support.server import wait_for

RETRYLAB = [sys.executable, "-c", "from retrylab.cli.main import main; main()"]


def simulate(arguments, *more):
    command = [*RETRYLAB, "simulate", *arguments.split(), *more]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


def test_json_has_one_result_for_each_policy_in_order():
    done = simulate("--policy no-retry --policy payments --scenario flaky-server --json")
    document = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (0, "")
    assert (document["format"], document["version"]) == ("retrylab.simulation", 1)
    once, payments = document["results"]
    assert once["metrics"]["attempts"] == once["metrics"]["calls"] == 1000
    assert payments["metrics"]["succeededAfterRetry"] > 300
    assert once["load"] == {"sliceMs": 100, "requests": [0, 1000]}
    assert payments["sample"]["breaker"] == [{"atMs": 0, "state": "closed"}]
    [call] = once["sample"]["calls"]
    assert {"startMs", "endMs", "status", "error", "sent", "waitMs"} <= set(call["attempts"][0])


def test_the_recorded_seed_gives_the_same_bytes_on_other_cores():
    job = "--policy mobile-default --scenario tunnel --calls 3 --every 900 --spread 2000 --json"
    first = simulate(job, "--cores", "1").stdout
    assert simulate(job, "--cores", "2", "--seed", str(json.loads(first)["seed"])).stdout == first


def test_the_url_is_never_contacted_and_its_secrets_are_not_shown(serve):
    server = serve()
    done = simulate(f"{server.url}/pay?token=hunter2 -X POST --policy payments --clients 5 --json")
    assert json.loads(done.stdout)["results"][0]["metrics"]["succeeded"] == 5
    assert server.connections == 0
    assert "hunter2" not in done.stdout


def test_the_sandboxs_url_serves_as_it_does_for_run():
    done = simulate("{{sandbox}}/orders -d tea --policy payments --clients 5")
    assert (done.returncode, done.stderr) == (0, "")
    assert "5 devices × 1 POST call" in done.stdout


def test_a_pipe_that_carries_few_letters_still_gets_the_table(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp437")
    done = simulate("--policy payments --clients 5")
    assert (done.returncode, "Success rate" in done.stdout) == (0, True)


def test_a_reader_gets_the_table_the_verdict_and_a_presets_caveats(tmp_path):
    (tmp_path / "odd.json").write_text('{"name": "[red]Odd", "retry": {"maxRetries": 0}}')
    done = simulate("--policy ktor --scenario flaky-server --policy", str(tmp_path / "odd.json"))
    text = " ".join(done.stdout.split())
    for expected in ("Success rate", "[red]Odd", "Ktor default does best", "differs from the real"):
        assert expected in text


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("", "--policy"),
        ("--policy nonsense", "neither a file nor"),
        ("--policy naive --clients 1000001", "1,000,000"),
        ("--policy naive --clients 1000000 --calls 100", "10,000,000"),
        ("--policy naive --calls 9 --every 86400000", "48 h"),
        ("--policy naive --capacity -1", "--capacity: must be above 0"),
        ("--policy naive --overload drop", "shed"),
        ("--policy naive --queue-ms 1000", "--queue-ms: applies only"),
        ("--policy naive --sweep retries=1", "--sweep: 'retries' is not a number"),
        ("ftp://api.test --policy naive", "url"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, named):
    done = simulate(arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert named in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_ends_it_and_its_workers():
    job = "simulate --policy naive --clients 1000000 --calls 10 --cores 2"
    with subprocess.Popen([*RETRYLAB, *job.split()], stderr=subprocess.PIPE) as process:
        try:
            wait_for(lambda: len(psutil.Process(process.pid).children()) >= 3, 60)
            children = psutil.Process(process.pid).children()
            for each in (*children, process):
                each.send_signal(signal.SIGINT)
            assert (process.communicate(timeout=60)[1], process.returncode) == (b"", 130)
        finally:
            process.kill()

    def runs(child):
        try:
            return child.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    wait_for(lambda: not any(map(runs, children)))


def test_a_sweep_and_the_servers_options_reach_the_json_and_the_report(tmp_path):
    server = "--queue-ms 1000 --shed-retry-after 2 --warm-up 500 --sweep capacity=10,50"
    page = tmp_path / "sweep.html"
    done = simulate(f"--policy no-retry --clients 40 {server} --json --html", str(page))
    document = json.loads(done.stdout)
    assert (document["queueMs"], document["shedRetryAfterS"], document["warmUpMs"]) == (
        1000,
        2,
        500,
    )
    assert [(each["sweep"], each["metrics"]["succeeded"]) for each in document["results"]] == [
        ({"field": "capacity", "value": 10}, 10),
        ({"field": "capacity", "value": 50}, 40),
    ]
    text = page.read_text(encoding="utf-8")
    assert "rises most between 10/s and 50/s" in text
    assert "<script" not in text


def test_only_the_page_that_replays_has_a_script(tmp_path):
    report, replay = tmp_path / "report.html", tmp_path / "replay.html"
    job = "--policy no-retry --policy payments --clients 5 --capacity 50 --queue-ms 1000 --html"
    assert simulate(job, str(report), "--present", str(replay)).returncode == 0
    assert "<script" not in report.read_text(encoding="utf-8")
    assert "Today: No retry" in replay.read_text(encoding="utf-8")
