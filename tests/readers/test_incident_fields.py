"""The chain, the change and the way back, in the text and the JSON; and hints, which come last and are not counted."""

import json
import re

from msgspec.structs import replace

from detector.engine.output import Change, Incident, Step, Subject
from detector.reports import json as json_report
from detector.reports import text
from detector.reports.report import ClusterReport, Report
from tests.readers.samples import DESCRIBE, NOW, analyze, report

DATABASE, SERVICE = Subject("Deployment", "shop", "db"), Subject("Service", "shop", "db")
UNDO = "kubectl -n shop rollout undo deployment/db"
ROLLOUT = Change(NOW, DATABASE, "rollout", "`helm` changed image db:1 to db:2.", "image", "db:1", "db:2", "helm", UNDO)
INCIDENT = Incident(
    id="1",
    cluster="lab",
    root=DATABASE,
    severity="warning",
    opened=NOW,
    closed=None,
    firing=2,
    pending=0,
    summary="Deployment shop/db is crash looping",
    probable_cause="Deployment shop/db is crash looping. It exits with 3.",
    evidence=("Deployment shop/db is crash looping.", "Service shop/db has no endpoint."),
    impact="It affects shop.",
    recent_change=ROLLOUT.text,
    next_step="kubectl logs db",
    runbook_url="https://a.test/runbook",
    namespaces=("shop",),
    chain=(Step(DATABASE, "", "PodCrashLooping"), Step(SERVICE, "selects", "ServiceWithoutEndpoints")),
    changes=(ROLLOUT, replace(ROLLOUT, text="ConfigMap settings was edited.")),
    undo=UNDO,
)
REPORT = Report(clusters=(ClusterReport("lab", NOW),), incidents=(INCIDENT,))


def test_the_text_has_each_fact_once():
    shown = re.sub(r"\x1b\[[\d;]+m", "", text.render(REPORT))
    for fact in ("is crash looping", "exits with 3", "has no endpoint", "db:1 to db:2", "settings was edited"):
        assert shown.count(fact) == 1, fact
    assert "-> Service shop/db, which selects db (ServiceWithoutEndpoints)" in shown
    assert f"Undo      {UNDO}  # this changes the cluster" in shown


def test_the_json_has_the_chain_and_the_changes():
    (incident,) = json.loads(json_report.render(REPORT))["incidents"]
    assert [(step["subject"]["kind"], step["link"]) for step in incident["chain"]] == [
        ("Deployment", ""),
        ("Service", "selects"),
    ]
    assert [incident["changes"][0][key] for key in ("old", "new", "writer", "undo")] == ["db:1", "db:2", "helm", UNDO]
    assert incident["undo"] == UNDO


def test_an_incident_of_hints_alone_comes_last_and_is_not_counted():
    quota = "$ kubectl -n shop get quota\nNAME AGE REQUEST LIMIT\nseats 9d pods: 10/10\n"
    result = report(input=quota + DESCRIBE)
    assert [hint["labels"]["alertname"] for hint in result["hints"]] == ["QuotaExhausted"]
    assert [(each["firing"], each["hints"]) for each in result["incidents"]] == [(1, 0), (0, 1)]
    assert analyze(input=quota + DESCRIBE).stdout.startswith("1 incident firing\n")
    alone = analyze("--fail-on", "info", input=quota)
    assert (alone.exit_code, alone.stdout.splitlines()[0]) == (0, "Nothing is firing")
    assert "HINT      ResourceQuota shop/seats" in alone.stdout
