"""`incidents`, `changes`, `postmortem` and `review`, on a running detector and on files."""

import json
import re
import subprocess
import sys

import pytest
import yaml
from markdown_it import MarkdownIt

from detector.analysis.asking import FileSource
from detector.engine.engine import Engine
from detector.observations import wire
from detector.query.filters import IncidentFilter, ReviewFilter
from detector.query.text import markdown
from detector.readers.recordings import read_recording
from tests.engine.incidents.faults import App
from tests.engine.incidents.test_holding import database_and_client, plan, take_down, until
from tests.scenario import DRILL, HOUR, MINUTE, ROOT, settings_of
from tests.services.programs import free_port
from tests.web.asking import (
    BAD,
    acknowledge,
    ask,
    bad_release,
    detector,
    eventful_day,
    every_page,
    id_of,
    passing_trouble,
    roll_back,
    running,
)
from tests.web.site import stuck_pod, stuck_pods

HOSTILE = "\x1b[2J\u202e<img src=x> [a](http://evil.example) www.evil.example | `x` **b** @everyone\n# heading"


@pytest.fixture(scope="module")
def day():
    return eventful_day()


@pytest.fixture
def site(serve, day):
    return serve(day)


def recording(lab, directory):
    (file := directory / "day.jsonl").write_bytes(b"".join(wire.encode(each) + b"\n" for each in lab.stream))
    return file


def ids_in(listing):
    return re.findall(r"^([0-9a-f]{10})  ", listing, re.M)


def cards_of(page):
    return re.findall(r'<details id="([0-9a-f]{10})"', page)


def test_what_is_open_has_a_line_each_and_the_rest_is_counted(site):
    assert re.sub(r"[0-9a-f]{10}", "ID........", detector("incidents", "--url", site.url)).splitlines() == [
        "1 incident firing, 1 pending",
        "Cluster lab, as of 2027-01-15 11:35:46 UTC",
        "",
        "ID          STATE    BEGAN                 AFFECTS  WHAT",
        "ID........  warning  11:28 UTC, for 7 min  orders   orders/payroll is down (0 of 1): Node node-b is not ready",
        "ID........  pending  11:35 UTC, for 30 s   batch    Pod batch/late is stuck terminating, held by finalizer"
        " example.com/detach",
        "",
        "More      2 resolved: --state resolved, or --since 24h.",
    ]
    assert len(ids_in(detector("incidents", "--url", site.url, "--since", "1d"))) == 4
    assert detector("incidents", "--url", site.url, "-n", "shop").startswith("No incident matches\n")


def test_a_list_that_is_cut_short_says_so(serve):
    lab = running()
    stuck_pods(lab, 102)
    url = serve(lab).url
    listing = detector("incidents", "--url", url)
    assert len(ids_in(listing)) == 100
    assert "These are the first 100 of 102. --limit 0 lists all." in listing
    assert len(ids_in(detector("incidents", "--url", url, "--limit", 0))) == 102
    assert len(json.loads(detector("incidents", "--url", url, "-o", "json"))["incidents"]) == 102


def test_one_incident_says_what_is_lost_and_then_why(site):
    whole = detector("incidents", id_of(site, "api"), "--url", site.url)
    captions = re.findall(r"^\w+", whole, re.M)
    assert captions[:2] == ["RESOLVED", "Impact"]
    assert {"Cause", "Change", "Since", "Alerts", "Next", "Runbook"} <= set(captions)
    assert f"{BAD}, by helm, at 10:00 UTC, 40 s before." in whole
    assert re.search(r"^Since     10:06 UTC, \d+ min after it began: .* by kubectl-rollout\.$", whole, re.M)


def test_a_change_is_followed_by_what_it_is_blamed_for(site):
    back, release, blame = detector("changes", "deploy/api", "-n", "shop", "--url", site.url).splitlines()[3:6]
    assert back.startswith("10:06:43 UTC  Deployment shop/api: image")
    assert release.endswith(f"{BAD}, by helm.")
    assert blame.strip().startswith(f"Blamed for {id_of(site, 'api')} (resolved")


