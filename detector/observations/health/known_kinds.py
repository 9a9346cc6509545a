"""The popular kinds that break the convention, or say more than it can read: one row each.

A row comes before the convention: what it calls at rest is not failing, and what it calls failing is.
"""

from dataclasses import dataclass

from detector.observations.health.signs import (
    ConditionEndsIn,
    ConditionIs,
    FewerThanWanted,
    FieldIs,
    LastAttemptFailed,
    PhaseMentions,
    Refers,
    Sign,
    Unless,
)


@dataclass(frozen=True)
class Row:
    failing: tuple[Sign, ...] = ()
    unready: tuple[Sign, ...] = ()  # failing too, but work that is under way may explain it
    at_rest: tuple[Sign, ...] = ()  # stopped, or waiting for a person, on purpose
    complete: bool = False  # nothing but those two is a failure, whatever the convention would make of it
    generation_moves: bool = False  # with every write of the status, so it cannot show that the status is stale
    single_run: bool | None = None  # None leaves it to the convention
    copy_label: str = ""  # marks a copy of an object that is judged elsewhere
    refers: tuple[Refers, ...] = ()


_CERT_MANAGER = "cert-manager.io"
_ISSUER = Refers("issuerRef", "Issuer", _CERT_MANAGER)
_FLUX_SOURCE = "source.toolkit.fluxcd.io"
_GATEWAY = "gateway.networking.k8s.io"
_GATEWAY_ROUTE = Row(
    failing=(
        ConditionIs(False, ("Accepted", "ResolvedRefs"), within="parents"),
        ConditionIs(True, ("PartiallyInvalid",), within="parents"),
    ),
    complete=True,
    refers=(Refers("parentRefs", "Gateway", _GATEWAY),),
)
_VM_FAULTS = (
    "CrashLoopBackOff",
    "DataVolumeError",
    "ErrImagePull",
    "ErrorPvcNotFound",
    "ErrorUnschedulable",
    "ImagePullBackOff",
)
_SUBSCRIPTION_FAULTS = (
    "ResolutionFailed",
    "InstallPlanFailed",
    "BundleUnpackFailed",
    "CatalogSourcesUnhealthy",
)
_MACHINE_CHECKS = ("InfrastructureReady", "BootstrapConfigReady", "NodeHealthy", "HealthCheckSucceeded", "Ready")

