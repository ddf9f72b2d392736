"""Plays wire cases through the Locust user. It runs as a script, since gevent patches it."""

import locust.env  # isort: skip - before anything that imports ssl

import json
import socket
import sys
from dataclasses import asdict

import gevent
import gevent.socket

from retrylab.client.events import AttemptEnded, CallEnded
from retrylab.client.locust import PolicyUser

resolve = socket.getaddrinfo


def only_loopback(host, *arguments, **options):
    if host == "two-addresses.invalid":
        return [each for one in ("127.0.0.2", "127.0.0.1") for each in resolve(one, *arguments)]
    if host != "127.0.0.1":
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
    return resolve(host, *arguments, **options)


def start_call(case, script, events):
    typed = {"method": script["method"], "url": script["url"]}
    typed["followRedirects"] = case["follow_redirects"]
    if script["method"] == "POST":
        typed["body"] = {"kind": "json", "text": '{"amount": 12}'}
    headers = {"idempotency-key": script["key"], "X-Api-Key": script["api_key"]}
    typed["headers"] = [{"name": name, "value": value} for name, value in headers.items() if value]

    class User(PolicyUser):
        policy, request = json.loads(case["policy"]), typed

        def _send(self, attempt, request):
            super()._send(attempt, request)
            self.returned = attempt.response and attempt.response.text

        def _report(self, event):
            if isinstance(event, AttemptEnded):
                events.append({"type": "attempt", **asdict(event)})
            elif isinstance(event, CallEnded):
                returned = self.returned if event.outcome in ("success", "failed") else None
                events.append({"type": "call", **asdict(event), "returned": returned})

    user = User(locust.env.Environment())
    running = gevent.spawn_later(script["start_ms"] / 1000, user.call)
    if script["cancel_at_ms"]:
        gevent.spawn_later(script["cancel_at_ms"] / 1000, running.kill)
    return running


def play(case):
    events = []
    calls = [start_call(case, script, events) for script in case["calls"]]
    gevent.joinall(calls, raise_error=True)
    return events


if __name__ == "__main__":
    # gevent's create_connection calls its own module's function, and not socket's.
    socket.getaddrinfo = gevent.socket.getaddrinfo = only_loopback
    plays = [gevent.spawn(play, case) for case in json.load(sys.stdin)]
    print(json.dumps([each.get() for each in plays]))
