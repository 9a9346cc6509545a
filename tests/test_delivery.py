"""Delivery to a real Alertmanager."""

import asyncio
import contextlib
import socket
import subprocess

import pytest
import trustme
import yaml

from detector.delivery import Delivery
from detector.delivery.storms import CLUSTER_LIMIT, INCIDENT_LIMIT
from detector.delivery.timing import DEFAULT_TIMING, Timing
from detector.engine.output import Alert
from detector.errors import DetectorError
from detector.observations import wire
from detector.observations.facts import Container, Exit
from detector.service import replay
from tests.scenario import MINUTE, ROOT, Scenario, settings_of
from tests.services.alertmanager import Alertmanager, prompt_config
from tests.services.programs import free_port, program, wait_until

pytestmark = pytest.mark.services

EXAMPLE = ROOT / "examples" / "alertmanager.yaml"
BCRYPT_OF_OPEN_SESAME = "$2b$04$V/IV9CD5PsKduBTL.EjHoulcfXAeogua/hv4QEmZfCf8V.SrmES0O"


def alert(name="web", incident="one", ends_at=None, **more):
    labels = {"alertname": "Trouble", "severity": "warning", "cluster": "lab", "name": name, "incident": incident}
    return Alert(labels, {"summary": "trouble"}, 1.0, ends_at, **more)


@contextlib.asynccontextmanager
async def delivering(*urls, timing=DEFAULT_TIMING, **section):
    delivery = Delivery(settings_of(alertmanager={"urls": list(urls), **section}), timing=timing)
    running = asyncio.create_task(delivery.run())
    try:
        yield delivery.mirror("lab")
    finally:
        running.cancel()
        await asyncio.wait([running])


async def until(condition, what):
    return await asyncio.to_thread(wait_until, condition, what, 60)


async def test_every_peer_is_told_and_a_hung_one_holds_up_no_other(alertmanager, webhook, tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as hung,
        Alertmanager(tmp_path / "second", prompt_config(webhook.url)) as second,
    ):
        urls = f"http://127.0.0.1:{hung.getsockname()[1]}", alertmanager.url, second.url
        async with delivering(*urls, alertNamePrefix="Event") as mirror:
            mirror.update([alert(), alert("muted", shadow=True)])
            for server in (alertmanager, second):
                (held,) = await until(server.alerts, "the alert")
                assert held["labels"]["alertname"] == "EventTrouble"
            mirror.update([alert(ends_at=2.0)])
            await until(lambda: not alertmanager.alerts() + second.alerts(), "the resolution")


async def test_firing_alerts_are_sent_again_and_so_outlast_a_restart(alertmanager):
    async with delivering(alertmanager.url, timing=Timing(resend=0.3)) as mirror:
        mirror.update([alert()])
        await until(alertmanager.alerts, "the alert")
        alertmanager.stop()
        alertmanager.start()
        await until(alertmanager.alerts, "the alert again")


async def test_peers_are_found_through_dns(alertmanager):
    async with delivering(alertmanager.url.replace("127.0.0.1", "localhost"), discoverPeers=True) as mirror:
        mirror.update([alert()])
        assert await until(alertmanager.alerts, "the alert")


async def test_a_storm_of_unrelated_alerts_is_capped_and_its_true_size_is_told(alertmanager):
    async with delivering(alertmanager.url) as mirror:
        mirror.update([alert(f"web-{number}", f"incident-{number}") for number in range(5000)])
        (storm,) = await until(lambda: alertmanager.alerts(alertname="DetectorAlertStorm"), "the storm's alert")
        assert "5000 alerts in 5000 incidents" in storm["annotations"]["summary"]
        assert len(alertmanager.alerts(alertname="Trouble")) == CLUSTER_LIMIT


@pytest.mark.parametrize(
    ("trust", "password", "outcome"),
    [(True, "open sesame", "accepted 2 alerts"), (True, "wrong", "HTTP 401"), (False, "open sesame", "not trusted")],
)
def test_tls_and_basic_authentication(tmp_path, webhook, start_detector, trust, password, outcome):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem := tmp_path / "server.pem")
    web = {
        "tls_server_config": {"cert_file": str(pem), "key_file": str(pem)},
        "basic_auth_users": {"ali": BCRYPT_OF_OPEN_SESAME},
    }
    with Alertmanager(tmp_path / "secure", prompt_config(webhook.url), web=web) as server:
        section = {
            "basicAuth": {"username": "ali", "password": password},
            "tls": {"caFile": tmp_path / "ca.pem"} if trust else {},
        }
        trial = start_detector("alert", "test", "--alertmanager", server.url, config={"alertmanager": section})
        assert trial.wait() == (0 if "accepted" in outcome else 2)
        assert outcome in trial.stdout + trial.stderr
        if "accepted" in outcome:
            wait_until(lambda: len(webhook.alerts()) >= 2, "both test alerts")
            assert {each["labels"].get("namespace") for each in webhook.alerts()} == {"detector-test", None}


