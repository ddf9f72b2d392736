"""A request as it was typed. Nothing is checked here, so half-finished work can be kept."""

from typing import Annotated, Literal, Self

from pydantic import Field

from retrylab.formats.errors import InputError
from retrylab.formats.model import Model, Whole, omittable

BodyKind = Literal["none", "text", "json", "form", "multipart", "file", "base64"]
AuthKind = Literal["none", "bearer", "basic", "digest", "apiKey"]
ProxyKind = Literal["system", "none", "named"]


class Pair(Model):
    """A row of the header or query table."""

    name: str = ""
    value: str = ""
    enabled: bool = True

    def __init__(
        self, name: str = "", value: str = "", enabled: bool = True, **others: object
    ) -> None:
        others |= {"name": name, "value": value, "enabled": enabled}
        super().__init__(**others)

    # Keeps pydantic from sending a file's keys through the positional constructor.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @property
    def in_use(self) -> bool:
        return self.enabled and bool(self.name.strip() or self.value.strip())


class Part(Pair):
    """A form field. In a multipart body, `file` names a file to send in place of `value`."""

    file: str = ""
    filename: str | None = None
    """None sends the file's own name, and an empty one sends its content as a plain field."""
    content_type: str = ""

    @property
    def in_use(self) -> bool:
        return super().in_use or (self.enabled and bool(self.file.strip()))


class Body(Model):
    """`kind` says which field counts. The others keep what was typed in them."""

    kind: BodyKind = "none"
    text: str = ""
    """For text, json and base64 (bytes that are not UTF-8)."""
    parts: tuple[Part, ...] = ()
    """For form and multipart."""
    file: str = ""
    strip_line_breaks: bool = omittable(False)
    """Sends the file without its line breaks, as curl's `-d @file` does."""

    @classmethod
    def raw(cls, text: str) -> Self:
        return cls(kind="text", text=text)


class Auth(Model):
    kind: AuthKind = "none"
    token: str = ""
    username: str = ""
    password: str = ""
    key_name: str = "X-API-Key"
    key_value: str = ""
    key_in: Literal["header", "query"] = "header"


class Tls(Model):
    verify: bool = True
    ca_file: str = ""
    client_cert: str = ""
    """A PEM file, or a .p12 file that also holds the key and is opened by `key_password`."""
    client_key: str = ""
    key_password: str = ""


class Proxy(Model):
    kind: ProxyKind = "system"
    url: str = ""


class Redirects(Model):
    """How redirects are followed, where `follow_redirects` is on."""

    method: Literal["usual", "keep", "get"] = "usual"
    """After a 301, 302 or 303. `keep` and `get` both leave the body behind."""
    resend_on: tuple[Literal[301, 302, 303], ...] = ()
    """Statuses after which the method and the body are sent again, as after a 307."""
    trusted: bool = False
    """Credentials also go to another origin."""
    cookies: bool = False
    """A cookie that a redirect sets is sent with the requests that follow it."""
    referer: bool = False
    limit: Annotated[Whole, Field(ge=0, le=100)] = 20


class Request(Model):
    method: str = "GET"
    url: str = ""
    headers: tuple[Pair, ...] = ()
    body: Body = Body()
    auth: Auth = Auth()
    tls: Tls = Tls()
    follow_redirects: bool = False
    proxy: Proxy = Proxy()
    http2: bool = omittable(False)
    redirects: Redirects = omittable(Redirects())
    connect_to: tuple[str, ...] = omittable(())
    """Each is HOST:PORT:OTHER_HOST:OTHER_PORT, as for curl's --connect-to."""
    encoding: Literal["usual", "postman"] = omittable("usual")
    """Postman puts a variable into a URL as it is, and writes a form's spaces as %20."""


def parse_header(line: str) -> Pair:
    name, colon, value = line.partition(":")
    if not colon or not name.strip():
        # The line is not shown: it may be a bare token.
        raise InputError("must be a name, a colon and a value, such as 'Accept: text/plain'")
    return Pair(name.strip(), value.strip())
