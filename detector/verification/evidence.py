"""Which of the engine's findings prove that a rollout has failed.

The rules are those that page. A pager waits minutes, to be sure that trouble lasts. Here the pods are new and someone
is watching, so the same rules run with shorter waits, and a finding counts unless something shows that it may pass.
"""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import structs

from detector.config.rules import Tuning
from detector.config.settings import Settings
from detector.config.values import MINUTE, Duration
from detector.engine.base.findings import Finding
from detector.engine.base.keys import Key, key_of
from detector.engine.engine import Engine
from detector.engine.model.cluster import Cluster
from detector.observations.facts import Deployment, Job, PersistentVolumeClaim, Pod
from detector.verification.rollouts import Rollout, key_for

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
    "ProbeFailing": Tuning(after=Duration(5)),  # the real wait is `_start_allowance`
    "JobFailed": Tuning(),
    "PodStuckStarting": Tuning(),
    "RolloutStalled": Tuning(),
}

_RETRIED_BY_A_JOB = ("ContainerOOMKilled", "PodKilledRepeatedly", "PodCrashLooping", "ProbeFailing")
_WAITS_FOR_ROOM = ("PodCreationFailing", "PodUnschedulable", "VolumeMountFailing")
_WAITS_FOR_STORAGE = ("PodUnschedulable", "VolumeMountFailing")
_STORAGE_ALLOWANCE = 3 * MINUTE  # to provision a cloud disk, or move one between nodes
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
            may_pass = _may_pass(engine.model, rollout, pod, name, case.finding, startup)
            found.append(Evidence(name, key, case.finding, case.subject, case.ready_to_fire and not may_pass))
    return sorted(found, key=lambda each: (not each.is_conclusive, list(CONCLUSIVE).index(each.alertname)))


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


def _may_pass(
    cluster: Cluster, rollout: Rollout, pod: Pod | None, alertname: str, finding: Finding, startup: float
) -> bool:
    if alertname in _WAITS_FOR_ROOM and any(other.terminating for other in rollout.other_pods):
        return True  # an old pod still holds its quota, its place or its disk
    if pod is None:
        return False
    if alertname in _WAITS_FOR_STORAGE and _has_its_claims(cluster, pod):
        return cluster.now < (finding.since or 0) + _STORAGE_ALLOWANCE
    if alertname == "ProbeFailing":
        waiting = [each for each in pod.containers if each.state == "running" and not each.ready]
        allowances = ((each.started or 0) + _start_allowance(rollout, each.name, startup) for each in waiting)
        return cluster.now < max(min(allowances, default=0), (finding.since or 0) + _PROBE_MARGIN)
    return False


def _has_its_claims(cluster: Cluster, pod: Pod) -> bool:
    """Whether the pod names claims, and they all exist. A claim that does not exist will not be bound by waiting."""
    keys = [key_of(PersistentVolumeClaim.kind, pod.namespace, name) for name in pod.claims]
    return bool(keys) and not any(map(cluster.is_missing, keys))


def _start_allowance(rollout: Rollout, container: str, startup: float) -> float:
    """Returns how long the container may take to become ready.

    A readiness probe fails while any program starts, so a failure proves something only after a fair time.
    """
    spec = rollout.template.container(container) if rollout.template else None
    probes = (probe for probe in (spec.probes if spec else ()) if probe.role != "liveness")
    declared = sum(probe.initial_delay + probe.period * probe.failure_threshold for probe in probes)
    return max(startup, declared + _PROBE_MARGIN, _SLOWER_THAN_BEFORE * _earlier_start(rollout))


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
