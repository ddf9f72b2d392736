"""Rendering any report. Templates extend `page.html.j2`, and all their values are escaped."""

import json
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from retrylab import __version__
from retrylab.analysis.calls.findings import FINDING_KINDS, finding_label
from retrylab.analysis.energy import rough_energy
from retrylab.formats.model import Model
from retrylab.formats.units import counted, rough_duration, rough_size


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def _compact_json(model: Model) -> str:
    """A line for each field, with only the longest sections spread over more."""
    lines = []
    for key, value in model.model_dump(mode="json").items():
        text = json.dumps(value, ensure_ascii=False)
        if isinstance(value, dict) and len(text) > 45:
            inner = (f'    "{name}": {json.dumps(each)}' for name, each in value.items())
            text = "{\n" + ",\n".join(inner) + "\n  }"
        lines.append(f'  "{key}": {text}')
    return "{\n" + ",\n".join(lines) + "\n}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("retrylab_resources", "templates/reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(version=__version__, finding_kinds=FINDING_KINDS)
    environment.filters.update(
        compact_json=_compact_json,
        counted=counted,
        finding_label=finding_label,
        duration=rough_duration,
        size=rough_size,
        energy=rough_energy,
        number="{:,}".format,
        px="{:.1f}".format,
    )
    return environment
