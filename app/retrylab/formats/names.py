"""File names made from titles."""

import re


def file_name(title: str, suffix: str) -> str:
    return (re.sub(r"\W+", "-", title.casefold()).strip("-")[:60] or "untitled") + suffix


def one_line(text: str, longest: int) -> str:
    """A name as a label shows it, whatever spaces and line breaks it holds."""
    return " ".join(text.split())[:longest]
