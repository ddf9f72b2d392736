"""Describes the installed RetryLab in the form in which the samples describe a release."""

import inspect
import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from enum import Enum
from pathlib import Path

import pytest
import typer

from released.internals import app

RELEASES = FIRST, SECOND = [
    Path(__file__).parent / "samples" / name for name in ("6fda10a", "f952553")
]
_JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string"}
_JSON_TYPES |= {dict: "object", list: "array"}


def read_json(path):
    return json.loads(path.read_text("utf-8"))


def retrylab(release, *arguments):
    """Runs a command in the folder of a release's sample files."""
    command = [sys.executable, "-m", "retrylab", *map(str, arguments)]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    options = {"env": os.environ | {"PATH": path}, "capture_output": True, "encoding": "utf-8"}
    return subprocess.run(command, cwd=release / "files", **options)


def entries_of(sample):
    """Gives each release's entries in one of its samples, as parameters for a test."""
    return [
        pytest.param(release, name, id=f"{release.name}-{name}")
        for release in RELEASES
        for name in read_json(release / sample)
    ]


def walk(data, path=""):
    """Gives the path and value of everything in a JSON value, such as `calls[0].outcome`."""
    yield path, data
    if isinstance(data, dict):
        for key, value in data.items():
            yield from walk(value, f"{path}.{key}".removeprefix("."))
    elif isinstance(data, list):
        for index, value in enumerate(data):
            yield from walk(value, f"{path}[{index}]")


def fields_of(data):
    """Gives each field, such as `calls[].outcome`, with the types other than null that it had."""
    types = defaultdict(set)
    for path, value in walk(data):
        field = re.sub(r"\[\d+\]", "[]", path)
        types[field] |= set() if value is None else {_JSON_TYPES[type(value)]}
    return {field: " or ".join(sorted(types[field])) or "null" for field in sorted(types) if field}


def values_lost(released, saved):
    """Gives the released values that the saved file lacks or changes, other than its versions."""
    now = dict(walk(saved))
    return {
        path: value
        for path, value in walk(released)
        if not isinstance(value, dict | list) and path.rpartition(".")[2] != "version"
        if path not in now or now[path] != value
    }


def numbers_in(data):
    return {path: value for path, value in walk(data) if type(value) in (int, float)}


def commands():
    """Gives each command's positional arguments, in order, and its options by each spelling."""
    described = {}
    for name, command in typer.main.get_command(app).commands.items():
        arguments, options = [], {}
        for parameter in command.params:
            if parameter.param_type_name == "argument":
                arguments.append(_parameter(parameter))
            else:
                options |= dict.fromkeys(parameter.opts, _parameter(parameter))
        described[name] = {"arguments": arguments, "options": options}
    return described


def _parameter(parameter):
    default = parameter.default
    return {
        "takesValue": not getattr(parameter, "is_flag", False),
        "repeats": parameter.multiple or parameter.nargs == -1,
        "required": parameter.required,
        "default": default.value if isinstance(default, Enum) else default,
    }


def parameters_of(function):
    return [
        {
            "name": each.name,
            "kind": each.kind.name,
            "default": None if each.default is each.empty else repr(each.default),
        }
        for each in inspect.signature(function).parameters.values()
    ]
