"""`detector ack`, from the command through the web server and delivery to a real Alertmanager and its webhook."""

import asyncio
import contextlib
import json
import time
from datetime import datetime

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from detector.cli import main
from detector.delivery import Delivery
from detector.delivery.acknowledgement import OUTAGE_ALERTS, TERM
from detector.delivery.client import Client, PeerAddress, new_session
from detector.delivery.credentials import Credentials
from detector.delivery.notices import LIFETIME
from detector.delivery.silence_api import SilenceApi
from detector.delivery.timing import Timing
from detector.engine.catalogue import ALERT_TYPES
from detector.engine_thread import run_in_engine_thread
from detector.service.shard import Shard
from detector.web.access import Access
from detector.web.latest import Pacing
from detector.web.server import serving
from tests.engine.incidents.faults import App
from tests.engine.incidents.test_worsening import Wide
from tests.scenario import HOUR, MINUTE, Scenario, settings_of
from tests.service.rig import Memory
from tests.services.alertmanager import Alertmanager, prompt_config
from tests.services.programs import free_port, wait_until
from tests.web.network import call

pytestmark = pytest.mark.services


class Desk:
    """A detector in this process, on a cluster in virtual time. It checks the silences only when it is told to."""

    def __init__(self, directory, *urls):
        self.lab, self._store, self._fed = Scenario(), Memory(), 0
        self.wall = 0.0
        self.password_file = directory / "ack-password"
        self.password_file.write_text("open sesame\n")
        self.address = f"127.0.0.1:{free_port()}"
        self.config = {"alertmanager": {"urls": list(urls)}, "view": {"ackPasswordFile": str(self.password_file)}}

    @contextlib.asynccontextmanager
    async def running(self):
        settings = settings_of(listen=self.address, cluster="lab", **self.config)
        self.delivery = delivery = Delivery(settings, timing=Timing(clock=lambda: self.wall, check_silences=HOUR))
        self._shard = shard = Shard(settings, delivery, "test", live=False)
        await shard.restore(self._store)
        delivering = asyncio.create_task(delivery.run())
        options = {"access": Access(settings), "pacing": Pacing(patience=60, reuse=0), "silencer": delivery.silences}
        try:
            async with serving(settings.listen, bool, lambda: shard.engines, **options):
                await self.wait(1)
                yield self
        finally:
            delivering.cancel()
            await asyncio.wait([delivering])

    async def wait(self, seconds):
        self.lab.wait(seconds)
        batch, self._fed = self.lab.stream[self._fed :], len(self.lab.stream)
        await run_in_engine_thread(lambda: self._shard.feed(map(replace, batch)))
        await self._shard.settle(save=True)
        await self.delivery.flush(timeout=2)

    async def check(self):
        await self.delivery.silences.check()

    async def ack(self, *arguments, password=True):
        env = {"DETECTOR_VIEW_ACK_PASSWORD_FILE": str(self.password_file)} if password else {}
        command = ["ack", *arguments, "--url", f"http://{self.address}"]
        return await asyncio.to_thread(CliRunner().invoke, main, command, env=env, catch_exceptions=False)

    async def acknowledge(self, *arguments, id=None):
        result = await self.ack(id or self.id, "-m", "on it", "--by", "ana", *arguments)
        assert result.exit_code == 0, result.stderr
        return result

    async def call(self, path, **options):
        return await asyncio.to_thread(call, self.address, path, **options)

    async def incident(self):
        (incident,) = json.loads((await self.call("/api/v1/incidents")).text)["incidents"]
        return incident

    @property
    def id(self):
        (incident,) = self.lab.engine.incidents()
        return incident.id


async def until(condition, what):
    return await asyncio.to_thread(wait_until, condition, what, 30)


async def flushes(alertmanager, webhook):
    """Returns once Alertmanager has flushed every group at least once more."""
    for _ in range(2):
        marker = {"cluster": "elsewhere", "incident": str(time.time())}
        alertmanager.post({"labels": marker})
        await until(lambda marker=marker: webhook.alerts(**marker), "a first notification")
        alertmanager.post({"labels": {**marker, "name": "second"}})
        await until(lambda marker=marker: webhook.alerts(**marker, name="second"), "the group's next flush")


@pytest.fixture
def alertmanager(tmp_path, webhook):
    """It repeats each notification every second, so that an alert that is not silenced shows at once."""
    config = prompt_config(webhook.url, repeat_interval="1s", group_interval="300ms")
    with Alertmanager(tmp_path / "alertmanager", config) as server:
        yield server


