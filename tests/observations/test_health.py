"""What a custom resource says of itself."""

from datetime import UTC, datetime

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.observations.health import Dependency, Health, Resource, judge
from detector.observations.health.known_kinds import ROWS

NOON, ONE = "2026-01-01T12:00:00Z", "2026-01-01T13:00:00Z"


def said(*conditions, **status):
    """A status. A condition is written "Type=Status:Reason@time"."""
    rows = []
    for condition in conditions:
        condition, _, time = condition.partition("@")
        condition, _, reason = condition.partition(":")
        type, _, holds = condition.partition("=")
        row = {"type": type, "status": holds, "reason": reason, "lastTransitionTime": time}
        rows.append({name: value for name, value in row.items() if value})
    return {"conditions": rows, **status}


def judged(status, kind="Widget.example.com", spec=None, **metadata):
    kind, _, group = kind.partition(".")
    document = {"metadata": {"name": "one", "namespace": "shop", **metadata}, "spec": spec, "status": status}
    return judge(group, Resource(kind, document))


@pytest.mark.parametrize(
    ("status", "sign"),
    [
        (said("Ready=False:Creating"), "Ready=False"),
        (said("Ready=Unknown"), "Ready=Unknown"),
        (said("Ready=True", "Synced=False:ReconcileError"), "Synced=False"),
        (said("Available=True", "Degraded=True"), "Degraded=True"),
        (said("Reconciling=False", "Stalled=True:RetriesExceeded"), "Stalled=True"),
        (said("Warning=True", "NotReady=True"), "NotReady=True"),
        (said("Available=True", "Progressing=False:ProgressDeadlineExceeded"), "Progressing=False"),
        (said("DatabaseReady=False"), "DatabaseReady=False"),
        (said("RouteHealthProgressing=False", "RouteHealthAvailable=False"), "RouteHealthAvailable=False"),
        (said("RouteHealthDegraded=True", "RouteHealthAvailable=True"), "RouteHealthDegraded=True"),
        (said("GracefulShutdownAvailable=True", "SyncDegraded=True"), "SyncDegraded=True"),
        (said("FailureDomainsReady=False"), "FailureDomainsReady=False"),
        (said("NoReplicasAvailable=True"), "NoReplicasAvailable=True"),
        (said("FailedToBecomeReady=True"), "FailedToBecomeReady=True"),
        (said("ErrorReconciling=True"), "ErrorReconciling=True"),
        (said("ValidConfiguration=False"), "ValidConfiguration=False"),
        (said("Issued=False:IssuerNotFound"), "Issued=False"),
        (said("Ready=True", "NodeRegistrationHealthy=False:RegistrationFailed"), "NodeRegistrationHealthy=False"),
        (said("ComparisonError"), "ComparisonError"),
        (said(f"Ready=True@{NOON}", f"Ready=False@{ONE}"), "Ready=False"),
        ({"conditions": [{"type": "Ready", "status": False}]}, "Ready=False"),
        ({"phase": "CREATE_FAILED"}, "phase CREATE_FAILED"),
        ({"health": "red"}, "health red"),
        ({"applicationState": {"state": "FAILED"}}, "applicationState.state FAILED"),
        ({"statuses": {"gateway": {"state": "Rejected"}}}, "state Rejected"),
        ({"ancestors": [said("Accepted=False")]}, "Accepted=False"),
        ({"error": {"message": "no such class"}}, "status.error"),
        ({"healthy": False}, "healthy false"),
        ({"replicas": 2, "readyReplicas": 0}, "readyReplicas 0"),
    ],
)
def test_the_convention_finds_a_failure(status, sign):
    health = judged(status)
    assert (health.state, health.sign) == ("failing", sign)


