"""`retrylab audit` on real processes, with a server of our own as the judge."""

import json
import os
import signal
import socketserver
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from xml.etree import ElementTree

import pytest

from retrylab.policy.model import Policy
from support import audited_clients
from support.server import Server, closed_port


def client(name="loop", **options):
    return [
        sys.executable,
        *["-S"] * (name != "with_urllib3"),
        audited_clients.__file__,
        name,
        json.dumps(options),
    ]


def audit_command(url, *options):
    return [sys.executable, "-m", "retrylab", "audit", "--upstream", url, *map(str, options)]


def audit(url, command, *options):
    words = audit_command(url, "--json", "--patience=3000", *options, "--", *command)
    return subprocess.run(words, capture_output=True, encoding="utf-8")


def result_of(done, code=0):
    assert done.returncode == code, done.stdout + done.stderr
    return json.loads(done.stdout)


WHOLE_AUDITS = {}


def side_by_side(body):
    """A whole audit mostly waits, so these tests all start with the module's first test."""
    WHOLE_AUDITS[body.__name__] = body

    def test(started):
        started[body.__name__].result()

    return test


@pytest.fixture(scope="module", autouse=True)
def started(request, tmp_path_factory):
    names = [each.name for each in request.session.items if each.name in WHOLE_AUDITS]
    with pytest.MonkeyPatch.context() as patch, ExitStack() as servers:
        patch.setenv("RETRYLAB_HOME", str(tmp_path_factory.mktemp("home")))
        for name in [each for each in os.environ if each.lower().endswith("_proxy")]:
            patch.delenv(name)

        def serve(*script):
            return servers.enter_context(Server(*script))

        with ThreadPoolExecutor(len(WHOLE_AUDITS)) as pool:
            yield {
                name: pool.submit(WHOLE_AUDITS[name], serve, tmp_path_factory.mktemp("audit"))
                for name in names
            }


@pytest.mark.parametrize(
    ("status", "command", "options", "cause"),
    [
        (200, [sys.executable, "-c", "print('no luck')"], [], "No request came"),
        (200, client(before="/me"), [], "--match 'GET /me'\n  --match 'GET /orders'"),
        (200, client(), ["--match", "POST /pay"], "No request matched POST /pay. The app sent GET"),
        (200, client(before="/orders"), [], "sent GET /orders 2 times with no failure"),
        (500, client(), [], "The clean call, GET /orders, failed: the server answered 500"),
        (None, client(), [], "failed: could not connect"),
        (200, ["no-such-program"], [], "was not found"),
        (200, client(), ["--match", "GET orders"], "--match: path: must be a path"),
        (200, client(), ["--patience", "nan"], "--patience: must be from 100"),
    ],
)
def test_an_audit_that_cannot_start_says_why(serve, status, command, options, cause):
    url = serve(status).url if status else f"http://127.0.0.1:{closed_port()}"
    done = audit(url, command, *options)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="it needs SIGINT")
def test_without_a_command_it_asks_and_ctrl_c_keeps_what_was_learned(serve):
    server = serve(200)
    command = audit_command(server.url, "--json")
    with subprocess.Popen(command, stdout=-1, stderr=-1, stdin=-3, encoding="utf-8") as process:
        base = process.stderr.readline().split()[2].rstrip(".")
        for asked in ("Do the action in the app (1 of 9)", "again in the app (2 of 9)", "(3 of 9)"):
            assert asked in process.stderr.readline()
            audited_clients.loop(base=base, timeout=5)
            assert "RetryLab saw the call, and waits" in process.stderr.readline()
        assert "(4 of 9)" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        result = json.loads(process.stdout.read())
    assert (process.returncode, result["finished"], len(server.seen)) == (130, False, 1)
    assert (result["observed"]["maxRetries"], result["observed"]["onReset"]) == (2, True)
    assert (result["observed"]["attemptMs"], result["observed"]["notOnStatus"]) == (None, [])


@side_by_side
def test_a_checkout_is_audited_with_one_order_and_other_requests_pass(serve, tmp_path):
    server = serve(200)
    agreed = {"maxRetries": 3, "baseDelayMs": 150, "jitter": None, "unsafeMethods": "keyed"}
    agreed |= {"onStatus": [503], "retryAfter": None}
    files = [tmp_path / name for name in ("agreed.json", "found.json", "a.html", "a.xml")]
    files[0].write_text(
        json.dumps({"name": "<b>", "retry": agreed, "timeouts": {"attemptMs": 400}})
    )
    options = [
        f"--{o}={f}" for o, f in zip(("expect", "output", "html", "junit"), files, strict=True)
    ]
    app = client(method="POST", path="/carts/ID/pay", waits=[0.15, 0.3], key="new", before="/me")
    result = result_of(audit(server.url, app, "--match", " post /carts/*/pay", *options), 1)

    assert [seen.method for seen in server.seen].count("POST") == 1
    assert len(server.seen) == 1 + result["details"]["probes"]
    observed = result["observed"]
    assert (observed["maxRetries"], observed["resendsWrites"]) == (2, "newKey")
    assert (observed["onStatus"], observed["retryAfter"]) == ([503], False)
    assert result["differences"] == [
        {"field": "retry.maxRetries", "expected": 3, "observed": 2},
        {"field": "retry.unsafeMethods", "expected": "keyed", "observed": "always"},
    ]
    assert "unkeyed-write" in [finding["code"] for finding in result["findings"]]
    assert Policy.load(files[1]).model_dump(mode="json") == result["policy"]
    page = files[2].read_text("utf-8")
    assert "does not follow “&lt;b&gt;”" in page
    assert "reverse proxy" in page
    failed = [
        case.get("name") for case in ElementTree.parse(files[3]).iter("testcase") if len(case)
    ]
    assert failed == ["retry.maxRetries", "retry.unsafeMethods"]


