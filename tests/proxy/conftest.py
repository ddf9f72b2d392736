import asyncio
import ssl
from types import SimpleNamespace

import pytest
import trustme

from retrylab.proxy.server import ProxyServer
from retrylab.proxy.settings import ProxySettings
from retrylab.record.model.run import Run


@pytest.fixture
async def start():
    """Starts proxies. None may raise, and each one's run must open again once it is saved."""
    proxies, faults = [], []
    asyncio.get_running_loop().set_exception_handler(lambda _, context: faults.append(context))

    async def start(upstream=None, *, scenario=None, seed=1, emit=None, **settings):
        settings = ProxySettings.parse(upstream=upstream, **settings)
        proxies.append(ProxyServer(settings, emit, scenario=scenario, seed=seed))
        await proxies[-1].start()
        return proxies[-1]

    yield start
    for proxy in proxies:
        await proxy.close()
        assert Run.from_json(proxy.run.to_json()).metrics == proxy.run.metrics
    assert not faults


@pytest.fixture(scope="session")
def private_ca(tmp_path_factory):
    """The server's own CA, and `context()` for a server that it vouches for."""
    authority = trustme.CA()
    path = tmp_path_factory.mktemp("ca") / "server-ca.pem"
    authority.cert_pem.write_to_path(path)
    certificate = authority.issue_cert("127.0.0.1", "localhost", "shop.localhost")

    def context():
        made = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        certificate.configure_cert(made)
        return made

    return SimpleNamespace(path=str(path), context=context)


@pytest.fixture
def watching(start, private_ca):
    """A forward proxy that decrypts every host, and trusts the test's servers."""
    return lambda **options: start(hosts=["*"], ca_file=private_ca.path, **options)
