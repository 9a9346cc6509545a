"""A password is masked, whichever form of input quotes it."""

import json

import pytest

from detector.observations.kubernetes.meta import MESSAGE_LIMIT
from detector.readers.limits import LONGEST_LINE
from tests.readers.samples import DESCRIBE, analyze, event, read

PASSWORD = "tulip-marmalade7"
URL = f"postgres://app:{PASSWORD}@db:5432"
MASKED = "postgres://app:***@db:5432"
SANDBOX = "FailedCreatePodSandBox"
LOGGED = {"namespace": "bakery", "name": "mixer", "kind": "Pod", "reason": SANDBOX, "type": "Warning", "count": 40}
EVENTS = f"""\
LAST SEEN           TYPE      REASON                   OBJECT      MESSAGE
9s (x40 over 20m)   Warning   {SANDBOX}   pod/mixer   """

# Each has SAID where the message goes.
INPUTS = {
    "JSON": json.dumps(event(message="SAID")),
    "raw recording": json.dumps({"time": "2026-03-02T09:00:00Z", "type": "ADDED", "object": event(message="SAID")}),
    "events": f"{EVENTS}SAID",
    "a later line of an event": f"{EVENTS}no network\nSAID",
    "events in other columns": f"OBJECT\tTYPE\tREASON\tCOUNT\tMESSAGE\npod/mixer\tWarning\t{SANDBOX}\t40\tSAID",
    "events in logfmt": " ".join(f"{key}={value}" for key, value in LOGGED.items()) + ' msg="SAID"',
    "events logged as JSON": json.dumps(LOGGED | {"msg": "SAID"}),
    "described events": f"{DESCRIBE}  Warning  {SANDBOX}  9s (x40 over 20m)  kubelet  SAID",
    "described pod": DESCRIBE.replace("Status:           Running", "Status: Failed\nReason: Evicted\nMessage: SAID"),
    "described waiting container": DESCRIBE.replace("CrashLoopBackOff", "CreateContainerError\n      Message: SAID"),
    "described failed start": DESCRIBE.replace("Reason:       Error", "Reason: StartError\n      Message: SAID"),
    "described node": """\
Name:    node-1
Roles:   worker
Conditions:
  Type    Status  LastHeartbeatTime                LastTransitionTime               Reason           Message
  Ready   False   Mon, 02 Mar 2026 09:30:00 +0000  Mon, 02 Mar 2026 09:00:00 +0000  KubeletNotReady  SAID
""",
    "described volume": """\
$ kubectl describe pv flour
Name:            flour
StorageClass:    standard
Status:          Failed
Reclaim Policy:  Delete
Message:         SAID
""",
    "described custom resource": """\
Name:         shop
Namespace:    bakery
API Version:  example.com/v1
Kind:         Database
Status:
  Conditions:
    Last Transition Time:  2026-03-02T09:00:00Z
    Message:               SAID
    Reason:                Failed
    Status:                False
    Type:                  Ready
""",
    "table of custom resources": "$ kubectl get helmrelease\nNAME   AGE   READY   STATUS\nshop   2d    False   no SAID",
    "table of operators": """\
NAME      VERSION   AVAILABLE   PROGRESSING   DEGRADED   SINCE   MESSAGE
console   4.16.1    False       False         True       50m     SAID
""",
    "table of the version": """\
NAME      VERSION   AVAILABLE   PROGRESSING   SINCE   STATUS
version   4.16.1    True        False         50m     Error while reconciling 4.16.1: SAID
""",
    "must-gather summary": "clusteroperator/console is degraded because SAID",
    "installer's condition": "ERROR Cluster operator console Degraded is True with Sync: SAID",
    "installer's later line": "ERROR Cluster operator console Degraded is True with Sync: no\nERROR RouteSync: SAID",
    "installer's verdict": "FATAL failed to initialize the cluster: SAID",
}

# What is reported as not read. Each has SAID in the part that is quoted, with the length that the quote is cut to.
UNREAD = {
    "refusal": ("$ kubectl get pods\nerror: SAID", 200),
    "row": ("NAME   READY   STATUS   RESTARTS   AGE\nSAID   what   is   this", 80),
    "description": ("$ kubectl describe widget\nName:  SAID\nNamespace:  bakery\nColour:  red", 300),
}


def printed(text):
    result = analyze("-", "--output", "json", input=text)
    return result.stdout + result.stderr


def across_a_cut(limit):
    """The URL, after ever more padding, so that a cut at `limit` falls within the password at least once."""
    return ["x" * padding + URL for padding in range(max(0, limit - 160), limit, 8)]


@pytest.mark.parametrize("form", INPUTS)
def test_a_password_in_a_message_is_masked(form):
    text = INPUTS[form].replace("SAID", f"cannot reach {URL} with --token={PASSWORD}")
    facts = repr(read(text))
    assert f"{MASKED} with --token=***" in facts
    assert PASSWORD not in facts
    assert PASSWORD not in printed(text)


@pytest.mark.parametrize("form", INPUTS)
def test_a_message_is_not_cut_within_a_password(form):
    for said in across_a_cut(MESSAGE_LIMIT):
        assert "app:tulip" not in repr(read(INPUTS[form].replace("SAID", said)))


def test_a_long_line_is_not_cut_within_a_password():
    for said in across_a_cut(LONGEST_LINE):
        assert "app:tulip" not in repr(read(INPUTS["must-gather summary"].replace("SAID", said)))


@pytest.mark.parametrize("part", UNREAD)
def test_a_password_in_what_was_not_read_is_masked(part):
    text, limit = UNREAD[part]
    assert MASKED in printed(text.replace("SAID", URL))
    for said in across_a_cut(limit):
        assert "app:tulip" not in printed(text.replace("SAID", said))


def test_what_a_described_container_wrote_is_masked_as_its_log_is():
    text = DESCRIBE.replace("Reason:       Error", f"Reason: Error\n      Message: refused password={PASSWORD}")
    assert "refused password=***" in repr(read(text))
    assert PASSWORD not in printed(text)
