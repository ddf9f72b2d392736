"""Journeys with one habit each, and what Explore must say of them."""

import pytest


def faults(*names):
    return [word for name in names for word in ("--fault", name)]


def test_an_unkeyed_resend_is_a_duplicate_that_the_server_really_made(explore, shop):
    done = explore(
        'need(call("POST /orders", [1], tries=2, wait=0))', *faults("lost-answer", "cut-body")
    )
    assert (done.code, list(done.found)) == (1, [("duplicate-write", "POST /orders")])
    assert shop.made["/orders"] == done.data["runs"] + 2 == 6
    assert done.grid == {"POST /orders": {"lost-answer": "finding", "cut-body": "finding"}}


def test_a_checkout_that_starts_again_is_blamed_on_the_fault_that_made_it(explore):
    done = explore(
        """
        for _ in range(2):
            need(call("POST /orders", [1], key=True))
            if call("POST /payments", [2], key=True):
                break
        """,
        *faults("outage"),
        "--only",
        "post /PAY*",
    )
    repeat = done.found["duplicate-write", "POST /orders"]["repeat"]
    assert repeat[:6] == ["retrylab", "explore", "--only", "POST /payments", "--fault", "outage"]


def test_a_sound_app_needs_under_half_as_many_runs_as_pairs(explore):
    done = explore(
        """
        for name in "abcde":
            need(call(f"GET /{name}", tries=2, wait=0.02, timeout=0.3))
            need(call(f"POST /{name}", [1], tries=2, wait=0.02, key=True, timeout=0.3))
        """
    )
    pairs = [result for row in done.grid.values() for result in row.items()]
    assert {result for fault, result in pairs if fault != "busy"} == {"ok"}
    assert {code for code, _ in done.found} == {"ignores-retry-after"}
    assert (done.code, len(pairs)) == (0, 55) and done.data["runs"] <= 27


def test_only_the_read_that_the_journey_needs_has_no_recovery(explore):
    lines = 'call("GET /ads"); cart = call("GET /cart"); call("GET /tips"); need(cart)'
    done = explore(lines, "--strict", *faults("lost-answer", "busy", "outage"))
    assert (done.code, list(done.found)) == (1, [("no-recovery", "GET /cart")])
    assert done.grid["GET /cart"] == {"lost-answer": "finding", "busy": "finding", "outage": "ok"}
    assert {*done.grid["GET /ads"].values(), *done.grid["GET /tips"].values()} == {"ok"}


def test_an_unkeyed_write_may_stay_unconfirmed_but_must_survive_busy(explore):
    done = explore('need(call("POST /orders", [1]))')
    assert [fault for fault, result in done.grid["POST /orders"].items() if result != "ok"] == [
        "busy"
    ]
    assert (done.code, list(done.found)) == (0, [("no-recovery", "POST /orders")])


@pytest.mark.parametrize("failing_runs", ["(3,)", "(3, 4, 5)"], ids=["alone", "clean"])
def test_runs_that_disagree_are_flaky_and_no_finding(explore, failing_runs):
    done = explore(f'call("GET /cart"); sys.exit(run in {failing_runs})', *faults("lost-answer"))
    assert (done.grid, done.found) == ({"GET /cart": {"lost-answer": "flaky"}}, {})


def test_a_hidden_failure_is_a_lost_write_unless_a_later_put_makes_it_good(explore):
    lines = 'call("POST /notes", [1]); call("PUT /draft", [1]); call("PUT /draft", [2])'
    assert list(explore(lines, *faults("busy")).found) == [("lost-write", "POST /notes")]


def test_a_resend_that_is_refused_is_a_false_failure_and_nothing_else(explore):
    done = explore('need(call(f"DELETE /notes/{run}", tries=2, wait=0))', *faults("lost-answer"))
    assert list(done.found) == [("false-failure", "DELETE /notes/{id}")]


def test_a_wait_for_all_of_the_patience_is_no_timeout(explore):
    lines = 'need(call("GET /a", timeout=None)); need(call("GET /b", tries=2, wait=0, timeout=0.3))'
    done = explore(lines, "--patience", 1000, *faults("hang"))
    assert (done.code, list(done.found)) == (1, [("no-timeout", "GET /a")])
    assert done.grid["GET /b"] == {"hang": "ok"}


def test_a_journey_that_ends_while_the_app_waits_is_inconclusive(explore):
    lines = """
        threading.Thread(target=lambda: call("GET /ads", timeout=None), daemon=True).start()
        time.sleep(0.3)
        os._exit(0)
    """
    done = explore(lines, *faults("hang"))
    assert (done.grid, done.found) == ({"GET /ads": {"hang": "inconclusive"}}, {})


