"""The ranking on generated cases. `python -m planted --show SEED`, run in load-tests, prints one that fails."""

import pytest
from planted import cases, scoring
from planted.causes import CAUSES
from planted.decoys import DECOYS
from planted.scene import Scene

pytestmark = pytest.mark.slow

ONE_OF_EACH_SORT = range(1, len(CAUSES) + 1)
TWO_OF_EACH_SORT = range(1, 2 * len(CAUSES) + 1)


def verdict_of(seed):
    case = cases.build(seed)
    return scoring.judge(case, scoring.replay(case.recording))


def roots_of(seed, shuffled):
    case = cases.build(seed, shuffled)
    return scoring.roots(case, scoring.replay(case.recording))


def test_the_planted_cause_is_found_and_a_confident_answer_is_right():
    verdicts = [verdict_of(seed) for seed in TWO_OF_EACH_SORT]

    score = scoring.Score.of(verdicts)
    misses = [(verdict.seed, verdict.sort) for verdict in verdicts if not verdict.first]
    assert score.first >= 0.90, misses
    assert score.among_three >= 0.97, misses
    assert score.right_when_confident >= 0.95, misses


def test_other_names_and_another_order_change_no_root():
    plain = {seed: roots_of(seed, shuffled=False) for seed in ONE_OF_EACH_SORT}
    shuffled = {seed: roots_of(seed, shuffled=True) for seed in ONE_OF_EACH_SORT}

    assert all(any(roots) for roots in plain.values())
    assert shuffled == plain


def test_all_the_decoys_together_fire_nothing_on_the_victim_or_its_neighbour():
    scene = Scene(seed=1)
    for decoy in DECOYS.values():
        decoy(scene)

    engine = scoring.replay(scene.record())

    assert scoring.incidents_of(engine, scene.victim) == []
    assert scoring.incidents_of(engine, scene.neighbour) == []
    assert scoring.incidents_of(engine, scene.cache) != []


def test_a_seed_gives_one_recording_and_its_shuffled_twin_shares_no_name():
    case, twin = cases.build(7), cases.build(7, shuffled=True)

    assert case.recording == cases.build(7).recording
    assert case.recording.count(b"\n") == twin.recording.count(b"\n")
    assert case.scene.api.words.keys().isdisjoint(twin.scene.api.words)
