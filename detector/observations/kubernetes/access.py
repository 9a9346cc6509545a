"""Reads what roles allow, and to which ServiceAccounts. The names of people and of their groups are left out."""

from collections.abc import Iterable

from detector.observations.kubernetes.meta import NAME_LIMIT
from detector.observations.kubernetes.paths import maps_at, text_at, texts_at
from detector.observations.tracking import Content

PERMISSION = "permission"  # the aspect of a role's fields
ACCOUNT = "account"  # and of a binding's
ANY = "*"
_MOST_IN_A_RULE = 64  # of its groups, and of its resources: each pair of them is a field
_AS_A_USER = "system:serviceaccount:"
_AS_A_GROUP = "system:serviceaccounts:"
_EVERY_ACCOUNT = ("system:serviceaccounts", "system:authenticated")


def permissions(role: Content) -> dict[str, str]:
    """Returns the verbs that a role allows on each resource."""
    verbs: dict[str, set[str]] = {}
    for rule in maps_at(role, "rules.*"):
        groups, plurals = (texts_at(rule, path)[:_MOST_IN_A_RULE] for path in ("apiGroups.*", "resources.*"))
        resources = [f"{plural}.{group}".rstrip(".") for group in groups for plural in plurals]
        names = texts_at(rule, "resourceNames.*")
        limit = f" (of {', '.join(sorted(names))})" if names else ""
        allowed = {verb + limit for verb in texts_at(rule, "verbs.*")}
        for resource in (*resources, *texts_at(rule, "nonResourceURLs.*")):
            verbs.setdefault(resource, set()).update(allowed)
    return {f"{PERMISSION} for {resource}": ", ".join(sorted(allowed)) for resource, allowed in verbs.items()}


def bound_accounts(binding: Content) -> dict[str, str]:
    accounts = accounts_among(maps_at(binding, "subjects.*"), text_at(binding, "metadata.namespace"))
    return {f"{ACCOUNT} {account}": "" for account in accounts}


def accounts_among(subjects: Iterable[Content], namespace: str) -> tuple[str, ...]:
    """Returns the ServiceAccounts among a binding's subjects, as `namespace/name`, where either may be `*`."""
    return tuple(sorted({account[:NAME_LIMIT] for each in subjects if (account := _account(each, namespace))}))


def _account(subject: Content, namespace: str) -> str:
    kind, name = text_at(subject, "kind"), text_at(subject, "name")
    if kind == "ServiceAccount":
        return f"{text_at(subject, 'namespace') or namespace}/{name}"
    if kind == "User" and name.startswith(_AS_A_USER):
        return name.removeprefix(_AS_A_USER).replace(":", "/", 1)
    if kind == "Group" and name.startswith(_AS_A_GROUP):
        return f"{name.removeprefix(_AS_A_GROUP)}/{ANY}"
    return f"{ANY}/{ANY}" if kind == "Group" and name in _EVERY_ACCOUNT else ""
