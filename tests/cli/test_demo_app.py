import subprocess
import sys

from retrylab.sandbox import demo_app


def test_it_sends_a_failed_order_again_with_no_key(serve):
    told = []
    assert demo_app.DemoApp(serve(200, 500, 201, 200).url, told.append, fixed=False).shop(1)
    assert told[1:3] == ["POST /orders, attempt 1: 500", "POST /orders, attempt 2: 201"]


def test_it_refuses_to_order_anywhere_but_on_this_computer():
    command = [sys.executable, "-m", "retrylab", "demo-app", "http://shop.invalid:80"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert (done.returncode, "must be on this computer" in done.stderr) == (2, True)
