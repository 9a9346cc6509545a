"""PodLifecycleSlow: how long each workload's pods take to become ready, and to terminate."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct, field

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.base import words
from detector.engine.base.findings import NOTICE, AlertType, Finding
from detector.engine.base.keys import node_key, subject_of
from detector.engine.learned import BaselineSummary, Plot, Point
from detector.engine.learners.contributors import suspects_among
from detector.engine.learners.learner import Learner, LearnerContext, is_within
from detector.engine.learners.models import Moments
from detector.observations.facts import Node, Pod, State

MOST_WORKLOADS = 20_000

_START, _STOP = "become ready", "terminate"  # these are stored
_FEEDBACK_NAMES = {_START: "start", _STOP: "stop"}  # as feedback names them
_QUICK = {_START: 14.0, _STOP: 4.0}  # never slow, whatever is usual: a probe's period and a pull, and a kubelet's sync
_SAMPLES_NEEDED, _MEMORY = 5, 50
_DEVIATIONS = 2  # so 1 pod in 44 takes longer than is usual
_LEAST_DEVIATION, _MOST_DEVIATION = 0.05, 1.0  # of the logarithm: none is that steady, and none may be that deaf
_LEAST_FACTOR = 2
_TOGETHER = 30 * MINUTE  # slow pods this close count as one slowdown
_MOST_SLOW_PODS = 20
_NEW_NORMAL = HOUR  # slow pods are learned from once they have been slow for this long
_GIVE_UP = 30 * MINUTE  # by now it is stuck, which is a rule's to tell
_JUST_SCHEDULED = MINUTE  # a pod that is first seen later than this cannot be timed
_NEW_NODE = 15 * MINUTE  # it has every image still to pull
_IDLE = 30 * DAY


class _Timing(Struct, gc=False, array_like=True):
    """A pod that is starting or stopping."""

    phase: str
    workload: str
    since: float
    node: str

    @property
    def name(self) -> str:
        return f"{self.phase}|{self.workload}"


class _Slow(NamedTuple):
    when: float
    seconds: float
    node: str


class _Durations(Struct, gc=False, array_like=True):
    """How long one workload's pods take for one phase."""

    logarithm: Moments = field(default_factory=Moments)  # of the seconds
    samples: int = 0
    last: float = 0.0
    last_ratio: float = 0.0
    slow: dict[str, _Slow] | None = None  # by pod
    slow_since: float | None = None

    @property
    def is_known(self) -> bool:
        return self.samples >= _SAMPLES_NEEDED

    @property
    def typical(self) -> float:
        return math.exp(self.logarithm.mean)

    def usual_most(self, phase: str) -> float:
        deviation = min(max(self.logarithm.deviation, _LEAST_DEVIATION), _MOST_DEVIATION)
        return max(_QUICK[phase], self.typical * math.exp(_DEVIATIONS * deviation))


