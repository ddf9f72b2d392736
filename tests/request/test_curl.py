import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retrylab.formats.errors import InputError
from retrylab.importers.curl import looks_like_command, parse_curl, read_curl, to_curl
from retrylab.masking import MASK
from retrylab.request.masking import without_secrets
from retrylab.request.model import Auth, Body, Pair, Request
from retrylab.request.prepare import prepare
from retrylab.request.variables import Variables, as_literal

seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)


def sent(command):
    return prepare(parse_curl(command).request).for_call()


@pytest.mark.parametrize(
    "command",
    [
        # Chrome, Edge and Firefox
        'curl ^"http://localhost/a?b=^%^20^&c=1^" ^\r\n  -H ^"x: ^\\^"q^\\^"^" ^\r\n'
        '  --data-raw ^"^{^\\^"a^\\^":^\\^"1 ^& it\'s^\\^"^}^"',
        # Older Chrome
        'curl "http://localhost/a?b=^%^20&c=1" ^\n  -H "x: ^\\^"q^\\^"" ^\n'
        '  --data-raw "^{^\\^"a^\\^":^\\^"1 & it\'s^\\^"^}"',
        # Older Firefox
        'curl "http://localhost/a?b="%"20&c=1" -H "x: ""q""" --data-raw "{""a"":""1 & it\'s""}"',
        # Postman
        'curl --location "http://localhost/a?b=%20&c=1" ^\n--header "x: \\"q\\"" ^\n'
        '--data "{\\"a\\":\\"1 & it\'s\\"}"',
    ],
)
def test_cmd_quoting_gives_the_request(command):
    request = sent(command)
    assert request.url == "http://localhost/a?b=%20&c=1"
    assert request.headers["x"] == '"q"'
    assert request.content == b'{"a":"1 & it\'s"}'


@pytest.mark.parametrize(
    ("argument", "body"),
    [
        ('^"a^\n\nb^"', b"a\nb"),
        (r'"C:\dir\\"', b"C:\\dir\\"),
        (r'"a\\b^c"', rb"a\\b^c"),
        ('"%C3%A9%E2%82%AC"', b"%C3%A9%E2%82%AC"),
        ('"$5 $x"', b"$5 $x"),
    ],
)
def test_cmd_escapes_follow_the_windows_rules(argument, body):
    assert sent(f"curl.exe localhost -d {argument}").content == body


@pytest.mark.parametrize(
    "command",
    [
        "\ufeff  curl localhost \\\r\n -d 'a\r\nb'\r\n",
        "$ curl localhost \\  \n -d 'a\nb'",
        "curl localhost \\   -d 'a\nb'",
        "ann@box:~/api$ curl localhost \\\n -d 'a\nb' \\\n > out.json",
        "curl\xa0localhost\n  -d 'a\nb';",
        "#!/bin/sh\n# Orders\n/usr/bin/curl localhost -d 'a\nb' > out.json\n",
        "```bash\nCURL localhost --data-r='a\nb'\n```",
    ],
)
def test_a_command_as_people_paste_it_reads_like_a_clean_one(command):
    assert looks_like_command(command)
    assert parse_curl(command) == parse_curl("curl localhost -d 'a\nb'")


@pytest.mark.parametrize(
    "command",
    [
        "curl localhost \\\n> -H 'A: 1' \\\n> --data-binary 'a\n> b\n> '",
        "$ curl localhost -H 'A: 1' --data-binary 'a\n> b\n> '\nHTTP/1.1 200 OK",
        "> curl localhost \\\r\n>   -H 'A: 1' --data-binary 'a\r\n> b\r\n>'\r\n",
        "% curl localhost \\\n> -H 'A: 1' --data-binary 'a\nquote> b\nquote> '",
        "curl localhost -H 'A: 1' --data-binary @- <<'EOF'\n> a\n> b\n> EOF\n",
        'C:\\>curl localhost ^\nMore? -H "A: 1" '
        '--data-binary ^"a^\nMore? \nMore? b^\nMore? \nMore? ^"',
    ],
)
def test_a_shells_prompts_are_no_part_of_the_command(command):
    request = sent(command)
    assert (request.headers["a"], request.content) == ("1", b"a\nb\n")


def test_a_body_keeps_its_own_quotes_and_quotations():
    assert sent("curl localhost -d '\u2018a\u2019\n> b'").content.decode() == "\u2018a\u2019\n> b"


def test_a_pasted_content_length_is_recomputed():
    assert sent("curl localhost -H 'content-length: 99' -d é").headers["content-length"] == "2"


