"""What the Kotlin, Swift and Locust files say about themselves. tests/conformance runs them."""

import pytest

from conformance.cases import policy
from retrylab.codegen import generate
from retrylab.formats.errors import InputError
from retrylab.request.model import Request


@pytest.mark.parametrize("target", ["kotlin", "okhttp", "ktor", "swift"])
def test_the_head_points_to_a_breaker_per_host_only_where_hosts_share_one(target):
    def points(breaker):
        head = generate(policy(breaker=breaker), target).text.partition("\nimport ")[0]
        return 'set breaker.per to "host"' in head

    assert [points(breaker) for breaker in ({}, {"per": "host"}, None)] == [True, False, False]


def test_plain_kotlin_names_the_fields_that_need_the_apps_help():
    newer = policy(breaker={"per": "host"}, onBody=["BUSY"], retryAfter={"headers": ["X-Wait"]})
    wanted = {"breaker.per", "retry.onBody", "retry.retryAfter.headers"}
    assert wanted <= {each.field for each in generate(newer, "kotlin").limitations}
    assert not wanted & {each.field for each in generate(newer, "okhttp").limitations}


def test_a_load_test_says_what_it_cannot_do_with_a_request():
    limitations = generate(policy(), "locust", Request(http2=True)).limitations
    assert "request.http2" in [each.field for each in limitations]
    with pytest.raises(InputError, match="connectTo: is not supported"):
        generate(policy(), "locust", Request(connect_to=("a.test:443:127.0.0.1:1",)))
