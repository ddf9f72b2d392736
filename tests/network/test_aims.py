import pytest

from retrylab.fleet.simulator.messages import SimulatedRequest
from retrylab.formats.document import validate
from retrylab.formats.errors import InputError
from retrylab.network.faults.aim import Aim, RequestTarget
from retrylab.network.scenario import Load, Scenario
from retrylab.request.model import Request
from retrylab.request.prepare import prepare
from support import fleets
from support.bench import Bench, policy, results, scenario


@pytest.mark.parametrize(
    ("typed", "method", "path", "hit"),
    [
        ("POST /orders", "POST", "/orders?shop=7", True),
        ("  post   /orders ", "POST", "/orders", True),
        ("POST /orders", "GET", "/orders", False),
        ("POST /orders", "POST", "/orders/7", False),
        ("/orders/*", "DELETE", "/orders/7/lines", True),
        ("* /orders", "PUT", "/orders", True),
        ("*/pay", "POST", "/v2/pay", True),
        ("POST", "POST", "/anything", True),
        ("/search?q=a*", "GET", "/search?q=ab", True),
        ("/a?c", "GET", "/abc", False),
        ("/items[0]", "GET", "/items%5B0%5D", True),
        ("/café", "GET", "/caf%C3%A9", True),
        ("", "GET", "/", True),
    ],
)
def test_an_aim_is_a_method_and_a_path_pattern(typed, method, path, hit):
    assert validate(Aim, Aim.fields_in(typed)).matches(RequestTarget(method, path)) is hit


@pytest.mark.parametrize("typed", ["POST orders", "https://shop.example/orders", "GET,POST /a"])
def test_an_aim_that_could_never_match_is_refused(typed):
    with pytest.raises(InputError, match="must be"):
        validate(Aim, Aim.fields_in(typed))


@pytest.mark.parametrize(
    "step", [{"loseResponses": {"path": "/a"}}, {"serverDelayMs": {"ms": 5, "method": "GET"}}]
)
def test_an_aimed_fault_is_saved_with_its_aim(step):
    aimed = scenario(step)
    assert Scenario.from_json(aimed.to_json()) == aimed


@pytest.mark.parametrize(
    ("fault", "result", "orders_seen"),
    [
        ({"loseResponses": {"next": 1, "method": "POST", "path": "/orders"}}, "reset", 1),
        ({"server": {"next": 1, "method": "POST", "path": "/orders"}}, 503, 0),
        ({"serverDelayMs": {"ms": 60_000, "method": "POST", "path": "/orders"}}, "timeout", 1),
    ],
)
async def test_an_aimed_fault_spares_other_requests(serve, fault, result, orders_seen):
    server = serve(200)
    bench = Bench(f"{server.url}/orders", policy(timeouts={"attemptMs": 1500}))
    bench.set(**fault)
    assert results(await bench.call()) == [200]
    bench.device.send(prepare(Request(method="POST", url=f"{server.url}/orders")), Load(), None, 1)
    await bench.finish()
    await bench.device.close()
    assert results(bench.run.calls[-1]) == [result]
    assert [seen.method for seen in server.seen] == ["GET", *["POST"] * orders_seen]


@pytest.mark.parametrize(("path", "successes"), [("/orders", 0), ("/catalog", 1)])
def test_the_simulator_applies_an_aimed_fault_to_its_request_only(path, successes):
    request = SimulatedRequest.of(Request(url=f"https://shop.example{path}"))
    fleet = fleets.fleet({"server": {"path": "/orders"}}, devices=1, calls=1, exchange=request)
    [call] = fleets.result_of(fleets.policy(maxRetries=0), fleet).sample.calls
    assert (call.outcome == "success") == successes
