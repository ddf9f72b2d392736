import subprocess
import sys

import pytest

from retrylab.formats.errors import InputError
from retrylab.formats.home import home
from retrylab.network.conditions import Conditions
from retrylab.network.scenario import SCENARIOS, Load, Scenario, Step
from retrylab.request.environments import Environment, Environments, Variable
from retrylab.request.model import Auth, Body, Request
from retrylab.suite.job import job_of
from retrylab.suite.model import TestFile
from retrylab.suite.variables import environments_path
from retrylab.workbench.drafts.draft import blank_draft, first_draft
from retrylab.workbench.editing.document import Workbench
from retrylab.workbench.editing.files import open_test, prepare_to_save, save_test
from retrylab.workbench.editing.state import (
    State,
    StateStore,
    load_state,
    resume_work,
    work_set_aside,
)
from retrylab.workbench.stored.environments import environment_of

ORDER = Request(method="POST", url="https://shop.example/orders")
SECRET = "hunter2hunter2"


def save(bench, path):
    notes = prepare_to_save(bench)
    saved = save_test(bench.draft, bench.folder, path)
    bench.mark_saved(bench.draft, saved.draft, path)
    return " ".join(notes + saved.notes)


def reopened(path):
    return open_test(TestFile.load(path), path)


def window():
    bench = Workbench(first_draft())
    store = StateStore(bench)
    store.restore()
    return bench, lambda appearance="system": store.save(store.snapshot(appearance, ""))


@pytest.mark.parametrize("scenario", [None, Scenario(steps=(Step(at_ms=900, network="wifi"),))])
def test_a_network_set_by_hand_is_saved_and_can_be_changed_after_opening(tmp_path, scenario):
    bench, path = Workbench(blank_draft().changed(scenario=scenario)), tmp_path / "a.json"
    bench.observe_device(Conditions(network="3g"), has_sent=False)
    assert bench.unsaved
    save(bench, path)
    assert TestFile.load(path).scenario.steps[0] == Step(network="3g")
    assert reopened(path) == bench.draft
    assert (bench.draft.scenario, bench.unsaved) == (scenario, False)


def test_a_fault_that_is_on_by_hand_is_saved_but_not_one_that_the_scenario_set(tmp_path):
    tunnel = Scenario(steps=(Step(at_ms=5, signal="lost", network="lte"),))
    bench, path = Workbench(blank_draft().changed(scenario=tunnel)), tmp_path / "a.json"
    bench.observe_device(Conditions(network="lte", signal="lost", dns="fail"), has_sent=True)
    save(bench, path)
    assert TestFile.load(path).scenario.steps == (Step(dns="fail"), *tunnel.steps)
    assert reopened(path) == bench.draft


def test_saving_says_when_the_scenario_overrides_the_chosen_network(tmp_path):
    bench = Workbench(first_draft())
    bench.observe_device(Conditions(network="3g"), has_sent=False)
    assert "Commute chooses the network" in save(bench, tmp_path / "a.json")


def test_a_scenario_brings_its_load_in_one_undo_step():
    bench, tunnel = Workbench(blank_draft()), SCENARIOS.by_key["tunnel"]
    bench.use_scenario(tunnel)
    assert (bench.draft.scenario, bench.draft.load) == (tunnel, tunnel.suggests)
    bench.undo()
    assert bench.draft == blank_draft()


