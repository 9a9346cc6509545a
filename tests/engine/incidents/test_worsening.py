"""When an incident gets much worse, something is sent under an id that no one has silenced."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from detector.delivery import Delivery
from detector.engine.engine import Engine
from detector.observations.facts import (
    Condition,
    Container,
    CustomResource,
    Exit,
    Heartbeat,
    Job,
    Reference,
    ReplicaSet,
    StatefulSet,
)
from tests.engine.incidents.faults import App, crashing, ids, one
from tests.scenario import HOUR, MINUTE, Scenario, settings_of
from tests.services.programs import wait_until

ZONE = {"labels": {"topology.kubernetes.io/zone": "a"}}


class Wide(App):
    """A Deployment of any number of pods."""

    def __init__(self, lab, replicas, name="web", namespace="shop", **more):
        super().__init__(lab, name, namespace, **more)
        first = self.pods[0]
        self.pods += [lab.change(first, name=f"{first.name}-{n}", uid=lab.uid()) for n in range(2, replicas)]
        self.deployment = lab.change(self.deployment, uid=lab.uid(), desired=replicas, current=replicas)
        self._count()

    def lose(self, numbers, code=3):
        for number in numbers:
            container = replace(crashing(self.lab), exit=Exit(code, "Error", finished=self.lab.now))
            changes = {"ready": False, "ready_changed": self.lab.now, "containers": (container,)}
            self.pods[number] = self.lab.change(self.pods[number], **changes)
        self._count()

    def replace_pods(self, numbers):
        for number in numbers:
            self.lab.delete(old := self.pods[number])
            self.pods[number] = self.lab.pod(f"{old.name}-new", old.namespace, owner=old.owner, labels=old.labels)
        self._count()

    def scale_up(self, more):
        """Adds pods that are ready at once."""
        first = self.pods[0]
        names = [f"{first.name}-added-{n}" for n in range(more)]
        self.pods += [self.lab.pod(name, first.namespace, owner=first.owner, labels=first.labels) for name in names]
        self.deployment = self.lab.change(self.deployment, desired=len(self.pods), current=len(self.pods))
        self._count()


def all_ids(lab):
    return {alert.labels["incident"] for alert in lab.ever()}


def restore(lab, **config):
    lab.engine = Engine("lab", settings_of(**config), list(lab.engine.checkpoint(whole=True)), keep_history=True)


def test_the_loss_of_the_last_pod_is_critical_and_news():
    lab = Scenario()
    dns = Wide(lab, 2, "dns", "kube-system")
    dns.lose([0])
    lab.wait(25 * MINUTE)
    (silenced,) = ids(lab)
    assert one(lab, "PodCrashLooping").labels["severity"] == "warning"

    dns.lose([1])
    lab.wait(2 * MINUTE)
    alert = one(lab, "PodCrashLooping")
    assert alert.labels["severity"] == "critical"
    assert alert.labels["incident"] != silenced
    (incident,) = lab.engine.incidents()
    assert (incident.id, incident.merged) == (alert.labels["incident"], (silenced,))
    assert silenced in alert.annotations["impact"]
    (ended,) = lab.engine.resolved()
    assert incident.id in ended.annotations["impact"]  # its "resolved" is no word of recovery


def test_what_a_cause_brings_in_its_first_quarter_hour_turns_critical_under_the_same_id():
    lab = Scenario()
    dns = Wide(lab, 2, "dns", "kube-system")
    dns.lose([0])
    lab.wait(14 * MINUTE)
    dns.lose([1])
    lab.wait(HOUR)
    assert one(lab, "PodCrashLooping").labels["severity"] == "critical"
    assert len(all_ids(lab)) == 1


def test_a_severity_that_the_user_has_set_stays_though_the_id_does_not():
    lab = Scenario(rules={"PodCrashLooping": {"severity": "info"}})
    dns = Wide(lab, 2, "dns", "kube-system")
    dns.lose([0])
    lab.wait(HOUR)
    dns.lose([1])
    lab.wait(2 * MINUTE)
    assert [alert.labels["severity"] for alert in lab.ever("PodCrashLooping")] == ["info", "info"]
    assert len(all_ids(lab)) == 2


def test_the_new_page_tells_of_the_new_failures_and_of_the_change_before_them():
    lab = Scenario()
    app = Wide(lab, 10)
    app.lose([0], code=1)
    lab.wait(3 * HOUR)
    app.release(image="web:2")
    app.lose(range(1, 10), code=42)
    lab.wait(10 * MINUTE)
    assert "42" in one(lab, "PodCrashLooping").annotations["probable_cause"]
    (incident,) = lab.incidents()
    assert incident.changes[0].new == "web:2"
    assert len(all_ids(lab)) == 2


def test_a_late_victim_is_sent_under_a_new_id_and_the_earlier_ones_are_left_alone():
    lab = Scenario()
    database, early, late = App(lab, "db"), App(lab, "api", calls="db"), App(lab, "mail", calls="db")
    database.cannot_pull()
    early.crash()
    lab.wait(40 * MINUTE)
    (silenced,) = ids(lab)
    late.crash()
    lab.wait(10 * MINUTE)
    (incident,) = lab.incidents()
    assert {alert.labels["incident"] for alert in lab.ever() if alert.labels["name"] == "mail"} == {incident.id}
    assert one(lab, "ImagePullFailing").labels["incident"] == incident.id != silenced
    assert ids(lab, name="api") == {silenced}


def test_an_outage_that_returns_after_a_long_partial_recovery_is_news_again():
    lab = Scenario()
    app = Wide(lab, 4)
    app.lose(range(4))
    lab.wait(20 * MINUTE)
    app.replace_pods([1, 2, 3])
    lab.wait(HOUR)
    silenced = all_ids(lab)
    app.lose([1, 2, 3])
    lab.wait(3 * MINUTE)
    assert len(silenced) == 1
    assert one(lab, "PodCrashLooping").labels["incident"] not in silenced


def test_a_loss_that_creeps_is_news_each_time_it_doubles_and_when_it_passes_half():
    lab = Scenario()
    app = Wide(lab, 20)
    for number in range(13):
        app.lose([number])
        lab.wait(20 * MINUTE)
    assert [alert.affected for alert in lab.ever("PodCrashLooping")] == [3, 6, 11, 13]


def renewed_for_spreading(lab, namespace="shop"):
    app = Wide(lab, 8, namespace=namespace)
    app.lose([0])
    lab.wait(HOUR)
    app.lose([1, 2])
    lab.wait(5 * MINUTE)
    assert len(all_ids(lab)) == 2
    return app


@pytest.mark.parametrize(("namespace", "severity"), [("shop", "warning"), ("kube-system", "critical")])
def test_an_outage_soon_after_a_new_id_takes_one_more(namespace, severity):
    lab = Scenario()
    app = renewed_for_spreading(lab, namespace)
    silenced = all_ids(lab)
    restore(lab)
    app.lose(range(3, 8))
    lab.wait(2 * MINUTE)
    alert = one(lab, "PodCrashLooping")
    assert alert.labels["severity"] == severity
    assert f"Deployment {namespace}/web went down altogether" in alert.annotations["impact"]
    lab.wait(HOUR)
    assert all_ids(lab) - silenced == {alert.labels["incident"]}


def test_a_new_id_takes_in_further_spread():
    lab = Scenario()
    renewed_for_spreading(lab).lose(range(3, 7))
    lab.wait(HOUR)
    assert len(all_ids(lab)) == 2


def test_the_id_of_an_outage_takes_in_the_clients_that_follow():
    lab = Scenario()
    database, clients = App(lab, "db"), [App(lab, f"client{n}", calls="db") for n in range(3)]
    database.crash(only=0)
    lab.wait(HOUR)
    for app in (database, *clients):
        app.crash()
        lab.wait(4 * MINUTE)
    lab.wait(HOUR)
    assert len(all_ids(lab)) == 2
    assert ids(lab, name="client2") == ids(lab, name="db")


def operated(lab, namespace, through):
    """Returns two pods of a custom resource, which owns them itself or `through` a workload."""
    owner = Reference("Broker", "queue", group="example.com")
    lab.say(CustomResource("queue", namespace, lab.uid(), of="Broker", group="example.com"))
    if through is StatefulSet:
        lab.pod("exporter", namespace, owner=owner)
    if through is not None:
        lab.say(through("queue", namespace, lab.uid(), owner=owner))
        owner = Reference(through.kind, "queue")
    return [lab.pod(f"queue-{n}", namespace, owner=owner) for n in range(2)]


def crash(lab, pod):
    return lab.change(pod, ready=False, ready_changed=lab.now, containers=(crashing(lab),))


@pytest.mark.parametrize("through", [None, ReplicaSet, StatefulSet])
@pytest.mark.parametrize(("namespace", "severity"), [("shop", "warning"), ("kube-system", "critical")])
def test_the_loss_of_the_last_pod_is_news_whatever_owns_it(through, namespace, severity):
    lab = Scenario()
    for pod in operated(lab, namespace, through):
        crash(lab, pod)
        lab.wait(HOUR)
    first, last = sorted(lab.ever("PodCrashLooping"), key=lambda alert: alert.starts_at)
    assert (first.labels["severity"], last.labels["severity"]) == ("warning", severity)
    assert first.labels["incident"] != last.labels["incident"]
    assert f"Broker {namespace}/queue went down altogether" in last.annotations["impact"]


def test_one_pasted_pod_shows_no_outage_of_its_owner():
    lab = Scenario(events_only=True)
    owner = Reference("Broker", "queue", group="example.com")
    lab.say(lab.pod("queue-0", "kube-system", owner=owner, ready=False, containers=(crashing(lab),)))
    lab.wait(10 * MINUTE)
    assert one(lab, "PodCrashLooping").labels["severity"] == "warning"


def test_the_loss_of_the_majority_is_news():
    lab = Scenario()
    app = Wide(lab, 3)
    app.lose([0])
    lab.wait(HOUR)
    app.lose([1])
    lab.wait(HOUR)
    assert len(all_ids(lab)) == 2
    assert "Deployment shop/web lost most of its pods" in one(lab, "PodCrashLooping").annotations["impact"]


def test_a_majority_that_is_lost_for_minutes_now_and_then_is_no_news():
    lab = Scenario()
    app = Wide(lab, 3)
    app.lose([0])
    for _ in range(3):
        lab.wait(30 * MINUTE)
        app.lose([1])
        lab.wait(3 * MINUTE)
        app.replace_pods([1])
    assert len(all_ids(lab)) == 1


def test_added_pods_that_fail_like_the_others_are_no_worsening_and_hide_none():
    lab = Scenario()
    app = Wide(lab, 6)
    app.lose([0])
    lab.wait(HOUR)
    app.scale_up(6)
    lab.wait(MINUTE)
    app.lose(range(6, 12))
    lab.wait(HOUR)
    assert len(all_ids(lab)) == 1

    app.lose([1, 2])
    lab.wait(3 * MINUTE)
    assert "went from 1 to 9" in one(lab, "PodCrashLooping").annotations["impact"]


def test_added_pods_that_have_served_count_like_the_others():
    lab = Scenario()
    app = Wide(lab, 6)
    app.lose([0])
    lab.wait(HOUR)
    app.scale_up(6)
    lab.wait(5 * MINUTE)
    app.lose(range(6, 9))
    lab.wait(3 * MINUTE)
    assert len(all_ids(lab)) == 2


def test_the_earlier_figure_counts_the_failing_pods_of_a_stalled_rollout():
    lab = Scenario()
    app = Wide(lab, 10)
    app.lose([0, 1])
    stalled = lab.condition("Progressing", False, "ProgressDeadlineExceeded")
    conditions = (*app.deployment.conditions, stalled)
    app.deployment = lab.change(app.deployment, ready=9, updated=2, conditions=conditions)  # one is a surge pod
    lab.wait(HOUR)
    assert lab.firing("RolloutStalled")
    app.lose([2, 3, 4])
    lab.wait(3 * MINUTE)
    assert "went from 2 to 5" in one(lab, "PodCrashLooping").annotations["impact"]


def lose_node_under(lab, app, number, **fields):
    pod = app.pods[number]
    lab.node(pod.node, ready=False, **fields)
    app.pods[number] = lab.terminate(pod, ready=False, ready_changed=lab.now)
    app._count()


def test_an_outage_is_told_once_by_the_node_that_took_the_last_pod():
    lab = Scenario()
    database = App(lab, "db", nodes=("node-a", "node-b"))
    lose_node_under(lab, database, 0)
    lab.wait(HOUR)
    lose_node_under(lab, database, 1)
    lab.wait(20 * MINUTE)
    assert len(all_ids(lab)) == len(lab.ever("NodeNotReady")) == 2
    second = one(lab, "NodeNotReady", "node-b")
    assert one(lab, "WorkloadUnavailable").labels["incident"] == second.labels["incident"]
    assert "shop/db is down" in second.annotations["impact"]


def test_the_nodes_of_a_zone_that_return_one_by_one_page_no_one():
    lab = Scenario()
    app = Wide(lab, 3)
    for number in range(3):
        lab.node(f"node-{number}", **ZONE)
        app.pods[number] = lab.change(app.pods[number], node=f"node-{number}")
    for number in range(3):
        lose_node_under(lab, app, number, **ZONE)
        lab.wait(20)
    for number in range(3):
        lab.wait(30 * MINUTE)
        lab.node(f"node-{number}", **ZONE)
        app.replace_pods([number])
    lab.wait(30 * MINUTE)
    assert len(all_ids(lab)) == 1
    assert not lab.firing()


def test_a_symptom_that_outlasts_its_cause_does_not_end_as_if_it_were_over():
    lab = Scenario()
    database, client = App(lab, "db"), App(lab, "api", calls="db")
    database.cannot_pull()
    client.crash()
    lab.wait(20 * MINUTE)
    database.mend()
    lab.wait(30 * MINUTE)
    impacts = {alert.labels["alertname"]: alert.annotations["impact"] for alert in lab.engine.resolved()}
    assert "This is not over" in impacts["PodCrashLooping"]
    assert "This is not over" not in impacts["ImagePullFailing"]


def one_more_pod(lab, app):
    app.lose([1])


def a_moment_without_pods(lab, app):
    for ready in (False, True):
        app.pods[1:] = [lab.change(pod, ready=ready, ready_changed=lab.now) for pod in app.pods[1:]]
        app._count()
        lab.wait(40)


def a_slow_scale_up(lab, app):
    app.deployment = lab.change(app.deployment, desired=30)
    lab.wait(4 * MINUTE)
    app.deployment = lab.change(app.deployment, ready=29)


@pytest.mark.parametrize("harmless", [one_more_pod, a_moment_without_pods, a_slow_scale_up])
def test_what_is_no_worse_sends_nothing_anew(harmless):
    lab = Scenario(criticalNamespaces=["shop"])
    app = Wide(lab, 6)
    app.lose([0])
    lab.wait(HOUR)
    harmless(lab, app)
    lab.wait(HOUR)
    assert [alert.labels["severity"] for alert in lab.ever()] == ["warning"]


def test_a_workload_that_is_down_gets_no_worse_by_being_scaled_up():
    lab = Scenario()
    app = Wide(lab, 2)
    app.lose([0, 1])
    lab.wait(HOUR)
    app.deployment = lab.change(app.deployment, desired=10)
    lab.wait(HOUR)
    assert len(all_ids(lab)) == 1


def test_failed_runs_that_pile_up_are_no_worsening():
    lab = Scenario()
    for run in range(8):
        failed = (Condition("Failed", "True", lab.now, "BackoffLimitExceeded"),)
        lab.say(Job(f"sync-{run}", "shop", lab.uid(), lab.now, owner=Reference("CronJob", "sync"), conditions=failed))
        lab.wait(10 * MINUTE)
    assert len(lab.ever("JobFailed")) == 1


def test_a_step_of_the_clock_does_not_end_the_first_quarter_hour():
    lab = Scenario()
    app = Wide(lab, 6)
    app.lose([0])
    lab.wait(3 * MINUTE)
    lab.now += 2 * HOUR
    lab.say(Heartbeat(clock_step=2 * HOUR))
    lab.wait(3 * MINUTE)
    app.lose(range(1, 6))
    lab.wait(20 * MINUTE)
    assert len(all_ids(lab)) == 1


def cannot_pull(lab, name, error):
    waiting = Container("main", f"registry.example.com/{name}:1", "waiting", False, 0, None, "ErrImagePull", error)
    lab.pod(name, phase="Pending", ready=False, containers=(waiting,))


DENIED, REFUSED = "failed to pull: 401 Unauthorized", "failed to pull: dial tcp 10.0.0.5:443: connection refused"


@pytest.mark.parametrize(
    ("later", "error", "is_the_same"),
    [
        (10 * MINUTE, REFUSED, True),
        (40 * MINUTE, DENIED, True),
        (40 * MINUTE, REFUSED, False),
        (5 * HOUR, DENIED, False),
    ],
)
def test_a_later_failure_of_one_registry_is_the_same_only_if_it_comes_soon_and_reads_alike(later, error, is_the_same):
    lab = Scenario()
    cannot_pull(lab, "toy", DENIED)
    cannot_pull(lab, "demo", DENIED)
    lab.wait(later)
    cannot_pull(lab, "checkout", error)
    lab.wait(10 * MINUTE)
    assert (ids(lab, name="checkout") == ids(lab, name="toy")) == is_the_same
    if not is_the_same:
        assert error.partition(": ")[2] in one(lab, "ImagePullFailing", "checkout").annotations["probable_cause"]


# Each of these starts an incident, and returns the ways in which it can get much worse.


def a_crashing_pod(lab, random):
    replicas = random.randint(3, 12)
    app = Wide(lab, replicas, namespace=random.choice(["shop", "kube-system"]))
    app.lose([0])

    def delete_the_others():
        for pod in app.pods[1:]:
            lab.delete(pod)
        del app.pods[1:]
        app._count()

    def make_the_others_unready():
        app.fail()

    return [
        lambda: app.lose(range(1, replicas), code=random.randint(1, 3)),
        lambda: app.lose(range(1, random.randint(3, replicas))),
        delete_the_others,
        make_the_others_unready,
    ]


def a_dead_database(lab, random):
    database, clients = App(lab, "db"), [App(lab, f"client{n}", calls="db") for n in range(random.randint(1, 4))]
    random.choice([database.crash, database.cannot_pull])()
    for client in clients[1:]:
        client.crash()
    return [clients[0].crash]


def a_failing_zone(lab, random):
    for number in range(20):
        lab.node(f"node-{number}", **ZONE)
    lost = random.randint(3, 5)

    def fail(numbers):
        for number in numbers:
            lab.node(f"node-{number}", ready=False, **ZONE)

    fail(range(lost))
    return [lambda: fail(range(lost, 2 * lost + random.randint(0, 5)))]


def a_failing_registry(lab, random):
    def fail(prefix, count, error):
        for number in range(count):
            cannot_pull(lab, f"{prefix}{number}", error)

    fail("old", 2, DENIED)
    return [lambda: fail("new", random.randint(2, 5), DENIED), lambda: fail("new", 1, REFUSED)]


@settings(max_examples=60)
@given(
    st.sampled_from([a_crashing_pod, a_dead_database, a_failing_zone, a_failing_registry]),
    st.sampled_from([16 * MINUTE, 25 * MINUTE, 50 * MINUTE, 100 * MINUTE, 4 * HOUR]),
    st.booleans(),
    st.randoms(use_true_random=False),
)
def test_a_silenced_incident_that_gets_much_worse_notifies(incident, quiet, restarts, random):
    lab = Scenario()
    worsen = random.choice(incident(lab, random))
    lab.wait(quiet)
    silenced = all_ids(lab)
    assert len(silenced) == 1
    if restarts:
        restore(lab)

    worsen()
    lab.wait(6 * MINUTE)
    heard = [alert for alert in lab.firing() if alert.labels["incident"] not in silenced]
    assert {alert.labels["severity"] for alert in heard} & {"warning", "critical"}

    lab.wait(10 * MINUTE)
    settled = all_ids(lab)
    lab.wait(30 * MINUTE)
    assert all_ids(lab) == settled


@pytest.mark.services
async def test_a_worsening_gets_past_a_silence_in_alertmanager(alertmanager, webhook):
    lab, delivery = Scenario(), Delivery(settings_of(alertmanager={"urls": [alertmanager.url]}))
    running, mirror = asyncio.create_task(delivery.run()), delivery.mirror("lab")
    app = Wide(lab, 10)

    async def deliver(condition, what):
        mirror.update(lab.engine.take_changes())
        return await asyncio.to_thread(wait_until, condition, what)

    try:
        app.lose([0])
        lab.wait(5 * MINUTE)
        (silenced,) = ids(lab)
        alertmanager.silence(cluster="lab", incident=silenced)
        (held,) = await deliver(lambda: alertmanager.alerts(incident=silenced), "the first alert")
        assert held["status"]["silencedBy"]

        lab.wait(HOUR)
        app.lose(range(1, 10))
        lab.wait(2 * MINUTE)
        heard, *_ = await deliver(lambda: webhook.alerts("firing", alertname="PodCrashLooping"), "a notification")
        assert heard["labels"]["incident"] != silenced
        assert not webhook.alerts(incident=silenced)
    finally:
        running.cancel()
        await asyncio.wait([running])
