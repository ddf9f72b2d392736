"""The steps that point each kind of device at the proxy, with lines to copy."""

import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

_EMULATORS_HOST = "10.0.2.2"  # how the Android emulator reaches its computer's loopback
_CONFIG_STEP = (
    "Save this as res/xml/network_security_config.xml in the app's debug build. Name it in the "
    'manifest\'s <application> with android:networkSecurityConfig="@xml/network_security_config".'
)
_TRUST_USER_CERTIFICATES = """<network-security-config>
  <debug-overrides>
    <trust-anchors>
      <certificates src="user" />
    </trust-anchors>
  </debug-overrides>
</network-security-config>"""


class DeviceStep(NamedTuple):
    text: str
    line: str = ""


def steps_for_base_url(port: int, other_hosts: list[str]) -> dict[str, list[DeviceStep]]:
    """By kind of device. `other_hosts` are this computer's addresses on the network."""
    domains = "".join(
        f"    <domain>{host}</domain>\n" for host in (_EMULATORS_HOST, "127.0.0.1", *other_hosts)
    )
    allow_http = (
        '<network-security-config>\n  <domain-config cleartextTrafficPermitted="true">\n'
        f"{domains}  </domain-config>\n</network-security-config>"
    )
    use = "Use this as the app's base URL."
    return {
        "Android emulator": [
            DeviceStep(use, f"http://{_EMULATORS_HOST}:{port}"),
            DeviceStep("Then let the app use plain HTTP, as shown under Android app."),
        ],
        "Android over USB": [
            _adb_reverse(port),
            DeviceStep(use, f"http://127.0.0.1:{port}"),
            DeviceStep("Then let the app use plain HTTP, as shown under Android app."),
        ],
        "Android app": [
            DeviceStep(f"Android refuses plain HTTP by default. {_CONFIG_STEP}", allow_http)
        ],
        "iOS simulator": [
            DeviceStep(use, f"http://127.0.0.1:{port}"),
            DeviceStep(
                "If the app refuses plain HTTP, add this to the debug build's Info.plist.",
                "<key>NSAppTransportSecurity</key>\n"
                "<dict><key>NSAllowsLocalNetworking</key><true/></dict>",
            ),
        ],
    }


def steps_for_http_proxy(port: int, ca_path: Path) -> dict[str, list[DeviceStep]]:
    certificate = _quoted(ca_path)
    set_proxy = "adb shell settings put global http_proxy"
    android = [
        DeviceStep(
            "Copy the certificate over. Install it in Settings, where you can search for "
            '"CA certificate". The app must also trust it, as shown under Android app.',
            f"adb push {certificate} /sdcard/Download/retrylab-ca.crt",
        ),
        DeviceStep(
            "Afterwards, take the proxy away, or the device stays offline.", f"{set_proxy} :0"
        ),
    ]
    return {
        "Android emulator": [
            DeviceStep("Set the proxy.", f"{set_proxy} {_EMULATORS_HOST}:{port}"),
            *android,
        ],
        "Android over USB": [
            _adb_reverse(port),
            DeviceStep("Set the proxy.", f"{set_proxy} 127.0.0.1:{port}"),
            *android,
        ],
        "Android app": [
            DeviceStep(
                f"By default, an app ignores certificates that a user installed. {_CONFIG_STEP}",
                _TRUST_USER_CERTIFICATES,
            )
        ],
        "iOS simulator": [
            DeviceStep(
                "Let the simulator that is running trust RetryLab's certificate.",
                f"xcrun simctl keychain booted add-root-cert {certificate}",
            ),
            DeviceStep(
                "The simulator uses the Mac's proxy settings. In System Settings, under Network, "
                "set both web proxies to this, and switch them off afterwards.",
                f"127.0.0.1:{port}",
            ),
        ],
        "This computer": [
            DeviceStep("Set HTTP_PROXY and HTTPS_PROXY to this.", f"http://127.0.0.1:{port}"),
            DeviceStep(
                "Tell the program to trust this file, as curl's --cacert does.", str(ca_path)
            ),
        ],
    }


def _adb_reverse(port: int) -> DeviceStep:
    text = "Let the phone reach this computer through its cable."
    return DeviceStep(text, f"adb reverse tcp:{port} tcp:{port}")


def _quoted(path: Path) -> str:
    return subprocess.list2cmdline([path]) if sys.platform == "win32" else shlex.quote(str(path))
