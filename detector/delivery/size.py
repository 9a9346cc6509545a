"""The last guard on an alert's size. One that a peer or a pager refuses as too large is an alert that is lost."""

import hashlib

from msgspec.structs import replace

from detector.engine.output import Alert

LONGEST_LABEL = 512  # characters; a name in Kubernetes has at most 253
LONGEST_ANNOTATION = 8192  # twice the longest message that the watcher passes on
_COMMANDS = ("next_step", "undo")  # a command that is cut short may do something else


def bounded(alert: Alert) -> Alert:
    labels_fit = max(map(len, alert.labels.values())) <= LONGEST_LABEL
    annotations_fit = max(map(len, alert.annotations.values()), default=0) <= LONGEST_ANNOTATION
    if labels_fit and annotations_fit:
        return alert
    return replace(
        alert,
        labels={name: _label(value) for name, value in alert.labels.items()},
        annotations={name: _annotation(name, text) for name, text in alert.annotations.items()},
    )


def _label(value: str) -> str:
    """Shortens a label's value. Labels are an alert's identity, so two that differ only past the cut still differ."""
    if len(value) <= LONGEST_LABEL:
        return value
    ending = "…" + hashlib.blake2s(value.encode(errors="replace"), digest_size=8).hexdigest()
    return value[: LONGEST_LABEL - len(ending)] + ending


def _annotation(name: str, text: str) -> str:
    if len(text) <= LONGEST_ANNOTATION:
        return text
    if name in _COMMANDS:
        return "# left out: the command is too long"
    return text[: LONGEST_ANNOTATION - 1] + "…"
