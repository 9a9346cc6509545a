"""When an incident gets much worse, something is sent under an id that no one has silenced."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from detector.delivery import Delivery
from detector.engine.engine import Engine
from detector.observations.facts import Condition, Container, Exit, Heartbeat, Job, Reference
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


def test_a_loss_that_creeps_is_news_each_time_it_doubles():
    lab = Scenario()
    app = Wide(lab, 20)
    for number in range(13):
        app.lose([number])
        lab.wait(20 * MINUTE)
    assert [alert.affected for alert in lab.ever("PodCrashLooping")] == [3, 6, 12, 13]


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
