"""Finds the image, chart version or release that is to blame for an incident, and gives it an id for the whole fleet.

Each cluster works the id out alone, so it is a digest of what every cluster with that fault knows: the thing itself,
and how its victim fails. Two ids for one fault cost a second page, but one id for two faults hides one. So what is in
doubt gets no id.
"""

import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base.keys import kind_of, name_of
from detector.engine.causes import manners
from detector.engine.incidents import recent_changes
from detector.engine.incidents.open_incident import OpenIncident
from detector.engine.incidents.undo.reverts import revert_for
from detector.engine.model.change_log import ChangeRow, ChangeType
from detector.engine.model.changes import is_whole_value
from detector.engine.model.versions import Image
from detector.engine.output import FleetCause, FleetCauseType


class _Culprit(NamedTuple):
    type: FleetCauseType
    name: str
    identity: tuple[str, ...]


def of_incident(index: AlertIndex, incident: OpenIncident, members: Sequence[AlertState]) -> FleetCause | None:
    """Returns the incident's cause, if that is clear and other clusters can have it too. `members` are by relevance."""
    inquiry = incident.inquiry
    if inquiry is None or not inquiry.assessment.is_clear:
        return None
    victim = next((each for each in members if each.subject == inquiry.subject), None)
    if victim is None or _cannot_use_registry(victim):
        return None
    rows = [row for write in inquiry.assessment.blamed for row in recent_changes.rows_of_write(index.cluster, write)]
    images = [name_of(incident.root)] if kind_of(incident.root) == "Image" else _new_images(index, victim, rows)
    culprit = _image(images) or next(_releases(index, victim, rows), None)
    if culprit is None:
        return None
    manner = manners.manner_of(index, victim)
    seed = "\n".join((*culprit.identity, manner.mode.name, str(manner.exit_code)))
    digest = hashlib.blake2s(seed.encode(errors="replace"), digest_size=8).hexdigest()
    return FleetCause(f"{culprit.type}-{digest}", culprit.type, culprit.name)


def _cannot_use_registry(victim: AlertState) -> bool:
    """Whether the fault is in this cluster's way to a registry, or in its credentials, whichever image was wanted."""
    return any(kind_of(suspect.key) == "Registry" for suspect in victim.suspects)


def _new_images(index: AlertIndex, victim: AlertState, rows: Sequence[ChangeRow]) -> list[str]:
    """Returns the images that the changes gave the victim: its failing container's alone, if that is one."""
    in_use = set(map(name_of, victim.images))
    new = {row.new for row in rows if row.aspect in ("image", "container") and row.new in in_use}
    failing = manners.failing_image(index, victim)
    return [failing] if failing in new else sorted(new)


def _image(references: Sequence[str]) -> _Culprit | None:
    identities = sorted(Image.parse(reference).identity for reference in references)
    if not identities or not all(identities):
        return None
    return _Culprit("image", ", ".join(references), tuple(identities))


def _releases(index: AlertIndex, victim: AlertState, rows: Sequence[ChangeRow]) -> Iterator[_Culprit]:
    """Yields the versions that the changes brought, the most telling first."""
    # Many an unrelated chart is called `app-0.2.0`, and one commit can change many programs.
    program = sorted({Image.parse(name_of(image)).repository for image in victim.images}) or [victim.subject]
    for row in rows:
        if row.chart:
            yield _Culprit("chart", row.chart, (row.chart, *program))
    for row in rows:
        if row.type == ChangeType.UPGRADED and is_whole_value(row.new):
            part = () if kind_of(victim.subject) == "Node" else program  # no two nodes have the same name
            yield _Culprit("release", f"{row.field} {row.new}", (kind_of(row.key), row.field, row.new, *part))
        elif (revert := revert_for(index.cluster, row)) and revert.revision:
            yield _Culprit("release", revert.revision, (revert.revision, *program))
        elif row.version:
            yield _Culprit("release", f"{name_of(row.key)} {row.version}", (row.version, *program))
