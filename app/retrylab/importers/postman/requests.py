"""One request of a collection: its URL, headers, body and auth."""

import mimetypes
import re
from collections.abc import Callable
from typing import Any

from retrylab.formats.errors import quoted
from retrylab.importers.source import (
    Fields,
    body_of_text,
    compact_json,
    fields_of,
    list_of,
    rows_of,
    text_of,
)
from retrylab.request.bodies import BYTES_TYPE, FORM_TYPE, JSON_TYPE, is_json_document
from retrylab.request.model import Auth, Body, Pair, Part, Redirects, Request, Tls
from retrylab.request.urls import add_to_query, join_query, split_query, split_url
from retrylab.request.variables import REFERENCE, reference

Template = Callable[[str], str]

_WITHOUT_BODY = ("GET", "COPY", "HEAD", "PURGE", "UNLOCK")
_TYPE_BY_LANGUAGE = {
    "json": JSON_TYPE,
    "xml": "application/xml",
    "html": "text/html",
    "javascript": "application/javascript",
}
_JSON_TYPE = re.compile(r"application/(?:\S+\+)?json")
_COMMENT = re.compile(r'("(?>[^"\\]++|\\.?)*+"?)|//[^\n]*?(?=\r?\n|\Z)|/\*.*?(?:\*/|\Z)', re.DOTALL)
_PATH_VARIABLE = re.compile(r"(?<=/):([^/.]++)")
_PATH_VARIABLE_NAME = re.compile(r"[A-Za-z_][\w-]*")


