"""Makes calls under exported service configs. builds.py describes the arguments and the output.

Each call is to the URL's path as a unary method, with an empty message.
"""

import faulthandler
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import grpc


def play(number, job):
    index, *steps = job.split(" ")
    config = (Path(__file__).parent / f"p{index}" / "service_config.json").read_text()
    options = [("grpc.service_config", config), ("grpc.use_local_subchannel_pool", 1)]
    channels = {}
    for verb, value in (step.split("=", 1) for step in steps):
        if verb == "pause":
            time.sleep(int(value) / 1000)
            continue
        url = urlsplit(value)
        if url.netloc not in channels:
            channels[url.netloc] = grpc.insecure_channel(f"ipv4:{url.netloc}", options)
        started, result = time.perf_counter(), "OK"
        try:
            channels[url.netloc].unary_unary(url.path)(b"")
        except grpc.RpcError as error:
            result = error.code().name
        took_ms = (time.perf_counter() - started) * 1000
        sys.stdout.write(json.dumps({"job": number, "result": result, "ms": took_ms}) + "\n")


faulthandler.dump_traceback_later(90, exit=True)  # a call with no deadline can hang for ever
with ThreadPoolExecutor(len(sys.argv)) as threads:
    list(threads.map(play, range(len(sys.argv)), sys.argv[1:]))
