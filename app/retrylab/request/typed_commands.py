"""Masking a command, such as curl's, that was typed where a URL belongs.

The command may be half typed, so it is not parsed. A word stays only if it is known to be harmless.
"""

import re
from typing import Protocol

from retrylab.masking import is_credential

_COMMAND = re.compile(
    r"(?:^|[\s/\\])(?:curl|wget|https?|xh|iwr|irm|invoke-\w++)(?:\.exe)?\s|\s--?[A-Za-z]", re.I
)
_WORD = re.compile(r"""(?>'[^']*+'?|"(?>[^"\\]++|\\.?)*+"?|\\.?|[^\s'"\\]++)++""", re.DOTALL)
_PROGRAM = re.compile(r"[$>%\\^]|(?:\S*[/\\])?(?:curl|wget|https?|xh)(?:\.exe)?", re.IGNORECASE)
_OPTION = re.compile(r"--[a-z0-9.-]++=?|-[sSLkvifgG]*+[A-Za-z]?")
_QUOTED = re.compile(r"""(\$?['"]?)(.*?)(['"]?)""", re.DOTALL)
_HARMLESS = frozenset({"X", "request", "o", "output", "m", "max-time", "A", "user-agent"})
_DATA = frozenset({"d", "data", "data-raw", "data-binary", "data-ascii", "json"})
_FIELDS = frozenset({"F", "form", "form-string", "data-urlencode", "url-query"})
_LOGINS = frozenset({"u", "user", "U", "proxy-user", "b", "cookie", "oauth2-bearer", "pass"})


class TextMasker(Protocol):
    def text(self, text: str) -> str: ...
    def url(self, url: str) -> str: ...
    def header(self, name: str, value: str) -> str: ...
    def whole(self, value: str) -> str: ...


def is_typed_command(url: str) -> bool:
    return bool(_COMMAND.search(url.strip()))


def masked_command(command: str, masker: TextMasker) -> str:
    option = ""

    def masked(match: re.Match[str]) -> str:
        nonlocal option
        word, flag = match[0], ""
        if _PROGRAM.fullmatch(word[:300]) and option not in _LOGINS:
            return word
        if option not in _LOGINS and (start := _OPTION.match(word)):
            flag, word = start[0], word[start.end() :]
            option = flag.strip("-=") if flag.startswith("--") else flag[-1]
            if not word:
                return flag
        opening, value, closing = _QUOTED.fullmatch(word).groups()  # type: ignore[union-attr]
        value, option = _masked_value(option, value, masker), ""
        return flag + opening + value + closing

    return _WORD.sub(masked, command)


def _masked_value(option: str, value: str, masker: TextMasker) -> str:
    # Quoting inside the word could hide a credential's name or end its value early.
    if option in _LOGINS or "^" in value or "'" in value:
        return masker.whole(value)
    if option in ("H", "header"):
        name, colon, content = value.partition(":")
        return name + colon + masker.header(name, content) if colon else masker.whole(value)
    name, equals, content = value.partition("=")
    if option in _FIELDS and is_credential(name):
        return name + equals + masker.whole(content)
    if option in _HARMLESS | _DATA | _FIELDS:
        return masker.text(value)
    return masker.url(value) if "://" in value or value.startswith("{{") else masker.whole(value)
