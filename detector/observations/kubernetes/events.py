"""Events of both API groups, from both recorders."""

from datetime import datetime

from detector.observations.facts import Event, Reference
from detector.observations.kubernetes.meta import MESSAGE_LIMIT, Part, Shape, group_in, seconds


class _Reference(Part, frozen=True):
    kind: str = ""
    name: str = ""
    namespace: str = ""
    uid: str = ""
    field_path: str = ""
    api_version: str = ""

    def reference(self) -> Reference:
        return Reference(self.kind, self.name, self.namespace, self.uid, group_in(self.api_version))


class _Source(Part, frozen=True):
    component: str = ""
    host: str = ""


class _Series(Part, frozen=True):
    count: int | None = None
    last_observed_time: datetime | None = None


_NOTHING, _NO_SOURCE, _NO_SERIES = _Reference(), _Source(), _Series()


def container_in(field_path: str) -> str:
    """The `app` of `spec.containers{app}`."""
    return field_path.partition("{")[2].rstrip("}") if field_path else ""


class EventShape(Shape, tag="Event", frozen=True):
    reason: str | None = None
    type: str | None = None
    event_time: datetime | None = None
    series: _Series | None = None
    related: _Reference | None = None
    reporting_instance: str | None = None
    # core/v1
    involved_object: _Reference | None = None
    message: str | None = None
    source: _Source | None = None
    count: int | None = None
    first_timestamp: datetime | None = None
    last_timestamp: datetime | None = None
    reporting_component: str | None = None
    # events.k8s.io/v1
    regarding: _Reference | None = None
    note: str | None = None
    deprecated_source: _Source | None = None
    deprecated_count: int | None = None
    deprecated_first_timestamp: datetime | None = None
    deprecated_last_timestamp: datetime | None = None
    reporting_controller: str | None = None

    def fact(self) -> Event:
        metadata, related = self.metadata, self.related
        about = self.involved_object or self.regarding or _NOTHING
        source = self.source or self.deprecated_source or _NO_SOURCE
        series = self.series or _NO_SERIES
        component = source.component or self.reporting_component or self.reporting_controller or ""
        created = seconds(metadata.creation_timestamp)
        first = seconds(self.first_timestamp or self.deprecated_first_timestamp or self.event_time) or created
        last = series.last_observed_time or self.last_timestamp or self.deprecated_last_timestamp or self.event_time
        return Event(
            metadata.name,
            metadata.namespace,
            about.reference(),
            self.reason or "",
            (self.message or self.note or "")[:MESSAGE_LIMIT],
            self.type == "Warning",
            series.count or self.count or self.deprecated_count or 1,
            first,
            seconds(last) or first,
            created,
            container_in(about.field_path),
            component,
            source.host or (component == "kubelet" and self.reporting_instance) or "",
            related.reference() if related else None,
        )