@side_by_side
def test_an_id_in_the_path_does_not_let_a_second_write_through(serve, tmp_path):
    server = serve(201)
    result = result_of(audit(server.url, client(method="POST", path="/o/ID", waits=[])))
    assert (result["observed"]["maxRetries"], result["observed"]["resendsWrites"]) == (0, "never")
    assert len(server.seen) == 1


@side_by_side
def test_urllib3_is_seen_as_a_plain_server_sees_it(serve, tmp_path):
    app = client("with_urllib3", total=3, status_forcelist=[502, 503], backoff_factor=0.1)
    judge = serve(503)
    subprocess.run(app, env={**os.environ, "RETRYLAB_URL": judge.url}, capture_output=True)
    observed = result_of(audit(serve(200).url, app, "--repeats=2"))["observed"]
    assert observed["maxRetries"] == len(judge.seen) - 1 == 3
    assert observed["waitsMs"][0] < 100 < observed["waitsMs"][1] < observed["waitsMs"][2]
    assert (observed["onStatus"], observed["retryAfter"]) == ([502, 503], True)
    assert (observed["onReset"], observed["onTimeout"]) == (True, True)


class RunningApp(socketserver.ThreadingTCPServer):
    """Makes its call in the background whenever it is poked. Three failed calls stop it for 1 s."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), None)
        self.failures, self.open_until = 0, 0

    def finish_request(self, sock, _address):
        base = sock.recv(100).decode()
        sock.close()
        if time.monotonic() >= self.open_until:
            status = audited_clients.loop(waits=[0.05], base=base, timeout=0.3)
            self.failures = self.failures + 1 if (status or 500) >= 500 else 0
            self.open_until = time.monotonic() + 1 if self.failures >= 3 else 0


@side_by_side
def test_the_breaker_of_an_app_that_stays_running_is_found_and_hides_no_retry(serve, tmp_path):
    with RunningApp() as app:
        threading.Thread(target=app.serve_forever, daemon=True).start()
        poke = (
            f"import os, socket; socket.create_connection({app.server_address})"
            ".send(os.environ['RETRYLAB_URL'].encode())"
        )
        done = audit(serve(200).url, [sys.executable, "-S", "-c", poke], "--settle=250")
        app.shutdown()
    observed = result_of(done)["observed"]
    assert (observed["maxRetries"], observed["onStatus"], observed["onReset"]) == (1, [503], True)
    assert observed["breaker"]["failureThreshold"] == 3


@side_by_side
def test_no_credential_reaches_an_output(serve, tmp_path):
    app = client(
        path="/a/eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJtYXJrIn0.c2lnbmF0dXJl?api_key=marked", waits=[]
    )
    done = audit(serve(200).url, app, "--html", tmp_path / "a.html", "--junit", tmp_path / "a.xml")
    written = (
        done.stdout + done.stderr + "".join(each.read_text("utf-8") for each in tmp_path.iterdir())
    )
    assert result_of(done)["request"].startswith("GET /a/")
    assert "marked" not in written
    assert "eyJzdWIi" not in written


@side_by_side
def test_a_token_refresh_is_told_from_a_retry(serve, tmp_path):
    policy = {"retry": {"maxRetries": 0}, "timeouts": {"attemptMs": 400}}
    (tmp_path / "agreed.json").write_text(json.dumps(policy))
    done = audit(serve(200).url, client("refreshing"), "--expect", tmp_path / "agreed.json")
    result = result_of(done)
    assert (result["observed"]["onStatus"], result["observed"]["maxRetries"]) == ([401], 0)
    assert (result["details"]["refreshesToken"], result["findings"]) == (True, [])


@side_by_side
def test_each_write_of_the_app_reaches_the_server_once(serve, _):
    server = serve(200)
    result_of(audit(server.url, client("checkout"), "--match", "POST /orders"))
    assert [seen.target for seen in server.seen] == ["/orders", "/payments"]


@side_by_side
def test_a_write_whose_path_is_new_in_each_run_is_not_repeated_for_each_probe(serve, _):
    server = serve(200)
    result_of(audit(server.url, client("posting"), "--match", "POST /orders"))
    seen = [each.target.split("/")[1] for each in server.seen]
    assert seen == ["posts", "orders", "payments", "posts"]


def test_matching_writes_side_by_side_reach_the_server_once(serve):
    server = serve(200)
    audit(server.url, client("checkout", orders=3), "--match", "POST /orders")
    assert [seen.target for seen in server.seen].count("/orders") == 1
