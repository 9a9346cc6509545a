"""Digests show a change, across restarts too, and confirm no guess at a value."""

import base64
import json
import logging

import pytest
from msgspec.structs import replace

from detector.config.kubernetes import KubernetesSettings
from detector.engine.model.differences import between_templates
from detector.observations import digests, wire
from detector.observations.decoding import fact_of
from detector.observations.facts import Address, Variable
from detector.watch.digest_secret import lasting_secret, use_lasting_secret
from detector.watch.disclosure import Disclosure

UID = "0a1b2c3d-0a1b-4c3d-8a1b-0a1b2c3d4e5f"


def template(secret, value="winter7", image="web:1"):
    """Returns a template with the value in every digested field, as a watcher with this secret sends it."""
    digests.use_secret(secret)
    container = {
        "name": "app",
        "image": image,
        "args": [value],
        "env": [{"name": "DB_PASSWORD", "value": value}],
        "livenessProbe": {"exec": {"command": [value]}},
    }
    spec = {"containers": [container], "tolerations": [{"key": value}]}
    content = {"metadata": {"annotations": {"note": value}}, "spec": spec}
    return fact_of("Deployment", {"metadata": {"name": "web"}, "spec": {"template": content}}).template


def digests_in(template):
    [app] = template.containers
    return {
        app.command,
        app.variables[0].digest,
        app.probes[0].digest,
        template.annotations["note"],
        template.placement,
    }


def changed(before, after):
    return {difference.field for difference in between_templates(before, after)}


def test_the_right_guess_gives_other_digests_without_the_secret():
    sent, guessed = digests_in(template(b"ours")), digests_in(template(b"a reader's"))
    assert (len(sent), sent & guessed) == (5, set())


def test_equal_values_do_not_show_across_workloads_or_names():
    places = [(f"shop/web-{workload}", f"MODE_{name}") for workload in range(10) for name in range(10)]
    digests.use_secret(b"ours")
    assert len({digests.digest(*place, "fifo") for place in places}) == len(places)


def test_with_the_same_secret_every_change_shows_and_nothing_else():
    assert changed(template(b"ours"), template(b"ours")) == set()
    assert changed(template(b"ours"), template(b"ours", "spring8")) == {
        *("command", "variable DB_PASSWORD", "liveness probe", "annotation note", "affinity or tolerations")
    }


def test_another_secret_is_no_change():
    assert changed(template(b"ours"), template(b"new")) == set()
    assert changed(template(b"ours"), template(b"new", image="web:2")) == {"image"}


def test_an_upgrade_from_unkeyed_digests_is_no_change():
    now = template(b"ours")
    variable = Variable("DB_PASSWORD", 7, addresses=(Address("word", 1234),))
    old = replace(now.containers[0], variables=(variable,), command=7)
    assert changed(replace(now, containers=(old,), placement=7, key_id=""), now) == set()


def test_outside_a_pod_the_secret_is_kept_in_a_private_file(tmp_path):
    state, no_token = tmp_path / "state", tmp_path / "token"
    first = lasting_secret(str(state), no_token)
    assert first == lasting_secret(str(state), no_token) != lasting_secret(str(tmp_path / "other"), no_token)
    [file] = (state / "kube-event-detector").iterdir()
    assert file.stat().st_mode & 0o777 == 0o600


def test_replicas_share_their_service_accounts_secret(tmp_path):
    for pod in ("watcher-a", "watcher-b"):
        claims = {"kubernetes.io": {"pod": {"name": pod}, "serviceaccount": {"uid": UID}}}
        (tmp_path / "token").write_bytes(b"e30." + base64.urlsafe_b64encode(json.dumps(claims).encode()).strip(b"="))
        assert lasting_secret("", tmp_path / "token") == UID.encode()


def test_a_secret_that_cannot_be_read_is_reported_and_the_key_stays(tmp_path, monkeypatch, caplog):
    (tmp_path / "kube-event-detector").mkdir()
    (tmp_path / "kube-event-detector" / "digest-secret").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    before = digests.key_id()
    with caplog.at_level(logging.WARNING):
        use_lasting_secret()
    assert (digests.key_id(), "XDG_STATE_HOME" in caplog.text) == (before, True)


@pytest.mark.parametrize("field", ["involvedObject", "related"])
def test_no_event_carries_a_service_accounts_uid(field):
    event = fact_of("Event", {field: {"kind": "ServiceAccount", "name": "detector", "uid": UID}})
    [(sent, _)] = Disclosure(KubernetesSettings(), ()).allowed([(event, False)])
    assert b"detector" in wire.encode(sent)
    assert UID.encode() not in wire.encode(sent)


def test_the_tests_keep_their_secret_out_of_the_home_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    use_lasting_secret()
    assert list(tmp_path.iterdir()) == []
