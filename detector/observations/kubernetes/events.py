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
    """Returns the container that a field path names: the `app` of `spec.containers{app}`."""
    return field_path.partition("{")[2].rstrip("}")[:NAME_LIMIT] if field_path else ""


class _EventMetadata(Part, frozen=True):
    name: str = ""
    namespace: str = ""
    resource_version: str = ""
    creation_timestamp: datetime | None = None


class EventSchema(Part, tag_field="kind", tag="Event", frozen=True):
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
        about = self.involved_object or self.regarding or _NOTHING
        created = seconds(self.metadata.creation_timestamp)
        first = self._first_seen() or created
        return Event(
            name=self.metadata.name[:NAME_LIMIT],
            namespace=self.metadata.namespace[:NAME_LIMIT],
            about=about.reference(),
            reason=(self.reason or "")[:NAME_LIMIT],
            message=message_of(self.message or self.note),
            warning=self.type == "Warning",
            count=self._total(),
            first=first,
            last=self._last_seen() or first,
            created=created,
            container=container_in(about.field_path),
            source=self._component()[:NAME_LIMIT],
            host=self._host()[:NAME_LIMIT],
            related=self.related.reference() if self.related else None,
        )

    def _total(self) -> int:
        """Returns how often the event has happened.

        The newer recorder counts in a series, and gives none to an event that has happened once.
        """
        series = self.series or _NO_SERIES
        return count(series.count or self.count or self.deprecated_count) or 1

    def _first_seen(self) -> float | None:
        return seconds(self.first_timestamp or self.deprecated_first_timestamp or self.event_time)

    def _last_seen(self) -> float | None:
        if self.series and self.series.last_observed_time:
            return seconds(self.series.last_observed_time)
        return seconds(self.last_timestamp or self.deprecated_last_timestamp or self.event_time)

    def _source(self) -> _Source:
        return self.source or self.deprecated_source or _NO_SOURCE

    def _component(self) -> str:
        return self._source().component or self.reporting_component or self.reporting_controller or ""

    def _host(self) -> str:
        if host := self._source().host:
            return host
        if self._component() == "kubelet":  # whose instance is its node; a controller's is its pod
            return self.reporting_instance or ""
        return ""
