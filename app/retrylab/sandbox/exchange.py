"""Reading a request within bounds, and answering it in JSON."""

import hashlib
import json
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from aiohttp import web

KEPT_BODY_BYTES = 64 * 1024


class Upload(NamedTuple):
    head: bytes
    size: int
    digest: bytes

    @property
    def text(self) -> str:
        return self.head.decode(errors="replace")

    def json_object(self) -> dict[str, Any]:
        try:
            data = json.loads(self.head)
        except (ValueError, RecursionError):
            return {}
        return data if isinstance(data, dict) else {}

    def fields(self) -> dict[str, Any]:
        """Those of a JSON object, or else of a form."""
        return self.json_object() or dict(parse_qsl(self.text))


async def read_upload(request: web.Request) -> Upload:
    """Reads a body of any size, and keeps only its start."""
    head, size, digest = b"", 0, hashlib.sha256()
    async for chunk in request.content.iter_any():
        head += chunk[: KEPT_BODY_BYTES - len(head)]
        size += len(chunk)
        digest.update(chunk)
    return Upload(head, size, digest.digest())


def answer(data: object, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    return web.json_response(data, status=status, headers=headers)


def refusal(cause: str) -> web.HTTPBadRequest:
    return web.HTTPBadRequest(text=json.dumps({"error": cause}), content_type="application/json")


def whole_number(name: str, typed: str, least: int, most: int) -> int:
    text = typed.strip()
    if text.isdecimal() and len(text) < 10 and least <= int(text) <= most:
        return int(text)
    raise refusal(f"{name} must be a whole number from {least} to {most}")


def parameter(request: web.Request, name: str, default: int, most: int, least: int = 0) -> int:
    return whole_number(name, request.query.get(name, str(default)), least, most)
