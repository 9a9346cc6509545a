"""OpenShift's operators, version and machine pools, as `oc get` prints them."""

import re

from detector.readers.text.cells import Cells
from detector.readers.text.forms.form import Field, Fields, Form, condition
from detector.readers.text.values import AGE, STATUSES, TRUTH, number, timestamp, word

_TARGET_VERSION = re.compile(r"(?:towards|apply|reconciling|version is) (\d[\w.+-]*\w)")


def _conditions(cells: Cells, *types: str) -> dict[str, Fields]:
    return {type: condition(type, cells[type.upper()]) for type in types if cells.get(type.upper()) in STATUSES}


def _operator_row(cells: Cells) -> Fields:
    """Returns an operator's conditions. SINCE dates Available alone, and MESSAGE is that of the worst condition."""
    cells = {"DEGRADED": cells.get("FAILING", "")} | cells
    conditions = _conditions(cells, "Available", "Progressing", "Degraded")
    if "Available" in conditions:
        conditions["Available"]["lastTransitionTime"] = timestamp(cells.get("SINCE"))
    if cells.get("AVAILABLE") == "False":
        worst = "Available"
    else:
        worst = "Degraded" if cells["DEGRADED"] == "True" else "Progressing"
    if worst in conditions:
        conditions[worst]["message"] = cells.get("MESSAGE", "")
    return {"status.conditions": list(conditions.values()) or None}


def _pool_row(cells: Cells) -> Fields:
    return {"status.conditions": list(_conditions(cells, "Updated", "Updating", "Degraded").values()) or None}


def _version_row(cells: Cells) -> Fields:
    """Returns a ClusterVersion's status. SINCE and STATUS are those of Progressing."""
    if cells.get("PROGRESSING") not in STATUSES:
        return {}
    since = timestamp(cells.get("SINCE"))
    progress = condition("Progressing", cells["PROGRESSING"], cells.get("STATUS", ""), since=since)
    return version_status(word(cells.get("VERSION", "")), cells.get("AVAILABLE") or "Unknown", progress)


def version_status(completed: str, available: str, progress: Fields, target: str = "") -> Fields:
    """Returns the status of a ClusterVersion, from the last version that was completed and its Progressing."""
    message, since, is_under_way = progress["message"], progress["lastTransitionTime"], progress["status"] == "True"
    named = _TARGET_VERSION.search(message)
    desired = target or (named[1] if named else completed)
    conditions = [condition("Available", available), progress]
    if message.startswith("Error while reconciling"):
        conditions.append(condition("Failing", "True", message))
    history = [{"version": desired, "state": "Partial", "startedTime": since}] if is_under_way else []
    if completed:
        history.append({"version": completed, "state": "Completed", "completionTime": None if is_under_way else since})
    return {"status.desired.version": desired, "status.conditions": conditions, "status.history": history}


FORMS = (
    Form(
        "MachineConfigPool",
        "NAME CONFIG UPDATED UPDATING DEGRADED MACHINECOUNT READYMACHINECOUNT UPDATEDMACHINECOUNT"
        " DEGRADEDMACHINECOUNT AGE",
        telling_headings="MACHINECOUNT, CONFIG UPDATED UPDATING",
        telling_row=rf"\s{TRUTH}\s+{TRUTH}\s+{TRUTH}(?:\s+\d+){{4}}",
        fields=(
            Field("status.machineCount", "MACHINECOUNT", number),
            Field("status.updatedMachineCount", "UPDATEDMACHINECOUNT", number),
            Field("status.degradedMachineCount", "DEGRADEDMACHINECOUNT", number),
        ),
        row=_pool_row,
        needs=("status.conditions",),
    ),
    Form(
        "ClusterOperator",
        "NAME VERSION AVAILABLE PROGRESSING DEGRADED SINCE MESSAGE",
        telling_headings="AVAILABLE PROGRESSING DEGRADED, AVAILABLE PROGRESSING FAILING",
        telling_row=rf"^\S+\s+(?:\d\S+\s+)?{TRUTH}\s+{TRUTH}\s+{TRUTH}\s+{AGE}",
        fields=(Field("status.versions", "VERSION", lambda text: [{"name": "operator", "version": word(text)}]),),
        row=_operator_row,
        needs=("status.conditions",),
    ),
    Form(
        "ClusterVersion",
        "NAME VERSION AVAILABLE PROGRESSING SINCE STATUS",
        telling_headings="AVAILABLE PROGRESSING SINCE",
        telling_row=rf"^(?:\S+/)?version\s+(?:\d\S+\s+)?{TRUTH}\s+{TRUTH}\s+{AGE}",
        row=_version_row,
        needs=("status.conditions",),
    ),
)
