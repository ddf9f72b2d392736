"""A field for a command line."""

import re
import shlex
import sys

from retrylab.formats.errors import InputError
from retrylab.gui.widgets.basics import describe
from retrylab.gui.widgets.inputs import Field


def command_field(placeholder: str, help_text: str) -> Field[list[str]]:
    field = Field(_words, shlex.join)
    field.setPlaceholderText(placeholder)
    describe(field, "Command", f"{help_text} It finds the proxy's address in RETRYLAB_URL.")
    return field


def _words(typed: str) -> list[str]:
    """As a shell splits them, but that a backslash on Windows is part of a path."""
    if sys.platform == "win32":
        typed = re.sub(r"'[^']*'|\"[^\"]*\"|\\", _with_backslashes_kept, typed)
    try:
        return shlex.split(typed)
    except ValueError:
        raise InputError("has a quote that is not closed", "command") from None


def _with_backslashes_kept(match: re.Match[str]) -> str:
    return match[0] if match[0].startswith("'") else match[0].replace("\\", "\\\\")
