"""What `retrylab audit` says to the person at the terminal, and what it asks them."""

import asyncio
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

import typer

from retrylab.audit.auditor import AuditProgress, SeveralRequestsError
from retrylab.audit.result import AuditResult
from retrylab.audit.sequence import AuditSequence
from retrylab.audit.wording.phrases import difference_text, probe_title
from retrylab.cli.terminal import can_ask, printable


class AuditDialogue:
    def __init__(self, *, by_hand: bool) -> None:
        self._by_hand = by_hand
        self._audit: AuditSequence | None = None
        self._choice: asyncio.Future[str] | None = None
        self._resting = self._listening = False

    def steer(self, audit: AuditSequence) -> None:
        self._audit = audit
        if self._by_hand and can_ask():
            _say("Press Enter to skip a probe. If the app refuses to send, type n and press Enter.")
            self._listen()

    def show_progress(self, progress: AuditProgress) -> None:
        rested, self._resting = self._resting, progress.probe.purpose == "rest"
        title = probe_title(progress.probe)
        if progress.wait_ms is not None:
            _say(f"  {progress.request_to_user}")
        elif self._by_hand:
            _say(f"{progress.request_to_user}  {title}.")
        elif not (rested and self._resting):
            _say(f"Probe {progress.number}: {title}.")

    async def tell_of_short_set(self, result: AuditResult | None) -> None:
        if result:
            _say("\nSo far: " + " ".join(each.sentence for each in result.topics if each.observed))
            _say("Go on to learn more, or press Ctrl-C to finish with this.\n")

    async def choose(self, names: list[str]) -> int:
        if not can_ask():
            raise SeveralRequestsError(names)
        _say("The app made several requests:")
        for number, name in enumerate(names, 1):
            _say(f"  {number}. {name}")
        self._listen()
        typed = ""
        while typed not in map(str, range(1, len(names) + 1)):
            _say(f"Which one should be audited? Type a number from 1 to {len(names)}.")
            self._choice = asyncio.get_running_loop().create_future()
            typed = await self._choice
        return int(typed) - 1

    def _listen(self) -> None:
        if not self._listening:
            self._listening = True
            post = asyncio.get_running_loop().call_soon_threadsafe
            threading.Thread(target=self._read_lines, args=(post,), daemon=True).start()

    def _read_lines(self, post: Callable[..., object]) -> None:
        # Unbuffered, since Python cannot exit while another thread holds the buffer's lock.
        with (
            suppress(RuntimeError, OSError),
            open(sys.stdin.fileno(), "rb", 0, closefd=False) as keys,
        ):
            for line in keys:
                post(self._take_line, line.decode(errors="replace").strip().lower())

    def _take_line(self, typed: str) -> None:
        if self._choice and not self._choice.done():
            self._choice.set_result(typed)
        elif self._audit and self._by_hand:
            (self._audit.report_nothing_sent if typed == "n" else self._audit.skip)()


def print_result(result: AuditResult) -> None:
    typer.echo(typer.style(f"\n{printable(result.request)}", bold=True))
    for topic in result.topics:
        sentence = typer.style(printable(topic.sentence), dim=not topic.observed)
        typer.echo(f"  {topic.title:<16} {sentence}")
    typer.echo()
    for finding in result.findings:
        level = typer.style("Warning", fg="yellow", bold=True) if finding.warns else "Advice"
        typer.echo(f"{level}: {finding.title}. {finding.consequence}")
    for note in result.notes:
        typer.echo(f"Note: {note}")
    if not result.expected:
        return
    name = printable(result.expected.name)
    if result.differences:
        typer.secho(f"\nThe app does not follow {name}:", fg="red", bold=True)
        for difference in result.differences:
            typer.echo(f"  {printable(difference_text(difference))}")
    else:
        typer.secho(f"\nAll that was observed fits {name}.", fg="green", bold=True)


def _say(text: str) -> None:
    typer.echo("\n".join(map(printable, text.split("\n"))), err=True)
