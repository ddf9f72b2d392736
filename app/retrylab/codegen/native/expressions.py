"""A policy's rules as expressions in Kotlin, Java or JavaScript, for the native templates."""

import json
from collections.abc import Callable
from itertools import groupby
from typing import Literal

from retrylab.codegen import literals
from retrylab.policy.call import IDEMPOTENT_METHODS
from retrylab.policy.model import ErrorKind, Policy
from retrylab.policy.retry_after import has_own_unit, reads_retry_after

Language = Literal["kotlin", "java", "javascript"]
_STRING_WRITERS: dict[Language, Callable[[str], str]] = {
    "kotlin": literals.kotlin_string,
    "java": literals.java_string,
    "javascript": json.dumps,
}
_LONGEST_NAME = 60
_SHORTEST_STATUS_RANGE = 4
_NEVER_SENT: tuple[ErrorKind, ...] = ("dns", "connect", "tls")


def whole_ms(ms: float) -> int:
    """These libraries count in whole milliseconds, and read a timeout of 0 as none."""
    return max(1, round(ms))


def makes_retries(policy: Policy) -> bool:
    return policy.retry.max_retries > 0 and policy.retry.lists_failures


def attempt_limit_ms(policy: Policy) -> int:
    timeouts = policy.timeouts
    return whole_ms(min(timeouts.attempt_ms, timeouts.total_ms or timeouts.attempt_ms))


class Expressions:
    """Variables in the results: `retry` counts from 1, and `status` is an answer's status."""

    whole_ms = staticmethod(whole_ms)
    has_own_unit = staticmethod(has_own_unit)

    def __init__(self, policy: Policy, language: Language) -> None:
        self._retry = policy.retry
        self._language = language
        self.string = _STRING_WRITERS[language]
        self.name = self.string(policy.name[:_LONGEST_NAME])
        self.attempt_ms = attempt_limit_ms(policy)
        self.idempotent_methods = self.strings(tuple(sorted(IDEMPOTENT_METHODS)))
        self.spares_writes = policy.retry.unsafe_methods == "never"
        self.adds_key = policy.retry.unsafe_methods == "keyed"
        self.reads_only_retry_after = reads_only_retry_after(policy)

    def strings(self, texts: tuple[str, ...]) -> str:
        return ", ".join(map(self.string, texts))

    def number(self, value: float) -> str:
        text = literals.double(value)
        return text.removesuffix(".0") if self._language == "javascript" else text

    def is_listed_error(self, kind: ErrorKind) -> str:
        return "true" if kind in self._retry.on_error else "false"

    def retries_error(self, kind: ErrorKind, may_resend: str) -> str:
        """`may_resend` is the expression that says whether a sent request may go again."""
        if kind in self._retry.on_error and self.spares_writes and kind not in _NEVER_SENT:
            return may_resend
        return self.is_listed_error(kind)

    @property
    def is_listed_status(self) -> str:
        statuses = enumerate(sorted(set(self._retry.on_status)))
        runs = [[s for _, s in run] for _, run in groupby(statuses, lambda at: at[1] - at[0])]
        tests = [self._in_range(run) for run in runs if len(run) >= _SHORTEST_STATUS_RANGE]
        if rest := [status for run in runs if len(run) < _SHORTEST_STATUS_RANGE for status in run]:
            form = {
                "kotlin": "status in setOf({})",
                "java": "Set.of({}).contains(status)",
                "javascript": "[{}].includes(status)",
            }[self._language]
            tests.insert(0, form.format(", ".join(map(str, rest))))
        return " || ".join(tests) or "false"

    @property
    def backoff_ms(self) -> str:
        """The capped delay with its jitter. Decorrelated jitter needs `previousMs`."""
        jitter, number = self._retry.jitter, self.number
        if jitter is None:
            return self._delay_ms
        if jitter.kind == "add":
            return f"{self._delay_ms} + {number(jitter.max_ms)} * Math.random()"
        if jitter.kind == "decorrelated":
            base, cap = number(self._retry.base_delay_ms), number(self._retry.max_delay_ms)
            return f"Math.min({base} + Math.random() * (3 * previousMs - {base}), {cap})"
        width = round(jitter.max - jitter.min, 9)
        draw = "Math.random()" if width == 1 else f"{number(width)} * Math.random()"
        return f"{self._delay_ms} * " + (f"({number(jitter.min)} + {draw})" if jitter.min else draw)

    def wait_ms(self, backoff_ms: str, asked_ms: str) -> str:
        if self._retry.retry_after is None:
            return backoff_ms
        if self._retry.retry_after.combine == "add":
            return f"{backoff_ms} + {asked_ms}"
        return f"Math.max({backoff_ms}, {asked_ms})"

    def header_in_ms(self, name: str, value: str) -> str:
        """The milliseconds that the number `value` stands for in this header."""
        if name.lower().endswith("-ms"):
            return value
        if not has_own_unit(name):
            return f"{value} * 1000"
        now_ms = "Date.now()" if self._language == "javascript" else "System.currentTimeMillis()"
        unix_time = f"Math.max({self.number(0)}, {value} * 1000 - {now_ms})"
        if self._language == "kotlin":
            return f"if ({value} > 1e9) {unix_time} else {value} * 1000"
        return f"{value} > 1e9 ? {unix_time} : {value} * 1000"

    @property
    def _delay_ms(self) -> str:
        retry, number = self._retry, self.number
        base, cap = number(retry.base_delay_ms), number(retry.max_delay_ms)
        if retry.backoff == "list":
            delays = ", ".join(number(min(ms, retry.max_delay_ms)) for ms in retry.delays_ms)
            form = {"kotlin": "listOf({})", "java": "new double[] {{{}}}", "javascript": "[{}]"}
            index = f"Math.min(retry, {len(retry.delays_ms)}) - 1"
            return f"{form[self._language].format(delays)}[{index}]"
        if retry.backoff == "fixed" or not 0 < retry.base_delay_ms < retry.max_delay_ms:
            return number(min(retry.base_delay_ms, retry.max_delay_ms))
        if retry.backoff == "incremental":
            return f"Math.min({base} * retry, {cap})"
        growth = f"Math.pow({number(retry.multiplier)}, retry - {number(1)})"
        return f"Math.min({base} * {growth}, {cap})"

    def _in_range(self, run: list[int]) -> str:
        if self._language == "kotlin":
            return f"status in {run[0]}..{run[-1]}"
        return f"(status >= {run[0]} && status <= {run[-1]})"


def reads_only_retry_after(policy: Policy) -> bool:
    settings = policy.retry.retry_after
    return settings is not None and len(settings.headers) == 1 and reads_retry_after(policy.retry)
