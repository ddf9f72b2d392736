import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from retrylab.cli.commands import app

FULL_DISK = Path("/dev/full")


@pytest.mark.skipif(not FULL_DISK.exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    "command",
    [
        "run {{sandbox}}/catalog",
        "run {{sandbox}}/catalog --json",
        "check mobile-default",
        "export mobile-default --to swift",
        "simulate --policy payments --clients 2 --json",
    ],
)
def test_output_to_a_full_disk_gets_one_line_that_names_the_cause(command):
    with FULL_DISK.open("w") as output:
        done = subprocess.run(
            [sys.executable, "-m", "retrylab", *command.split()],
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
            check=False,
        )
    message = "retrylab: The output could not be written: No space left on device."
    assert (done.returncode, done.stderr.splitlines()[-1]) == (2, message)
    assert "Traceback" not in done.stderr


def test_help_shows_no_python_types():
    names = get_command(app).commands
    helps = [CliRunner().invoke(app, [*name.split(), "--help"]).output for name in ("", *names)]
    assert all("--help" in text for text in helps)
    assert [text for text in helps if "<bool>" in text or "<list" in text] == []
