"""PodLifecycleSlow: how long each workload's pods take to become ready, and to terminate."""

import math
from collections import Counter

from msgspec import Struct, field

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine import words
from detector.engine.evaluation.findings import NOTICE, AlertType, Finding
from detector.engine.keys import namespace_key, node_key, subject_of
from detector.engine.learners.budget import Budget
from detector.engine.learners.contributors import suspects_among
from detector.engine.learners.learner import Learner, LearnerContext
from detector.engine.learners.moments import Moments
from detector.observations.facts import Node, Pod, State

TYPE = AlertType(
    name="PodLifecycleSlow",
    fires="two of a workload's pods take far longer to become ready, or to terminate, than its pods used to",
    quiet="a workload with under five pods seen; a new or failing node; a pace that has lasted an hour",
    severity="info",
    learned=True,
    explains=False,
)
MOST_WORKLOADS = 20_000
BUDGET_SHARE = 0.25

_START, _STOP = "become ready", "terminate"
_QUICK = {_START: 14.0, _STOP: 4.0}  # never slow, whatever is usual
_SAMPLES_NEEDED, _MEMORY = 5, 50
_TOGETHER = 30 * MINUTE  # slow pods this close count as one slowdown
_NEW_PACE = HOUR
_GIVE_UP = 30 * MINUTE
_NEW_NODE = 15 * MINUTE  # it has every image still to pull
_IDLE = 30 * DAY


class _Timing(Struct, gc=False, array_like=True):
    """A pod that is starting or stopping."""

    phase: str
    workload: str
    since: float
    node: str


class _Pace(Struct, gc=False, array_like=True):
    seconds: Moments = field(default_factory=Moments)  # of their logarithm
    samples: int = 0
    last: float = 0.0
    last_ratio: float = 0.0
    slow: dict[str, tuple[float, float, str]] | None = None  # by pod: (when, how long it took, its node)
    slow_since: float | None = None


