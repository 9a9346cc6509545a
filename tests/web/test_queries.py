"""The API's filters, pages and single incidents, of one consumer and of a fleet."""

import json

import pytest

from detector.observations.facts import Variable
from detector.query import documents
from detector.query.answers import ChangeList, IncidentDetail, IncidentList, Review
from detector.reports.json import render
from detector.reports.report import Report
from tests.engine.incidents.faults import App, strand
from tests.scenario import DAY, HOUR, MINUTE
from tests.web.asking import (
    BAD,
    ask,
    bad_release,
    eventful_day,
    every_page,
    id_of,
    let_pass,
    passing_trouble,
    roots,
    running,
)
from tests.web.site import dead_node, stuck_pod, stuck_pods


@pytest.fixture(scope="module")
def day():
    return eventful_day()


@pytest.fixture
def site(serve, day):
    return serve(day)


def test_a_request_with_no_parameter_is_the_whole_report(site, day):
    assert site.get("/api/v1/incidents").encode() == render(Report.of([day.engine]))


def test_a_filter_that_admits_all_has_the_incidents_and_alerts_of_the_whole_report(site):
    whole, paged = ask(site, "incidents"), ask(site, "incidents?limit=100")
    assert roots(paged) == ["node-b", "late", "job", "api"]
    assert [{key: each[key] for key in whole["incidents"][0]} for each in paged["incidents"]] == whole["incidents"]
    for key in "alerts", "pending", "hints":
        assert sorted(map(json.dumps, paged[key])) == sorted(map(json.dumps, whole[key]))
    assert paged["counts"] == {"firing": 1, "critical": 0, "pending": 1, "expected": 0, "resolved": 2, "hint": 0}


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("namespace=orders", ["node-b"]),
        ("namespace=batch", ["late", "job"]),
        ("namespace=batch&state=resolved", ["job"]),
        ("state=firing,pending", ["node-b", "late"]),
        ("state=firing&state=resolved", ["node-b", "job", "api"]),
        ("severity=critical,info", []),
        ("severity=warning&cluster=lab&namespace=shop", ["api"]),
        ("since=1h", ["node-b", "late"]),
        ("since=80m", ["node-b", "late", "job"]),
        ("since=80m&state=resolved", ["job"]),
        ("until=1h", ["job", "api"]),
        ("q=1.4.2+CRASH", ["api"]),
        ("q=payroll&state=resolved", []),
        ("namespace=&state=", ["node-b", "late", "job", "api"]),
    ],
)
def test_filters(site, query, expected):
    answer = ask(site, f"incidents?{query}")
    assert (roots(answer), answer["total"]) == (expected, len(expected))
    assert {alert["labels"]["incident"] for alert in answer["alerts"]} <= {each["id"] for each in answer["incidents"]}


def test_an_incident_stays_in_a_namespace_whose_alerts_have_resolved(serve):
    lab = running()
    fail = strand(lab, "web", "node-b")
    lab.wait(10 * MINUTE)
    lab.node("node-b", ready=False)
    pod, deployment = fail()
    lab.wait(8 * MINUTE)
    lab.delete(pod)
    lab.change(deployment, ready=2, conditions=(lab.condition("Available", True),))
    lab.wait(5 * MINUTE)
    site = serve(lab)
    (incident,) = ask(site, "incidents?namespace=shop")["incidents"]
    assert (incident["state"], incident["namespaces"]) == ("firing", ["shop"])
    assert f'id="{incident["id"]}"' in site.get("/?namespace=shop")


@pytest.mark.parametrize(
    ("path", "parameter", "said"),
    [
        ("incidents?namspace=shop", "namspace", "did you mean namespace?"),
        ("incidents?state=open", "state", "firing, pending, resolved, hint"),
        ("incidents?severity=page", "severity", "critical"),
        ("incidents?since=yesterday", "since", '"2h"'),
        ("incidents?since=1h&until=2h", "until", "before the start"),
        ("incidents?limit=0", "limit", "1 to 1000"),
        ("incidents?limit=1001", "limit", "1 to 1000"),
        ("incidents?limit=%D9%A3", "limit", "1 to 1000"),
        ("incidents?cursor=abc", "cursor", "`next`"),
        ("incidents?cursor=%C3%A9", "cursor", "`next`"),
        ("incidents?namespace=a&namespace=b", "namespace", "only once"),
        ("incidents?namespace=Shop*", "namespace", "one namespace"),
        ("incidents?q=%1b%0a", "q", r"\x1b\n"),
        ("incidents?cluster=prod", "cluster", "known: lab"),
        ("incidents/No%20Id", "id", "e61e544916"),
        ("incidents/0123456789?since=1h", "since", "no such parameter"),
        ("changes?object=web", "object", "KIND/NAME"),
        ("changes?object=deploymnet/api", "object", "Deployment shop/api"),
        ("changes?object=deployment/shop/api&namespace=batch", "object", "not in namespace batch"),
        ("review?since=400d", "since", "365d"),
    ],
)
def test_a_wrong_parameter_is_named(site, path, parameter, said):
    response = site.request(f"/api/v1/{path}")
    problem = json.load(response)
    assert (response.status, problem["parameter"]) == (400, parameter)
    assert problem["error"].startswith(f"{parameter}: ")
    assert said in problem["error"]
    assert problem["error"].isprintable()


