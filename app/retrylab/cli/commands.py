"""The table of commands."""

import typer

from retrylab.cli import (
    audit,
    check,
    demo_app,
    diff,
    explore,
    export,
    importing,
    proxy,
    report,
    run,
    simulate,
    test,
    tune,
    window,
)
from retrylab.cli.help import PlainCommand, PlainGroup
from retrylab.formats.errors import InputError, Problem

# The simulator and the tuner name these as the window's forms do.
_OPTIONS = {"clients", "calls", "every", "spread", "capacity", "trials", "success", "p95", "peak"}
_OPTIONS |= {"queue-ms", "shed-retry-after", "warm-up", "sweep"}
_OPTIONS |= {"listen", "upstream", "host", "allow", "cacert"}  # and so does the proxy

app = typer.Typer(
    cls=PlainGroup,
    help="See how an API client's retry policy copes with a bad mobile network. "
    "With no command, the window opens.",
    add_completion=False,
    pretty_exceptions_enable=False,  # they print local variables, which may hold credentials
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(cls=PlainCommand)(window.window)
app.command(cls=PlainCommand)(run.run)
app.command(cls=PlainCommand)(test.test)
app.command(cls=PlainCommand)(proxy.proxy)
app.command(cls=PlainCommand)(explore.explore)
app.command(cls=PlainCommand)(audit.audit)
app.command(cls=PlainCommand)(diff.diff)
app.command(cls=PlainCommand)(report.report)
app.command(cls=PlainCommand)(check.check)
app.command(cls=PlainCommand)(simulate.simulate)
app.command(cls=PlainCommand)(tune.tune)
app.command(cls=PlainCommand)(export.export)
app.command(cls=PlainCommand, name="demo-app")(demo_app.demo_app)
app.command(cls=PlainCommand, name="import")(importing.import_)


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
