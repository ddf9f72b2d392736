import os
import shutil
import subprocess
import sysconfig
from html.parser import HTMLParser

import pytest

from retrylab.policy.model import PRESETS
from retrylab.record.model import events
from retrylab.record.model.entries import PolicyChange
from retrylab.record.model.run import Run
from retrylab.reports.html import html_report
from retrylab.reports.repeat import as_test, repeat_of
from retrylab.reports.timeline import MAX_ROWS, timeline_svg
from retrylab.request.model import Auth, Body, Pair, Request
from retrylab.request.variables import Variables
from support.runs import LOSE_ONE, made_up, played, quick_policy
from support.server import answer

MARKUP = '"></pre></title><img src=x>'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)

    def of_class(self, name):
        return [each for _, each in self.tags if each.get("class") == name]

    def holding(self, start):
        return next(text for text in self.texts if text.startswith(start))


async def test_text_stays_text_and_nothing_is_fetched(serve):
    policy = quick_policy(unsafeMethods="always").model_copy(update={"name": MARKUP})
    scenario = LOSE_ONE.model_copy(update={"name": MARKUP})
    url = serve(answer(200, MARKUP.encode())).url
    run = await played(f"{url}/{MARKUP}", policy, scenario, method="POST", body=Body.raw(MARKUP))
    run.apply(PolicyChange(run.end_ms, policy))
    page = Page(html_report(run))
    assert not {"img", "script", "link"} & {tag for tag, _ in page.tags}
    assert all(each["href"].startswith("data:") for _, each in page.tags if "href" in each)
    assert MARKUP in page.texts
    assert page.holding("Repeated")
    assert page.holding("Warning: Retries POST without a key")


@pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="needs a POSIX shell")
@pytest.mark.parametrize(
    ("start", "policy", "scenario", "auth"),
    [
        ("retrylab run", PRESETS.resolve("no-retry"), None, Auth()),
        ("retrylab test", quick_policy(), LOSE_ONE, Auth(kind="bearer", token="k-0123456789")),
    ],
)
async def test_the_command_sends_the_same_requests_again(
    serve, tmp_path, start, policy, scenario, auth
):
    server = serve(200)
    headers = (Pair("X-Note", "o'clock $HOME `a`"), Pair("X-Api-Key", "k-0123456789"))
    request = {"method": "PUT", "headers": headers, "body": Body.raw("né \\ !"), "auth": auth}
    run = await played(f"{server.url}/a?b=1&c=2", policy, scenario, calls=2, **request)
    html = html_report(run)
    first, server.seen = server.seen, []
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    secrets = dict.fromkeys(("SECRET_1", "SECRET_2"), "k-0123456789")
    subprocess.run(  # noqa: ASYNC221 - the server has its own threads
        ["bash", "-c", Page(html).holding(start)],
        env=os.environ | secrets | {"PATH": path},
        cwd=tmp_path,
        check=True,
    )
    assert "k-0123456789" not in html
    assert len(first) == (3 if scenario else 2)
    assert [(s.method, s.target, s.headers.items(), s.body) for s in server.seen] == [
        (s.method, s.target, s.headers.items(), s.body) for s in first
    ]


def test_a_variable_is_given_or_else_read_from_the_first_call():
    run = made_up(1)
    run.request = Request(url="{{base}}/catalog?page=2", headers=(Pair("X-Team", "{{team}}"),))
    given = as_test(run, Variables({"base": "http://localhost", "team": "t"}, frozenset({"team"})))
    assert (given.variables, given.secrets) == ({"base": "http://localhost"}, ("team",))
    assert as_test(run).request.url == run.calls[0].request.url


def test_what_the_command_cannot_repeat_is_said():
    run = made_up(1)
    run.apply(PolicyChange(10, quick_policy()))
    assert repeat_of(run).caveats == ["The policy changed during the run. This keeps to the first."]


def test_marks_lie_where_their_times_say():
    page = Page(timeline_svg(made_up(1), end_ms=1000))
    start, *_, end = (float(line["x1"]) for line in page.of_class("grid"))
    [wait, _legend] = page.of_class("line-wait")
    places = (page.of_class("mark-http")[0]["x"], wait["x1"], page.of_class("mark-success")[0]["x"])
    times = [1000 * (float(x) - start) / (end - start) for x in places]
    assert times == pytest.approx([0, 40, 540], abs=0.1)


def test_a_large_run_shows_a_spread_of_its_calls_and_says_so():
    page = Page(timeline_svg(made_up(1000)))
    rows = [text for text in page.texts if text.startswith("Call ")]
    assert (len(rows), rows[0], rows[-1]) == (MAX_ROWS, "Call 1", "Call 1,000")
    assert page.holding("These are 100 of the 1,000 calls")


def test_an_empty_run_and_one_in_progress_have_reports():
    assert Page(html_report(Run(policy=quick_policy()))).holding("0 of 0")
    run = made_up(1)
    run.apply(events.CallStarted(900))
    run.apply(events.AttemptStarted(900, 1))
    assert Page(html_report(run.snapshot())).holding("Attempt 1 has not ended")
