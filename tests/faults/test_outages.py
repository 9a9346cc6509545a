"""Each thing that the detector depends on fails in turn. No alert may be lost, and none falsely fired or resolved."""

import contextlib
import time
from types import SimpleNamespace

import pytest

from tests.services.apiserver import KINDS, manifest
from tests.services.programs import wait_until
from tests.services.relay import Relay

pytestmark = pytest.mark.services

STUCK = "PodStuckTerminating"
READ_ALL = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch", "create", "update"]}]


@pytest.fixture
def system(apiserver, kafka, alertmanager, start_detector):
    namespace, (account, _, token) = apiserver.create_namespace(), apiserver.create_account(READ_ALL)
    kubernetes = {"heartbeat": "500ms", "namespaces": {"include": [namespace]}}
    kubernetes["lease"] = {"enabled": False, "name": namespace}
    config = {"cluster": "lab", "kafka": kafka.section(sessionTimeout="6s"), "kubernetes": kubernetes, "hold": "1s"}
    config["rules"] = {STUCK: {"after": "1s"}}
    with Relay(apiserver.port) as relay:
        kubeconfig = apiserver.write_kubeconfig({"token": token}, f"https://127.0.0.1:{relay.port}")
        yield SimpleNamespace(
            namespace=namespace,
            account=account["metadata"]["name"],
            token=token,
            relay=relay,
            config=config,
            watch=lambda: start_detector("watch", "--kubeconfig", kubeconfig, config=config).ready(),
            detect=lambda: start_detector("detect", "--alertmanager", alertmanager.url, config=config).ready(),
        )


@pytest.fixture
def trial(system, apiserver, alertmanager, webhook):
    """One pod is stuck throughout. Within `with trial() as during`, call `during()` while the fault lasts.

    It then lets a terminating pod go, unseen, and waits out that pod's deadline; and it makes another pod stuck.
    """

    def stick(name, grace=1):
        pod = apiserver.create_pod(system.namespace, name, held=grace == 1)
        apiserver.delete(pod, grace=grace)
        return pod

    @contextlib.contextmanager
    def run(grace=15):
        leaving, deadline = stick("leaving", grace=grace), time.monotonic() + grace + 2
        stick("standing")  # after it, so that the detector knows of both
        webhook.wait_for("firing", name="standing")

        def during():
            apiserver.delete(leaving)
            stick("newcomer")
            wait_until(lambda: time.monotonic() > deadline, "the deadline of the pod that left")

        yield during
        webhook.wait_for("firing", timeout=180, name="newcomer")
        stick("witness")
        webhook.wait_for("firing", name="witness")
        wait_until(lambda: alertmanager.alerts(name="standing"), "the standing alert")
        assert {alert["labels"].get("name") for alert in webhook.alerts()} == {"standing", "newcomer", "witness"}
        assert not webhook.alerts("resolved")
        assert len({alert["labels"]["incident"] for alert in webhook.alerts(name="standing")}) == 1

    return run


def test_broker_restart(system, trial, kafka):
    system.watch(), system.detect()
    with trial() as during:
        kafka.stop()
        try:
            during()
        finally:
            kafka.start()


def test_a_long_broker_outage_is_reported_and_made_whole_by_a_list(system, trial, kafka):
    watcher, _ = system.watch(), system.detect()
    with trial() as during:
        kafka.stop()
        try:
            during()
            watcher.wait_until(lambda: watcher.metric("detector_gaps_total", cause="kafka_away"), "the gap's report")
        finally:
            kafka.start()
    assert watcher.metric("detector_watch_lists_total", kind="Pod") == 2


def test_api_server_restart(system, trial, apiserver):
    watcher, _ = system.watch(), system.detect()
    with trial() as during:
        system.relay.fall_silent()
        system.relay.cut()
        apiserver.restart()
        during()
        system.relay.recover()
    assert watcher.metric("detector_watch_errors_total") > 0


def test_compaction_gives_410_and_a_new_list_that_counts_no_event_twice(system, trial, apiserver):
    watcher, consumer = system.watch(), system.detect()
    event = apiserver.create_event(apiserver.create_pod(system.namespace, "noisy"), "Odd", count=3)
    with trial() as during:
        system.relay.fall_silent()
        system.relay.cut()
        apiserver.repeat_event(event, 2)
        during()
        apiserver.compact()
        system.relay.recover()
    watcher.wait_until(lambda: watcher.metric("detector_watch_lists_total", kind="Event") == 2, "a second list")
    consumer.wait_until(lambda: consumer.metric("detector_warning_events_total", reason="Odd") == 5, "the count")


