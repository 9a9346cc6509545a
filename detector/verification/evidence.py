"""Which of the engine's findings prove that a rollout has failed.

The rules are those that page. A pager waits minutes, to be sure that trouble lasts. Here the pods are new and someone
is watching, so the same rules run with a shorter `after`. What is under way is waited for as it is by the pager.
"""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import structs

from detector.config.rules import Tuning
from detector.config.settings import Settings
from detector.config.values import MINUTE, Duration
from detector.engine.base.findings import Finding
from detector.engine.base.keys import Key
from detector.engine.engine import Engine
from detector.engine.model.cluster import Cluster
from detector.engine.model.dependencies import template_of
from detector.observations.facts import Deployment, Job, Pod
from detector.verification.rollouts import Rollout, key_for, pod_in_the_way

# Of several on one rollout, the first says most.
CONCLUSIVE = {
    "PodCreationFailing": Tuning(after=Duration(15)),  # a service account or a quota's sums take a few seconds
    "PodUnschedulable": Tuning(after=Duration(20)),  # an autoscaler looks every 10 s; then the rule waits for its node
    "PodRejected": Tuning(),
    "VolumeMountFailing": Tuning(after=Duration(20)),  # a Secret that is applied with the workload is there by then
    "PodSandboxFailing": Tuning(after=Duration(MINUTE)),  # a network plugin may have to fetch more addresses
    "ImagePullFailing": Tuning(after=Duration(20)),  # the kubelet has tried again, 10 s after the first failure
    "ContainerStartFailing": Tuning(after=Duration(20)),
    "ContainerOOMKilled": Tuning(),
    "PodKilledRepeatedly": Tuning(count=1),  # the probe has already failed as often as its author allows
    "PodCrashLooping": Tuning(count=2),  # three runs in a row have failed
    "ProbeFailing": Tuning(after=Duration(5)),  # the real wait is `_may_yet_start`
    "JobFailed": Tuning(),
    "PodStuckStarting": Tuning(),
    "RolloutStalled": Tuning(),
}

_RETRIED_BY_A_JOB = ("ContainerOOMKilled", "PodKilledRepeatedly", "PodCrashLooping", "ProbeFailing")
_TO_MOVE_ON = 20  # seconds; a StatefulSet that is going to replace a pod does so at once
_PROBE_MARGIN = 20  # seconds beyond what a readiness probe's own settings allow
_SLOWER_THAN_BEFORE = 2  # times what the previous revision's pods took to become ready
_SLOWEST_START = 5 * MINUTE  # a pod that seems to have taken longer has more likely recovered from something


class Evidence(NamedTuple):
    alertname: str
    key: Key
    finding: Finding
    subject: Key  # of its alert
    is_conclusive: bool


def impatient(settings: Settings) -> Settings:
    """Returns the settings with short waits, and without the user's tuning.

    What decides who is paged has no say in whether a release works.
    """
    return structs.replace(
        settings, rules=CONCLUSIVE, overrides=(), ignore=(), custom_rules=(), stock_alerts=(), shadow=False
    )


def evidence_on(engine: Engine, rollout: Rollout, startup: float, began: float) -> list[Evidence]:
    """Returns the findings that bear on the rollout, the conclusive ones first.

    `startup` is the least that a container is given to become ready, and `began` when the verification did.
    """
    found = []
    for key, pod in _objects(rollout):
        for name, case in engine.cases.of(key).items():
            if name not in CONCLUSIVE or case.finding.hint or not _bears_on(rollout, key, name):
                continue
            if pod is not None and name != "ProbeFailing" and _was_over(pod, case.finding, began):
                continue
            is_conclusive = case.ready_to_fire
            if is_conclusive and pod is not None and name == "ProbeFailing":
                is_conclusive = not _may_yet_start(engine.model, rollout, pod, case.finding, startup)
            found.append(Evidence(name, key, case.finding, case.subject, is_conclusive))
    return sorted(found, key=lambda each: (not each.is_conclusive, list(CONCLUSIVE).index(each.alertname)))


def on_pod_in_the_way(engine: Engine, rollout: Rollout, began: float) -> Evidence | None:
    """Returns the proof that an old pod, for which the rollout waits, will not become ready."""
    pod = pod_in_the_way(rollout)
    if pod is None:
        return None
    last_step = max((began, *(each.ready_changed or 0.0 for each in rollout.pods)))
    if engine.now < last_step + _TO_MOVE_ON:
        return None
    alone = rollout._replace(pods=(pod,), other_pods=(), controllers=())
    return next((each for each in evidence_on(engine, alone, _SLOWEST_START, began) if each.is_conclusive), None)


def _objects(rollout: Rollout) -> Iterator[tuple[Key, Pod | None]]:
    yield from ((key_for(pod), pod) for pod in rollout.pods)
    yield from ((key, None) for key in rollout.controllers)


def _bears_on(rollout: Rollout, key: Key, alertname: str) -> bool:
    if isinstance(rollout.target, Job):
        return alertname not in _RETRIED_BY_A_JOB  # its backoffLimit says how often
    if isinstance(rollout.target, Deployment) and key == rollout.key:
        # It repeats the failures of its old ReplicaSets too. That of the new one is found on the new one.
        return alertname != "PodCreationFailing"
    return True


def _was_over(pod: Pod, finding: Finding, began: float) -> bool:
    """Whether the pod had recovered before the verification began.

    A finding stands for a while after a crash. A pod that had recovered before we came has failed no rollout.
    """
    ends = (container.exit.finished or 0 for container in pod.containers if container.exit and container.restarts)
    return bool(pod.ready) and max((finding.since or 0, *ends)) < began


def _may_yet_start(cluster: Cluster, rollout: Rollout, pod: Pod, finding: Finding, startup: float) -> bool:
    """Whether each unready container is within its time. A readiness probe fails while any program starts."""
    template = template_of(cluster, key_for(pod))
    least = max(startup, _SLOWER_THAN_BEFORE * _earlier_start(rollout))
    ends = []
    for container in pod.containers:
        if container.state == "running" and not container.ready:
            spec = template.container(container.name) if template else None
            declared = spec.start_allowance if spec else 0
            ends.append((container.started or 0) + max(least, declared + _PROBE_MARGIN))
    return cluster.now < max(min(ends, default=0), (finding.since or 0) + _PROBE_MARGIN)


def _earlier_start(rollout: Rollout) -> float:
    """Returns how long the pods that are being replaced took to become ready.

    The quickest one tells, since a pod that has been unready in between seems to have taken until then.
    """
    times = [
        pod.ready_changed - started
        for pod in rollout.other_pods
        if pod.ready
        and pod.ready_changed
        and (started := max((each.started or 0 for each in pod.containers), default=0))
    ]
    return min((time for time in times if 0 <= time <= _SLOWEST_START), default=0.0)
