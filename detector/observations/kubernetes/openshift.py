"""OpenShift's operators, version and machine pools."""

from datetime import datetime

from detector.observations.facts import ClusterOperator, ClusterVersion, MachineConfigPool, Release
from detector.observations.kubernetes.meta import Part, Schema, Status, count, seconds

# An operator joins the messages of all its controllers, and the cause is often in a late line. The API allows as much.
OPERATOR_MESSAGE_LIMIT = 32768


class _Version(Part, frozen=True):
    name: str = ""
    version: str = ""


class _Related(Part, frozen=True):
    resource: str = ""
    name: str = ""


class _OperatorStatus(Status, frozen=True):
    versions: tuple[_Version, ...] | None = None
    related_objects: tuple[_Related, ...] | None = None


class OperatorSchema(Schema, tag="ClusterOperator", frozen=True):
    status: _OperatorStatus = _OperatorStatus()

    def fact(self) -> ClusterOperator:
        status = self.status
        return ClusterOperator(
            *self.metadata.identity(),
            conditions=status.all_conditions(OPERATOR_MESSAGE_LIMIT),
            version=next((part.version for part in status.versions or () if part.name == "operator"), ""),
            namespaces=tuple(part.name for part in status.related_objects or () if part.resource == "namespaces"),
        )


class _Release(Part, frozen=True):
    version: str = ""
    state: str = ""
    started_time: datetime | None = None
    completion_time: datetime | None = None


class _VersionStatus(Status, frozen=True):
    desired: _Version = _Version()
    history: tuple[_Release, ...] | None = None


class VersionSchema(Schema, tag="ClusterVersion", frozen=True):
    status: _VersionStatus = _VersionStatus()

    def fact(self) -> ClusterVersion:
        return ClusterVersion(
            *self.metadata.identity(),
            conditions=self.status.all_conditions(OPERATOR_MESSAGE_LIMIT),
            desired=self.status.desired.version,
            history=tuple(
                Release(
                    part.version, part.state == "Completed", seconds(part.started_time), seconds(part.completion_time)
                )
                for part in self.status.history or ()
            ),
        )


class _PoolStatus(Status, frozen=True):
    machine_count: int | None = None
    updated_machine_count: int | None = None
    degraded_machine_count: int | None = None


class PoolSchema(Schema, tag="MachineConfigPool", frozen=True):
    status: _PoolStatus = _PoolStatus()

    def fact(self) -> MachineConfigPool:
        return MachineConfigPool(
            *self.metadata.identity(),
            conditions=self.status.all_conditions(OPERATOR_MESSAGE_LIMIT),
            machines=count(self.status.machine_count),
            updated=count(self.status.updated_machine_count),
            degraded=count(self.status.degraded_machine_count),
        )
