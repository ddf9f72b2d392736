"""File names made from titles."""

import re


def file_name(title: str, suffix: str) -> str:
    return (re.sub(r"\W+", "-", title.casefold()).strip("-")[:60] or "untitled") + suffix
