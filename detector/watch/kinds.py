"""What is watched."""

from typing import NamedTuple


class Kind(NamedTuple):
    name: str
    group: str
    plural: str
    optional: bool = False  # only some clusters serve it

    @property
    def api(self) -> str:
        return f"/apis/{self.group}/v1" if self.group else "/api/v1"

    @property
    def path(self) -> str:
        return f"{self.api}/{self.plural}"

    @property
    def resource(self) -> str:
        """As RBAC and kubectl name it."""
        return f"{self.plural}.{self.group}".rstrip(".")


KINDS = (
    Kind("Namespace", "", "namespaces"),
    Kind("Node", "", "nodes"),
    Kind("Deployment", "apps", "deployments"),
    Kind("ReplicaSet", "apps", "replicasets"),
    Kind("StatefulSet", "apps", "statefulsets"),
    Kind("DaemonSet", "apps", "daemonsets"),
    Kind("ControllerRevision", "apps", "controllerrevisions"),
    Kind("Job", "batch", "jobs"),
    Kind("PodDisruptionBudget", "policy", "poddisruptionbudgets"),
    Kind("Pod", "", "pods"),
    Kind("ClusterOperator", "config.openshift.io", "clusteroperators", optional=True),
    Kind("ClusterVersion", "config.openshift.io", "clusterversions", optional=True),
    Kind("MachineConfigPool", "machineconfiguration.openshift.io", "machineconfigpools", optional=True),
    Kind("Event", "", "events"),
)