def test_escaped_surrogate_pairs_become_one_character():
    assert sent(r"curl localhost -d $'\ud83d\ude05'").content == "😅".encode()


@pytest.mark.parametrize(
    ("arguments", "note"),
    [
        ("--retry 3", "--retry is ignored: the policy sets the retries"),
        ("--resolve a:80:b", "another address than the URL's: 'a:80:b:80'"),
        ("--http3", "--http3 is ignored"),
        ("-d '{\u201ca\u201d: 1}'", "curly quotes"),
        ("--new-thing value", "'--new-thing' is not an option"),
        ("-d @a.json", "sends the local file 'a.json'"),
        ("-F f=@a.png", "sends the local file 'a.png'"),
        ("--cert c.pem:pw", "the local file 'c.pem'"),
        ("-x ann:pw@proxy.test", "through the proxy 'http://proxy.test:1080'"),
        ("-k", "not checked"),
        ("; curl other", "Only the first command"),
        ("-d a&b=1", "put the URL in quotes"),
    ],
)
def test_what_is_ignored_or_reaches_further_is_named(arguments, note):
    imported = parse_curl(f"curl http://localhost/ {arguments}")
    assert imported.request.url == "http://localhost/"
    assert any(note in each for each in imported.notes)


def test_many_notes_cannot_hide_a_file():
    noise = " ".join(f"--unknown{number}" for number in range(100))
    assert "'a.txt'" in parse_curl(f"curl localhost {noise} -T a.txt").notes[-1]


def test_a_digest_password_is_not_sent_as_basic():
    assert "authorization" not in sent("curl localhost --digest -u ann:pw").headers


def test_a_socks_proxy_is_refused_rather_than_skipped():
    with pytest.raises(InputError, match="proxy: must be an http:// proxy"):
        sent("curl localhost --socks5 localhost:9")


@pytest.mark.parametrize(
    "command", ['curl localhost -H "A: x $API_TOKEN"', 'curl localhost -H "A: x %API_TOKEN%"']
)
def test_a_shell_variable_becomes_a_variable_and_is_not_read(command, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "from the process")
    assert parse_curl(command).request.headers == (Pair("A", "x {{API_TOKEN}}"),)


def test_references_stay_variables_if_known_or_in_a_template():
    assert parse_curl("curl x -H 'A: {{a}}{{b}}'", {"a"}).request.headers[0].value == r"{{a}}\{{b}}"
    template = parse_curl("curl -g '{{base}}/x' -H 'A: {{a}}'").request
    assert (template.url, template.headers[0].value) == ("{{base}}/x", "{{a}}")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "is empty"),
        ("wget localhost", "must start with curl"),
        ("curl -v", "has no URL"),
        ("curl localhost -H", "ends before the value of -H"),
        ("curl localhost \\\n -d 'cut", "quote on line 2"),
        ('curl ^"localhost', "never closed"),
        ('curl localhost -d "$(date)"', "runs nothing"),
        ("curl localhost -d `date`", "runs nothing"),
        ("curl localhost -d @-", "standard input"),
        ("curl localhost -d a -F b=1", "only one"),
        ("curl localhost -H \u201cA: b\u201d", "curly quotes"),
        ("curl localhost -d \u2018n=1\u2019", "curly quotes"),
        ("curl.exe localhost --data=\u201cn=1\u201d", "curly quotes"),
        ("curl localhost \u2013d n=1", "long dashes"),
        ("curl localhost -d @- <<EOF\n1", "never ends"),
        ("curl localhost -K file", "uses -K, but .* does not read that file"),
        ("curl localhost -b jar.txt", "cookie file"),
        ("curl localhost -H @headers.txt", "-H @file"),
        ("curl localhost --unix-socket s", "cannot connect in that way"),
        ("curl localhost --aws-sigv4 a -u a:b", "has only Basic"),
        ("curl localhost --path-as-is --url-query a --request-target /", "cannot change"),
        ("curl localhost/a/../b --path-as-is", "cannot send"),
        ("curl 'localhost/{a,b}'", "add -g"),
        ("curl localhost" + " --resolve a:1:b" * 101, "over 100"),
        ("curl localhost --resolve a:b", "HOST:PORT:ADDRESS"),
        ("curl localhost --connect-to a:1:b:99999", "HOST:PORT:OTHER_HOST"),
        ("curl localhost --connect-to ::b: -x p", "both a proxy"),
        ("curl localhost -d " + "é" * 600_000, "limit of 1 MiB"),
    ],
    ids=lambda text: text[:30],
)
def test_a_command_that_cannot_be_used_is_refused_with_the_cause(command, cause):
    with pytest.raises(InputError, match=cause):
        parse_curl(command)


