"""The manual's commands run, its JSON loads, and its links lead somewhere."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from retrylab.formats.document import validate
from retrylab.network.scenario import Scenario
from retrylab.policy.model import Policy
from retrylab.protocols.rules import Rules
from retrylab.request.environments import Environments
from retrylab.request.model import Request
from retrylab.suite.model import TestFile

ROOT = Path(__file__).parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8")
    for page in sorted([ROOT / "README.md", *(ROOT / "docs").rglob("*.md")])
}
KINDS = {
    kind.model_fields["format"].default: kind
    for kind in (Policy, Scenario, TestFile, Environments, Rules)
}


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [(name, block) for name, text in PAGES.items() for block in pattern.findall(text)]


def commands_in(text):
    """Those in shell blocks, and the steps of a CI job."""
    shell = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
    lines = shell.replace("\\\n", "").splitlines() + re.findall(r"^- run: (.*)", text, re.MULTILINE)
    return [line for line in lines if line.startswith("retrylab ")]


@pytest.mark.parametrize("text", [pytest.param(text, id=name) for name, text in blocks("json")])
def test_the_json_loads(text):
    data = json.loads(text)
    loaded = KINDS[data["format"]].from_json(text) if "format" in data else validate(Request, data)
    assert data.keys() <= loaded.model_dump().keys()


@pytest.mark.parametrize("name", [name for name in PAGES if commands_in(PAGES[name])])
def test_the_commands_run(name, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    for file, text in re.findall(r"(?s)as\s`([\w.-]+\.json)`.*?```json\n(.*?)```", PAGES[name]):
        (tmp_path / file).write_text(text, encoding="utf-8")
    for command in commands_in(PAGES[name]):
        words = shlex.split(command, comments=True)
        sends = words[1] in ("run", "proxy", "audit", "explore")
        assert not sends or "{{sandbox}}" in command, "it would leave this machine"
        done = subprocess.run(words, cwd=tmp_path, capture_output=True)
        assert done.returncode == ("# exits with 1" in command), done.stdout + done.stderr
        assert b"never did" not in done.stdout + done.stderr, "its fault hit nothing"
        assert done.stdout or (tmp_path / words[-1]).exists()


def test_no_guide_shows_a_command_that_is_not_run():
    assert [
        name
        for name, block in blocks("(?:text)?")
        if "guides" in name and re.match("retrylab ", block)
    ] == []


@pytest.mark.parametrize("name", PAGES)
def test_the_links_lead_somewhere(name):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[name]):
        path = (ROOT / name).parent / target if target else ROOT / name
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
            ]


def test_every_picture_is_shown():
    pictures = [f"images/{path.name})" for path in (ROOT / "docs/images").iterdir()]
    assert [each for each in pictures if not any(each in text for text in PAGES.values())] == []


def test_the_readme_lists_every_page():
    top_pages = [name for name in PAGES if name.count("/") == 1]
    assert [name for name in top_pages if f"]({name})" not in PAGES["README.md"]] == []
