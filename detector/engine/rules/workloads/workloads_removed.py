from collections import Counter

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.base.keys import kind_of, namespace_of, title
from detector.engine.evaluation.rule import CLUSTER, RuleContext, rule
from detector.engine.model.change_log import ChangeRow, ChangeType
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import SCALES
from detector.engine.rules.control_plane._upgrades import was_upgrading
from detector.observations.facts import (
    CronJob,
    DaemonSet,
    Deployment,
    HorizontalPodAutoscaler,
    Object,
    StatefulSet,
    Workload,
)

_KIND_NAMES = frozenset(kind.kind for kind in (Deployment, StatefulSet, DaemonSet, CronJob))
_TAKEN_AS_MEANT = HOUR  # by then someone has been told, and has chosen not to bring them back
_ESTABLISHED = 30 * DAY  # previews and experiments are cleaned up before then
_OVERNIGHT = DAY  # enough where several namespaces lose workloads at once, which a clean-up seldom does
_PASSING = 10 * MINUTE  # installers and image pullers come and go in system namespaces too
_SAME_HOUR = HOUR
_AFTER_AN_UPGRADE = HOUR  # add-ons that a release has dropped are removed then
# Parts of the names of field managers. The controller manager writes for a HorizontalPodAutoscaler.
_AUTOSCALERS = ("autoscal", "downscaler", "keda", "kube-controller-manager", "kube-green")


@rule(
    CLUSTER,
    name="WorkloadsRemoved",
    failure_mode=FailureMode.REMOVED,
    fires="{count} workloads are deleted or scaled to zero within {window}, each over a month old, or over a day old "
    "and in several namespaces; or one in a system or critical namespace is deleted",
    quiet="young ones; one retirement; what an autoscaler or an owning controller does; back within {after}; scaled "
    "down at this hour on an earlier day; a system workload that an upgrade removes",
    severity="critical",
    after=MINUTE,
    count=5,
    window=5 * MINUTE,
)
def check(context: RuleContext) -> Finding | None:
    """Finds the latest wave of removals that is worth an alert, since new trouble must notify."""
    removals = _removals(context, context.now - _TAKEN_AS_MEANT - context.limits.window)
    for wave in reversed(_waves(removals, context.limits.window)):
        if finding := _many(context, wave) or _vital(context, wave):
            return finding
    return None


def _waves(removals: list[ChangeRow], pause: float) -> list[list[ChangeRow]]:
    waves: list[list[ChangeRow]] = []
    for row in removals:
        if not waves or row.time - waves[-1][-1].time > pause:
            waves.append([])
        waves[-1].append(row)
    return waves


def _vital(context: RuleContext, removals: list[ChangeRow]) -> Finding | None:
    deletions = [row for row in removals if _is_vital_deletion(context, row)]
    if not deletions:
        return None
    first, *others = deletions
    return Finding(
        f"was deleted, along with {words.listed(title(row.key) for row in others)}" if others else "was deleted",
        first.time,
        next_step=_show(namespace_of(first.key)),
        until=first.time + _TAKEN_AS_MEANT,
        objects=tuple(row.key for row in deletions),
        subject=first.key,
    )


def _is_vital_deletion(context: RuleContext, row: ChangeRow) -> bool:
    if row.type != ChangeType.DELETED or row.time <= context.now - _TAKEN_AS_MEANT:
        return False
    if not context.policy.is_vital(row.key):
        return False
    return not was_upgrading(context.cluster, row.time - _AFTER_AN_UPGRADE, row.time + context.limits.after)


def _show(namespace: str) -> str:
    everywhere = () if namespace else ("-A",)
    return words.kubectl("get", "deployments,statefulsets,daemonsets,cronjobs", *everywhere, namespace=namespace)


def _many(context: RuleContext, removals: list[ChangeRow]) -> Finding | None:
    window, count = context.limits.window, context.limits.count
    established = [row for row in removals if _age(row) > _ESTABLISHED]
    overnight = [row for row in removals if _age(row) > _OVERNIGHT]
    burst = _burst(overnight, count, window, namespaces=2) or _burst(established, count, window, namespaces=1)
    if not burst:
        return None
    namespaces = sorted({namespace_of(row.key) for row in burst})
    writers = sorted({row.writer for row in burst} - {""})
    by = f" by {words.listed(writers)}" if writers else ""
    return Finding(
        f"has had {len(burst)} workloads {_how(burst)}{by}, in {words.listed(namespaces)}",
        burst[count - 1].time,
        remark=f"They are {words.listed((title(row.key) for row in burst), most=10)}.",
        next_step=_show(namespaces[0] if len(namespaces) == 1 else ""),
        until=burst[0].time + _TAKEN_AS_MEANT,
        objects=tuple(row.key for row in burst),
    )


def _removals(context: RuleContext, since: float) -> list[ChangeRow]:
    """Returns the latest unexplained removal of each workload that is still away, the oldest first."""
    cluster = context.cluster
    rows = [row for row in cluster.changes_of_type(ChangeType.SCALED, since) if row.new == "0"]
    rows += [row for row in cluster.changes_of_type(ChangeType.DELETED, since) if not _was_dormant(row)]
    latest = {row.key: row for row in sorted(rows, key=lambda row: row.time) if kind_of(row.key) in _KIND_NAMES}
    lasting = (row for row in latest.values() if _age(row) >= _PASSING)
    removals = [row for row in lasting if not _is_routine(cluster, row) and not _is_back(cluster, row)]
    wanted = [row for row in removals if _is_wanted(context, row)]
    return sorted(wanted, key=lambda row: (row.time, row.key))


def _is_wanted(context: RuleContext, row: ChangeRow) -> bool:
    policy = context.policy
    return policy.limits(context.alertname, row.key).enabled and not policy.ignores(context.alertname, row.key)


def _age(row: ChangeRow) -> float:
    return row.time - (row.created or row.time)


def _was_dormant(deletion: ChangeRow) -> bool:
    return deletion.old == "0"


def _is_routine(cluster: Cluster, row: ChangeRow) -> bool:
    if row.owner:
        return True
    if row.type == ChangeType.DELETED:
        return False
    return _is_autoscaled(cluster, row) or any(_is_same_hour(earlier, row) for earlier in cluster.changes(row.key))


def _is_autoscaled(cluster: Cluster, scaling: ChangeRow) -> bool:
    """Whether an autoscaler scaled the workload to zero.

    A plain HorizontalPodAutoscaler never scales to zero. One that has an owner, such as KEDA, shows what does.
    """
    if any(name in scaling.writer.lower() for name in _AUTOSCALERS):
        return True
    autoscalers = cluster.sources(HorizontalPodAutoscaler, SCALES, scaling.key)
    return any(autoscaler.minimum == 0 or autoscaler.owner is not None for autoscaler in autoscalers)


def _is_same_hour(earlier: ChangeRow, scaling: ChangeRow) -> bool:
    if earlier.type != ChangeType.SCALED or earlier.new != "0":
        return False
    apart = scaling.time - earlier.time
    return apart >= DAY - _SAME_HOUR and (apart + _SAME_HOUR) % DAY <= 2 * _SAME_HOUR


def _is_back(cluster: Cluster, row: ChangeRow) -> bool:
    state = cluster.state(row.key, Object)
    if state is None or state.deleting is not None:
        return False
    return row.type == ChangeType.DELETED or (isinstance(state, Workload) and bool(state.desired))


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


def _how(removals: list[ChangeRow]) -> str:
    ways = {"deleted" if row.type == ChangeType.DELETED else "scaled to zero" for row in removals}
    return " or ".join(sorted(ways))