@pytest.mark.parametrize(
    "command",
    [
        'Invoke-WebRequest -Uri "http://localhost"',
        "$r = invoke-restmethod 'http://localhost'",
        "$session = New-Object Microsoft.PowerShell.Commands.WebRequestSession\n$session.x = 1",
        'curl.exe "http://localhost" `\n -H "A: b"',
    ],
)
def test_powershell_is_told_what_to_copy_instead(command):
    assert looks_like_command(command)
    with pytest.raises(InputError, match=r"PowerShell.*Copy as cURL \(bash\)"):
        parse_curl(command)


@pytest.mark.parametrize(
    "text", ["curl.se/docs", "https://a.test/curl x", "a.test?q=irm x", "/bin/x", ""]
)
def test_a_url_is_not_a_command(text):
    assert not looks_like_command(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_editors_save_it(tmp_path, encoding):
    path = tmp_path / "request.txt"
    path.write_text("curl localhost \\\n -d é\n", encoding=encoding, newline="\r\n")
    assert read_curl(path).request.body.text == "é"


def test_a_file_that_cannot_be_used_is_named(tmp_path):
    path = tmp_path / "request.txt"
    with pytest.raises(InputError, match=r"request\.txt: cannot be read"):
        read_curl(path)
    path.write_bytes(b"curl localhost -d \xe9")
    with pytest.raises(InputError, match=r"request\.txt: is not UTF-8"):
        read_curl(path)


def test_a_copy_masks_secrets_and_fills_in_the_rest():
    request = Request(
        url="{{base}}/{{pin}}?token=abc&x={{later}}", auth=Auth(kind="bearer", token="def")
    )
    variables = Variables().with_value("base", "http://a.test").with_value("pin", "7", secret=True)
    assert to_curl(request, variables) == (
        f"curl 'http://a.test/{MASK}?token={MASK}&x={{{{later}}}}' \\\n"
        f"  --globoff \\\n  -H 'Authorization: Bearer {MASK}'"
    )


@seeded
@given(st.text("ab \n\t\"'\\^%&|<>()!$`{}#;@é-", max_size=20), st.sampled_from(["bash", "cmd"]))
def test_a_copied_body_comes_back_unchanged(text, shell):
    request = Request(method="POST", url="localhost", body=Body.raw(as_literal(text)))
    assert sent(to_curl(request, shell=shell)).content == text.encode()


FRAGMENTS = [
    *" \n\r'\"\\^$`%&|;<>=@:#{}[]-/é\0\ud800",
    *(f" {option} " for option in "-d -F -H -T -G -u -x -U -E -X -b --json --url-query".split()),  # noqa: SIM905
    *[
        "$'",
        "\\xff",
        "\\u",
        "d83d",
        "$A",
        "{{a}}",
        "<<A",
        "\nA\n",
        "\n> ",
        " --resolve ",
        " --connect-to ",
        "a=",
        ";type=",
        " --data-urlencode ",
        "token",
    ],
]


@settings(seeded, max_examples=1500)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join))
def test_any_text_gives_a_request_that_can_be_saved_or_a_message(arguments):
    try:
        imported = parse_curl(f"curl localhost{arguments}")
    except InputError as error:
        assert str(error).encode()
        return
    assert "".join(imported.notes).encode() is not None
    saved = without_secrets(imported.request)
    assert Request.model_validate_json(saved.model_dump_json()) == saved
    with contextlib.suppress(InputError):
        assert to_curl(imported.request).startswith("curl ")


@pytest.mark.parametrize(
    "options",
    [
        "-r 0-5 -d a",
        "-F a=1 -H 'Content-Type: multipart/related'",
        "-F 'a=(' -F b=1 -F '=)'",
        "-p -x localhost:9",
    ],
)
def test_options_that_would_send_something_else_are_refused(options):
    with pytest.raises(InputError, match=r"-[rFp]\b"):
        parse_curl(f"curl localhost {options}")


@pytest.mark.parametrize(
    ("options", "follows"), [("--follow", True), ("--location-trusted --no-location", False)]
)
def test_the_last_option_about_redirects_decides(options, follows):
    assert parse_curl(f"curl localhost {options}").request.follow_redirects is follows
