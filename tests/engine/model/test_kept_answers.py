"""What is kept is bounded. `test_influence.py` shows that it is never out of date."""

from detector.engine.model.kept_answers import KeptAnswers
from detector.observations.facts import Pod
from tests.scenario import Scenario


def test_the_answer_that_was_asked_for_longest_ago_makes_room():
    kept, computed = KeptAnswers(Scenario().engine.model, most=2), []
    for question in "abacab":
        kept.get(question, lambda question=question: computed.append(question))
    assert computed == list("abcb")


def test_an_answer_that_has_read_a_large_set_is_not_kept():
    lab = Scenario()
    cluster = lab.engine.model
    kept = KeptAnswers(cluster, most=2)

    def is_kept():
        first, second = (kept.get("pods", lambda: cluster.all(Pod, "shop")) for _ in range(2))
        return first is second

    for number in range(100):
        lab.pod(f"pod-{number}")
    assert is_kept()
    lab.pod("one-more")
    assert not is_kept()
