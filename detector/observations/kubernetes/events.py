"""Events of both API groups, from both recorders."""

from datetime import datetime

from detector.observations.facts import Event
from detector.observations.kubernetes.meta import NAME_LIMIT, Part, ReferencePart, count, message_of, seconds


class _Source(Part, frozen=True):
    component: str = ""
    host: str = ""


class _Series(Part, frozen=True):
    count: int | None = None
    last_observed_time: datetime | None = None


_NOTHING, _NO_SOURCE, _NO_SERIES = ReferencePart(), _Source(), _Series()


def container_in(field_path: str) -> str:
    """The `app` of `spec.containers{app}`."""
    return field_path.partition("{")[2].rstrip("}")[:NAME_LIMIT] if field_path else ""


class _EventMetadata(Part, frozen=True):
    name: str = ""
    namespace: str = ""
    resource_version: str = ""
    creation_timestamp: datetime | None = None


class EventShape(Part, tag_field="kind", tag="Event", frozen=True):
    api_version: str = ""
    metadata: _EventMetadata = _EventMetadata()
    reason: str | None = None
    type: str | None = None
    event_time: datetime | None = None
    series: _Series | None = None
    related: ReferencePart | None = None
    reporting_instance: str | None = None
    # core/v1
    involved_object: ReferencePart | None = None
    message: str | None = None
    source: _Source | None = None
    count: int | None = None
    first_timestamp: datetime | None = None
    last_timestamp: datetime | None = None
    reporting_component: str | None = None
    # events.k8s.io/v1
    regarding: ReferencePart | None = None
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
        host = source.host
        if not host and component == "kubelet":
            host = self.reporting_instance or ""
        created = seconds(metadata.creation_timestamp)
        first = seconds(self.first_timestamp or self.deprecated_first_timestamp or self.event_time) or created
        last = series.last_observed_time or self.last_timestamp or self.deprecated_last_timestamp or self.event_time
        return Event(
            metadata.name[:NAME_LIMIT],
            metadata.namespace[:NAME_LIMIT],
            about.reference(),
            (self.reason or "")[:NAME_LIMIT],
            message_of(self.message or self.note),
            self.type == "Warning",
            count(series.count or self.count or self.deprecated_count) or 1,
            first,
            seconds(last) or first,
            created,
            container_in(about.field_path),
            component[:NAME_LIMIT],
            host[:NAME_LIMIT],
            related.reference() if related else None,
        )
