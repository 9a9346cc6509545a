"""PodLifecycleSlow: how long each workload's pods take to become ready, and to terminate."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct, structs

from detector.config.values import HOUR, MINUTE
from detector.engine.base import words
from detector.engine.base.findings import NOTICE, AlertType, Finding
from detector.engine.base.keys import node_key, subject_of
from detector.engine.learned import BaselineSummary, Plot
from detector.engine.learners.contributors import suspects_among
from detector.engine.learners.learner import Learner, LearnerContext
from detector.engine.learners.stories import News, Story, plot_of
from detector.engine.model.baselines import Sample
from detector.engine.model.habits.paces import START
from detector.observations.facts import Node, Pod, State

# By workload, in seconds, as START is. The floor is a kubelet's sync.
STOP = structs.replace(START, table="stop-times", floor=4)

_STARTING, _STOPPING = "become ready", "terminate"  # these are stored
_FEEDBACK_NAMES = {_STARTING: "start", _STOPPING: "stop"}
_TOGETHER = 30 * MINUTE  # slow pods this close count as one slowdown
_MOST_SLOW_PODS = 20
_NEW_NORMAL = HOUR  # slow pods are learned from once they have been slow for this long
_GIVE_UP = 30 * MINUTE  # by now it is stuck, which is a rule's to tell
_JUST_SCHEDULED = MINUTE  # a pod that is first seen later than this cannot be timed
_NEW_NODE = 15 * MINUTE  # it has every image still to pull

_restarts = attrgetter("restarts")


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


class _Slowdown(Struct, gc=False, array_like=True):
    pods: dict[str, _Slow] = {}
    since: float | None = None  # when the first of an unbroken row of slow pods was done


class Lifecycles(Learner):
    alert = AlertType(
        name="PodLifecycleSlow",
        fires="two of a workload's pods take far longer to become ready, or to terminate, than its pods used to",
        quiet="a workload with under five pods seen; a new or failing node; a slowness that has lasted an hour",
        severity="info",
        learned=True,
    )
    design, account = START, ("pace", 2)

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        self._times = {_STARTING: self._baselines, _STOPPING: context.store.open(STOP)}
        self._timings = context.tables.open("timings", _Timing)  # by pod
        self._slowdowns = context.tables.open("slow-pods", _Slowdown)  # by "phase|workload"
        self._grown = context.tables.open("slowdowns", bool)  # those that have a new slow pod

    @property
    def warm_up(self) -> float:
        return max(times.warm_up for times in self._times.values())

    def reads(self, fact: type[State], deleted: bool) -> bool:
        return fact is Pod

    def on_state(self, key: str, before: State | None, after: State, deleted: bool) -> None:
        if not isinstance(after, Pod):
            return
        if (timing := self._timings.get(key)) is not None:
            if before is None or not self._context.watches("Pod"):  # it was of an earlier pod, or its end was not seen
                self._timings.drop(key)
            else:
                self._end(key, timing, after, deleted)
        if deleted or not after.node or not after.owner:
            return
        phase = self._phase_begun(before if type(before) is Pod else None, after)
        if phase is not None and self._context.watches("Pod"):
            self._timings.put(key, _Timing(phase, self._cluster.top_owner(key), self._context.now, after.node))

    def on_forgotten(self, key: str, last: State) -> None:
        self._timings.drop(key)

    def _phase_begun(self, before: Pod | None, pod: Pod) -> str | None:
        if pod.deleting:
            was_running = before is not None and before.phase == "Running" and not before.deleting
            return _STOPPING if was_running and pod.grace else None
        had_a_node = before is not None and before.node
        if had_a_node or not _is_starting(pod):
            return None
        is_just_scheduled = pod.scheduled is None or pod.scheduled > self._cluster.now - _JUST_SCHEDULED
        return _STARTING if is_just_scheduled else None

    def _end(self, key: str, timing: _Timing, pod: Pod, deleted: bool) -> None:
        if timing.phase == _STOPPING:
            is_over = is_complete = deleted
        else:
            is_over = deleted or not _is_starting(pod)
            is_complete = bool(pod.ready) and not pod.deleting and not deleted
        if is_over:
            self._timings.drop(key)
        if is_complete and timing.workload != key:
            seconds = self._context.now - timing.since
            if self._is_fair(timing, seconds):
                self._learn(key, timing, seconds)

    def _is_fair(self, timing: _Timing, seconds: float) -> bool:
        """Returns whether the time is the pod's own doing, and not its node's."""
        node = self._cluster.state(node_key(timing.node), Node)
        if node is None:
            return not self._cluster.is_missing(node_key(timing.node))
        ready = node.when("Ready")
        if ready is None:
            return False
        return self._cluster.now - (ready.since or 0) > seconds + _NEW_NODE

    def _score(self, timing: _Timing, seconds: float) -> float:
        times = self._times[timing.phase]
        return 0.0 if seconds <= times.design.floor else times.score_one(timing.workload, seconds)

    def _learn(self, pod: str, timing: _Timing, seconds: float) -> None:
        now, times, score = self._context.now, self._times[timing.phase], self._score(timing, seconds)
        if score > 1 and (history := times.histories[timing.workload]).last > now - _TOGETHER:
            self._account.note(min(score, self._score(timing, history.latest)))  # it takes two, so the lesser counts
        if score and score > self._account.factor:
            slowdown = self._note_slow(pod, timing, seconds)
            slowdown.since = slowdown.since or now
            if now - slowdown.since < _NEW_NORMAL:
                return
        elif self._slowdowns.rows and (earlier := self._slowdowns.get(timing.name)):
            # Among hundreds, two slow pods are chance: each usual one cancels the oldest.
            self._slowdowns.put(timing.name, _Slowdown(dict(list(earlier.pods.items())[1:])))
        times.learn_one(timing.workload, seconds, at=now)

    def _note_slow(self, pod: str, timing: _Timing, seconds: float) -> _Slowdown:
        """Remembers a slow pod. One alone is chance, so the alert waits for a second."""
        now, slowdown = self._context.now, self._slowdowns.get(timing.name) or _Slowdown()
        if seconds > self._feedback.allowed(_FEEDBACK_NAMES[timing.phase], timing.workload):
            recent = sorted((slow, other) for other, slow in slowdown.pods.items() if slow.when > now - _TOGETHER)
            slowdown.pods = {other: slow for slow, other in recent[1 - _MOST_SLOW_PODS :]}
            slowdown.pods[pod] = _Slow(now, seconds, timing.node)
            self._grown.put(timing.name, True)
        self._slowdowns.put(timing.name, slowdown)
        return slowdown

    def evaluate(self) -> bool:
        now = self._context.now
        for pod, timing in sorted(self._timings.rows.items()):
            seconds = now - timing.since
            if not 0 <= seconds <= _GIVE_UP or not self._context.watches("Pod"):
                self._timings.drop(pod)
            elif self._score(timing, seconds) > self._account.factor and self._is_at_work(pod, timing):
                self._note_slow(pod, timing, seconds)
        for name in sorted(self._grown.rows):
            self._grown.drop(name)
            slowdown = self._slowdowns.get(name)
            if slowdown is not None and len(slowdown.pods) > 1:
                phase, _, workload = name.partition("|")
                tell = partial(self._story, phase, workload, slowdown.pods)
                self._report(workload, News(tell, now, now + NOTICE))  # each new slow pod is news
        return bool(self._timings.rows)

    def _is_at_work(self, key: str, timing: _Timing) -> bool:
        """Returns whether the pod is stopping, or has a running container. One that cannot even start is failing."""
        pod = self._cluster.state(key, Pod)
        if pod is None or not self._is_fair(timing, self._context.now - timing.since):
            return False
        return timing.phase == _STOPPING or any(container.state == "running" for container in pod.containers)

    def _story(self, phase: str, workload: str, slow: dict[str, _Slow]) -> Story:
        times, pods, nodes = self._times[phase], sorted(slow), Counter(each.node for each in slow.values())
        took = [Sample(each.when, round(each.seconds)) for each in sorted(slow.values())]
        longest, first = max(each.value for each in took), subject_of(pods[0])
        counted = f"At least {len(slow)}" if len(slow) == _MOST_SLOW_PODS else len(slow)
        finding = Finding(
            f"has pods that take as long as {longest} seconds to {phase}, where "
            f"{words.lasting(max(1, times.typical(workload)))} is usual",
            min(each.when - each.seconds for each in slow.values()),
            remark=f"{counted} pods were slow, on {words.listed(sorted(nodes))}. The usual time is learned from "
            f"{len(times.values(workload))} pods, of which few took over {words.lasting(times.usual_most(workload))}.",
            next_step=words.kubectl("describe", f"pod/{first.name}", namespace=first.namespace),
            suspects=suspects_among(workload, [], nodes),
            objects=tuple(pods),
        )
        samples = [each for each in times.samples(workload) if each.time < took[0].time] + took
        marked = max(range(-len(took), 0), key=lambda index: (samples[index].value, index))
        plot = structs.replace(self._plot(phase, workload, samples), marked=marked)
        return Story(finding, plot, {_FEEDBACK_NAMES[phase]: longest}, [workload])

    def _limit(self, phase: str, workload: str) -> float:
        return self._times[phase].usual_most(workload) * self._account.factor

    def _plot(self, phase: str, workload: str, samples: list[Sample]) -> Plot:
        return plot_of(f"Seconds that each pod took to {phase}", samples, self._limit(phase, workload))

    def summaries(self, key: str) -> Iterator[BaselineSummary]:
        known = [
            (-times.histories[workload].last, phase, workload)
            for phase, times in self._times.items()
            for workload, _, _ in times.within(key)
            if times.is_warm(workload)
        ]
        for _, phase, workload in sorted(known):
            times, limit = self._times[phase], words.lasting(self._limit(phase, workload))
            typical, count = words.lasting(max(1, times.typical(workload))), len(times.values(workload))
            text = f"Its pods take about {typical} to {phase}, going by {count}. Over {limit} is slow."
            samples = times.samples(workload)
            yield self._summary(workload, text, self._plot(phase, workload, samples) if samples else None)

    def sweep(self) -> None:
        for name, slowdown in list(self._slowdowns.rows.items()):
            phase, _, workload = name.partition("|")
            if slowdown == _Slowdown() or workload not in self._times[phase].histories:
                self._slowdowns.drop(name)


def _is_starting(pod: Pod) -> bool:
    if pod.ready or pod.deleting or pod.phase in ("Succeeded", "Failed"):
        return False
    return not any(map(_restarts, pod.containers))
