"""What every Alertmanager peer should hold, and the peers themselves as they come and go."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Callable

from msgspec.structs import replace

from detector.config.alertmanager import AlertmanagerSettings
from detector.delivery import metrics
from detector.delivery.client import PeerAddress, PostError, discover
from detector.delivery.credentials import Credentials
from detector.delivery.notices import LIFETIME, Identity, Notice, incident_key
from detector.delivery.peer import RESOLUTIONS_KEPT, Peer
from detector.logs import ProblemLog

log = logging.getLogger(__name__)

REDISCOVER = 10.0  # a restarted peer has a new address, and should hear of every alert within its group_wait
_REDISCOVER_WITHOUT_PEERS = 1.0


class Outbox:
    def __init__(self, settings: AlertmanagerSettings, resend: float, before_post: Callable[[], None]) -> None:
        """Makes a peer for each URL. `before_post` is called before every post, and may still `forget` a cluster."""
        self.settings, self.before_post = settings, before_post
        self._resend = resend
        self.credentials = Credentials(settings)
        self.firing: dict[Identity, Notice] = {}
        # An acknowledgement may have muted these. The oldest is first.
        self.resolved: OrderedDict[Identity, Notice] = OrderedDict()
        # Until a URL's peers are discovered, a peer that never runs keeps what they will need.
        self._peers = {PeerAddress(url): self._peer(PeerAddress(url)) for url in settings.urls}

    @property
    def queued(self) -> int:
        return sum(peer.queued for peer in self._peers.values())

    @property
    def addresses(self) -> list[PeerAddress]:
        return list(self._peers)

    def put(self, identity: Identity, notice: Notice) -> None:
        if notice.resolved:
            self.firing.pop(identity, None)
            self.remember(identity, notice)
        else:
            self.resolved.pop(identity, None)
            self.firing[identity] = notice
        for peer in self._peers.values():
            peer.offer(identity, notice)

    def amend(self, identity: Identity, notice: Notice) -> None:
        """Updates a firing alert without a post. The peers get it with their next repeat."""
        self.firing[identity] = notice

    def remember(self, identity: Identity, resolution: Notice) -> None:
        """Keeps a resolution, which `resolve_again` may have to send."""
        self.resolved[identity] = resolution
        self.resolved.move_to_end(identity)
        if len(self.resolved) > RESOLUTIONS_KEPT:
            self.resolved.popitem(last=False)

    def resolve_again(self, is_meant: Callable[[Notice], bool]) -> None:
        """Sends the remembered resolutions that are meant once more."""
        for identity, notice in self.resolved.items():
            if is_meant(notice):
                for peer in self._peers.values():
                    peer.offer(identity, replace(notice, issued=time.time()))

    def drop_old_resolutions(self) -> None:
        """Drops the resolutions that are no longer news, of incidents that are over."""
        going_on = {incident_key(notice.labels) for notice in self.firing.values()}
        last_news = {incident_key(notice.labels): notice.issued for notice in self.resolved.values()}
        over = {key for key, issued in last_news.items() if issued < time.time() - LIFETIME} - going_on
        for identity in [identity for identity, notice in self.resolved.items() if incident_key(notice.labels) in over]:
            del self.resolved[identity]

    def forget(self, cluster: str) -> None:
        for notices in (self.firing, self.resolved):
            for identity in [identity for identity in notices if ("cluster", cluster) in identity]:
                del notices[identity]
        for peer in self._peers.values():
            peer.forget(cluster)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for endpoint, peer in self._peers.items():
                tasks.create_task(self._follow_dns(endpoint.url) if self.settings.discover_peers else peer.run())

    def _peer(self, endpoint: PeerAddress) -> Peer:
        return Peer(endpoint, self.credentials, self.firing, self._resend, self.before_post)

    async def _follow_dns(self, url: str) -> None:
        running: dict[PeerAddress, asyncio.Task[None]] = {}
        problem = ProblemLog(log, "cannot find Alertmanager's peers", url=url)
        async with asyncio.TaskGroup() as tasks:
            while True:
                try:
                    found = await discover(url)
                except PostError as error:  # DNS fails when a cluster does: keep the peers we know
                    problem.report(str(error))
                    if not running:
                        metrics.PEER_UP.labels(url).set(0)
                else:
                    if problem.reason and not running:
                        metrics.PEER_UP.remove(url)
                    problem.clear()
                    for endpoint, peer in self._add_peers(url, found - running.keys()).items():
                        running[endpoint] = tasks.create_task(peer.run())
                    for endpoint in running.keys() - found:
                        running.pop(endpoint).cancel()
                        del self._peers[endpoint]
                await asyncio.sleep(REDISCOVER if running else _REDISCOVER_WITHOUT_PEERS)

    def _add_peers(self, url: str, endpoints: set[PeerAddress]) -> dict[PeerAddress, Peer]:
        added = {endpoint: self._peer(endpoint) for endpoint in endpoints}
        if stand_in := self._peers.pop(PeerAddress(url), None):
            for peer in added.values():
                peer.inherit(stand_in)
        self._peers.update(added)
        return added
