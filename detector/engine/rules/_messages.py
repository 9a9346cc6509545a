"""Finds, in an error's text, the thing to fix and what it has in common with other errors."""

import re
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from detector.engine.base import words
from detector.engine.base.findings import Finding, Suspect
from detector.engine.base.keys import key_of, node_key

_NAME = r'\\*"?(?:[\w.-]+/)?([\w.:-]+)\\*"?'
_KINDS = {
    "secret": "Secret",
    "configmap": "ConfigMap",
    "serviceaccount": "ServiceAccount",
    "persistentvolumeclaim": "PersistentVolumeClaim",
    "runtimeclass": "RuntimeClass",
}
_MISSING = re.compile(rf"\b({'|'.join(_KINDS)})(?:e?s)?(?:\.node\.k8s\.io)? {_NAME} not found", re.IGNORECASE)
_MISSING_KEY = re.compile(rf"couldn't find key (\S+) in (Secret|ConfigMap) {_NAME}")
_QUOTA = re.compile(r"(?:exceeded|failed) quota: ([\w.-]+)")
_QUOTA_NOT_COUNTED = re.compile(r"status unknown for quota: ([\w.-]+)")
_NO_QUOTA = re.compile(r"insufficient quota to (?:consume|match these scopes): ")
WEBHOOK = re.compile(rf"(?:failed calling|admission) webhook {_NAME}")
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
    """What an error's message names as the thing to fix. It is empty if the message names nothing."""

    reason: str = ""  # in our words, where they are plainer than the message
    suspects: tuple[Suspect, ...] = ()
    start: int = 0  # of the part of the message that matters
    intro: str = ""

    def explain(self, finding: Finding, shorten: Callable[[str], str] = str) -> Finding:
        """Returns the finding that quotes the message, with a reason or else a gist, which `shorten` may trim."""
        gist = "" if self.reason else shorten(finding.quote[self.start :])
        return replace(finding, reason=self.reason, gist=gist, intro=self.intro, summary_suffices=True)


def find_culprit(message: str, namespace: str, node: str = "") -> Culprit:
    return (
        _quota(message, namespace)
        or _missing_object(message, namespace)
        or _webhook(message)
        or _runtime(message, node)
        or _cloud(message)
        or Culprit()
    )


def unwrapped(error: str) -> str:
    """Returns the innermost error of a container runtime's message."""
    return _LAST_WRAPPER.split(error)[-1]


def first_sentence(message: str) -> str:
    return message.partition(". ")[0]


def first_line(message: str) -> str:
    return message.strip().partition("\n")[0]


def _quota(message: str, namespace: str) -> Culprit | None:
    if match := _QUOTA.search(message):
        figures = message[match.end() :].strip(",: ")
        why = f" ({figures})" if figures else ""
    elif match := _QUOTA_NOT_COUNTED.search(message):
        why = ", because the controller manager has not yet counted what it limits"
    elif match := _NO_QUOTA.search(message):
        return Culprit(words.brief(f"the namespace needs a ResourceQuota for {message[match.end() :]}, and has none"))
    else:
        return None
    quota = Suspect(key_of("ResourceQuota", namespace, match[1]), "is limited by", "always")
    return Culprit(words.brief(f"ResourceQuota {match[1]} refuses the request{why}"), (quota,))


def _missing_object(message: str, namespace: str) -> Culprit | None:
    if match := _MISSING.search(message):
        kind, name, what = _KINDS[match[1].lower()], match[2], "not found"
    elif match := _MISSING_KEY.search(message):
        kind, name, what = match[2], match[3], f"has no key {match[1]}"
    else:
        return None
    key = key_of(kind, "" if kind == "RuntimeClass" else namespace, name)
    return Culprit(f"{kind} {name} {what}", (Suspect(key, "needs", "shared"),))


def _webhook(message: str) -> Culprit | None:
    match = WEBHOOK.search(message)
    if match is None:
        return None
    webhook = Suspect(key_of("AdmissionWebhook", "", match[1]), "is refused by", "shared")
    return Culprit(suspects=(webhook,), start=match.start())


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
    return Culprit(suspects=(cloud,), intro="the cloud provider's API is rate limiting")