ROWS: dict[tuple[str, str], Row] = {
    # A failing renewal leaves Ready=True until the certificate expires.
    (_CERT_MANAGER, "Certificate"): Row(
        failing=(
            ConditionIs(False, ("Ready",)),
            LastAttemptFailed("lastFailureTime", "Issuing", "its renewal is failing"),
        ),
        refers=(_ISSUER,),
    ),
    (_CERT_MANAGER, "CertificateRequest"): Row(single_run=True, refers=(_ISSUER,)),
    ("acme.cert-manager.io", "Order"): Row(single_run=True, refers=(_ISSUER,)),
    ("acme.cert-manager.io", "Challenge"): Row(single_run=True, refers=(_ISSUER,)),
    # `OutOfSync` and `Missing` are ordinary under manual sync.
    ("argoproj.io", "Application"): Row(
        failing=(
            FieldIs("health.status", ("Degraded",)),
            ConditionEndsIn("Error"),
            FieldIs("operationState.phase", ("Failed", "Error")),
        ),
        complete=True,
        generation_moves=True,
    ),
    # `Healthy=False` and `Completed=False` only mean that a rollout is under way.
    ("argoproj.io", "Rollout"): Row(
        failing=(
            ConditionIs(True, ("InvalidSpec", "ReplicaFailure")),
            ConditionIs(False, ("Progressing",), reasons=("ProgressDeadlineExceeded", "RolloutAborted")),
            FieldIs("phase", ("Degraded",)),
            FieldIs("abort", (True,)),
        ),
        complete=True,
    ),
    ("argoproj.io", "Experiment"): Row(single_run=True),
    ("kustomize.toolkit.fluxcd.io", "Kustomization"): Row(
        refers=(
            Refers("dependsOn", "Kustomization", "kustomize.toolkit.fluxcd.io"),
            Refers("sourceRef", "GitRepository", _FLUX_SOURCE),
        )
    ),
    ("helm.toolkit.fluxcd.io", "HelmRelease"): Row(
        refers=(
            Refers("dependsOn", "HelmRelease", "helm.toolkit.fluxcd.io"),
            Refers("chart.spec.sourceRef", "HelmRepository", _FLUX_SOURCE),
            Refers("chartRef", "OCIRepository", _FLUX_SOURCE),
        )
    ),
    # Its conditions are a history of phases, and it is copied to every namespace that the operator serves.
    ("operators.coreos.com", "ClusterServiceVersion"): Row(
        failing=(FieldIs("phase", ("Failed", "Pending", "InstallReady", "Installing")),),
        complete=True,
        copy_label="olm.copiedFrom",
    ),
    ("operators.coreos.com", "Subscription"): Row(
        failing=(
            ConditionIs(True, _SUBSCRIPTION_FAULTS),
            FieldIs("state", ("UpgradeFailed",)),
            # A plan that has done its work may be cleaned away.
            Unless(ConditionIs(True, ("InstallPlanMissing",)), FieldIs("state", ("AtLatestKnown",))),
        ),
        complete=True,
    ),
    ("operators.coreos.com", "InstallPlan"): Row(at_rest=(FieldIs("phase", ("RequiresApproval",)),), single_run=True),
    ("cluster.x-k8s.io", "Machine"): Row(
        unready=(
            ConditionIs(False, _MACHINE_CHECKS),
            FieldIs("phase", ("Failed", "Pending", "Provisioning", "Provisioned")),
        )
    ),
    # `Provisioning` has no instance yet and `Provisioned` no node. A lifecycle hook makes `Drainable` false.
    ("machine.openshift.io", "Machine"): Row(
        unready=(FieldIs("phase", ("Failed", "Provisioning", "Provisioned")),), complete=True
    ),
    ("karpenter.sh", "NodeClaim"): Row(
        failing=(
            ConditionIs(False, ("Launched", "Registered", "Initialized")),
            ConditionIs(None, ("Launched", "Registered", "Initialized")),
        )
    ),
    (_GATEWAY, "Gateway"): Row(
        failing=(
            ConditionIs(False, ("Accepted", "Programmed")),
            ConditionIs(None, ("Accepted", "Programmed")),  # no controller has taken it
            ConditionIs(False, ("ResolvedRefs", "Accepted"), within="listeners"),
            ConditionIs(True, ("Conflicted",), within="listeners"),
        ),
        complete=True,
    ),
    (_GATEWAY, "HTTPRoute"): _GATEWAY_ROUTE,
    (_GATEWAY, "GRPCRoute"): _GATEWAY_ROUTE,
    (_GATEWAY, "TLSRoute"): _GATEWAY_ROUTE,
    (_GATEWAY, "TCPRoute"): _GATEWAY_ROUTE,
    (_GATEWAY, "UDPRoute"): _GATEWAY_ROUTE,
    ("external-secrets.io", "ExternalSecret"): Row(
        refers=(Refers("secretStoreRef", "SecretStore", "external-secrets.io"),)
    ),
    # Archiving and backups fail apart from `Ready`.
    ("postgresql.cnpg.io", "Cluster"): Row(
        at_rest=(PhaseMentions(("waiting for user",)),),
        failing=(
            PhaseMentions(("unrecoverable", "plugin", "image catalog", "invalid")),
            ConditionIs(False, ("ContinuousArchiving", "ConsistentSystemID")),
            # It is false too while a backup is being taken.
            ConditionIs(False, ("LastBackupSucceeded",), reasons=("LastBackupFailed",)),
        ),
        unready=(ConditionIs(False, ("Ready",)), FewerThanWanted("readyInstances", "instances")),
        complete=True,
    ),
    # `Ready` is false whenever it is not running, which is often meant.
    ("kubevirt.io", "VirtualMachine"): Row(
        failing=(FieldIs("printableStatus", _VM_FAULTS), ConditionIs(True, ("Failure", "ManualRecoveryRequired"))),
        complete=True,
    ),
    ("kubevirt.io", "VirtualMachineInstance"): Row(
        at_rest=(FieldIs("phase", ("Succeeded",)), ConditionIs(False, ("Ready",), reasons=("PodTerminating",)))
    ),
}
