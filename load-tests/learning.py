"""Scores the learners on simulated weeks: python load-tests/learning.py [--seeds 701 702] [--days 28]

Seeds up to 699 have been used for tuning. The documentation reports on later ones.
"""

import argparse
from collections import Counter
from dataclasses import dataclass, field

from simulator import simulate
from simulator.world import DAY, MINUTE

from detector.config.loading import load
from detector.engine.catalogue import ALERT_TYPES
from detector.engine.engine import Engine
from detector.engine.learners.dispatch import LEARNED

KINDS = tuple(alert.name for alert in LEARNED)
AFTERMATH = 15 * MINUTE


@dataclass
class Score:
    """Each count is by alert name."""

    weeks: float
    planted: Counter = field(default_factory=Counter)
    caught: Counter = field(default_factory=Counter)
    false_learned: Counter = field(default_factory=Counter)
    false_rules: Counter = field(default_factory=Counter)
    errors: dict = field(default_factory=dict)

    def row(self, title):
        caught = " | ".join(f"{self.caught[kind]} of {self.planted[kind]}" for kind in KINDS)
        false = self.false_learned.total()
        return f"| {title} | {caught} | {false} ({false / self.weeks:.2f} a week) | {self.false_rules.total()} |"


def subject_of(alert):
    return alert.labels.get("namespace") or alert.labels["name"]


def evaluate(seed, *, verbose=False, without_rules=False, **size):
    off = {name: {"enabled": False} for name in ALERT_TYPES if without_rules and name not in KINDS}
    world, engine = simulate(seed, **size), Engine("simulated", load(None, {}, {"rules": off}, []), keep_history=True)
    for count, observation in enumerate(world.observations()):
        engine.observe(observation)
        if count % 10_000 == 0:
            engine.tables.forget_changes()
    return score_of(world, engine, print if verbose else lambda text: None)


def score_of(world, engine, tell):
    """An alert is false unless an anomaly is going on in its namespace or on its node."""
    score = Score((world.ends - world.began) / (7 * DAY), errors=engine.errors())
    alerts = engine.resolved() + engine.firing()
    for planted in world.planted:
        if planted.start + planted.within > world.ends:
            continue
        own = (
            alert
            for alert in alerts
            if (alert.labels["alertname"], subject_of(alert)) == (planted.alertname, planted.subject)
        )
        is_caught = any(0 <= alert.starts_at - planted.start <= planted.within for alert in own)
        score.planted[planted.alertname] += 1
        score.caught[planted.alertname] += is_caught
        if not is_caught:
            tell(f"day {(planted.start - world.began) / DAY:.2f}: missed {planted.alertname} in {planted.subject}")
    for alert in alerts:
        during = (each for each in world.planted if each.start <= alert.starts_at <= each.end + AFTERMATH)
        if not any(each.subject == subject_of(alert) for each in during):
            name = alert.labels["alertname"]
            (score.false_learned if name in KINDS else score.false_rules)[name] += 1
            day, text = (alert.starts_at - world.began) / DAY, alert.annotations["description"][:250]
            tell(f"day {day:.2f}: false {name}: {text}")
    return score


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[701])
    parser.add_argument("--days", type=float, default=28)
    parser.add_argument("--namespaces", type=int, default=200)
    parser.add_argument("--anomalies-per-kind", type=int, default=20)
    parser.add_argument("--without-rules", action="store_true", help="turn the rules off, which is quicker")
    parser.add_argument("--verbose", action="store_true", help="print each miss and each false alert")
    options = vars(parser.parse_args())
    print(f"| Seed | {' | '.join(KINDS)} | False learned alerts | False rule alerts |\n|{'---|' * (len(KINDS) + 3)}")
    for seed in options.pop("seeds"):
        score = evaluate(seed, **options)
        print(score.row(seed), flush=True)
        if score.errors:
            raise SystemExit(f"parts of the engine failed: {score.errors}")


if __name__ == "__main__":
    main()