def test_what_the_app_repeats_anyway_is_no_retry(explore, shop):
    lines = """
        for _ in range(12):
            call("GET /status")
        for _ in range(2):
            call("POST /cart", ["tea"])
            time.sleep(0.2)
    """
    done = explore(lines, *faults("lost-answer", "busy", "outage"))
    assert list(done.found) == [("lost-write", "POST /cart")]


def test_a_storm_ends_at_thirty_attempts_and_can_be_accepted(explore, tmp_path):
    rules = '{"operations": [{"match": "GET /feed", "accept": ["retry-storm"]}]}'
    (tmp_path / "rules.json").write_text(rules)
    done = explore(
        'need(call("GET /feed", tries=99, wait=0))', "--rules", "rules.json", *faults("outage")
    )
    finding = done.found["retry-storm", "GET /feed"]
    assert (done.code, finding["accepted"]) == (0, True) and "31 times" in finding["summary"]


def test_a_segment_that_differs_between_the_clean_runs_is_an_id(explore):
    lines = """
        call(f"GET /notes/{'abcdefghij'[run] * 4}/text"); call("GET /notes/all/text")
        run == 1 and call("POST /welcome", [1])
    """
    done = explore(lines, *faults("busy"))
    assert done.grid == {
        "GET /notes/{id}/text": {"busy": "ok"},
        "GET /notes/all/text": {"busy": "ok"},
    }
    (skipped,) = done.data["skipped"]
    assert skipped["operation"] == "POST /welcome" and "reset the server" in skipped["reason"]


def test_a_journey_that_only_waits_to_time_out_is_stopped_where_nothing_rests_on_it(explore):
    done = explore('call("GET /cart") or time.sleep(1000)', *faults("outage"))
    assert done.grid == {"GET /cart": {"outage": "ok"}}


@pytest.mark.parametrize(
    "body",
    ['{"createdAt": time.time()}', '{"id": uuid.uuid4().hex}', '{"ref": f"o_{time.time_ns()}"}'],
)
def test_a_resend_with_a_fresh_time_or_id_is_still_a_duplicate(explore, shop, body):
    lines = f'need(call("POST /orders", {body}) or call("POST /orders", {body}))'
    done = explore(lines, *faults("lost-answer"))
    assert shop.made["/orders"] == done.data["runs"] + 1
    assert list(done.found) == [("duplicate-write", "POST /orders")]


@pytest.mark.parametrize(
    "change", ['{"isRetry": True}', '{"at": time.time()}', '{"why": "timeout"}']
)
def test_a_changed_resend_is_a_duplicate_after_a_lost_answer_and_no_loss_after_a_503(
    explore, shop, change
):
    lines = f"""
        order = {{"item": "tea", "isRetry": False, "at": time.time()}}
        need(call("POST /orders", order) or call("POST /orders", order | {change}))
    """
    done = explore(lines, *faults("lost-answer", "busy"))
    assert shop.made["/orders"] == done.data["runs"] + 1
    assert done.grid == {"POST /orders": {"lost-answer": "finding", "busy": "ok"}}


def test_a_report_of_the_failure_is_no_resend(explore):
    lines = 'call("POST /events", {"kind": "view"}) or call("POST /events", {"kind": "error"})'
    found = explore(lines, *faults("lost-answer", "busy")).found
    assert list(found) == [("lost-write", "POST /events")]


def test_two_keyed_writes_that_the_user_meant_are_no_duplicate(explore, shop):
    lines = 'for _ in "ab": need(call("POST /items", [1], tries=2, wait=0, key=True))'
    done = explore(lines, *faults("lost-answer"))
    assert (shop.made["/items"], done.found) == (2 * done.data["runs"], {})


def test_one_fault_cannot_hide_another_by_using_up_the_journeys_retries(explore):
    lines = 'any(call("POST /orders", [1]) and call("GET /receipt") for _ in "ab")'
    done = explore(lines, *faults("cut-body"))
    assert done.grid["GET /receipt"] == {"cut-body": "finding"}


def test_a_keyed_resend_under_a_new_call_id_is_no_duplicate(explore, shop):
    lines = """
        def order(key):
            headers = {"Idempotency-Key": key, "amz-sdk-invocation-id": str(uuid.uuid4())}
            url = os.environ["RETRYLAB_URL"] + "/orders"
            urllib.request.urlopen(urllib.request.Request(url, b"[1]", headers)).read()
        try:
            order(key := str(uuid.uuid4()))
        except OSError:
            order(key)
    """
    done = explore(lines, *faults("lost-answer"))
    assert (shop.made["/orders"], done.found) == (done.data["runs"], {})
