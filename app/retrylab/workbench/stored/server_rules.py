"""The rules that the user has made under Your app. Each server has a rules file of its own."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from retrylab.formats.document import validate
from retrylab.formats.home import home
from retrylab.formats.names import file_name
from retrylab.formats.storage import make_folder
from retrylab.formats.units import listed
from retrylab.protocols.rules import NO_RULES, OperationRule, Rules
from retrylab.proxy.settings import ProxySettings, Upstream

SANDBOX_SERVER = "sandbox"


def server_of(settings: ProxySettings) -> str:
    """The name under which a server's rules and exploration are remembered."""
    if settings.upstream:
        return (
            SANDBOX_SERVER
            if settings.uses_sandbox
            else Upstream.parse(settings.upstream).origin.host_and_port
        )
    return settings.hosts[0] if settings.hosts else "http-proxy"


def server_file(server: str, suffix: str) -> Path:
    """The digest tells apart servers whose names give the same file name."""
    return (
        home()
        / "servers"
        / file_name(server, f"-{sha256(server.encode()).hexdigest()[:6]}{suffix}")
    )


@dataclass
class OpenedRules:
    """The rules of an opened test file. They apply only to that test's server."""

    rules: Rules = NO_RULES
    server: str = ""  # empty if a variable names it. It is then the next real one that is used

    def for_server(self, server: str) -> Rules:
        return self.rules if server == self.server else NO_RULES

    def note_use_of(self, server: str) -> None:
        if not self.server and server != SANDBOX_SERVER:
            self.server = server


class ServerRules:
    """Each method raises InputError if the file cannot be read or saved."""

    def __init__(self, server: str, opened: OpenedRules | None = None) -> None:
        """The `opened` rules count too, but are not remembered."""
        self.server = server
        self.path = server_file(server, ".rules.json")
        self._opened = opened or OpenedRules()
        self._remembered = Rules.load(self.path).operations if self.path.exists() else ()

    @property
    def rules(self) -> Rules:
        return joined(Rules(operations=self._remembered), self._opened.for_server(self.server))

    def add(self, match: str, **said: object) -> None:
        rule = validate(OperationRule, {"match": match, **said})
        if rule.accept:  # only the first entry with `accept` counts, so it repeats the others
            earlier = self.rules.for_names([match]).accept or ()
            rule = rule.model_copy(update={"accept": tuple(dict.fromkeys(earlier + rule.accept))})
        self._remember((rule, *(each for each in self._remembered if each != rule)))

    def remove(self, rule: OperationRule) -> None:
        if rule in (of_test := self._opened.for_server(self.server).operations):
            self._opened.rules = Rules(operations=tuple(e for e in of_test if e != rule))
        self._remember(tuple(each for each in self._remembered if each != rule))

    def _remember(self, operations: tuple[OperationRule, ...]) -> None:
        make_folder(self.path.parent)
        validate(Rules, {"operations": operations}).save(self.path)
        self._remembered = operations


def joined(first: Rules, second: Rules) -> Rules:
    return Rules(operations=tuple(dict.fromkeys((*first.operations, *second.operations))))


def rule_in_words(rule: OperationRule) -> str:
    said = {
        f"is called {rule.name}": rule.name,
        f"is a {'write' if rule.writes else 'read'}": rule.writes is not None,
        f"has the key {rule.key}": rule.key,
        "is ignored": rule.ignore,
        f"may have {listed(rule.accept or ['no finding'])}": rule.accept,
    }
    return f"{rule.match} {listed([text for text in said if said[text]] or ['has no rule'])}"
