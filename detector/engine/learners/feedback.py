"""What people have said was expected, in an annotation on a workload, namespace or node.

    event-detector/expected.EventRateAnomaly: "Synced=420, Killing=90 until 2030-01-31"

Each entry gives a name, such as an event's reason, and the size that was expected. Up to twice that size is no
anomaly, and a larger one still is. The annotation is all the state there is: it reaches the engine in the stream, so a
replay is exact.
"""

import re
from collections.abc import Iterator, Sequence

from detector.engine.base import words
from detector.engine.base.findings import AlertType
from detector.engine.base.keys import kind_of, namespace_key, subject_of, title
from detector.engine.evaluation.marks import EXPECTED, Expectation, entries
from detector.engine.learned import Expected
from detector.engine.learners.stories import Story
from detector.engine.model.cluster import Cluster

ALLOWANCE = 2  # the next time is never quite the same size

_LONGEST_NAME = 128
_LONGEST_DETAIL = 1000  # a notification has little room
_LONGEST_COMMAND = 540  # `words.kubectl` cuts an argument that is longer
_STANDS_FOR_THE_CLUSTER = namespace_key("kube-system")


def _plain(name: str) -> str:
    """Returns the name in the characters that an annotation's entry allows. An event's reason may hold anything."""
    return re.sub(r"[^\w.-]", "_", name[:_LONGEST_NAME], flags=re.ASCII) or "_"


class Feedback:
    """Reads and suggests the `expected.` annotation of one learned alert."""

    def __init__(self, cluster: Cluster, alert: AlertType) -> None:
        self._cluster, self._annotation = cluster, EXPECTED + alert.name

    def allowed(self, name: str, *keys: str) -> int:
        """Returns the size up to which the name is expected of any of these objects; 0 if nothing has been said."""
        return ALLOWANCE * max((entry.size for _, entry in self._said_of(name, keys)), default=0)

    def _said_of(self, name: str, keys: Sequence[str]) -> Iterator[tuple[str, Expectation]]:
        for holder in (holder for key in keys for holder in self._holders(key)):
            yield from ((holder, entry) for entry in self._in_force(holder) if entry.name == _plain(name))

    def with_advice(self, story: Story) -> Story:
        """Ends the finding's remark with the command. What comes before is cut if need be, and a command never."""
        story.advice = f"If this was expected, add it to the annotation {self._annotation}."
        if command := self._command(story):
            story.advice = f"If this was expected, say so with this command, which writes: `{command}`."
        remark = words.brief(story.finding.remark, _LONGEST_DETAIL - len(story.advice) - 1)
        story.finding.remark = f"{remark} {story.advice}"
        return story

    def expected(self, story: Story) -> Expected | None:
        """Returns the command as it would be now, and what has been said. None for an earlier release's alert."""
        if not story.sizes:
            return None
        (name, size), *_ = story.sizes.items()
        for holder, entry in self._said_of(name, story.speakers):
            if size <= (allowed := ALLOWANCE * entry.size):
                said = f"Marked as expected: {title(holder)} has {entry}, so up to {allowed} is no anomaly."
                return Expected("", story.advice, said)
        return Expected(self._command(story), story.advice, "")

    def _command(self, story: Story) -> str:
        """Returns the command that marks the sizes as expected and keeps the other entries; "" if it is too long."""
        holders = self._holders(story.speakers[0])
        holder = next((each for each in holders if self._exists(each)), holders[-1])
        said = {entry.name: entry for entry in self._in_force(holder)}
        for name, size in story.sizes.items():
            said[_plain(name)] = Expectation(_plain(name), max(1, size))
        subject = subject_of(holder)
        command = words.kubectl(
            "annotate",
            "--overwrite",
            f"{kind_of(holder).lower()}/{subject.name}",
            f"{self._annotation}={','.join(map(str, said.values()))}",
            namespace="" if kind_of(holder) == "Namespace" else subject.namespace,
        )
        return command if len(command) <= _LONGEST_COMMAND else ""

    def _holders(self, key: str) -> list[str]:
        """Returns the objects whose annotation speaks for this one, the narrowest first."""
        if kind_of(key) in ("Node", "Namespace"):
            return [key]
        namespace = subject_of(key).namespace
        wider = namespace_key(namespace) if namespace else _STANDS_FOR_THE_CLUSTER
        return [wider] if key == self._cluster.key else [key, wider]

    def _exists(self, key: str) -> bool:
        """Returns whether the object is watched and exists.

        An annotation on an object that is not watched would never be seen.
        """
        known = self._cluster.objects.get(key)
        return known is not None and known.state is not None and known.gone is None

    def _in_force(self, key: str) -> list[Expectation]:
        value = annotations_of(self._cluster, key).get(self._annotation, "")
        return [entry for _, entry in entries(value) if entry and self._cluster.now < entry.ends]


def annotations_of(cluster: Cluster, key: str) -> dict[str, str]:
    known = cluster.objects.get(key)
    if known is None or known.state is None:
        return {}
    return known.state.annotations or {}


def said_of(cluster: Cluster, key: str, alert: AlertType) -> Iterator[str]:
    """Yields a sentence for each entry of the object's annotation, to show how it was understood."""
    for text, entry in entries(annotations_of(cluster, key).get(EXPECTED + alert.name, "")):
        if entry is None:
            yield f'The feedback "{words.brief(text)}" cannot be read: write NAME=SIZE or NAME=SIZE until YYYY-MM-DD.'
        elif cluster.now >= entry.ends:
            yield f'The feedback "{entry}" has run out.'
        else:
            yield f'The feedback "{entry}" is in force: up to {ALLOWANCE * entry.size} is no anomaly.'
