"""The environment variables that point a command at the proxy."""

import ssl
import sys
from pathlib import Path

import certifi

from retrylab.formats.storage import save_atomically
from retrylab.proxy.server import ProxyServer

_CA_VARIABLES = ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


def proxy_variables(proxy: ProxyServer, folder: Path) -> dict[str, str]:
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
    bundle = folder / "ca-bundle.pem"
    save_atomically(bundle, _system_authorities() + b"\n" + proxy.ca_path.read_bytes())
    return variables | dict.fromkeys(_CA_VARIABLES, str(bundle))


def _system_authorities() -> bytes:
    """Windows and macOS keep theirs in no file, so Mozilla's list stands in there."""
    bundle = Path(ssl.get_default_verify_paths().cafile or certifi.where()).read_bytes()
    if sys.platform == "win32":
        stored = ssl.create_default_context().get_ca_certs(binary_form=True)
        bundle += "".join(map(ssl.DER_cert_to_PEM_cert, stored)).encode()
    return bundle
