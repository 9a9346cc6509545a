"""What one write to an object can do to another that it bears on. `change_reach.py` finds those writes."""

import math
from collections.abc import Iterator, Sequence

from msgspec import Struct

from detector.config.values import MINUTE
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.keys import Key, kind_of, name_of
from detector.engine.model import fields, harms, targets
from detector.engine.model.audiences import tracking_of
from detector.engine.model.change_log import ChangeRow, ChangeType, Circle
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import SCALES
from detector.engine.model.subjects import Bond
from detector.engine.model.subjects import Tie as Tie
from detector.observations import facts
from detector.observations.facts import Object
from detector.observations.kubernetes.access import PERMISSION
from detector.observations.tracking import Reach

_AUTOSCALER_ACTS = MINUTE  # it looks every 15 s
LOOSENESS = {tie: rank for rank, tie in enumerate(Tie)}
_SHORTEST_NAME = 4  # a shorter one turns up in messages by chance
_NAMED_IN_ERRORS = ("key", "env", fields.LABEL, fields.TAINT)  # the aspects whose parts are
_NAMED_OTHERWISE = {"pod-security.kubernetes.io/enforce": "PodSecurity"}


class Influence(Struct, frozen=True, gc=False):
    """One write to one object, as it bears on a subject."""

    rows: tuple[ChangeRow, ...]  # one for each field; all have the same key and time
    tie: Tie
    phrase: str  # completes "<the subject> ... <the changed object>"; empty if they are the same
    can_cause: frozenset[FailureMode]  # any other is impossible
    fits: frozenset[FailureMode]  # those that a change of these very fields typically has
    needs_restart: bool  # it may do nothing until the subject's next pod is made or started
    needs_new_pod: bool  # likewise, or it is a rollout
    names: tuple[str, ...]  # besides the object's own: words by which an error would name what changed
    undone: float | None  # when later writes had put all of it back, unless it has been done again since
    moot_after: float  # it explains no trouble that began later, as other writes stand for it

    @property
    def rival(self) -> str:
        """Returns the writer with whom this one keeps undoing each other, if there is one."""
        return next((row.rival for row in self.rows if row.rival), "")


class Found(Struct, frozen=True, gc=False):
    """One way in which a row bears on a subject."""

    row: ChangeRow
    bond: Bond
    through: Key = ""  # the binding by way of which it applies


def influence_of(cluster: Cluster, found: Sequence[Found], namespace: str) -> Influence:
    """Returns what one write can do to a subject in this namespace, given the ways in which its rows bear on that."""
    closest = min(found, key=lambda each: LOOSENESS[each.bond.tie])
    tie, key = closest.bond.tie, closest.row.key
    bearing = {id(each.row): each.row for each in found if each.bond.tie is tie}
    rows, is_own = tuple(bearing.values()), tie is Tie.SAME
    # The parameters of an admission policy do what the policy does.
    is_parameter = bool(closest.through) and tracking_of(closest.through).applies_to is Reach.REQUESTS
    tracking = tracking_of(closest.through if is_parameter else key)
    is_bystander = kind_of(key) == facts.Node.kind and closest.row.aspect == fields.LABEL and tie is Tie.CONVENTION
    evicts = any(row.aspect == fields.TAINT and "NoExecute" in row.new for row in rows)
    needs_restart = tracking.needs_restart and not evicts
    history = cluster.changes(key)
    can_cause: frozenset[FailureMode] = frozenset()
    fits: frozenset[FailureMode] = frozenset()
    for row in rows:
        can_cause |= harms.can_cause(row, tracking, is_own=is_own)
        if not is_bystander:
            fits |= harms.fits(row, tracking, is_own=is_own)
    return Influence(
        rows,
        tie,
        closest.bond.phrase,
        can_cause,
        fits,
        needs_restart,
        needs_restart or any(row.type == ChangeType.ROLLOUT for row in rows),
        _names(cluster, namespace, rows),
        _when_undone(rows, history),
        max(_moot_after(cluster, row, history) for row in rows),
    )


def _names(cluster: Cluster, namespace: str, rows: tuple[ChangeRow, ...]) -> tuple[str, ...]:
    names = [name for row in rows for name in _names_in(row, namespace)]
    state = cluster.state(rows[0].key, Object)
    if isinstance(state, facts.WebhookConfiguration):
        names += [webhook.name for webhook in state.webhooks]
    elif state is not None and tracking_of(rows[0].key).applies_to is Reach.REQUESTS:
        names += map(name_of, targets.named(state))
    return tuple(name for name in dict.fromkeys(names) if len(name) >= _SHORTEST_NAME)


def _names_in(row: ChangeRow, namespace: str) -> Iterator[str]:
    if row.aspect in _NAMED_IN_ERRORS:
        yield _NAMED_OTHERWISE.get(row.part, row.part)
        if len(row.part) < _SHORTEST_NAME:
            yield f"{row.aspect} {row.part}"  # as in "couldn't find key url"
    elif row.type == ChangeType.CORDONED:
        yield "unschedulable"  # as the scheduler calls such nodes
    elif row.aspect == "image":
        yield row.new
    elif row.aspect == PERMISSION and row.old != fields.NONE:
        yield f'resource "{row.part.partition(".")[0]}"'
    is_a_loss = row.type != ChangeType.CREATED and row.old != fields.NONE
    for audience in row.applied_to:
        if is_a_loss and audience.circle is Circle.ACCOUNT and audience.name.startswith(f"{namespace}/"):
            yield "system:serviceaccount:" + audience.name.replace("/", ":")


def _when_undone(rows: tuple[ChangeRow, ...], history: list[ChangeRow]) -> float | None:
    times = []
    for row in rows:
        last = next((each for each in reversed(history) if each.time > row.time and each.concerns_the_same(row)), None)
        if last is None or not last.undoes(row):
            return None
        times.append(last.time)
    return max(times)


def _moot_after(cluster: Cluster, row: ChangeRow, history: list[ChangeRow]) -> float:
    """Returns when its field was next written. A step in a removal, or an autoscaler's echo, is moot all along."""
    if row.planned or (row.type == ChangeType.SCALED and _follows_edit_of_autoscaler(cluster, row)):
        return -math.inf
    rewritten = math.inf
    for other in history:
        if other.time < row.time or other is row:
            continue
        if other.type == ChangeType.DELETED:
            return -math.inf
        if row.field and row.time < other.time < rewritten and other.concerns_the_same(row):
            rewritten = other.time
    return rewritten


def _follows_edit_of_autoscaler(cluster: Cluster, row: ChangeRow) -> bool:
    autoscalers = cluster.source_keys(facts.HorizontalPodAutoscaler, SCALES, row.key)
    edits = (each for key in autoscalers for each in cluster.change_log.of(key))
    return any(0 <= row.time - each.time <= _AUTOSCALER_ACTS for each in edits if each.type == ChangeType.EDITED)
