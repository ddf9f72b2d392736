import pytest

from retrylab.request.cookies import CookieJar

PAST, FUTURE = "Thu, 01 Jan 1970 00:00:00 GMT", "Wed, 21-Oct-2099 07:28:00 GMT"


@pytest.mark.parametrize(
    ("lines", "host", "path", "sent"),
    [
        (["a=1"], "api.shop.test", "/v1/x", "a=1"),
        (["a=1"], "api.shop.test", "/v11", ""),
        (["a=1"], "eu.api.shop.test", "/v1", ""),
        (["a=1; DOMAIN=.Shop.test; path=/"], "www.shop.test", "/", "a=1"),
        (["a=1; Domain=shop.test"], "myshop.test", "/v1", ""),
        (["a=1; Domain=other.test", "b=1; Domain=test"], "other.test", "/v1", ""),
        (
            ["a=1; Path=/", "b=2", "c=3; Path=/", "a=4; Path=/"],
            "api.shop.test",
            "/v1",
            "b=2; a=4; c=3",
        ),
        (["a=1; Secure", "nameless", "=1"], "api.shop.test", "/v1", ""),
        (["a=1", "a=; Max-Age=0", "b=1", f"b=; Expires={PAST}"], "api.shop.test", "/v1", ""),
        (["a=1", "a=; Expires=Mon, 01 Jan 0001 00:00:00 GMT"], "api.shop.test", "/v1", ""),
        (
            [f"a=1; Max-Age=60; Expires={PAST}", f"b=2; Expires={FUTURE}"],
            "api.shop.test",
            "/v1",
            "a=1; b=2",
        ),
        ([' a = "x y,z=" ; Expires=never'], "api.shop.test", "/v1", 'a="x y,z="'),
    ],
)
def test_which_cookies_are_sent(lines, host, path, sent):
    jar = CookieJar()
    jar.store("api.shop.test", "/v1/login", lines)
    assert jar.header_for(host, path, secure=False) == sent


def test_a_typed_cookie_overrides_the_jar():
    jar = CookieJar()
    jar.store("localhost", "/", ["a=1; Domain=localhost; Secure", "b=1"])
    assert jar.header_for("localhost", "/", secure=True, typed="b=2") == "a=1; b=2"


@pytest.mark.parametrize(
    "date",
    [
        "Thu, 01-Jan-70 00:00:01 GMT",
        "Sun Nov  6 08:49:37 1994",
        "Thursday, 01-Jan-1970 00:00:01 UTC",
        "Thu Jan 01 2015 00:00:00 GMT+0000 (UTC)",
        "Mon, 01 Jan 1601 00:00:00 GMT",
    ],
)
def test_a_past_date_in_any_usual_form_removes_a_cookie(date):
    jar = CookieJar()
    jar.store("shop.test", "/", ["a=1", f"a=; Expires={date}"])
    assert len(jar) == 0
