"""The credentials that an operation asks for, as variables."""

import re
from dataclasses import dataclass, field

from retrylab.formats.errors import quoted
from retrylab.importers.collection import VariableSet
from retrylab.importers.names import variable_name
from retrylab.importers.openapi.references import References
from retrylab.importers.source import Fields, fields_of, rows_of, text_of
from retrylab.request.model import Auth, Pair
from retrylab.request.variables import reference


@dataclass
class Authorization:
    auth: Auth = field(default_factory=Auth)
    headers: list[Pair] = field(default_factory=list)
    query: list[str] = field(default_factory=list)
    cookies: list[str] = field(default_factory=list)


class SecuritySchemes:
    def __init__(self, document: Fields, references: References, variables: VariableSet) -> None:
        in_components = fields_of(document.get("components")).get("securitySchemes")
        self._schemes = fields_of(in_components or document.get("securityDefinitions"))
        self._default = document.get("security")
        self._references = references
        self._variables = variables

    def of(self, operation: Fields) -> Authorization:
        """The first of the operation's choices."""
        choices = rows_of(operation.get("security", self._default))
        authorization = Authorization()
        for name in next(filter(None, choices), {}):
            self._apply(name, self._references.resolve(self._schemes.get(name)), authorization)
        return authorization

    def _apply(self, name: str, scheme: Fields, authorization: Authorization) -> None:
        kind = text_of(scheme.get("scheme") or scheme.get("type")).lower()
        if text_of(scheme.get("type")).lower() == "apikey":
            key, value = text_of(scheme.get("name")), self._secret(re.sub(r"\W", "_", name))
            if scheme.get("in") == "query":
                authorization.query.append(f"{key}={value}")
            elif scheme.get("in") == "cookie":
                authorization.cookies.append(f"{key}={value}")
            else:
                authorization.headers.append(Pair(key, value))
        elif kind in ("basic", "digest"):
            # On Windows, a secret called `username` would be read from USERNAME, the user's own.
            login = {"username": self._secret("loginName"), "password": self._secret("password")}
            authorization.auth = Auth.model_validate({"kind": kind, **login})
        elif kind in ("bearer", "oauth2", "openidconnect"):
            token = self._secret("token" if kind == "bearer" else "accessToken")
            authorization.auth = Auth(kind="bearer", token=token)
        else:
            self._references.left_out.append(f"The security scheme {quoted(name)} is left out.")

    def _secret(self, name: str) -> str:
        self._variables.secret_names.add(name := variable_name(name))
        return reference(name)
