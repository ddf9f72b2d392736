"""Importing 200 and 2,000 requests of each format, from the source file to the test file's text.

It takes CPU time in one process, so Python's start does not flatter the ratio. A round imports the
small file ten times and the large one once. Give the number of rounds, which is 3 by default. It
fails if ten times the requests cost over 12 times the time.
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import yaml

from retrylab.request import secret_use
from retrylab.suite.importing import import_file

SIZES = (200, 2_000)
MAX_GROWTH = 12


def postman(count):
    def item(number):
        script = [
            "const json = pm.response.json();",
            "pm.test('ok', () => pm.response.to.have.status(200));",
            f"pm.environment.set('id{number + 1}', json.order.id);",
        ]
        request = {
            "method": "POST",
            "url": f"{{{{base}}}}/orders/{{{{id{number}}}}}?page={number}",
            "header": [{"key": "X-Api-Key", "value": f"key-{number:012}"}],
            "body": {"mode": "raw", "raw": json.dumps({"item": "tea", "count": number})},
        }
        event = {"listen": "test", "script": {"exec": script}}
        return {"name": f"Order {number}", "request": request, "event": [event]}

    variables = {"base": "http://localhost", **{f"id{number}": "" for number in range(count)}}
    rows = [{"key": key, "value": value} for key, value in variables.items()]
    items = list(map(item, range(count)))
    return json.dumps({"info": {"name": "Orders"}, "item": items, "variable": rows})


def openapi(count):
    def operation(number):
        schema = {"$ref": f"#/components/schemas/Order{number}"}
        return {
            "parameters": [{"name": f"id{number}", "in": "path", "schema": {"type": "integer"}}],
            "requestBody": {"content": {"application/json": {"schema": schema}}},
        }

    def schema(number):
        parent = {"$ref": f"#/components/schemas/Order{number}"}
        return {"properties": {"item": {"type": "string"}, "parent": parent}}

    description = {
        "openapi": "3.0.3",
        "paths": {f"/orders{n}/{{id{n}}}": {"put": operation(n)} for n in range(count)},
        "components": {"schemas": {f"Order{n}": schema(n) for n in range(count)}},
    }
    return yaml.dump(description, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper))


def har(count):
    def entry(number):
        headers = [{"name": "Authorization", "value": f"Bearer token-{number:012}"}]
        url = f"http://localhost/orders/{number}"
        return {"request": {"method": "GET", "url": url, "headers": headers}}

    return json.dumps({"log": {"entries": list(map(entry, range(count)))}})


def mean_s(path, count):
    repeats = max(SIZES) // count
    started = time.process_time()
    for _ in range(repeats):
        secret_use._REMEMBERED.clear()  # a real import starts with nothing remembered
        test = import_file(path).test
        test.to_json()
        assert len(test.steps) == count
    return (time.process_time() - started) / repeats


def main(rounds="3"):
    worst = 0
    with tempfile.TemporaryDirectory() as folder:
        paths = {count: Path(folder, str(count)) for count in SIZES}
        for source in (postman, openapi, har):
            for count, path in paths.items():
                path.write_text(source(count))
            import_file(paths[min(SIZES)])  # loads the libraries
            times = [[mean_s(paths[count], count) for count in SIZES] for _ in range(int(rounds))]
            small, large = map(statistics.median, zip(*times, strict=True))
            worst = max(worst, large / small)
            print(f"{source.__name__:10}{small:6.2f} s{large:7.2f} s{large / small:7.1f} ×")
    return worst > MAX_GROWTH


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
