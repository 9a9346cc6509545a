"""Finds, in an error's text, the thing to fix and what it has in common with other errors."""

import re

from detector.engine.evaluation.findings import Suspect
from detector.engine.keys import key_of

_NAME = r'\\*"?(?:[\w.-]+/)?([\w.:-]+)\\*"?'
_KINDS = {
    "secret": "Secret",
    "configmap": "ConfigMap",
    "serviceaccount": "ServiceAccount",
    "persistentvolumeclaim": "PersistentVolumeClaim",
}
_MISSING = re.compile(rf"\b({'|'.join(_KINDS)})s? {_NAME} not found", re.IGNORECASE)
_MISSING_KEY = re.compile(rf"couldn't find key (\S+) in (Secret|ConfigMap) {_NAME}")
_QUOTA = re.compile(r"(?:exceeded|failed) quota: ([\w.-]+)")
_WEBHOOK = re.compile(rf"(?:failed calling|admission) webhook {_NAME}")
_HANDLER = re.compile(rf"(?:no runtime for|[Rr]untime ?[Hh]andler|RuntimeClass) {_NAME}")
_RUNTIME_DOWN = re.compile(
    r"(?:containerd|crio|docker|cri-dockerd)\.sock|container runtime is down|PLEG is not healthy"
)
_THROTTLED = re.compile(r"rate.?limit|Throttl|RequestLimitExceeded|Too ?Many ?Requests|Rate exceeded", re.IGNORECASE)


def culprit(message: str, namespace: str, node: str = "") -> tuple[str, tuple[Suspect, ...]]:
    """A few words for a summary (the message itself, if it names nothing), and the suspect behind them."""
    if match := _QUOTA.search(message):
        quota = Suspect(key_of("ResourceQuota", namespace, match[1]), "is refused pods by", "always")
        return f"ResourceQuota {match[1]} refuses them{message[match.end() :]}", (quota,)
    if match := _MISSING.search(message):
        kind = _KINDS[match[1].lower()]
        return f"{kind} {match[2]} not found", (Suspect(key_of(kind, namespace, match[2]), "needs", "shared"),)
    if match := _MISSING_KEY.search(message):
        suspect = Suspect(key_of(match[2], namespace, match[3]), "needs", "shared")
        return f"{match[2]} {match[3]} has no key {match[1]}", (suspect,)
    if match := _WEBHOOK.search(message):
        return message[match.start() :], (Suspect(key_of("AdmissionWebhook", "", match[1]), "is refused by", "shared"),)
    if match := _HANDLER.search(message):
        return f"no runtime {match[1]}", (Suspect(key_of("Runtime", "", match[1]), "needs", "shared"),)
    if node and _RUNTIME_DOWN.search(message):
        down = Suspect(key_of("Node", "", node), "cannot reach the container runtime on", "shared")
        return f"the container runtime on {node} does not answer", (down,)
    if _THROTTLED.search(message):
        cloud = Suspect(key_of("CloudAPI", "", "rate-limit"), "is throttled by", "shared")
        return f"the cloud provider's API is rate limiting: {message}", (cloud,)
    return message, ()
