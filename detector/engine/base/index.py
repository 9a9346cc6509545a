"""One-to-many look-ups. They are rebuilt on restore, never stored."""

from collections.abc import Collection, Set

_NONE: frozenset[str] = frozenset()
_FEW = 32  # going through so many costs no more than a set's upkeep


class Index(dict[str, set[str]]):
    """A set of members for each key. The sets have no order: sort before order can reach an alert."""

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


class CompactIndex:
    """An `Index` for very many keys, most of which have few members. A set of five takes nine times a tuple's room."""

    def __init__(self) -> None:
        self._members: dict[str, tuple[str, ...] | set[str]] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._members

    def add(self, key: str, member: str) -> None:
        members = self._members.get(key)
        if members is None:
            self._members[key] = (member,)
        elif isinstance(members, set):
            members.add(member)
        elif member not in members:
            self._members[key] = (*members, member) if len(members) < _FEW else {*members, member}

    def remove(self, key: str, member: str) -> None:
        members = self._members.get(key, ())
        if isinstance(members, set):
            members.discard(member)
        else:
            try:
                at = members.index(member)
            except ValueError:
                return
            members = self._members[key] = members[:at] + members[at + 1 :]
        if not members:
            del self._members[key]

    def of(self, key: str) -> Set[str]:
        members = self._members.get(key, _NONE)
        return frozenset(members) if isinstance(members, tuple) else members

    def view(self, key: str) -> Collection[str]:
        """Returns the members as they are stored, which spares making a set of them."""
        return self._members.get(key, ())

    def count(self, key: str) -> int:
        return len(self._members.get(key, ()))
