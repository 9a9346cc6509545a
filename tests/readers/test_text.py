"""Pasted kubectl output."""

import re
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from detector.engine.engine import Engine
from detector.readers.content import read_content
from detector.readers.file_context import FileContext
from detector.readers.limits import Unreadable
from detector.readers.snapshot import Snapshot
from tests.readers.samples import DESCRIBE, firing, report
from tests.scenario import START, settings_of


def each_line(form):
    return lambda text: "".join(form.format(line) + "\n" for line in text.splitlines())


PASTINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "prose and a fence": lambda text: f"Help! Status: stuck.\n```console\n{text}```\nAny ideas?",
    "quoted": each_line("> > {}"),
    "indented": each_line("    {}"),
    "boxed": each_line("│ {:140}│"),
    "coloured": each_line("\x1b[1;32m{}\x1b[0m"),
    "from a CI log": each_line("2026-03-02T09:30:00.1234567Z {}"),
    "double-spaced": each_line("{}\n"),
    "spaces collapsed": lambda text: re.sub(r" +", " ", text).replace("\n ", "\n"),
    "tabs": lambda text: re.sub(r" {2,}", "\t", text),
    "no-break spaces": lambda text: text.replace("  ", "\xa0\xa0"),
    "twice": lambda text: text * 2,
}


@pytest.mark.parametrize("pasting", PASTINGS)
def test_a_paste_gives_the_same_result_as_the_clean_text(pasting):
    clean = report(input=DESCRIBE)
    assert [alert["labels"]["name"] for alert in clean["alerts"]] == ["oven"]
    assert clean["asOf"].startswith("2026-03-02T09:30:00")
    assert report(input=PASTINGS[pasting](DESCRIBE))["alerts"] == clean["alerts"]


EVENT_LAYOUTS = {
    "current": "LAST SEEN TYPE REASON OBJECT MESSAGE\n1m (x9 over 20m) Warning FailedMount pod/mixer timed out",
    "all namespaces": "bakery 1m (x9 over 20m) Warning FailedMount Pod/mixer timed out",
    "wide": "1m Warning FailedMount pod/mixer kubelet, node-1 timed out 20m 9 mixer.16a2b3c4d5e6f708",
    "1.10": "1m 20m 9 mixer.16a2b3c4d5e6f708 Pod Warning FailedMount kubelet, node-1 timed out",
    "1.4": "20m 1m 9 mixer Pod spec.containers{a} Warning FailedMount {kubelet node-1} timed out",
    "markdown": "| 1m (x9 over 20m) | Warning | FailedMount | pod/mixer | timed out |",
    "describe": "$ kubectl describe po mixer\nWarning FailedMount 1m (x9 over 20m) kubelet timed out",
    "old describe": "$ kubectl describe pod/mixer\n20m\t1m\t9\t{kubelet node-1}\t\tWarning\tFailedMount\ttimed out",
}


@pytest.mark.parametrize("layout", EVENT_LAYOUTS)
def test_every_layout_of_events(layout):
    (alert,) = report(
        input=f"$ kubectl get events -n bakery\n{EVENT_LAYOUTS[layout].replace('describe', '-n bakery describe')}\n"
    )["alerts"]
    assert (alert["labels"]["namespace"], alert["labels"]["name"]) == ("bakery", "mixer")
    assert alert["annotations"]["summary"].endswith("timed out")


