"""Users' control over the rules."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import Meta

from detector.config.selectors import Selector
from detector.config.values import DAY, MINUTE, Duration, Pattern, Section

Severity = Literal["info", "warning", "critical"]
SEVERITIES: tuple[Severity, ...] = ("info", "warning", "critical")
Count = Annotated[int, Meta(ge=1)]


class Tuning(Section, frozen=True):
    """What is left out keeps the rule's default."""

    enabled: bool | None = None
    after: Duration | None = None
    count: Count | None = None
    window: Duration | None = None
    severity: Severity | None = None
    shadow: bool | None = None

    def problems(self) -> Iterator[tuple[str, str]]:
        if self.window is not None and not 0 < self.window <= DAY:
            yield "window", "must be above zero and at most 24h"


class Scope(Section, frozen=True):
    """All given parts must match. Clusters and namespaces are globs."""

    clusters: tuple[str, ...] = ()
    namespaces: tuple[str, ...] = ()
    selector: Selector | None = None  # on the labels of the object, its top owner and its namespace


class Override(Scope, frozen=True):
    rules: dict[str, Tuning] = {}


class Ignore(Scope, frozen=True):
    rules: tuple[str, ...] = ()  # empty for all

    def problems(self) -> Iterator[tuple[str, str]]:
        if not (self.clusters or self.namespaces or self.selector or self.rules):
            yield "", "would ignore everything: give clusters, namespaces, a selector or rules"


class EventMatch(Section, frozen=True):
    """`reason` and `kind` must match whole; `message` is searched."""

    reason: Pattern | None = None
    kind: Pattern | None = None
    message: Pattern | None = None
    type: Literal["Normal", "Warning"] | None = None


class CustomRule(Section, frozen=True):
    name: str = ""
    match: EventMatch = EventMatch()
    count: Count = 1
    window: Duration = Duration(10 * MINUTE)
    severity: Severity = "warning"
    summary: str = ""
    runbook_url: str = ""

    def problems(self) -> Iterator[tuple[str, str]]:
        if not re.fullmatch(r"[A-Za-z]\w*", self.name, re.ASCII):
            yield "name", 'expected an alert name such as "CertificateNotIssued"'
        if not (self.match.reason or self.match.kind or self.match.message):
            yield "match", "needs a reason, a kind or a message"
        if not 0 < self.window <= DAY:
            yield "window", "must be above zero and at most 24h"
