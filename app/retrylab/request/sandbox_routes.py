"""The sandbox's routes, for menus and help. Importing this starts no server library."""

from typing import NamedTuple

VARIABLE = "sandbox"
PLACEHOLDER_URL = "http://127.0.0.1"  # for checking or sizing a request while no sandbox runs


class SandboxRoute(NamedTuple):
    method: str
    path: str
    body: str  # an example in JSON, or empty
    description: str

    @property
    def url(self) -> str:
        return "{{" + VARIABLE + "}}" + self.path


ROUTES = (
    SandboxRoute("GET", "/catalog", "", "Always answers 200 with a little JSON"),
    SandboxRoute("GET", "/flaky?fail=2", "", "Answers 503 twice, then 200, and starts over"),
    SandboxRoute("GET", "/flaky?percent=50", "", "Answers 503 to half of the requests, at random"),
    SandboxRoute("GET", "/slow?ms=4000", "", "Answers 200 after 4 s"),
    SandboxRoute(
        "GET",
        "/rate-limited?limit=3&seconds=5",
        "",
        "Serves 3 requests in 5 s, and answers the rest 429 with Retry-After",
    ),
    SandboxRoute("GET", "/status/503", "", "Answers with the status in its path"),
    SandboxRoute(
        "POST", "/echo", '{"hello": "world"}', "Answers with the request that it received"
    ),
    SandboxRoute(
        "POST",
        "/orders",
        '{"item": "espresso", "quantity": 1}',
        "Creates an order, only once per Idempotency-Key",
    ),
    SandboxRoute("GET", "/orders", "", "Shows how many orders really exist"),
    SandboxRoute("POST", "/reviews", '{"item": "espresso"}', "Like /orders, but creates a review"),
    SandboxRoute("DELETE", "/orders", "", "Forgets every order"),
    SandboxRoute(
        "POST",
        "/login",
        '{"username": "demo", "password": "not-the-right-one"}',
        "Answers 401 to a wrong password, and locks the account after 3",
    ),
    SandboxRoute(
        "POST",
        "/shop/login?seconds=60",
        '{"username": "demo"}',
        "Gives an access token that expires after 60 s",
    ),
    SandboxRoute("GET", "/shop/orders", "", "Like /orders, but answers 401 without a valid token"),
)
