"""The English in which controllers name their conditions, reasons and phases.

There is no standard, but there is usage: `SyncFailed`, `sync-failed` and `SYNC_FAILED` all end in "failed".
"""

import functools
import re
from itertools import takewhile

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_BAD = _set("""
    aborted broken conflict conflicted crash crashed crashing crashloop critical dead degraded denied disconnected err
    error errored errors exceeded expired fail failed failing fails failure failures fatal fault faulted faulty
    forbidden invalid lost misconfigured noncompliant notready offline red refused rejected stalled stuck timedout
    timeout unable unauthorized unavailable unhealthy unreachable unrecoverable unschedulable unsuccessful
""")
# What an object is when it works. "Not" before one of these is bad.
_GOOD = _set("""
    accepted admitted applied available bound compliant configured connected deployed established found green health
    healthy initialized installed ok online programmed provisioned reachable ready reconciled registered resolved
    succeeded success successful synced synchronized valid validated
""")
_DONE = _set("complete completed done finished succeeded successful")
_RUNNING = _set("active running")
_AT_REST = _set("""
    canceled cancelled disabled halted hibernated hibernating hibernation pause paused shutdown sleeping stopped suspend
    suspended
""")
# As the last word of a condition, these say what holds of the thing that the words before them name.
_STATES = _set("""
    available healthy progressing reachable ready reconciled resolved succeeded successful synced upgradeable valid
""")
# Work that is under way, which is no more wanted than its absence is.
_ACTIVITIES = _set("deleting initializing pending progress provisioning reconciling scaling syncing updating upgrading")
# What a controller does to make a thing, and what it does on purpose to one that is there.
_MAKING = _set("bootstrapping creating deploying initializing installing provisioning restoring setting")
_PLANNED = _MAKING | _set("""
    applying cloning configuring expanding migrating modifying rebalancing resizing restarted restarting rolling scaling
    switchover updating upgrade upgrading
""")
_AT_WORK = _PLANNED | _set("progress progressing reconciling")
_IDLE = _set("dormant idle idled idling standby")
_DEMAND = _set("demand requests traffic")
# Each of these tells of a fault whatever field it is in, unlike "error", which may be a level of logging.
_BROKEN = _set("broken corrupt corrupted degraded errored failed faulted faulty unhealthy unrecoverable")
_QUEUED = _set("inqueue pending queued waiting")
_SERVING = _set("available ready")
_WARNING = _set("warn warning")
_ERROR = _set("err error failure")
_TEXT = _set("description details message msg reason")
_NEGATIONS = _set("no non not without")


@functools.lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name))


def _is_negated(said: tuple[str, ...]) -> bool:
    return not _NEGATIONS.isdisjoint(said)


def is_negated(name: str) -> bool:
    return _is_negated(words(name))


def predicate(condition: str) -> str:
    """Returns the part of a condition's type that says what holds, without the part that says of what.

    `RouteHealthProgressing` says nothing of health, and `FailureDomainsReady` nothing of failure. Where the last word
    is no predicate, as in `InvalidSpec` and `ReadyToUse`, any word may be, and the whole is returned.
    """
    said = words(condition)
    if len(said) < 2 or "to" in said:  # `FailedToBecomeReady`
        return condition
    *subject, last = said
    is_of_work = last in _ACTIVITIES or last in _AT_REST
    if last in _STATES or (is_of_work and _BAD.isdisjoint(subject)):  # but `ErrorReconciling` is an error
        return " ".join([*(word for word in subject if word in _NEGATIONS), last])
    return condition


def is_bad(name: str) -> bool:
    """Whether the name tells of a fault, as `Degraded`, `InvalidSpec` and `NotReady` do, but not `NoErrors`."""
    said = words(name)
    if _is_negated(said):
        return _BAD.isdisjoint(said) and not _GOOD.isdisjoint(said)
    return not _BAD.isdisjoint(said)


def is_bad_phase(phase: str) -> bool:
    """Whether the phase tells of a fault. A warning does, though among the conditions it is only advice."""
    return is_bad(phase) or not _WARNING.isdisjoint(words(phase))


def is_error_field(name: str) -> bool:
    """Whether the field holds a present error, as `errMsg` and `failureReason` do. `lastError` may be long past."""
    said = words(name)
    return bool(said) and said[0] in _ERROR and _TEXT.issuperset(said[1:])


def is_good(name: str) -> bool:
    """Whether the name tells of health, as `Ready`, `ResolvedRefs` and `NoErrors` do."""
    said = words(name)
    if _is_negated(said):
        return not _BAD.isdisjoint(said)
    return _BAD.isdisjoint(said) and not _GOOD.isdisjoint(said)


def names_a_fault(name: str) -> bool:
    """Whether the name says that something has gone wrong, as `UpgradeFailed` does. `NotReady` gives no cause."""
    said = words(name)
    return not _BAD.isdisjoint(said) and said[:1] != ("no",)


def is_broken(value: str) -> bool:
    return value.lower() in _BROKEN


def is_idle(name: str) -> bool:
    """Whether the name says that there is nothing to do, as `Idle` and `NoTraffic` do."""
    said = words(name)
    lacks_demand = _is_negated(said) and not _DEMAND.isdisjoint(said) and _BAD.isdisjoint(said)
    return lacks_demand or _says(name, _IDLE)


def is_making(name: str) -> bool:
    return _says(name, _MAKING)


def is_planned_work(name: str) -> bool:
    """Whether the name tells of such work, if only as in "restarted without a switchover"."""
    return not _PLANNED.isdisjoint(takewhile(lambda word: word not in _NEGATIONS, words(name)))


def is_at_work(name: str) -> bool:
    return _says(name, _AT_WORK)


def is_queued(name: str) -> bool:
    return _says(name, _QUEUED)


def counts_what_serves(name: str) -> bool:
    return _says(name, _SERVING)


def is_done(name: str) -> bool:
    return _says(name, _DONE)


def is_running(name: str) -> bool:
    return _says(name, _RUNNING)


def is_at_rest(name: str) -> bool:
    """Whether the name tells of an intended stop, as `Paused` and `ScaledToZero` do."""
    return _says(name, _AT_REST) or words(name)[-2:] == ("to", "zero")


def _says(name: str, meaning: frozenset[str]) -> bool:
    said = words(name)
    if _is_negated(said) or not _BAD.isdisjoint(said):
        return False
    return not meaning.isdisjoint(said)
