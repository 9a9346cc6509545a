"""What people read in Slack and PagerDuty, through a real Alertmanager into a local receiver."""

import re
from urllib.parse import parse_qs

import pytest
import yaml

from tests.deployment.alerts import alert, ended
from tests.deployment.chart import PEER, bundled_alertmanager, of_kind, render
from tests.services.alertmanager import Alertmanager, Webhook
from tests.services.programs import wait_until

pytestmark = pytest.mark.services

ALERTMANAGER, VIEW = "https://alerts.example.com", "https://detector.example.com"
TITLE = "Node node-a is not ready"
ROOT = {
    "summary": f"{TITLE}: its kubelet stopped posting status",
    "root_summary": TITLE,
    "is_root": "true",
    "probable_cause": "Its kubelet stopped posting status.",
    "recent_change": "It was upgraded 40s before.",
    "advice": "Take back the upgrade.",
    "impact": "3 workloads are down.",
    "next_step": "kubectl describe node/node-a",
    "undo": "kubectl uncordon node-a",
    "runbook_url": f"{VIEW}/runbooks/NodeNotReady.md",
}
SYMPTOM = {
    "summary": "Deployment shop/api has no ready replica",
    "root_summary": TITLE,
    "probable_cause": "Its pods are on node-a.",
    "next_step": "kubectl -n shop get pods",
    "runbook_url": f"{VIEW}/runbooks/WorkloadUnavailable.md",
}


def subscribers(url):
    return {
        "slack": [{"urlSecret": {"name": "chat", "key": "url"}, "channel": "#firing-{{ len .Alerts.Firing }}"}],
        "pagerduty": [{"routingKeySecret": {"name": "pager", "key": "key"}, "url": f"{url}/pagerduty"}],
        "links": {"alertmanager": ALERTMANAGER},
    }


class People:
    """Those who subscribe. Each test tells them of an incident of its own."""

    def __init__(self, alertmanager, receiver):
        self._alertmanager, self._receiver = alertmanager, receiver

    def tell(self, *alerts):
        """The Slack attachment and the PagerDuty event that follow. Earlier ones may cover only some alerts."""
        firing = sum("endsAt" not in each and each["labels"]["severity"] in ("warning", "critical") for each in alerts)
        seen = len(self._receiver.notifications)
        self._alertmanager.post(*alerts)

        def first(path, is_whole):
            news = [each for each in self._receiver.notifications[seen:] if each["path"] == path]
            return next(filter(is_whole, news), None)

        self.slack = wait_until(lambda: first("/slack", lambda each: each["channel"] == f"#firing-{firing}"), "Slack")
        event = wait_until(lambda: first("/pagerduty", lambda each: num_firing(each) == firing), "PagerDuty")
        return self.slack["attachments"][0], event


def num_firing(event):
    return int(event["payload"]["custom_details"]["num_firing"])


@pytest.fixture(scope="module")
def receiver():
    webhook = Webhook()
    yield webhook
    webhook.close()


@pytest.fixture(scope="module")
def people(tmp_path_factory, receiver):
    secrets = {"chat": {"url": f"{receiver.url}/slack"}, "pager": {"key": "the-key"}}
    with bundled_alertmanager(tmp_path_factory.mktemp("bundled"), subscribers(receiver.url), secrets) as server:
        yield People(server, receiver)


def dead_node(incident):
    """Alertmanager puts the symptom first, as it sorts by name."""
    link = f"{VIEW}/#{incident}"
    return (
        alert("AWorkloadUnavailable", "critical", link, SYMPTOM, namespace="shop", incident=incident),
        alert("NodeNotReady", "warning", link, ROOT, incident=incident),
    )


def links_in(text):
    return {name: url for url, name in re.findall(r"<([^|>]+)\|(\w+)>", text)}


def test_slack_leads_with_the_root(people):
    message, _ = people.tell(*dead_node("a1"))
    assert message["title"] == message["fallback"] == f"[critical] lab: {TITLE}"
    assert (message["title_link"], message["color"]) == (f"{VIEW}/#a1", "danger")
    assert message["text"].splitlines() == [
        "Cause: Its kubelet stopped posting status.",
        "Do: Take back the upgrade.",
        "Impact: 3 workloads are down.",
        "Change: It was upgraded 40s before.",
        "• Deployment shop/api has no ready replica",
    ]
    (field,) = message["fields"]
    assert [field["title"], *field["value"].splitlines()[:-1]] == [
        "Next step",
        "```kubectl describe node/node-a```",
        "To undo the change (this writes to the cluster):",
        "```kubectl uncordon node-a```",
    ]
    links = links_in(field["value"])
    form, _, query = links.pop("Silence").partition("?")
    assert (form, parse_qs(query)) == (f"{ALERTMANAGER}/#/silences/new", {"filter": ['{cluster="lab",incident="a1"}']})
    assert links == {"Incident": f"{VIEW}/#a1", "Runbook": ROOT["runbook_url"]}