async def test_a_bearer_token_is_read_anew_for_each_post(tmp_path):
    """Alertmanager leaves bearer tokens to a proxy in front of it, so this listens in that proxy's place."""
    from aiohttp import web
    from aiohttp.test_utils import RawTestServer

    seen = []

    async def note(request):
        seen.append(request.headers["Authorization"])
        return web.Response()

    (token := tmp_path / "token").write_text("first\n")
    async with RawTestServer(note) as proxy, delivering(str(proxy.make_url("")), bearerTokenFile=str(token)) as mirror:
        await until(lambda: "Bearer first" in seen, "the first token")
        token.write_text("second\n")
        mirror.update([alert()])
        await until(lambda: "Bearer second" in seen, "the second token")


async def test_an_unreachable_alertmanager_fails_a_replay():
    settings = settings_of(listen="127.0.0.1:0", alertmanager={"urls": [f"http://127.0.0.1:{free_port()}"]})
    with pytest.raises(DetectorError, match="has not accepted"):
        await replay.replay(settings, ROOT / "examples" / "drill.jsonl.gz", speed=None, stay=False, peer_timeout=0.1)


@pytest.mark.parametrize(
    ("severity", "root_scope", "receiver"),
    [
        ("critical", "workload", "pager"),
        ("warning", "workload", "pager"),
        ("warning", "platform", "platform"),
        ("info", "workload", "no-page"),
        ("info", "platform", "no-page"),
    ],
)
def test_the_example_configuration_does_not_page_on_info(severity, root_scope, receiver):
    subprocess.run([program("amtool"), "check-config", EXAMPLE], check=True, capture_output=True)
    labels = "source=event-detector", f"severity={severity}", f"root_scope={root_scope}"
    routed = subprocess.check_output(
        [program("amtool"), "config", "routes", "test", f"--config.file={EXAMPLE}", *labels]
    )
    assert routed.decode().strip() == receiver


def test_a_node_failure_under_a_thousand_pods_is_one_group_and_a_crash_loop_another(tmp_path, webhook, start_detector):
    lab = Scenario()
    workloads = [lab.deployment(f"web-{number}") for number in range(1000)]
    pods = [lab.pod(f"{owner.name}-x", owner=owner, node="node-b") for _, owner in workloads]
    crashing = lab.pod("unrelated")
    lab.node("node-b", ready=False)
    for pod, (deployment, _) in zip(pods, workloads, strict=True):
        lab.terminate(pod, ready=False)
        lab.change(deployment, ready=0, conditions=(lab.condition("Available", False),))
    backing_off = Container(
        "main", "", "waiting", False, 4, None, "CrashLoopBackOff", "", Exit(1, "Error", "", lab.now, lab.now)
    )
    lab.change(crashing, ready=False, containers=(backing_off,))
    lab.wait(6 * MINUTE)
    (recording := tmp_path / "storm.jsonl").write_bytes(b"\n".join(map(wire.encode, lab.stream)))

    config = yaml.safe_load(EXAMPLE.read_text())
    config["route"]["routes"][0] |= {"group_wait": "1s", "group_interval": "1s"}
    config["route"]["routes"][0]["routes"] = []  # one receiver for all, so that groups can be counted
    config["receivers"][-1]["webhook_configs"][0]["url"] = webhook.url
    with Alertmanager(tmp_path / "example", config) as server:
        assert start_detector("run", "--replay", recording, "--alertmanager", server.url).wait() == 0
        webhook.wait_for("firing", alertname="PodCrashLooping")
        webhook.wait_for("firing", alertname="WorkloadUnavailable")
        (node,) = server.alerts(alertname="NodeNotReady")
        assert len(server.alerts()) <= INCIDENT_LIMIT + 1
    assert len({notification["groupKey"] for notification in webhook.notifications}) == 2
    assert "2001 alerts" in node["annotations"]["storm"]
    assert "and 994 more are down" in node["annotations"]["impact"]
