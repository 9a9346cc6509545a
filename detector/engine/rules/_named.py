"""Adds to any rule's finding, as suspects, the objects that the errors behind it name."""

from collections.abc import Iterator

from msgspec.structs import replace

from detector.engine.base import effects
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding, Suspect
from detector.engine.base.keys import Key, kind_of, namespace_of
from detector.engine.evaluation.rule import Rule, RuleContext
from detector.engine.model import addresses
from detector.engine.model.change_log import ChangeType
from detector.engine.model.cluster import Cluster
from detector.engine.model.signal_names import SignalName
from detector.engine.rules._refusals import accounts_refused, refusers
from detector.observations.facts import Job, Pod, Service, Workload

_MOST_SUSPECTS = 20  # anyone may write an event or a log
_LAST_ATTEMPTS = 3  # of a Job's pods
_NAMED_WHEN_MISSING = frozenset({"ConfigMap", "Secret", "ServiceAccount", "PriorityClass", "RuntimeClass"})


def with_named_suspects(rule: Rule) -> Rule:
    """Returns the rule, with findings that also suspect what their errors name."""

    def check(context: RuleContext) -> Finding | None:
        finding = rule.check(context)
        if finding is None:
            return None
        suspects = {suspect.key: suspect for suspect in finding.suspects}
        for suspect in _named(context, finding, rule.type.failure_mode):
            if suspect.key != context.key and len(suspects) < _MOST_SUSPECTS:
                suspects.setdefault(suspect.key, suspect)
        if not suspects:
            return finding
        return replace(finding, suspects=tuple(_weighed(context.cluster, each) for each in suspects.values()))

    return rule._replace(check=check)


def _named(context: RuleContext, finding: Finding, mode: FailureMode) -> Iterator[Suspect]:
    if finding.quote:
        yield from refusers(context, finding.quote)
    output = _last_words(context, finding) if mode in effects.CLIENT_FAILS else []
    for text in filter(None, dict.fromkeys((finding.quote, *output))):
        yield from accounts_refused(text)
        yield from _services(context, text)


def _last_words(context: RuleContext, finding: Finding) -> list[str]:
    """Returns the termination messages and the log tails that are of this trouble."""
    pods, since = [context.pod] if context.pod else [], finding.since
    if isinstance(context.state, Job):  # it fails after its last pod has
        attempts = sorted(context.cluster.owned(context.key, Pod), key=lambda pod: pod.created or 0.0)
        pods, since = attempts[-_LAST_ATTEMPTS:], context.state.created
    ends = [container.exit for pod in pods for container in pod.containers if container.exit]
    texts = [end.message for end in ends if end.code != 0 and _is_since(end.finished, since)]
    workload = (context.object, *context.owners())[-1]
    return texts + [tail.message for _, tail in workload.signals_of(SignalName.LOG_TAIL) if _is_since(tail.last, since)]


def _is_since(time: float | None, since: float | None) -> bool:
    return time is None or since is None or time >= since


def _services(context: RuleContext, text: str) -> Iterator[Suspect]:
    cluster = context.cluster
    for host in addresses.hosts_in_errors(text):
        for key in addresses.services_at(cluster, host, namespace_of(context.key)):
            service = cluster.state(key, Service)
            if _was_deleted(cluster, key) if service is None else not _is_its_own(context, service):
                yield Suspect(key, "fails to reach")
                break


def _is_its_own(context: RuleContext, service: Service) -> bool:
    """Whether the Service leads to the object's own pods, and so is a victim of their trouble."""
    state = context.state
    if state is None or not service.selector or service.namespace != state.namespace:
        return False
    labels = state.template.labels if isinstance(state, Workload) and state.template else state.labels
    return service.selector.items() <= (labels or {}).items()


def _weighed(cluster: Cluster, suspect: Suspect) -> Suspect:
    """Returns the suspect, as one that needs no second victim if the error names it and it was seen to be deleted."""
    if suspect.when == "shared" and kind_of(suspect.key) in _NAMED_WHEN_MISSING and _was_deleted(cluster, suspect.key):
        return replace(suspect, when="always")
    return suspect


def _was_deleted(cluster: Cluster, key: Key) -> bool:
    deletions = (row for row in cluster.changes(key) if row.type == ChangeType.DELETED)
    return any(not row.planned for row in deletions) and cluster.is_missing(key)
