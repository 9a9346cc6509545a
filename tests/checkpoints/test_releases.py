"""Whatever a release stored opens whole. `tests/data/golden/README.md` tells the story that the files hold.

These tests guard migrations, so they ask an engine only what its users can, and name no table.
"""

import asyncio
import functools
import gzip
import json
import re
import shutil

import msgspec
import pytest

from detector.checkpoints.export import read_export
from detector.checkpoints.sqlite import open_store
from detector.delivery import Delivery
from detector.engine.engine import Engine
from detector.engine.explanation.explain import explain
from detector.engine.explanation.model import Question
from detector.observations import wire
from detector.observations.facts import Object
from detector.readers.recordings import read_recording
from detector.service.shard import Shard
from detector.service.transfer import export_topic
from tests.scenario import DATA, settings_of
from tests.service.rig import Memory
from tests.topic import Topic

RELEASES = ("1a94c0a", "cbdb577")
STATES = (*RELEASES, "state-2", "state-3")
SETTINGS = settings_of(copyLabels=["team"])
# An open incident's other sentences are put together when they are asked for, in today's words.
STORED_OF_AN_OPEN_INCIDENT = ("id", "root", "opened", "closed", "firing", "pending", "severity", "merged")
STORED_TEXTS = ("summary", "probable_cause")


def golden(release, name):
    return DATA / "golden" / release / name


def unpacked(release, name):
    return gzip.decompress(golden(release, name).read_bytes())


@functools.cache
def expected_of(release):
    return json.loads(unpacked(release, "expected.json.gz"))


def plain(value):
    return json.loads(msgspec.json.encode(value))


def narrowed(found, stored):
    """Returns `found` without the fields that have been added since, at any depth."""
    if isinstance(found, dict) and isinstance(stored, dict):
        return {name: narrowed(found[name], stored[name]) for name in stored if name in found}
    if isinstance(found, list) and isinstance(stored, list) and len(found) == len(stored):
        return list(map(narrowed, found, stored))
    return found


def assert_holds(found, stored):
    assert narrowed(plain(found), stored) == stored


def only(fields, row):
    return {name: row[name] for name in fields if name in row}


def by_labels(alerts):
    return sorted(plain(alerts), key=lambda alert: sorted(only(("alertname", "name"), alert["labels"]).items()))


async def from_chunks(release, _):
    return Engine("lab", SETTINGS, msgspec.msgpack.decode(unpacked(release, "chunks.msgpack.gz")))


async def from_store(release, store, source):
    shard = Shard(SETTINGS, Delivery(SETTINGS), source, live=False)
    await shard.restore(store)
    assert shard.position.offset == expected_of(release)["offset"]
    (engine,) = shard.engines
    return engine


async def from_directory(release, directory):
    shutil.copy(golden(release, "state.sqlite"), directory)
    with open_store(directory) as store:
        return await from_store(release, store, "cluster lab")


def topic_records(release):
    return msgspec.msgpack.decode(unpacked(release, "state-topic.msgpack.gz"))


async def from_journal(release, _):
    entries = {record["key"]: record["value"] for record in topic_records(release) if record["key"] != "claim"}
    return await from_store(release, Memory(entries), "topic observations with 1 partitions")


async def from_export(release, _):
    with golden(release, "export.gz").open("rb") as file:
        return Engine("lab", SETTINGS, read_export(file)["lab"].chunks)


async def from_a_copy_under_way(release, directory):
    shutil.copy(golden(release, "checkpoint-2.sqlite"), directory / "state.sqlite")
    with open_store(directory) as store:
        return await from_store(release, store, "cluster lab")


async def saved_again(release, directory):
    """What was migrated must last through the next restart too."""
    return Engine("lab", SETTINGS, list((await from_chunks(release, directory)).checkpoint(whole=True)))


WAYS = [
    (release, way)
    for release in STATES
    for way in (from_chunks, from_directory, from_journal, from_export, saved_again)
    if (release, way) != ("1a94c0a", from_export)
] + [("state-3", from_a_copy_under_way)]


@pytest.fixture(params=WAYS, ids=lambda way: f"{way[0]}-{way[1].__name__}")
async def restored(request, tmp_path):
    release, way = request.param
    return release, await way(release, tmp_path), expected_of(release)


@pytest.mark.parametrize("name", ["records.jsonl.gz", "recording.jsonl.gz"])
@pytest.mark.parametrize("release", RELEASES)
def test_every_record_opens_with_every_field_from_a_topic_and_from_a_file(release, name):
    lines = unpacked(release, name).splitlines()
    observations = list(map(wire.decode, lines))
    assert_holds(observations, list(map(json.loads, lines)))
    assert list(read_recording(golden(release, name))) == observations


