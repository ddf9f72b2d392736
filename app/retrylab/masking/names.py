"""Which names mark a credential."""

import re
from functools import lru_cache
from typing import NamedTuple

LONGEST_NAME = 100

# Every credential's name holds one of these, so a text is searched for them and nothing else.
STEMS = (
    "pass", "pw", "secret", "token", "key", "auth", "cred", "cookie", "sess", "sig", "jwt",
    "bearer", "otp", "pin", "srf", "cv", "csc", "sid", "assertion", "verifier", "code", "saml",
    "ticket", "access", "refresh", "wresult", "psw", "hmac", "mnemonic", "phrase", "seed", "words",
    "number", "cardn", "card_n", "ccnum", "cc_num", "mfa", "2fa", "answer", "contrase", "senha",
    "kennwort", "wachtwoord",
)  # fmt: skip
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_CREDENTIAL = re.compile(
    r"(?:pass ?(?:words?|wd|phrase|code)|secrets?|token|credentials?|authori[sz]ation|cookies?"
    r"|signature|sess(?:ion)? ?id|jwt|[cx]srf"
    r"|(?:api|access|secret|private|subscription|client|app|application|auth|licen[cs]e|master"
    r"|signing|encryption|consumer|account|shared|service|admin|session) ?keys?)\b"
    r"|\b(?:pwd|bearer|t?otp|cv[vc]|authentication)\b"
    r"|\b(?:pass|auth|creds|session|sid|sig|pin|assertion|code verifier|(?:auth|pin) code)$"
)
_HARMLESS = re.compile(
    r"idempoten|^access control |\b(?:page|next|continuation|pagination|sync) token$"
    r"|^(?:has|is|use) |\b(?:type|count|length|ur[li]|endpoint|expires|expiry|in|at|ttl|name"
    r"|methods?|policy|required|enabled|supported|version|algorithm|status|ratio|limit|file|path)$"
)
_HARMLESS_KEY = re.compile(
    r"idempoten|dedup|\b(?:request|operation|transaction|retry|correlation|sort|partition|row"
    r"|primary|cache|surrogate|public|socket|websocket|object|routing|project|issue) key$"
)
_LIKELY = re.compile(
    r"\b(?:saml ?(?:response|request|art|assertion)|wresult|oauth verifier|jwts|signatures|otps"
    r"|pass ?(?:codes|phrases)|session ids|assertions|ps?w|pswd|hmac|mnemonic"
    r"|(?:auth|login|sso) ?ticket|oob ?code"
    r"|(?:recovery|backup|device|verification|verify|mfa|fa|factor|sms|reset|login|oauth|security"
    r"|access|one ?time|authenticator|activation|unlock) ?codes?"
    r"|(?:recovery|backup|seed|secret|wallet) ?(?:phrase|words|seed)|recovery ?key"
    r"|(?:card|cc) ?(?:number|num|no)|csc|cvn|security ?answer|app ?check|d ?po ?p"
    r"|passwort|kennwort|wachtwoord|senha|contrase(?:na| a)?|mot ?de ?passe)$"
)
# Language models and rate limits count tokens of another kind.
_COUNTED_TOKENS = re.compile(
    r"\b(?:max|min|num|n|total|prompt|completion|input|output|cached|reasoning|used|remaining"
    r"|limit|ratelimit|budget|audio|text|page)\b"
)
_DEPENDS_ON_VALUE = frozenset({"code", "ticket", "access", "refresh"})
_ONE_TIME_CODE = re.compile(r"(?:(?:confirm\w*|email|phone|challenge|user) ?)?code$|m?fa$")
# `ServiceSid` is the ID of a service, and AWS's `ClientToken` is an idempotency key.
_HARMLESS_SPELLING = re.compile(
    r"(?<=[a-z])(?<!ession)(?<![Aa]uth)Sid$|(?:account|service|message|call)_sid$"
    r"|^Client(?:Request)?Token$|(?i:amzn-client-token)"
)


class NameMeaning(NamedTuple):
    in_body: bool
    in_header_or_query: bool
    is_certain: bool
    """False for a name that usually, but not always, holds a credential."""
    depends_on_value: bool
    """`code` is an OAuth code in one place, and an error's code in another."""
    may_count: bool
    """A number under this name is a count."""
    may_be_one_time_code: bool
    """A few digits under this name may be a code that the user was sent."""

    @property
    def matters(self) -> bool:
        return self.in_header_or_query or self.depends_on_value or self.may_be_one_time_code


def is_credential(name: str) -> bool:
    """Whether a body field or a variable with this name holds a credential."""
    return meaning_of(name[-LONGEST_NAME:]).in_body


def is_credential_parameter(name: str) -> bool:
    """For headers and queries, where `key` and `X-Acme-Key` are credentials too."""
    return meaning_of(name[-LONGEST_NAME:]).in_header_or_query


@lru_cache(maxsize=4096)
def meaning_of(name: str) -> NameMeaning:
    words = " ".join(_WORD.findall(name)).lower()
    harmless = bool(_HARMLESS.search(words) or _HARMLESS_SPELLING.search(name))
    named = not harmless and bool(_CREDENTIAL.search(words))
    key = f" {words}".endswith(" key") and not _HARMLESS_KEY.search(words)
    tokens = words.endswith("tokens") and not _COUNTED_TOKENS.search(words)
    in_body = named or (not harmless and (tokens or bool(_LIKELY.search(words))))
    return NameMeaning(
        in_body,
        in_body or key,
        named or key,
        words in _DEPENDS_ON_VALUE,
        tokens,
        bool(_ONE_TIME_CODE.match(words)),
    )
