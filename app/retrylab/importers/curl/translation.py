"""From curl's options to the request that curl would send."""

import re
from pathlib import PureWindowsPath

from retrylab.formats.errors import InputError
from retrylab.importers.curl.options import Options
from retrylab.importers.curl.payload import Payload, local_file, url_encoded
from retrylab.importers.curl.routing import connect_to_of, proxy_of, redirects_of
from retrylab.importers.curl.words import RAW_BYTE, FieldText, Notes
from retrylab.request.bodies import FORM_TYPE, JSON_TYPE
from retrylab.request.headers import LEFT_OUT_WHEN_EMPTY, Header, value_of
from retrylab.request.model import Auth, Body, Pair, Redirects, Request, Tls
from retrylab.request.urls import add_to_query, percent_encoded, split_url

_FOLLOWING = ("location", "location-trusted", "follow")
_NO_COOKIE_FILE = ("", "/dev/null", "NUL", "nul")
_OTHER_MULTIPART = ("multipart/related", "multipart/mixed", "multipart/alternative")
_GLOB = re.compile(r"(?<![\\{])\{[^{}]*+\}|(?<!\\)\[\w++-\w++(?::\d++)?\]")
_CERTIFICATE = re.compile(r"((?:[A-Za-z]:[\\/])?(?>\\.?|[^:\\]++)*+):?(.*)", re.DOTALL)


def chosen_url(options: Options, notes: Notes) -> str:
    urls = [url for url in options.values("url") if url.strip()]
    if not urls:
        raise InputError("has no URL")
    if len(urls) > 1:
        notes.add("The command has more than one URL, or a value without quotes; one URL is used.")
    # The value of an unknown option can come first, and look like a host.
    return next((url for url in urls if "://" in url), urls[0]).strip()


