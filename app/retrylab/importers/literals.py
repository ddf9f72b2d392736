"""Replacing the credentials that are written out in a request with secret variables."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from urllib.parse import unquote_plus

from retrylab.importers.names import variable_name
from retrylab.masking import ANY_MASK, DISTINCTIVE_LENGTH, MASK, is_credential_parameter, is_masked
from retrylab.masking.learning import AUTH_SCHEME
from retrylab.masking.masker import URL_HEADERS
from retrylab.masking.spans import Found
from retrylab.request.masking import (
    credential_parts,
    has_literal_text,
    literal_credentials,
    secrets_in,
    without_secrets,
)
from retrylab.request.model import Auth, Body, Pair, Request
from retrylab.request.variables import REFERENCE, reference

Decode = Callable[[str], str]

_BETWEEN_REFERENCES = re.compile(r"(\{\{[^{}]*+\}\})")
_NAME = re.compile(r"[A-Za-z][\w.-]*+")
_NAME_BEFORE = re.compile(r"""([A-Za-z][\w-]*+)(?:["']?\s*+[:=>]|/)[\s\["']*+(?:[a-z_]+_)?$""")
_MOST_KNOWN = 1_000


class SecretExtractor:
    """One value gets one name, however many requests hold it."""

    def __init__(self, taken_names: Iterable[str] = ()) -> None:
        self.values: dict[str, str] = {}
        """By the new variable's name. A value that the source had already masked is empty."""
        self._taken = {name.casefold() for name in taken_names}
        self._names: dict[str, str] = {}
        self._counts: dict[str, int] = {}
        self._known: dict[str, None] = {}

    def learn(self, secrets: Iterable[str]) -> None:
        """These values are also replaced where they stand under an ordinary name."""
        for secret in secrets:
            # A password such as "password" is also a word, in a path for example.
            is_distinctive = len(secret) >= DISTINCTIVE_LENGTH and not secret.isalpha()
            if is_distinctive and "{{" not in secret and len(self._known) < _MOST_KNOWN:
                self._known[secret] = None

    def request(self, request: Request) -> Request:
        self.learn(secrets_in(request))
        in_url = str if request.encoding == "postman" else unquote_plus
        key_password = self._whole("keyPassword", request.tls.key_password)
        proxy_url = self._text(request.proxy.url, unquote_plus, is_url=True)
        return request.model_copy(
            update={
                "auth": self._auth(request.auth),
                "url": self._text(request.url, in_url, is_url=True),
                "headers": tuple(map(self._header, request.headers)),
                "body": self._body(request.body),
                "tls": request.tls.model_copy(update={"key_password": key_password}),
                "proxy": request.proxy.model_copy(update={"url": proxy_url}),
            }
        )

    def _auth(self, auth: Auth) -> Auth:
        login, hint = ("password", "password") if auth.password else ("username", "loginName")
        names = {"token": "token", "key_value": "apiKey", login: hint}
        return auth.model_copy(
            update={field: self._whole(name, getattr(auth, field)) for field, name in names.items()}
        )

    def _header(self, header: Pair) -> Pair:
        name, value = header.name.strip(), header.value
        if not is_credential_parameter(name):
            value = self._text(value, str, is_url=name.lower() in URL_HEADERS)
        elif name.lower() == "cookie" and "{{" in value:
            cookies = (cookie.partition("=") for cookie in value.split(";"))
            value = ";".join(key + sign + self._whole(key, text) for key, sign, text in cookies)
        else:
            scheme = match[0] if (match := AUTH_SCHEME.match(value)) else ""
            is_token = name.lower() == "authorization" and scheme.strip().lower() != "basic"
            value = scheme + self._whole("token" if is_token else name, value[len(scheme) :])
        return Pair(header.name, value, header.enabled)

    def _body(self, body: Body) -> Body:
        if body.kind == "base64":
            is_safe = without_secrets(Request(body=body)).body == body
            return body if is_safe else Body(kind="base64", text=self._whole("body", body.text))
        credentials = set(credential_parts(body))
        values = (
            self._whole(part.name, part.value)
            if part in credentials
            else self._text(part.value, str)
            for part in body.parts
        )
        parts = tuple(
            part.model_copy(update={"value": value})
            for part, value in zip(body.parts, values, strict=True)
        )
        text = self._text(body.text, _json_unescaped if body.kind == "json" else str)
        return body.model_copy(update={"text": text, "parts": parts})

    def _text(self, text: str, decode: Decode, *, is_url: bool = False) -> str:
        """`decode` undoes what filling the variable in will do to its value."""
        pieces, done = [], 0
        found = [*literal_credentials(text, is_url=is_url), *self._known_in(text)]
        for each in sorted(found, key=lambda each: (each.start, -each.end)):
            if each.start >= done:
                replaced = self._whole(_name_of(text, each), text[each.start : each.end], decode)
                pieces += [text[done : each.start], replaced]
                done = each.end
        return "".join(pieces) + text[done:]

    def _known_in(self, text: str) -> list[Found]:
        secrets = [*(each for each in self._known if each in text), *set(ANY_MASK.findall(text))]
        blanked = REFERENCE.sub(lambda match: "\0" * len(match[0]), text) if secrets else ""
        return [
            Found(*match.span())
            for secret in secrets
            for match in re.finditer(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", blanked)
        ]

    def _whole(self, name: str, template: str, decode: Decode = str) -> str:
        if not has_literal_text(template):
            return template
        if "{{" not in template or "\\{{" in template:
            return reference(self._name_for(name, decode(template.replace("\\{{", "{{"))))
        scheme = match[0] if (match := AUTH_SCHEME.match(template)) else ""
        pieces = _BETWEEN_REFERENCES.split(template[len(scheme) :])
        return scheme + "".join(
            piece
            if REFERENCE.fullmatch(piece) or not any(map(str.isalnum, piece))
            else reference(self._name_for(name, decode(piece)))
            for piece in pieces
        )

    def _name_for(self, hint: str, value: str) -> str:
        key = hint if MASK in value else value
        if key not in self._names:
            # Only such a name can be set in every shell.
            stem = name = variable_name(re.sub(r"\W+", "_", hint).strip("_")[:60] or "secret")
            while name.casefold() in self._taken:
                self._counts[stem] = self._counts.get(stem, 1) + 1
                name = f"{stem}_{self._counts[stem]}"
            self._taken.add(name.casefold())
            self._names[key] = name
            self.values[name] = "" if is_masked(value) else value
        return self._names[key]


def _name_of(text: str, found: Found) -> str:
    name = _NAME.match(text, found.name_start) if found.name_start >= 0 else None
    before = _NAME_BEFORE.search(text, max(0, found.start - 80), found.start)
    return name[0].rpartition(".")[2] if name else before[1] if before else "secret"


def _json_unescaped(value: str) -> str:
    with suppress(ValueError):
        return str(json.loads(f'"{value}"'))
    return value
