"""Scores the learners on simulated weeks: python load-tests/learning.py [--seeds 301 302] [--days 28] [--rivals]

Seeds below 300 were used for tuning. The documentation reports on 301 and up.
"""

import argparse
from collections import Counter
from dataclasses import dataclass, field

from simulator import simulate

from detector.config.settings import Settings
from detector.engine.engine import Engine

KINDS = ("EventRateAnomaly", "NovelEventPattern", "PodLifecycleSlow")
IN_TIME, AFTERMATH = 5 * 60, 15 * 60


@dataclass
class Score:
    planted: Counter = field(default_factory=Counter)
    caught: Counter = field(default_factory=Counter)
    false_learned: int = 0
    false_rules: int = 0
    weeks: float = 0.0

    def add(self, world, hits):
        """`hits` gives (time, subject) for each kind."""
        self.weeks += (world.ends - world.began) / (7 * 86400)
        for each in world.planted:
            self.planted[each.alertname] += 1
            times = [time for time, subject in hits(each.alertname) if subject == each.subject]
            self.caught[each.alertname] += any(each.start <= time <= each.start + IN_TIME for time in times)

    def row(self, title):
        caught = " | ".join(f"{self.caught[kind]} of {self.planted[kind]}" for kind in KINDS)
        return f"| {title} | {self.false_learned / self.weeks:.1f} | {caught} |"


def subject_of(alert):
    return alert.labels.get("namespace") or alert.labels["name"]


def evaluate(seed, scores, *, rivals=False, verbose=False, **size):
    world, engine = simulate(seed, **size), Engine("simulated", Settings(), keep_history=True)
    if rivals:
        from rivals import FEATURES, Rivals

        rivals = Rivals(seed)
    for count, observation in enumerate(world.observations()):
        engine.observe(observation)
        if rivals:
            rivals.observe(observation)
        if count % 10_000 == 0:
            engine.tables.forget_changes()

    def is_false(time, subject):
        """A rival that names the node of a planted namespace is given the benefit of the doubt."""
        during = (each for each in world.planted if each.start <= time <= each.end + AFTERMATH)
        return not any(each.subject == subject or (subject in world.nodes and rivals_turn) for each in during)

    rivals_turn, alerts, ours = False, engine.resolved() + engine.firing(), scores.setdefault("The detector", Score())
    ours.add(world, lambda kind: [(a.starts_at, subject_of(a)) for a in alerts if a.labels["alertname"] == kind])
    for alert in (alert for alert in alerts if is_false(alert.starts_at, subject_of(alert))):
        ours.false_learned += alert.labels["alertname"] in KINDS
        ours.false_rules += alert.labels["alertname"] not in KINDS
        if verbose:
            print(f"day {(alert.starts_at - world.began) / 86400:.2f}: {alert.annotations['description'][:250]}")
    if rivals:
        rivals_turn, allowed = True, round(2 * (world.ends - world.began) / (7 * 86400))
        fixed = {kind: rivals.alerts(name, is_false, -(-allowed // 3)) for kind, name in FEATURES.items()}
        trees = rivals.alerts("trees", is_false, allowed)
        scores.setdefault("Fixed thresholds", Score()).add(world, lambda kind: fixed[kind][0])
        scores["Fixed thresholds"].false_learned += sum(false for _, false in fixed.values())
        scores.setdefault("HalfSpaceTrees", Score()).add(world, lambda kind: trees[0])
        scores["HalfSpaceTrees"].false_learned += trees[1]
    return ours


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[301, 302])
    parser.add_argument("--days", type=float, default=28)
    parser.add_argument("--namespaces", type=int, default=200)
    parser.add_argument("--rivals", action="store_true", help="also score fixed thresholds and HalfSpaceTrees")
    parser.add_argument("--verbose", action="store_true", help="print each false alert")
    options, scores = vars(parser.parse_args()), {}
    print(f"| | False alerts a week | {' | '.join(KINDS)} |\n|---|---|---|---|---|")
    for seed in options.pop("seeds"):
        evaluate(seed, scores, **options)
    for title, score in scores.items():
        print(score.row(title))
    print(f"\nRule alerts from healthy life: {scores['The detector'].false_rules}")


if __name__ == "__main__":
    main()
