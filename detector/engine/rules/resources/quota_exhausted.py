from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.base.keys import key_of
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import UNPLACED_WITH_CLAIMS
from detector.engine.model.signal_names import SignalName
from detector.observations.facts import Pod, ResourceQuota
from detector.observations.quantities import quantity

_LIMITS_CLAIMS = ("requests.storage", "persistentvolumeclaims")  # each also after a storage class or `count/`


@state_rule(
    ResourceQuota,
    name="QuotaExhausted",
    failure_mode=FailureMode.QUOTA_FULL,
    fires="",
    quiet="a limit of zero, which is a ban",
    hint="a quota is full, or limits storage while a claim that a pod names does not exist",
)
def check(context: RuleContext, quota: ResourceQuota) -> Finding | None:
    if full := [_usage(quota, resource) for resource in sorted(quota.hard) if _is_full(quota, resource)]:
        problem, reason = "is full", f"it has {words.listed(full)}"
    else:
        problem, reason = _refused_claim(context, quota), ""
    if not problem:
        return None
    return Finding(problem, context.onset(seen=context.noticed), reason=reason, hint=True, subject=context.key)


def _is_full(quota: ResourceQuota, resource: str) -> bool:
    used, hard = quantity(quota.used.get(resource, "")), quantity(quota.hard[resource])
    if not used or hard is None:
        return False
    return used >= hard


def _usage(quota: ResourceQuota, resource: str) -> str:
    return f"{resource} at {quota.used.get(resource, '0')} of {quota.hard[resource]}"


def _refused_claim(context: RuleContext, quota: ResourceQuota) -> str:
    """Returns the problem if the quota may have refused a claim, or else "".

    A claim that is too large is refused while the quota is far from full, and leaves no trace but its absence.
    """
    limits = [_usage(quota, resource) for resource in sorted(quota.hard) if resource.endswith(_LIMITS_CLAIMS)]
    if not limits:
        return ""
    claim = context.shared(_missing_claims).get(quota.namespace)
    if claim is None:
        return ""
    return f"limits storage ({words.listed(limits)}), and may be why PersistentVolumeClaim {claim} does not exist"


def _missing_claims(cluster: Cluster) -> dict[str, str]:
    """Returns, by namespace, one claim that a pod waits for and that does not exist."""
    missing: dict[str, str] = {}
    for key in sorted(cluster.subset(UNPLACED_WITH_CLAIMS)):
        pod = cluster.state(key, Pod)
        if pod is not None and (claim := _missing_claim(cluster, pod)):
            missing.setdefault(pod.namespace, claim)
    return missing


def _missing_claim(cluster: Cluster, pod: Pod) -> str | None:
    known = cluster.get(key_of("Pod", pod.namespace, pod.name))
    signal = known.signal(SignalName.UNSCHEDULABLE) if known else None
    said = (pod.unscheduled.message if pod.unscheduled else "") or (signal.message if signal else "")
    for claim in pod.claims:
        if f'"{claim}" not found' in said or cluster.is_missing(key_of("PersistentVolumeClaim", pod.namespace, claim)):
            return claim
    return None
