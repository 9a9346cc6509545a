"""Decodes the kinds that are only tracked, and the addresses in ConfigMaps."""

from detector.observations import values
from detector.observations.facts import Address, Tracked, Variable
from detector.observations.kubernetes import paths
from detector.observations.kubernetes.meta import NAME_LIMIT, Metadata, Part
from detector.observations.sharing import shared
from detector.observations.tracking import Content

_MOST_KEYS_SEARCHED = 128


class TrackedSchema(Part, frozen=True):
    """The metadata of any object."""

    metadata: Metadata = Metadata()

    def fact(self, kind: str) -> Tracked:
        tracked = Tracked(*self.metadata.identity(), of=kind)
        if kind == "ServiceAccount":
            tracked.uid = ""  # that of the watcher's own account is the secret of its digests
        return tracked


def addresses_in(config_map: Content) -> dict[str, tuple[Address, ...]]:
    """Returns the hosts and ports in a ConfigMap, by key, as if each key were a variable."""
    entries = [(key[:NAME_LIMIT], text) for key, text in paths.matches(config_map, "data.*") if isinstance(text, str)]
    settings = {key.upper(): text for key, text in entries}
    found = {}
    for key, text in entries[:_MOST_KEYS_SEARCHED]:
        if addresses := values.addresses_in_variable(key, text):
            found[shared(key)] = shared(values.with_its_port(Variable(key, addresses=addresses), settings).addresses)
    return found
