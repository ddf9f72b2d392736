"""What users stored with a release opens whole."""

import shutil
import ssl

import pytest

from released.internals import DOCUMENTS, POLICY_LIBRARY, SCENARIO_LIBRARY, History
from released.observe import FIRST, RELEASES, SECOND, read_json, retrylab, values_lost

PATHS = sorted(path for release in RELEASES for path in (release / "files").rglob("*.json"))


@pytest.fixture
def home_of(monkeypatch, tmp_path):
    def use(release):
        home = shutil.copytree(release / "files" / "home", tmp_path / "home")
        monkeypatch.setenv("RETRYLAB_HOME", str(home))
        return home

    return use


def test_each_format_has_a_sample():
    assert {read_json(path)["format"] for path in PATHS} == DOCUMENTS.keys()


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.relative_to(FIRST.parent).as_posix())
def test_a_file_keeps_every_value_when_it_is_opened_and_saved(path, tmp_path):
    released = read_json(path)
    DOCUMENTS[released["format"]].load(path).save(tmp_path / "saved.json")
    saved = read_json(tmp_path / "saved.json")
    calls = saved["calls"] if saved["format"] == "retrylab.run" else ()
    for attempt in (each for call in calls for each in call["attempts"]):
        moved = attempt.get("redirects", ())  # the releases recorded them as notes
        attempt["notes"][:0] = [
            f"It followed a {each['status']} to {each['url']}." for each in moved
        ]
    assert values_lost(released, saved) == {}


@pytest.mark.parametrize(("release", "calls"), [(FIRST, [7]), (SECOND, [4, 3])])
def test_the_history_lists_its_runs(release, calls, home_of):
    entries = History(home_of(release) / "history").entries()
    assert [entry.summary.calls for entry in entries] == calls
    assert [len(DOCUMENTS["retrylab.run"].load(entry.path).calls) for entry in entries] == calls


def test_the_saved_policies_and_scenarios_are_listed(home_of):
    home_of(SECOND)
    assert "Café checkout" in [each.name for each in POLICY_LIBRARY.all()]
    assert "Aimed faults" in [each.name for each in SCENARIO_LIBRARY.all()]


def test_a_device_that_trusts_the_released_certificate_needs_no_new_one(home_of, serve):
    certificate = home_of(SECOND) / "certificates" / "retrylab-ca.pem"
    released = certificate.read_text()
    (certificate.parent / "retrylab-ca.key").chmod(0o600)  # as it was saved; git keeps no modes
    server = serve(200)
    app = (
        "import os, ssl, urllib.request;"
        f"context = ssl.create_default_context(cadata={ssl.PEM_cert_to_DER_cert(released)!r});"
        "url = os.environ['RETRYLAB_URL'].replace('http', 'https');"
        "urllib.request.urlopen(url, context=context)"
    )
    done = retrylab(
        SECOND, "proxy", "--listen=0", f"--upstream={server.url}", "--", "python", "-c", app
    )
    assert (done.returncode, len(server.seen)) == (0, 1), done.stderr
    assert certificate.read_text() == released


def test_a_test_file_passes_with_its_policy_file_environment_and_secret(home_of, monkeypatch):
    home_of(FIRST)
    monkeypatch.setenv("shopKey", "made-up-key")
    done = retrylab(FIRST, "test", "test-runnable.json")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "1 passed" in done.stdout


def test_a_flow_still_passes_and_a_faulty_app_still_fails():
    flow = retrylab(SECOND, "test", "test-flow.json")
    assert flow.returncode == 0, flow.stdout + flow.stderr
    command = retrylab(SECOND, "test", "test-command.json", "--allow-commands")
    assert command.returncode == 1, command.stderr
    assert "duplicate" in command.stdout