def test_an_empty_answer_says_if_the_name_is_unknown(site):
    assert ask(site, "incidents?namespace=shpo")["notes"][-1] == "Nothing is known of a namespace shpo."
    assert "Did you mean Deployment shop/api?" in ask(site, "changes?object=deploy/apii")["notes"][0]
    for path in "incidents?namespace=shop&state=firing", "changes?object=deploy/payroll":
        answer = ask(site, path)
        assert answer["total"] == 0
        assert not any("Nothing is known" in note for note in answer["notes"])


def test_pages_neither_skip_nor_repeat_while_incidents_come_and_go(serve):
    lab = running()
    pods = stuck_pods(lab, 9)
    site = serve(lab)
    expected = roots(ask(site, "incidents"))
    first = ask(site, "incidents?state=firing&limit=4")
    gone = next(pod for pod in pods if pod.name == expected[0])
    site.happen(lambda: (lab.delete(gone), lab.wait(3 * MINUTE)))
    second = ask(site, f"incidents?state=firing&limit=5&cursor={first['next']}")
    assert roots(first) + roots(second) == expected
    assert (first["total"], second["total"], second["next"]) == (9, 8, None)


def test_hints_are_paged_like_any_other(serve):
    lab = running()
    service = App(lab).service
    for name in "abc":
        lab.change(service, name=name, uid=name, selector={"app": "nothing"})
    lab.wait(HOUR)
    hints = every_page(serve(lab), "incidents?state=hint&limit=1", "incidents")
    assert sorted(each["root"]["name"] for each in hints) == [*"abc"]


def test_one_incident_has_its_alerts_and_what_mended_it(site):
    answer = ask(site, f"incidents/{id_of(site, 'api')}")
    assert answer["incident"]["state"] == "resolved"
    assert "PodCrashLooping" in {alert["labels"]["alertname"] for alert in answer["alerts"]}
    assert [(each["old"], each["writer"]) for each in answer["laterChanges"]] == [(BAD, "kubectl-rollout")]
    missing = site.request("/api/v1/incidents/0123456789")
    assert missing.status == 404
    assert json.load(missing)["error"].startswith("no incident 0123456789 is known")


def test_an_incident_is_found_by_the_id_that_it_had_before_it_got_worse(serve):
    lab = running()
    app = App(lab)
    lab.wait(HOUR)
    app.crash(only=0)
    lab.wait(30 * MINUTE)
    (before,) = lab.incidents()
    app.crash()
    lab.wait(10 * MINUTE)
    site = serve(lab)
    for state in "firing", "resolved":
        answer = ask(site, f"incidents/{before.id}")
        assert (answer["incident"]["merged"], answer["incident"]["state"]) == ([before.id], state)
        assert {alert["labels"]["incident"] for alert in answer["alerts"]} == {before.id, answer["incident"]["id"]}
        assert ask(site, "review")["pages"] == 2
        site.happen(lambda: (app.mend(), lab.wait(20 * MINUTE)))


@pytest.mark.parametrize("query", ["object=deploy/api", "object=deployments/shop/api", "namespace=shop", "since=2h"])
def test_a_change_says_who_made_it_and_what_it_is_blamed_for(site, query):
    back, release = (each for each in ask(site, f"changes?{query}")["changes"] if each["type"] == "rollout")
    assert (back["writer"], back["blamed"], back["blamedFor"]) == ("kubectl-rollout", False, [])
    assert (release["writer"], release["new"], release["blamed"]) == ("helm", BAD, True)
    assert [incident["id"] for incident in release["blamedFor"]] == [id_of(site, "api")]


def test_changes_are_paged_and_keep_to_their_span(site):
    everything = ask(site, "changes")["changes"]
    times = [change["time"] for change in everything]
    assert len(set(times)) > 1
    assert times == sorted(times, reverse=True)
    assert every_page(site, "changes?limit=1", "changes") == everything
    assert ask(site, f"changes?until={times[-1]}")["total"] == times.count(times[-1])
    assert ask(site, f"changes?since={times[0]}")["total"] == times.count(times[0])


def test_the_pages_of_a_whole_cluster_have_each_change_that_is_kept_once(serve):
    lab = running()
    apps = [App(lab, f"web-{number}") for number in range(3)]
    for number in range(30):
        for app in apps[: 1 + number % 3]:
            app.release(image=f"web:{number + 2}", variables=(Variable("N", number),))
        lab.wait(MINUTE)
    lab.event(lab.node("node-a"), "Rebooted", "Node node-a has been rebooted")
    site = serve(lab)
    everything = ask(site, "changes?limit=1000")["changes"]
    assert every_page(site, "changes?limit=4", "changes") == everything
    assert everything[0]["type"] == "reboot"
    assert sorted(each["text"] for each in everything[1:]) == sorted(each.text for each in lab.engine.changes())
    assert ask(site, "changes?limit=1")["total"] == len(everything)
    recent = ask(site, "changes?since=5m&until=1m&limit=1000")
    assert 0 < recent["total"] == len(recent["changes"]) < len(everything)


