"""The parts of a test file as they are saved: only what is in use, with credentials masked."""

import re
from functools import lru_cache
from typing import Any

from retrylab.formats.model import Model
from retrylab.masking import is_credential
from retrylab.request.masking import without_secrets
from retrylab.request.model import Body, Pair, Part, Request
from retrylab.suite.steps import FlowStep, StepExpectations

_NO_EXPECTATIONS = StepExpectations()


# The window saves its state after each edit, when only one of up to 2,000 requests is new.
@lru_cache(maxsize=4096)
def written_request(request: Request) -> dict[str, Any]:
    request = without_secrets(request)
    return {"method": request.method, "url": request.url} | without_defaults(request)


def written_step(step: FlowStep) -> dict[str, Any]:
    written: dict[str, Any] = {"name": step.name} if step.name else {}
    if not step.enabled:
        written["enabled"] = False
    if step.conditions and step.conditions.changes:
        written["conditions"] = step.conditions.model_dump(mode="json")
        del written["conditions"]["atMs"]
    if (policy := step.policy) is not None:
        written["policy"] = policy if isinstance(policy, str) else policy.model_dump(mode="json")
    if step.keep:
        written["keep"] = list(step.keep)
    written["request"] = written_request(step.request)
    if step.capture:
        written["capture"] = {name: without_defaults(how) for name, how in step.capture.items()}
    if step.expect != _NO_EXPECTATIONS:
        expect = without_defaults(_masked_expectations(step.expect))
        written["expect"] = {
            key: value[0] if isinstance(value, list) and len(value) == 1 else value
            for key, value in expect.items()
        }
    return written


def without_defaults(model: Model) -> dict[str, Any]:
    """pydantic's `exclude_defaults` has no effect on a Model, whose fields have a serializer."""
    written = model.model_dump(mode="json")
    for name, field in type(model).model_fields.items():
        key, value = field.alias or name, getattr(model, name)
        if value == field.default:
            written.pop(key, None)
        elif isinstance(value, Model):
            written[key] = without_defaults(value)
        elif isinstance(value, tuple) and value and isinstance(value[0], Model):
            written[key] = list(map(without_defaults, value))
    return written


def _masked_expectations(expect: StepExpectations) -> StepExpectations:
    """An expected text is masked as it would be in a request, where {{references}} stay."""
    texts = {
        path: value
        for path, value in expect.json_values.items()
        if isinstance(value, str) and is_credential(last_name_in(path))
    }
    headers = {name: value for name, value in expect.headers.items() if value}
    if not (texts or headers):
        return expect
    masked = without_secrets(
        Request(
            headers=tuple(Pair(name, value) for name, value in headers.items()),
            body=Body(
                parts=tuple(
                    Part(name=last_name_in(path), value=text) for path, text in texts.items()
                )
            ),
        )
    )
    return expect.model_copy(
        update={
            "json_values": expect.json_values
            | {path: part.value for path, part in zip(texts, masked.body.parts, strict=True)},
            "headers": expect.headers
            | {name: row.value for name, row in zip(headers, masked.headers, strict=True)},
        }
    )


def last_name_in(json_path: str) -> str:
    """The field that a JSONPath ends in: `tokens` for `$.data['tokens'][0]`."""
    names = re.findall(r"[^\W\d][\w-]*+", json_path[-300:])
    return str(names[-1]) if names else ""