TABLES = {
    """NAMESPACE NAME READY STATUS RESTARTS AGE
    a loop 0/1 CrashLoopBackOff 12 (2m ago) 1h
    a init 0/1 Init:ImagePullBackOff 0 1h
    a young 0/1 ErrImagePull 0 20s
    a healed 1/1 Running 30 (3d ago) 9d
    a done 0/1 Completed 0 9d
    b homeless 0/1 Pending 0 1h
    b leaving 1/1 Terminating 0 9d""": [
        "ImagePullFailing a/init",
        "PodCrashLooping a/loop",
        "PodUnschedulable b/homeless",
    ],
    """NAME STATUS ROLES AGE VERSION
    one Ready control-plane 9d v1.33.0
    two NotReady <none> 9d v1.33.0
    three NotReady,SchedulingDisabled <none> 9d v1.33.0""": ["NodeNotReady /two"],
    """$ kubectl get deploy,sts,ds,jobs -na
    NAME READY UP-TO-DATE AVAILABLE AGE
    deployment.apps/web 0/3 3 0 9d
    deployment.apps/off 0/0 0 0 9d
    NAME READY AGE
    statefulset.apps/db 0/1 9d
    NAME DESIRED CURRENT READY UP-TO-DATE AVAILABLE NODE SELECTOR AGE
    daemonset.apps/agent 3 3 3 1 3 <none> 9d
    NAME STATUS COMPLETIONS DURATION AGE
    job.batch/load Failed 0/1 9m 9m""": ["JobFailed a/load", "WorkloadUnavailable a/db", "WorkloadUnavailable a/web"],
    """NAME VERSION AVAILABLE PROGRESSING DEGRADED SINCE MESSAGE
    dns 4.20.1 False True False 2m
    etcd 4.20.1 True False True 9d run oc get etcd to see why
    ingress False True False 20m no routers
    NAME CONFIG UPDATED UPDATING DEGRADED MACHINECOUNT READYMACHINECOUNT UPDATEDMACHINECOUNT DEGRADEDMACHINECOUNT AGE
    worker rendered-worker-1 False True True 3 2 2 1 9d""": [
        "ClusterOperatorDegraded /etcd",
        "ClusterOperatorUnavailable /ingress",
        "MachineConfigPoolDegraded /worker",
    ],
    """ClusterVersion: Updating to "4.20.2" from "4.20.1" for 3 hours: Unable to apply 4.20.2: dns is not available
    ClusterOperators:
    clusteroperator/dns is not available (no pods) because All is well
    clusteroperator/etcd is progressing: installing""": [
        "ClusterOperatorUnavailable /dns",
        "ClusterVersionStalled /version",
    ],
    """$ kubectl get pods -n a
    NAME READY STATUS RESTARTS AGE
    new 1/1 Running 0 1m
    $ kubectl get events -n a
    2m (x40 over 30m) Warning BackOff pod/old Back-off restarting failed container""": [],
    """Name: dns
    Namespace:
    API Version: config.openshift.io/v1
    Kind: ClusterOperator
    Status:
      Conditions:
        Last Transition Time: 2026-03-02T08:00:00Z
        Message: no pods
        Status: True
        Type: Degraded
        Last Transition Time: 2026-03-02T09:00:00Z
        Status: True
        Type: Available
      Related Objects:
        Name: default
        Namespace: openshift-dns""": ["ClusterOperatorDegraded /dns"],
    "$ kubectl get pods -n kube-system -o wide -w\n"
    + "etcd-one 0/1 Terminating 0 2s <none> one\netcd-one 0/1 Pending 0 0s <none> one\n" * 5: [
        "StaticPodChurning kube-system/etcd-one"
    ],
}


@pytest.mark.parametrize("text", TABLES, ids=lambda text: text[:40])
def test_tables_and_summaries(text):
    assert firing(input=textwrap.dedent("    " + text)) == TABLES[text]


@pytest.mark.parametrize(("lasts", "expected"), [("3h", ["PodStuckTerminating bakery/oven"]), ("<invalid>", [])])
def test_a_described_pod_is_stuck_only_past_its_deadline(lasts, expected):
    status = f"Status: Terminating (lasts {lasts})\nTermination Grace Period: 30s"
    assert firing(input=DESCRIBE.replace("Status:           Running", status)) == expected


def test_ages_count_back_from_a_given_time():
    (alert,) = report("-", "--at", "2026-03-02T10:00:00Z", input=EVENT_LAYOUTS["all namespaces"])["alerts"]
    assert alert["annotations"]["since"].startswith("2026-03-02T09:39:5")


LINES = [line for text in (DESCRIBE, *TABLES, *EVENT_LAYOUTS.values()) for line in text.splitlines()]
LINES += ["```", '{"kind":', "apiVersion: v1", "- &a [*a]", "items:", "Start Time: Mon, 99 Mar 2026 09:00:00 +9900"]


@pytest.mark.slow
@settings(max_examples=300)
@given(st.lists(st.tuples(st.sampled_from(LINES), st.integers(0, 120), st.text(max_size=3)), max_size=25))
def test_no_text_breaks_the_parser_or_the_rules(lines):
    text = "\n".join(line[:cut] + noise + line[cut:] for line, cut, noise in lines)
    snapshot, engine = Snapshot(), Engine("lab", settings_of())
    try:
        read_content(text.encode(), FileContext(snapshot, "paste"))
    except Unreadable:
        return
    snapshot.settle()
    for observation in snapshot.observations(snapshot.moment or START):
        engine.observe(observation)
    engine.finish()
    assert engine.overview().rule_errors == {}
