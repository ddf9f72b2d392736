import json

import keyring
import keyring.backends.fail
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from keyring.backend import KeyringBackend

from retrylab.formats.errors import InputError
from retrylab.request.environments import Environment, Environments, Variable
from retrylab.request.filling import variables_used
from retrylab.request.keyring_store import forget_secret, read_secret, store_secret
from retrylab.request.model import Auth, Body, Pair, Request
from retrylab.request.prepare import prepare
from retrylab.request.variables import Filler, Variables, as_literal, names_in


class MemoryKeyring(KeyringBackend):
    priority = 0

    def __init__(self):
        self.entries = {}

    def get_password(self, service, username):
        return self.entries.get((service, username))

    def set_password(self, service, username, password):
        self.entries[service, username] = password

    def delete_password(self, service, username):
        del self.entries[service, username]


@pytest.fixture(autouse=True)
def memory_keyring(monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", MemoryKeyring())


STAGING = Environment(
    name="Staging",
    variables=(
        Variable(name="base", value="http://localhost/{{tenant}}"),
        Variable(name="tenant", source="ask"),
        Variable(name="token", source="process", process_name="STAGING_TOKEN"),
        Variable(name="password", source="keyring"),
    ),
)


def test_a_value_is_encoded_for_the_place_it_goes():
    request = Request(
        url="http://ann:{{v}}@{{host}}/a?q={{v}}",
        body=Body(kind="json", text='{"a": "{{v}}", "n": {{ n }}}'),
    )
    call = prepare(request, Variables({"v": 'a/"&+', "host": "localhost:81", "n": "1"})).for_call()
    assert (call.url.port, call.url.params["q"]) == (81, 'a/"&+')
    assert json.loads(call.content) == {"a": 'a/"&+', "n": 1}


def test_only_fields_in_use_need_their_variables():
    request = Request(
        url=r"{{base}}/{{uuid}}/\{{text}}",
        headers=(Pair("A", "{{off}}", False), Pair("B", "{{b}}")),
        auth=Auth(token="{{unused}}"),
    )
    assert variables_used(request) == ("base", "b")


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"A": "1"}, "did you mean {{A}}"),
        ({"a": "{{b}}", "b": "{{a}}"}, "in terms of itself"),
        ({"a": "{{b}}" * 999, "b": "{{c}}" * 999, "c": "x" * 999}, "larger than the limit"),
    ],
)
def test_a_variable_that_cannot_be_filled_in_is_explained(values, cause):
    with pytest.raises(InputError) as refusal:
        prepare(Request(url="localhost/{{a}}"), Variables(values))
    assert cause in str(refusal.value)


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.lists(st.sampled_from(["{{", "}}", "{", "}", "a", " ", "\\", "$", "uuid"])).map("".join))
def test_any_text_can_be_made_literal_and_any_listed_name_is_enough(text):
    assert Filler(Variables(), "u").fill(as_literal(text)) == text
    values = Variables(dict.fromkeys(names_in([text]), ""))
    assert len(Filler(values, "u").fill(text)) <= len(text)


def test_secrets_come_from_the_process_the_keyring_and_the_user(monkeypatch):
    monkeypatch.setenv("STAGING_TOKEN", "from-process")
    store_secret("Staging", "password", "from-keyring")
    request = Request(url="{{base}}/{{token}}/{{password}}")
    assert STAGING.to_ask(request) == ("tenant",)
    variables = STAGING.resolve(request, {"tenant": "from-user"})
    assert variables == STAGING.resolve(request, ask=lambda name: "from-user")
    prepared = prepare(request, variables)
    assert prepared.url.path == "/from-user/from-process/from-keyring"
    assert "from-" not in prepared.masker.url(str(prepared.url)) + repr(variables) + repr(prepared)


def test_missing_secrets_are_named_but_only_if_used():
    assert not STAGING.resolve(Request(url="localhost")).secret_names
    store_secret("Staging", "password", "x")
    forget_secret("Staging", "password")
    with pytest.raises(InputError) as refusal:
        STAGING.resolve(Request(url="{{token}}{{password}}{{tenant}}"))
    assert str(refusal.value).splitlines() == [
        "{{token}}: STAGING_TOKEN is not set in the process environment",
        "{{password}}: is not in the keyring yet",
        "{{tenant}}: must be typed for each run",
    ]


def test_a_system_without_a_keyring_is_told_the_other_ways():
    keyring.set_keyring(keyring.backends.fail.Keyring())
    with pytest.raises(InputError, match="has no keyring; take the secret from the process"):
        STAGING.resolve(Request(url="{{password}}"))


def test_environments_come_back_from_their_file(tmp_path):
    Environments(environments=(STAGING,)).save(tmp_path / "environments.json")
    assert Environments.load(tmp_path / "environments.json").named(" staging") == STAGING


@pytest.mark.parametrize(
    ("variable", "cause"),
    [
        ({"name": "apiKey", "value": "hunter2"}, "looks like a credential"),
        ({"name": "base", "value": "https://ann:hunter2@a.test"}, "looks like a credential"),
        ({"name": "a", "source": "keyring", "value": "hunter2"}, "cannot hold a value"),
        ({"name": "a b"}, "needs a name"),
        ({"name": "uuid"}, "built in"),
    ],
)
def test_a_variable_that_must_not_be_saved_is_refused(variable, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        Environments.from_json(json.dumps({"environments": [{"variables": [variable]}]}))
    assert "hunter2" not in str(refusal.value)


NESTING = st.lists(st.sampled_from(["{{a}}", "{{b}}", "{{ c }}", "{{uuid}}", "x"]), max_size=4)


@given(st.dictionaries(st.sampled_from("abc"), NESTING.map("".join)))
def test_variables_that_refer_to_each_other_are_filled_in_full_or_refused(values):
    try:
        filled = Filler(Variables(values), "u").fill("{{a}}")
    except InputError as error:
        assert "is not defined" in str(error) or "in terms of itself" in str(error)
    else:
        assert set(filled) <= {"u", "x"}


def test_a_secret_too_long_for_one_entry_is_kept_in_parts(monkeypatch):
    monkeypatch.setattr("retrylab.request.keyring_store.PART_LENGTH", 4)
    for value in ("0123456789abc", "01234567", "0123", "01", ""):
        store_secret("Staging", "token", value)
        assert read_secret("Staging", "token") == value
    store_secret("Staging", "token", "0123456789")
    assert keyring.get_password("RetryLab", "Staging/token (part 3)") == "89"
    forget_secret("Staging", "token")
    assert keyring.get_password("RetryLab", "Staging/token (part 3)") is None
    assert read_secret("Staging", "token") is None
