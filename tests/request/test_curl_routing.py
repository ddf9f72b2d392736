"""Where a command's requests go. Real curl and a live run are compared on what the servers saw."""

import shutil
import subprocess

import pytest

from retrylab.importers.curl import parse_curl, to_curl
from retrylab.live.headless import run_headless
from retrylab.network.scenario import Load
from retrylab.policy.model import Policy
from retrylab.record.model.run import Run
from retrylab.request.prepare import prepare
from support.server import Server, answer

pytestmark = pytest.mark.skipif(
    not (shutil.which("curl") and shutil.which("bash")), reason="needs curl and bash"
)
COMPARED = ("Host", "Authorization", "Cookie", "Referer")


@pytest.fixture(scope="module")
def servers():
    """/302 redirects to /end, /302/303 to /303, and /away to the other server."""
    seen = []

    def reply(_sock, request):
        headers = ["; ".join(request.headers.get_all(name, [])) for name in COMPARED]
        seen.append((request.method, request.target, headers, request.body))
        _, first, *rest = request.target.split("/")
        if first == "away":
            return answer(302, b"", {"Location": f"{other.url}/end"})
        if not first.isdigit():
            return answer(200, b"")
        location = "/" + ("/".join(rest) or "end")
        return answer(int(first), b"", {"Location": location, "Set-Cookie": f"s={first}; Path=/"})

    with Server(reply) as main, Server(reply) as other:
        yield main, seen


@pytest.mark.parametrize(
    "arguments",
    [
        "http://shop.localhost:1/a --connect-to shop.localhost:1:127.0.0.1:PORT",
        "http://localhost:1/302 -L --connect-to a.test::127.0.0.1:1 --connect-to ::127.0.0.1:PORT",
        "http://shop.localhost:PORT/a --resolve shop.localhost:PORT:127.0.0.1",
        "http://a.localhost:1/ --connect-to ::b.localhost:PORT --resolve '*:PORT:127.0.0.1'",
        "URL/302 -L -d a=1",
        "URL/302 -L -X POST",
        "URL/301/303/307 -L -X POST -d a=1",
        "URL/307/302 -L -X PUT -d a=1",
        "URL/303 -L -X DELETE",
        "URL/302 -L -X GET -d a=1",
        "URL/302/303 -L -T note.txt",
        "URL/301/302/303 -L -d a=1 --post301 --post302",
        "URL/302 -L",
        "URL/302/301 -L -b ''",
        "URL/302 -L -c jar.txt -b a=1",
        "URL/302 -L -b a=1",
        "URL/away -L -u a:b -H 'Cookie: a=1'",
        "URL/away --location-trusted -u a:b -H 'Cookie: a=1'",
        "URL/302/302 -L -e ';auto'",
        "URL/302/302/302 -L --max-redirs 1",
    ],
)
async def test_a_live_run_goes_where_curl_goes(arguments, servers, tmp_path):
    server, seen = servers
    (tmp_path / "note.txt").write_text("a")

    def by_curl(command):
        seen.clear()
        variables = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path)}
        subprocess.run(["bash", "-c", command], cwd=tmp_path, env=variables, timeout=30)
        return seen.copy()

    arguments = arguments.replace("URL", server.url).replace("PORT", str(server.port))
    expected = by_curl(f"curl -s {arguments}")
    request = parse_curl(f"curl {arguments} --noproxy '*'").request
    seen.clear()
    once = Policy.model_validate({"retry": {"maxRetries": 0}})
    await run_headless(Run(), prepare(request, folder=tmp_path), once, None, Load(), 1)
    assert seen == expected != []
    if "-T" not in arguments:
        assert by_curl(to_curl(request, reveal_secrets=True)) == expected
