"""OpenShift's operators, version and machine pools."""

from detector.observations.facts.core import Conditioned, Plain

OPENSHIFT_KINDS = ("ClusterOperator", "ClusterVersion", "MachineConfigPool")


class ClusterOperator(Conditioned):
    version: str = ""
    namespaces: tuple[str, ...] = ()  # from relatedObjects


class Release(Plain):
    """One entry of a ClusterVersion's history."""

    version: str
    completed: bool
    started: float | None = None
    finished: float | None = None


class ClusterVersion(Conditioned):
    desired: str = ""
    history: tuple[Release, ...] = ()  # newest first


class MachineConfigPool(Conditioned):
    machines: int | None = None
    updated: int | None = None
    degraded: int | None = None
