"""The local files and the hosts that requests name, to show before their first run."""

from collections.abc import Iterable, Iterator, Mapping

from retrylab.importers.postman.templates import resolved
from retrylab.request.model import Request
from retrylab.request.urls import split_url


def files_named(requests: Iterable[Request], values: Mapping[str, str]) -> tuple[str, ...]:
    names = (name.strip() for request in requests for name in _files_of(request))
    return tuple(dict.fromkeys(resolved(name, values) for name in names if name))


def hosts_named(requests: Iterable[Request], values: Mapping[str, str]) -> tuple[str, ...]:
    """A host that depends on a variable without a value is given as that reference."""
    urls = (resolved(url, values) for each in requests for url in (each.url, each.proxy.url))
    return tuple(dict.fromkeys(filter(None, (split_url(url.strip()).host for url in urls))))


def _files_of(request: Request) -> Iterator[str]:
    yield from (request.body.file, request.tls.ca_file)
    yield from (request.tls.client_cert, request.tls.client_key)
    yield from (part.file for part in request.body.parts if part.enabled)
