"""The table of commands."""

import typer

from retrylab.cli import check, demo_app, diff, export, run, simulate, test, tune, window
from retrylab.formats.errors import InputError, Problem

# The simulator and the tuner name these as the window's forms do.
_OPTIONS = {"clients", "calls", "every", "spread", "capacity", "trials", "success", "p95", "peak"}
_OPTIONS |= {"queue-ms", "shed-retry-after", "warm-up", "sweep"}

app = typer.Typer(
    help="See how an API client's retry policy copes with a bad mobile network. "
    "With no command, the window opens.",
    add_completion=False,
    pretty_exceptions_enable=False,  # they print local variables, which may hold credentials
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(window.window)
app.command()(run.run)
app.command()(test.test)
app.command()(diff.diff)
app.command()(check.check)
app.command()(simulate.simulate)
app.command()(tune.tune)
app.command()(export.export)
app.command("demo-app")(demo_app.demo_app)


def run_command(arguments: list[str]) -> None:
    commands = {
        each.name or each.callback.__name__ for each in app.registered_commands if each.callback
    }
    named = arguments[0] in {*commands, "-h", "--help"}
    try:
        app(arguments if named else ["window", *arguments], prog_name="retrylab")
    except InputError as error:
        if not error.source:
            error.problems = [
                Problem(f"--{field}" if field in _OPTIONS else field, cause)
                for field, cause in error.problems
            ]
        raise
