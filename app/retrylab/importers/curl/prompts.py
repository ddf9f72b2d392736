"""Taking out the prompts that a shell prints before each further line of a command."""

import re
from itertools import takewhile

from retrylab.importers.curl.words import Notes

# bash, zsh, PowerShell and cmd. A quotation in Markdown or in a mail looks the same as bash's.
_PROMPT = re.compile(r"[ \t]*+(?:(?:(?:d?quote|heredocd?|pipe|cmdsubst) ?){0,3}>>?|More\?|∙) ?")
_CONTINUES = re.compile(r"[\\^][ \t\r]*+$")
_ARGUMENT = re.compile(r"""\s*+(?:-|['"^$]|https?://|\{\{)""")


def without_prompts(arguments: str, notes: Notes, *, had_prompt: bool) -> str:
    """`had_prompt` says that the first line began with one too."""
    lines = arguments.split("\n")
    prompts = list(takewhile(bool, map(_PROMPT.match, lines[1:])))
    rests = [prompt.string[prompt.end() :] for prompt in prompts if prompt]
    # Otherwise the > is a redirection, as in `> out.json`, or is part of a quoted body.
    continues = [
        bool(_CONTINUES.search(before[-50:]) and _ARGUMENT.match(rest))
        for before, rest in zip(lines, rests, strict=False)
    ]
    is_redirection = len(rests) == 1 and _CONTINUES.search(lines[0][-50:]) and not continues[0]
    ends_here_document = any(
        rest.strip() and f"<{rest.strip()}" in _bare(lines[0]) for rest in rests[-1:]
    )
    if rests and not is_redirection and (had_prompt or any(continues) or ends_here_document):
        if not all(continues):
            notes.add("The > at the start of each line was taken for the shell's prompt.")
        lines[1 : len(rests) + 1] = rests
    return "\n".join(lines)


def _bare(line: str) -> str:
    return re.sub(r"""[-'"\\ ]""", "", line)
