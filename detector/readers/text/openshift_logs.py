"""OpenShift's operators and version, in the must-gather summary and in the installer's log."""

import re

from detector.config.values import DAY, HOUR, MINUTE
from detector.observations.facts import State
from detector.observations.kubernetes.meta import message_of
from detector.readers.kind_names import KindName
from detector.readers.snapshot.ages import ago, stamp
from detector.readers.text.forms.form import Fields, condition, decoded
from detector.readers.text.forms.openshift import version_status
from detector.readers.text.values import number, time_of, timestamp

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


def _operator(name: str, *conditions: Fields) -> State:
    return decoded(KindName("ClusterOperator"), name, "", {"status.conditions": list(conditions)})


def _version(status: Fields) -> State:
    return decoded(KindName("ClusterVersion"), "version", "", status)


def state_in_summary(line: str) -> State | None:
    """Returns the operator or version in one line of what `oc adm must-gather` prints."""
    if found := _SUMMARY_OPERATOR.match(line):
        name, verdict, rest = found.groups()
        if verdict == "not available":
            return _operator(name, condition("Available", "False", rest.partition(") because ")[0].removeprefix("(")))
        if verdict == "degraded":
            return _operator(name, condition("Degraded", "True", rest.removeprefix("because ")))
        return _operator(name)
    if found := _SUMMARY_VERSION.match(line):
        if found["stable"] is not None:
            return _version(version_status(found["stable"], "True", condition("Progressing", "False")))
        since = stamp(ago((number(found["count"]) or 1) * _UNITS.get(found["unit"], 1)))
        progress = condition("Progressing", "True", found["message"], since=since)
        return _version(version_status(found["old"] or "", str(bool(found["old"])), progress, found["to"]))
    return None


class InstallerLog:
    """Reads what `openshift-install` prints when it gives up: each operator's conditions, and then its verdict."""

    def __init__(self) -> None:
        self._conditions: dict[str, dict[str, Fields]] = {}  # by operator, then by type
        self._continued: Fields | None = None
        self._waited: str | None = None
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
            self._continued = condition(type, status, text, reason=reason)
            self._conditions.setdefault(name, {})[type] = self._continued
        elif waiting := _WAITING.match(message):
            self._waited = timestamp(waiting[1])
        elif message.startswith(_GAVE_UP):
            self._read_verdict(message.removeprefix(_GAVE_UP))
        elif message.startswith("Install complete"):
            self._conditions.clear()
            self._verdict = ""
        elif continued and re.match(r"[A-Z]\w+[a-z][A-Z]\w+:", message):  # a later line of a message
            continued["message"] = message_of(f"{continued['message']}\n{message}")
            self._continued = continued
        else:
            self.other_errors += is_error

    def _read_verdict(self, verdict: str) -> None:
        self._verdict = message_of(verdict)
        for names, fault in _LOGGED_OPERATORS.findall(self._verdict):
            type, status = ("Degraded", "True") if fault == "degraded" else ("Available", "False")
            for name in names.replace(",", " ").split():
                self._conditions.setdefault(name, {}).setdefault(type, condition(type, status))

    def states(self) -> list[State]:
        states = [_operator(name, *conditions.values()) for name, conditions in self._conditions.items()]
        if self._verdict:
            status = version_status("", "False", condition("Progressing", "True", self._verdict, since=self._waited))
            status["status.conditions"].append(condition("Failing", "True", self._verdict))
            states.append(_version(status))
        return states
