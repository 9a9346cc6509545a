"""Ages, dates and kinds, as kubectl prints them."""

import contextlib
import re
from email.utils import parsedate_to_datetime

from detector.observations.kubernetes import SHAPES
from detector.observations.kubernetes.lenient import moment_of
from detector.readers.snapshot import ago

DATE = (
    r"(?:[A-Z][a-z]{2}, \d\d? [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d [+-]\d{4}"
    r"|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d| [+-]\d{4} [A-Z+\d-]{2,5})?)"
)
AGE = rf"(?:(?:\d{{1,6}}[ydhms]){{1,3}}|<unknown>|<invalid>|{DATE})"
NAME = r"[\w<*][\w.:<>*-]{0,252}"  # people mask parts of names

_SECONDS = {"y": 365 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}
_SHORT = {
    "po": "Pod",
    "no": "Node",
    "ns": "Namespace",
    "ev": "Event",
    "deploy": "Deployment",
    "rs": "ReplicaSet",
    "sts": "StatefulSet",
    "ds": "DaemonSet",
    "co": "ClusterOperator",
    "mcp": "MachineConfigPool",
    "pvc": "PersistentVolumeClaim",
    "pv": "PersistentVolume",
    "hpa": "HorizontalPodAutoscaler",
    "svc": "Service",
    "rc": "ReplicationController",
    "cj": "CronJob",
    "pdb": "PodDisruptionBudget",
}
_KINDS = {kind.lower() + ending: kind for kind in (*SHAPES, *_SHORT.values()) for ending in ("", "s")} | _SHORT


def time_of(text: str | None) -> float | None:
    """A date, or an age as `ago` has it. kubectl prints "<invalid>" for a time that is ahead of its clock."""
    text = (text or "").strip()
    if text == "<invalid>":
        return ago(0)
    if re.fullmatch(r"(?:\d{1,6}[ydhms]){1,3}", text, re.ASCII):
        return ago(sum(int(count) * _SECONDS[unit] for count, unit in re.findall(r"(\d+)(\D)", text)))
    if re.match(r"[A-Z][a-z]{2}, \d\d? [A-Z][a-z]{2} [12]\d{3} ", text):
        with contextlib.suppress(ValueError, OverflowError):
            return moment_of(parsedate_to_datetime(text))
    return moment_of(text) if text[:1].isdigit() else None


def kind_of(word: str) -> str:
    """`deployment.apps`, `deploy` or `Deployment`. A kind that is not known keeps its spelling."""
    bare = word.partition(".")[0]
    return _KINDS.get(bare.lower()) or bare[:1].upper() + bare[1:]


def number(text: str | None) -> int | None:
    found = re.match(r"\d{1,9}", text or "", re.ASCII)
    return int(found[0]) if found else None
