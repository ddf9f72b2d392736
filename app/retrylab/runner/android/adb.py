"""Running the user's own `adb` program, and listing the devices that it sees."""

import asyncio
import os
import re
import shlex
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from retrylab.formats.errors import InputError, quoted
from retrylab.formats.units import listed
from retrylab.runner.programs import start_program

AUTO = "auto"
NO_DEVICE = "adb sees no device. Start an emulator, or plug in a phone with USB debugging on."
TIMEOUT_S = 10.0
_MAX_ERROR_LENGTH = 200
# A serial, a state and then details, as in `R58M42 device usb:1-1 model:Pixel_8 transport_id:3`.
_DEVICE_LINE = re.compile(r"(\(no serial number\)|\S+(?: \(\d+\)\S*)?)\s+(no permissions|\w+)(.*)")
_PROBLEMS = {
    "device": "",
    "unauthorized": "has not authorised this computer. Unlock it, and allow USB debugging.",
    "offline": "is offline. Wait until it has started, or plug it in again.",
    "no permissions": "cannot be opened by this user. On Linux, add a udev rule for it.",
}


@dataclass(frozen=True)
class AndroidDevice:
    serial: str
    state: str = "device"
    model: str = ""

    @property
    def name(self) -> str:
        return f"{self.model} ({self.serial})" if self.model else self.serial

    @property
    def is_emulator(self) -> bool:
        return self.serial.startswith("emulator-")

    @property
    def is_wireless(self) -> bool:
        """adb names such a device by its address and port, or by its mDNS service."""
        return ":" in self.serial or "._tcp" in self.serial

    @property
    def problem(self) -> str:
        """Why it cannot be attached, or empty."""
        problem = _PROBLEMS.get(self.state, f"is not ready. adb lists it as {self.state}.")
        return problem and f"{self.name} {problem}"

    async def adb(self, *arguments: str) -> str:
        return await run_adb("-s", self.serial, *arguments)

    async def shell(self, *words: str) -> str:
        """adb joins the words for the device's shell, so each is quoted."""
        return await self.adb("shell", *map(shlex.quote, words))


async def list_devices() -> list[AndroidDevice]:
    _, _, lines = (await run_adb("devices", "-l")).partition("List of devices attached")
    devices = []
    for match in filter(None, map(_DEVICE_LINE.match, lines.splitlines())):
        model = re.search(r"\bmodel:(\S+)", match[3])
        devices.append(
            AndroidDevice(match[1], match[2], model[1].replace("_", " ") if model else "")
        )
    return devices


async def choose_device(serial: str) -> AndroidDevice:
    """Raises InputError unless the device is ready. `auto` means the only one."""
    devices, serial = await list_devices(), serial.strip()
    if not devices:
        raise InputError(NO_DEVICE)
    chosen = [each for each in devices if each.serial == serial or serial.lower() == AUTO]
    names = listed([each.name for each in devices])
    if not chosen:
        raise InputError(f"adb sees no device with the serial {quoted(serial)}. It sees {names}.")
    if len(chosen) > 1:
        raise InputError(f"adb sees {names}. Choose one of them by its serial.")
    if chosen[0].problem:
        raise InputError(chosen[0].problem)
    return chosen[0]


async def run_adb(*arguments: str) -> str:
    """Returns what it printed. Raises InputError if it is missing, fails or hangs."""
    line = " ".join(("adb", *arguments))
    try:
        process = await start_program(
            (_find_adb(), *arguments),
            {},
            stdin=subprocess.DEVNULL,  # or `adb shell` would read what the user types
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            windows_flags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError as error:
        raise InputError(f"adb could not be started: {error.strerror}.") from None
    try:
        output, errors = await asyncio.wait_for(process.communicate(), TIMEOUT_S)
    except TimeoutError:
        raise InputError(
            f"`{line}` did not end within {TIMEOUT_S:g} s. Plug the device in again, or run "
            "`adb kill-server`."
        ) from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError, TimeoutError):
                process.kill()
                await asyncio.wait_for(process.wait(), 1)
    if process.returncode:
        raise failure_of(line, (errors or output).decode(errors="replace"))
    return output.decode(errors="replace").strip()


def failure_of(command: str, printed: str) -> InputError:
    why = " ".join(printed.split())[:_MAX_ERROR_LENGTH].rstrip(".") or "it gave no reason"
    return InputError(f"`{command}` failed: {why}.")


def _find_adb() -> str:
    sdk = os.environ.get("ANDROID_HOME")
    if program := shutil.which("adb") or (
        sdk and shutil.which("adb", path=Path(sdk, "platform-tools"))
    ):
        return program
    raise InputError(
        "adb was not found. Install Android's platform tools, and put them on the PATH or set "
        "ANDROID_HOME."
    )
