"""The figures of the page and the terminal are right, and agree, for every incident of every recording that we ship."""

import html as markup
import re
from itertools import islice

import click
import pytest

from detector.analysis.fleet import Fleet
from detector.analysis.sources import play_files
from detector.query.cases import register_of
from detector.reports import html, text, wording
from detector.reports.page.filters import Filters
from detector.reports.page.view import whole_view
from detector.reports.report import Report
from tests.engine.incidents.test_worsening import Wide
from tests.engine.rules.test_removals import delete, workloads
from tests.scenario import MINUTE, ROOT, settings_of
from tests.web.site import cluster

RECORDINGS = sorted({*ROOT.glob("examples/*.jsonl.gz"), *ROOT.glob("tests/data/*.jsonl.gz")})
RECORDINGS += sorted(ROOT.glob("tests/data/golden/*/recording.jsonl.gz"))
BETWEEN_LOOKS = 7 * MINUTE
UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


class Look:
    """What the page, the terminal and the commands' index have at one moment."""

    def __init__(self, engine):
        self.report = Report.of([engine])
        self.cases = self.report.cases()
        register = register_of(engine)
        self.by_namespace = {}
        for entry in register.entries.values():
            for namespace in entry.namespaces:
                self.by_namespace.setdefault(namespace, set()).add(entry.ids[0])
        cards = re.split(r'<details id="(\w+)" class="incident', html.render(self.report).partition('id="timeline"')[0])
        self.cards = dict(zip(cards[1::2], map(markup.unescape, cards[2::2]), strict=True))


class Watched(Fleet):
    """Takes a look every few minutes, since most incidents are over by the end."""

    def __init__(self):
        super().__init__([settings_of()])
        self.looks = []

    def play(self, observations):
        observations = iter(observations)
        while batch := list(islice(observations, 50)):
            super().play(batch)
            if not self.looks or self.now >= self.looks[-1].report.as_of + BETWEEN_LOOKS:
                self.looks += [Look(engine) for (engine,) in self._engines.values()]


def many_removals():
    lab = cluster()
    delete(lab, workloads(lab, count=25, namespaces=[f"team-{number:02}" for number in range(25)]))
    lab.wait(3 * MINUTE)
    return lab


def critical_late():
    """It is a warning for some minutes, and then critical."""
    lab = cluster()
    app = Wide(lab, 30, namespace="kube-system")
    app.lose([0])
    lab.wait(8 * MINUTE)
    app.lose(range(1, 30))
    lab.wait(15 * MINUTE)
    return lab


def name_of(source):
    return source.__name__ if callable(source) else str(source.relative_to(ROOT))


@pytest.fixture(scope="module", params=[*RECORDINGS, many_removals, critical_late], ids=name_of)
def looks(request):
    if callable(request.param):
        return [Look(request.param().engine)]
    fleet = Watched()
    play_files(fleet, [request.param], None)
    looks = [*fleet.looks, *map(Look, fleet.finish()[0])]
    assert any(look.cases for look in looks)
    return looks


def cases_of(looks):
    return [(look, case) for look in looks for case in look.cases]


def is_about(said, seconds):
    """Whether a span such as "15m" is these seconds, rounded down."""
    return 0 <= seconds - int(said[:-1]) * UNITS[said[-1]] < UNITS[said[-1]]


def test_the_names_of_the_affected_add_up_to_their_number(looks):
    for look, case in cases_of(looks):
        lists = re.findall(r">(\d+) affected: (.*?)(?: and (\d+) more)?</p>", look.cards[case.incident.id])
        assert len(lists) == sum(alert.affected > 1 for alert in case.alerts)
        for count, names, more in lists:
            assert len(names.split(", ")) + int(more or 0) == int(count), names


def test_every_change_is_told_or_counted(looks):
    for look, case in cases_of(looks):
        in_terminal = " ".join(click.unstyle("\n".join(text.in_full(case, look.report))).split())
        for shown in look.cards[case.incident.id], in_terminal:
            assert all(" ".join(change.text.split()).rstrip(".") in shown for change in case.incident.changes)
            removals = [alert for alert in case.firing if alert.labels["alertname"] == "WorkloadsRemoved"]
            if removals and case.incident.root.kind == "Cluster":
                more = re.search(r"And (\d+) more", shown)
                assert len(case.incident.changes) + int(more[1] if more else 0) >= removals[0].affected


def test_the_terminals_evidence_accounts_for_every_alert(looks):
    for look, case in cases_of(looks):
        if case.state != "resolved":
            shown = click.unstyle("\n".join(text.in_full(case, look.report)))
            told = len(re.findall(r"- \w+ is (?:firing|pending|expected|a hint)", shown))
            more = re.search(r"- and (\d+) more", shown)
            assert told + int(more[1] if more else 0) == len(case.firing + case.pending + case.hints), shown


def test_a_severity_is_said_to_last_as_long_as_its_alerts_fired(looks):
    for look, case in cases_of(looks):
        incident = case.incident
        if case.state == "resolved":
            severe = [alert for alert in case.alerts if alert.labels["severity"] == incident.severity]
            seconds = {second for each in severe for second in range(int(each.starts_at), int(each.ends_at))}
            for shown in look.cards[incident.id], wording.duration(case, look.report):
                lasted, at_severity = re.search(rf"lasted (\w+), {incident.severity} for (\w+),", shown).groups()
                assert any(is_about(at_severity, len(seconds) + error) for error in (-1, 0, 1))
                assert is_about(lasted, incident.closed - case.began)


def test_an_incident_begins_at_one_time_and_before_anything_of_it_fires(looks):
    for look, case in cases_of(looks):
        if case.began is None:
            continue
        assert all(case.began <= alert.starts_at for alert in case.firing + case.resolved)
        if said := re.search(r"It began at .*?(\d\d:\d\d)", case.incident.impact):
            assert said[1] == wording.clock(case.began, "%H:%M")
        if case.state != "resolved":
            assert is_about(
                re.search(r"data-age=\S+>(\w+)<", look.cards[case.incident.id])[1], look.report.as_of - case.began
            )


def test_the_page_and_the_commands_agree_on_which_incidents_touch_a_namespace(looks):
    for look in looks:
        for namespace in {*look.by_namespace, *whole_view(look.report).namespaces}:
            shown = {case.incident.id for case in look.cases if Filters(namespace=namespace).admits(case)}
            assert shown == look.by_namespace.get(namespace, set()), namespace


def test_changes_stand_above_all_alerts_on_the_timeline(looks):
    for look in looks:
        for group in whole_view(look.report).timeline.groups:
            are_changes = [lane.bars[0].is_moment for lane in group.lanes]
            assert are_changes == sorted(are_changes, reverse=True)
            assert len({lane.id for lane in group.lanes}) == len(group.lanes)


def test_an_incident_touches_the_namespaces_of_objects_that_it_has_no_room_to_name_even_once_it_is_over():
    lab = many_removals()
    assert len(Look(lab.engine).by_namespace) == 25
    lab.wait(120 * MINUTE)
    (case,) = Look(lab.engine).cases
    assert (case.state, len(case.incident.namespaces), len(Look(lab.engine).by_namespace)) == ("resolved", 25, 25)


def test_the_time_as_a_warning_does_not_count_as_critical():
    lab = critical_late()
    (case,) = Look(lab.engine).cases
    assert case.incident.severity == "critical"
    assert lab.now - case.began > 20 * MINUTE
    assert 10 * MINUTE < case.seconds_at_severity(lab.now) <= 15 * MINUTE
