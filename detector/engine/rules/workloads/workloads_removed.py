from collections import Counter, defaultdict
from collections.abc import Iterator

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.base.keys import kind_of, namespace_key, namespace_of, title
from detector.engine.evaluation.rule import CLUSTER, RuleContext, rule
from detector.engine.model import roles
from detector.engine.model.change_log import ChangeRow, ChangeType
from detector.engine.model.cluster import Cluster
from detector.engine.rules.control_plane._upgrades import was_upgrading
from detector.engine.rules.workloads import _removals
from detector.engine.rules.workloads._removals import KUBE_SYSTEM
from detector.observations.facts import DaemonSet, Namespace
from detector.observations.facts.core import Applier, Tool

_TAKEN_AS_MEANT = HOUR  # by then someone has been told, and has chosen not to bring them back
_ESTABLISHED = 30 * DAY  # previews and experiments are cleaned up before then
_OVERNIGHT = DAY  # enough where several namespaces lose workloads at once, which a clean-up seldom does
_ONE_ACT = 20.0  # seconds; the longest pause within what one command or one sync removes
_AFTER_AN_UPGRADE = HOUR  # add-ons that a release has dropped are removed then


@rule(
    CLUSTER,
    name="WorkloadsRemoved",
    failure_mode=FailureMode.REMOVED,
    fires="{count} long-lived workloads are deleted together within {window}, or are scaled to zero while something "
    "depends on one of them; or one in a system or critical namespace is deleted; or the cluster's DNS is scaled to "
    "zero",
    quiet="what was replaced, belongs to another object, or is back within {after}; scaling to zero what nobody needs, "
    "or what has rested at zero before; previews; unrelated clean-ups",
    severity="critical",
    after=MINUTE,
    count=5,
    window=5 * MINUTE,
)
def check(context: RuleContext) -> Finding | None:
    """Finds the latest wave of removals that is worth an alert, since new trouble must notify."""
    looking_back = _TAKEN_AS_MEANT + context.limits.window
    removals = _removals.latest_removals(context.cluster, context.now - looking_back)
    if removals:  # the rule depends on their settings until it runs without them
        context.again(max(row.time for row in removals) + looking_back + MINUTE)
    if not _may_be_worth_an_alert(context, removals):
        return None
    losses = _removals.losses(context.cluster, removals)
    for wave in reversed(_runs([row for row in losses if _is_wanted(context, row)], context.limits.window)):
        if finding := _many(context, wave) or _vital(context, wave):
            return finding
    return None


def _may_be_worth_an_alert(context: RuleContext, removals: list[ChangeRow]) -> bool:
    """Whether they would do if all were losses. To find the losses is to follow every object that is made."""
    long_lived = sum(_removals.age(row) > _OVERNIGHT for row in removals)
    return long_lived >= context.limits.count or any(_was_vital(context, row) for row in removals)


def _is_wanted(context: RuleContext, row: ChangeRow) -> bool:
    policy = context.policy
    return policy.limits(context.alertname, row.key).enabled and not policy.ignores(context.alertname, row.key)


def _runs(removals: list[ChangeRow], pause: float) -> list[list[ChangeRow]]:
    runs: list[list[ChangeRow]] = []
    for row in removals:
        if not runs or row.time - runs[-1][-1].time > pause:
            runs.append([])
        runs[-1].append(row)
    return runs


def _show(namespace: str) -> str:
    everywhere = () if namespace else ("-A",)
    return words.kubectl("get", "deployments,statefulsets,daemonsets,cronjobs", *everywhere, namespace=namespace)


def _how(removals: list[ChangeRow]) -> str:
    ways = {"deleted" if row.type == ChangeType.DELETED else "scaled to zero" for row in removals}
    return " or ".join(sorted(ways))


# One workload that the cluster needs.


def _vital(context: RuleContext, removals: list[ChangeRow]) -> Finding | None:
    vital = [row for row in removals if _is_vital_loss(context, row)]
    if not vital:
        return None
    first, *others = vital
    along = f", along with {words.listed(title(row.key) for row in others)}" if others else ""
    return Finding(
        f"was {_how(vital)}{along}",
        first.time,
        next_step=_show(namespace_of(first.key)),
        until=first.time + _TAKEN_AS_MEANT,
        objects=tuple(row.key for row in vital),
        subject=first.key,
    )


def _is_vital_loss(context: RuleContext, row: ChangeRow) -> bool:
    if row.time <= context.now - _TAKEN_AS_MEANT or not _was_vital(context, row):
        return False
    if row.type != ChangeType.DELETED:
        return roles.role_of(row.key) is roles.Role.DNS
    if _is_an_optional_add_on(context, row):
        return False
    return not was_upgrading(context.cluster, row.time - _AFTER_AN_UPGRADE, row.time + context.limits.after)


