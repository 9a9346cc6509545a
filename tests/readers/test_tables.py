"""Tables of any kind, from any tool, however they were pasted."""

import re
import textwrap
from operator import attrgetter

import pytest

from detector.observations.facts import Event
from tests.readers.samples import NOW, objects, read

# Cells are between bars here. Each is the command, the table, and what must be read of the row named `a`.
TABLES = {
    "pods": (
        "kubectl get pods -o wide",
        """NAME|READY|STATUS|RESTARTS|AGE|IP|NODE|NOMINATED NODE|READINESS GATES
        a|0/1|CrashLoopBackOff|7 (2m ago)|1h|10.0.0.1|node-1|<none>|<none>""",
        {"kind": "Pod", "node": "node-1", "ready": False, "age": 3600},
    ),
    "a pending claim, whose cells are blank": (
        "kubectl get pvc",
        """NAME|STATUS|VOLUME|CAPACITY|ACCESS MODES|STORAGECLASS|AGE
        a|Pending||||fast|2h
        b|Bound|pv-1|1Gi|RWO|fast|2h""",
        {"phase": "Pending", "volume": "", "storage_class": "fast"},
    ),
    "the same since Kubernetes 1.29": (
        "kubectl get pvc",
        "NAME|STATUS|VOLUME|CAPACITY|ACCESS MODES|STORAGECLASS|VOLUMEATTRIBUTESCLASS|AGE\na|Pending||||fast|<unset>|2h",
        {"volume": "", "storage_class": "fast"},
    ),
    "an Ingress": (
        "kubectl get ing",
        "NAME|CLASS|HOSTS|ADDRESS|PORTS|AGE\na|nginx|a.test||80, 443|2h",
        {"has_address": False},
    ),
    "endpoints that are not ready": ("kubectl get ep", "NAME|ENDPOINTS|AGE\na||2h", {"service": "a", "legacy": True}),
    "an autoscaler with two metrics": (
        "kubectl get hpa",
        """NAME|REFERENCE|TARGETS|MINPODS|MAXPODS|REPLICAS|AGE
        a|Deployment/web|cpu: 180%/50%, memory: 10%/80%|1|4|4|9d""",
        {"target.name": "web", "conditions": ["ScalingLimited=True"]},
    ),
    "an autoscaler at its maximum and its target": (
        "kubectl get hpa",
        "NAME|REFERENCE|TARGETS|MINPODS|MAXPODS|REPLICAS|AGE\na|Deployment/web|52%/50%|1|4|4|9d",
        {"conditions": []},
    ),
    "a CronJob with a zone": (
        "kubectl get cj",
        "NAME|SCHEDULE|TIMEZONE|SUSPEND|ACTIVE|LAST SCHEDULE|AGE\na|0 3 * * 1-5|Europe/Oslo|False|0|3d|9d",
        {"schedule": "0 3 * * 1-5", "time_zone": "Europe/Oslo", "suspended": False},
    ),
    "an APIService": (
        "kubectl get apiservices",
        "NAME|SERVICE|AVAILABLE|AGE\na|system/metrics|False (MissingEndpoints)|9d\nv1.apps|Local|True|9d",
        {"service.namespace": "system", "conditions": ["Available=False"]},
    ),
    "an old table of requests": (
        "kubectl get csr",
        "NAME|AGE|REQUESTOR|CONDITION\na|1h|system:node:node-1|Pending",
        {"node": "node-1", "signer": "kubernetes.io/kubelet-serving", "conditions": []},
    ),
    "a namespace": ("kubectl get ns", "NAME|STATUS|AGE\na|Terminating|9d", {"kind": "Namespace", "terminating": True}),
    "an operator with no version": (
        "oc get co",
        "NAME|VERSION|AVAILABLE|PROGRESSING|DEGRADED|SINCE|MESSAGE\na||False|True|False|20m|no routers yet",
        {"version": "", "conditions": ["Available=False", "Progressing=True", "Degraded=False"]},
    ),
    "a Route that was refused": (
        "oc get routes",
        "NAME|HOST/PORT|PATH|SERVICES|PORT|TERMINATION|WILDCARD\nroute.route.openshift.io/a|HostAlreadyClaimed||web|8080|edge|None",
        {"kind": "Route", "admissions": ["Admitted=False"]},
    ),
    "a Certificate": (
        "kubectl get cert -o wide",
        "NAME|READY|SECRET|ISSUER|STATUS|AGE\na|False|tls|acme|Issuing certificate as Secret does not exist|19h",
        {"group": "cert-manager.io", "health.state": "failing", "age": 19 * 3600},
    ),
    "an Application": (
        "kubectl get applications.argoproj.io",
        "NAME|SYNC STATUS|HEALTH STATUS\na|Synced|Degraded",
        {"of": "Application", "health.state": "failing"},
    ),
    "a suspended release": (
        "flux get hr",
        "NAME|REVISION|SUSPENDED|READY|MESSAGE\na||True|False|upgrade retries exhausted",
        {"of": "HelmRelease", "namespace": "flux-system", "health.state": "suspended"},
    ),
    "a Kustomization": (
        "kubectl get kustomizations",
        "NAME|AGE|READY|STATUS\na|9d|False|kustomize build failed: no such file",
        {"health.state": "failing", "health.message": "kustomize build failed: no such file"},
    ),
    "a kind that nobody knows": (
        "kubectl get loaves.bakery.test",
        "NAME|OVEN|SYNCED|READY|AGE\na|big|True|False|2h",
        {"group": "bakery.test", "health.state": "failing"},
    ),
    "a kind that nobody knows, by its phase": (
        "kubectl get batches",
        "NAME|PHASE|AGE\na|Failed|2h",
        {"of": "Batch", "health.state": "failing"},
    ),
    "another group's Node": (
        "kubectl get nodes.longhorn.io",
        "NAME|READY|ALLOWSCHEDULING|AGE\na|True|true|9d",
        {"kind": "CustomResource", "health.state": "healthy"},
    ),
    "a Rollout, which looks like a Deployment": (
        "kubectl get rollouts",
        "NAME|DESIRED|CURRENT|UP-TO-DATE|AVAILABLE|AGE\na|3|3|3|3|9d",
        {"of": "Rollout"},
    ),
    "custom columns of pods": (
        "kubectl get po -o=custom-columns=WHO:.metadata.name,UP:.status.containerStatuses[*].ready,"
        "WHY:.status.containerStatuses[*].state.waiting.reason,ON:.spec.nodeName,IS:.status.phase",
        "WHO|UP|WHY|ON|IS\na|true,false|ImagePullBackOff|node-1|Pending",
        {"ready": False, "node": "node-1", "reasons": ["ImagePullBackOff"]},
    ),
    "custom columns of nodes": (
        """kubectl get no -o custom-columns='N:.metadata.name,OK:.status.conditions[?(@.type=="Ready")].status'""",
        "N|OK\na|Unknown",
        {"conditions": ["Ready=Unknown"]},
    ),
    "custom columns of workloads": (
        "kubectl get deploy -o custom-columns=NAME:.metadata.name,WANT:.spec.replicas,HAVE:.status.readyReplicas",
        "NAME|WANT|HAVE\na|3|<none>",
        {"desired": 3, "ready": 0},
    ),
}


