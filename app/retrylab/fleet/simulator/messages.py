"""The request that simulated devices make, reduced to what costs time or matters to a policy."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, Self

from retrylab.analysis.explain import status_text
from retrylab.network.faults.action import GivenAnswer
from retrylab.network.faults.aim import RequestTarget
from retrylab.policy.body import failure_text
from retrylab.policy.call import IDEMPOTENT_METHODS, needs_key
from retrylab.policy.model import Policy, Retry
from retrylab.policy.retry_after import asked_wait
from retrylab.protocols import operation_of
from retrylab.protocols.messages import HttpRequest
from retrylab.request.model import Request
from retrylab.request.variables import Variables

DEFAULT_URL = "https://api.example.com/"
_UUID_BYTES = 36


class SimulatedAnswer(NamedTuple):
    status: int
    size: int
    retry_after_ms: float | None = None
    wait_header: str = ""  # this and the next are as in a run's Attempt
    failed_body: str = ""

    @classmethod
    def as_read_by(cls, retry: Retry, answer: GivenAnswer, method: str) -> Self:
        headers, content = dict(answer.headers), b"" if method == "HEAD" else answer.body
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        size = len(f"HTTP/1.1 {status_text(answer.status)}\r\n{lines}\r\n") + len(content)
        found = failure_text(retry, content) or ""
        # A virtual clock has no date. Counting from midnight keeps a day's results the same.
        midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        values = {name.lower(): value for name, value in headers.items()}
        asked = asked_wait(retry, lambda name: values.get(name.lower()), midnight)
        if asked is None or (answer.status < 400 and not found):
            return cls(answer.status, size, failed_body=found)
        return cls(answer.status, size, asked.ms, asked.unusual_header, found)


SERVED = SimulatedAnswer(200, 150)
SERVED_BODY_BYTES = 110


@dataclass(frozen=True)
class SimulatedRequest:
    """By default, a small HTTPS GET."""

    method: str = "GET"
    path: str = "/"
    tls: bool = True
    request_bytes: int = 150
    header_names: frozenset[str] = frozenset()  # in lower case
    shown: Request = field(default_factory=lambda: Request(url=DEFAULT_URL))  # without secrets
    operation: str = ""  # by default, that of plain HTTP

    @classmethod
    def of(
        cls, request: Request, variables: Variables | None = None, *, folder: Path = Path()
    ) -> Self:
        """Raises InputError, as sending it would. Nothing is contacted."""
        from retrylab.request.prepare import prepare  # slow to import

        if not request.url.strip():
            request = request.model_copy(update={"url": DEFAULT_URL})
        prepared = prepare(request, variables or Variables(), folder=folder)
        sent = prepared.for_call()
        lines = [
            b"%s %s HTTP/1.1" % (sent.method.encode(), sent.url.raw_path),
            *(b"%s: %s" % header for header in sent.headers.raw),
            b"",
            sent.content,
        ]
        read = HttpRequest.of(sent.method, str(sent.url), sent.headers.raw, sent.content)
        return cls(
            method=prepared.method,
            path=sent.url.raw_path.decode(),
            tls=prepared.url.scheme == "https",
            request_bytes=len(b"\r\n".join(lines)),
            header_names=frozenset(sent.headers),
            shown=prepared.stored,
            operation=operation_of(read).name,
        )

    @property
    def target(self) -> RequestTarget:
        plain = operation_of(HttpRequest.of(self.method, self.path, ()))
        return RequestTarget(self.method, self.path, operation=self.operation or plain.name)

    @property
    def writes(self) -> bool:
        """Whether carrying it out twice differs from carrying it out once."""
        return self.method not in IDEMPOTENT_METHODS

    def is_keyed(self, policy: Policy) -> bool:
        return needs_key(policy, self.method) or self._has_own_key(policy)

    def bytes_up(self, policy: Policy) -> int:
        if self._has_own_key(policy) or not needs_key(policy, self.method):
            return self.request_bytes
        return self.request_bytes + len(f"{policy.retry.key_header}: \r\n") + _UUID_BYTES

    def _has_own_key(self, policy: Policy) -> bool:
        return policy.retry.key_header.lower() in self.header_names
