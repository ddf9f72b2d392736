"""Follows the recipe in docs/architecture.md on a copy of the package."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import retrylab

TESTS = Path(__file__).parent.parent
USE_IT = """
import asyncio, json, sys
from PySide6.QtWidgets import QApplication
from retrylab.gui.editors.conditions.bar import ConditionBar
from retrylab.gui.editors.scenarios.step_form import StepForm
from retrylab.workbench.views.scenario_steps import summary_of
from retrylab.gui.session import LiveSession
from retrylab.network.wording import lane_label_of
from retrylab.presentation.headlines import headline_at
from support import fleets
from support.bench import Bench, policy, results, scenario
from support.server import wait_for

step = {"firewall": "blocked"}

async def live():
    bench = Bench(sys.argv[1])
    bench.set(**step)
    await bench.call()
    await bench.device.close()
    return bench.run

run = asyncio.run(live())
fleet = fleets.fleet(step, devices=1, calls=1)
simulated = fleets.result_of(fleets.policy(maxRetries=0), fleet).sample

application, session = QApplication([]), LiveSession(policy())
bar, form = ConditionBar(session), StepForm()
bar.chips["Firewall"].click()
wait_for(lambda: session.catch_up() or session.conditions.firewall == "blocked")
form.show_step(scenario(step).steps[0])
print(json.dumps({
    "live": [results(run.calls[0]), run.calls[0].attempts[0].cause],
    "simulated": results(simulated.calls[0]),
    "lane": lane_label_of(session.conditions, False).text,
    "headline": headline_at(run, run.end_ms),
    "step": [summary_of(form.read()), form.read().changes],
}))
session.close()
"""


def test_one_new_module_reaches_live_runs_the_simulator_and_the_window(tmp_path, serve):
    manual = (TESTS.parent / "docs" / "architecture.md").read_text("utf-8")
    [recipe] = re.findall(r"```python\n([^`]*CONDITION = [^`]*)```", manual)
    package = shutil.copytree(Path(retrylab.__file__).parent, tmp_path / "retrylab")
    (package / "network" / "conditions" / "kinds" / "firewall.py").write_text(recipe, "utf-8")
    server = serve(200)
    printed = subprocess.check_output(
        [sys.executable, "-c", USE_IT, server.url],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (tmp_path, TESTS)))},
    )
    assert json.loads(printed) == {
        "live": [["connect"], "a firewall refused the connection"],
        "simulated": ["connect"],
        "lane": "Firewall · Direct",
        "headline": "A firewall blocks the app.",
        "step": ["Firewall", {"firewall": "blocked"}],
    }
    assert server.seen == []
