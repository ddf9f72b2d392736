"""An attached device, which follows the conditions and survives a pulled cable."""

import asyncio
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from retrylab.formats.errors import InputError
from retrylab.formats.units import listed
from retrylab.proxy.server import ProxyServer
from retrylab.record.model.entries import NetworkChange
from retrylab.runner.android import settings
from retrylab.runner.android.adb import choose_device, list_devices
from retrylab.runner.android.changes import DeviceChanges
from retrylab.runner.watchdog import Watchdog

CHECK_EVERY_S = 1.0
WAIT_FOR_CABLE_MINUTES = 10
CERTIFICATE_FILE = "retrylab-ca.crt"
# Since Android 11, no other program may open the certificate installer itself. These are the
# pages of Settings that lead to it, from that of the newest Android to that of any version.
_SECURITY_PAGES = (
    "com.android.settings.MORE_SECURITY_PRIVACY_SETTINGS",
    "com.google.android.settings.security.SECURITY_ADVANCED_SETTINGS",
    "com.android.settings.security.SECURITY_ADVANCED_SETTINGS",
    "android.settings.SECURITY_SETTINGS",
)


class DeviceAttachment:
    """`on_status` gets a sentence whenever something happens that the user must know."""

    def __init__(
        self,
        changes: DeviceChanges,
        proxy: ProxyServer,
        on_status: Callable[[str], None],
        *,
        radios: bool,
    ) -> None:
        self.device = changes.device
        self._changes = changes
        self._proxy = proxy
        self._on_status = on_status
        self._radios = radios and not self.device.is_wireless
        self._network = proxy.run.network[-1] if proxy.run.network else None
        self._handed_over = False
        self._switched_to: tuple[bool, bool | None] | None = None
        self._problem = ""
        self._connected = self._detaching = False
        self._changed = asyncio.Event()
        self._following: asyncio.Task[None] | None = None
        self._watchdog: Watchdog | None = None
        if radios and not self._radios:
            on_status(f"adb reaches {self.device.name} over the network, so its radios stay on.")

    async def attach(self) -> None:
        """Raises InputError. Whether it does or not, `detach` must follow."""
        await self._changes.put_back()  # what a run that was killed has left
        if sys.platform != "win32":
            self._watchdog = Watchdog("android", self.device.serial, str(self._changes.path))
        await self._connect()
        await self._catch_up()
        self._following = asyncio.create_task(self._follow())

    async def detach(self) -> None:
        """Puts the device back, or says how to."""
        self._detaching = True
        self._changed.set()
        try:
            if self._following:  # cancelling could let one of its changes land after ours
                await asyncio.wait([self._following])
            await self._check_identity()
            await self._changes.put_back()
        except InputError as error:
            if steps := self._changes.steps_by_hand:
                self._on_status(await self._not_put_back(error, steps))
        finally:
            self._changes.close()
            if self._watchdog and self._changes.steps_by_hand:
                self._watchdog.release()
            elif self._watchdog:
                self._watchdog.dismiss()

    def network_changed(self, change: NetworkChange) -> None:
        before, self._network = self._network, change
        if before and _kind(before) != _kind(change):
            is_instant = self._proxy.run.begun and not change.conditions.handover.gap_ms
            self._handed_over |= change.switching or is_instant
        if self._wanted_radios() != self._switched_to:
            self._changed.set()

    @property
    def advice(self) -> str:
        """What the user must do to the app."""
        if self._proxy.settings.mode == "forward":
            return f"{self.device.name} now uses RetryLab as its HTTP proxy."
        return f"On {self.device.name}, use http://127.0.0.1:{self._proxy.port} as the base URL."

    async def offer_certificate(self) -> str:
        """Raises InputError. Returns what the user must then do on the device."""
        await self.device.adb(
            "push", str(self._proxy.ca_path), f"/sdcard/Download/{CERTIFICATE_FILE}"
        )
        for page in _SECURITY_PAGES:
            with suppress(InputError):
                # Older versions exit with 0 when there is no such page.
                if "Status: ok" in await self.device.shell("am", "start", "-W", "-a", page):
                    break
        return (
            "In the device's security settings, choose Encryption & credentials, Install a "
            f"certificate, CA certificate, and then {CERTIFICATE_FILE} in Downloads."
        )

    def _wanted_radios(self) -> tuple[bool, bool | None]:
        """Airplane mode and Wi-Fi.

        Wi-Fi is left alone until the first handover. A phone with no SIM would otherwise be
        offline for as long as a cellular profile is on.
        """
        if not (self._radios and (network := self._network)):
            return False, None
        wifi = _kind(network) == "wifi" and not network.switching
        return network.conditions.signal == "lost", wifi if self._handed_over else None

    async def _follow(self) -> None:
        while not self._detaching:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), CHECK_EVERY_S)
            self._changed.clear()
            if not self._detaching:
                await self._catch_up()

    async def _catch_up(self) -> None:
        """adb drops a reverse port with the connection, which shows even a brief unplugging."""
        try:
            port = self._proxy.port
            if not (self._connected and await settings.get_reverse(self.device, port)):
                self._connected = False
                await self._check_identity()
                await self._connect()
                self._tell(f"{self.device.name} is connected again.")
            if (wanted := self._wanted_radios()) != self._switched_to:
                self._switched_to = None
                await self._changes.switch_radios(airplane_mode=wanted[0], wifi=wanted[1])
                self._switched_to = wanted
            self._problem = ""
        except InputError as error:
            problem = str(error)
            if await self._is_unplugged():
                self._connected = False
                problem = (
                    f"{self.device.name} was disconnected, so its app cannot reach RetryLab. Plug "
                    "it in again before you stop, so that its settings can be put back."
                )
            if problem != self._problem:
                self._problem = problem
                self._tell(problem)

    async def _connect(self) -> None:
        is_forward = self._proxy.settings.mode == "forward"
        await self._changes.connect(self._proxy.port, as_proxy=is_forward)
        self._connected, self._switched_to = True, None

    async def _check_identity(self) -> None:
        if await settings.identity_of(self.device) != self._changes.identity:
            raise InputError(f"Another device has taken the place of {self.device.name}.")

    async def _is_unplugged(self) -> bool:
        try:
            ready = [each.serial for each in await list_devices() if not each.problem]
        except InputError:
            return False
        return self.device.serial not in ready

    async def _not_put_back(self, error: InputError, steps: list[str]) -> str:
        cause = "It is disconnected." if await self._is_unplugged() else str(error)
        when = "when you next attach it"
        if self._watchdog:
            when = f"if it is plugged in within {WAIT_FOR_CABLE_MINUTES} minutes, or {when}"
        return (
            f"{self.device.name} could not be put back, and may have no network. {cause} "
            f"RetryLab puts it back {when}. To do that yourself, {listed(steps)}."
        )

    def _tell(self, text: str) -> None:
        self._proxy.note(text)
        self._on_status(text)


def _kind(change: NetworkChange) -> str:
    return change.conditions.profile.kind


async def put_back_abandoned(serial: str, record: Path) -> None:
    """For a watchdog. It waits for the device, unless another process puts it back first."""
    deadline_s = time.monotonic() + WAIT_FOR_CABLE_MINUTES * 60
    while record.exists() and time.monotonic() < deadline_s:  # noqa: ASYNC240
        with suppress(InputError):
            changes = await DeviceChanges.open(await choose_device(serial))
            try:
                if changes.path == record:  # another emulator may have taken its serial
                    await changes.put_back()
            finally:
                changes.close()
        await asyncio.sleep(CHECK_EVERY_S)
