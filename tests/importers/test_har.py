from support.importing import imported, notes, wire


def entry(url, method="GET", headers=(), gives="application/json", sets="", **request):
    rows = [{"name": name, "value": value} for name, value in headers]
    cookie = [{"name": "set-cookie", "value": sets}] if sets else []
    return {
        "request": {"method": method, "url": url, "headers": rows, **request},
        "response": {"content": {"mimeType": gives}, "headers": cookie},
    }


def har(*entries):
    return {"log": {"version": "1.2", "entries": entries}}


def test_api_calls_are_kept_and_assets_are_counted(tmp_path):
    result = imported(
        tmp_path,
        har(
            entry("https://a.test/", gives="text/html"),
            entry("https://a.test/app.js?v=1", gives=""),
            entry("https://a.test/avatar", gives="image/png"),
            entry("https://a.test/font", gives="") | {"_resourceType": "font"},
            entry("data:image/png;base64,AA"),
            entry("https://a.test/orders", "OPTIONS", [("Access-Control-Request-Method", "PUT")]),
            entry("https://a.test/orders?a=1"),
            entry("https://a.test/part", gives="text/html") | {"_resourceType": "xhr"},
            entry("https://a.test/login", "POST", gives="text/html"),
        ),
    )
    assert [step.name for step in result.test.steps] == ["GET /orders", "GET /part", "POST /login"]
    assert "4 requests for pages" in notes(result)


def test_a_call_is_sent_as_it_was_recorded_without_its_connections_headers(tmp_path):
    headers = [(":path", "/b"), ("content-length", "99"), ("authorization", "Bearer hunter2")]
    headers += [("cookie", "set=1"), ("cookie", "own=hunter3"), ("x-a", "{{b}}")]
    posted = {"mimeType": "application/json", "text": '{"password":"hunter\\"4"}'}
    source = har(
        entry("https://a.test/a", sets="set=1; Path=/"),
        entry("https://a.test/b?sig=hunter5", "POST", headers, postData=posted),
    )
    result = imported(tmp_path, source)
    assert "hunter" not in result.test.to_json()
    assert result.secret_values["password"] == 'hunter"4'
    request = wire(result, 1)
    assert (request.url, request.content.decode()) == (
        "https://a.test/b?sig=hunter5",
        posted["text"],
    )
    assert dict(list(request.headers.items())[3:]) == {
        "authorization": "Bearer hunter2",
        "x-a": "{{b}}",
        "cookie": "own=hunter3",
        "content-type": "application/json",
        "content-length": "24",
    }


def test_a_credential_that_was_already_masked_is_asked_for(tmp_path):
    source = har(entry("https://a.test/***masked***", headers=[("X-Token", "***masked***")]))
    result = imported(tmp_path, source)
    assert (len(result.test.secrets), result.secret_values) == (2, {})


def test_a_credential_that_an_answer_gave_becomes_a_secret_wherever_it_is_used(tmp_path):
    log_in = entry("https://a.test/login", "POST", sets="sid=hunter2-cookie; Path=/")
    log_in["response"]["content"]["text"] = '{"token": "hunter2-token"}'
    result = imported(tmp_path, har(log_in, entry("https://a.test/hunter2-cookie?a=hunter2-token")))
    assert "hunter" not in result.test.to_json()
    assert wire(result, 1).url == "https://a.test/hunter2-cookie?a=hunter2-token"