def test_a_postmortem_has_the_story_in_order(site):
    draft = detector("postmortem", id_of(site, "api"), "--url", site.url)
    assert re.findall(r"^## (.*)", draft, re.M)[:4] == ["Impact", "Cause", "Timeline", "When people were told"]
    story = ["**Blamed:**", "Began:", "fired, as warning", "by kubectl-rollout", "ended.", "The incident closed"]
    timeline = draft[draft.index("## Timeline") :]
    assert sorted(story, key=timeline.index) == story
    assert re.search(r"^- 10:0\d UTC, .* after it began: \w+ on ", timeline, re.M)
    assert "It is not over" not in draft
    of_open_incident = detector("postmortem", id_of(site, "node-b"), "--url", site.url)
    assert "It is not over" in of_open_incident
    assert "No one was: no alert fired." in detector("postmortem", id_of(site, "late"), "--url", site.url)


@pytest.mark.parametrize("command", [["incidents", "--since", "1d"], ["changes", "--since", "3h"], ["review"]])
def test_a_file_gives_the_answer_that_the_detector_gives(site, day, tmp_path, command):
    served = json.loads(detector(*command, "-o", "json", "--url", site.url))
    read = json.loads(detector(*command, "-o", "json", "--cluster", "lab", recording(day, tmp_path)))
    assert read.pop("read") != served.pop("read")
    assert read == served


@pytest.mark.slow
async def test_the_commands_agree_with_the_page_on_the_drill(serve):
    lab = running()
    lab.engine = Engine("lab", settings_of())
    for observation in read_recording(DRILL):
        lab.engine.observe(observation)
    lab.engine.finish()
    site, files = serve(lab), FileSource(settings_of(cluster="lab"), [DRILL])
    namespaces = {name for incident in lab.engine.incidents() for name in incident.namespaces}
    assert len(namespaces) > 2
    for namespace in "", *namespaces:
        cards = cards_of(site.get(f"/?namespace={namespace}"))
        assert [each["id"] for each in ask(site, f"incidents?namespace={namespace}")["incidents"]] == cards
        assert [
            each.incident.id for each in (await files.incidents(IncidentFilter(namespace=namespace))).cases
        ] == cards
    assert [each["id"] for each in every_page(site, "incidents?limit=1", "incidents")] == cards_of(site.get("/"))
    blamed = {
        (incident.id, change.text)
        for incident in lab.engine.incidents()
        for change in incident.changes
        if change.blamed
    }
    changes = ask(site, "changes?limit=1000")["changes"]
    assert (
        {(incident["id"], change["text"]) for change in changes for incident in change["blamedFor"]} >= blamed > set()
    )
    assert {change["text"] for change in changes} >= {change.text for change in lab.engine.changes()}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["incidents", "0123456789"], "no incident 0123456789 is known"),
        (["postmortem", "0123456789"], "no incident 0123456789 is known"),
        (["postmortem", "../x"], 'ID: expected the id of an incident, such as "e61e544916", got "../x"'),
        (["incidents", "--since", "2 hours"], '--since: expected an age of up to 365d, such as "2h"'),
        (["review", "--since", "7"], "--since: expected an age"),
        (["incidents", "--state", "open"], "--state: expected one of firing, pending, resolved, hint"),
        (["incidents", "--cluster", "prod"], 'no cluster "prod" is known; known: lab'),
        (["incidents", "--watch", "--until", "1h"], "does not go with --until"),
        (["changes", "api"], 'KIND/NAME: expected KIND/NAME, such as "deployment/web", got "api"'),
        (["changes", "deploymnet/api"], 'no kind "deploymnet" is known. Did you mean Deployment shop/api'),
        (["changes", "day.jsonl"], "give either files or --url; got day.jsonl"),
        (["changes", "--url", "localhost:9747"], '--url: expected a URL such as "http://localhost:9747"'),
        (["review", "--url", f"http://127.0.0.1:{free_port()}"], "cannot ask the detector at http://127.0.0.1"),
    ],
)
def test_a_wrong_question_gets_one_clear_line(site, arguments, said):
    command, *rest = arguments
    (line,) = detector(command, "--url", site.url, *rest, status=2).splitlines()
    assert said in line


def test_a_missing_file_is_not_taken_for_a_name(tmp_path):
    for command in "incidents", "changes", "review":
        assert "no such file" in detector(command, tmp_path / "day.jsonl", status=2)


