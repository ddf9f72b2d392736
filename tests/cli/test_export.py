import subprocess
import sys

import pytest

from retrylab.codegen import TARGETS, generate
from retrylab.policy.model import PRESETS


@pytest.fixture
def export(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-c", "from retrylab.cli.main import main; main()", "export"]
        return subprocess.run(
            [*command, *arguments], cwd=tmp_path, capture_output=True, encoding="utf-8"
        )

    return run


@pytest.mark.parametrize("target", TARGETS)
def test_prints_the_file_and_only_a_native_targets_limitations(export, tmp_path, target):
    policy = PRESETS.resolve("payments").model_copy(update={"name": "Café 支払い"})
    policy.save(tmp_path / "policy.json")
    text, limitations = generate(policy, target, grpc_methods=["shop.Catalog"])
    notes = "".join(f"note: {each}\n" for each in limitations) if TARGETS[target].native else ""
    methods = ["--grpc-method=shop.Catalog"] if target == "grpc" else []
    done = export("policy.json", "--to", target, *methods)
    assert (done.returncode, done.stdout, done.stderr) == (0, text, notes)


def test_a_policy_that_the_target_cannot_express_is_refused_and_no_file_is_written(
    export, tmp_path
):
    (tmp_path / "policy.json").write_text('{"retry": {"backoff": "incremental"}}')
    done = export("policy.json", "--to", "grpc", "-o", "config.json")
    assert (done.returncode, done.stdout) == (2, "")
    assert "retry.backoff" in done.stderr
    assert not (tmp_path / "config.json").exists()


def test_saving_a_file_prints_its_limitations(export, tmp_path):
    done = export("payments", "--to", "Swift", "-o", "Retry.swift")
    text, limitations = generate(PRESETS.resolve("payments"), "swift")
    assert (tmp_path / "Retry.swift").read_text("utf-8") == text
    assert done.stderr.splitlines() == [f"note: {limitation}" for limitation in limitations]


def test_options_and_a_curl_file_give_the_locustfile_its_request(export, tmp_path):
    header = "Authorization: Bearer hunter2-hunter2"
    (tmp_path / "order.sh").write_text(f"curl https://api.test/orders -H '{header}' -d item=tea")
    typed = ("--url", "https://api.test/orders", "-H", header, "-d", "item=tea")
    for options in (typed, ("--curl", "order.sh")):
        text = export("payments", "--to", "locust", *options).stdout
        assert '"method": "POST"' in text
        assert "https://api.test/orders" in text
        assert "tea" in text
        assert "hunter2" not in text


def test_an_option_goes_before_the_curl_file_as_it_does_for_run(export, tmp_path):
    (tmp_path / "order.sh").write_text("curl https://api.test/orders -d item=tea")
    text = export("payments", "--to", "locust", "--curl", "order.sh", "-X", "PUT").stdout
    assert '"method": "PUT"' in text
    assert "tea" in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("payments --to java", "'java' is not a target"),
        ("missing.json --to kotlin", "missing.json: cannot be read"),
        ("payments --to kotlin --url https://api.test", "only for --to locust"),
        ("payments --to locust --curl a.sh --url a.test", "--curl: has its own URL"),
        ("payments --to locust -H nonsense", "-H: must be a name, a colon and a value"),
        ("payments --to locust --url ftp://api.test", "url: "),
        ("payments --to json -o no/such/folder.json", "the folder no/such does not exist"),
        ("mine.json --to kotlin -o mine.json", "mine.json is already in use"),
    ],
)
def test_bad_input_is_named_and_exits_with_2(export, arguments, cause):
    done = export(*arguments.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
