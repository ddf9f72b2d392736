import asyncio
import csv
import gzip

from retrylab.analysis.lanes import breaker_spans, latest_opening
from retrylab.record.model.run import Run
from retrylab.reports.table import save_csv
from retrylab.request.model import Request
from retrylab.request.prepare import prepare
from support.bench import play_in_no_time, policy, results, scenario, until
from support.server import answer

BUSY = b'{"errors": [{"extensions": {"code": "BUSY"}}]}'


async def call_to(device, url):
    device.prepared = prepare(Request(url=url))
    return await device.call()


async def test_a_failure_inside_a_compressed_200_is_retried_and_recorded(bench, serve, tmp_path):
    server = serve(answer(200, gzip.compress(BUSY), {"Content-Encoding": "gzip"}), 200)
    device = bench(server.url, policy(3, retry={"onBody": ['"BUSY"']}))
    call = await device.call()
    assert (call.outcome, results(call), len(server.seen)) == ("success", [200, 200], 2)
    reopened = Run.from_json(device.run.to_json()).calls[0]
    assert [(each.failed_body, each.kind) for each in reopened.attempts] == [
        ('"BUSY"', "http"),
        ("", "success"),
    ]
    save_csv(device.run, tmp_path / "run.csv")
    rows = csv.DictReader((tmp_path / "run.csv").read_text("utf-8-sig").splitlines())
    assert [row["cause"] for row in rows] == ['the body holds "BUSY"', ""]


async def test_the_first_readable_wait_header_counts_and_the_others_are_noted(bench, serve):
    headers = {"retry-after-ms": "soon", "X-RateLimit-Reset": "0.05", "Retry-After": "9"}
    server = serve(answer(429, b"", headers), 200)
    call = await bench(server.url, policy(1, retry={"retryAfter": {"headers": [*headers]}})).call()
    first = call.attempts[0]
    assert (first.wait_ms, first.wait_header) == (50, "X-RateLimit-Reset")
    assert first.notes == ("Its retry-after-ms, 'soon', is not a number, and was ignored.",)
    assert server.seen[1].at - server.seen[0].at >= 0.05


def test_an_injected_answer_can_carry_a_body_and_another_wait_header():
    server = {"status": 200, "body": "BUSY", "retryAfter": "70", "waitHeader": "retry-after-ms"}
    retry = {"onBody": ["BUSY"], "retryAfter": {"headers": ["Retry-After-Ms"]}}
    script = scenario({"atMs": 0, "server": server})
    [call] = play_in_no_time("http://127.0.0.1/", policy(1, retry=retry), script).calls
    assert (call.reason, call.attempts[0].wait_ms) == ("exhausted", 70)
    assert (call.attempts[1].response.body.text, script.version) == ("BUSY", 3)


async def test_each_host_has_its_own_breaker_in_the_run_and_on_the_lane(bench, serve):
    first, second, healthy = serve(500), serve(500), serve(200)
    device = bench(first.url, policy(breaker={"failureThreshold": 1, "per": "host"}))
    urls = [first.url, healthy.url, first.url, second.url, healthy.url]
    calls = [await call_to(device, url) for url in urls]
    assert [call.outcome for call in calls] == [
        "failed",
        "success",
        "rejected",
        "failed",
        "success",
    ]
    assert calls[2].cause.startswith(f"the breaker for {first.url} is open")
    run = Run.from_json(device.run.to_json())
    assert [span.text for span in breaker_spans(run)] == [
        "Closed for every host",
        f"1 host open for 30 s ({first.url})",
        f"2 hosts open for 30 s ({first.url}, {second.url})",
    ]
    assert breaker_spans(run, run.end_ms)[0].text == breaker_spans(run)[-1].text


async def test_every_hosts_breaker_half_opens_on_time_and_closes_alone(bench, serve):
    first, second = serve(500, 200), serve(500)
    breaker = {"failureThreshold": 1, "openMs": 150, "per": "host"}
    device = bench(first.url, policy(breaker=breaker))
    await call_to(device, first.url)
    await asyncio.sleep(0.02)
    await call_to(device, second.url)
    await until(lambda: latest_opening(device.run) is None)
    await call_to(device, first.url)
    run = Run.from_json(device.run.to_json())
    assert breaker_spans(run)[-1].text == f"1 host half open ({second.url})"
    for url in first.url, second.url:
        opened, half_opened, *_ = (each.at_ms for each in run.breaker if each.origin == url)
        assert round(half_opened - opened) == 150
