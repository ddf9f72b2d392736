"""Changing a device so that it can be put back, even by another process after a crash.

What a setting was is written to the data folder before the setting is changed, and is crossed out
only once it has been put back. A setting that RetryLab never changed is left alone.
"""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Self

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from retrylab.formats.errors import InputError
from retrylab.formats.home import home
from retrylab.formats.storage import save_atomically
from retrylab.runner.android import settings
from retrylab.runner.android.adb import AndroidDevice

LOCK_WAIT_S = 5.0  # a watchdog may be putting the device back


class FoundSettings(BaseModel):
    """None stands for a setting that is as it was found."""

    port: int = 0
    reverse: str | None = None
    proxy: str | None = None
    airplane_mode: bool | None = None
    wifi: bool | None = None

    @property
    def own_proxy(self) -> str:
        return f"127.0.0.1:{self.port}"


class DeviceChanges:
    """Holds the device's lock from `open` to `close`. Its methods raise InputError."""

    def __init__(self, device: AndroidDevice, identity: str) -> None:
        self.device = device
        self.identity = identity
        self.path = (
            home() / "android" / f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.json"
        )
        self._lock = FileLock(self.path.with_suffix(".lock"), thread_local=False)
        self._found = FoundSettings()

    @classmethod
    async def open(cls, device: AndroidDevice) -> Self:
        """It takes over what an earlier run left changed. Call `put_back` next."""
        self = cls(device, await settings.identity_of(device))
        try:
            await asyncio.to_thread(self._lock.acquire, LOCK_WAIT_S)
            with suppress(FileNotFoundError, ValidationError):
                self._found = FoundSettings.model_validate_json(self.path.read_bytes())
        except Timeout:
            raise InputError(f"{device.name} is attached to another RetryLab.") from None
        except OSError as error:
            self.close()
            raise InputError(f"{self.path.parent} cannot be used: {error.strerror}.") from None
        return self

    def close(self) -> None:
        self._lock.release()

    async def connect(self, port: int, *, as_proxy: bool) -> None:
        """The device's own `port` leads to this machine's, and may become its HTTP proxy."""
        device, found = self.device, self._found
        found.port = port
        if as_proxy and found.proxy is None:
            if await settings.has_managed_proxy(device):
                raise InputError(
                    f"{device.name} has a global proxy that RetryLab could not put back. If you do "
                    f"not need it, clear it with `{self._clear_proxy}`."
                )
            found.proxy = await settings.get_proxy(device)
        if found.reverse is None:
            found.reverse = await settings.get_reverse(device, port)
        await self._save()
        await settings.set_reverse(device, port, f"tcp:{port}")
        if as_proxy:
            await settings.set_proxy(device, found.own_proxy)

    async def switch_radios(self, *, airplane_mode: bool, wifi: bool | None) -> None:
        """Without airplane mode, or with None for Wi-Fi, that setting is as it was found."""
        device, found = self.device, self._found
        if airplane_mode:
            wifi = False  # since Android 11, a phone can keep its Wi-Fi on in airplane mode
        if wifi is not None:  # otherwise nothing is new, and a full disk must not stop this
            await self._write_down_radios(airplane_mode=airplane_mode)

        async def switch_airplane_mode() -> None:
            if found.airplane_mode is not None:
                await settings.set_airplane_mode(device, airplane_mode or found.airplane_mode)
            if not airplane_mode:
                found.airplane_mode = None

        async def switch_wifi() -> None:
            if found.wifi is not None:
                await settings.set_wifi(device, found.wifi if wifi is None else wifi)
            if wifi is None and found.airplane_mode is None:
                found.wifi = None

        await _try_each(switch_airplane_mode, switch_wifi, self._save)

    async def _write_down_radios(self, *, airplane_mode: bool) -> None:
        found = self._found
        if airplane_mode and found.airplane_mode is None:
            found.airplane_mode = await settings.get_airplane_mode(self.device)
        if found.wifi is None:
            found.wifi = await settings.get_wifi(self.device)
        await self._save()

    async def put_back(self) -> None:
        await _try_each(
            self._put_proxy_back,
            lambda: self.switch_radios(airplane_mode=False, wifi=None),
            self._put_reverse_back,
            self._save,
        )

    @property
    def steps_by_hand(self) -> list[str]:
        """What a person must do to put the device back."""
        found, steps = self._found, []
        if found.proxy is not None:
            was_set = found.proxy not in ("", settings.UNSET, settings.NO_PROXY)
            steps.append(
                f"set its proxy to {found.proxy}" if was_set else f"run `{self._clear_proxy}`"
            )
        if found.airplane_mode is False:
            steps.append("switch airplane mode off")
        if found.wifi is not None:
            steps.append(f"switch Wi-Fi {'on' if found.wifi else 'off'}")
        return steps

    @property
    def _clear_proxy(self) -> str:
        return f"adb -s {self.device.serial} shell settings put global http_proxy :0"

    async def _put_proxy_back(self) -> None:
        found = self._found
        if found.proxy is not None:
            # Any other proxy is one that the user has set since.
            if await settings.get_proxy(self.device) in (found.own_proxy, settings.NO_PROXY):
                await settings.set_proxy(self.device, found.proxy)
            elif await settings.has_managed_proxy(self.device):  # the user deleted the setting
                await settings.set_proxy(self.device, settings.NO_PROXY)
            found.proxy = None

    async def _put_reverse_back(self) -> None:
        found = self._found
        if found.reverse is not None:
            if await settings.get_reverse(self.device, found.port) == f"tcp:{found.port}":
                await settings.set_reverse(self.device, found.port, found.reverse)
            found.reverse = None

    async def _save(self) -> None:
        if self._found == FoundSettings(port=self._found.port):
            self.path.unlink(missing_ok=True)
        else:
            content = self._found.model_dump_json(exclude_none=True).encode()
            await asyncio.to_thread(save_atomically, self.path, content)


async def _try_each(*steps: Callable[[], Awaitable[None]]) -> None:
    """A step that fails does not cost the others. The first error is raised afterwards."""
    errors = []
    for step in steps:
        try:
            await step()
        except InputError as error:
            errors.append(error)
    if errors:
        raise errors[0]