@pytest.mark.parametrize(
    ("status", "state"),
    [
        (None, "unknown"),
        (said("Ready=True", "Degraded=False", "Warning=True", "BackupReady=False"), "healthy"),
        (said("NoErrors=True"), "healthy"),
        (said("RouteHealthDegraded=False", "RouteHealthProgressing=False", "RouteHealthAvailable=True"), "healthy"),
        (said("WellKnownReadyControllerProgressing=False"), "unknown"),
        (said("HealthCheckPaused=False", "HealthCheckInProgress=False", "ReadyNodesUpdating=False"), "unknown"),
        (said("InvalidCertsUpgradeable=True"), "unknown"),
        (said("DeadLetterSinkResolved=True", "FailureDomainsReady=True"), "healthy"),
        (said("UpdateAvailable=False"), "unknown"),
        (said("Succeeded=Unknown:Running"), "unknown"),
        (said("Ready=False:Completed"), "unknown"),
        (said(f"Error=True@{NOON}", f"Ready=True@{ONE}"), "healthy"),
        (said("Ready=False:ScaledToZero"), "suspended"),
        (said("ReconciliationPaused=True", "NotReady=True"), "suspended"),
        (said("Ready=False", phase="Stopped"), "suspended"),
        ({"phase": "Running", "lastPhase": "Failed", "error": "an old one"}, "healthy"),
        (said("BackupReady=False", phase="Running"), "healthy"),
        ({"phase": "Provisioning"}, "progressing"),
    ],
)
def test_the_convention_sees_no_failure(status, state):
    assert judged(status).state == state


def test_what_is_paused_on_purpose_is_not_failing():
    broken = said("Ready=False")
    assert judged(broken, spec={"suspend": True}).state == "suspended"
    assert judged(broken, spec={"enabled": False}).state == "suspended"
    assert judged(broken, spec={"desiredState": "Stopped"}).state == "suspended"
    assert judged(broken, spec={"replicas": 0}).state == "suspended"
    assert judged(broken, annotations={"crossplane.io/paused": "true"}).state == "suspended"
    assert judged(broken, spec={"suspend": False}, annotations={"crossplane.io/paused": "false"}).state == "failing"


def test_a_status_older_than_the_spec_is_not_believed():
    status = said("Ready=False", observedGeneration="2")
    assert judged(status, generation=3).state == "progressing"
    assert judged(status, generation=2).state == "failing"
    status["conditions"][0]["observedGeneration"] = 3  # the other moves only on success
    assert judged(status, generation=3).state == "failing"


def test_the_onset_is_the_deciding_condition_s_and_1970_is_none():
    assert judged(said(f"Ready=False@{NOON}")).since == datetime(2026, 1, 1, 12, tzinfo=UTC).timestamp()
    assert judged(said("Ready=False@1970-01-01T00:00:00Z")).since is None


@pytest.mark.parametrize(
    ("kind", "single"),
    [
        ("PipelineRun.tekton.dev", True),
        ("Backup.velero.io", True),
        ("InstallPlan.operators.coreos.com", True),
        ("CronWorkflow.argoproj.io", False),
        ("ScheduledBackup.postgresql.cnpg.io", False),
        ("BackupStorageLocation.velero.io", False),
    ],
)
def test_the_record_of_a_single_run_is_marked(kind, single):
    assert judged({"phase": "Failed"}, kind).single_run is single