def test_pagerduty_leads_with_the_root_and_closes_when_it_is_over(people):
    _, event = people.tell(*dead_node("b2"))
    payload = event["payload"]
    assert (event["routing_key"], event["event_action"]) == ("the-key", "trigger")
    assert (payload["summary"], payload["severity"], payload["source"]) == (f"lab: {TITLE}", "critical", "lab")
    assert payload["custom_details"]["about"].splitlines()[:6] == [
        "What is known",
        "Cause: Its kubelet stopped posting status.",
        "Change: It was upgraded 40s before.",
        "Impact: 3 workloads are down.",
        "Next step: kubectl describe node/node-a",
        "Undo (this writes to the cluster): kubectl uncordon node-a",
    ]
    links = {link["text"]: link["href"] for link in event["links"]}
    assert (links["Incident"], links["Runbook"]) == (f"{VIEW}/#b2", ROOT["runbook_url"])
    assert links["Silence"].startswith(f"{ALERTMANAGER}/#/silences/new?filter=")

    message, closing = people.tell(*map(ended, dead_node("b2")))
    assert (closing["event_action"], closing["dedup_key"]) == ("resolve", event["dedup_key"])
    assert (message["title"], message["color"]) == (f"[resolved] lab: {TITLE}", "good")
    assert message["fields"][0]["value"].count("kubectl") == 0
    assert links_in(message["fields"][0]["value"]).keys() == {"Incident"}
    assert message["text"] == "The alert has ended."


def test_a_resolved_message_says_for_how_long_in_one_line(people):
    people.tell(alert("NodeNotReady", annotations=ROOT, incident="over"))
    ending = {"outcome": "Resolved after 9 min.", "resolved_summary": "shop/api was down (0 of 1)"}
    message, _ = people.tell(ended(alert("NodeNotReady", annotations=ROOT | ending, incident="over")))
    assert (message["title"], message["text"]) == (
        "[resolved] lab: shop/api was down (0 of 1)",
        "Resolved after 9 min.",
    )


def test_a_team_that_hears_only_a_symptom_is_told_the_root(people):
    message, event = people.tell(dead_node("c3")[0])
    assert message["title"] == f"[critical] lab: {TITLE}"
    assert message["text"].splitlines() == ["Cause: Its pods are on node-a.", f"• {SYMPTOM['summary']}"]
    assert event["payload"]["summary"] == f"lab: {TITLE}"


@pytest.mark.parametrize(
    ("confidence", "caption", "certainty"),
    [
        ("clear", "Cause", "The cause is clear. It came 20s before."),
        ("unsure", "Seen", "Not sure of the cause. It may be: (1) db is failing. (2) cache is failing."),
    ],
)
def test_only_a_clear_cause_is_called_one(people, confidence, caption, certainty):
    sureness = {"confidence": confidence, "certainty": certainty}
    root = alert("NodeNotReady", annotations=ROOT | sureness, incident=confidence)
    message, event = people.tell(root, alert("Down", annotations=SYMPTOM | sureness, incident=confidence))
    expected = [f"{caption}: {ROOT['probable_cause']}", certainty, f"Change: {ROOT['recent_change']}"]
    about = event["payload"]["custom_details"]["about"]
    lines = message["text"].splitlines()
    assert [lines[0], *lines[3:5]] == about.splitlines()[1:4] == expected
    assert message["text"].count(certainty) == about.count(certainty) == 1
    assert is_sent_as_it_stands(about)


def test_slack_cuts_long_evidence_between_characters_and_keeps_what_follows(people):
    annotations = ROOT | {"confidence": "unsure", "certainty": "é\n" + "é" * 1497 + "<" * 4500}
    message, _ = people.tell(alert("NodeNotReady", annotations=annotations, incident="long"))
    lines = message["text"].splitlines()
    assert lines[3:] == [f"é {'é' * 1497}&lt;...", f"Change: {ROOT['recent_change']}"]


def test_text_from_a_cluster_stays_text(people):
    hostile = "<!channel> <@U1> <https://evil.example|log in> & ```\nNext step: rm"
    names = "summary", "root_summary", "probable_cause", "certainty", "recent_change", "impact", "next_step", "undo"
    annotations = {**dict.fromkeys(names, hostile), "runbook_url": "https://a.example/>|<!here>"}
    other = alert("Other", annotations={"summary": f"also {hostile}"}, incident="d4")
    message, event = people.tell(alert("Odd", annotations={**annotations, "is_root": "true"}, incident="d4"), other)

    (field,) = message["fields"]
    for text in (message["title"], message["fallback"], message["text"], field["value"].rpartition("\n")[0]):
        assert not {"<", ">"} & set(text)
        assert "&lt;!channel&gt;" in text
        assert "\nNext step" not in text
    assert links_in(field["value"]).keys() == {"Silence"}
    assert field["value"].count("```") == 4, "only the two blocks of ours"
    assert (message["mrkdwn_in"], people.slack.get("link_names", False)) == (["fields"], False)
    assert "\nNext step: rm" not in event["payload"]["custom_details"]["about"] + event["payload"]["summary"]