def _was_vital(context: RuleContext, row: ChangeRow) -> bool:
    """Whether the workload was vital. Its annotations are forgotten soon after its deletion, so an alert stands."""
    previous = context.previous
    if previous is not None and previous.subject and row.key in previous.objects:
        return True
    return context.is_vital(row.key)


def _is_an_optional_add_on(context: RuleContext, row: ChangeRow) -> bool:
    """Whether Helm installed the workload in kube-system, and nothing says that the cluster needs it."""
    if namespace_of(row.key) != KUBE_SYSTEM or KUBE_SYSTEM in context.cluster.settings.critical_namespaces:
        return False
    if row.applier is None or row.applier.tool is not Tool.HELM:
        return False
    if row.remains.is_critical or kind_of(row.key) == DaemonSet.kind or roles.role_of(row.key):
        return False
    return not _removals.is_needed(context.cluster, row)


# Many workloads at once.


def _many(context: RuleContext, wave: list[ChangeRow]) -> Finding | None:
    bursts = (_harmful_burst(context, rows) for rows in _related(wave) if len(rows) >= context.limits.count)
    burst = max(bursts, key=len, default=None)
    if not burst:
        return None
    namespaces = sorted({namespace_of(row.key) for row in burst})
    writers = sorted({row.writer for row in burst} - {""})
    by = f" by {words.listed(writers)}" if writers else ""
    return Finding(
        f"has had {len(burst)} workloads {_how(burst)}{by}, in {words.listed(namespaces)}",
        burst[0].time,
        not_before=burst[context.limits.count - 1].time + context.limits.after,
        remark=f"They are {words.listed((title(row.key) for row in burst), most=10)}.",
        next_step=_show(namespaces[0] if len(namespaces) == 1 else ""),
        until=burst[0].time + _TAKEN_AS_MEANT,
        objects=tuple(row.key for row in burst),
    )


def _related(wave: list[ChangeRow]) -> Iterator[list[ChangeRow]]:
    """Yields the removals that may be of one act: those with no pause between them, and those of one release.

    A namespace stands for the release of workloads that have none.
    """
    yield from _runs(wave, _ONE_ACT)
    by_source: defaultdict[Applier | str, list[ChangeRow]] = defaultdict(list)
    for row in wave:
        by_source[row.applier if row.applier and row.applier.name else namespace_of(row.key)].append(row)
    yield from by_source.values()


def _harmful_burst(context: RuleContext, removals: list[ChangeRow]) -> list[ChangeRow]:
    """Returns a burst of deletions, which counts by its size, or one of any removals that something suffers from."""
    burst = _long_lived_burst(context, removals)
    if any(context.is_vital(row.key) or _removals.is_needed(context.cluster, row) for row in burst):
        return burst
    return _long_lived_burst(context, [row for row in burst if row.type == ChangeType.DELETED])


def _long_lived_burst(context: RuleContext, removals: list[ChangeRow]) -> list[ChangeRow]:
    window, count = context.limits.window, context.limits.count
    established = [row for row in removals if _removals.age(row) > _ESTABLISHED]
    overnight = [
        row for row in removals if _removals.age(row) > _OVERNIGHT and not _was_a_preview(context.cluster, row)
    ]
    return _burst(overnight, count, window, namespaces=2) or _burst(established, count, window, namespaces=1)


def _was_a_preview(cluster: Cluster, row: ChangeRow) -> bool:
    """Whether the workload went with a namespace that was young, in a cluster that is at least twice as old."""
    if _removals.age(row) > _ESTABLISHED:
        return False
    changes = cluster.changes(namespace_key(namespace_of(row.key)))
    ends = [each for each in changes if each.type in (ChangeType.DELETING, ChangeType.DELETED)]
    system = cluster.state(namespace_key(KUBE_SYSTEM), Namespace)
    if not ends or system is None or system.created is None:
        return False
    return _removals.age(ends[-1]) < min(_ESTABLISHED, (row.time - system.created) / 2)


def _burst(removals: list[ChangeRow], count: int, window: float, namespaces: int) -> list[ChangeRow]:
    """Returns the removals from the start of the first window that holds enough of them, in enough namespaces."""
    spread: Counter[str] = Counter()
    start = 0
    for end, row in enumerate(removals):
        spread[namespace_of(row.key)] += 1
        while row.time - removals[start].time > window:
            spread -= Counter([namespace_of(removals[start].key)])
            start += 1
        if end - start + 1 >= count and len(spread) >= namespaces:
            return removals[start:]
    return []
