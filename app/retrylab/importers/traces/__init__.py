"""Making a scenario from a recorded network: Mahimahi's packet times, ping's output or a table."""

from pathlib import Path

from retrylab.formats.errors import InputError, coming_from
from retrylab.importers.source import is_json, read_text
from retrylab.importers.traces import mahimahi, ping, table
from retrylab.importers.traces.spells import scenario_of
from retrylab.network.scenario import Scenario

_LINES_TRIED = 30


def trace_kind(text: str, path: Path) -> str | None:
    """In words. None if it is no trace."""
    lines = [line.strip() for line in text[:20_000].splitlines() if line.strip()][:_LINES_TRIED]
    if ping.is_ping(lines):
        return "output of ping"
    if is_json(text):
        return None
    if mahimahi.is_mahimahi(lines):
        return "Mahimahi trace"
    return "table" if path.suffix.lower() in (".csv", ".tsv") or table.is_table(lines) else None


def is_trace(path: Path) -> bool:
    try:
        return trace_kind(read_text(path), path) is not None
    except InputError:
        return False


def import_trace(path: Path) -> Scenario:
    with coming_from(path):
        kind = trace_kind(text := read_text(path), path)
        if kind == "output of ping":
            spells = ping.read_ping(text)
        elif kind == "Mahimahi trace":
            spells = mahimahi.read_mahimahi(text, path.name)
        else:
            spells = table.read_table(text)
        return scenario_of(spells, path.stem[:100], f"Imported from the {kind} {path.name[:100]}.")
