"""An exploration as one page, and as a ticket for each finding."""

import re
import shlex
from base64 import b64decode
from pathlib import Path

from retrylab.analysis.calls.findings import FINDING_KINDS, finding_label
from retrylab.explore.faults import FAULTS
from retrylab.explore.model import RESULT_TITLES, Exploration, ExploreFinding
from retrylab.formats.storage import make_folder, save_atomically
from retrylab.formats.units import listed
from retrylab.reports.page import render

_MARKUP = re.compile(r"[\\`*_\[\]<>&|#@!~]")


def save_exploration_html(exploration: Exploration, path: Path) -> None:
    page = render(
        "exploration.html.j2",
        exploration=exploration,
        faults=FAULTS,
        result_titles=RESULT_TITLES,
        command_line=shlex.join,
    )
    save_atomically(path, page.encode(errors="replace"))


def save_tickets(exploration: Exploration, folder: Path) -> None:
    make_folder(folder)
    taken: set[str] = set()
    for finding in exploration.findings:
        name = re.sub(r"[^a-z0-9]+", "-", f"{finding.code} {finding.operation}".lower())[:80].strip(
            "-"
        )
        name += f"-{len(taken)}" * (name in taken)
        taken.add(name)
        text = ticket_of(finding)
        if finding.screenshot:
            save_atomically(folder / f"{name}.png", b64decode(finding.screenshot))
            text += f"\n![The tester's screenshot]({name}.png)\n"
        save_atomically(folder / f"{name}.md", text.encode(errors="replace"))


def ticket_of(finding: ExploreFinding) -> str:
    """In Markdown, in which text from the app stays text."""
    kind = FINDING_KINDS[finding.code]
    others = [FAULTS[name].title.lower() for name in finding.faults[1:]]
    steps = "\n".join(f"{n}. {_plain(step)}" for n, step in enumerate(finding.steps, 1))
    sections = {
        "Steps": steps + (f"\n\nIt also shows under {listed(others)}." if others else ""),
        "Evidence": "\n".join(f"- {_plain(line)}" for line in finding.attempts + finding.evidence),
        "The tester's note": "\n\n".join(map(_plain, finding.note.splitlines())),
        "The end of the command's output": _fenced(finding.output),
        "The usual fix": kind.fix,
        "To repeat it": _fenced(shlex.join(finding.repeat)),
    }
    head = f"# {finding_label(finding)} in {_plain(finding.operation)}"
    parts = [head, f"{kind.for_user} {_plain(finding.summary)}"]
    parts += [f"## {title}\n\n{text}" for title, text in sections.items() if text]
    return "\n\n".join(parts) + "\n"


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _fenced(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{text}\n{fence}" if text else ""
