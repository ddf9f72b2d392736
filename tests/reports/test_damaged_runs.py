import json
from contextlib import suppress

from retrylab.analysis.difference import RunDifference
from retrylab.formats.errors import InputError
from retrylab.record.model.run import Run
from retrylab.reports.har import save_har
from retrylab.reports.html import save_html
from retrylab.reports.table import save_csv
from support.observed import app_run
from support.runs import LOSE_ONE, played, quick_policy

ODD_VALUES = (None, -1, 0, 1e11, 1e308, "", "\ud800", "***masked***", [], {})


def places(data):
    for key in list(data if isinstance(data, dict) else range(len(data))):
        yield data, key
        if isinstance(data[key], dict | list) and key not in ("conditions", "retry", "timing"):
            yield from places(data[key])


async def test_any_one_changed_value_is_refused_or_can_be_saved_and_reported(serve, tmp_path):
    policy = quick_policy(unsafeMethods="keyed")
    data = json.loads((await played(serve(200).url, policy, LOSE_ONE, method="POST")).to_json())
    opened = 0
    for holder, key in places(data):
        kept = holder[key]
        for holder[key] in ODD_VALUES:
            run = None
            with suppress(InputError):
                run = Run.from_json(json.dumps(data))
            if run:
                opened += 1
                for save in (Run.save, save_html, save_har, save_csv):
                    save(run, tmp_path / "out")
        holder[key] = kept
    assert opened > 100


def test_a_changed_value_in_a_run_through_the_proxy_is_refused_or_can_be_reported(tmp_path):
    whole = app_run()
    data = json.loads(whole.to_json())
    data["calls"] = data["calls"][2:4] + data["calls"][5:]
    opened = 0
    for holder, key in places(data):
        kept = holder[key]
        for holder[key] in (None, 1e11, ""):
            run = None
            with suppress(InputError):
                run = Run.from_json(json.dumps(data))
            if run and holder[key] != kept:
                opened += 1
                for save in (save_html, save_har, save_csv):
                    save(run, tmp_path / "out")
                assert RunDifference.of(whole, run).figures
        holder[key] = kept
    assert opened > 50
