"""Cleaning up after a SIGKILL or a crash, when RetryLab has no chance to do it itself."""

import os
import subprocess
import threading

from retrylab.runner.programs import own_command, users_environment

# The pipe closes when RetryLab ends, however it ends. Until then, each line is one more argument.
_WAIT_AND_RUN = 'while read -r word; do set -- "$@" "$word"; done; exec "$@"'


class Watchdog:
    """A sleeping shell that runs `retrylab --clean-up ARGUMENTS` if RetryLab dies. Not on Windows.

    It is a shell so that a second Python starts only after a crash.
    """

    def __init__(self, *arguments: str) -> None:
        clean_up = own_command("--clean-up", *arguments)
        self._shell = subprocess.Popen(
            ("/bin/sh", "-c", _WAIT_AND_RUN, "retrylab-watchdog", *clean_up),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=users_environment() | {"PYINSTALLER_RESET_ENVIRONMENT": "1"},
            start_new_session=True,  # so that a signal to RetryLab's whole group spares it
        )
        self.pid = self._shell.pid

    def add_argument(self, argument: str) -> None:
        assert self._shell.stdin
        os.write(self._shell.stdin.fileno(), f"{argument}\n".encode())

    def release(self) -> None:
        """Has it clean up now, in a process that may outlive this one."""
        threading.Thread(target=self._shell.communicate, daemon=True).start()

    def dismiss(self) -> None:
        self._shell.kill()
        self._shell.communicate()
