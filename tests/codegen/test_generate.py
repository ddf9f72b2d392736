import ast
import base64
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance.cases import policy
from conformance.rule_cases import AWKWARD_NAMES
from retrylab.codegen import TARGETS, find_target, generate
from retrylab.codegen.rendering import render
from retrylab.formats.errors import InputError
from retrylab.masking import MASK
from retrylab.policy.model import PRESETS, Policy
from retrylab.request.masking import without_secrets
from retrylab.request.model import Auth, Body, Pair, Part, Proxy, Request, Tls

CODE = [key for key in TARGETS if TARGETS[key].suffix != ".json"]
APPS = ("kotlin", "okhttp", "ktor", "swift")
SECRET = "hunter2-hunter2"


def fields_of_device(text):
    [device] = [node for node in ast.parse(text).body if isinstance(node, ast.ClassDef)]
    return {line.targets[0].id: ast.literal_eval(line.value) for line in device.body[1:]}


def limited_fields(the_policy, target, request=None):
    return [limitation.field for limitation in generate(the_policy, target, request).limitations]


@pytest.mark.parametrize("preset", PRESETS.by_key.values(), ids=PRESETS.by_key)
def test_json_and_locust_hold_the_whole_policy(preset):
    assert Policy.from_json(generate(preset, "json").text) == preset
    held = fields_of_device(generate(preset, "locust").text)["policy"]
    assert held == preset.model_dump(mode="json")


@pytest.mark.parametrize("target", APPS)
def test_policies_differ_only_in_the_head_and_one_value(target):
    """This is what lets the conformance suite compile one file for all its policies."""

    def rest(preset):
        value = render(f"policy{TARGETS[target].suffix}.j2", policy=preset)
        code = generate(preset, target).text.partition("\nimport ")[2]
        before, found, after = " ".join(code.split()).partition(" ".join(value.split()))
        assert found
        return before + after

    assert len({rest(preset) for preset in PRESETS.by_key.values()}) == 1


@pytest.mark.parametrize("target", CODE)
@pytest.mark.parametrize("preset", PRESETS.by_key.values(), ids=PRESETS.by_key)
def test_the_head_states_each_limitation(preset, target):
    text, limitations = generate(preset, target)
    head = re.sub(r"\n(//|#) +", " ", text.partition("\n\n")[0])
    assert limitations
    assert [limitation for limitation in limitations if str(limitation) not in head] == []


def test_limitations_follow_the_policy():
    assert "retry.unsafeMethods" in limited_fields(policy(), "swift")
    assert "retry.unsafeMethods" not in limited_fields(policy(unsafeMethods="keyed"), "swift")
    assert "retry.unsafeMethods" not in limited_fields(policy(), "okhttp")
    assert "retry.keyHeader" in limited_fields(policy(unsafeMethods="keyed"), "kotlin")
    assert "retry.onError" in limited_fields(policy(onError=["offline"]), "ktor")
    assert "device.whenOffline" in limited_fields(policy(device={"whenOffline": "wait"}), "ktor")
    assert "breaker.probes" in limited_fields(policy(breaker={"probes": 2**31}), "kotlin")
    upload = Request(body=Body(kind="file", file="photo.jpg"), tls=Tls(ca_file="ca.pem"))
    assert limited_fields(policy(), "locust", upload)[-2:] == ["request.body", "request.tls"]


@pytest.mark.parametrize("target", CODE)
@pytest.mark.parametrize("index", range(len(AWKWARD_NAMES)))
def test_a_name_changes_one_line_and_adds_nothing_invisible(target, index):
    plain, awkward = (
        generate(policy(name=name), target).text.splitlines()
        for name in ("Plain", AWKWARD_NAMES[index])
    )
    [changed] = [line for before, line in zip(plain, awkward, strict=True) if line != before]
    assert changed.isprintable()


@given(st.text())
def test_any_name_and_body_read_back_from_a_locustfile(text):
    request = Request(body=Body.raw(f"<{text}>"))
    fields = fields_of_device(generate(policy(name=text), "locust", request).text)
    assert (fields["policy"]["name"], fields["request"]["body"]["text"]) == (text, f"<{text}>")


WITH_SECRETS = {
    "RETRYLAB_SECRET_URL": Request(url=f"https://me:{SECRET}@api.test/"),
    "RETRYLAB_SECRET_URL_2": Request(url=f"https://api.test/?key={SECRET}&token={SECRET}"),
    "RETRYLAB_SECRET_X_API_KEY": Request(headers=(Pair("X-API-Key", SECRET),)),
    "RETRYLAB_SECRET_AUTH": Request(auth=Auth(kind="basic", username="me", password=SECRET)),
    "RETRYLAB_SECRET_BODY": Request(body=Body(kind="json", text=f'{{"password": "{SECRET}"}}')),
    "RETRYLAB_SECRET_PIN": Request(body=Body(kind="form", parts=(Part("pin", SECRET),))),
    "RETRYLAB_SECRET_PROXY": Request(proxy=Proxy(kind="named", url=f"http://me:{SECRET}@p.test")),
    "RETRYLAB_SECRET_TLS_KEY_PASSWORD": Request(tls=Tls(key_password=SECRET)),
}


@pytest.mark.parametrize("variable", WITH_SECRETS)
@pytest.mark.parametrize("stored", [lambda request: request, without_secrets])
def test_a_credential_becomes_an_environment_variable(variable, stored):
    text = generate(policy(), "locust", stored(WITH_SECRETS[variable])).text
    assert SECRET not in text
    assert MASK not in text
    assert variable in fields_of_device(text)["variables"].values()
    assert f"#     {variable}\n" in text


def test_what_is_switched_off_is_left_out():
    request = Request(
        headers=(Pair("X-Old", SECRET, enabled=False),),
        auth=Auth(kind="none", token=SECRET),
        body=Body(kind="none", text=SECRET),
    )
    assert SECRET not in generate(policy(), "locust", request).text


@pytest.mark.parametrize(
    "body",
    [
        Body(kind="json", text='{"pin": 4321}'),
        Body(kind="base64", text=base64.b64encode(b"\xff&password=hunter2").decode()),
    ],
)
def test_a_body_whose_credential_cannot_be_cut_out_comes_whole_from_the_environment(body):
    fields = fields_of_device(generate(policy(), "locust", Request(body=body)).text)
    assert fields["request"]["body"] == {"kind": body.kind, "text": "{{secret_body}}"}


def test_variables_that_look_alike_get_different_environment_variables():
    request = Request(url="{{base-url}}/{{baseUrl}}/{{uuid}}/{{名}}")
    assert fields_of_device(generate(policy(), "locust", request).text)["variables"] == {
        "base-url": "RETRYLAB_BASE_URL",
        "baseUrl": "RETRYLAB_BASE_URL_2",
        "名": "RETRYLAB_VALUE",
    }


def test_a_target_is_found_whatever_its_case():
    assert find_target(" OkHttp ") is TARGETS["okhttp"]
    with pytest.raises(InputError, match="'java' is not a target; choose from json, kotlin"):
        find_target("java")
