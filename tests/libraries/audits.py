"""Auditing a shopper, and holding the result to what the shop saw."""

import json
import subprocess

from libraries.shoppers import RETRY_BY_THEMSELVES, Habits, open_shop, shopper
from support.proxied import RETRYLAB


def audit(library):
    """What the audit observed, and what the shop saw: with no audit, and in the audit."""
    habits = Habits(retries=2) if library in RETRY_BY_THEMSELVES else Habits(attempts=3)
    command = shopper(library, habits._replace(timeout_ms=800), "write")
    with open_shop() as shop:
        upstream = ("--upstream", shop.url_for(library))
        shop.start_afresh(refuse=99)
        subprocess.run(["env", f"RETRYLAB_URL={upstream[1]}", *command], capture_output=True)
        retries = shop.truth["write"] - 1
        shop.start_afresh()
        options = (
            "--json",
            "--patience=4000",
            *["--match", "POST /orders"] * (library == "chromium"),
        )
        done = subprocess.run(
            [*RETRYLAB, "audit", *upstream, *options, "--", *command], capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()[-2000:]
        return json.loads(done.stdout)["observed"], retries, shop.truth["orders"]


def wrong_statements(library, observed, retries, orders):
    """The shoppers set a timeout of 800 ms, and only Stripe's library adds a key."""
    # The shop refuses GraphQL and JSON-RPC inside a 200, which is not what maxRetries counts.
    gives_up = "an error inside a 200" in observed["notOnCode"]
    wrong = {
        "maxRetries": (0 if gives_up else observed["maxRetries"]) not in (retries, None),
        "attemptMs": abs((observed["attemptMs"] or 800) - 800) > 200,
        "resendsWrites": (observed["resendsWrites"] in ("keyed", "newKey"))
        != (library == "stripe"),
        "orders": orders != 1,
    }
    return [name for name in wrong if wrong[name]]
