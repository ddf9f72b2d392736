"""The steps that point each kind of device at the proxy, with lines to copy."""

import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

# A config overrides usesCleartextTraffic, and React Native's debug builds load from these hosts.
_OWN_HOSTS = ("localhost", "127.0.0.1", "10.0.2.2")
_CONFIG_STEP = (
    "Save this as res/xml/network_security_config.xml in the app's debug build. Name it in the "
    'manifest\'s <application> with android:networkSecurityConfig="@xml/network_security_config".'
)
_TRUST_USER_CERTIFICATES = """  <debug-overrides>
    <trust-anchors><certificates src="user" /></trust-anchors>
  </debug-overrides>
"""


class DeviceStep(NamedTuple):
    text: str
    line: str = ""


_ATTACH = DeviceStep(
    "Start the emulator or plug the phone in, and press Attach beside its name under Connect. It "
    "then reaches RetryLab through adb, which needs no local network permission on Android 17."
)


def steps_for_base_url(port: int, other_hosts: list[str]) -> dict[str, list[DeviceStep]]:
    """By kind of device. `other_hosts` are this computer's addresses on the network."""
    use = "Use this as the app's base URL."
    return {
        "Android": [
            _ATTACH,
            DeviceStep(use, f"http://127.0.0.1:{port}"),
            DeviceStep(
                f"Android refuses plain HTTP by default. {_CONFIG_STEP}", _config(other_hosts)
            ),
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
    return {
        "Android": [
            _ATTACH,
            DeviceStep(
                "RetryLab copies its certificate to Downloads, and opens the device's security "
                'settings. Install it there, as a "CA certificate".'
            ),
            DeviceStep(
                f"By default, an app ignores certificates that a user installed. {_CONFIG_STEP}",
                _config([], _TRUST_USER_CERTIFICATES),
            ),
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


def _config(other_hosts: list[str], trust: str = "") -> str:
    domains = "".join(f"    <domain>{host}</domain>\n" for host in (*_OWN_HOSTS, *other_hosts))
    return (
        '<network-security-config>\n  <domain-config cleartextTrafficPermitted="true">\n'
        f"{domains}  </domain-config>\n{trust}</network-security-config>"
    )


def _quoted(path: Path) -> str:
    return subprocess.list2cmdline([path]) if sys.platform == "win32" else shlex.quote(str(path))