def test_an_incident_that_the_other_options_rule_out_is_not_shown(site):
    assert "does not touch namespace shop" in detector(
        "incidents", id_of(site, "job"), "-n", "shop", "--url", site.url, status=2
    )


def test_text_from_a_cluster_stays_text(serve):
    lab = running()
    app = App(lab)
    lab.wait(2 * HOUR)
    app.release(writer=HOSTILE, image=f"web:{HOSTILE}")
    app.cannot_pull(HOSTILE)
    lab.wait(10 * MINUTE)
    acknowledge(lab, lab.incidents()[0], by=HOSTILE, comment=HOSTILE)
    url, id = serve(lab).url, lab.incidents()[0].id
    for command in ["incidents"], ["incidents", id], ["changes"], ["review"], ["postmortem", id]:
        output = detector(*command, "--url", url)
        assert "x1b" in output
        assert all(line.isprintable() and not line.startswith("# heading") for line in output.splitlines())
    html = MarkdownIt("commonmark").enable("table").render(output)
    assert not re.search(r"<img|<a |<strong>b<|<code>x<|<h1>heading", html)
    assert html.count("<td>") == 3 * (html.count("<tr>") - 1)
    assert "://evil" not in output.partition("```")[0].replace("\\:", "")


@pytest.mark.parametrize(
    "text", ["1. a", "- a", "_a_ b_c *d*", "a\\", "&amp; <b>", "``` a", "~~a~~ $a$", "![a](b)", "# a", "===", "a | b"]
)
def test_markdown_shows_text_as_it_is(text):
    opening, inline, _ = MarkdownIt("commonmark").enable("strikethrough").parse(markdown.text(text))
    assert opening.type == "paragraph_open"
    assert [(each.type, each.content) for each in inline.children] == [("text", text)]
    (block,) = MarkdownIt("commonmark").parse("\n".join(markdown.block(text)))
    assert block.content == f"{text}\n"


def test_an_acknowledgement_and_the_other_clusters_are_shown(serve):
    east, west = running("east"), running("west")
    west.wait(10 * MINUTE)
    for lab in east, west:
        bad_release(lab)
    acknowledge(west, theirs := west.incidents()[0])
    asking = "--url", serve(east, west).url, "--cluster", "west"
    assert "[acknowledged by ana; failing in 1 other cluster]" in detector("incidents", *asking)
    for command in ["incidents", theirs.id], ["postmortem", theirs.id], ["review"]:
        assert "Acknowledged by ana at 10:16 UTC: replacing the disk" in detector(*command, *asking)
    for command in "incidents", "postmortem":
        assert "It is failing in east. It failed first in east, at 10:00 UTC." in detector(command, theirs.id, *asking)


def test_what_planned_work_causes_is_called_expected_until_the_work_ends(serve):
    lab, db, api = database_and_client(running())
    plan(db, until(lab))
    take_down(db, api)
    site = serve(lab)
    listing = detector("incidents", "--url", site.url)
    assert listing.startswith("Nothing is firing, 1 expected\n")
    assert ">Nothing is firing, 1 expected</h1>" in site.get("/")
    whole = detector("incidents", *ids_in(listing), "--url", site.url)
    assert "Planned   Work is planned on Deployment data/db. It pages if it is still broken at 11:00 UTC." in whole
    site.happen(lambda: lab.wait(HOUR))
    assert detector("incidents", "--url", site.url).startswith("1 incident firing\n")


def noisy_week(**config):
    """Three pods of `batch` are stuck in turn, and a release in `shop` is rolled back."""
    lab = running(**config)
    for minutes in 4, 9, 6:
        passing_trouble(lab, f"job-{minutes}", lasting=minutes * MINUTE)
        lab.wait(HOUR)
    roll_back(bad_release(lab))
    return lab


