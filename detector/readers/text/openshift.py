"""OpenShift's operators and version: in tables, in the must-gather summary, and in the installer's log."""

import re

from detector.config.values import DAY, HOUR, MINUTE
from detector.observations.facts import ClusterOperator, ClusterVersion, Condition, MachineConfigPool, Release, State
from detector.observations.kubernetes.meta import message_of
from detector.readers.snapshot.ages import ago
from detector.readers.text.cells import Cells
from detector.readers.text.values import number, time_of, word

_STATUSES = ("True", "False", "Unknown")
_TARGET_VERSION = re.compile(r"(?:towards|apply|reconciling|version is) (\d[\w.+-]*\w)")
_SUMMARY_OPERATOR = re.compile(r"clusteroperator/(\S+) is (not available|degraded|progressing|not upgradeable)\b ?(.*)")
_SUMMARY_VERSION = re.compile(
    r'ClusterVersion: (?:Stable at "(?P<stable>[^"]*)"|(?:Installing|Updating to) "(?P<to>[^"]*)"'
    r'(?: from "(?P<old>[^"]*)")? for (?P<count>\d{1,6}|About an?|Less than a) (?P<unit>[a-z]+?)s?: ?(?P<message>.*))'
)
_UNITS = {"minute": MINUTE, "hour": HOUR, "day": DAY, "week": 7 * DAY, "month": 30 * DAY, "year": 365 * DAY}

# On a terminal, and in the file that it keeps or a CI job captures.
_LOG_LINE = re.compile(
    r"(?:(?P<level>DEBUG|INFO|WARNING|ERROR|FATAL)(?:\[\d+\])?\s+"
    r'|(?:time="(?P<time>[^"]*)" )?level=(?P<named>\w+) msg=)'
    r"(?P<message>.*)"
)
_LOGGED_CONDITION = re.compile(r"Cluster operator (\S+) (\w+) is (True|False|Unknown) with ([^\s]*?):(?:\s+(.*))?")
_LOGGED_OPERATORS = re.compile(r"[Cc]luster operators? ([a-z0-9, -]+?) (?:is|are) (not available|degraded)")
_WAITING = re.compile(r"Waiting up to ((?:\d+[hms])+) .*to initialize")
_GAVE_UP = "failed to initialize the cluster: "


def fill_operator(operator: ClusterOperator, cells: Cells) -> bool:
    """Fills in an operator from its row, and returns whether the row showed any condition.

    SINCE dates Available alone, and MESSAGE is that of the worst condition.
    """
    statuses = {
        "Available": cells.get("AVAILABLE", ""),
        "Progressing": cells.get("PROGRESSING", ""),
        "Degraded": cells.get("DEGRADED") or cells.get("FAILING", ""),
    }
    conditions = {type: Condition(type, status) for type, status in statuses.items() if status in _STATUSES}
    if "Available" in conditions:
        conditions["Available"].since = time_of(cells.get("SINCE"))
    if statuses["Available"] == "False":
        worst = "Available"
    else:
        worst = "Degraded" if statuses["Degraded"] == "True" else "Progressing"
    if worst in conditions:
        conditions[worst].message = cells.get("MESSAGE", "")
    operator.conditions = tuple(conditions.values())
    operator.version = word(cells.get("VERSION", ""))
    return bool(conditions)


def fill_pool(pool: MachineConfigPool, cells: Cells) -> bool:
    statuses = {type: cells.get(type.upper(), "") for type in ("Updated", "Updating", "Degraded")}
    pool.conditions = tuple(Condition(type, status) for type, status in statuses.items() if status in _STATUSES)
    pool.machines = number(cells.get("MACHINECOUNT"))
    pool.updated = number(cells.get("UPDATEDMACHINECOUNT"))
    pool.degraded = number(cells.get("DEGRADEDMACHINECOUNT"))
    return bool(pool.conditions)


def fill_version(version: ClusterVersion, cells: Cells) -> bool:
    """Fills in a ClusterVersion from its row, and returns whether the row showed its progress.

    SINCE and STATUS are those of Progressing, and VERSION is the last one that was completed.
    """
    if cells.get("PROGRESSING") not in _STATUSES:
        return False
    progress = Condition("Progressing", cells["PROGRESSING"], time_of(cells.get("SINCE")), "", cells.get("STATUS", ""))
    _fill_progress(version, word(cells.get("VERSION", "")), cells.get("AVAILABLE") or "Unknown", progress)
    return True


