"""Recognising a pasted command, and reading it."""

import json
import re
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

from retrylab.formats.errors import InputError, coming_from
from retrylab.formats.storage import MIB, read_bounded, too_large
from retrylab.importers.curl import bash, cmd
from retrylab.importers.curl.options import Options
from retrylab.importers.curl.prompts import without_prompts
from retrylab.importers.curl.translation import Translation, chosen_url
from retrylab.importers.curl.words import FieldText, Notes, ShellCommand
from retrylab.request.model import Request
from retrylab.request.urls import split_url

LARGEST_COMMAND = MIB

# What comes along when a command is copied: comments, a code fence, a prompt, curl's own path.
_CURL = re.compile(
    r"""(?>[\s\ufeff\u200b]++|(?:\#|```|::|@?rem\s|@echo\s)[^\n]*+\n)*+
        (?P<prompt>(?:PS\ )?[A-Z]:\\[^>\n]{0,260}+>\ *+
          | (?:\[?[\w.-]{1,40}+@[^\n$%\#]{1,200}+|bash-[\d.]++)?[$%>\#\u276f]\ ++)?
        (?:/(?>[\w.-]++/)++|[A-Z]:\\(?>[\w.-]++\\)*+)?
        curl(?P<exe>\.exe)?(?=\s|\Z|[\\^]\r?\n)""",
    re.VERBOSE | re.IGNORECASE,
)
_POWERSHELL = re.compile(
    r"""(?:^|[(>]|\$\w++\ *+=)[ \t\ufeff]*+(?:Invoke-WebRequest|Invoke-RestMethod|iwr|irm)\s
        | \A[\s\ufeff]*+\$\w++\s*+=\s*+New-Object\s""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_COPY_INSTEAD = (
    "is written for PowerShell, which RetryLab cannot read; copy the request with "
    '"Copy as cURL (bash)" or "Copy as cURL (cmd)" instead'
)
_SHELL_CLUE = re.compile(
    r"""(?P<bash>'|<<|\\[ \t\r]*+\n) | (?P<cmd>\^["\s&]) | (?P<powershell>[ ]`\r?\n|[ ]-Uri[ ])
        | "(?P<content>(?>[^"\\]++|\\.)*+)"?(?P<doubled>")?""",
    re.VERBOSE | re.DOTALL,
)
_CURLY_JSON = re.compile(r"[\s\[]*+\{\s*+[\u201c\u201d]")
_CMD_IN_QUOTES = re.compile(r"\^\\\^|\^\r?\n|%[A-Z]{3}[A-Z_]*+%")


class CurlImport(NamedTuple):
    request: Request
    notes: tuple[str, ...]
    """Sentences to show: what was ignored, and every file and proxy that the request uses."""


def looks_like_command(text: str) -> bool:
    """Whether text pasted into the URL field is for `parse_curl`."""
    start = text[:LARGEST_COMMAND]
    return bool(_CURL.match(start) or _POWERSHELL.search(start))


def parse_curl(text: str, variables: Container[str] = ()) -> CurlImport:
    """A `{{name}}` in the command stays text, as for curl, unless it is among `variables`."""
    with coming_from("The command"):
        return _parse(text, variables)


def read_curl(path: Path, variables: Container[str] = ()) -> CurlImport:
    with coming_from(path):
        content = read_bounded(path, LARGEST_COMMAND)
        try:
            return _parse(content.decode(json.detect_encoding(content)), variables)
        except UnicodeDecodeError:
            raise InputError("is not UTF-8 text; save it as UTF-8") from None


def _parse(text: str, variables: Container[str]) -> CurlImport:
    if len(text) > LARGEST_COMMAND or len(raw := text.encode(errors="replace")) > LARGEST_COMMAND:
        raise too_large(LARGEST_COMMAND)
    notes = Notes()
    options = Options(_command(raw.decode(), notes), notes)
    url = chosen_url(options, notes)
    # curl could not send to {{host}}, so such a command is a template throughout.
    is_template = "{{" in split_url(url).host
    field_text = FieldText(None if is_template else variables, notes)
    return CurlImport(Translation(options, field_text, notes).request(url), notes.all())


def _command(text: str, notes: Notes) -> ShellCommand:
    start = _CURL.match(text)
    if not start:
        if not text.strip("\ufeff \t\r\n"):
            raise InputError("is empty")
        raise InputError(_COPY_INSTEAD if _POWERSHELL.search(text) else "must start with curl")
    arguments = _with_plain_line_ends(text[start.end() :])
    arguments = without_prompts(arguments, notes, had_prompt=bool(start["prompt"]))
    shell = _shell_of(arguments) or ("cmd" if start["exe"] else "bash")
    if shell == "powershell":
        raise InputError(_COPY_INSTEAD)
    split = cmd.split if shell == "cmd" else bash.split
    command = split(arguments, notes)
    if any(_CURLY_JSON.match(word) for word in command.words):
        notes.add('The JSON has curly quotes, which are sent as they are; retype them as ".')
    _note_rest(command.rest, notes)
    return command


def _with_plain_line_ends(text: str) -> str:
    """Undoes a Windows editor's line ends, but not those that a multipart body needs."""
    saved_on_windows = text.count("\r\n") == text.count("\n")
    is_multipart = "\r\ncontent-disposition:" in text.lower()
    return text.replace("\r\n", "\n") if saved_on_windows and not is_multipart else text


def _shell_of(arguments: str) -> str | None:
    for clue in _SHELL_CLUE.finditer(arguments):
        if clue["content"] is None:
            return clue.lastgroup
        if (clue["content"] and clue["doubled"]) or _CMD_IN_QUOTES.search(clue["content"]):
            return "cmd"
    return None


def _note_rest(rest: str, notes: Notes) -> None:
    if re.match(r"&[\w%]", rest):
        notes.insist("The shell ends the command at an & without quotes; put the URL in quotes.")
    elif rest.replace("```", "").strip(" \t\r\n;&"):
        notes.insist("Only the first command is imported; what follows it is ignored.")