def test_a_saved_test_runs_on_a_machine_without_its_environment(tmp_path, serve, monkeypatch):
    server, path = serve(200), tmp_path / "a.json"
    variables = (
        Variable(name="host", value=server.url),
        Variable(name="base", value="{{host}}/v1"),
        Variable(name="unused", value="x"),
        Variable(name="token", source="keyring"),
    )
    Environments(environments=(Environment(variables=variables),)).save(environments_path())
    (tmp_path / "body.txt").write_text("hello")
    request = Request(
        method="POST",
        url="{{base}}/a",
        auth=Auth(kind="bearer", token="{{token}}"),
        body=Body(kind="file", file=str(tmp_path / "body.txt")),
    )
    bench = Workbench(blank_draft().changed(request=request, environment="Default"))
    assert "set token" in save(bench, path)
    assert reopened(path) == bench.draft
    assert "unused" not in path.read_text()
    elsewhere = tmp_path.rename(tmp_path.with_name(tmp_path.name + "-moved"))
    monkeypatch.setenv("RETRYLAB_HOME", str(elsewhere / "home"))
    asked = environment_of(reopened(elsewhere / "a.json")).to_ask(request)
    monkeypatch.setenv("token", SECRET)
    subprocess.run([sys.executable, "-m", "retrylab", "test", elsewhere / "a.json"], check=True)
    [seen] = server.seen
    assert (seen.target, seen.body, asked) == ("/v1/a", b"hello", ("token",))
    assert seen.headers["Authorization"] == f"Bearer {SECRET}"


def test_a_test_that_names_a_missing_environment_runs_if_it_needs_nothing_from_it(tmp_path):
    test = TestFile(request=Request(url="{{base}}/a"), environment="Default")
    with pytest.raises(InputError, match="'Default' is not an environment"):
        job_of(test, tmp_path)
    job = job_of(test, tmp_path, overrides=[Variable(name="base", value="localhost")])
    assert job.variables.values == {"base": "localhost"}


@pytest.mark.parametrize("typed", [False, True])
def test_a_real_write_over_the_demo_is_one_call_with_no_scenario(typed):
    bench = Workbench(first_draft())
    bench.edit("the method", request=ORDER) if typed else bench.paste_request(ORDER)
    assert (bench.draft.load, bench.draft.scenario) == (Load(), None)
    bench.undo()
    assert bench.draft == first_draft()


def test_a_load_that_the_user_typed_survives_a_paste():
    bench = Workbench(first_draft())
    bench.edit(load=Load(calls=3))
    bench.paste_request(ORDER)
    assert bench.draft.load == Load(calls=3)


def test_a_variable_that_is_used_as_a_credential_stays_out_of_the_state():
    bench, save_state = window()
    request = Request(url="a.example", auth=Auth(kind="bearer", token="{{t}}"))
    bench.edit(request=request, variables=(Variable(name="t", value=SECRET),))
    save_state()
    assert SECRET not in (home() / "state.json").read_text()
    assert load_state().test.secrets == ("t",)


def test_closing_an_untouched_window_leaves_the_other_windows_work(tmp_path):
    (_, close_untouched), (busy, save_busy) = window(), window()
    busy.edit(seed=7)
    busy.add_recent(tmp_path)
    save_busy("dark")
    close_untouched()
    state = load_state()
    assert (state.test.seed, state.appearance, state.recent) == (7, "dark", (str(tmp_path),))
    assert work_set_aside() == []


def test_unsaved_work_that_another_window_replaces_can_be_recovered():
    (first, save_first), (second, save_second) = window(), window()
    for bench, save_state, seed in ((first, save_first, 1), *[(second, save_second, 2)] * 2):
        bench.edit(seed=seed)
        save_state()
    [aside] = work_set_aside()
    assert load_state().test.seed == 2
    resume_work(second, State.load(aside))
    assert (second.draft.seed, second.unsaved) == (1, True)


@pytest.mark.parametrize(
    "typed",
    [
        f"curl https://a.example -H 'Authorization: Bearer {SECRET}' -u me:{SECRET}",
        f"$ curl.exe -u me:{SECRET}",
        f"https://a.example/x -u me:{SECRET}",
    ],
)
def test_a_command_typed_as_the_url_keeps_its_credentials_out_of_the_state(typed):
    bench, save_state = window()
    bench.edit(request=Request(url=typed))
    save_state()
    assert SECRET not in (home() / "state.json").read_text()
