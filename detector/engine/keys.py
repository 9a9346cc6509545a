"""An object's key in the engine: `Kind/namespace/name`."""

from detector.engine.output import Subject


def key_of(kind: str, namespace: str, name: str) -> str:
    return f"{kind}/{namespace}/{name}"


def node_key(name: str) -> str:
    return f"Node//{name}"


def namespace_key(name: str) -> str:
    return f"Namespace//{name}"


def subject_of(key: str) -> Subject:
    kind, namespace, name = key.split("/", 2)
    return Subject(kind, name if kind == "Namespace" else namespace, name)


def kind_of(key: str) -> str:
    return key[: key.index("/")]


def title(key: str) -> str:
    """`Pod shop/web-0`, as a sentence would name it."""
    kind, namespace, name = key.split("/", 2)
    return f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}"
