"""The environment variables that point a command at the proxy."""

import os
import re
import ssl
import sys
import warnings
from contextlib import suppress
from importlib import resources
from pathlib import Path
from urllib.parse import urlsplit

import certifi
from cryptography import x509
from cryptography.hazmat.primitives.serialization import NoEncryption, pkcs12

from retrylab.formats.storage import save_atomically
from retrylab.proxy.server import ProxyServer

_CA_VARIABLES = ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", re.DOTALL)


def proxy_variables(proxy: ProxyServer, folder: Path, *, drives_device: bool) -> dict[str, str]:
    """The files that the variables name are written to `folder`."""
    variables = {
        "RETRYLAB_URL": proxy.url,
        "RETRYLAB_CA": str(proxy.ca_path),
        "RETRYLAB_CONTROL": proxy.control_url,
    }
    if proxy.settings.mode == "reverse":
        return variables
    for name, value in {"HTTP_PROXY": proxy.url, "HTTPS_PROXY": proxy.url, "NO_PROXY": ""}.items():
        variables[name] = value
        if sys.platform != "win32":  # there, names have no letter case
            variables[name.lower()] = value
    authorities = _system_authorities() + b"\n" + proxy.ca_path.read_bytes()
    bundle, trust_store = folder / "ca-bundle.pem", folder / "trust-store.p12"
    save_atomically(bundle, authorities)
    variables |= dict.fromkeys(_CA_VARIABLES, str(bundle))
    if drives_device:  # Maestro, Gradle and Appium must reach the device whatever the conditions
        return variables
    save_atomically(trust_store, _java_trust_store(authorities))
    preload = Path(str(resources.files("retrylab_resources")), "templates/proxy/node-fetch.cjs")
    return variables | {
        "JAVA_TOOL_OPTIONS": _after_users("JAVA_TOOL_OPTIONS", _java_options(proxy, trust_store)),
        "NODE_USE_ENV_PROXY": "1",
        "NODE_OPTIONS": _after_users("NODE_OPTIONS", f'--require "{preload.as_posix()}"'),
    }


def _after_users(name: str, options: str) -> str:
    return f"{os.environ.get(name, '')} {options}".lstrip()


def _java_options(proxy: ProxyServer, trust_store: Path) -> str:
    host = urlsplit(proxy.url).hostname
    return (
        f"-Dhttp.proxyHost={host} -Dhttp.proxyPort={proxy.port} "
        f"-Dhttps.proxyHost={host} -Dhttps.proxyPort={proxy.port} -Dhttp.nonProxyHosts= "
        f'-Djavax.net.ssl.trustStore="{trust_store}" -Djavax.net.ssl.trustStoreType=PKCS12'
    )


def _java_trust_store(authorities: bytes) -> bytes:
    entries = []
    with warnings.catch_warnings(action="ignore"):  # some old CAs have a serial number of zero
        for number, pem in enumerate(_PEM.findall(authorities)):
            with suppress(ValueError, x509.InvalidVersion):
                certificate = x509.load_pem_x509_certificate(pem)
                entries.append(pkcs12.PKCS12Certificate(certificate, b"ca-%d" % number))
    return pkcs12.serialize_java_truststore(entries, NoEncryption())


def _system_authorities() -> bytes:
    """Windows and macOS keep theirs in no file, so Mozilla's list stands in there."""
    bundle = Path(ssl.get_default_verify_paths().cafile or certifi.where()).read_bytes()
    if sys.platform == "win32":
        stored = ssl.create_default_context().get_ca_certs(binary_form=True)
        bundle += "".join(map(ssl.DER_cert_to_PEM_cert, stored)).encode()
    return bundle
