"""Settings, and one clear message for each way to get them wrong."""

import gzip
import subprocess
import sys

import pytest
import yaml

from detector import __version__
from tests.scenario import ROOT
from tests.services.programs import free_port

EXAMPLE = ROOT / "examples" / "drill.jsonl.gz"


def refusal(process):
    assert process.wait() == 2
    assert "Traceback" not in process.stderr
    return process.stderr[process.stderr.index("Error: ") :]


@pytest.mark.parametrize(
    ("arguments", "config", "message"),
    [
        (["run"], {}, "no kubeconfig at ~/.kube/config"),
        (["run", "--alertmanager", "localhost:9093"], {}, "alertmanager.urls[0]"),
        (["run"], {"alertmanger": {}}, "alertmanager"),
        (["run"], {"rules": {"NodeNotRedy": {}}}, "NodeNotReady"),
        (["run", "--replay", "absent"], {}, "absent: No such file"),
        (["run"], {"kubernetes": {"lease": {"enabled": True}}}, "through Kafka"),
        (["watch", "--kafka", "localhost:9092"], {}, "--cluster NAME"),
        (["detect", "--kafka", f"127.0.0.1:{free_port()}"], {}, "Connection refused"),
        (["state", "reset", "--all", "--state-dir", "absent"], {}, "no state in absent"),
    ],
)
def test_one_clear_message_and_no_traceback(start_detector, arguments, config, message):
    assert message in refusal(start_detector(*arguments, config=config))


def test_every_problem_is_reported_at_once_with_its_path(start_detector):
    config = {"hold": "soon", "kafka": {"partitions": 0, "sasl": {"username": "a"}}, "ignore": [{"selector": "a in"}]}
    text = refusal(start_detector("config", "check", config=config))
    assert all(path in text for path in ("hold:", "kafka.partitions:", "kafka.sasl.mechanism:", "ignore[0].selector:"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("users: [{token: hunter2", "not valid YAML"),
        ("hello", "cannot use"),
        (
            "{current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}], users: [{name: a, user: {}}], "
            f"clusters: [{{name: a, cluster: {{server: 'https://127.0.0.1:{free_port()}'}}}}]}}",
            "Connection refused",
        ),
    ],
)
def test_a_kubeconfig_that_leads_nowhere(start_detector, tmp_path, content, message):
    (file := tmp_path / "kubeconfig").write_text(content)
    text = refusal(start_detector("run", "--kubeconfig", file))
    assert message in text
    assert "hunter2" not in text


def test_flags_go_before_variables_before_the_file_and_secrets_are_hidden(start_detector):
    sasl = {"mechanism": "PLAIN", "username": "a", "password": "hunter2"}
    config, env = (
        {"cluster": "file", "hold": "1s", "shadow": True, "kafka": {"sasl": sasl}},
        {"DETECTOR_CLUSTER": "variable", "DETECTOR_HOLD": "2s"},
    )
    check = start_detector("config", "check", "--cluster", "flag", config=config, env=env)
    assert check.wait() == 0
    assert {"cluster": "flag", "hold": "2s", "shadow": True}.items() <= yaml.safe_load(check.stdout).items()
    assert "hunter2" not in check.stdout


def test_the_example_configuration_is_valid(start_detector):
    assert start_detector("config", "check", "--config", ROOT / "examples" / "config.yaml").wait() == 0


def test_the_file_to_check_goes_before_the_one_in_the_environment(start_detector, tmp_path):
    (file := tmp_path / "bad.yaml").write_text("hold: soon")
    assert "hold:" in refusal(start_detector("config", "check", file))


def test_version(start_detector):
    version = start_detector("--version")
    assert (version.wait(), version.stdout) == (0, f"detector {__version__}\n")


def test_the_demo_shows_alerts_firing_and_resolved(start_detector):
    demo = start_detector("run", "--replay", EXAMPLE)
    assert demo.wait() == 0
    assert all(text in demo.stdout for text in ("FIRING   NodeNotReady", "RESOLVED PodStuckTerminating"))


def test_a_truncated_replay_shows_what_it_has_and_says_so(start_detector, tmp_path):
    (cut := tmp_path / "cut.jsonl").write_bytes(gzip.decompress(EXAMPLE.read_bytes())[:-50])
    replay = start_detector("run", "--replay", cut)
    assert "cut short" in refusal(replay)
    assert "FIRING" in replay.stdout


@pytest.mark.slow
def test_a_state_directory_has_one_user_and_a_way_out_of_damage(start_detector, tmp_path):
    flags = "run", "--replay", EXAMPLE, "--state-dir", (state := tmp_path / "state")
    first = start_detector(*flags, "--stay")
    first.wait_until(lambda: first.logged("the recording has ended"), "the replay")
    assert "another detector is using it" in refusal(start_detector(*flags))
    assert first.stop() == 0

    (state / "state.sqlite").write_bytes(b"rubbish" * 1000)
    assert "detector state reset" in refusal(start_detector(*flags))
    assert start_detector("state", "reset", "--all", "--state-dir", state).wait() == 0
    assert start_detector(*flags).wait() == 0


def test_printed_alerts_carry_their_link_and_are_not_mixed_with_json_logs():
    command = [sys.executable, "-m", "detector", "run", "--replay", EXAMPLE, "--listen", f"127.0.0.1:{free_port()}"]
    together = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True).stdout
    assert "the recording has ended" in together
    assert "link:   http://localhost:" in together
    assert not [line for line in together.splitlines() if line.startswith("{")]
