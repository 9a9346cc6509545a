"""One-to-many look-ups. They are rebuilt on restore, never stored."""

from collections.abc import Set

_NONE: frozenset[str] = frozenset()


class Index(dict[str, set[str]]):
    """Its sets have no order: sort before order can reach an alert."""

    def add(self, key: str, member: str) -> None:
        members = self.get(key)
        if members is None:
            self[key] = {member}
        else:
            members.add(member)

    def remove(self, key: str, member: str) -> None:
        if (members := self.get(key)) is not None:
            members.discard(member)
            if not members:
                del self[key]

    def of(self, key: str) -> Set[str]:
        return self.get(key, _NONE)
