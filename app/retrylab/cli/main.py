"""The `retrylab` command."""

import errno
import multiprocessing
import sys
from typing import NoReturn

from retrylab import __version__
from retrylab.formats.errors import InputError
from retrylab.runtime.collector import collect_by_hand, paused
from retrylab.runtime.console import let_output_carry_any_text

BAD_INPUT = 2


def main() -> None:
    multiprocessing.freeze_support()
    let_output_carry_any_text()
    # httpx loads its own command line if it can, which takes longer than the rest of httpx.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    try:
        try:
            _obey(sys.argv[1:])
        finally:
            print(end="", flush=True)  # a full disk may show only now
    except InputError as error:
        _refuse(str(error))
    except OSError as error:
        # Windows reports a closed pipe as an invalid argument.
        closed = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
        if not closed and error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EPIPE):
            raise
        sys.stdout = None  # or the exit would try it again
        _refuse(f"The output could not be written: {'Broken pipe' if closed else error.strerror}.")


def _obey(arguments: list[str]) -> None:
    if arguments == ["--version"]:
        print(f"RetryLab {__version__}")
    elif arguments[:1] == ["--clean-up"]:  # see runner.watchdog
        from retrylab.runner.clean_up import clean_up

        clean_up(*arguments[1:])
    elif arguments:
        with paused():
            from retrylab.cli.commands import run_command

        run_command(arguments)
    else:  # with nothing to parse, the window need not wait for the parser to load
        collect_by_hand()
        from retrylab.gui.shell.application import open_window

        sys.exit(open_window())


def _refuse(message: str) -> NoReturn:
    print(f"retrylab: {message}", file=sys.stderr)
    sys.exit(BAD_INPUT)