def test_what_the_log_of_changes_has_dropped_is_said(serve):
    lab = running()
    app = App(lab)
    for number in range(30):
        app.release(image=f"web:{number + 2}")
        lab.wait(MINUTE)
    app.release(variables=tuple(Variable(f"V{number}", number) for number in range(10)))
    site = serve(lab)
    answer = ask(site, "changes?object=deploy/web&since=30d")
    assert answer["changes"][0]["fieldsLeftOut"] == 4
    assert answer["notes"][0].startswith("Changes before 08:00 UTC may be missing")
    assert "Only 24 changes of each object are kept, so some of Deployment shop/web may be gone." in answer["notes"]
    assert not any("kept" in note for note in ask(site, "changes?object=node/node-a&since=1h")["notes"])
    site.happen(lambda: let_pass(lab, 9 * DAY))
    assert "Changes are kept for 8 days, so older ones may be missing." in ask(site, "changes")["notes"]
    assert not any("missing" in note for note in ask(site, "changes?since=7d")["notes"])


@pytest.mark.parametrize("path", ["incidents?since=1d", "changes?since=1d", "review"])
def test_nothing_is_sent_until_something_changes(serve, path):
    lab = running()
    passing_trouble(lab)
    site = serve(lab)
    tag = site.request(f"/api/v1/{path}").headers["ETag"]
    site.happen(lambda: lab.wait(20 * MINUTE))
    assert site.request(f"/api/v1/{path}", If_None_Match=tag).status == 304
    site.happen(lambda: bad_release(lab))
    assert site.request(f"/api/v1/{path}", If_None_Match=tag).status == 200


def test_a_cluster_that_has_fallen_silent_is_named(serve):
    lab = running()
    lab.engine.watch_status.now = 1_000_000_000.0
    note = "Nothing has been heard of cluster lab since 9 Sep 2001 01:46 UTC."
    assert ask(serve(lab), "incidents?state=firing")["notes"] == [note]


@pytest.fixture
def fleet(consumers):
    east, west = running("east"), running("west")
    west.wait(10 * MINUTE)
    for lab in east, west:
        bad_release(lab)
        stuck_pods(lab, 2)
    dead_node(west, "payroll")
    return consumers(east, west)


def test_any_consumer_answers_for_the_fleet(fleet):
    first, second = fleet
    whole = ask(first, "incidents")["incidents"]
    paged = every_page(first, "incidents?limit=2", "incidents")
    assert paged == every_page(second, "incidents?limit=3", "incidents")
    assert {each["id"]: each["fleetCause"] for each in paged} == {each["id"]: each["fleetCause"] for each in whole}
    assert len(paged) == ask(first, "review")["pages"] == 7
    assert ask(first, f"incidents/{id_of(second, 'node-b')}")["incident"]["cluster"] == "west"
    assert [each["cluster"] for each in ask(first, "changes?object=deploy/api")["changes"]] == ["west", "east"]

    (theirs,) = ask(first, "incidents?cluster=west&namespace=shop")["incidents"]
    assert (theirs["cluster"], theirs["fleetCause"]["first"]["cluster"]) == ("west", "east")


def test_a_consumer_that_gives_no_answer_is_named_and_its_incident_is_not_called_unknown(fleet):
    first, second = fleet
    theirs = id_of(second, "node-b")
    second.stop()
    for path in "incidents?cluster=west", "changes", "review":
        assert ask(first, path)["skipped"] == [f"the consumer at {second.address}: it gave no answer"]
    assert first.request(f"/api/v1/incidents/{theirs}").status == 503


def test_of_a_cluster_that_has_just_moved_the_later_word_counts_on_every_page(serve, consumers):
    old, new = running("moved"), running("moved")
    stuck_pods(old, 5)
    new.wait(10 * MINUTE)
    for name in "abc":
        stuck_pod(new, name)
    new.wait(3 * MINUTE)
    for site in consumers(old, new):
        assert sorted(each["root"]["name"] for each in every_page(site, "incidents?limit=2", "incidents")) == [*"abc"]


def test_a_document_reads_back_as_the_answer_that_it_was_made_from(fleet):
    site = fleet[0]
    paths = {"incidents?limit=9": IncidentList, f"incidents/{id_of(site, 'api')}": IncidentDetail}
    for path, type in (paths | {"changes": ChangeList, "review": Review}).items():
        body = site.get(f"/api/v1/{path}").encode()
        assert documents.render(documents.read(body, type)) == body