@pytest.fixture
def desk(tmp_path, alertmanager):
    return Desk(tmp_path, alertmanager.url)


def states(alertmanager, **labels):
    return {alert["status"]["state"] for alert in alertmanager.alerts(cluster="lab", **labels)}


def two_teams_lose_a_node(lab):
    apps = [App(lab, "web", namespace, nodes=("node-b", "node-b")) for namespace in ("shop", "bank")]
    lab.wait(10 * MINUTE)
    lab.node("node-b", ready=False)
    for app in apps:
        app.fail()
    lab.wait(6 * MINUTE)
    return apps


async def test_it_shows_and_ends_with_its_incident_and_resolved_gets_through(desk, alertmanager, webhook):
    desk.lab.node("node-b", ready=False)
    desk.lab.wait(3 * MINUTE)
    async with desk.running():
        await until(lambda: webhook.alerts("firing"), "the page")
        assert (await desk.acknowledge()).stdout.startswith(f"Acknowledged incident {desk.id} in cluster lab: Node")
        assert states(alertmanager) == {"suppressed"}
        incident = await desk.incident()
        (shown,) = incident["silences"]
        assert incident["silenced"]
        assert shown.items() >= {"acknowledgement": True, "by": "ana", "comment": "on it", "endedAt": None}.items()
        assert "· acknowledged by ana" in (await desk.call("/")).text

        desk.lab.node("node-b")
        await desk.wait(10 * MINUTE)
        await flushes(alertmanager, webhook)
        assert not webhook.alerts("resolved"), "Alertmanager has dropped it, as it does under any silence"
        await desk.check()
        await until(lambda: webhook.alerts("resolved", incident=desk.id), "resolved")
        assert not alertmanager.silences()
        await desk.wait(1)
    async with desk.running():
        (shown,) = (await desk.incident())["silences"]
        assert shown["by"] == "ana" and shown["endedAt"]


async def test_it_is_extended_after_a_restart_and_would_run_out_before_the_alerts(desk, alertmanager):
    def time_left():
        (silence,) = alertmanager.silences()
        return datetime.fromisoformat(silence["endsAt"]).timestamp() - time.time()

    desk.lab.node("node-b", ready=False)
    desk.lab.wait(3 * MINUTE)
    async with desk.running():
        await desk.acknowledge()
    assert time_left() <= TERM < LIFETIME
    (silence,) = alertmanager.silences()
    async with silence_api(desk, alertmanager) as api:
        await api.extend(*await api.active(), term=MINUTE)  # as if time had passed
    async with desk.running():
        await desk.check()
        assert time_left() > TERM - MINUTE
        assert [each["id"] for each in alertmanager.silences()] == [silence["id"]]


async def test_one_that_could_not_be_extended_is_no_longer_shown(desk, alertmanager):
    desk.lab.node("node-b", ready=False)
    desk.lab.wait(3 * MINUTE)
    async with desk.running():
        await desk.acknowledge()
        alertmanager.stop()
        for seconds, is_shown in ((MINUTE, True), (TERM + MINUTE, False)):
            desk.wall = seconds
            await desk.check()
            assert (await desk.incident())["silenced"] == is_shown


@contextlib.asynccontextmanager
async def silence_api(desk, alertmanager):
    async with new_session() as session:
        credentials = Credentials(settings_of(**desk.config).alertmanager)
        yield SilenceApi(Client(PeerAddress(alertmanager.url), credentials, session), "it")


async def test_an_extension_does_not_bring_back_what_has_just_been_taken_back(desk, alertmanager):
    alertmanager.silence(incident="one")
    async with silence_api(desk, alertmanager) as api:
        (silence,) = await api.active()
        await api.expire(silence.id)
        await api.extend(silence, TERM)
    assert not alertmanager.silences()


async def test_a_detector_without_the_cluster_neither_extends_nor_ends_it(desk, alertmanager, tmp_path):
    other = Desk(tmp_path, alertmanager.url)
    other.lab.node("node-a", ready=False)
    other.lab.wait(3 * MINUTE)
    desk.lab.node("node-b", ready=False)
    desk.lab.wait(3 * MINUTE)
    async with desk.running(), other.running(), silence_api(desk, alertmanager) as api:
        await desk.acknowledge()
        await api.extend(*await api.active(), term=MINUTE)
        before = alertmanager.silences()
        await other.check()
        assert alertmanager.silences() == before