@pytest.mark.parametrize(
    ("kind", "broken", "harmless"),
    [
        ("Certificate.cert-manager.io", said("Ready=True", lastFailureTime=NOON), said("Ready=True", "Issuing=True")),
        ("Application.argoproj.io", said("SyncError"), said("OrphanedResourceWarning", health={"status": "Missing"})),
        ("Application.argoproj.io", {"operationState": {"phase": "Failed"}}, {"sync": {"status": "OutOfSync"}}),
        ("Rollout.argoproj.io", {"abort": True}, said("Healthy=False", phase="Progressing")),
        ("ClusterServiceVersion.operators.coreos.com", {"phase": "Pending"}, {"phase": "Replacing"}),
        (
            "Subscription.operators.coreos.com",
            said("InstallPlanMissing=True", state="UpgradePending"),
            said("InstallPlanMissing=True", "InstallPlanPending=True", state="AtLatestKnown"),
        ),
        ("Machine.cluster.x-k8s.io", said("Ready=True", "NodeHealthy=False"), said("Ready=True", "UpToDate=False")),
        ("Machine.cluster.x-k8s.io", {"phase": "Provisioning"}, {"phase": "Running"}),
        ("Machine.machine.openshift.io", {"phase": "Provisioned"}, said("Drainable=False", phase="Running")),
        ("NodeClaim.karpenter.sh", said("Initialized=Unknown"), said("Ready=True", "Drifted=True")),
        (
            "Gateway.gateway.networking.k8s.io",
            said("Programmed=True", listeners=[said("Conflicted=True")]),
            said("Programmed=True", "Ready=False"),
        ),
        (
            "HTTPRoute.gateway.networking.k8s.io",
            {"parents": [said("Accepted=True", "ResolvedRefs=False")]},
            {"parents": [said("Accepted=True")]},
        ),
        (
            "Cluster.postgresql.cnpg.io",
            said("Ready=True", "ContinuousArchiving=False", readyInstances=3),
            said("Ready=True", "LastBackupSucceeded=False:BackupStarted", readyInstances=3),
        ),
        ("Cluster.postgresql.cnpg.io", {"readyInstances": 2}, said("Ready=False", phase="Waiting for user action")),
        (
            "VirtualMachine.kubevirt.io",
            {"printableStatus": "ErrorPvcNotFound"},
            said("Ready=False", printableStatus="WaitingForVolumeBinding"),
        ),
    ],
)
def test_a_known_kind_is_judged_by_its_row(kind, broken, harmless):
    assert judged(broken, kind, {"instances": 3}).state == "failing"
    assert judged(harmless, kind, {"instances": 3}).state != "failing"


def test_a_lesser_condition_that_names_no_fault_and_an_old_state_are_no_failure():
    assert judged(said("Ready=True", "BackupsHealthy=False:NotConfigured")).state == "healthy"
    assert judged(said(f"Unschedulable=True@{NOON}", f"Scheduled=True@{ONE}", phase="Running")).state == "healthy"
    assert judged(said(f"Unschedulable=True@{ONE}", f"Scheduled=True@{NOON}", phase="Running")).state == "failing"


POSTGRES, NOT_READY = "Cluster.postgresql.cnpg.io", "Ready=False:ClusterIsNotReady"
RECONCILING = ("Reconciling=True:Progressing", "Ready=Unknown:Progressing")


@pytest.mark.parametrize(
    ("status", "spec", "work"),
    [
        (said(*RECONCILING), {"timeout": "30m"}, ("reconciling", 1860)),
        (said(*RECONCILING), {"timeout": "5m0s", "upgrade": {"timeout": "1h0m0.5s"}}, ("reconciling", 3660.5)),
        (said(*RECONCILING), {"timeoutSeconds": 10**400}, ("reconciling", 21660)),
        (said(*RECONCILING), {"timeout": "soon"}, None),
        (said(*RECONCILING), {}, None),
        (said("Reconciling=True:ProgressingWithRetry", "Ready=False:UpgradeFailed"), {"timeout": "30m"}, None),
        (said(*RECONCILING, "Stalled=True"), {"timeout": "30m"}, None),
        (said("Ready=False:DependencyNotReady"), {"timeout": "30m"}, None),
        (said("Ready=False:Updating", "Degraded=False:NoErrors", readyReplicas=2), {}, ("maintaining", 7200)),
        (said("Ready=False", state="rebalancing", ready=3), {}, ("maintaining", 7200)),
        (said("Ready=False", "Available=True", "Upgrading=True"), {}, ("maintaining", 7200)),
        (said("Ready=False", "Upgrading=False:NotUpgrading", readyReplicas=2), {}, None),
        (said("Ready=False", "Upgrading=False:UpgradeCompleted", readyReplicas=2), {}, None),
        (said("Ready=False", "UpgradeAvailable=True", readyReplicas=2), {}, None),
        (said("Ready=False:Updating", readyReplicas=0), {}, None),
        (said("Ready=False:Updating", "Synced=False:ReconcileError", readyReplicas=2), {}, None),
        (said(f"Ready=False:Creating@{NOON}", "Synced=True"), {}, ("creating", 1800)),
        (said(f"NotReady=True:Creating@{NOON}"), {}, ("creating", 1800)),
        (said(f"Ready=False:Creating@{ONE}"), {}, None),
        (said("Unschedulable=True:NotEnoughResources", phase="Inqueue"), {"queue": "default"}, ("queued", 3600)),
        (said("Unschedulable=True", phase="Pending"), {}, None),
    ],
)
def test_work_explains_unreadiness_unless_a_fault_is_named(status, spec, work):
    health = judged(status, spec=spec, creationTimestamp=NOON)
    assert health.state == "failing"
    assert (health.work and (health.work.task, health.work.allowed)) == work


