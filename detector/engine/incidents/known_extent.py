"""The extent of an incident that people know of, and whether a later one is much worse."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from detector.config.rules import Severity
from detector.engine.base.clock import Time
from detector.engine.base.keys import Key
from detector.engine.incidents.extent import Extent, is_much_more
from detector.engine.incidents.grouping import SETTLING
from detector.engine.incidents.open_incident import Growth
from detector.engine.incidents.scale_ups import Size
from detector.engine.paging import severity

_Easing = tuple[Time, Extent]  # since when a subject has been better, and its worst since


class Excess(NamedTuple):
    """The gravest way in which an extent goes beyond what is known."""

    growth: Growth
    subject: Key  # empty for the incident as a whole
    failing_before: int
    worse_off: set[Key]  # every subject that is, by however little


class KnownExtent(Struct, gc=False, omit_defaults=True):
    settles: Time  # until then, it grows with the incident
    subjects: dict[Key, Extent] = {}
    easing: dict[Key, _Easing] = {}
    worse_since: Time | None = None
    mostly_down_since: Time | None = None  # as `worse_since`, for the one growth that must last longer
    outages: tuple[Key, ...] | None = None  # the subjects that had just gone down when the id was renewed, if it was
    sizes: dict[Key, Size] = {}

    def copy(self) -> "KnownExtent":
        return replace(self, subjects=dict(self.subjects), easing=dict(self.easing), sizes=dict(self.sizes))

    @property
    def severity(self) -> Severity:
        return severity.highest(("info", *(each.severity for each in self.subjects.values())))

    def of(self, subject: Key) -> Extent:
        return self.subjects.get(subject, Extent())

    def widen(self, extents: Mapping[Key, Extent]) -> None:
        for subject, reached in extents.items():
            self.subjects[subject] = reached.joined(self.of(subject))

    def ease(self, extents: Mapping[Key, Extent], now: float) -> None:
        """Lowers the extent of each subject that has been better for long, so that a relapse is news again."""
        for subject, worst in list(self.subjects.items()):
            since, worst_since = self.easing.pop(subject, (now, Extent()))
            worst_since = worst_since.joined(extents.get(subject, Extent()))
            eased = worst.limited_to(worst_since)
            if eased == worst:
                continue
            if now - since < SETTLING:
                self.easing[subject] = since, worst_since
            elif eased == Extent():
                del self.subjects[subject]
            else:
                self.subjects[subject] = eased

    def exceeded_by(self, extents: Mapping[Key, Extent]) -> Excess | None:
        worse_off = {key for key, extent in extents.items() if self.of(key).joined(extent) != self.of(key)}
        if not worse_off:
            return None
        highest = self.severity
        total, total_before = _total(extents.values()), _total(self.subjects.values())
        for growth in Growth:
            for subject in sorted(worse_off):
                before = replace(self.of(subject), severity=highest)
                if _has_grown(growth, extents[subject], before):
                    return Excess(growth, subject, before.failing, worse_off)
            if growth is Growth.SPREAD and is_much_more(total, total_before):
                return Excess(growth, "", total_before, worse_off)
        return None


def _has_grown(growth: Growth, now: Extent, before: Extent) -> bool:
    if growth is Growth.DOWN:
        return now.is_down and not before.is_down
    if growth is Growth.MORE_SEVERE:
        return severity.is_higher(now.severity, before.severity)
    if growth is Growth.MOSTLY_DOWN:
        return now.is_mostly_down and not before.is_mostly_down
    is_new = before.failing == 0  # one more victim counts towards the whole
    return not is_new and is_much_more(now.failing, before.failing)


def _total(extents: Iterable[Extent]) -> int:
    return sum(each.failing for each in extents)
