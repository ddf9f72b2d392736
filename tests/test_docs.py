"""The manual's commands run, its JSON loads, and its links lead somewhere."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from retrylab.formats.document import validate
from retrylab.network.scenario import Scenario
from retrylab.policy.model import Policy
from retrylab.request.environments import Environments
from retrylab.request.model import Request
from retrylab.suite.model import TestFile

ROOT = Path(__file__).parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8")
    for page in sorted([ROOT / "README.md", *(ROOT / "docs").rglob("*.md")])
}
KINDS = {
    kind.model_fields["format"].default: kind for kind in (Policy, Scenario, TestFile, Environments)
}


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [(name, block) for name, text in PAGES.items() for block in pattern.findall(text)]


def commands():
    lines = [
        (name, line)
        for name, block in blocks("sh")
        for line in block.replace("\\\n", "").splitlines()
    ]
    return [pytest.param(line, id=name) for name, line in lines if line.startswith("retrylab ")]


@pytest.mark.parametrize("text", [pytest.param(text, id=name) for name, text in blocks("json")])
def test_the_json_loads(text):
    data = json.loads(text)
    loaded = KINDS[data["format"]].from_json(text) if "format" in data else validate(Request, data)
    assert data.keys() <= loaded.model_dump().keys()


@pytest.mark.parametrize("command", commands())
def test_the_command_runs(command, tmp_path):
    examples = dict(reversed(blocks("json")))
    (tmp_path / "policy.json").write_text(examples["docs/policy.md"], encoding="utf-8")
    (tmp_path / "orders.json").write_text(examples["docs/test-files.md"], encoding="utf-8")
    given = {path: path.read_bytes() for path in tmp_path.iterdir()}
    words = shlex.split(command, comments=True)
    assert words[1] != "run" or words[2].startswith("{{sandbox}}"), "it would leave this machine"
    if "--" in words and words[after := words.index("--") + 1] == "retrylab":
        words[after:after] = [sys.executable, "-m"]  # the command may not be on the PATH
    done = subprocess.run([sys.executable, "-m", *words], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout or {path: path.read_bytes() for path in tmp_path.iterdir()} != given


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