class RequestReader:
    """`template` turns one of Postman's texts into a field's. `known` fills in what it can."""

    def __init__(self, template: Template, known: Template, left_out: list[str]) -> None:
        self._template = template
        self._known = known
        self._left_out = left_out
        self._headers: list[Pair] = []

    def read(self, fields: Fields, auth: Fields, settings: Fields, added: list[Pair]) -> Request:
        """`settings` is the request's protocolProfileBehavior. A script `added` some headers."""
        method = self._text(fields.get("method") or "GET").strip()
        method = method if "{{" in method else method.upper()
        self._headers = self._header_rows(fields.get("header"))
        for header in added:
            self._set_header(header.name, header.value)
        url, own_auth = self._auth(auth, self._url(fields.get("url")))
        body = self._body(fields_of(fields.get("body")), method, settings)
        for name, is_off in fields_of(settings.get("disabledSystemHeaders")).items():
            if is_off and name in ("accept", "user-agent") and self._header(name) is None:
                self._set_header(name.title(), "")
        for key in ("proxy", "certificate"):
            if fields.get(key):
                self._left_out.append(f"Its {key} setting is left out.")
        if settings.get("strictSSL") is False:
            self._left_out.append("The server's certificate is not checked, as in the collection.")
        return Request(
            method=method,
            url=url,
            headers=tuple(self._headers),
            body=body,
            auth=own_auth,
            tls=Tls(verify=settings.get("strictSSL") is not False),
            follow_redirects=settings.get("followRedirects") is not False,
            redirects=_redirects(method, settings),
            encoding="postman" if body.kind == "form" or self._is_spelled_apart(url) else "usual",
        )

    def _text(self, value: object) -> str:
        return self._template(text_of(value))

    def _is_spelled_apart(self, url: str) -> bool:
        """Whether RetryLab's usual rules could make another URL of it than Postman's."""
        known = self._known(url)
        lacks_scheme = not split_url(known).scheme and not known.startswith("{{")
        query = url.partition("?")[2]
        return lacks_scheme or "{{" in query + split_url(url).userinfo or "'" in query

    def _url(self, url: object) -> str:
        fields = fields_of(url)
        if fields.get("host") or fields.get("path"):
            text = _written_out(fields)
        else:
            text = text_of(fields.get("raw") if fields else url).strip()
        rows = rows_of(fields.get("variable"))
        values = {text_of(row.get("key") or row.get("id")): row.get("value") for row in rows}
        address, mark, query = text.partition("?")

        def filled(name: re.Match[str]) -> str:
            """One with no value becomes a variable, which the import asks the user to set."""
            is_name = _PATH_VARIABLE_NAME.fullmatch(name[1])
            return text_of(values.get(name[1])) or (reference(name[1]) if is_name else name[0])

        address = _PATH_VARIABLE.sub(filled, address)
        return self._template(address + mark + query)

    def _header_rows(self, headers: object) -> list[Pair]:
        if isinstance(headers, str):
            lines = (line.partition(":") for line in headers.splitlines())
            headers = [
                {"key": name.lstrip("/ "), "value": value.strip(), "disabled": name[:2] == "//"}
                for name, _, value in lines
            ]
        return [
            Pair(self._text(row["key"]), self._text(row.get("value")), not row.get("disabled"))
            for row in rows_of(headers)
            if row.get("key")
        ]

    def _header(self, name: str) -> str | None:
        values = (row.value for row in self._headers if row.enabled and row.name.lower() == name)
        return next(values, None)

    def _set_header(self, name: str, value: str | None) -> None:
        """A row that this replaces stays, switched off."""
        self._headers = [
            Pair(row.name, row.value, False) if row.name.lower() == name.lower() else row
            for row in self._headers
        ]
        self._headers += [] if value is None else [Pair(name, value)]

    def _auth(self, auth: Fields, url: str) -> tuple[str, Auth]:
        kind = text_of(auth.get("type")).lower()
        # Version 2.1 has a list of keys and values, and 2.0 has an object.
        listed = {text_of(row.get("key")): row.get("value") for row in rows_of(auth.get(kind))}
        given = listed or fields_of(auth.get(kind))
        values = {key: self._text(value) for key, value in given.items() if value is not None}
        if kind == "bearer" and self._known(values.get("token", "")):
            self._set_header("Authorization", None)
            return url, Auth(kind="bearer", token=values["token"])
        if kind in ("basic", "digest") and (values.get("username") or values.get("password")):
            self._set_header("Authorization", None)
            login = {key: values.get(key, "") for key in ("username", "password")}
            return url, Auth.model_validate({"kind": kind, **login})
        if kind == "apikey" and values.get("key"):
            return self._api_key(values["key"], values.get("value", ""), values.get("in", ""), url)
        if kind == "oauth2":
            return self._oauth2(values, url)
        if kind not in ("", "noauth", "bearer", "apikey"):
            self._left_out.append(f"Its {quoted(kind)} auth is left out.")
        return url, Auth()

    def _api_key(self, name: str, value: str, place: str, url: str) -> tuple[str, Auth]:
        if place == "query":
            url = join_query(url, (row for row in split_query(url) if row.name != name))
        else:
            self._set_header(name, None)
        if self._known(value):
            key_in = "query" if place == "query" else "header"
            fields = {"kind": "apiKey", "key_name": name, "key_value": value, "key_in": key_in}
            return url, Auth.model_validate(fields)
        if place == "query":
            return add_to_query(url, f"{name}={value}"), Auth()
        self._set_header(name, value)
        return url, Auth()

    def _oauth2(self, values: dict[str, str], url: str) -> tuple[str, Auth]:
        token, prefix = values.get("accessToken", ""), values.get("headerPrefix", "Bearer").strip()
        if not self._known(token):
            self._left_out.append(
                "Its OAuth 2 auth is left out, because the collection holds no token. "
                "Add an OAuth 2 step before it."
            )
        elif values.get("addTokenTo") == "queryParams":
            self._set_header("Authorization", None)
            return self._api_key("access_token", token, "query", url)
        elif prefix == "Bearer":
            self._set_header("Authorization", None)
            return url, Auth(kind="bearer", token=token)
        else:
            self._set_header("Authorization", f"{prefix} {token}".strip())
        return url, Auth()

    def _body(self, fields: Fields, method: str, settings: Fields) -> Body:
        mode = text_of(fields.get("mode"))
        content = fields.get(mode)
        if not content or fields.get("disabled"):
            return Body()
        if method in _WITHOUT_BODY and not settings.get("disableBodyPruning"):
            self._left_out.append(f"Its body is left out, as Postman does for a {method}.")
            return Body()
        if mode == "raw":
            language = fields_of(fields_of(fields.get("options")).get("raw")).get("language")
            return self._raw(text_of(content), text_of(language))
        if mode in ("urlencoded", "formdata"):
            return self._form(content, is_multipart=mode == "formdata")
        if mode == "graphql":
            return self._graphql(fields_of(content))
        if mode == "file":
            return self._file(fields_of(content) or {"src": content})
        self._left_out.append(f"Its {quoted(mode)} body is left out.")
        return Body()

    def _raw(self, text: str, language: str) -> Body:
        typed = self._header("content-type")
        if language == "json" or (not language and _JSON_TYPE.match(typed or "")):
            text = _COMMENT.sub(lambda match: match[1] or "", text)
        content_type = self._usual_type(_TYPE_BY_LANGUAGE.get(language, "text/plain"))
        return body_of_text(self._template(text), content_type)

    def _usual_type(self, content_type: str) -> str:
        if (typed := self._header("content-type")) is None:
            self._set_header("Content-Type", content_type)
        return typed or content_type

    def _form(self, content: object, *, is_multipart: bool) -> Body:
        if isinstance(content, str):
            content = [{"key": row.name, "value": row.value} for row in split_query(f"?{content}")]
        parts = [part for row in rows_of(content) for part in self._parts(row)]
        if not any(part.enabled for part in parts):
            return Body(parts=tuple(parts))
        needed = "multipart/form-data" if is_multipart else FORM_TYPE
        if not (self._header("content-type") or "").startswith(needed):
            self._set_header("Content-Type", None)
        if not is_multipart:  # Postman sends the fields that share a name together
            order = {name: n for n, name in enumerate(dict.fromkeys(part.name for part in parts))}
            parts.sort(key=lambda part: order[part.name])
        return Body(kind="multipart" if is_multipart else "form", parts=tuple(parts))

    def _parts(self, row: Fields) -> list[Part]:
        name, content_type = self._text(row.get("key")), self._text(row.get("contentType"))
        common: dict[str, Any] = {"name": name, "enabled": not row.get("disabled")}
        if row.get("type") != "file":
            return [Part(**common, value=self._text(row.get("value")), content_type=content_type)]
        paths = [self._path(path) for path in list_of(row.get("src")) or [row.get("src")] if path]
        if not paths and common["enabled"]:
            self._left_out.append(
                f"The field {quoted(name)} is left out, because it names no file."
            )
        return [
            Part(
                **common,
                file=path,
                filename=self._text(row.get("fileName")) or None,
                content_type=content_type or mimetypes.guess_type(path[-20:])[0] or BYTES_TYPE,
            )
            for path in paths
        ]

    def _path(self, path: object) -> str:
        return re.sub(r"^/(?=[A-Za-z]:/)", "", self._text(path))

    def _file(self, fields: Fields) -> Body:
        if fields.get("src"):
            return Body(kind="file", file=self._path(fields["src"]))
        if fields.get("content"):
            self._usual_type("")
            return Body.raw(self._text(fields["content"]))
        self._left_out.append("Its body is left out, because it names no file.")
        return Body()

    def _graphql(self, fields: Fields) -> Body:
        members = [
            f'"{key}":{compact_json(self._text(fields[key]))}'
            for key in ("query", "operationName")
            if isinstance(fields.get(key), str)
        ]
        if variables := self._text(fields.get("variables")):
            members.append(f'"variables":{variables}')
        self._usual_type(JSON_TYPE)
        text = "{" + ",".join(members) + "}"
        # As JSON, a variable's value inside the query is escaped, as it is by Postman.
        return Body(
            kind="json" if is_json_document(REFERENCE.sub("1", text)) else "text", text=text
        )


