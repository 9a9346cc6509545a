"""Finds, in an error's text, the thing to fix and what it has in common with other errors."""

import re
from typing import NamedTuple

from detector.engine.base.findings import Suspect
from detector.engine.base.keys import key_of, node_key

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
_QUOTA_NOT_COUNTED = re.compile(r"status unknown for quota: ([\w.-]+)")
_NO_QUOTA = re.compile(r"insufficient quota to (?:consume|match these scopes): ")
_WEBHOOK = re.compile(rf"(?:failed calling|admission) webhook {_NAME}")
_HANDLER = re.compile(rf"(?:no runtime for|[Rr]untime ?[Hh]andler|RuntimeClass) {_NAME}")
_RUNTIME_DOWN = re.compile(
    r"(?:containerd|crio|docker|cri-dockerd)\.sock|container runtime is down|PLEG is not healthy"
)
# Registries, certificate authorities and Git hosts limit rates too, so only a cloud's own error codes count.
_CLOUD_THROTTLES = re.compile(
    r"RequestLimitExceeded|Throttling(?:Exception)?: Rate exceeded"  # AWS
    r"|cloud provider rate limited|RequestsThrottled|management\.azure\.com.{0,500}Too ?Many ?Requests"  # Azure
    r"|googleapi: .{0,500}[rR]ateLimitExceeded"  # Google
)
# A runtime wraps its error in one clause for each layer that passed it on.
_LAST_WRAPPER = re.compile(
    r"unable to start container process: |starting container process caused:? |desc = |for sandbox \S{1,80}: "
)


class Culprit(NamedTuple):
    words: str  # for a summary: the message itself, if it names nothing
    suspects: tuple[Suspect, ...] = ()


def culprit(message: str, namespace: str, node: str = "") -> Culprit:
    return (
        _quota(message, namespace)
        or _missing_object(message, namespace)
        or _webhook(message)
        or _runtime(message, node)
        or _cloud(message)
        or Culprit(message)
    )


def unwrapped(error: str) -> str:
    return _LAST_WRAPPER.split(error)[-1]


def _quota(message: str, namespace: str) -> Culprit | None:
    if match := _QUOTA.search(message):
        figures = message[match.end() :].strip(",: ")
        why = f" ({figures})" if figures else ""
    elif match := _QUOTA_NOT_COUNTED.search(message):
        why = ", because the controller manager has not yet counted what it limits"
    elif match := _NO_QUOTA.search(message):
        return Culprit(f"the namespace needs a ResourceQuota for {message[match.end() :]}, and has none")
    else:
        return None
    quota = Suspect(key_of("ResourceQuota", namespace, match[1]), "is limited by", "always")
    return Culprit(f"ResourceQuota {match[1]} refuses the request{why}", (quota,))


def _missing_object(message: str, namespace: str) -> Culprit | None:
    if match := _MISSING.search(message):
        kind, name, what = _KINDS[match[1].lower()], match[2], "not found"
    elif match := _MISSING_KEY.search(message):
        kind, name, what = match[2], match[3], f"has no key {match[1]}"
    else:
        return None
    return Culprit(f"{kind} {name} {what}", (Suspect(key_of(kind, namespace, name), "needs", "shared"),))


def _webhook(message: str) -> Culprit | None:
    match = _WEBHOOK.search(message)
    if match is None:
        return None
    webhook = Suspect(key_of("AdmissionWebhook", "", match[1]), "is refused by", "shared")
    return Culprit(message[match.start() :], (webhook,))


def _runtime(message: str, node: str) -> Culprit | None:
    if match := _HANDLER.search(message):
        return Culprit(
            f"no runtime {match[1]} is set up", (Suspect(key_of("Runtime", "", match[1]), "needs", "shared"),)
        )
    if node and _RUNTIME_DOWN.search(message):
        down = Suspect(node_key(node), "cannot reach the container runtime on", "shared")
        return Culprit(f"the container runtime on {node} does not answer", (down,))
    return None


def _cloud(message: str) -> Culprit | None:
    if not _CLOUD_THROTTLES.search(message):
        return None
    cloud = Suspect(key_of("CloudAPI", "", "rate-limit"), "is throttled by", "shared")
    return Culprit(f"the cloud provider's API is rate limiting: {message}", (cloud,))