class Lifecycles(Learner):
    alert = TYPE

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        tables, cluster = context.tables, context.cluster
        self._timings = tables.open("timings", _Timing)  # by pod
        self._paces = tables.open("paces", _Pace)  # by "phase|workload"
        self._suspect = tables.open("slowdowns", bool)  # paces with a new slow pod
        self._budget = Budget(tables, "pace", cluster.settings.learning.false_alerts_per_week * BUDGET_SHARE, 1.8)
        self._most_samples = max((pace.samples for pace in self._paces.rows.values()), default=0)

    @property
    def warm_up(self) -> float:
        return min(1.0, self._most_samples / _SAMPLES_NEEDED)

    def reads(self, fact: type[State]) -> bool:
        return fact is Pod

    def on_state(self, key: str, before: State | None, after: State, deleted: bool) -> None:
        if not isinstance(after, Pod):
            return
        if before is None and key in self._timings.rows:
            self._timings.drop(key)  # of an earlier pod of this name, whose end was not seen
        self._note(key, before if isinstance(before, Pod) else None, after, deleted)

    def _note(self, key: str, before: Pod | None, pod: Pod, deleted: bool) -> None:
        timing = self._timings.get(key)
        if timing is None and pod.ready and before is None:
            return
        cluster, now = self._cluster, self._context.now
        if cluster.watch_status.paused or "Pod" in cluster.watch_status.unseen:  # when it happened is not known
            self._timings.drop(key)
            return
        if timing and (deleted or (timing.phase == _START and not _is_starting(pod))):
            self._timings.drop(key)
            if deleted if timing.phase == _STOP else pod.ready and not pod.deleting and not deleted:
                self._learn(key, timing, now - timing.since)
        if deleted or not pod.node or not pod.owner:
            return
        if pod.deleting and before and not before.deleting and before.phase == "Running" and pod.grace:
            self._timings.put(key, _Timing(_STOP, cluster.top_owner(key), now, pod.node))
        elif (
            (before is None or not before.node)
            and _is_starting(pod)
            and (pod.scheduled or cluster.now) > cluster.now - MINUTE
        ):
            self._timings.put(key, _Timing(_START, cluster.top_owner(key), now, pod.node))

    def _is_fair(self, timing: _Timing) -> bool:
        """Whether the time is the pod's own doing, and not its node's."""
        view = self._cluster.objects.get(node_key(timing.node))
        if view is None or not isinstance(node := view.state, Node):
            return not self._cluster.is_listed(node_key(timing.node))
        ready, began = node.when("Ready"), timing.since + self._context.progress.stepped
        return view.gone is None and ready is not None and (ready.since or 0) < began - _NEW_NODE

    def _usual_most(self, phase: str, pace: _Pace) -> float:
        return max(_QUICK[phase], math.exp(pace.seconds.mean + 2 * min(max(pace.seconds.deviation, 0.05), 1)))

    def _learn(self, pod: str, timing: _Timing, seconds: float) -> None:
        name, now = f"{timing.phase}|{timing.workload}", self._context.now
        pace = self._paces.get(name)
        if (
            timing.workload == pod
            or not self._is_fair(timing)
            or (not pace and len(self._paces.rows) >= MOST_WORKLOADS)
        ):
            return
        self._paces.put(name, pace := pace or _Pace())
        ratio = seconds / self._usual_most(timing.phase, pace) if pace.samples >= _SAMPLES_NEEDED else 0.0
        if pace.last > now - _TOGETHER and pace.slow_since is None:  # it takes two, so the lesser of two counts
            self._budget.note(min(ratio, pace.last_ratio), now)
        pace.last, pace.last_ratio = now, ratio
        is_slow = self._weigh(pod, timing, seconds, pace)
        pace.slow_since = (pace.slow_since or now) if is_slow else None
        if pace.slow and not is_slow:  # among hundreds, two slow pods are chance: each usual one cancels one
            pace.slow = dict(list(pace.slow.items())[1:])
        if not is_slow or now - (pace.slow_since or now) >= _NEW_PACE:
            pace.seconds.learn(math.log(max(seconds, 1.0)), memory=_MEMORY)
            pace.samples += 1
            self._most_samples = max(self._most_samples, pace.samples)

    def _weigh(self, pod: str, timing: _Timing, seconds: float, pace: _Pace) -> bool:
        """Whether the pod is slow. If so it is remembered, since one slow pod is chance."""
        if pace.samples < _SAMPLES_NEEDED or seconds <= self._usual_most(timing.phase, pace) * self._budget.factor:
            return False
        now = self._context.now
        recent = sorted((seen, other) for other, seen in (pace.slow or {}).items() if seen[0] > now - _TOGETHER)
        pace.slow = {**{other: seen for seen, other in recent[-19:]}, pod: (now, seconds, timing.node)}
        name = f"{timing.phase}|{timing.workload}"
        self._paces.touch(name)
        self._suspect.put(name, True)
        return True

    def judge(self) -> bool:
        now = self._context.now
        for pod, timing in sorted(self._timings.rows.items()):
            pace = self._paces.get(f"{timing.phase}|{timing.workload}")
            if not 0 <= now - timing.since <= _GIVE_UP or "Pod" in self._cluster.watch_status.unseen:
                self._timings.drop(pod)
            elif pace and self._is_fair(timing) and self._is_at_work(pod, timing):
                self._weigh(pod, timing, now - timing.since, pace)
        for name in sorted(self._suspect.rows):
            self._suspect.drop(name)
            phase, _, workload = name.partition("|")
            if (pace := self._paces.get(name)) and pace.slow and len(pace.slow) >= 2:
                self._context.report(TYPE, workload, self._finding(phase, workload, pace, pace.slow))
        return bool(self._timings.rows)

    def _is_at_work(self, key: str, timing: _Timing) -> bool:
        """A pod that cannot even start is failing, not slow, and rules say why."""
        pod = self._cluster.state(key, Pod)
        return pod is not None and (timing.phase == _STOP or any(each.state == "running" for each in pod.containers))

    def _finding(self, phase: str, workload: str, pace: _Pace, slow: dict[str, tuple[float, float, str]]) -> Finding:
        took = sorted(seconds for _, seconds, _ in slow.values())
        usual, pods = math.exp(pace.seconds.mean), sorted(slow)
        nodes = Counter(slow[pod][2] for pod in pods)
        first = subject_of(pods[0])
        return Finding(
            f"has pods that take {words.lasting(took[len(took) // 2])} or more to {phase}, where "
            f"{words.lasting(usual)} is usual",
            min(when - seconds for when, seconds, _ in slow.values()),
            f"{len(slow)} pods were slow, on {words.listed(sorted(nodes))}. The usual time is learned from "
            f"{pace.samples} pods, of which few took over {words.lasting(self._usual_most(phase, pace))}.",
            words.kubectl("describe", f"pod/{first.name}", namespace=first.namespace),
            until=self._context.now + NOTICE,
            suspects=suspects_among(self._cluster, workload, Counter(), nodes),
            objects=tuple(pods),
        )

    def sweep(self) -> None:
        cluster = self._cluster
        for name, pace in list(self._paces.rows.items()):
            workload = name.partition("|")[2]
            keys = workload, namespace_key(subject_of(workload).namespace)
            is_gone = any(cluster.is_listed(key) and key not in cluster.objects.rows for key in keys)
            if pace.last < self._context.now - (HOUR if is_gone else _IDLE):
                self._paces.drop(name)


def _is_starting(pod: Pod) -> bool:
    if pod.ready or pod.deleting or pod.phase in ("Succeeded", "Failed"):
        return False
    return not any(container.restarts for container in pod.containers)