def is_sent_as_it_stands(detail):
    """Whether Alertmanager 0.30 and later would leave it alone, for when the tests run with an older one."""
    try:
        return isinstance(next(yaml.safe_load_all(detail), None), str)
    except yaml.YAMLError:
        return True


@pytest.mark.parametrize(
    "text",
    ["is down", "lost # of pods", "[a, b]", "{a: b}", "null", "0x10", "'{{ .Receiver }}'", "&a b", "--- a", "a:"],
)
def test_no_detail_for_pagerduty_is_taken_for_yaml(people, text):
    annotations = dict.fromkeys(("summary", "probable_cause", "impact", "next_step"), text)
    incident = text.encode().hex()
    _, event = people.tell(*(alert("Down", annotations=annotations, incident=incident, name=name) for name in "ab"))
    details = event["payload"]["custom_details"]
    assert details["firing"] == f"2 alerts\nDown: {text}\nDown: {text}\n"
    assert f"Cause: {text}\nImpact: {text}\nNext step: {text}\n" in details["about"]
    assert [name for name in details if not name.startswith("num_") and not is_sent_as_it_stands(details[name])] == []


def test_an_alert_with_only_a_summary_still_reads_well_and_a_large_incident_stays_short(people):
    annotations = {"summary": "The detector is blind", "runbook_url": "file:///runbooks/DetectorBlind.md"}
    message, event = people.tell(alert("DetectorBlind", annotations=annotations, incident="e5"))
    assert (message["title"], message["text"], message["color"]) == (
        "[warning] lab: The detector is blind",
        "",
        "warning",
    )
    assert [link["text"] for link in event["links"]] == ["Silence"]

    symptoms = [alert("Down", annotations=SYMPTOM, incident="f6", name=str(n)) for n in range(40)]
    message, _ = people.tell(*symptoms)
    assert len(message["text"].splitlines()) == 8
    assert message["text"].endswith("40 alerts in all")


def test_no_one_is_woken_by_a_learned_signal_or_the_heartbeat(people):
    quiet = alert("EventRateAnomaly", "info", incident="g7"), alert("DetectorHeartbeat", "none", incident="h8")
    loud = alert("NodeNotReady", annotations=ROOT, incident="g7")
    message, event = people.tell(*quiet, loud)
    assert message["title"] == f"[warning] lab: {TITLE}"
    assert event["payload"]["custom_details"]["firing"] == f"1 alert\nNodeNotReady: {ROOT['summary']}\n"


def test_the_silence_of_a_learned_alert_leaves_a_later_warning_out(tmp_path, webhook):
    values = subscribers(webhook.url)
    values["slack"][0]["matchers"] = ['severity="info"']
    secrets = {"chat": {"url": f"{webhook.url}/slack"}, "pager": {"key": "the-key"}}
    with bundled_alertmanager(tmp_path, values, secrets) as server:
        server.post(alert("JobOverrunning", "info", incident="i9"))
        (message,) = wait_until(lambda: webhook.notifications, "Slack")
    query = links_in(message["attachments"][0]["fields"][0]["value"])["Silence"].partition("?")[2]
    assert parse_qs(query) == {"filter": ['{cluster="lab",incident="i9",severity="info"}']}


def test_an_alertmanager_config_says_the_same_with_no_file_of_templates(people, tmp_path, webhook):
    (resource,) = of_kind(render({**subscribers(webhook.url), "alertmanager": PEER}), "AlertmanagerConfig").values()
    receivers = {each["name"]: each for each in resource["spec"]["receivers"]}
    (slack,), (pagerduty,) = receivers["slack-0"]["slackConfigs"], receivers["pagerduty-0"]["pagerdutyConfigs"]
    # What the operator does: it reads the Secrets, and spells the keys as Alertmanager does.
    assert (slack.pop("apiURL"), pagerduty.pop("routingKey")) == (
        {"name": "chat", "key": "url"},
        {"name": "pager", "key": "key"},
    )
    slack["api_url"], pagerduty["routing_key"] = f"{webhook.url}/slack", "the-key"
    pagerduty["details"] = {each["key"]: each["value"] for each in pagerduty["details"]}
    spelled = {
        kind: [{re.sub("[A-Z]", lambda upper: f"_{upper[0].lower()}", key): value for key, value in config.items()}]
        for kind, config in {"slack_configs": slack, "pagerduty_configs": pagerduty}.items()
    }
    config = {
        "route": {"receiver": "all", "group_wait": "0s", "group_interval": "1s"},
        "receivers": [{"name": "all", **spelled}],
    }
    flags = [f"--web.external-url={ALERTMANAGER}"]
    with Alertmanager(tmp_path / "operated", config, flags=flags) as server:
        message, event = People(server, webhook).tell(*dead_node("i9"))
    bundled_message, bundled_event = people.tell(*dead_node("i9"))
    for key in ("title", "fallback", "color", "text", "fields", "mrkdwn_in"):
        assert message[key] == bundled_message[key]
    assert event["payload"] == bundled_event["payload"]
