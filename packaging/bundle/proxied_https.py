"""HTTPS through the proxy, which signs a certificate with its own CA to read the call."""

import ssl

import httpx
from checks import LONGEST_WAIT_S, expect
from flaky_server import HOST, STATUSES, flaky_server

from retrylab.formats.home import home
from retrylab.proxy.server import ProxyServer
from retrylab.proxy.settings import ProxySettings


async def read_https_through_proxy() -> str:
    async with flaky_server(home()) as server:
        settings = ProxySettings.parse(hosts=[HOST], ca_file=str(server.ca_file))
        async with ProxyServer(settings) as proxy:
            trust = ssl.create_default_context(cafile=proxy.ca_path)
            async with httpx.AsyncClient(
                proxy=proxy.url, verify=trust, trust_env=False, timeout=LONGEST_WAIT_S
            ) as client:
                for _ in STATUSES:
                    await client.get(server.url)
            await proxy.settle()
    recorded = [each.status for call in proxy.run.calls for each in call.attempts]
    expect(
        recorded == server.answered == STATUSES,
        f"the server answered {server.answered}, and the proxy recorded {recorded}",
    )
    return "it read an app's HTTPS calls, with a CA of its own"