def test_429(system, trial, apiserver, monkeypatch):
    version = "flowcontrol.apiserver.k8s.io/v1"
    monkeypatch.setitem(KINDS, "FlowSchema", (version, "flowschemas"))
    monkeypatch.setitem(KINDS, "PriorityLevelConfiguration", (version, "prioritylevelconfigurations"))
    no_seats = {"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}}
    everything = {"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "clusterScope": True, "namespaces": ["*"]}
    subject = {"kind": "ServiceAccount", "serviceAccount": {"name": system.account, "namespace": "default"}}
    rules = [
        {
            "subjects": [subject],
            "resourceRules": [everything],
            "nonResourceRules": [{"verbs": ["*"], "nonResourceURLs": ["*"]}],
        }
    ]
    apiserver.create(manifest("PriorityLevelConfiguration", "full", spec={"type": "Limited", "limited": no_seats}))
    watcher, _ = system.watch(), system.detect()
    spec = {"matchingPrecedence": 2, "priorityLevelConfiguration": {"name": "full"}, "rules": rules}
    with trial(grace=25) as during:
        schema = apiserver.create(manifest("FlowSchema", "full", spec=spec))
        wait_until(lambda: apiserver.get(schema).get("status"), "the schema to take effect")
        with apiserver.unfinished_request(system.token):  # even a level with no seats serves one at a time
            system.relay.cut()
            watcher.wait_until(lambda: "HTTP 429" in watcher.stderr, "a refusal")
            during()
        apiserver.delete(schema)


def test_a_silent_connection(system, trial):
    watcher, _ = system.watch(), system.detect()
    with trial(grace=25) as during:  # longer than the watcher takes to notice
        system.relay.fall_silent()
        during()
        watcher.wait_until(lambda: watcher.metric("detector_watch_in_sight") == 0, "the silence to be noticed")
        system.relay.recover()


def test_alertmanager_restart(system, trial, alertmanager):
    system.watch(), system.detect()
    with trial() as during:
        alertmanager.stop()
        during()
        alertmanager.start()


def test_a_pod_deleted_while_the_watcher_was_down_is_never_stuck(system, trial):
    watcher, _ = system.watch(), system.detect()
    with trial() as during:
        watcher.kill()
        during()
        system.watch()


def test_a_frozen_watcher(system, trial):
    watcher, _ = system.watch(), system.detect()
    with trial() as during:
        watcher.freeze()
        during()
        watcher.thaw()


def test_watcher_failover(system, trial):
    system.config["kubernetes"]["lease"]["enabled"] = True
    leader = system.watch()
    leader.wait_until(lambda: leader.metric("detector_watch_leader"), "a leader")
    standby, _ = system.watch(), system.detect()
    with trial() as during:
        assert standby.metric("detector_watch_leader") == 0
        leader.kill()
        during()
    assert standby.metric("detector_watch_leader") == 1
    third = system.watch()
    assert standby.stop() == 0
    third.wait_until(lambda: third.metric("detector_watch_leader"), "the lease to be handed over")


def test_blindness_is_raised_and_ends_and_the_heartbeat_stops_meanwhile(system, webhook):
    system.config["rules"]["DetectorBlind"] = {"after": "6s"}
    system.config["alertmanager"] = {"heartbeat": True}
    watcher, _ = system.watch(), system.detect()
    blind = {"alertname": "DetectorBlind"}
    webhook.wait_for("firing", alertname="DetectorHeartbeat")
    # On a busy machine the start may outlast the wait, and raise DetectorBlind for a reason of its own.
    wait_until(lambda: len(webhook.alerts("firing", **blind)) == len(webhook.alerts("resolved", **blind)), "its end")
    webhook.notifications.clear()
    watcher.kill()
    assert "no heartbeat" in webhook.wait_for("firing", alertname="DetectorBlind")["annotations"]["summary"]
    webhook.wait_for("resolved", alertname="DetectorHeartbeat")
    system.watch()
    webhook.wait_for("resolved", alertname="DetectorBlind")
