"""A script that calls the released commands keeps working."""

import json
from functools import cache

import pytest

from released.observe import (
    FIRST,
    SECOND,
    commands,
    entries_of,
    fields_of,
    numbers_in,
    read_json,
    retrylab,
)

NAMES = read_json(SECOND / "names.json")


def assert_accepts_as_much(now, released, name):
    assert now["takesValue"] == released["takesValue"], name
    assert now["repeats"] >= released["repeats"], name
    assert now["required"] <= released["required"], name
    assert now["default"] == released["default"], name


@pytest.mark.parametrize(("release", "command"), entries_of("commands.json"))
def test_a_command_takes_every_released_argument_and_flag(release, command):
    now, released = commands()[command], read_json(release / "commands.json")[command]
    assert released["options"].keys() <= now["options"].keys()
    for flag, option in now["options"].items():
        if flag in released["options"]:
            assert_accepts_as_much(option, released["options"][flag], flag)
        else:
            assert not option["required"], flag
    for position, argument in enumerate(released["arguments"]):
        assert_accepts_as_much(now["arguments"][position], argument, f"argument {position + 1}")
    assert not any(each["required"] for each in now["arguments"][len(released["arguments"]) :])


@pytest.mark.parametrize(("flag", "text"), [("--version", "RetryLab "), ("-h", "simulate")])
def test_the_flags_without_a_command_remain(flag, text):
    done = retrylab(FIRST, flag)
    assert done.returncode == 0
    assert text in done.stdout


@cache
def output_of(release, name):
    released = read_json(release / "outputs.json")[name]
    words = released["arguments"]
    done = retrylab(release, *(words.split() if release == FIRST else words))
    assert done.returncode == released["exitCode"], done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(("release", "name"), entries_of("outputs.json"))
def test_a_json_output_keeps_the_released_fields(release, name):
    now = fields_of(output_of(release, name))
    released = read_json(release / "outputs.json")[name]["fields"]
    # A breaker or a budget could always be null, and Tune leaves out one that never acts.
    parts = (key for key in now if key.endswith((".policy.breaker", ".policy.budget")))
    left_out = tuple(f"{key}." for key in parts if now[key] == "null")
    released = {key: kind for key, kind in released.items() if not key.startswith(left_out)}
    assert released.keys() - now.keys() == set()
    assert {key for key in released if now[key] not in (released[key], "null")} == set()


@pytest.mark.parametrize(
    ("release", "name"), [(FIRST, "simulate"), (FIRST, "simulate-overload"), (SECOND, "simulate")]
)
def test_a_seeded_simulation_gives_the_released_numbers(release, name):
    """The first release's confidence intervals did not cover 95%, so their ends may differ.

    It also counted a lost answer as downloaded, which took a fraction of a millisecond.
    """
    now, released = (
        numbers_in(output_of(release, name)),
        numbers_in(read_json(release / f"{name}.json")),
    )
    free = (
        ("version", ".low", ".high", "bytesDown", "bytesPerCall.value", "downloadMs")
        if release == FIRST
        else ("version",)
    )
    counts = {path: released[path] for path in released if not path.endswith(free)}
    assert {path: now.get(path) for path in counts} == pytest.approx(
        counts, rel=2e-4 if release == FIRST else None
    )


def test_every_bundled_policy_and_scenario_keeps_its_name():
    policies = [f"--policy={name}" for name in NAMES["policies"]]
    scenarios = [f"--scenario={name}" for name in NAMES["scenarios"]]
    smallest = ("--clients=1", "--calls=1", "--cores=1", "--seed=1")
    for arguments in (("simulate", *policies), ("tune", *scenarios, "--trials=10", "--success=50")):
        done = retrylab(FIRST, *arguments, *smallest, "--json")
        assert done.stdout.startswith("{"), done.stderr


@pytest.mark.parametrize("goal", ["load", "battery", "waiting"])
def test_every_goal_of_the_tuner_remains(goal):
    smallest = ("--scenario=tunnel", "--trials=10", "--clients=1", "--cores=1", "--seed=1")
    done = retrylab(FIRST, "tune", "--minimise", goal, "--overload=shed", *smallest, "--json")
    assert f'"{goal}"' in done.stdout, done.stderr


@pytest.mark.parametrize("target", NAMES["targets"])
def test_every_export_target_remains(target):
    done = retrylab(FIRST, "export", "naive", "--to", target)
    assert done.returncode == 0, done.stderr
    assert "retry" in done.stdout.lower()


@pytest.mark.parametrize("target", read_json(FIRST / "names.json")["targets"])
def test_a_released_policy_is_exported_with_its_settings(target):
    assert "X-Request-Key" in retrylab(FIRST, "export", "policy.json", "--to", target).stdout
