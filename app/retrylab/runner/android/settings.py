"""Reading and changing a device's settings. A change does nothing if the setting already fits."""

import asyncio

from retrylab.formats.errors import InputError
from retrylab.runner.android.adb import AndroidDevice, failure_of

NO_PROXY = ":0"
UNSET = "null"  # what `settings get` prints for a setting that does not exist
_WIFI_OFF, _WIFI_OFF_FOR_AIRPLANE_MODE = "0", "3"
_PROXY_CHECKS, _PROXY_CHECK_EVERY_S = 10, 0.2


async def identity_of(device: AndroidDevice) -> str:
    """A phone has another serial over Wi-Fi, and emulators take turns at one serial."""
    android_id = await device.shell("settings", "get", "secure", "android_id")
    return device.serial if android_id in ("", UNSET) else android_id


async def get_reverse(device: AndroidDevice, port: int) -> str:
    """Where the device's port leads on this machine, such as `tcp:8080`, or empty."""
    rows = (line.split() for line in (await device.adb("reverse", "--list")).splitlines())
    return next((row[-1] for row in rows if row[-2:-1] == [f"tcp:{port}"]), "")


async def set_reverse(device: AndroidDevice, port: int, target: str) -> None:
    if await get_reverse(device, port) != target:
        arguments = (f"tcp:{port}", target) if target else ("--remove", f"tcp:{port}")
        await device.adb("reverse", *arguments)


async def get_proxy(device: AndroidDevice) -> str:
    return await _get(device, "http_proxy")


async def has_managed_proxy(device: AndroidDevice) -> bool:
    """Such a proxy is in force without `http_proxy`, and adb could not bring it back."""
    names = ("http_proxy", "global_http_proxy_host", "global_proxy_pac_url")
    values = await asyncio.gather(*(_get(device, name) for name in names))
    own, *managed = (value not in ("", UNSET) for value in values)
    return not own and any(managed)


async def set_proxy(device: AndroidDevice, proxy: str) -> None:
    if await get_proxy(device) == proxy:
        return
    if proxy not in ("", UNSET):
        await _change(device, "settings", "put", "global", "http_proxy", proxy)
        return
    # Android copies the setting a moment after each change, but ignores an empty or deleted one
    # and goes on using its copy. So the setting is removed only once the copy has been cleared.
    await _change(device, "settings", "put", "global", "http_proxy", NO_PROXY)
    for _ in range(_PROXY_CHECKS):
        if await _get(device, "global_http_proxy_host") in ("", UNSET):
            how = (
                ("put", "global", "http_proxy", "")
                if not proxy
                else ("delete", "global", "http_proxy")
            )
            await device.shell("settings", *how)
            return
        await asyncio.sleep(_PROXY_CHECK_EVERY_S)


async def get_airplane_mode(device: AndroidDevice) -> bool:
    return await _get(device, "airplane_mode_on") == "1"


async def set_airplane_mode(device: AndroidDevice, on: bool) -> None:
    """It needs Android 9. Older versions let only root switch it."""
    if await get_airplane_mode(device) != on:
        await _change(device, "cmd", "connectivity", "airplane-mode", "enable" if on else "disable")


async def get_wifi(device: AndroidDevice) -> bool:
    """Wi-Fi that only airplane mode keeps off counts as on, because it comes back by itself."""
    return await _get(device, "wifi_on") not in (_WIFI_OFF, UNSET)


async def set_wifi(device: AndroidDevice, on: bool) -> None:
    state = await _get(device, "wifi_on")
    if (state not in (_WIFI_OFF, UNSET)) == on:
        return
    if state == _WIFI_OFF_FOR_AIRPLANE_MODE and await get_airplane_mode(device):
        return
    try:
        await _change(device, "cmd", "wifi", "set-wifi-enabled", "enabled" if on else "disabled")
    except InputError:  # before Android 11
        await _change(device, "svc", "wifi", "enable" if on else "disable")


async def _get(device: AndroidDevice, name: str) -> str:
    return await device.shell("settings", "get", "global", name)


async def _change(device: AndroidDevice, *words: str) -> None:
    """These commands print nothing when they work. Before Android 7, they always exit with 0."""
    if printed := await device.shell(*words):
        raise failure_of(" ".join(("adb shell", *words)), printed)
