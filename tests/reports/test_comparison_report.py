import subprocess
import sys
from html.parser import HTMLParser

import pytest

from retrylab.fleet.comparison.compare import compare
from retrylab.fleet.comparison.libraries import LIBRARIES
from retrylab.fleet.comparison.measures import Cell
from retrylab.fleet.comparison.survival import Survival, survival
from retrylab.fleet.simulator.model import Fleet
from retrylab.network.scenario import SCENARIOS, Scenario, Step
from retrylab.policy.model import PRESETS, Policy
from retrylab.reports.comparison import comparison_report
from retrylab.reports.comparison_charts import MAX_POINTS, load_chart, served_chart
from retrylab.reports.comparison_wording import short_interval, survived_text
from retrylab.reports.ticks import round_ticks

POLICIES = [PRESETS.by_key[key] for key in ("mobile-default", "naive", "ktor")]
TUNNEL = Fleet(SCENARIOS.by_key["tunnel"], 30, spread_ms=1500, capacity_rps=50)


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def report(policies, fleet):
    comparison = compare(policies, fleet)
    return comparison, Page(comparison_report(comparison, survival(policies, fleet)))


def test_it_holds_the_verdict_every_figure_the_charts_and_a_timeline_for_each_policy():
    comparison, page = report(POLICIES, TUNNEL.with_suggested_calls())
    assert comparison.verdict.headline in page.text
    assert all(cell.text in page.text for row in comparison.rows for cell in row.cells)
    assert LIBRARIES["ktor"].differences[0] in page.text and "Capacity 50/s" in page.text
    classes = [(tag, each.get("class", "").partition(" ")[0]) for tag, each in page.tags]
    assert classes.count(("polyline", "curve")) == 9
    assert classes.count(("svg", "timeline")) == 3
    assert classes.count(("rect", "outage")) == 2


def test_names_stay_text_and_nothing_is_fetched():
    name = '"><script>alert(1)</script>'
    fleet = Fleet(Scenario(name=name, description=name), 3)
    _, page = report([Policy(name=name), Policy(name=name)], fleet)
    assert name in page.text
    assert not [tag for tag, each in page.tags if tag == "script" or {"src", "href"} & each.keys()]


def test_a_network_that_never_comes_back_still_makes_a_report():
    _, page = report(POLICIES[:2], Fleet(Scenario(steps=(Step(signal="lost"),)), 3))
    assert "No policy serves any call here." in page.text


@pytest.mark.parametrize("every_ms", [1500, 600_000])
def test_the_charts_agree_with_the_table_however_long_the_run(every_ms):
    comparison = compare(POLICIES, Fleet(TUNNEL.scenario, 30, 5, every_ms, spread_ms=1500))
    load, served = load_chart(comparison), served_chart(comparison)
    for place, result in enumerate(comparison.results):
        assert len(load.curves[place].values) <= MAX_POINTS + 1
        assert max(load.curves[place].values) == result.figures.peak_rps.value
        assert served.curves[place].values[-1] == pytest.approx(result.figures.success_rate.value)
        assert served.curves[place].times_ms == served.ceiling.times_ms


@pytest.mark.parametrize(
    ("interval", "short"),
    [
        ("41% to 43.5%", "41–43.5%"),
        ("957/s to 1,082/s", "957–1,082/s"),
        ("900 ms to 1.1 s", "900 ms–1.1 s"),
        ("at once to 200 ms", "at once–200 ms"),
    ],
)
def test_an_interval_loses_its_first_unit_only_if_both_are_the_same(interval, short):
    assert short_interval(Cell(None, "", interval, best=False)) == short


def test_survival_is_not_claimed_beyond_what_was_tried():
    curves = Survival("signal", [0, 1000, 2000], [[1, 0, 0], [1, 1, 0.9], [1, 1, 1]])
    told = [survived_text(curves, place) for place in range(3)]
    assert told == ["no outage", "up to 1 s", "2 s or more"]


def test_counts_get_whole_ticks():
    assert round_ticks(0, 2.3, 6, whole=True) == [0, 1, 2]
    assert round_ticks(0, 4300, 5) == [0, 1000, 2000, 3000, 4000]


def simulate(*arguments):
    command = [sys.executable, "-m", "retrylab", "simulate", "--clients", "5", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_command_line_saves_a_report_of_more_policies_than_there_are_colours(tmp_path):
    policies = [word for key in list(PRESETS.by_key)[:7] for word in ("--policy", key)]
    done = simulate(*policies, "--scenario", "tunnel", "--html", tmp_path / "report.html")
    assert done.returncode == 0, done.stderr
    assert "7 policies in Tunnel" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_command_line_never_saves_the_report_over_a_policy(tmp_path):
    path = tmp_path / "policy.json"
    Policy().save(path)
    done = simulate("--policy", path, "--html", path)
    assert done.returncode == 2 and "--html" in done.stderr
    assert Policy.load(path) == Policy()
