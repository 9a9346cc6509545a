"""What the learners are compared with: fixed thresholds, and river's HalfSpaceTrees.

Both see each namespace's and node's last five minutes, once a minute. Each is then given, in hindsight, the threshold
that suits it best within the same budget of false alerts, which no real deployment could have.
"""

import math
from collections import Counter, defaultdict, deque

from river.anomaly import HalfSpaceTrees

from detector.engine.cluster.event_reasons import meaning
from detector.observations.facts import Event, Pod

FEATURES = {"EventRateAnomaly": "events", "NovelEventPattern": "warnings", "PodLifecycleSlow": "seconds"}


class Rivals:
    def __init__(self, seed):
        self._trees = HalfSpaceTrees(n_trees=10, height=8, window_size=1000, seed=seed)
        self._minutes, self._minute = deque([defaultdict(Counter)], maxlen=5), None
        self._totals, self._since = {}, {}
        self.scores = defaultdict(list)  # by rival: (score, time, subject)

    def observe(self, observation):
        fact, minute = observation.fact, observation.time // 60
        if minute != self._minute:
            self._minute = minute
            self._score(minute * 60)
        if isinstance(fact, Event):
            new = fact.count - (self._totals.get(fact.name, 0) if fact.count > 1 else 0)
            if fact.count > 1 or fact.warning or fact.about.kind != "Pod":
                self._totals[fact.name] = fact.count
            for subject in filter(None, (fact.about.namespace, fact.host)):
                self._minutes[-1][subject][fact.reason] += new
                self._minutes[-1][subject][":warnings"] += new * (fact.warning and meaning(fact) is None)
        elif isinstance(fact, Pod):
            self._time_pod(fact, observation)

    def _time_pod(self, pod, observation):
        if observation.deleted or (pod.ready and not pod.deleting) or pod.phase == "Succeeded":
            took = observation.time - self._since.pop(pod.uid, observation.time)
            counts = self._minutes[-1][pod.namespace]
            counts[":seconds"] = max(counts[":seconds"], took)
        elif pod.node:
            self._since.setdefault(pod.uid, observation.time)

    def _score(self, now):
        for subject, latest in self._minutes[-1].items():
            window = Counter()
            for minute in self._minutes:
                window.update(minute.get(subject, ()))
            window.pop(":seconds", None)
            features = {"seconds": latest[":seconds"], "warnings": window.pop(":warnings", 0)}
            features["events"] = max(window.values(), default=0)
            for name, value in features.items():
                if value >= 3:
                    self.scores[name].append((value, now, subject))
            if max(features.values()) >= 3:  # on the rest, which no one would alert on, the trees would spend an hour
                scaled = {name: min(1.0, math.log1p(value) / 8) for name, value in features.items()}
                self.scores["trees"].append((self._trees.score_one(scaled), now, subject))
                self._trees.learn_one(scaled)
        self._minutes.append(defaultdict(Counter))

    def alerts(self, rival, is_false, allowed):
        """(time, subject) of the alerts at the lowest threshold that makes no more than `allowed` false ones."""
        alerts, false = [], set()
        for _, time, subject in sorted(self.scores[rival], reverse=True):
            if is_false(time, subject):
                false.add((subject, time // 1800))
                if len(false) > allowed:
                    return alerts, allowed
            alerts.append((time, subject))
        return alerts, len(false)
