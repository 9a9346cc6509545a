"""Finds the objects that a question names, and those that they own."""

import difflib
from collections.abc import Iterator, Set
from itertools import chain

from detector.engine.base.keys import Key, key_of, kind_of, name_of, namespace_of, subject_key, title
from detector.engine.explanation.model import Question
from detector.engine.model.cluster import Cluster
from detector.engine.output import Subject
from detector.observations import kinds

_MOST_NAMES_COMPARED = 5000  # difflib takes some tens of microseconds for each


def keys_named(cluster: Cluster, question: Question, absent: Set[Key] = frozenset()) -> list[Key]:
    """Returns the objects that the question may mean, among those that are known and these that may not be there."""
    if question.kind.lower() == "cluster" and question.name == cluster.name:
        return [cluster.key]
    if kind_of(key := presumed_key(question)) == "Namespace":
        is_known = is_found(cluster, key) or any(each == key or namespace_of(each) == question.name for each in absent)
        return [key] if is_known else []
    suffix = f"/{question.name}"
    namesakes = {key for key in chain(cluster.objects.rows, absent) if key.endswith(suffix)}
    return sorted(key for key in namesakes if _is_of_kind_asked(key, question))


def is_found(cluster: Cluster, key: Key) -> bool:
    if key == cluster.key or key in cluster.objects.rows:
        return True
    # A paste, or a watcher with only a Role, shows what is in a namespace but not the namespace itself.
    return kind_of(key) == "Namespace" and any(namespace_of(each) == name_of(key) for each in cluster.objects.rows)


def is_named(subject: Subject, question: Question) -> bool:
    return subject.name == question.name and _is_of_kind_asked(subject_key(subject), question)


def presumed_key(question: Question) -> Key:
    """Returns the key that an object which is not known would have."""
    row = kinds.by_word(question.kind)
    if row is None:
        return key_of(question.kind, question.namespace, question.name)
    return key_of(row.name, question.namespace if row.namespaced else "", question.name)


def near_misses(cluster: Cluster, question: Question) -> list[str]:
    """Returns the objects of the same name elsewhere or of another kind, else those of a similar name."""
    suffix = f"/{question.name}"
    if namesakes := sorted(key for key in cluster.objects.rows if key.endswith(suffix)):
        return [title(key) for key in namesakes]
    kind = kind_of(presumed_key(question))
    alike = sorted(key for key in cluster.objects.rows if key.startswith(f"{kind}/"))
    by_name = {name_of(key): key for key in alike[:_MOST_NAMES_COMPARED]}
    return [title(by_name[name]) for name in difflib.get_close_matches(question.name, by_name, cutoff=0.75)]


def family(cluster: Cluster, key: Key) -> Iterator[Key]:
    """Yields the object and all that it owns; for a namespace, all that is in it."""
    yield key
    is_namespace = kind_of(key) == "Namespace"
    namespace = name_of(key) if is_namespace else namespace_of(key)
    if not namespace:
        return
    for other in sorted(each for each in cluster.objects.rows if f"/{namespace}/" in each):
        if other != key and namespace_of(other) == namespace and (is_namespace or key in cluster.lineage(other)):
            yield other


def _is_of_kind_asked(key: Key, question: Question) -> bool:
    if question.namespace and namespace_of(key) not in ("", question.namespace):
        return False
    if row := kinds.by_word(question.kind):
        return kind_of(key) == row.name
    word, _, asked_group = question.kind.lower().partition(".")
    kind, _, group = kind_of(key).lower().partition(".")
    # The engine is never told a custom resource's plural, but nearly all are regular.
    is_spelled_so = word in (kind, f"{kind}s", f"{kind}es", f"{kind.removesuffix('y')}ies")
    return is_spelled_so and asked_group in ("", group)