@pytest.mark.parametrize(
    ("status", "is_explained"),
    [
        (said(NOT_READY, phase="Creating a new replica", readyInstances=2), True),
        (said(NOT_READY, phase="Primary instance is being restarted without a switchover", readyInstances=2), True),
        ({"phase": "Switchover in progress", "readyInstances": 2}, True),
        (said(NOT_READY, phase="Creating a new replica"), False),
        (said(NOT_READY, phase="Failing over", readyInstances=2), False),
        (said(NOT_READY, "ConsistentSystemID=False", phase="Upgrading cluster", readyInstances=2), False),
    ],
)
def test_work_explains_only_what_a_row_calls_unready(status, is_explained):
    health = judged(status, POSTGRES, {"instances": 3})
    assert (health.state, health.work is not None) == ("failing", is_explained)


def test_a_copy_is_not_judged():
    kind = "ClusterServiceVersion.operators.coreos.com"
    assert judged({"phase": "Failed"}, kind, labels={"olm.copiedFrom": "operators"}) == Health()


def test_it_names_what_a_resource_depends_on():
    issued = judged({}, "Certificate.cert-manager.io", {"issuerRef": {"kind": "ClusterIssuer", "name": "acme"}})
    assert issued.depends_on == (Dependency("ClusterIssuer", "acme", "", "cert-manager.io"),)
    release = judged({}, "HelmRelease.helm.toolkit.fluxcd.io", {"dependsOn": [{"name": "db"}]})
    assert release.depends_on == (Dependency("HelmRelease", "db", "shop", "helm.toolkit.fluxcd.io"),)


def test_no_value_of_the_spec_or_its_copies_is_in_the_verdict():
    values = {"helm": {"values": "password: hunter2", "status": "hunter2 failed"}}
    status = {"health": {"status": "Degraded"}, "history": [{"source": values}], "sync": {"comparedTo": values}}
    for kind in ("Application.argoproj.io", "Widget.example.com"):
        health = judged(status, kind, {"source": values}, annotations={"last-applied-configuration": "hunter2"})
        assert health.state == "failing"
        assert b"hunter2" not in msgspec.json.encode(health)


_FIELDS = ["conditions", "type", "status", "phase", "health", "parents", "statuses", "lastTransitionTime", "error"]
_NAMES = st.sampled_from([*_FIELDS, "issuerRef", "name", "Ready", "False", "Failed", "9999-12-31T23:59:59-23:00"])
_ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | _NAMES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_NAMES, inner, max_size=5),
)


@given(_ANYTHING, _ANYTHING)
def test_any_object_gets_a_verdict_that_can_be_stored(spec, status):
    for group, kind in [*ROWS, ("example.com", "Widget")]:
        health = judge(group, Resource(kind, {"metadata": spec, "spec": spec, "status": status}))
        assert msgspec.json.decode(msgspec.json.encode(health), type=Health) == health
