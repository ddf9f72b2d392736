"""Which requests a fault is meant for."""

import re
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import unquote

from pydantic import field_validator

from retrylab.formats.model import Model, omittable
from retrylab.network.faults.action import TextHeaders
from retrylab.protocols import patterns

_METHODS = ("*", "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "QUERY")


class RequestTarget(NamedTuple):
    """A request as a rule sees it. It is not masked, so none of it may be saved or shown."""

    method: str
    path: str  # as on the wire, with any query
    base: str = ""  # the start of that path which a reverse proxy added, and the app did not send
    host: str = ""  # with its port, unless that is the scheme's own
    operation: str = ""
    headers: TextHeaders = ()
    body: bytes = b""

    @property
    def bare_path(self) -> str:
        return self.path.partition("?")[0]

    @property
    def is_preflight(self) -> bool:
        return self.method == "OPTIONS" and bool(self.header("access-control-request-method"))

    def header(self, name: str) -> str:
        """`name` is in lower case."""
        return ", ".join(value for found, value in self.headers if found.lower() == name)


class Aim(Model):
    """The requests that are meant. With no field, all are."""

    method: str | None = omittable(None, max_length=40, description="Such as POST.")
    path: str | None = omittable(
        None, max_length=500, description="Such as /orders/*, where * is any text."
    )
    operation: str | None = omittable(
        None, max_length=500, description="A pattern for its name, such as mutation Buy*."
    )

    @field_validator("operation")
    @classmethod
    def _tidy_operation(cls, operation: str | None) -> str | None:
        return " ".join((operation or "").split()) or None

    @field_validator("method")
    @classmethod
    def _check_method(cls, method: str | None) -> str | None:
        method = (method or "").strip().upper()
        if method not in ("", "*") and not re.fullmatch(r"[A-Z][A-Z_-]*", method):
            raise ValueError("must be one HTTP method, such as POST")
        return None if method in ("", "*") else method

    @field_validator("path")
    @classmethod
    def _check_path(cls, path: str | None) -> str | None:
        path = (path or "").strip()
        if path and (path[0] not in "/*" or not path.isprintable()):
            raise ValueError("must be a path that starts with / or *, such as /orders/*")
        return path or None

    @staticmethod
    def fields_in(text: str) -> dict[str, str | None]:
        """The fields that `POST /orders`, `/orders` or `mutation Buy` stands for, not checked."""
        first, _, rest = " ".join(text.split()).partition(" ")
        is_method = first.upper() in _METHODS or (first.isupper() and rest.startswith("/"))
        is_method &= first.upper() != "QUERY" or rest.startswith("/")
        if "{" not in text and (first.startswith(("/", "*/")) or "://" in first):
            return {"method": None, "path": text, "operation": None}
        if "{" not in text and is_method:
            return {"method": first, "path": rest, "operation": None}
        return {
            "method": None,
            "path": None,
            "operation": f"* {text}" if first[:1] == "/" else text,
        }

    @property
    def aim_text(self) -> str:
        return " ".join(filter(None, (self.method, self.path, self.operation)))

    def matches(self, target: RequestTarget) -> bool:
        """The query counts only if the pattern has one. A preflight is meant only by OPTIONS."""
        if self.method and self.method != target.method.upper():
            return False
        if target.is_preflight and not self.method:
            return False
        if self.operation and not patterns.matches(self.operation, target.operation):
            return False
        if not self.path:
            return True
        path = target.path if "?" in self.path else target.bare_path
        pattern = re.sub(r"[\[?]", r"[\g<0>]", unquote(self.path))
        return any(
            fnmatchcase(unquote(each), pattern) for each in {path, path.removeprefix(target.base)}
        )
