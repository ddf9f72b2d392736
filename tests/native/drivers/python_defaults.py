"""Prints the waits that urllib3 or botocore makes, with nothing set, in a call to each URL.

No wait is slept, and every random draw is 1, so each is the longest that the library can choose.
"""

import json
import random
import sys
import time
from contextlib import suppress
from functools import cache

waits = []
time.sleep = lambda seconds: waits.append(seconds * 1000)
random.random = lambda: 1.0


def with_urllib3(method, url):
    import urllib3

    urllib3.PoolManager().request(method, url)


@cache
def botocore_session():
    import botocore.session

    return botocore.session.get_session()


@cache
def botocore_client(url):
    keys = {"aws_access_key_id": "made-up", "aws_secret_access_key": "made-up"}
    return botocore_session().create_client("sts", "us-east-1", endpoint_url=url, **keys)


def with_botocore(_method, url):
    botocore_client(url).get_caller_identity()


library, *calls = sys.argv[1:]
for call in calls:
    waits.clear()
    with suppress(Exception):
        {"urllib3": with_urllib3, "botocore": with_botocore}[library](*call.split("=", 1))
    print(json.dumps(waits))