class Translation:
    def __init__(self, options: Options, text: FieldText, notes: Notes) -> None:
        self._options = options
        self._text = text
        self._notes = notes
        self._payload = Payload(options, text, notes)
        self._data_in_query = options.is_on("get") and bool(self._payload.data)
        # Also `-H 'Name:'`, which has no value, keeps curl from adding that header itself.
        lines = options.values("header")
        self._typed_names = {line.partition(":")[0].strip(" ;").lower() for line in lines}

    def request(self, url: str) -> Request:
        options = self._options
        headers = self._headers()
        content_type = value_of(headers, "content-type") or ""
        method, url = self._method(), self._text(self._url(url))
        body = Body() if self._data_in_query else self._payload.body(content_type)
        follows = (
            options.is_on(switches[-1][0]) if (switches := options.each(*_FOLLOWING)) else False
        )
        self._refuse_what_would_differ(url, content_type, has_body=body.kind != "none")
        redirects = redirects_of(options, method, has_body=body.kind != "none")
        return Request(
            method=method,
            url=url,
            headers=tuple(Pair(self._text(name), self._text(value)) for name, value in headers),
            body=body,
            auth=Auth() if "authorization" in self._typed_names else self._auth(),
            tls=self._tls(),
            follow_redirects=follows,
            redirects=redirects if follows else Redirects(),
            proxy=proxy_of(options, url, self._text, self._notes),
            connect_to=connect_to_of(options, url, self._text, self._notes),
            # Over plain HTTP, curl only offers to upgrade, and few servers accept.
            http2=options.is_on("http2") and not url.lower().startswith("http://"),
        )

    def _refuse_what_would_differ(self, url: str, content_type: str, *, has_body: bool) -> None:
        options, cause = self._options, ""
        if has_body and options.last("range"):
            cause = "uses -r with a body; write the Content-Range header yourself"
        elif self._payload.form and content_type.lower().startswith(_OTHER_MULTIPART):
            cause = "uses -F with another kind of multipart than form-data, which RetryLab lacks"
        elif any(field == "=)" for field in options.values("form")):
            cause = "nests parts in a -F field, which RetryLab cannot send"
        elif options.is_on("proxytunnel") and options.last("proxy") and url.startswith("http:"):
            cause = "uses -p, but RetryLab opens a tunnel only for an https URL"
        if cause:
            raise InputError(cause)

    def _method(self) -> str:
        if method := self._options.last("request"):
            if method != method.upper():
                self._notes.add("The method is sent in capitals.")
            return self._text(method).upper()
        if self._options.is_on("head"):
            if self._payload.form or (self._payload.data and not self._data_in_query):
                raise InputError("mixes -I with a body, which curl refuses")
            return "HEAD"
        if self._payload.upload:
            return "PUT"
        has_body = self._payload.form or (self._payload.data and not self._data_in_query)
        return "POST" if has_body else "GET"

    def _url(self, url: str) -> str:
        if not self._options.is_on("globoff"):
            if _GLOB.search(url):
                raise InputError(
                    "has {} or [] in its URL, which curl expands; add -g to send them as they are"
                )
            url = re.sub(r"\\([][{}])", r"\1", url)
        if not split_url(url).scheme and not url.startswith(("{{", "\ud800")):
            url = f"{self._options.last('proto-default') or 'http'}://{url}"
        typed = split_url(url)
        if self._options.is_on("path-as-is") and re.search(r"/\.\.?(?:[/?]|$)", typed.rest):
            raise InputError("uses --path-as-is, but RetryLab cannot send /./ or /../ in a path")
        if "authorization" in self._typed_names:
            url = typed.scheme + typed.host + typed.rest
        if self._payload.upload:
            url = _with_file_name(url, self._text(self._payload.upload))
        items = [self._payload.joined_data()] if self._data_in_query else []
        items += (
            item[1:] if item.startswith("+") else url_encoded(item)
            for item in self._options.values("url-query")
        )
        url = add_to_query(url, "&".join(items)) if any(items) else url
        return RAW_BYTE.sub(lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", url)

    def _headers(self) -> list[Header]:
        typed = [
            header for line in self._options.values("header") if (header := self._header(line))
        ]
        implied = self._implied_headers().items()
        return typed + [
            (name, value) for name, value in implied if name.lower() not in self._typed_names
        ]

    def _header(self, line: str) -> Header | None:
        name, colon, value = (piece.strip() for piece in line.partition(":"))
        if line.startswith("@"):
            raise InputError("uses -H @file, but RetryLab does not read that file; paste it in")
        if colon and not value and name.lower() == "host":
            raise InputError("removes the Host header, without which RetryLab cannot send")
        if not colon and name.endswith(";"):
            if name[:-1].lower() in LEFT_OUT_WHEN_EMPTY:
                self._notes.add(f"An empty {name[:-1]} header is left out.")
            return name[:-1], ""
        if not colon or not name:
            self._notes.add("A header that is not of the form 'Name: value' is left out.")
        elif name.lower() == "content-length":
            self._notes.add("Content-Length is worked out from the body.")
        elif value or name.lower() in LEFT_OUT_WHEN_EMPTY:
            return name, value
        return None

    def _implied_headers(self) -> dict[str, str]:
        options = self._options
        headers = {}
        if (agent := options.last("user-agent")) is not None:
            headers["User-Agent"] = agent
        if referer := (options.last("referer") or "").removesuffix(";auto"):
            headers["Referer"] = referer
        if byte_range := options.last("range"):
            headers["Range"] = f"bytes={byte_range}{'' if '-' in byte_range else '-'}"
        if cookies := self._cookies():
            headers["Cookie"] = cookies
        if options.is_on("compressed"):
            headers["Accept-Encoding"] = "deflate, gzip"
        if options.last("json") is not None:
            headers |= {"Content-Type": JSON_TYPE, "Accept": JSON_TYPE}
        elif self._payload.data and not self._data_in_query:
            headers["Content-Type"] = FORM_TYPE
        elif self._payload.upload:
            headers["Content-Type"] = ""
        return headers

    def _cookies(self) -> str:
        cookies = self._options.values("cookie")
        if any("=" not in cookie and cookie not in _NO_COOKIE_FILE for cookie in cookies):
            raise InputError(
                "uses -b with a cookie file, which RetryLab does not read; use -b 'name=value'"
            )
        return "; ".join(cookie for cookie in cookies if "=" in cookie)

    def _auth(self) -> Auth:
        if token := self._options.last("oauth2-bearer"):
            return Auth(kind="bearer", token=self._text(token))
        if not (login := self._options.last("user")):
            return Auth()
        username, colon, password = login.partition(":")
        if not colon:
            self._notes.add("-u has no password, which curl would ask for; it became {{password}}.")
        return Auth(
            kind="digest" if self._options.is_on("digest") else "basic",
            username=self._text(username),
            password=self._text(password) if colon else "{{password}}",
        )

    def _tls(self) -> Tls:
        options = self._options
        [(certificate, password), *_] = _CERTIFICATE.findall(options.last("cert") or "")
        if options.is_on("insecure"):
            self._notes.insist("The server's certificate is not checked.")
        return Tls(
            verify=not options.is_on("insecure"),
            ca_file=self._tls_file(options.last("cacert")),
            client_cert=self._tls_file(re.sub(r"\\([:\\])", r"\1", certificate)),
            client_key=self._tls_file(options.last("key")),
            key_password=self._text(options.last("pass") or password),
        )

    def _tls_file(self, name: str | None) -> str:
        return local_file(self._text(name), "sets up TLS with", self._notes) if name else ""


def _with_file_name(url: str, file: str) -> str:
    """-T adds the file's name to a URL that names none."""
    typed = split_url(url)
    path, mark, query = typed.rest.partition("?")
    if path and not path.endswith("/"):
        return url
    name = percent_encoded(PureWindowsPath(file).name)
    return "".join((*typed[:3], path or "/", name, mark, query))