@pytest.mark.parametrize(
    ("namespace", "minutes", "news"),
    [
        ("shop", 25, {"alertname": "PodCrashLooping"}),  # under a new id
        ("shop", 6, {"alertname": "EventWorkloadUnavailable"}),  # a first outage, under the same id
        ("kube-system", 6, {"severity": "critical"}),  # a higher severity, under the same id
    ],
)
async def test_a_worsening_pages(desk, alertmanager, webhook, namespace, minutes, news):
    if news.get("alertname", "").startswith("Event"):
        desk.config["alertmanager"]["alertNamePrefix"] = "Event"
    app = Wide(desk.lab, 10, namespace=namespace)
    app.lose([0])
    desk.lab.wait(minutes * MINUTE)
    async with desk.running():
        first = desk.id
        await desk.acknowledge()
        await flushes(alertmanager, webhook)
        webhook.notifications.clear()
        app.lose(range(1, 10))
        await desk.wait(5 * MINUTE)
        assert (desk.id != first) == (minutes > 15)
        await until(lambda: webhook.alerts("firing", incident=desk.id, **news), "the page, even before any check")
        await desk.check()
        assert (alertmanager.silences(), states(alertmanager)) == ([], {"active"})
        assert "acknowledged by" not in (await desk.call("/")).text
        if desk.id != first:
            late = await desk.ack(first, "-m", "from the old page")
            assert (late.exit_code, f"goes on as {desk.id}" in late.stderr) == (2, True)


def test_the_alerts_of_an_outage_exist():
    assert set(OUTAGE_ALERTS) <= ALERT_TYPES.keys()


async def test_one_team_acknowledges_its_own_alerts_and_takes_that_back(desk, alertmanager):
    two_teams_lose_a_node(desk.lab)
    async with desk.running():
        assert (await desk.acknowledge("-n", "shop")).stdout.startswith("Acknowledged 2 of the 5 alerts of incident")
        await desk.acknowledge("-n", "shop")  # in place of the first
        assert len(alertmanager.silences()) == 1
        assert states(alertmanager, namespace="shop") == {"suppressed"}
        assert states(alertmanager, namespace="bank") == states(alertmanager, kind="Node") == {"active"}
        assert "· partly acknowledged by ana" in (await desk.call("/")).text

        await desk.acknowledge("-l", "namespace=bank")
        assert (await desk.ack(desk.id, "--undo", "-n", "shop")).exit_code == 0
        assert (states(alertmanager, namespace="shop"), states(alertmanager, namespace="bank")) == (
            {"active"},
            {"suppressed"},
        )
        alertmanager.silence(incident=desk.id, namespace="shop")
        assert (await desk.ack(desk.id, "--undo")).exit_code == 0
        assert [silence["createdBy"] for silence in alertmanager.silences()] == ["test"], "that one is not ours to end"


async def test_a_team_that_recovered_first_hears_of_it_even_after_a_restart(tmp_path, webhook):
    config = prompt_config(webhook.url, group_by=["cluster", "incident", "namespace"], group_interval="300ms")
    with Alertmanager(tmp_path / "by-team", config) as alertmanager:
        desk = Desk(tmp_path, alertmanager.url)
        shop, bank = two_teams_lose_a_node(desk.lab)
        async with desk.running():
            await until(lambda: webhook.alerts("firing", namespace="shop"), "the page")
            await desk.acknowledge()
            shop.mend()
            await desk.wait(HOUR)
            await desk.check()
            await flushes(alertmanager, webhook)
        async with desk.running():
            assert len(alertmanager.silences()) == 1 and not webhook.alerts("resolved")
            desk.lab.node("node-b")
            bank.mend()
            await desk.wait(10 * MINUTE)
            await desk.check()
            for namespace in ("shop", "bank"):
                await until(lambda each=namespace: webhook.alerts("resolved", namespace=each), "resolved")


async def test_any_other_silence_shows_as_text_and_is_left_alone(desk, alertmanager):
    desk.lab.node("node-b", ready=False)
    desk.lab.wait(3 * MINUTE)
    async with desk.running(), silence_api(desk, alertmanager) as api:
        alertmanager.silence(cluster="another")
        await api.create(({"name": "name", "value": "node-.", "isRegex": True},), "<b>bo</b>", "<i>racks</i>", HOUR)
        await desk.check()
        (shown,) = (await desk.incident())["silences"]
        assert (shown["acknowledgement"], shown["scope"]) == (False, ['name=~"node-."'])
        page = (await desk.call("/")).text
        assert "· silenced by &lt;b&gt;bo" in page and "<i>racks" not in page
        desk.lab.node("node-b")
        await desk.wait(10 * MINUTE)
        await desk.check()
        assert len(alertmanager.silences()) == 2


