"""Setting the Live view up for a test, and reading it."""

import json

from PySide6.QtGui import QAction

from retrylab.network.scenario import Load
from retrylab.policy.model import Policy
from retrylab.request.model import Request
from support.window import PATIENCE_MS, press


def quick_policy(retries=2, wait_ms=20, **sections):
    retry = {"maxRetries": retries, "backoff": "fixed", "baseDelayMs": wait_ms, "jitter": None}
    retry |= sections.pop("retry", {})
    return Policy.from_json(json.dumps({"name": "Quick", "retry": retry, **sections}))


def aim(window, url, policy=None, calls=1, every_ms=0, **request):
    window.workbench.edit(
        request=Request(url=url, **request),
        policy=policy or quick_policy(),
        scenario=None,
        load=Load(calls=calls, every_ms=every_ms),
    )


def until(qtbot, condition):
    qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)


def send_and_wait(qtbot, window):
    session = window.session
    expected = len(session.run.calls) + window.workbench.draft.load.calls
    press(window, "Send")
    until(qtbot, lambda: session.run.metrics.ended == expected and not session.calling)
    return session.run.calls[-1]


def trigger(window, text):
    [action] = [each for each in window.findChildren(QAction) if each.text() == text]
    action.trigger()
