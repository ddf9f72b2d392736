import json

import pytest

from retrylab.network.scenario import Scenario
from retrylab.policy.model import Policy
from retrylab.suite.model import TestFile


@pytest.mark.parametrize(("kind", "newest"), [(Policy, 2), (Scenario, 3), (TestFile, 3)])
def test_every_version_is_read_and_the_newest_is_written(kind, newest):
    for version in range(1, newest + 1):
        document = kind.from_json(json.dumps({"version": version}))
        assert document == kind()
        assert json.loads(document.to_json())["version"] == newest


def test_a_known_field_is_read_whatever_version_the_file_names():
    policy = {"version": 1, "breaker": {"per": "host"}}
    test = TestFile.from_json(json.dumps({"version": 1, "policy": policy}))
    assert (test.policy.breaker.per, test.policy.version) == ("host", 2)
