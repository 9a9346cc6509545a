"""A list of events as a whole: whom its rows are about, and their order in time."""

import re
from collections.abc import Mapping

from detector.observations.facts import Event
from detector.readers.kind_names import kind_named
from detector.readers.logged_events import name_for
from detector.readers.snapshot.ages import is_relative

# How the messages about a kind name their object.
_NAMED = {
    "Pod": re.compile(
        r"Successfully assigned (?:(?P<namespace>[^\s/]+)/)?(?P<name>\S+) to "
        r"|(?<![\w.-])(?P<name_>[a-z0-9.-]++)_(?P<namespace_>[a-z0-9-]++)\("
    ),
    "Node": re.compile(r"Node (?P<name>\S+) (?:status is now|event:)"),
    "PersistentVolumeClaim": re.compile(r'for claim "(?P<namespace>[^\s/"]+)/(?P<name>[^\s"]+)"'),
    "Service": re.compile(r'(?:IP for|service) "?(?P<namespace>[a-z0-9-]+)/(?P<name>[a-z0-9-]+)'),
}
_KINDS_BY_REASON = {
    "Node": re.compile(r"Node[A-Z]\w+|(?:Image|Container)GCFailed|FreeDiskSpaceFailed|EvictionThresholdMet|SystemOOM"),
    "PersistentVolumeClaim": re.compile(r"(?:External)?Provisioning\w*|FailedBinding|WaitFor\w+|Claim[A-Z]\w+"),
    "Service": re.compile(r"\w+LoadBalancer\w*|AllocationFailed|Failed(?:Build|Deploy)Model"),
}
_SOURCE = re.compile(r"(?:[a-z]+set|deployment|(?:cron)?job|service)(?=-controller)|horizontal-pod-autoscaler")
_NUDGE = 0.01  # seconds, over a whole list


def kind_reported_on(events: list[Event]) -> str:
    for event in events:
        if source := _SOURCE.match(event.source):
            return kind_named(source[0].replace("-", "")).kind
        for kind, reasons in _KINDS_BY_REASON.items():
            if reasons.fullmatch(event.reason) and event.message != "Node is not ready":  # which its pods are told
                return kind
    return "Pod"


def named_in(event: Event, kind: str, pasted: Mapping[tuple[str, str], str]) -> tuple[str, str | None] | None:
    """Returns the name and namespace of an event's object, if its message has them or the name of a pasted object."""
    if found := kind in _NAMED and _NAMED[kind].search(event.message):
        parts = {part.rstrip("_"): text for part, text in found.groupdict().items() if text}
        return parts["name"], parts.get("namespace")
    own_words = re.findall(r"[a-z0-9][a-z0-9.-]*[a-z0-9]", event.message.partition(" by ")[0])  # "used by" another
    return next(((word, pasted[kind, word]) for word in own_words if "-" in word and (kind, word) in pasted), None)


def name_events(events: list[Event]) -> None:
    """Gives each event a name, which rows do not show.

    The same event in a table and in a description gets the same one, and so counts once.

    Their ages differ by the time between the two commands. So rows that are alike are numbered in their order.
    """
    ages: dict[str, dict[float | None, int]] = {}
    for event in events:
        alike = ages.setdefault(name_for(event, None), {})
        event.name = name_for(event, alike.setdefault(event.last, len(alike)) if event.count == 1 else 0)


def put_in_order(events: list[Event]) -> None:
    """Dates the events that have no age, and orders those with the same, since rows are oldest first."""
    next_began = None
    for index, event in reversed(list(enumerate(events))):
        if event.last is None:
            event.first = event.last = next_began
        next_began = min(filter(None, (next_began, event.first)), default=None)
        if event.first is not None and event.last is not None and is_relative(event.last):
            nudge = _NUDGE * (index - len(events)) / len(events)
            event.first += nudge
            event.last += nudge
