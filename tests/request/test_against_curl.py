"""Runs each command through real bash and curl, and compares what one server saw."""

import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

from retrylab.importers.curl import parse_curl, to_curl
from retrylab.request.model import Auth, Body, Pair, Part, Request
from retrylab.request.prepare import prepare

pytestmark = pytest.mark.skipif(
    not (shutil.which("curl") and shutil.which("bash")), reason="needs curl and bash"
)


class Recorder(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self.record
        raise AttributeError(name)

    def record(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(comparable(self.command, self.path, self.headers.items(), body))
        self.send_response(204)
        self.send_header("Connection", "close")
        self.end_headers()

    def log_message(self, *_):
        pass


def comparable(method, path, header_items, body):
    """Leaves out what differs from curl on purpose."""
    headers = []
    for name, value in ((name.lower(), value) for name, value in header_items):
        if name == "content-type" and (boundary := re.search("boundary=(.+)", value)):
            value = value.replace(boundary[1], "B")
            body = body.replace(boundary[1].encode(), b"B")
        if name == "accept-encoding" and value.startswith("deflate, gzip"):
            value = "deflate, gzip"
        own_agent = name == "user-agent" and value.startswith(("curl/", "RetryLab/"))
        if not own_agent and name not in ("content-length", "expect", "proxy-connection"):
            headers.append((name, value))
    path = re.sub("%[0-9a-f]{2}", lambda escape: escape[0].upper(), path, flags=re.IGNORECASE)
    return method, path, sorted(headers), body


@pytest.fixture(scope="module")
def server():
    with HTTPServer(("127.0.0.1", 0), Recorder) as server:
        server.seen = []
        server.host = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "note.txt").write_bytes(b"line 1\r\nline 2\n")
    (tmp_path / "raw.bin").write_bytes(bytes(range(256)))
    monkeypatch.setenv("CURL_HOME", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    return tmp_path


def seen_from_curl(command, server, folder):
    subprocess.run(["bash", "-c", command], cwd=folder, check=True, timeout=30, capture_output=True)
    return server.seen.pop()


def seen_from_retrylab(request, server, folder):
    prepared = prepare(request, folder=folder)
    with httpx.HTTPTransport(verify=False, proxy=prepared.proxy_for(prepared.url)) as transport:
        transport.handle_request(prepared.for_call()).read()
    return server.seen.pop()


COMMANDS = {
    "chrome": r"""curl 'URL/a?x=1&y=%20' \
  -H 'accept: application/json, text/plain, */*' \
  -H 'content-type: application/json' \
  -b 'k=1; m=2' \
  -H 'sec-ch-ua: "Chromium";v="130", "Not?A_Brand";v="99"' \
  -H 'x-empty;' \
  --data-raw $'{"say":"it\'s\u0021","path":"a\\\\b","é":"\\n"}' \
  --insecure""",
    "chrome multipart": r"""curl 'URL' -H 'content-type: multipart/form-data; boundary=--W' \
  --data-raw $'----W\r\nContent-Disposition: form-data; name="a"\r\n\r\n1\r\n----W--\r\n'""",
    "chrome brackets": r"curl 'URL/a?f\[x\]=\{1\}'",
    "firefox": """curl 'URL/a?f[0]=1' --globoff --compressed -X POST -H 'User-Agent: Mozilla/5.0' \
-H 'Accept-Encoding: gzip, deflate, br' -H 'Cookie: a=1' -H 'TE: trailers' \
--data-raw 'a=1&b=%7e'""",
    "firefox bytes": r"curl URL --data-binary $'\x89PNG\r\n\x1a\xff\041\xc3\xa9\cA\q'",
    "safari": """curl 'URL/a' \\
-X 'PUT' \\
-H 'Content-Type: application/json' \\
-H 'Content-Length: 7' \\
-H 'Host: shop.test' \\
--data-binary '{"a":1}'""",
    "charles": r'''curl -H "Host: shop.test" -H "Cookie: a=\$1" \
--data-binary "{\"a\":\"\`\\ \n\"}" \
--compressed "URL/a"''',
    "postman": """curl --location --request PATCH 'URL' \\
--header 'Content-Type: application/json' \\
--data-raw '{
    "mail": "a@b.test"
}'""",
    "postman form": "curl -L URL --data-urlencode 'a=x y&z' --data-urlencode 'b=é~*+'",
    "postman multipart": r"""curl URL --form 'a="x;\"y\""' --form 'f=@"note.txt"' \
--form 'j="{}";type=application/json'""",
    "postman file": "curl URL -H 'Content-Type: image/png' --data-binary '@raw.bin'",
    "quote in quotes": r"curl URL -d 'o'\''clock'",
    "several data": "curl URL -d a=1 -d 'b=2 3' --data-urlencode =x/y --data-urlencode 'p q'",
    "empty data": "curl URL -d ''",
    "raw at sign": "curl URL --data-raw @note.txt",
    "data like an option": "curl -d -H URL",
    "get": "curl -G 'URL/a?z=0' -d a=1 --data-urlencode 'q=x y'",
    "url query": "curl URL --url-query 'a=b c' --url-query '+d=%20'",
    "get with body": "curl -X GET URL -d a=1",
    "json": """curl --json '{"a":' --json '1}' URL""",
    "invalid json": "curl URL -H 'Content-Type: application/json' -d '{a:'",
    "template text": r"curl URL -d 'Hi {{name}} \{{x}} {{uuid}}' -H 'X-T: {{t}}'",
    "bundled flags": "curl -sSLkXDELETE -HA:1 -uann:p:w URL",
    "head": "curl -I URL",
    "agent and referer": "curl -A 'App/1' -e 'http://a.test/;auto' -r 0-9 --url URL",
    "removed headers": "curl URL -A '' -H 'Accept:' -H 'Content-Type:' -H 'X-No:' -d x",
    "repeated header": "curl URL -H 'A: 1' -H 'a:2' -H 'B: é'",
    "header before option": "curl URL -u a:b -H 'Authorization: X y' -b a=1 -H 'Cookie: b=2'",
    "bearer": "curl URL --oauth2-bearer abc",
    "login in url": "curl http://ann:p%40ss@HOST/a#part",
    "no scheme": "curl HOST/a/../b",
    "upload": "curl -T note.txt URL/dir/",
    "form": "curl URL -F a=1 -F 'b=<raw.bin' -F 'c=@raw.bin;filename=x.png' --form-string 'd=@x;y'",
    "form type": "curl URL -F 'a=@note.txt;type=text/x; charset=utf-8;filename=n' -F 'b=1;x'",
    "proxy": "curl -x HOST -U 'bob:p@ss' http://localhost:1/a",
    "here-document": "curl URL -d @- <<EOF | cat\n-a=\\$1\\\n2 '\\n\n&b\nEOF\n",
    "quoted here-document": "curl --json @- <<-'E' URL \\\n -H 'A: 1'\n\t{\"a\": \"$b\"}\n\tE",
    "here-string": "curl URL --data-urlencode q@- <<< 'a b'",
    "headers from input": "curl URL -H @- <<EOF\nA: 1\nB: 2\nEOF",
    "input from a file": "curl URL --data-binary @- < note.txt",
    "file without line breaks": "curl URL -d @note.txt",
    "removed login": "curl http://c:d@HOST/ -u a:b -H 'Authorization:'",
    "removed token": "curl URL --oauth2-bearer a -H 'authorization: '",
    "removed implied headers": "curl URL -e a -b a=1 --compressed -H Referer: -H Cookie: "
    "-H Accept-Encoding:",
    "exempt from the proxy": "curl URL -x 127.0.0.1:1 --noproxy a.test,127.0.0.1",
    "shell around it": r"curl -s URL/a\?b=c --no-location -o out 2>&1 | cat # note",
}


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_import_and_export_send_what_curl_sends(command, server, folder):
    command = command.replace("URL", "http://HOST").replace("HOST", server.host)
    expected = seen_from_curl(command, server, folder)
    request = parse_curl(command).request
    assert seen_from_retrylab(request, server, folder) == expected
    assert seen_from_curl(to_curl(request, reveal_secrets=True), server, folder) == expected


@pytest.mark.parametrize(
    "fields",
    [
        {"body": Body(kind="json", text='{"a": "$(b) `c` \'d\' !e"}\n'), "method": "put"},
        {"body": Body(kind="form", parts=(Part("a b", "é&="), Part("off", "1", False)))},
        {"body": Body(kind="multipart", parts=(Part("a", "@x"), Part("f", file="note.txt")))},
        {"body": Body(kind="file", file="raw.bin")},
        {"body": Body.raw("@note.txt")},
        {"auth": Auth(kind="apiKey", key_name="key", key_value="a+b", key_in="query")},
        {"auth": Auth(kind="basic", username="ann", password="é:1")},
        {"auth": Auth(kind="bearer", token="abc"), "headers": (Pair("X-Empty"),)},
    ],
)
def test_curl_sends_a_copied_request_as_retrylab_does(fields, server, folder):
    request = Request(url=f"{server.host}/é a?x[]=1", **fields)
    command = to_curl(request, reveal_secrets=True)
    assert seen_from_curl(command, server, folder) == seen_from_retrylab(request, server, folder)
