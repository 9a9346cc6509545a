"""Which object an event belongs to, when it happened, and what it proves."""

import pytest
from msgspec.structs import replace

from detector.observations.facts import Heartbeat, Reference
from tests.scenario import DAY, HOUR, MINUTE, Scenario, names


def test_a_pod_stuck_for_hours_alerts_at_once_and_old_trouble_does_not():
    lab = Scenario()
    lab.pod("stuck", created=lab.now - DAY, terminating=True, deleting=lab.now - 3 * HOUR, grace=30)
    mended = lab.pod("mended")
    lab.now -= 50 * MINUTE
    lab.event(mended, "FailedMount", "timed out", times=30)
    lab.now += 50 * MINUTE
    lab.wait(1)
    assert names(lab.firing()) == ["PodStuckTerminating"]


@pytest.mark.parametrize("error", [10 * 365 * DAY, -10 * 365 * DAY])
def test_a_wrong_clock_on_a_node_does_not_move_time(error):
    lab = Scenario()
    pod = lab.waiting_pod()
    lab.event(pod, "FailedMount", "timed out")
    event = lab.stream[-1].fact
    for count in range(2, 20):
        lab.say(replace(event, count=count, first=lab.now + error, last=lab.now + error))
        lab.wait(20)
    assert lab.engine.now == lab.now
    assert names(lab.firing()) == ["VolumeMountFailing"]


@pytest.mark.parametrize(("failing_for", "expected"), [(4 * MINUTE, []), (6 * MINUTE, ["VolumeMountFailing"])])
def test_events_alone_prove_a_fault_only_up_to_the_last_of_them(failing_for, expected):
    lab = Scenario(events_only=True)
    pod = lab.pod()
    lab.wait(failing_for, 20, lambda: lab.event(pod, "FailedMount", "timed out"))
    lab.wait(20 * MINUTE)
    assert names(lab.ever()) == expected


@pytest.mark.parametrize(("about", "expected"), [("earlier", []), ("present", ["VolumeMountFailing"])])
def test_the_events_of_an_earlier_pod_of_the_same_name_are_not_this_ones(about, expected):
    lab = Scenario()
    earlier = lab.waiting_pod(name="db-0")
    lab.delete(earlier)
    pods = {"earlier": earlier, "present": lab.waiting_pod(name="db-0")}
    lab.wait(7 * MINUTE, 20, lambda: lab.event(pods[about], "FailedMount", "timed out"))
    assert names(lab.ever()) == expected


def test_a_new_pod_does_not_inherit_the_trouble_of_the_one_it_replaces():
    lab = Scenario()
    earlier = lab.waiting_pod(name="db-0")
    lab.wait(4 * MINUTE, 20, lambda: lab.event(earlier, "FailedMount", "timed out"))
    lab.delete(earlier)
    lab.waiting_pod(name="db-0")
    lab.wait(4 * MINUTE)
    assert not lab.ever()


@pytest.mark.parametrize(("group", "expected"), [("", ["NodeUnderPressure"]), ("longhorn.io", [])])
def test_a_custom_resource_is_not_the_built_in_kind_of_the_same_name(group, expected):
    lab = Scenario(events_only=True)
    lab.event(Reference("Node", "node-a", "storage", group=group), "NodeHasDiskPressure", "disk is full")
    lab.wait(MINUTE)
    assert names(lab.ever()) == expected


@pytest.mark.parametrize("count", [-5, 0])
def test_an_event_with_an_impossible_count_has_happened_once(count):
    lab = Scenario(customRules=[{"name": "Mine", "match": {"reason": "Odd"}}])
    lab.event(lab.pod(), "Odd", times=count)
    lab.wait(MINUTE)
    assert "1 matching event" in lab.firing("Mine")[0].annotations["summary"]


def test_a_total_is_remembered_across_a_step_of_the_clock():
    lab = Scenario(customRules=[{"name": "Mine", "match": {"reason": "Odd"}, "count": 2}])
    lab.event(lab.pod(), "Odd")
    event = lab.stream[-1].fact
    lab.now += DAY
    lab.say(Heartbeat(clock_step=DAY))
    lab.wait(MINUTE)
    lab.say(event)  # as the next list repeats it
    lab.wait(MINUTE)
    assert not lab.ever()


@pytest.mark.parametrize(
    ("pod_is", "reason", "kept"),
    [
        ("well", "Pulled", set()),
        ("well", "Pulling", {"pulling"}),
        ("troubled", "Pulled", {"pull-failed", "pulled"}),
        ("a row", "Pulled", {"pulled"}),
        ("not watched", "Pulled", {"pulled"}),
    ],
)
def test_a_step_of_a_pods_start_is_kept_unless_its_state_tells_all(pod_is, reason, kept):
    lab = Scenario(events_only=pod_is == "not watched")
    pod = lab.waiting_pod(partial=pod_is == "a row")
    if pod_is == "troubled":
        lab.event(pod, "Failed", "Failed to pull image")
    lab.event(pod, reason, warning=False)
    assert set(lab.engine.model.get("Pod/shop/app").signals or ()) == kept


def test_a_users_rule_sees_a_step_of_a_healthy_pods_start():
    lab = Scenario(customRules=[{"name": "Pulled", "match": {"reason": "Pulled", "type": "Normal"}}])
    lab.event(lab.pod(), "Pulled", warning=False)
    lab.wait(10)
    assert names(lab.firing()) == ["Pulled"]
