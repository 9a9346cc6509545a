"""Turns the engine's records into the alerts and incidents that people read."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from urllib.parse import urlencode

from detector.config.rules import SEVERITIES
from detector.config.settings import Settings
from detector.engine import words
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.cluster.model import Cluster
from detector.engine.evaluation.findings import AlertType
from detector.engine.incidents import answers
from detector.engine.incidents.causes import Causes
from detector.engine.incidents.grouping import Group
from detector.engine.keys import subject_of, title
from detector.engine.output import Alert, Incident

SOURCE = "event-detector"
RUNBOOKS = PurePath(__file__).parents[2] / "runbooks"
_EVIDENCE_LINES = 20
# These say that a workload is in trouble; any other alert on it says why.
_SYMPTOMS = ("WorkloadUnavailable", "RolloutStalled", "WarningEventRepeating", "PodCrashLooping")


def links(settings: Settings, alertname: str, cluster: str, namespace: str = "") -> dict[str, str]:
    bases = settings.links
    folder = bases.runbooks or (f"{bases.incidents}/runbooks" if bases.incidents else f"file://{RUNBOOKS}")
    own = {rule.name: rule.runbook_url or f"{folder}/CustomRule.md" for rule in settings.custom_rules}
    found = {"runbook_url": own.get(alertname, f"{folder}/{alertname}.md")}
    if bases.dashboard:
        query = urlencode({"var-cluster": cluster, **({"var-namespace": namespace} if namespace else {})})
        found["dashboard_url"] = f"{bases.dashboard}/d/kube-event-detector-cluster?{query}"
    return found


class Annotator:
    def __init__(self, cluster: Cluster, types: Mapping[str, AlertType], causes: Causes) -> None:
        self._cluster, self._types, self._causes = cluster, types, causes

    def _rank(self, record: AlertState) -> tuple[bool, int, bool, float, str]:
        """The alert that says most about a cause comes first."""
        vague = len(_SYMPTOMS) - _SYMPTOMS.index(record.name) if record.name in _SYMPTOMS else 0
        return self._types[record.name].learned, vague, record.fired is None, record.began, record.name

    def _at_root(self, root: str, incident: str) -> AlertState | None:
        alerts = self._causes.alerts_on(root)
        return min([each for each in alerts if each.incident == incident] or alerts, key=self._rank, default=None)

    def alert(self, record: AlertState, group: Group, members: Sequence[AlertState] = ()) -> Alert:
        """The alert on an incident's root is given all the `members`, and speaks for them."""
        cluster, told = self._cluster, record.last_sent
        at_root, subject = self._at_root(record.root, record.incident), subject_of(record.subject)
        unknown_age = "" if record.since is not None else " The age of this state is unknown."
        cause, change = answers.probable_cause(record, at_root), answers.recent_change(record, group, cluster)
        annotations = {
            "summary": record.summary,
            "description": f"{record.summary}.{unknown_age} {record.detail}".strip(),
            "objects": ", ".join(f"{each.kind}/{each.name}" for each in map(subject_of, record.objects)),
            "since": "unknown" if record.since is None else words.moment(record.since),
            "probable_cause": cause,
            "impact": answers.impact(members or [record], cluster),
            "recent_change": change,
            "next_step": answers.next_step(record, at_root),
            **links(cluster.settings, record.name, cluster.name, subject.namespace),
        }
        if told is not None:
            if at_root is None and told.annotations["probable_cause"].startswith(title(record.root)):  # now mended
                annotations["probable_cause"] = told.annotations["probable_cause"]
            if change.startswith("No change"):  # the evidence for it may have expired since
                annotations["recent_change"] = told.annotations["recent_change"]
        labels = told.labels if told else self._labels(record)
        return Alert(labels, annotations, record.fired, None, record.shadow, record.affected, not record.chain)

    def _labels(self, record: AlertState) -> dict[str, str]:
        subject = subject_of(record.subject)
        single_pod = record.pods == 1 and len(record.nodes) == 1
        labels = {
            **self._cluster.settings.external_labels,
            **record.copied,
            "alertname": record.name,
            "severity": record.severity,
            "cluster": self._cluster.name,
            "source": SOURCE,
            "kind": subject.kind,
            "namespace": subject.namespace,
            "name": subject.name,
            "node": subject.name if subject.kind == "Node" else record.nodes[0] if single_pod else "",
            "incident": record.incident,
        }
        return {name: value for name, value in labels.items() if value}

    def incident(self, id: str, group: Group, records: Sequence[AlertState], closed: float | None = None) -> Incident:
        records = sorted(
            records, key=lambda record: (record.subject != group.root, *self._rank(record), record.subject)
        )
        lead, fired = records[0], [record for record in records if record.fired is not None]
        at_root = lead if lead.subject == group.root else self._at_root(group.root, id)
        lines = [
            f"{record.name}: {record.summary}" + (f" ({answers.evidence(record)})" if record.chain else "")
            for record in records[:_EVIDENCE_LINES]
        ]
        if len(records) > _EVIDENCE_LINES:
            lines.append(f"and {len(records) - _EVIDENCE_LINES} more alerts")
        summary = at_root.summary if at_root else f"{title(group.root)}: {lead.summary}"
        return Incident(
            id=id,
            cluster=self._cluster.name,
            root=subject_of(group.root),
            severity=max((record.severity for record in fired or records), key=SEVERITIES.index),
            opened=group.opened,
            closed=closed,
            firing=0 if closed else len(fired),
            pending=0 if closed else len(records) - len(fired),
            summary=summary,
            probable_cause=f"{summary}. {at_root.detail}".strip() if at_root else answers.probable_cause(lead, None),
            evidence=tuple(lines),
            impact=answers.impact(records, self._cluster),
            recent_change=answers.recent_change(lead, group, self._cluster),
            next_step=answers.next_step(lead, at_root),
            runbook_url=links(self._cluster.settings, lead.name, self._cluster.name)["runbook_url"],
            namespaces=tuple(sorted({subject_of(record.subject).namespace for record in records} - {""})),
        )
