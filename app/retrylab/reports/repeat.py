"""The command that repeats a run, with nothing else at hand."""

import re
import shlex
from itertools import count
from typing import NamedTuple

from retrylab.analysis.expectations import Expectations
from retrylab.analysis.replay import load_of, repeated_scenario
from retrylab.formats.errors import InputError
from retrylab.formats.units import exact_number
from retrylab.masking import MASK, is_masked
from retrylab.network.scenario import SCENARIOS
from retrylab.policy.model import PRESETS
from retrylab.record.model.run import Run
from retrylab.request.filling import variables_used
from retrylab.request.model import Body, Request, Tls
from retrylab.request.sandbox_routes import VARIABLE
from retrylab.request.secret_use import secret_names_among
from retrylab.request.variables import Variables, names_in, reference
from retrylab.suite.model import TestFile
from retrylab.suite.variables import plain_variable

_END = "RETRYLAB"


class Repeat(NamedTuple):
    command: str  # for a POSIX shell
    test: TestFile
    caveats: list[str]


def repeat_of(
    run: Run, variables: Variables | None = None, expect: Expectations | None = None
) -> Repeat:
    """A run does not hold its `variables`. Without them, the command asks for their values."""
    test = as_test(run, variables, expect)
    caveats = []
    if test.secrets:
        names = ", ".join(test.secrets)
        caveats.append(f"First set {names} in the process environment: values are not kept.")
    if len(run.sends) > 1:
        caveats.append(
            f"The run had {len(run.sends):,} sends. This spreads as many calls evenly "
            "over the same time, all with the first request."
        )
    if run.policy_changes:
        caveats.append("The policy changed during the run. This keeps to the first.")
    command = _run_command(test) or f"retrylab test - <<'{_END}'\n{test.to_json()}{_END}"
    return Repeat(command, test, caveats)


def as_test(
    run: Run, variables: Variables | None = None, expect: Expectations | None = None
) -> TestFile:
    scenario = repeated_scenario(run)
    if run.request is None or run.policy is None:
        raise InputError("The run does not hold the request and the policy that made it.")
    plain = _plain_values(variables or Variables(), run.request)
    request = _with_references(_with_known_url(run, run.request, plain))
    needed = list(variables_used(request))
    for name in needed:
        needed += [inner for inner in names_in([plain.get(name, "")]) if inner not in needed]
    presets, scenarios = PRESETS.by_key.items(), SCENARIOS.by_key.items()
    return TestFile(
        name="Repeat",
        request=request,
        policy=next((key for key, preset in presets if preset == run.policy), run.policy),
        scenario=next((key for key, bundled in scenarios if bundled == scenario), scenario),
        traffic=load_of(run),
        seed=run.seed,
        variables={name: plain[name] for name in needed if name in plain},
        secrets=tuple(name for name in needed if name not in plain and name != VARIABLE),
        expect=expect or Expectations(),
    )


def _plain_values(variables: Variables, *requests: Request) -> dict[str, str]:
    plain = {}
    secrets = variables.secret_names | secret_names_among(variables.values, requests)
    for name in variables.values.keys() - secrets - {VARIABLE}:
        try:
            plain[name] = plain_variable(name, variables.values[name]).value
        except InputError:
            continue  # it looks like a credential, and so is asked for as one
    return plain


def _with_known_url(run: Run, request: Request, plain: dict[str, str]) -> Request:
    """The first call shows what a `{{base}}` stood for, if nothing else in the URL varies."""
    sent = run.calls[0].request if run.calls else None
    unknown = set(names_in([request.url])) - plain.keys()
    varies = VARIABLE in unknown or re.search(r"(?i)[ug]uid *}}", request.url)
    if sent and unknown and not varies and not is_masked(sent.url + request.url):
        return request.model_copy(update={"url": sent.url})
    return request


def _with_references(request: Request) -> Request:
    """Each masked credential becomes a secret variable."""
    text = request.model_dump_json()
    names = (name for number in count(1) if (name := f"SECRET_{number}") not in text)
    return Request.model_validate_json(
        re.sub(re.escape(MASK), lambda _: reference(next(names)), text)
    )


def _run_command(test: TestFile) -> str | None:
    """None unless the options of `retrylab run` can say it all."""
    request = test.request
    headers = [header for header in request.headers if header.in_use]
    body = Body.raw(request.body.text) if request.body.kind == "text" else Body()
    sayable = Request(
        method=request.method,
        url=request.url,
        headers=request.headers,
        body=body,
        tls=Tls(verify=request.tls.verify, ca_file=request.tls.ca_file),
    )
    if sayable != request or request.url.startswith("-") or test.expect != Expectations():
        return None
    if not isinstance(test.policy, str) or not isinstance(test.scenario, str | None):
        return None
    words = ["retrylab", "run", request.url]
    if request.method != ("POST" if body.kind == "text" else "GET"):
        words += "-X", request.method
    words += (word for each in headers for word in ("-H", f"{each.name}: {each.value}"))
    words += ("-d", body.text) if body.kind == "text" else ()
    words += () if request.tls.verify else ("--insecure",)
    words += ("--cacert", request.tls.ca_file) if request.tls.ca_file else ()
    words += (word for pair in test.variables.items() for word in ("--var", "=".join(pair)))
    words += (word for name in test.secrets for word in ("--secret", name))
    words += "--policy", test.policy
    words += ("--scenario", test.scenario) if test.scenario else ()
    words += "--calls", str(test.traffic.calls), "--every", exact_number(test.traffic.every_ms)
    words += "--seed", str(test.seed)
    # A page does not give back control characters as they were.
    return shlex.join(words) if all(map(str.isprintable, words)) else None
