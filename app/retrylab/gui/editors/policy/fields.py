"""The policy's fields as rows of a form: their titles, inputs and help, section by section."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QWidget

from retrylab.formats.http import format_statuses, parse_statuses
from retrylab.gui.editors.policy.lists import BodyTexts, delays_field, header_names_field
from retrylab.gui.widgets.basics import describe
from retrylab.gui.widgets.form import Form
from retrylab.gui.widgets.inputs import Choice, Field, duration_field, number_field, text_field

_ERRORS = {
    "offline": ("Offline", "The device knows that it has no network."),
    "dns": ("DNS", "The host's name could not be looked up."),
    "connect": ("Connect", "The connection was refused, or the host is unreachable."),
    "tls": ("TLS", "The handshake failed, as with a bad certificate. Waiting seldom helps."),
    "timeout": ("Timeout", "The attempt ran out of time."),
    "reset": ("Reset", "The connection broke, or the answer was cut short or was not HTTP."),
}


class ErrorBoxes(QWidget):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.boxes: dict[str, QCheckBox] = {}
        self._order: list[str] = []
        grid = QGridLayout(self)
        grid.setSpacing(4)
        grid.setContentsMargins(0, 5, 0, 3)
        for index, (error, (title, help_text)) in enumerate(_ERRORS.items()):
            box = self.boxes[error] = QCheckBox(title)
            describe(box, f"Retry on {title}", help_text)
            box.clicked.connect(self.edited)
            grid.addWidget(box, *divmod(index, 2))

    def value(self) -> list[str]:
        """An imported list comes back unchanged, in its own order, until a box is clicked."""
        ticked = [error for error, box in self.boxes.items() if box.isChecked()]
        return self._order if set(ticked) == set(self._order) else ticked

    def show_value(self, errors: list[str]) -> None:
        self._order = errors
        for error, box in self.boxes.items():
            box.setChecked(error in errors)


def backoff_form() -> Form:
    form = Form()
    form.add("retry.maxRetries", "Retries", number_field(), "Attempts after the first: 0 to 100.")
    form.add(
        "retry.backoff",
        "Backoff",
        Choice(
            [
                ("fixed", "Fixed"),
                ("incremental", "Incremental"),
                ("exponential", "Exponential"),
                ("list", "A list of delays"),
            ]
        ),
        "How the delay grows. Fixed: 2, 2, 2 s. Incremental: 1, 2, 3 s. Exponential: 1, 2, 4 s.",
    )
    form.add(
        "retry.delaysMs",
        "Delays",
        delays_field(),
        "The delay before each retry, with commas between them. The last one repeats.",
    )
    form.add(
        "retry.baseDelayMs",
        "First delay",
        duration_field(),
        "From the end of the first failed attempt to the first retry, such as 500 ms or 2 s.",
    )
    form.add(
        "retry.multiplier", "Multiplier", number_field(), "Each delay is this many times the last."
    )
    form.add(
        "retry.maxDelayMs",
        "Maximum delay",
        duration_field(),
        "No delay is longer than this. Jitter is applied after it.",
    )
    form.add(
        "jitter",
        "Jitter",
        Choice(
            [
                ("none", "None"),
                ("half", "±50%"),
                ("full", "Full (0–100%)"),
                ("equal", "Equal (50–100%)"),
                ("custom", "Custom range"),
                ("add", "Added time"),
                ("decorrelated", "Decorrelated"),
            ]
        ),
        "Spreads the waits at random, so that many devices do not retry at the same moment. "
        "Decorrelated draws between the first delay and three times the last wait.",
    )
    form.add("retry.jitter.min", "Minimum factor", number_field(), "0.5 is half of the delay.")
    form.add("retry.jitter.max", "Maximum factor", number_field(), "1.5 is the delay and a half.")
    form.add(
        "retry.jitter.maxMs",
        "Add up to",
        duration_field(),
        "The longest time that jitter adds to a delay.",
    )
    return form


def triggers_form() -> Form:
    form = Form()
    statuses = Field[tuple[int, ...]](parse_statuses, format_statuses)
    statuses.setPlaceholderText("None")
    form.add("retry.onStatus", "On status", statuses, "Statuses to retry: 429, 502-504 or 5xx.")
    form.add("retry.onError", "On error", ErrorBoxes(), "Network errors to retry.")
    form.add(
        "body",
        "On body",
        Choice([(False, "Never"), (True, "If it holds a text")]),
        "Retry an answer that reports a failure only in its body, as GraphQL does inside a 200.",
    )
    form.add(
        "retry.onBody",
        "Texts",
        BodyTexts(),
        "An answer whose first 64 KiB hold one of these, letter for letter, has failed.",
    )
    form.add(
        "retry.unsafeMethods",
        "POST, PATCH",
        Choice(
            [
                ("never", "Only if never sent"),
                ("keyed", "Retry with a key"),
                ("always", "Retry with no key"),
            ]
        ),
        "A request that was sent may have been carried out. A key lets the server see a repeat.",
    )
    form.add(
        "retry.keyHeader",
        "Key header",
        text_field(),
        "It holds a new UUID for each call, the same on each of its attempts.",
    )
    form.add(
        "retry.retryAfter.combine",
        "Retry-After",
        Choice([("max", "Wait the longer"), ("add", "Add to the wait"), (None, "Ignore")]),
        "Waiting the longer of the two brings all devices back together; adding keeps them spread.",
    )
    form.add(
        "retry.retryAfter.maxMs",
        "Wait limit",
        duration_field(),
        "If the server asks for a longer wait, the call ends.",
    )
    form.add(
        "otherHeaders",
        "Read it from",
        Choice([(False, "Retry-After"), (True, "Other headers")]),
        "Some servers name the wait in another header, such as retry-after-ms.",
    )
    form.add(
        "retry.retryAfter.headers",
        "Headers",
        header_names_field(),
        "The first that is present and readable counts. A name that ends in -ms holds "
        "milliseconds, and one that ends in -Reset holds seconds or a Unix time.",
    )
    return form


def timeouts_form() -> Form:
    form = Form()
    form.add(
        "timeouts.attemptMs",
        "Each attempt",
        duration_field(positive=True),
        "Bounds one attempt, from the DNS look-up to the body's last byte.",
    )
    form.add(
        "timeouts.totalMs",
        "Whole call",
        duration_field(positive=True, empty="No limit"),
        "Bounds all of a call's attempts and waits together.",
    )
    return form


def breaker_form() -> Form:
    form = Form()
    form.add(
        "opensOn",
        "Opens on",
        Choice(
            [("row", "Failures in a row"), ("count", "Recent failures"), ("rate", "Failure rate")]
        ),
        "A failure is a network error, a status of 500 or more, or an answer that is retried.",
    )
    form.add(
        "breaker.failureThreshold",
        "Opens after",
        number_field("failures"),
        "The breaker opens when it has counted this many failures.",
    )
    form.add(
        "breaker.failurePercent",
        "Opens at",
        number_field("%"),
        "The breaker opens when at least this share of the recent results are failures.",
    )
    form.add(
        "breaker.openMs",
        "Stays open",
        duration_field(),
        "While the breaker is open, calls are rejected and nothing is sent.",
    )
    form.add(
        "timedWindow",
        "Window",
        Choice([(False, "Latest results"), (True, "Stretch of time")]),
        "Which results count as recent.",
    )
    form.add("breaker.window", "Among the last", number_field("results"), "How many results count.")
    form.add(
        "breaker.windowMs",
        "Within the last",
        duration_field(positive=True),
        "How long a result counts for.",
    )
    form.add(
        "breaker.minResults",
        "Minimum",
        number_field("results"),
        "The breaker stays closed until the window holds this many results.",
    )
    form.add(
        "breaker.counts",
        "Counting",
        Choice([("calls", "Whole calls"), ("attempts", "Each attempt")]),
        "A breaker that counts attempts can also cut a call's retries short.",
    )
    form.add(
        "breaker.probes",
        "Closes after",
        number_field("probes"),
        "A half-open breaker lets this many through, and closes if none of them fails.",
    )
    form.add(
        "breaker.per",
        "Applies to",
        Choice([("device", "All hosts"), ("host", "Each host apart")]),
        "With a breaker for each host, a failing host does not block calls to the others.",
    )
    return form


def budget_form() -> Form:
    form = Form()
    form.add(
        "budget.maxTokens",
        "Holds",
        number_field("tokens"),
        "Each failure that the policy lists takes a token. Retries stop when half are gone.",
    )
    form.add(
        "budget.tokenRatio", "Success earns", number_field("tokens"), "What a success gives back."
    )
    return form


def device_form() -> Form:
    form = Form()
    form.add(
        "device.whenOffline",
        "When offline",
        Choice([("retry", "Fail and retry"), ("wait", "Wait for network")]),
        "Waiting holds the next attempt until the network is back, and uses no retry.",
    )
    form.add(
        "device.whenBackgrounded",
        "In background",
        Choice([("cancel", "Cancel calls"), ("continue", "Carry on")]),
        "What happens to calls when the user leaves the app.",
    )
    return form
