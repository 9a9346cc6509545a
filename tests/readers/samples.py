"""Small inputs in each of the forms that people have, and a way to analyze them."""

import gc
import json

from click.testing import CliRunner

from detector.cli import main
from detector.observations.facts import Listed, Object
from detector.readers.content import read_content
from detector.readers.file_context import FileContext
from detector.readers.snapshot import Snapshot

NOW = 1_800_000_000.0  # for a paste that has no date

DESCRIBE = """\
$ kubectl -n bakery describe pod oven-7d9c5b6f48-q2w4x
Name:             oven-7d9c5b6f48-q2w4x
Namespace:        bakery
Node:             node-1/192.0.2.7
Start Time:       Mon, 02 Mar 2026 09:00:00 +0000
Labels:           app=oven
                  tier=back
Status:           Running
Controlled By:    ReplicaSet/oven-7d9c5b6f48
Containers:
  oven:
    Image:          registry.example.com/oven:2
    State:          Waiting
      Reason:       CrashLoopBackOff
    Last State:     Terminated
      Reason:       Error
      Exit Code:    3
      Started:      Mon, 02 Mar 2026 09:27:00 +0000
      Finished:     Mon, 02 Mar 2026 09:27:04 +0000
    Ready:          False
    Restart Count:  9
Conditions:
  Type           Status
  Ready          False
  PodScheduled   True
Volumes:
  settings:
    Type:      ConfigMap (a volume populated by a ConfigMap)
    Name:      settings
    Optional:  false
Events:
  Type     Reason     Age                From               Message
  ----     ------     ----               ----               -------
  Normal   Scheduled  30m                default-scheduler  Successfully assigned bakery/oven-7d9c5b6f48-q2w4x to node-1
  Warning  BackOff    9s (x130 over 29m)  kubelet           Back-off restarting failed container
"""

NODE = {
    "apiVersion": "v1",
    "kind": "Node",
    "metadata": {"name": "node-1", "uid": "1", "creationTimestamp": "2026-01-01T00:00:00Z"},
    "status": {"conditions": [{"type": "Ready", "status": "Unknown", "lastTransitionTime": "2026-03-02T09:00:00Z"}]},
}


def event(pod="mixer", message="no addresses left", **more):
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": f"{pod}.1", "namespace": "bakery"},
        "involvedObject": {"kind": "Pod", "name": pod, "namespace": "bakery"},
        "type": "Warning",
        "reason": "FailedCreatePodSandBox",
        "message": message,
        "count": 40,
        "firstTimestamp": "2026-03-02T09:10:00Z",
        "lastTimestamp": "2026-03-02T09:30:00Z",
        **more,
    }


def analyze(*arguments, input=None):
    try:
        return CliRunner().invoke(main, ["analyze", *map(str, arguments)], input=input, catch_exceptions=False)
    finally:
        gc.enable()


def report(*arguments, input=None):
    result = analyze(*arguments, "--output", "json", input=input)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def firing(*arguments, input=None):
    alerts = (alert["labels"] for alert in report(*arguments, input=input)["alerts"] if not alert["endsAt"])
    return sorted(f"{each['alertname']} {each.get('namespace', '')}/{each['name']}" for each in alerts)


def read(text):
    """What the readers alone make of a paste: the snapshot's facts, and what was not understood."""
    snapshot = Snapshot()
    reading = FileContext(snapshot, "paste")
    read_content(text.encode(), reading)
    snapshot.settle()
    return [each.fact for each in snapshot.observations(snapshot.moment or NOW)], reading.not_understood


def objects(text):
    """The first of each name. Nothing in the text may go unread."""
    facts, not_understood = read(text)
    assert not_understood == []
    found = {}
    for fact in facts:
        if isinstance(fact, Object):
            found.setdefault(fact.name, fact)
    return found


def listed(text):
    return {f"{fact.of}/{fact.namespace}" for fact in read(text)[0] if isinstance(fact, Listed)}
