"""Running the user's command with the variables that point it at the proxy."""

import asyncio
import os
import shutil
import signal
import ssl
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import certifi

from retrylab.formats.errors import InputError, quoted
from retrylab.proxy.server import ProxyServer

_CA_VARIABLES = ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_GRACE_S = 2


def find_program(command: Sequence[str], folder: Path | None = None) -> str:
    """Raises InputError. A relative path starts at `folder`."""
    name = command[0] if command else ""
    is_path = Path(name).name != name
    program = shutil.which(str((folder or Path()).absolute() / name) if is_path else name)
    if not program:
        raise InputError(f"{quoted(name)} was not found, or is not a program", "command")
    return program


@contextmanager
def proxy_variables(proxy: ProxyServer) -> Iterator[dict[str, str]]:
    """The environment variables for a command. One names a file that lasts as long as this."""
    variables = {
        "RETRYLAB_URL": proxy.url,
        "RETRYLAB_CA": str(proxy.ca_path),
        "RETRYLAB_CONTROL": proxy.control_url,
    }
    if proxy.settings.mode == "reverse":
        yield variables
        return
    for name, value in {"HTTP_PROXY": proxy.url, "HTTPS_PROXY": proxy.url, "NO_PROXY": ""}.items():
        variables[name] = value
        if sys.platform != "win32":  # there, names have no letter case
            variables[name.lower()] = value
    with tempfile.TemporaryDirectory(prefix="retrylab-", ignore_cleanup_errors=True) as folder:
        bundle = Path(folder, "ca-bundle.pem")
        bundle.write_bytes(_system_authorities() + b"\n" + proxy.ca_path.read_bytes())
        yield variables | dict.fromkeys(_CA_VARIABLES, str(bundle))


async def run_command(
    command: Sequence[str],
    variables: Mapping[str, str],
    *,
    output: int | IO[bytes] | None = None,
    errors: int | IO[bytes] | None = None,
    folder: Path | None = None,
) -> int:
    """Returns its exit code. If this is cancelled, it is ended, with whatever it has started.

    `output` and `errors` take the place of its standard output and error, as in `subprocess`.
    """
    try:
        with _without_bundled_libraries():
            process = await asyncio.create_subprocess_exec(
                find_program(command, folder),
                *command[1:],
                env=_users_environment() | dict(variables),
                stdout=output,
                stderr=errors,
                cwd=folder,
                # In a group of its own it can be ended whole, and Ctrl-C reaches only RetryLab.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
    except (OSError, ValueError) as error:
        why = getattr(error, "strerror", None) or error
        raise InputError(f"{quoted(command[0])} could not be started: {why}", "command") from None
    try:
        return await process.wait()
    except BaseException:
        await _end(process)
        raise


async def _end(process: asyncio.subprocess.Process) -> None:
    if sys.platform == "win32":
        quiet = subprocess.DEVNULL
        kill = ("taskkill", "/T", "/F", "/PID", str(process.pid))
        await (await asyncio.create_subprocess_exec(*kill, stdout=quiet, stderr=quiet)).wait()
    else:
        try:
            with suppress(ProcessLookupError, PermissionError, TimeoutError):
                os.killpg(process.pid, signal.SIGTERM)
                await asyncio.wait_for(process.wait(), _GRACE_S)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
    await process.wait()


def _users_environment() -> dict[str, str]:
    """The bundle points this at its own libraries, which would break other programs."""
    environment = dict(os.environ)
    if getattr(sys, "frozen", False):
        environment.pop("LD_LIBRARY_PATH", None)
        if original := environment.pop("LD_LIBRARY_PATH_ORIG", None):
            environment["LD_LIBRARY_PATH"] = original
    return environment


@contextmanager
def _without_bundled_libraries() -> Iterator[None]:
    """On Windows, the bundle sets a folder of libraries that programs started from it inherit."""
    if sys.platform == "win32" and (folder := getattr(sys, "_MEIPASS", None)):
        import ctypes

        ctypes.windll.kernel32.SetDllDirectoryW(None)
        try:
            yield
        finally:
            ctypes.windll.kernel32.SetDllDirectoryW(folder)
    else:
        yield


def _system_authorities() -> bytes:
    """Windows and macOS keep theirs in no file, so Mozilla's list stands in there."""
    bundle = Path(ssl.get_default_verify_paths().cafile or certifi.where()).read_bytes()
    if sys.platform == "win32":
        stored = ssl.create_default_context().get_ca_certs(binary_form=True)
        bundle += "".join(map(ssl.DER_cert_to_PEM_cert, stored)).encode()
    return bundle
