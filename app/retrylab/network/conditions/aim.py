"""Which requests a fault hits: by their method and path, and then by count or by chance."""

import re
from fnmatch import fnmatchcase
from typing import Annotated, NamedTuple, Self
from urllib.parse import unquote

from pydantic import Field, field_validator, model_validator

from retrylab.formats.model import Model, Percent, Whole, omittable
from retrylab.formats.units import counted


class RequestTarget(NamedTuple):
    method: str
    path: str  # as on the wire, with any query
    base: str = ""  # the start of that path which a reverse proxy added, and the app did not send


class Aim(Model):
    """The requests that are meant. With neither field, all are."""

    method: str | None = omittable(None, max_length=40, description="Such as POST.")
    path: str | None = omittable(
        None, max_length=500, description="Such as /orders/*, where * is any text."
    )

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
        """The fields that `POST /orders`, `POST` or `/orders` stands for, not yet checked."""
        first, _, rest = " ".join(text.split()).partition(" ")
        if first.startswith("/") or (first.startswith("*") and not rest) or "://" in first:
            return {"method": None, "path": text}
        return {"method": first, "path": rest}

    @property
    def aim_text(self) -> str:
        return " ".join(filter(None, (self.method, self.path)))

    def matches(self, target: RequestTarget) -> bool:
        """The query counts only if the pattern has one."""
        if self.method and self.method != target.method.upper():
            return False
        if not self.path:
            return True
        path = target.path if "?" in self.path else target.path.partition("?")[0]
        pattern = re.sub(r"[\[?]", r"[\g<0>]", unquote(self.path))
        return any(
            fnmatchcase(unquote(each), pattern) for each in {path, path.removeprefix(target.base)}
        )


class RequestShare(Aim):
    """Which of the requests that get through are hit. With no field, all are."""

    next: Annotated[Whole, Field(ge=0)] | None = None
    percent: Percent | None = None

    @model_validator(mode="after")
    def _check_one_of(self) -> Self:
        if self.next is not None and self.percent is not None:
            raise ValueError("may have next or percent, but not both")
        return self

    @property
    def hits_any(self) -> bool:
        return 0 not in (self.next, self.percent)

    @property
    def in_words(self) -> str:
        """Such as `the next 2 requests to POST /orders`."""
        if self.percent is not None:
            which = f"{self.percent:g}% of requests"
        elif self.next is None:
            which = "every request"
        else:
            which = "the next " + ("request" if self.next == 1 else counted(self.next, "request"))
        return f"{which} to {self.aim_text}" if self.aim_text else which

    def in_brackets(self, *, brief: bool = False) -> str:
        """Such as ` (next 2, POST /orders)`, or nothing if every request is hit."""
        if self.percent is not None:
            share = f"{self.percent:g}%"
        else:
            share = "" if self.next is None else f"next {self.next:,}"
        return bracketed(share, self.aim_text, brief=brief)


def bracketed(share: str, aim: str, *, brief: bool) -> str:
    """A toggle is too narrow for a path, so the `brief` form only says that there is an aim."""
    parts = [share or (aim and "some")] if brief else [share, aim]
    return f" ({', '.join(filter(None, parts))})" if any(parts) else ""