def aligned(rows):
    widths = [max(map(len, column)) + 3 for column in zip(*rows, strict=True)]
    return ["".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows]


def markdown(rows):
    header, *body = rows
    cells = [[heading.title() for heading in header], ["---"] * len(header)]
    cells += [[f"`{row[0]}`", *(f"**{cell}**" if cell else "" for cell in row[1:])] for row in body]
    return [f"| {' | '.join(row)} |" for row in cells]


FORMS = {
    "aligned": aligned,
    "collapsed": lambda rows: [re.sub(" +", " ", line) for line in aligned(rows)],
    "gaps of two": lambda rows: [re.sub(" {2,}", "  ", line) for line in aligned(rows)],
    "tabs": lambda rows: ["\t".join(row) for row in rows],
    "indented and double-spaced": lambda rows: [f"    {line}\r\n" for line in aligned(rows)],
    "markdown": markdown,
    "markdown without edges": lambda rows: [line[2:-2] for line in markdown(rows)],
}


def value(state, name):
    if name == "age":
        return round(NOW - state.created)
    if name == "reasons":
        return [container.reason for container in state.containers]
    found = attrgetter(name)(state)
    return [f"{each.type}={each.status}" for each in found] if name in ("conditions", "admissions") else found


@pytest.mark.parametrize("table", TABLES)
def test_a_table_gives_the_same_in_every_form(table):
    command, text, expected = TABLES[table]
    rows = [line.strip().split("|") for line in text.splitlines()]
    for form, write in FORMS.items():
        state = objects("\n".join([f"$ {command}", *write(rows)]))["a"]
        assert {name: value(state, name) for name in expected} == expected, form


BARE_ROWS = {
    "shop   a   LoadBalancer   10.0.0.1   <pending>   80:31000/TCP   2h": {"namespace": "shop", "has_address": False},
    "a   1Gi   RWO   Delete   Failed   shop/data   fast   6d": {"kind": "PersistentVolume", "phase": "Failed"},
    "$ kubectl get pvc -A | grep -v Bound\nshop a Pending fast 2h": {"namespace": "shop", "storage_class": "fast"},
    "a   Deployment/web   <unknown>/50%   1   4   1   9d": {"conditions": ["ScalingActive=False"]},
    "$ kubectl get cert -A | grep False\nshop   a   False   tls   19h": {"health.state": "failing"},
    "a   */5 * * * *   False   0   3d   9d": {"schedule": "*/5 * * * *"},
    "a NotReady <none> 9d v1.33.0": {"conditions": ["Ready=False"]},
    "shop a 0/3 3 0 9d": {"kind": "Deployment", "desired": 3},
    "a 4.20.1 True False True 9d etcd is slow": {"kind": "ClusterOperator", "version": "4.20.1"},
    "│ a  ●  0/1Δ  ContainerCreating  0  0  0  n/a  n/a  n/a  node-1  31s │": {"age": 31, "node": "node-1"},
    "a ● 0/1 17 CrashLoopBackOff 10.0.0.1 node-1 74m": {"age": 74 * 60, "reasons": ["CrashLoopBackOff"]},
}