class Lifecycles(Learner):
    alert = AlertType(
        name="PodLifecycleSlow",
        fires="two of a workload's pods take far longer to become ready, or to terminate, than its pods used to",
        quiet="a workload with under five pods seen; a new or failing node; a slowness that has lasted an hour",
        severity="info",
        learned=True,
    )

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        self._account = context.budget.open("pace", least=_LEAST_FACTOR)
        self._timings = context.tables.open("timings", _Timing)  # by pod
        self._durations = context.tables.open("paces", _Durations)  # by "phase|workload"
        self._slowdowns = context.tables.open("slowdowns", bool)  # durations that have a new slow pod
        self._most_samples = max((durations.samples for durations in self._durations.rows.values()), default=0)

    @property
    def warm_up(self) -> float:
        return min(1.0, self._most_samples / _SAMPLES_NEEDED)

    def reads(self, fact: type[State]) -> bool:
        return fact is Pod

    def on_state(self, key: str, before: State | None, after: State, deleted: bool) -> None:
        if not isinstance(after, Pod):
            return
        if timing := self._timings.get(key):
            if before is None or not self._context.watches("Pod"):  # it was of an earlier pod, or its end was not seen
                self._timings.drop(key)
            else:
                self._end(key, timing, after, deleted)
        if deleted or not after.node or not after.owner:
            return
        phase = self._phase_begun(before if isinstance(before, Pod) else None, after)
        if phase is not None and self._context.watches("Pod"):
            self._timings.put(key, _Timing(phase, self._cluster.top_owner(key), self._context.now, after.node))

    def on_forgotten(self, key: str, last: State) -> None:
        self._timings.drop(key)

    def _phase_begun(self, before: Pod | None, pod: Pod) -> str | None:
        if pod.deleting:
            was_running = before is not None and before.phase == "Running" and not before.deleting
            return _STOP if was_running and pod.grace else None
        had_a_node = before is not None and before.node
        if had_a_node or not _is_starting(pod):
            return None
        is_just_scheduled = pod.scheduled is None or pod.scheduled > self._cluster.now - _JUST_SCHEDULED
        return _START if is_just_scheduled else None

    def _end(self, key: str, timing: _Timing, pod: Pod, deleted: bool) -> None:
        if timing.phase == _STOP:
            is_over = is_complete = deleted
        else:
            is_over = deleted or not _is_starting(pod)
            is_complete = bool(pod.ready) and not pod.deleting and not deleted
        if is_over:
            self._timings.drop(key)
        if is_complete and timing.workload != key and self._is_fair(timing):
            self._learn(key, timing, self._context.now - timing.since)

    def _is_fair(self, timing: _Timing) -> bool:
        """Returns whether the time is the pod's own doing, and not its node's."""
        node = self._cluster.state(node_key(timing.node), Node)
        if node is None:
            return not self._cluster.is_missing(node_key(timing.node))
        ready = node.when("Ready")
        if ready is None:
            return False
        return self._cluster.now - (ready.since or 0) > self._context.now - timing.since + _NEW_NODE

    def _learn(self, pod: str, timing: _Timing, seconds: float) -> None:
        now, durations = self._context.now, self._durations.get(timing.name)
        if durations is None:
            if len(self._durations.rows) >= MOST_WORKLOADS:
                return
            durations = _Durations()
        self._durations.put(timing.name, durations)
        ratio = seconds / durations.usual_most(timing.phase) if durations.is_known else 0.0
        if durations.last > now - _TOGETHER and durations.slow_since is None:
            self._account.note(min(ratio, durations.last_ratio))  # it takes two, so the lesser of two counts
        durations.last, durations.last_ratio = now, ratio
        if self._is_slow(timing, seconds, durations):
            self._remember_slow(pod, timing, seconds, durations)
            durations.slow_since = durations.slow_since or now
            if now - durations.slow_since < _NEW_NORMAL:
                return
        else:
            durations.slow_since = None
            if durations.slow:  # among hundreds, two slow pods are chance: each usual one cancels the oldest
                del durations.slow[next(iter(durations.slow))]
        durations.logarithm.learn(math.log(max(seconds, 1.0)), memory=_MEMORY)
        durations.samples += 1
        self._most_samples = max(self._most_samples, durations.samples)

    def _limit(self, phase: str, durations: _Durations) -> float:
        return durations.usual_most(phase) * self._account.factor

    def _is_slow(self, timing: _Timing, seconds: float, durations: _Durations) -> bool:
        return durations.is_known and seconds > self._limit(timing.phase, durations)

    def _remember_slow(self, pod: str, timing: _Timing, seconds: float, durations: _Durations) -> None:
        """Remembers a slow pod. One alone is chance, so the alert waits for a second."""
        if seconds <= self._feedback.allowed(_FEEDBACK_NAMES[timing.phase], timing.workload):
            return
        now = self._context.now
        recent = sorted((slow, other) for other, slow in (durations.slow or {}).items() if slow.when > now - _TOGETHER)
        durations.slow = {other: slow for slow, other in recent[1 - _MOST_SLOW_PODS :]}
        durations.slow[pod] = _Slow(now, seconds, timing.node)
        self._durations.touch(timing.name)
        self._slowdowns.put(timing.name, True)

    def evaluate(self) -> bool:
        for pod, timing in sorted(self._timings.rows.items()):
            self._evaluate_unfinished(pod, timing)
        for name in sorted(self._slowdowns.rows):
            self._slowdowns.drop(name)
            durations = self._durations.get(name)
            if durations is not None and durations.slow is not None and len(durations.slow) > 1:
                phase, _, workload = name.partition("|")
                self._report(phase, workload, durations, durations.slow)
        return bool(self._timings.rows)

    def _evaluate_unfinished(self, pod: str, timing: _Timing) -> None:
        seconds, durations = self._context.now - timing.since, self._durations.get(timing.name)
        if not 0 <= seconds <= _GIVE_UP or not self._context.watches("Pod"):
            self._timings.drop(pod)
            return
        if durations is None or not self._is_slow(timing, seconds, durations):
            return
        if self._is_fair(timing) and self._is_at_work(pod, timing):
            self._remember_slow(pod, timing, seconds, durations)

    def _is_at_work(self, key: str, timing: _Timing) -> bool:
        """Returns whether the pod is stopping, or has a running container.

        A pod that cannot even start is failing, not slow, and rules say why.
        """
        pod = self._cluster.state(key, Pod)
        if pod is None:
            return False
        return timing.phase == _STOP or any(container.state == "running" for container in pod.containers)

    def _report(self, phase: str, workload: str, durations: _Durations, slow: dict[str, _Slow]) -> None:
        pods, times = sorted(slow), sorted(slow.values())
        nodes = Counter(each.node for each in times)
        took = sorted(each.seconds for each in times)
        counted = f"At least {len(slow)}" if len(slow) == _MOST_SLOW_PODS else len(slow)
        first = subject_of(pods[0])
        usual_most = words.lasting(durations.usual_most(phase))
        sentences = (
            f"{counted} pods were slow, on {words.listed(sorted(nodes))}.",
            f"The usual time is learned from {durations.samples} pods, of which few took over {usual_most}.",
        )
        finding = Finding(
            f"has pods that take {words.lasting(took[len(took) // 2])} or more to {phase}, where "
            f"{words.lasting(durations.typical)} is usual",
            min(each.when - each.seconds for each in times),
            remark=self._feedback.with_advice(sentences, workload, {_FEEDBACK_NAMES[phase]: took[-1]}),
            next_step=words.kubectl("describe", f"pod/{first.name}", namespace=first.namespace),
            until=self._context.now + NOTICE,
            suspects=suspects_among(workload, [], nodes),
            objects=tuple(pods),
        )
        limit = round(self._limit(phase, durations))
        points = tuple(Point(each.when, round(each.seconds), 0, limit) for each in times)
        self._context.report(self.alert, workload, finding, Plot(f"Seconds that slow pods took to {phase}", points))

    def summaries(self, key: str) -> Iterator[BaselineSummary]:
        for name, durations in sorted(self._durations.rows.items(), key=lambda row: (-row[1].last, row[0])):
            phase, _, workload = name.partition("|")
            if durations.is_known and is_within(workload, key):
                typical, limit = words.lasting(durations.typical), words.lasting(self._limit(phase, durations))
                text = f"Its pods take about {typical} to {phase}, going by {durations.samples}. Over {limit} is slow."
                yield self._summary(workload, text)

    def sweep(self) -> None:
        for name, durations in list(self._durations.rows.items()):
            idle = self._context.now - durations.last
            if idle > _IDLE or (idle > HOUR and self._context.is_gone(name.partition("|")[2])):
                self._durations.drop(name)


def _is_starting(pod: Pod) -> bool:
    if pod.ready or pod.deleting or pod.phase in ("Succeeded", "Failed"):
        return False
    return not any(container.restarts for container in pod.containers)
