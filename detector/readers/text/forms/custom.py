"""The tables of custom resources. Their columns are their author's choice, but most choose the same few."""

import re
from typing import Any

from detector.readers.text.cells import Cells
from detector.readers.text.forms.form import Fields, Form, condition
from detector.readers.text.values import PLACEHOLDERS, STATUSES, number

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


def _row(cells: Cells) -> Fields:
    """Puts a row's cells back where they most likely came from, if any column tells of health."""
    if _TELLING.isdisjoint(cells):
        return {}
    shown = {key: cell for key, cell in cells.items() if cell and cell not in PLACEHOLDERS}
    spec, status = _counts(shown)
    spec["suspend"] = any(shown.get(key, "").lower() == "true" for key in _PAUSED)
    return {"spec": spec, "status": status | _status(shown)}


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
    truths = {type: truth for type, truth in truths.items() if truth in STATUSES}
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
    status["conditions"] = [condition(type, truth, message, reason=reason) for type, truth in truths.items()]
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
    status = {"replicas": replicas, "readyReplicas": serving, "readyInstances": serving}
    return {"replicas": replicas, "instances": replicas}, status


ANY = Form("", row=_row, needs=("status",))
# Popular kinds, whose tables are known without their command or their header. They are read as any other is.
FORMS = (
    Form("Certificate", "NAME READY SECRET ISSUER STATUS AGE", telling_headings="READY SECRET"),
    Form("Application", "NAME SYNCSTATUS HEALTHSTATUS", telling_headings="SYNCSTATUS HEALTHSTATUS, SYNCPOLICY HEALTH"),
    Form("Machine", "NAME PHASE TYPE REGION ZONE AGE", telling_headings="PHASE REGION ZONE"),
    Form("HelmRelease", "NAME AGE READY STATUS"),
    Form("Kustomization", "NAME AGE READY STATUS"),
    Form("Cluster.postgresql.cnpg.io", telling_headings="INSTANCES PRIMARY"),
    Form("ExternalSecret", telling_headings="STORE READY"),
    Form("ClusterServiceVersion", telling_headings="REPLACES PHASE"),
)
