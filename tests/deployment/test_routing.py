"""Who hears what: the chart's routes, those of its notes and the examples, on a real Alertmanager."""

import textwrap

import pytest
import yaml

from tests.deployment.alerts import EXAMPLES, alert, example_config
from tests.deployment.chart import CHART, HOOKS, MODES, PEER, PEOPLE, bundled_alertmanager, notes, of_kind, render
from tests.services.alertmanager import Alertmanager, prompt_config
from tests.services.programs import wait_until

pytestmark = pytest.mark.services

# As kube-prometheus-stack and OpenShift have them.
STOCK_INHIBIT_RULES = [
    {"source_matchers": [source], "target_matchers": [target], "equal": ["namespace", "alertname"]}
    for source, target in [("severity=critical", "severity=~warning|info"), ("severity=warning", "severity=info")]
]


def printed(text, first_line):
    """The YAML that the notes print from this line to the next empty one."""
    start = text.index(f"\n  {first_line}\n")
    return yaml.safe_load(textwrap.dedent(text[start:].partition("\n\n")[0]))


def to(webhook, hooks):
    return [{**hook, "url": hook["url"].replace("http://hooks.example.com", webhook.url)} for hook in hooks]


def inhibited(directory, webhook, rules):
    config = {**prompt_config(webhook.url), "inhibit_rules": rules}
    with Alertmanager(directory, config) as server:
        server.post(
            alert("NodeNotReady", "critical", cluster="east", name="east-1", incident="a"),
            alert("NodeNotReady", "warning", cluster="west", name="west-1", incident="b"),
            alert("WorkloadUnavailable", "critical", namespace="shop", name="api", incident="c"),
            alert("WorkloadUnavailable", "warning", namespace="shop", name="mailer", incident="d"),
            alert("DiskFilling", "critical", source="", name="from Prometheus, critical"),
            alert("DiskFilling", "warning", source="", name="from Prometheus, warning"),
        )

        def names():
            return {each["labels"]["name"] for each in server.alerts() if each["status"]["inhibitedBy"]}

        # It takes up alerts in order, so by then it has seen all that could inhibit.
        wait_until(lambda: "from Prometheus, warning" in names(), "the rules to be applied")
        return names() - {"from Prometheus, warning"}


def test_the_stock_inhibit_rules_mute_unrelated_alerts_and_ours_do_not(tmp_path, webhook):
    assert inhibited(tmp_path / "stock", webhook, STOCK_INHIBIT_RULES) == {"west-1", "mailer"}

    stack = yaml.safe_load((EXAMPLES / "kube-prometheus-stack.yaml").read_text())["alertmanager"]["config"]
    assert inhibited(tmp_path / "ours", webhook, stack["inhibit_rules"]) == set()

    shipped = yaml.safe_load((CHART / "files" / "inhibit-rules.yaml").read_text())
    assert shipped["inhibit_rules"] == stack["inhibit_rules"][:2] == example_config(webhook)["inhibit_rules"]
    assert shipped == printed(notes(MODES["openshift"]), "inhibit_rules:")


def test_subscribers_hear_what_they_match_through_the_bundled_alertmanager(tmp_path, webhook, start_detector):
    with bundled_alertmanager(tmp_path / "bundled", {"webhooks": to(webhook, HOOKS)}) as server:
        assert start_detector("alert", "test", "--alertmanager", server.url, "--namespace", "shop").wait() == 0
        wait_until(lambda: len(webhook.notifications) >= 4, "every notification")
    heard = {(each["path"], each["commonLabels"].get("namespace")) for each in webhook.notifications}
    assert heard == {("/sre", "shop"), ("/sre", "detector-test"), ("/sre", None), ("/shop", "shop")}


def test_the_bundled_alertmanager_keeps_its_silences_and_repeats_nothing_after_a_drain(tmp_path, webhook):
    told, silenced, new = (alert("NodeNotReady", incident=incident) for incident in ("told", "silenced", "new"))
    with bundled_alertmanager(tmp_path / "bundled", {"webhooks": [{"url": webhook.url}]}) as server:
        server.silence(incident="silenced")
        server.post(told, silenced)
        webhook.wait_for("firing", incident="told")
        # The receiver has it a moment before Alertmanager has noted that.
        wait_until(lambda: server.metric("alertmanager_nflog_queries_total") > 1, "its next look at the group")
        server.shut_down()

        server.start().post(told, silenced)
        server.post(new)
        webhook.wait_for("firing", incident="new")
    assert [each["groupLabels"]["incident"] for each in webhook.notifications] == ["told", "new"]


def test_subscribers_become_an_alertmanager_config_and_the_notes_say_what_else_it_needs():
    values = {"webhooks": HOOKS, "alertmanager": {**PEER, "configNamespace": "monitoring"}}
    (config,) = of_kind(render(values), "AlertmanagerConfig").values()
    assert config["metadata"]["namespace"] == "monitoring"
    assert [route["matchers"] for route in config["spec"]["route"]["routes"]] == [
        [{"name": "severity", "matchType": "=~", "value": "warning|critical"}],
        [{"name": "namespace", "matchType": "=", "value": "shop"}],
    ]
    assert "{type: None} works too, but lifts every team's isolation" in notes(values)


def test_the_route_of_the_notes_takes_no_alert_from_those_who_had_it(tmp_path, webhook):
    values = {
        "webhooks": to(webhook, HOOKS),
        "alertmanager": {**MODES["openshift"]["alertmanager"], "createConfig": False},
    }
    ours = printed(notes(values).replace("group_wait: 30s", "group_wait: 0s"), "route:")
    first, last = ours["route"]["routes"]
    theirs = {"matchers": ["severity=critical"], "receiver": "pager"}
    config = {
        "route": {"receiver": "everything-else", "group_wait": "0s", "routes": [first, theirs, last]},
        "receivers": ours["receivers"]
        + [
            {"name": name, "webhook_configs": [{"url": f"{webhook.url}/{name}"}]}
            for name in ("pager", "everything-else")
        ],
    }
    with Alertmanager(tmp_path / "theirs", config) as server:
        server.post(alert("A", "critical", incident="a"), alert("B", "warning", incident="b"))
        wait_until(lambda: len(webhook.notifications) >= 4, "every notification")
    heard = {(each["path"], each["commonLabels"]["alertname"]) for each in webhook.notifications}
    assert heard == {("/sre", "A"), ("/sre", "B"), ("/pager", "A"), ("/everything-else", "B")}


def test_the_notes_read_secrets_where_the_operator_mounts_them():
    text = notes({**PEOPLE, "webhooks": [{"urlSecret": {"name": "chat", "key": "url"}}], "alertmanager": PEER})
    receivers = {each["name"]: each for each in printed(text, "route:")["receivers"]}
    assert receivers["webhook-0"]["webhook_configs"] == [{"url_file": "/etc/alertmanager/secrets/chat/url"}]
    assert receivers["slack-0"]["slack_configs"][0]["api_url_file"] == "/etc/alertmanager/secrets/credentials/value"
    assert 'secrets: ["credentials","chat"]' in text