def _fill_progress(version: ClusterVersion, done: str, available: str, progress: Condition, target: str = "") -> None:
    named = _TARGET_VERSION.search(progress.message)
    version.desired = target or (named[1] if named else done)
    version.conditions = Condition("Available", available), progress
    if progress.message.startswith("Error while reconciling"):
        version.conditions += (Condition("Failing", "True", message=progress.message),)
    is_under_way = progress.status == "True"
    if is_under_way:
        version.history = (Release(version.desired, completed=False, started=progress.since),)
    if done:
        version.history += (Release(done, completed=True, finished=None if is_under_way else progress.since),)


def state_in_summary(line: str) -> State | None:
    """Returns the operator or version in one line of what `oc adm must-gather` prints."""
    if found := _SUMMARY_OPERATOR.match(line):
        name, verdict, rest = found.groups()
        operator = ClusterOperator(name, partial=True)
        if verdict == "not available":
            message = rest.partition(") because ")[0].removeprefix("(")
            operator.conditions = (Condition("Available", "False", message=message),)
        elif verdict == "degraded":
            operator.conditions = (Condition("Degraded", "True", message=rest.removeprefix("because ")),)
        return operator
    if found := _SUMMARY_VERSION.match(line):
        version = ClusterVersion("version", partial=True)
        if found["stable"] is not None:
            _fill_progress(version, found["stable"], "True", Condition("Progressing", "False"))
            return version
        since = ago((number(found["count"]) or 1) * _UNITS.get(found["unit"], 1))
        progress = Condition("Progressing", "True", since, "", found["message"])
        _fill_progress(version, found["old"] or "", str(bool(found["old"])), progress, found["to"])
        return version
    return None


class InstallerLog:
    """Reads what `openshift-install` prints when it gives up: each operator's conditions, and then its verdict."""

    def __init__(self) -> None:
        self._conditions: dict[str, dict[str, Condition]] = {}  # by operator, then by type
        self._continued: Condition | None = None
        self._waited: float | None = None
        self._verdict = ""
        self.moment: float | None = None
        self.other_errors = 0

    def read(self, line: str) -> bool:
        """Reads a line, and returns whether it has the form of the installer's log."""
        logged = _LOG_LINE.match(line)
        if logged is None:
            return False
        message = logged["message"]
        if logged["named"] and message.startswith('"'):
            message = message[1:].removesuffix('"').replace('\\"', '"').replace("\\n", "\n")
        self.moment = time_of(logged["time"]) or self.moment
        self._read_message(message, is_error=(logged["level"] or logged["named"]).lower() in ("error", "fatal"))
        return True

    def _read_message(self, message: str, *, is_error: bool) -> None:
        continued, self._continued = self._continued, None
        if found := _LOGGED_CONDITION.fullmatch(message.replace("\n", " ")):
            name, type, status, reason, text = found.groups("")
            self._continued = Condition(type, status, None, reason, message_of(text))
            self._conditions.setdefault(name, {})[type] = self._continued
        elif waiting := _WAITING.match(message):
            self._waited = time_of(waiting[1])
        elif message.startswith(_GAVE_UP):
            self._read_verdict(message.removeprefix(_GAVE_UP))
        elif message.startswith("Install complete"):
            self._conditions.clear()
            self._verdict = ""
        elif continued and re.match(r"[A-Z]\w+[a-z][A-Z]\w+:", message):  # a later line of a message
            continued.message = message_of(f"{continued.message}\n{message}")
            self._continued = continued
        else:
            self.other_errors += is_error

    def _read_verdict(self, verdict: str) -> None:
        self._verdict = message_of(verdict)
        for names, fault in _LOGGED_OPERATORS.findall(self._verdict):
            type, status = ("Degraded", "True") if fault == "degraded" else ("Available", "False")
            for name in names.replace(",", " ").split():
                self._conditions.setdefault(name, {}).setdefault(type, Condition(type, status))

    def states(self) -> list[State]:
        states: list[State] = [
            ClusterOperator(name, conditions=tuple(conditions.values()), partial=True)
            for name, conditions in self._conditions.items()
        ]
        if self._verdict:
            version = ClusterVersion("version", partial=True)
            _fill_progress(version, "", "False", Condition("Progressing", "True", self._waited, "", self._verdict))
            version.conditions += (Condition("Failing", "True", message=self._verdict),)
            states.append(version)
        return states
