"""The templates, and the filters that they use."""

import textwrap
from functools import cache
from importlib import resources
from typing import TYPE_CHECKING

from retrylab.codegen import literals

if TYPE_CHECKING:
    from jinja2 import Environment


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    folder = resources.files("retrylab_resources") / "templates" / "code"
    environment = Environment(
        loader=FunctionLoader(lambda name: (folder / name).read_text("utf-8")),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        kotlin_string=literals.kotlin_string,
        swift_string=literals.swift_string,
        python_value=literals.python_value,
        double=literals.double,
        int32=literals.int32,
        listed=literals.listed,
        wrapped=lambda text: textwrap.wrap(text, 94, break_on_hyphens=False),
        sorted_lines=lambda text: "".join(sorted(text.splitlines(keepends=True))),
    )
    return environment
