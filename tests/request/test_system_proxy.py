import urllib.request

import httpx
import pytest

from retrylab.request.model import Proxy
from retrylab.request.proxies import ProxyChoice


@pytest.mark.parametrize("other", ["NO_PROXY", "no_proxy", "FTP_PROXY"])
def test_only_a_variable_that_names_an_http_proxy_replaces_the_systems(monkeypatch, other):
    for name, function in {
        "getproxies_registry": lambda: {"http": "http://system.test:1"},
        "proxy_bypass_registry": lambda host: host == "intranet.test",
    }.items():
        monkeypatch.setattr(urllib.request, name, function, raising=False)
    monkeypatch.setenv(other, "exempt.test")

    def proxy_of(host):
        proxy = ProxyChoice(Proxy())(httpx.URL(f"http://{host}/"))
        return proxy and proxy.url.host

    assert (proxy_of("api.test"), proxy_of("intranet.test")) == ("system.test", None)
    assert (proxy_of("exempt.test") is None) == (other != "FTP_PROXY")
    monkeypatch.setenv("HTTP_PROXY", "http://variable.test:1")
    assert proxy_of("intranet.test") == "variable.test"