@pytest.mark.parametrize("text", BARE_ROWS)
def test_a_row_without_its_header(text):
    state = objects(text)["a"]
    assert {name: value(state, name) for name in BARE_ROWS[text]} == BARE_ROWS[text]


def test_k9s_names_the_kind_and_the_namespace_and_prints_the_age_last():
    screen = textwrap.dedent("""\
         Context: lab                 <0> all       <ctrl-d> Delete
         K9s Rev: v0.32.5             <1> default   <d>      Describe
        ┌────────────────────────── Pods(shop)[2] </a> ──────────────────────────────┐
        │ NAME↑ PF READY STATUS             RESTARTS CPU MEM %CPU/R IP       NODE AGE │
        │ a     ●  0/1Δ  ContainerCreatingΔ        0   0   0    n/a n/a      n-1  24s │
        │ b     ●  1/1   Running                  12  8↑  40      8 10.0.0.2 n-1  3d  │
        └─────────────────────────────────────────────────────────────────────────────┘
        ┌──────── Deployments(all)[1] ────────────────┐
        │ NAMESPACE↑ NAME READY UP-TO-DATE AVAILABLE AGE │
        │ till       c      0/2          2         0 9d  │
        """)
    found = objects(screen)
    assert [(each.namespace, value(each, "age")) for each in found.values()] == [
        ("shop", 24),
        ("shop", 3 * 86400),
        ("till", 9 * 86400),
    ]
    assert (found["b"].containers[0].restarts, found["c"].desired) == (12, 2)


@pytest.mark.parametrize(
    "text",
    [
        "┌─ Events(shop)[1] ─┐\n│ LAST SEEN↑ TYPE    REASON      OBJECT COUNT │\n"
        "│ 1m         Warning FailedMount pod/a      9 │",
        "| Type | Reason | Object | Count | Age |\n|--|--|--|--|--|\n| Warning | `FailedMount` | pod/a | 9 | 1m |",
        "$ kubectl get ev -o custom-columns=K:.involvedObject.kind,O:.involvedObject.name,T:.type,R:.reason,N:.count\n"
        "K    O   T         R             N\nPod  a   Warning   FailedMount   9",
    ],
)
def test_events_in_columns_that_kubectl_never_had(text):
    (event,), not_understood = read(text)
    assert isinstance(event, Event)
    assert (event.about.kind, event.about.name, event.reason, event.count) == ("Pod", "a", "FailedMount", 9)
    assert not_understood == []


@pytest.mark.parametrize(
    "text",
    [
        "| Pod | Status | Restarts |\n|:--|:-:|--:|\n| [a](https://a.test/a) | :x: *CrashLoopBackOff* | 9 |",
        "||Pod name||Ready||Status||Restart count||\n|a|0/1|\u274c CrashLoopBackOff|9|",
        "+------+------------------+----------+\n| NAME | STATUS | RESTARTS |\n"
        "+---+---+---+\n| a | CrashLoopBackOff | 9 |",
        "Name   Namespace   Restarts   Status\na      shop        9          CrashLoopBackOff",
    ],
)
def test_a_table_that_was_retyped(text):
    (container,) = objects(text)["a"].containers
    assert (container.reason, container.restarts) == ("CrashLoopBackOff", 9)


@pytest.mark.parametrize("command", ["$ kubectl get rc", "This is what kubectl get rc shows"])
def test_a_replication_controller_is_read_as_a_replica_set(command):
    table = f"{command}\nNAME   DESIRED   READY   UP-TO-DATE   AGE\noven   2         0       2            3d"
    assert objects(table)["oven"].kind == "ReplicaSet"


@pytest.mark.parametrize(
    ("headings", "cells", "group"),
    [
        ("PROVIDERID", "aws:///i-1", "cluster.x-k8s.io"),
        ("PROVIDERID\tREGION", "aws:///i-1\teu-west-1", "machine.openshift.io"),
        ("TYPE", "m6i.large", "machine.openshift.io"),
    ],
)
def test_the_columns_tell_whose_machine_it_is(headings, cells, group):
    table = f"$ kubectl get machines\nNAME\tPHASE\t{headings}\tAGE\nworker\tFailed\t{cells}\t3d"
    assert objects(table)["worker"].group == group
