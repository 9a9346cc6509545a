"""JSON, YAML, recordings, folders and archives; damage and limits."""

import gzip
import io
import json
import shutil
import tarfile

import pytest
import yaml

from detector.readers import limits
from detector.readers.files import read_whole
from detector.readers.streams import Stream
from tests.readers.samples import DESCRIBE, NODE, analyze, event, firing, report
from tests.scenario import ROOT

BOTH = ["NodeNotReady /node-1", "PodSandboxFailing bakery/mixer"]
LIST = {"apiVersion": "v1", "items": [NODE, event()], "kind": "List"}
NEW_API = {
    "apiVersion": "events.k8s.io/v1",
    "kind": "Event",
    "metadata": event()["metadata"],
    "regarding": event()["involvedObject"],
    "note": "no addresses left",
    "type": "Warning",
    "reason": "FailedCreatePodSandBox",
    "eventTime": "2026-03-02T09:10:00.000001Z",
    "series": {"count": 40, "lastObservedTime": "2026-03-02T09:30:00.000001Z"},
}
EXAMPLE = ROOT / "examples" / "drill.jsonl.gz"
FORMS = {
    "JSON list": json.dumps(LIST),
    "JSON array": json.dumps([NODE, event()], indent=1),
    "JSON values one after another": json.dumps(NODE, indent=4) + json.dumps(event(), indent=4),
    "watch events": "\n".join(
        json.dumps({"type": "ADDED", "object": each}) for each in (NODE, event(count=39), event())
    ),
    "JSON with a trailing comma": json.dumps(LIST, indent=2).replace('"List"', '"List",'),
    "YAML list": yaml.safe_dump(LIST),
    "YAML edited by hand": yaml.safe_dump(LIST).replace("  kind: Node", "\tkind: node").replace("items:", "items:\xa0"),
    "YAML documents": yaml.safe_dump_all([NODE, None, event()]),
    "YAML with an alias": yaml.safe_dump({"items": [NODE, NODE, event()]}),
    "both event APIs": yaml.safe_dump_all([NODE, NEW_API, event()]),
    "the new event API": yaml.safe_dump_all([NODE, NEW_API]),
    "in prose": f"See:\n```yaml\n{yaml.safe_dump(NODE)}```\nand\n$ oc get ev\n{json.dumps(event(), indent=2)}\n$ ",
    "cluster-info dump": f"{json.dumps(LIST, indent=4)}\n==== START logs ====\n{{oops\n==== END logs ====\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_the_same_objects(form):
    assert firing(input=FORMS[form]) == BOTH


def test_a_watch_shows_the_history_of_an_object():
    def operator(minute):
        condition = {
            "type": "Degraded",
            "status": str(minute % 2 == 1),
            "lastTransitionTime": f"2026-03-02T09:0{minute}:00Z",
        }
        return {
            "kind": "ClusterOperator",
            "metadata": {"name": "dns", "uid": "1"},
            "status": {"conditions": [condition]},
        }

    assert firing(input="\n".join(json.dumps(operator(minute)) for minute in range(7))) == [
        "ClusterOperatorFlapping /dns"
    ]


@pytest.fixture
def dump(tmp_path):
    files = {
        "timestamp": "2026-03-02 09:31:00.5 +0000 UTC m=+0.1\n",
        "cluster-scoped-resources/core/nodes/node-1.yaml": yaml.safe_dump(NODE),
        "cluster-scoped-resources/storage/nodes.yaml": yaml.safe_dump(
            {**NODE, "apiVersion": "storage.example.com/v1", "status": {"phase": "Ready"}}
        ),
        "namespaces/bakery/core/events.yaml": yaml.safe_dump({"kind": "EventList", "items": [event()]}),
        "namespaces/bakery/pods/mixer/logs/current.log": DESCRIBE,
        "namespaces/bakery/core/secrets.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: key, uid: '1'}",
        "picture.png": "\x89PNG\0\0\0\rIHDR",
    }
    for name, text in files.items():
        (path := tmp_path / "dump" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return tmp_path / "dump"


@pytest.mark.parametrize("packing", [None, "zip", "tar", "gztar", "xztar"])
def test_a_folder_or_its_archive(dump, packing):
    path = shutil.make_archive(dump.with_name("upload"), packing, dump) if packing else dump
    result = report(path)
    assert firing(path) == BOTH
    assert result["asOf"].startswith("2026-03-02T09:31:00")
    assert all(part in result["read"][0] for part in ("1 Node,", "1 Node.storage.example.com", "1 Event", "1 Secret"))
    assert all(reason in str(result["skipped"]) for reason in ("logs are not read", "not text"))


def test_events_about_a_pod_that_a_full_listing_lacks_are_history(dump):
    (dump / "namespaces/bakery/core/pods.yaml").write_text("apiVersion: v1\nitems: []\nkind: PodList\n")
    assert firing(dump) == BOTH[:1]


def test_inputs_mix_freely(dump, tmp_path):
    (paste := tmp_path / "paste").write_text(DESCRIBE)
    assert firing(dump, paste) == sorted([*BOTH, "PodCrashLooping bakery/oven"])


@pytest.mark.parametrize("form", ["JSON", "YAML"])
def test_a_damaged_file_in_a_folder_is_named_and_what_is_whole_is_read(dump, form):
    listing = {"apiVersion": "v1", "items": [event("kneader"), event("slicer", '"cut" here: there')]}
    text = json.dumps(listing, indent=4) if form == "JSON" else yaml.safe_dump(listing)
    (dump / "more").write_text(text[: text.index("here")])
    assert firing(dump) == sorted([*BOTH, "PodSandboxFailing bakery/kneader"])
    assert "dump/more: " in report(dump)["skipped"][0]


@pytest.mark.parametrize("compressed", [True, False])
def test_a_truncated_recording_is_reported_as_far_as_it_goes_and_is_an_error(tmp_path, compressed):
    data = EXAMPLE.read_bytes() if compressed else gzip.decompress(EXAMPLE.read_bytes())
    (cut := tmp_path / "cut").write_bytes(data[: len(data) * 9 // 10])
    result = analyze(cut)
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert "cut short" in result.stderr
    assert "shipping/cache" in result.stdout


@pytest.mark.parametrize(
    "text",
    [
        "",
        "It is all broken.\nStatus: open\n",
        "{}",
        '{"kind":"PodList","items":[]}',
        "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: a\n",
    ],
)
def test_input_with_nothing_to_evaluate_is_an_error_and_never_healthy(text):
    result = analyze("-", input=text)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "to evaluate" in result.stderr


LAUGHS = "kind: Pod\na0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LAUGHS, "aliases expand"),
        ("kind: Pod\na: &a [*a]\n", "aliases expand"),
        ("kind: Pod\na: " + '["]", ' * 100_000, "nested more than"),
        ("kind: Pod\na:\n" + "- " * 100_000, "nested more than"),
        ('{"a":' * 100_000, "nested more than"),
        ("kind: " + "[" * 100_000 + "]" * 100_000, "nested more than"),
        ("kind: List\na: @\nitems:\n- kind: " + "{a: " * 100_000, "nested more than"),
        ("kind: Pod\na:\n\tb: " + "[" * 100_000, "nested more than"),
    ],
    ids=["laughs", "cycle", "flow", "block", "json", "closed", "after damage", "after a tab"],
)
def test_input_past_a_limit_is_refused(text, message):
    result = analyze("-", input=text)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_text_past_its_limit_is_refused_unread_and_objects_are_not(monkeypatch):
    monkeypatch.setattr(limits, "TEXT_BYTES", 2 * limits.MIB)
    paste = io.BytesIO(DESCRIBE.encode() * 8000)
    with pytest.raises(limits.TooMuchText):
        read_whole(Stream(paste), [])
    assert paste.tell() < 4 * limits.MIB
    assert firing(input="$ kubectl get nodes -o json\n" + json.dumps([NODE, event()] * 5000)) == BOTH


def test_archives_have_limits_and_are_never_unpacked(tmp_path):
    data = json.dumps(LIST).encode()
    with tarfile.open(archive := tmp_path / "a.tar", "w") as tar:
        member = tarfile.TarInfo("../outside.json")
        member.size = len(data)
        tar.addfile(member, io.BytesIO(data))
    assert firing(archive) == BOTH
    assert list(tmp_path.iterdir()) == [archive]
    assert not (tmp_path.parent / "outside.json").exists()

    for _ in range(limits.ARCHIVE_DEPTH + 1):
        data = gzip.compress(data)
    assert "levels deep" in analyze("-", input=data).stderr
    member.size = limits.ARCHIVE_BYTES + 1
    archive.write_bytes(member.tobuf(tarfile.GNU_FORMAT))  # its header alone
    assert "unpacks to more than" in analyze(archive).stderr


def test_fail_on():
    assert [analyze("--fail-on", level, input=DESCRIBE).exit_code for level in ("info", "warning", "critical")] == [
        1,
        1,
        0,
    ]


def test_compare_lists_what_a_change_gains_and_loses(tmp_path):
    (old := tmp_path / "old.yaml").write_text("rules: {NodeNotReady: {enabled: false}}")
    (new := tmp_path / "new.yaml").write_text("ignore: [{namespaces: [bakery]}]")
    change = report("--config", new, "--compare", old, input=FORMS["JSON list"])
    assert [[alert["labels"]["alertname"] for alert in change[side]] for side in ("gained", "lost")] == [
        ["NodeNotReady"],
        ["PodSandboxFailing"],
    ]
    assert analyze("--compare", old, input=FORMS["JSON list"]).stdout.startswith(
        "1 alerts gained, 0 lost, 1 unchanged."
    )
