"""Users' control over the rules."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from msgspec import Meta

from detector.config.patterns import Pattern
from detector.config.selectors import Selector
from detector.config.values import DAY, MINUTE, Duration, Scalar, Section

Severity = Literal["info", "warning", "critical"]
SEVERITIES: tuple[Severity, ...] = ("info", "warning", "critical")
Count = Annotated[int, Meta(ge=1)]

_DEFAULT_WINDOW = Duration(10 * MINUTE)


def _window_problems(window: Duration | None) -> Iterator[tuple[str, str]]:
    # Every object's events are kept for as long as the longest window.
    if window is not None and not 0 < window <= DAY:
        yield "window", "must be above zero and at most 24h"


class Tuning(Section, frozen=True):
    """A user's changes to one rule. A setting that is left out keeps the rule's default."""

    enabled: bool | None = None
    """`false` switches the alert off."""
    after: Duration | None = None
    """How long the trouble must last."""
    count: Count | None = None
    """How often it must happen."""
    window: Duration | None = None
    """Within what time it must happen so often. At most `24h`."""
    severity: Severity | None = None
    """Replaces the severity that would follow from the impact."""
    shadow: bool | None = None
    """Record and show it, but do not send it. `false` sends it in spite of the general `shadow` and `stockAlerts`."""

    def problems(self) -> Iterator[tuple[str, str]]:
        return _window_problems(self.window)


class Scope(Section, frozen=True):
    """A choice of objects. All given parts must match; a list holds globs, of which one must match."""

    clusters: tuple[str, ...] = ()
    """The cluster's name."""
    namespaces: tuple[str, ...] = ()
    """The object's namespace. A node has none, so not even `*` matches it."""
    kinds: tuple[str, ...] = ()
    """The kind of the object or of one of its owners. A custom resource is `Kind` or `Kind.group`."""
    names: tuple[str, ...] = ()
    """That object's name, so `{kinds: [Deployment], names: [web]}` takes in its pods."""
    reasons: tuple[str, ...] = ()
    """The reason of the event that the alert rests on, such as `FailedMount`. An alert that rests on state has none."""
    selector: Selector | None = None
    """In kubectl's syntax, on the labels of the object, its owners and its namespace."""

    @property
    def is_whole_clusters(self) -> bool:
        """Whether the scope takes in everything of the clusters that it names."""
        return not any((self.namespaces, self.kinds, self.names, self.reasons, self.selector))


class Override(Scope, frozen=True):
    rules: dict[str, Tuning] = {}


class Ignore(Scope, frozen=True):
    rules: tuple[str, ...] = ()  # empty for all

    def problems(self) -> Iterator[tuple[str, str]]:
        if self.is_whole_clusters and not self.clusters and not self.rules:
            yield "", "would ignore everything: give clusters, namespaces, kinds, names, reasons, a selector or rules"


class ConditionStatus(Scalar, str):
    @classmethod
    def parse(cls, value: object) -> Self:
        status = str(value).capitalize()  # YAML reads a bare False as a boolean
        if status not in ("True", "False", "Unknown"):
            raise ValueError('expected "True", "False" or "Unknown"')
        return cls(status)


class Match(Section, frozen=True):
    """The events that a user's rule looks for or, with `condition` or `field`, the state.

    `message` is searched, and the other patterns match whole.
    """

    kind: Pattern | None = None
    """For events, a pattern. A condition or a field needs the name of one kind."""
    group: str | None = None
    """The kind's API group. By default, any."""
    reason: Pattern | None = None
    """A pattern for the reason of the event or the condition."""
    message: Pattern | None = None
    """A pattern that is searched for in its message."""
    type: Literal["Normal", "Warning"] | None = None
    """The event's type."""
    condition: str = ""
    """The type of a condition."""
    status: ConditionStatus | None = None
    """That condition's status: `True`, `False` or `Unknown`."""
    field: str = ""
    """A path under `status`. A step into a list picks the item of that `type` or `name`, as in
    `status.listeners.https.attachedRoutes`."""
    value: Pattern | None = None
    """A pattern for that field's value."""

    @property
    def is_on_state(self) -> bool:
        return bool(self.condition or self.field)

    @property
    def paths(self) -> tuple[str, ...]:
        """Returns the fields of an object's status that the match reads."""
        if self.condition:
            parts = ("status", "reason", "message", "lastTransitionTime")
            return tuple(f"status.conditions.{self.condition}.{part}" for part in parts)
        return (self.field,) if self.field else ()

    def problems(self) -> Iterator[tuple[str, str]]:
        if self.condition and self.field:
            yield "", "give a condition or a field, not both"
        elif self.condition:
            yield from self._state_problems("condition", needs="status", refuses=("type", "value"))
        elif self.field:
            yield from self._state_problems("field", needs="value", refuses=("type", "status", "reason", "message"))
            # A spec can hold secrets, and this value leaves the cluster.
            if not re.fullmatch(r"status(\.[\w-]+)+", self.field):
                yield "field", 'expected a path under status, such as "status.phase"'
        elif self.status is not None:
            yield "status", "needs a condition"
        elif self.value is not None:
            yield "value", "needs a field"

    def _state_problems(self, given: str, needs: str, refuses: tuple[str, ...]) -> Iterator[tuple[str, str]]:
        if not re.fullmatch(r"[A-Z]\w*", self.kind or ""):
            yield "kind", f'a rule on a {given} needs the name of one kind, such as "Certificate"'
        if getattr(self, needs) is None:
            yield needs, f"a rule on a {given} needs the {needs} that is wrong"
        for key in refuses:
            if getattr(self, key) is not None:
                yield key, f"a rule on a {given} has no {key}"


class CustomRule(Section, frozen=True):
    name: str = ""
    """The alert's name. That of a built-in rule replaces it; only DetectorBlind is reserved."""
    match: Match = Match()
    count: Count = 1
    """For events: how many there must be on one object. The alert ends 15 minutes after the last."""
    window: Duration = _DEFAULT_WINDOW
    """For events: within what time."""
    after: Duration | None = None
    """For a condition or a field: how long it must hold; by default `0s`. The alert lasts for as long as it does."""
    severity: Severity = "warning"
    """The alert's severity."""
    summary: str = ""
    """What is wrong, after the object's name. By default, the cluster's own words."""
    runbook_url: str = ""
    """Your own runbook. By default, a general one."""

    def problems(self) -> Iterator[tuple[str, str]]:
        if not re.fullmatch(r"[A-Za-z]\w*", self.name, re.ASCII):
            yield "name", 'expected an alert name such as "CertificateNotIssued"'
        if self.match.is_on_state:
            if (self.count, self.window) != (1, _DEFAULT_WINDOW):
                yield "", "count and window are for events: a rule on a state takes after"
            return
        if not any((self.match.reason, self.match.kind, self.match.message)):
            yield "match", "needs a reason, a kind or a message"
        if self.after is not None:
            yield "after", "is for a condition or a field: a rule on events takes count and window"
        yield from _window_problems(self.window)
