"""Bounds the start of a crash loop that was found under way. Its finding has only the earliest possible."""

from collections.abc import Iterable

from detector.engine.base.keys import Key
from detector.engine.model import restart_delays
from detector.engine.model.cluster import Cluster
from detector.engine.model.object_state import ObjectState
from detector.engine.model.signal_names import SignalName
from detector.observations.facts import Container, Pod


def latest_onset(cluster: Cluster, pods: Iterable[Key], since: float | None) -> float | None:
    """Returns the latest that these pods can have begun to crash, or None if `since` is all that is known."""
    known = [each for each in map(cluster.objects.get, pods) if each is not None]
    if since is None or any(each.first_seen <= since for each in known):  # it was seen to begin
        return None
    bounds = [bound for each in known for bound in _bounds(each)]
    return max(since, min(bounds)) if bounds else None


def _bounds(known: ObjectState) -> Iterable[float]:
    yield from (signal.began for _, signal in known.signals_of(SignalName.BACK_OFF))
    for container in known.state.containers if isinstance(known.state, Pod) else ():
        if not container.ready and container.exit is not None and container.exit.finished is not None:
            yield container.exit.finished - restart_delays.spent_on(max(0, _restarts_in_a_row(container) - 1))


def _restarts_in_a_row(container: Container) -> int:
    restarts = container.restarts or 0
    return int(min(restarts, restart_delays.crashes_in_a_row(container.message) or restarts))
