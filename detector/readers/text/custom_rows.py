"""One row of a custom resource's table. Its columns are its author's choice, but most choose the same few."""

import re
from typing import Any

from detector.observations.decoding import fact_of
from detector.observations.facts import CustomResource
from detector.readers.kind_names import KindName
from detector.readers.text.cells import Cells
from detector.readers.text.values import PLACEHOLDERS, number

_CONDITIONS = {
    type.upper(): type
    for type in (
        *("Ready", "Available", "Healthy", "Synced", "Succeeded", "Accepted", "Programmed", "Reconciled", "Installed"),
        *("Established", "Degraded", "Failed", "Stalled", "Progressing"),
    )
}
_PAUSED = ("SUSPENDED", "SUSPEND", "PAUSED")
_HEALTH = ("HEALTHSTATUS", "HEALTH")
_TELLING = frozenset({*_CONDITIONS, *_HEALTH, "PHASE", "STATE", "STATUS", "READYTOUSE"})


def custom_resource_in(kind: KindName, cells: Cells) -> CustomResource | None:
    """Returns the custom resource in a row, or None if no column tells of its health.

    The cells are put back where they most likely came from, and evaluated as the object would be.
    """
    if _TELLING.isdisjoint(cells):
        return None
    shown = {key: cell for key, cell in cells.items() if cell and cell not in PLACEHOLDERS}
    spec, status = _counts(shown)
    spec["suspend"] = any(shown.get(key, "").lower() == "true" for key in _PAUSED)
    status |= _status(shown)
    resource = fact_of(kind.kind, {"metadata": {}, "spec": spec, "status": status}, kind.group)
    return resource if isinstance(resource, CustomResource) else None


def shows_health(cells: Cells) -> bool:
    """Returns whether any column that tells of health is filled in.

    A controller that has failed, or is not there, may leave all those columns blank.
    """
    return any(cells.get(key, "") not in ("", *PLACEHOLDERS) for key in _TELLING)


def _status(shown: Cells) -> dict[str, Any]:
    reason, message = shown.get("REASON", ""), shown.get("MESSAGE", "")
    if "READYTOUSE" in shown:
        shown = shown | {"READY": shown["READYTOUSE"]}
    truths = {_CONDITIONS[key]: cell.capitalize() for key, cell in shown.items() if key in _CONDITIONS}
    truths = {type: truth for type, truth in truths.items() if truth in ("True", "False", "Unknown")}
    status: dict[str, Any] = {key.lower(): shown[key] for key in ("PHASE", "STATE") if key in shown}
    # Beside a condition, STATUS is its reason or its message. Alone, it is a phase.
    said = shown.get("STATUS", "")
    if not truths:
        status.setdefault("phase", said)
    elif " " in said:
        message = message or said
    else:
        reason = reason or said
    status |= {"printableStatus": said, "message": message}
    status["conditions"] = [
        {"type": type, "status": truth, "reason": reason, "message": message} for type, truth in truths.items()
    ]
    for key in _HEALTH:
        if key in shown:
            status["health"] = {"status": shown[key], "message": message}
    return status


def _counts(shown: Cells) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns the spec and status of a kind that counts replicas as a workload does.

    kubectl leaves a count of zero blank.
    """
    ready, _, wanted = (shown.get("READY") or shown.get("AVAILABLE", "")).partition("/")
    replicas = number(wanted or shown.get("DESIRED") or shown.get("INSTANCES"))
    if replicas is None or not re.fullmatch(r"\d* ?", ready) or not (ready or shown.get("UPTODATE")):
        return {}, {}
    serving = number(ready) or 0
    return {"replicas": replicas, "instances": replicas}, {
        "replicas": replicas,
        "readyReplicas": serving,
        "readyInstances": serving,
    }
