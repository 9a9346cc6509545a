"""The annotation that says that a learned alert was expected."""

import pytest

from detector.engine.engine import Engine
from detector.observations.facts import Reference
from tests.engine.learners.helpers import Days, advised_command, feed, follow_advice
from tests.scenario import DAY, HOUR, MINUTE, settings_of

ANNOTATION = "event-detector/expected.EventRateAnomaly"


def burst(lab, per_minute):
    """Whether it alerts. Each is at another time of day, and long after the last."""
    feed(lab, 5 * HOUR, 2, every=5 * MINUTE)
    feed(lab, 6 * MINUTE, per_minute)
    return bool(lab.firing())


def test_an_expected_burst_is_quiet_and_a_larger_one_is_not_in_a_replay_too():
    lab = Days()
    assert burst(lab, 60)
    assert advised_command(*lab.firing()) == [
        *("kubectl", "annotate", "--overwrite", "namespace/shop"),
        f"{ANNOTATION}=Synced=300",
    ]
    follow_advice(lab, *lab.firing(), lab.shop)
    assert (burst(lab, 80), burst(lab, 300)) == (False, True)

    replay = Engine("lab", settings_of(), keep_history=True)
    for observation in lab.stream:
        replay.observe(observation)
    replay.advance(lab.now)
    assert replay.resolved() + replay.firing() == lab.ever()


def test_feedback_holds_through_its_last_day_and_no_longer():
    lab = Days()
    lab.change(lab.shop, annotations={ANNOTATION: "Synced=300 until 2027-01-18"})  # the day on which it starts
    assert not burst(lab, 60)
    feed(lab, DAY, 2, every=5 * MINUTE)
    assert burst(lab, 60)


def test_feedback_on_the_workload_behind_a_burst_counts():
    lab = Days()
    deployment, _ = lab.deployment(annotations={ANNOTATION: "Synced=300"})
    feed(lab, HOUR, 1)
    lab.wait(6 * MINUTE, MINUTE, lambda: lab.event(deployment, "Synced", "", False, times=60))
    assert not lab.ever()


def test_the_command_keeps_what_was_said_of_other_topics_and_is_safe_to_paste():
    lab = Days()
    lab.change(lab.shop, annotations={ANNOTATION: "Killing=90, Old=5 until 2020-01-01"})
    feed(lab, HOUR, 1)
    lab.wait(6 * MINUTE, MINUTE, lambda: lab.event(Reference("Feed", "x", "shop"), "a';$(b),c=9", "", False, times=60))
    assert advised_command(*lab.firing())[-1] == f"{ANNOTATION}=Killing=90,a____b__c_9=300"
    follow_advice(lab, *lab.firing(), lab.shop)
    lab.wait(8 * MINUTE, MINUTE, lambda: lab.event(Reference("Feed", "x", "shop"), "a';$(b),c=9", "", False, times=60))
    assert not lab.firing()


def test_a_command_is_never_cut_short():
    for topics, ending in ((35, ",Synced=300`."), (200, f"add it to the annotation {ANNOTATION}.")):
        lab = Days()
        lab.change(lab.shop, annotations={ANNOTATION: ",".join(f"Reason{number}=1" for number in range(topics))})
        feed(lab, HOUR, 1)
        many = [Reference("Feed", letter * 200, "shop") for letter in "abc"]
        lab.wait(6 * MINUTE, MINUTE, lambda: [lab.event(each, "Synced", "", False, times=20) for each in many])  # noqa: B023
        assert lab.firing()[0].annotations["description"].endswith(ending)


@pytest.mark.parametrize(
    "value", ["true", "Synced", "Synced=-1", "Synced=300 until 2027-13-45", "Synced=" + "9" * 9999]
)
def test_feedback_that_cannot_be_read_silences_nothing_and_is_pointed_out(value):
    lab = Days()
    lab.change(lab.shop, annotations={ANNOTATION: value})
    assert burst(lab, 60)
    assert any("cannot be read" in summary.text for summary in lab.engine.learners.summaries("Namespace//shop"))
