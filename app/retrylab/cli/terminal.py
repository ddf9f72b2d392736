"""Writing to a reader at a terminal, and asking them."""

import signal
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING

import typer

from retrylab.formats.errors import InputError, Problem
from retrylab.runtime.console import is_terminal

if TYPE_CHECKING:
    from rich.text import Text

INTERRUPTED = 128 + signal.SIGINT


def printable(text: str) -> str:
    """A server's or a file's text must not steer the terminal."""
    return "".join(each if each.isprintable() or _is_spacing(each) else "?" for each in text)


def _is_spacing(character: str) -> bool:
    """A no-break space or its like, a soft hyphen, or a joiner, as in emoji and Persian."""
    return unicodedata.category(character) == "Zs" or character in "\xad\u200c\u200d"


@contextmanager
def printable_errors() -> Iterator[None]:
    """For errors that quote a command's output."""
    try:
        yield
    except InputError as error:
        error.problems = [
            Problem(field, "\n".join(map(printable, cause.splitlines())))
            for field, cause in error.problems
        ]
        raise


def plain(text: str, style: str = "") -> "Text":
    """For rich, which would read markup in a bare string."""
    from rich.text import Text

    return Text(printable(text), style)


def note(text: str) -> None:
    typer.echo(f"note: {printable(text)}", err=True)


def ask_to_agree(warning: str) -> None:
    if not can_ask():
        raise InputError(f"{warning} Add --yes if you may load that server.")
    with _asking():
        if not typer.confirm(f"{warning} Go on?", err=True):
            raise InputError("Nothing was sent.")


def ask_for_secret(name: str) -> str:
    """Empty if there is nobody to ask."""
    with _asking():
        return str(typer.prompt(name, hide_input=True, err=True)) if can_ask() else ""


def can_ask() -> bool:
    return is_terminal(sys.stdin)


@contextmanager
def _asking() -> Iterator[None]:
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a run may have its own
    try:
        with redirect_stdout(sys.stderr):  # typer prints a prompt's last space on standard output
            yield
    except typer.Abort:
        raise typer.Exit(INTERRUPTED) from None
    finally:
        signal.signal(signal.SIGINT, handler)
