"""Writing a request as a curl command."""

import base64
import re
from collections.abc import Iterator
from typing import Literal
from uuid import uuid4

from retrylab.formats.errors import InputError
from retrylab.importers.curl import bash, cmd
from retrylab.masking import MASK
from retrylab.request.bodies import form_text, usual_type
from retrylab.request.filling import fill_request, map_texts, variables_used
from retrylab.request.headers import LEFT_OUT_WHEN_EMPTY
from retrylab.request.masking import without_secrets
from retrylab.request.model import Body, Part, Redirects, Request
from retrylab.request.urls import add_to_query, percent_encoded, split_url, usual_scheme
from retrylab.request.variables import Variables, names_in, reference

Shell = Literal["bash", "cmd"]
Line = tuple[str, ...]


def to_curl(
    request: Request,
    variables: Variables = Variables(),  # noqa: B008 - frozen
    *,
    shell: Shell = "bash",
    reveal_secrets: bool = False,
) -> str:
    """Variables are filled in, and one that has no value stays as `{{name}}`."""
    filled = _filled(request, variables, reveal_secrets)
    if not reveal_secrets:
        filled = without_secrets(filled, variables.secret_values)
    quote, line_end = (cmd.quote, " ^\n  ") if shell == "cmd" else (bash.quote, " \\\n  ")
    return "curl " + line_end.join(" ".join(map(quote, line)) for line in _lines(filled))


def _filled(request: Request, variables: Variables, reveal_secrets: bool) -> Request:
    # Stand-ins of plain letters and digits pass through filling without being encoded or refused.
    prefix = uuid4().hex
    used = (*variables_used(request), *names_in(variables.values.values()))
    undefined = [name for name in dict.fromkeys(used) if name not in variables.values]
    shown = [MASK, *map(reference, undefined)]
    stand_ins = {name: f"{prefix}{index}x" for index, name in enumerate(undefined, start=1)}
    if not reveal_secrets:
        stand_ins |= dict.fromkeys(variables.secret_names, f"{prefix}0x")
    filled = fill_request(
        map_texts(request, lambda _, text: text.replace(MASK, f"{prefix}0x")),
        Variables({**variables.values, **stand_ins}, variables.secret_names),
        str(uuid4()),
    )
    stand_in = re.compile(rf"{prefix}(\d+)x")
    return map_texts(filled, lambda _, text: stand_in.sub(lambda mark: shown[int(mark[1])], text))


def _lines(request: Request) -> Iterator[Line]:
    url = _url(request)
    yield ("--url", url) if url.startswith("-") else (url,)
    if re.search(r"[][{}]", url):
        yield ("--globoff",)
    method = request.method.strip().upper()
    keeps_method = request.redirects.method == "keep"
    if method == "HEAD" and request.body.kind == "none":
        yield ("--head",)
    elif method != ("GET" if request.body.kind == "none" else "POST") or keeps_method:
        yield "-X", method
    yield from (("-H", header) for header in _headers(request))
    if request.auth.kind == "digest":
        yield ("--digest",)
    if request.auth.kind in ("basic", "digest"):
        yield "-u", f"{request.auth.username}:{request.auth.password}"
    yield from _body(request.body, request.encoding)
    yield from _connection(request)


def _url(request: Request) -> str:
    url, auth = request.url.strip(), request.auth
    if not url:
        raise InputError("is empty", "url")
    typed = split_url(url)
    if not typed.scheme and not url.startswith("{{"):
        url = f"{usual_scheme(typed.host)}://{url}"
    if auth.kind == "apiKey" and auth.key_in == "query":
        value = MASK if auth.key_value == MASK else percent_encoded(auth.key_value.strip())
        url = add_to_query(url, f"{percent_encoded(auth.key_name.strip())}={value}")
    *start, rest = split_url(url)
    return "".join(start) + re.sub(r"[^!-~]+", lambda match: percent_encoded(match[0]), rest)


def _headers(request: Request) -> Iterator[str]:
    headers = [(row.name.strip(), row.value.strip()) for row in request.headers if row.enabled]
    auth, body = request.auth, request.body
    if auth.kind == "bearer":
        token = re.sub(r"(?i)^bearer\s+", "", auth.token.strip())
        headers.append(("Authorization", f"Bearer {token}"))
    elif auth.kind == "apiKey" and auth.key_in == "header":
        headers.append((auth.key_name.strip(), auth.key_value.strip()))
    has_type = any(name.lower() == "content-type" for name, _ in headers)
    if not has_type and body.kind not in ("none", "multipart", "form"):
        headers.append(("Content-Type", usual_type(body)))
    for name, value in headers:
        if name.startswith("@"):
            raise InputError("has '@' in a name, which a header's name cannot hold", "headers")
        if name.lower() != "content-length":
            ending = ":" if name.lower() in LEFT_OUT_WHEN_EMPTY else ";"
            yield f"{name}: {value}" if value else name + ending


def _body(body: Body, encoding: str) -> Iterator[Line]:
    parts = [part for part in body.parts if part.enabled]
    if body.kind in ("text", "json"):
        yield "--data-raw", body.text
    elif body.kind == "form":
        encoded = form_text(body.parts, encoding)
        yield "--data-raw", encoded.replace(percent_encoded(MASK), MASK)
    elif body.kind == "multipart":
        yield from map(_part, parts)
    elif body.kind == "file":
        yield (
            "--data" if body.strip_line_breaks else "--data-binary",
            "@" + body.file.strip().strip('"'),
        )
    elif body.kind == "base64":
        try:
            yield "--data-raw", base64.b64decode(body.text).decode(errors="surrogateescape")
        except ValueError:
            raise InputError("is not valid base64", "body") from None


def _part(part: Part) -> Line:
    if "=" in part.name:
        raise InputError("has = in a field's name, which curl cannot send", "body")
    file = part.file.strip().strip('"')
    if not (file or part.content_type or part.filename):
        return "--form-string", f"{part.name}={part.value}"
    source = "" if not file else "<" if part.filename == "" else "@"
    field = f"{part.name}={source}{_form_quoted(file or part.value)}"
    if part.filename:
        field += f";filename={_form_quoted(part.filename)}"
    return "-F", field + (f";type={part.content_type}" if part.content_type else "")


def _form_quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


def _redirects(rules: Redirects) -> Iterator[Line]:
    yield ("--location-trusted" if rules.trusted else "--location",)
    yield from ((f"--post{status}",) for status in rules.resend_on)
    if rules.cookies:
        yield "--cookie", ""
    if rules.referer:
        yield "--referer", ";auto"
    if rules.limit != Redirects().limit:
        yield "--max-redirs", str(rules.limit)


def _connection(request: Request) -> Iterator[Line]:
    tls = request.tls
    if request.follow_redirects:
        yield from _redirects(request.redirects)
    yield from (("--connect-to", rule) for rule in request.connect_to)
    if request.http2:
        yield ("--http2",)
    if not tls.verify:
        yield ("--insecure",)
    settings = {
        "--cacert": tls.ca_file,
        "--cert": re.sub(r"(?<!^[A-Za-z]):", r"\\:", tls.client_cert),
        "--key": tls.client_key,
        "--pass": tls.key_password,
        "--proxy": request.proxy.url,
        "--noproxy": "*" if request.proxy.kind == "none" else "",
    }
    yield from ((option, value) for option, value in settings.items() if value)