@pytest.mark.parametrize("are_replicas", [True, False])
async def test_replicas_share_one_and_separate_alertmanagers_each_get_their_own(tmp_path, webhook, are_replicas):
    gossip = [f"127.0.0.1:{free_port()}" for _ in range(2)] if are_replicas else ["", ""]
    with contextlib.ExitStack() as stack:
        servers = [
            Alertmanager(tmp_path / str(number), prompt_config(webhook.url), gossip=(address, gossip[0]))
            for number, address in enumerate(gossip)
        ]
        down = f"http://127.0.0.1:{free_port()}"
        desk = Desk(tmp_path, down, *(stack.enter_context(server).url for server in servers))
        desk.lab.node("node-b", ready=False)
        desk.lab.wait(3 * MINUTE)
        async with desk.running():
            assert f"could not tell the Alertmanager at {down}: cannot connect" in (await desk.acknowledge()).stderr
            assert [states(server) for server in servers] == [{"suppressed"}] * 2
            assert len({silence["id"] for server in servers for silence in server.silences()}) == 2 - are_replicas
            assert len((await desk.incident())["silences"]) == 1
            assert (await desk.ack(desk.id, "--undo")).exit_code == 0
            assert [server.silences() for server in servers] == [[], []]


async def test_being_able_to_read_does_not_suffice(desk, alertmanager, tmp_path):
    (view := tmp_path / "view").write_text("reader")
    desk.config["view"]["passwordFile"] = str(view)
    desk.lab.node("node-b", ready=False)
    desk.lab.wait(3 * MINUTE)
    path, wish = f"/api/v1/incidents/{desk.id}/acknowledgement", '{"by": "ana", "comment": "on it"}'
    async with desk.running():
        assert (await desk.call("/api/v1/incidents")).status == 200
        assert "needs the password" in (await desk.ack(desk.id, "-m", "on it", password=False)).stderr
        # A browser adds a login to the request of any site's page, so not even the right password counts as one.
        for login in ("reader", "open sesame"):
            assert (await desk.call(path, body=wish, password=login)).status == 403
        for content, reason in (("reader", "that every reader has"), ("", "is empty")):
            desk.password_file.write_text(content)
            assert reason in (await desk.ack(desk.id, "-m", "on it")).stderr
        assert (await desk.call(path, body=wish, **{"Detector-Password": ""})).status == 403
    del desk.config["view"]
    desk.password_file.write_text("open sesame")
    async with desk.running():
        assert "acknowledging is off" in (await desk.ack(desk.id, "-m", "on it")).stderr
    assert not alertmanager.silences()


async def test_a_wrong_request_gets_one_clear_line_and_silences_nothing(desk, alertmanager):
    async def refusal(*arguments):
        result = await desk.ack(*arguments)
        assert (result.exit_code, len(result.stderr.splitlines())) == (2, 1), result.stderr
        return result.stderr

    two_teams_lose_a_node(desk.lab)
    id = desk.id
    async with desk.running():
        for arguments, cause in (
            (["0123456789", "-m", "x"], "no incident 0123456789 is known"),
            (["../\x1b[2J", "-m", "x"], "expected the id of an incident"),
            ([id], "--comment"),
            ([id, "-m", "x" * 501], "length <= 500"),
            ([id, "-m", "x", "--cluster", "other"], 'no cluster "other" is known'),
            ([id, "-m", "x", "-n", "shpo"], 'they have namespace="", namespace="bank", namespace="shop"'),
            ([id, "-m", "x", "-l", "team"], "expected NAME=VALUE"),
            ([id, "-m", "x", "-l", "incident=other"], "whose an alert is"),
            ([id, "-m", "x", "-n", "shop", "-l", "namespace=bank"], "given twice"),
            ([id, "--undo"], "has no acknowledgement"),
        ):
            assert cause in await refusal(*arguments)
        assert not alertmanager.silences()
        alertmanager.stop()
        assert "cannot connect" in await refusal(id, "-m", "x")
    desk.config["alertmanager"] = {}
    async with desk.running():
        assert "no alertmanager.urls" in await refusal(id, "-m", "x")