async def test_the_alerts_are_the_same(restored):
    _, engine, expected = restored
    assert engine.now == expected["now"]
    for found, stored in ((engine.firing(), expected["firing"]), (engine.resolved(), expected["resolved"])):
        assert_holds(by_labels(found), by_labels(stored))
        assert [alert["labels"] for alert in by_labels(found)] == [alert["labels"] for alert in by_labels(stored)]
    for found, stored in ((engine.pending(), expected["pending"]), (engine.hints(), expected["hints"])):
        assert_holds(by_labels(found), [only(["labels"], alert) for alert in by_labels(stored)])


async def test_the_incidents_are_the_same(restored):
    release, engine, expected = restored
    texts = () if release == "1a94c0a" else STORED_TEXTS  # it stored no words of an open incident
    stored = {
        each["id"]: each if each["closed"] else only((*STORED_OF_AN_OPEN_INCIDENT, *texts), each)
        for each in expected["incidents"]
    }
    found = {incident.id: incident for incident in engine.incidents()}
    assert found.keys() == stored.keys()
    assert_holds(found, stored)


async def test_the_changes_and_those_that_each_incident_suspects_are_the_same(restored):
    _, engine, expected = restored
    fields = ("time", "subject", "type", "field", "old", "new", "writer")
    assert_holds(engine.changes(), [only(fields, change) for change in expected["changes"]])
    assert_holds(engine.timeline(), expected["timeline"])
    # The command that undoes one is today's advice. That which was sent is among the annotations of the alerts.
    suspected = {
        each["id"]: [only(fields, change) for change in each.get("changes", ())] for each in expected["incidents"]
    }
    assert_holds({incident.id: incident.changes for incident in engine.incidents()}, suspected)


async def test_the_objects_are_the_same_and_the_deleted_stay_deleted(restored):
    _, engine, expected = restored
    assert (engine.overview().objects, engine.overview().nodes) == (expected["counts"], expected["nodes"])
    assert_holds({key: engine.model.state(key, Object) for key in expected["objects"]}, expected["objects"])


def assert_has_learned(engine, lessons):
    """Compares the figures, as the words may change. A limit is today's model's to set, so it may differ a little."""
    explanations = [each for name in ("shop", "bank") for each in explain([engine], Question("namespace", name))]
    found = [(lesson.alertname, figures(lesson.text)) for each in explanations for lesson in each.baselines]
    for lesson in lessons:
        learned, limits = figures(lesson["text"])
        assert (lesson["alertname"], (learned, pytest.approx(limits, rel=0.25))) in found


def figures(text):
    """Returns the figures of what is usual, which the first sentence gives, and those of the limit."""
    return tuple(list(map(int, re.findall(r"\d+", part))) for part in text.split(". ", 1))


async def test_what_was_learned_is_the_same(restored):
    _, engine, expected = restored
    assert_holds(engine.overview().learning, expected["learning"])
    assert_has_learned(engine, expected["lessons"])
    assert_holds(
        {alert.labels["alertname"]: engine.learners.plot(alert) for alert in engine.firing()}, expected["plots"]
    )


def news_of(engine, lines):
    """Feeds the records, and returns each alert that was announced meanwhile."""
    news = []
    for line in lines:
        engine.observe(wire.decode(line))
        news += engine.take_changes()
    return news


def occasion(labels, start):
    return frozenset(labels.items()), start


async def test_the_rest_of_the_stream_pages_nothing_anew_resolves_all_and_finds_the_learners_trained(restored):
    release, engine, expected = restored
    lines = unpacked(release, "recording.jsonl.gz").splitlines()
    were_firing = {occasion(alert["labels"], alert["starts_at"]) for alert in expected["firing"]}

    news = news_of(engine, lines[expected["offset"] : expected["calm_at"]])
    assert {occasion(alert.labels, alert.starts_at) for alert in news} == were_firing
    assert {occasion(alert.labels, alert.starts_at) for alert in news if alert.ends_at} == were_firing
    assert not engine.firing()
    assert_has_learned(engine, expected["lessons_when_calm"])

    news = news_of(engine, lines[expected["calm_at"] :])
    assert {alert.labels["alertname"] for alert in news} >= set(expected["learned_later"])
    assert not any("the lock is held" in alert.annotations["description"] for alert in news)
    assert engine.errors() == {}


@pytest.mark.services
@pytest.mark.parametrize("release", STATES)
def test_a_state_topic_is_read_from_a_real_broker(kafka, release):
    topic = Topic(kafka, partitions=1)
    for record in topic_records(release):
        topic.write_state(record["key"], record["value"])
    engine = Engine("lab", SETTINGS, asyncio.run(export_topic(topic.settings, ""))["lab"].chunks)
    assert_holds(by_labels(engine.firing()), by_labels(expected_of(release)["firing"]))