def _written_out(url: Fields) -> str:
    host, path, login = url.get("host"), url.get("path"), fields_of(url.get("auth"))
    text = f"{text_of(url['protocol']).removesuffix('://')}://" if url.get("protocol") else ""
    if login:
        text += ":".join(text_of(login[key]) for key in ("user", "password") if key in login) + "@"
    text += ".".join(map(text_of, host)) if isinstance(host, list) else text_of(host)
    text += f":{text_of(url['port'])}" if url.get("port") else ""
    if isinstance(path, list):
        text += "/" + "/".join(text_of(fields_of(each).get("value", each)) for each in path)
    elif path:
        text += "/" + text_of(path).removeprefix("/")
    items = [_query_item(row) for row in rows_of(url.get("query")) if not row.get("disabled")]
    return text + ("?" if items else "") + "&".join(items)


def _query_item(row: Fields) -> str:
    name, value = (
        text_of(row.get(key)).replace("&", "%26").replace("#", "%23") for key in ("key", "value")
    )
    return name.replace("=", "%3D") + ("" if row.get("value") is None else f"={value}")


def _redirects(method: str, settings: Fields) -> Redirects:
    rules: dict[str, Any] = {"trusted": bool(settings.get("followAuthorizationHeader"))}
    if settings.get("followOriginalHttpMethod"):
        rules["resend_on"] = (301, 302, 303)
    elif method not in ("GET", "HEAD", "POST"):
        rules["method"] = "get"
    if type(limit := settings.get("maxRedirects")) is int:
        rules["limit"] = min(max(limit, 0), 100)
    return Redirects(**rules)
