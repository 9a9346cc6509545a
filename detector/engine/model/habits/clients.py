"""Which workloads have failed and recovered with which Services. This finds a client whose address is in a Secret.

Such a tie is the loosest that the ranking knows. It can group an alert under a cause, and never holds one back.
"""

from collections.abc import Iterator

from detector.config.values import DAY
from detector.engine.base.index import Index
from detector.engine.base.keys import Key
from detector.engine.model.baselines import BaselineStore, Design

# By "workload|Service": for each outage of the Service, 1 if the workload failed with it, else 0. Outages are rare.
_TOGETHER = Design(table="joint-failures", length=8, idle=180 * DAY)
_SEVERAL_TIMES = 3  # twice can be chance in a large cluster


class Clients:
    def __init__(self, store: BaselineStore) -> None:
        self._together = store.open(_TOGETHER)
        self._services, self._clients = Index(), Index()  # each by the other
        for key in self._together.histories:
            self._index(*key.split("|", 1))

    def _index(self, client: Key, service: Key) -> None:
        self._services.add(client, service)
        self._clients.add(service, client)

    def learn(self, client: Key, service: Key, *, failed_with_it: bool) -> None:
        if self._together.learn_one(f"{client}|{service}", failed_with_it):
            self._index(client, service)

    def candidates_for(self, service: Key) -> list[Key]:
        """Returns the workloads that have failed with the Service at least once, of late."""
        known = list(self._clients.of(service))
        for client in known:
            if f"{client}|{service}" not in self._together.histories:  # it has been swept
                self._clients.remove(service, client)
                self._services.remove(client, service)
        return sorted(self._clients.of(service))

    def services_of(self, client: Key) -> Iterator[tuple[Key, int, int]]:
        """Yields each Service that the workload is probably a client of, and with how many of its outages it failed."""
        for service in sorted(self._services.of(client)):
            key = f"{client}|{service}"
            outages = self._together.values(key)
            if sum(outages) >= _SEVERAL_TIMES and self._together.typical(key) == 1:
                yield service, sum(outages), len(outages)
