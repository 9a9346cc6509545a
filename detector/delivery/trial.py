"""`detector alert test`: harmless alerts along the whole route."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping

from msgspec.structs import replace

from detector.config.settings import Settings
from detector.config.values import MINUTE
from detector.delivery.client import Client, PeerAddress, PostError, discover, new_session
from detector.delivery.credentials import Credentials
from detector.delivery.notices import Notice
from detector.delivery.own_alerts import own_alert
from detector.engine.base.keys import key_of
from detector.engine.text.labels import root_labels

LIFETIME = 3 * MINUTE  # well past Alertmanager's usual group_wait


async def send_test_alerts(
    settings: Settings, namespaces: Mapping[str, Mapping[str, str]], severity: str
) -> AsyncIterator[tuple[str, str]]:
    """Sends one alert for each namespace, where "" is none, with the labels that are copied from it.

    Yields each peer, with what went wrong if anything did.
    """
    cluster, now = settings.cluster or "default", time.time()
    notices = []
    for namespace, copied in namespaces.items():
        summary = f"A test alert {f'in namespace {namespace}' if namespace else 'with no namespace'}: nothing is wrong"
        alert = own_alert(settings, "DetectorTest", cluster, severity, summary, namespace)
        if namespace:
            root = root_labels(key_of("Deployment", namespace, "detector-test"))
            alert = replace(alert, labels={**root, **alert.labels, **copied})
        notices.append(Notice.of(alert, settings, now, LIFETIME))
    credentials = Credentials(settings.alertmanager)

    async def post(endpoint: PeerAddress) -> tuple[str, str]:
        try:
            await Client(endpoint, credentials, session).post(notices)
        except PostError as error:
            return str(endpoint), str(error)
        return str(endpoint), ""

    async with new_session() as session:
        for url in settings.alertmanager.urls:
            try:
                endpoints = await discover(url) if settings.alertmanager.discover_peers else {PeerAddress(url)}
            except PostError as error:
                yield url, str(error)
                continue
            for outcome in sorted(await asyncio.gather(*map(post, endpoints))):
                yield outcome