def test_a_review_counts_pages_and_its_setting_spares_the_noisiest(serve, tmp_path):
    lab = noisy_week()
    url = serve(lab).url
    review = json.loads(detector("review", "--url", url, "-o", "json"))
    assert [(team["name"], team["pages"]) for team in review["teams"]] == [("batch", 3), ("shop", 1)]
    assert review["alerts"][0] == {"name": "PodStuckTerminating", "pages": 3, "inShadow": 0}
    noisy, mended = review["causes"]
    assert (len(noisy["incidents"]), noisy["endedByItself"], mended["endedByItself"]) == (3, 3, 0)
    assert mended["advice"] is None
    assert json.loads(detector("review", "--url", url, "-o", "json", "--since", "3h"))["pages"] == 1

    text = detector("review", "--url", url)
    (config := tmp_path / "config.yaml").write_text(text[text.index("overrides:") :].partition("\n\n")[0])
    (override,) = yaml.safe_load(config.read_text())["overrides"]
    assert (override["names"], override["rules"]) == (["job-*"], {"PodStuckTerminating": {"after": "11m"}})
    tuned = detector("review", recording(lab, tmp_path), "--cluster", "lab", "--config", config, "-o", "json")
    assert [team["name"] for team in json.loads(tuned)["teams"]] == ["shop"]


def test_a_review_goes_by_the_teams_label_and_keeps_shadow_apart(serve):
    lab = running(
        copyLabels=["owner"], overrides=[{"names": ["b"], "rules": {"PodStuckTerminating": {"shadow": True}}}]
    )
    for name in "ab":
        lab.terminate(lab.pod(name, labels={"owner": "payments"}), finalizers=("example.com/detach",))
    lab.wait(5 * MINUTE)
    review = ask(serve(lab), "review?teamLabel=owner")
    assert review["teams"] == [{"name": "payments", "pages": 1, "inShadow": 1}]
    assert (review["pages"], review["inShadow"], review["endedByItself"]) == (1, 1, [])


@pytest.mark.slow
async def test_each_setting_that_a_review_offers_on_the_drill_spares_its_pages():
    before = await FileSource(settings_of(), [DRILL]).review(ReviewFilter())
    advised = [cause for cause in before.causes if cause.advice]
    assert advised
    tuned = settings_of(overrides=[cause.advice.override for cause in advised])
    after = await FileSource(tuned, [DRILL]).review(ReviewFilter())
    assert after.pages == before.pages - sum(cause.pages for cause in advised)


def test_each_rule_that_can_waive_its_wait_says_so_as_no_longer_wait_may_be_offered_for_it():
    sources = [path.read_text() for path in (ROOT / "detector" / "engine" / "rules").rglob("*.py")]
    waiving = [source for source in sources if ".waive_wait()" in source]
    assert waiving
    assert all("waives_wait=True" in source for source in waiving)


@pytest.fixture
def watch():
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", "detector", "incidents", "--watch", "--interval", "0.05", *arguments]
        started.append(subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.mark.slow
def test_a_watch_tells_each_turn_once_and_outlasts_a_restart(serve, watch):
    lab = running()
    (first,) = stuck_pods(lab, 1)
    site = serve(lab)
    process = watch("--url", site.url, "-o", "json")

    def news():
        line = json.loads(process.stdout.readline())
        return line["type"], line["incident"]["root"]["name"], line["incident"]["state"]

    assert news() == ("new", first.name, "firing")
    brief = site.happen(lambda: (stuck_pod(lab, "brief"), lab.wait(MINUTE)))[0]
    assert news() == ("new", "brief", "pending")
    site.happen(lambda: (lab.delete(brief), lab.wait(MINUTE)))
    assert news() == ("gone", "brief", "pending")
    site.happen(lambda: (stuck_pod(lab, "late"), lab.wait(MINUTE)))
    assert news() == ("new", "late", "pending")
    site.happen(lambda: lab.wait(5 * MINUTE))
    assert news() == ("changed", "late", "firing")

    site.stop()
    assert process.stderr.readline().startswith("No news until the detector answers again")
    lab.delete(first)
    lab.wait(5 * MINUTE)
    site.start()
    assert news() == ("resolved", first.name, "resolved")


@pytest.mark.slow
def test_a_watch_of_one_incident_ends_with_it(serve, watch):
    lab = running()
    (pod,) = stuck_pods(lab, 1)
    site = serve(lab)
    process = watch(id := lab.incidents()[0].id, "--url", site.url)
    assert process.stdout.readline().startswith("WARNING")
    site.happen(lambda: (lab.delete(pod), lab.wait(5 * MINUTE)))
    assert f"{id}  resolved" in process.stdout.readlines()[-1]
    assert process.wait() == 0
