"""What a paste shows of one cause is one incident, with that cause, its true age and a next step that helps."""

import json

import pytest

from tests.readers.samples import analyze, firing, report
from tests.readers.shapes import crashing, pod, workload

PODS = "NAME READY STATUS RESTARTS AGE\n"
CLAIMS = "NAME\tSTATUS\tVOLUME\tCAPACITY\tACCESS MODES\tSTORAGECLASS\tAGE\n"


def incidents(content):
    text = content if isinstance(content, str) else json.dumps(content)
    result = report(input=text)
    assert result["skipped"] == []
    return result["incidents"]


def roots(content):
    return [f"{each['root']['kind']}/{each['root']['name']}" for each in incidents(content)]


def pod_and_claim(pod, claim, refusal=""):
    event = f"$ oc get events -n lab\n1m (x9 over 3h) Warning FailedScheduling pod/{pod} {refusal}\n" if refusal else ""
    pods = f"$ oc get po -n lab\n{PODS}{pod} 0/2 Pending 0 3h\n"
    return f"{pods}$ oc get pvc -n lab\n{CLAIMS}{claim}\tPending\t\t\t\t\t3h\n{event}"


@pytest.mark.parametrize(
    ("pod", "claim", "refusal"),
    [
        ("search-master-2", "index-search-master-2", ""),
        ("wiki-7d9c5b6f48-q2w4x", "wiki-uploads", ""),
        (
            "wiki-7d9c5b6f48-q2w4x",
            "files",
            "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims.",
        ),
    ],
)
def test_a_pending_pod_waits_for_the_claim_that_seems_its_own(pod, claim, refusal):
    assert roots(pod_and_claim(pod, claim, refusal)) == [f"PersistentVolumeClaim/{claim}"]


def test_a_claim_waits_for_its_pod_if_that_lacks_something_else():
    text = pod_and_claim("search-2", "index-search-2", "0/3 nodes are available: 3 Insufficient cpu.")
    assert roots(text) == ["Pod/search-2"]


def test_a_claim_of_another_name_is_another_incident():
    assert len(roots(pod_and_claim("search-2", "index-search-12"))) == 2


def claims(*rows):
    return "NAMESPACE\t" + CLAIMS + "".join("\t".join(row.split(",")) + "\n" for row in rows)


UNBOUND = ("lab,plates,Pending,,,,nfs,3d", "post,spool,Pending,,,,nfs,40m")


def test_unbound_claims_of_one_class_are_one_incident():
    (incident,) = incidents(claims(*UNBOUND, "post,old,Bound,pv-1,1Gi,RWX,nfs,90d"))
    assert (incident["root"]["name"], incident["firing"]) == ("nfs", 2)
    assert " describe persistentvolumeclaim/" in incident["nextStep"]


def test_a_class_that_has_bound_a_claim_since_is_not_blamed():
    assert "StorageClass/nfs" not in roots(claims(*UNBOUND, "post,new,Bound,pv-1,1Gi,RWX,nfs,10m"))


def balancer_and_pod(labels):
    metadata = {"name": "portal", "namespace": "civic", "creationTimestamp": "2026-03-02T06:00:00Z"}
    service = {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"type": "LoadBalancer"}}
    proxy = pod("proxy-0", crashing(90), namespace="mesh", created=metadata["creationTimestamp"], labels=labels)
    return [service | {"status": {"loadBalancer": {}}}, proxy]


def test_a_balancer_without_an_address_follows_from_the_pod_that_is_labelled_for_it():
    labels = {"mesh.test/parent": "portal", "mesh.test/parent-ns": "civic"}
    assert roots(balancer_and_pod(labels)) == ["Pod/proxy-0"]
    assert len(roots(balancer_and_pod(labels | {"mesh.test/parent-ns": "other"}))) == 2


def test_a_balancer_and_its_pod_in_two_tables():
    text = (
        "civic portal LoadBalancer 10.43.0.9 <pending> 443:31443/TCP 2h\n"
        "kube-system svclb-portal-0c1d2e3f-w8zlp 0/1 Pending 0 2h\n"
    )
    assert roots(text) == ["Pod/svclb-portal-0c1d2e3f-w8zlp"]


@pytest.mark.parametrize(
    ("plugins", "root"),
    [(["calico-node-x7k2p"], "Pod/calico-node-x7k2p"), (["cilium-x7k2p", "cilium-8xcpg"], "Workload/cilium")],
)
@pytest.mark.parametrize("status", ["ContainerCreating", "Pending"])
def test_rows_of_a_crashing_network_plugin_explain_pods_that_do_not_start(plugins, root, status):
    rows = [f"{name} 0/1 Init:CrashLoopBackOff 9 (1m ago) 26m" for name in plugins]
    text = f"$ kubectl get po -n kube-system\n{PODS}coredns-7d9c5b6f48-q2w4x 0/1 {status} 0 55m\n"
    assert roots(text + "\n".join(rows)) == [root]


def test_a_crash_loop_of_weeks_explains_what_its_last_crash_has_reset():
    looping = pod("mill-7d9c5b6f48-q2w4x", crashing(6000), created="2026-02-08T09:00:00Z")
    (incident,) = incidents([looping, workload("mill", unavailable_since="2026-03-02T09:27:04Z")])
    assert incident["firing"] + incident["pending"] == 2


def test_hundreds_of_restarts_did_not_begin_with_the_last():
    looping = pod("mill-7d9c5b6f48-q2w4x", crashing(300), created="2026-02-08T09:00:00Z")
    content = [looping, workload("mill", unavailable_since="2026-03-02T09:27:04Z")]
    (incident,) = incidents(content)
    assert incident["impact"].endswith("When it began is unknown.")
    assert "began at least " in analyze(input=json.dumps(content)).stdout


def test_runs_that_failed_long_ago_come_after_what_goes_on():
    failed = {"type": "Failed", "status": "True", "lastTransitionTime": "2025-11-01T00:00:00Z"}
    jobs = [
        {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name, "namespace": "lab"}}
        | {"status": {"conditions": [failed]}}
        for name in "abcdefgh"
    ]
    assert roots([*jobs, pod("mill", crashing(8))])[0] == "Pod/mill"


SERVICE_YAML = """\
apiVersion: v1
kind: Service
metadata: {name: portal, namespace: civic, creationTimestamp: "2026-03-02T06:00:00Z"}
spec: {type: LoadBalancer}
status: {loadBalancer: {}}
"""
SERVICE = "Name: portal\nNamespace: civic\nType: LoadBalancer\nPort: web 80/TCP\nTargetPort: 80/TCP\nEvents:\n"


@pytest.mark.parametrize("events", ["", "  Normal EnsuringLoadBalancer 4m (x30 over 2h) service-controller Ensuring\n"])
def test_a_description_fires_beside_its_yaml_as_it_does_alone(events):
    alone = firing(input=SERVICE + events)
    assert firing(input=f"{SERVICE}{events}\n{SERVICE_YAML}") == alone == ["LoadBalancerPending civic/portal"]


def test_an_old_event_in_a_table_does_not_age_a_new_object_of_that_name():
    own = SERVICE + "  Normal EnsuringLoadBalancer 20s service-controller Ensuring\n"
    events = "$ kubectl get events -n civic\n50m Normal EnsuringLoadBalancer service/portal Ensuring\n"
    assert report(input=SERVICE_YAML + own + events)["asOf"].startswith("2026-03-02T06:00:20")


@pytest.mark.parametrize(
    "message",
    [
        'Error: secret "keys" not found, for pod "mill-7d9c5b6f48-q2w4x_lab(7c1e)"',
        'Error: secret "keys" not found while starting mill-7d9c5b6f48-q2w4x',
    ],
)
def test_a_loose_event_is_about_the_pod_that_it_names(message):
    table = f"$ kubectl get po -n lab\n{PODS}mill-7d9c5b6f48-q2w4x 0/1 CreateContainerConfigError 0 1h\n"
    (incident,) = incidents(f"{table}and then\nWarning Failed 9s (x200 over 1h) kubelet {message}")
    assert "keys not found" in incident["probableCause"]


def test_a_loose_event_is_not_about_the_pod_that_it_blames():
    text = f"{PODS}old-mill 1/1 Running 0 9d\nWarning FailedAttachVolume 9m attachdetach-controller used by old-mill"
    assert "old-mill cannot" not in analyze(input=text).stdout
    assert "Pod unknown" in analyze(input=text).stdout


def test_an_eviction_shows_the_pressure_of_its_node():
    status = {
        "phase": "Failed",
        "reason": "Evicted",
        "message": "Pod was rejected: The node had condition: [PIDPressure].",
    }
    (hint,) = report(input=json.dumps(pod("mill") | {"status": status}))["hints"]
    assert (hint["labels"]["alertname"], hint["labels"]["name"]) == ("NodeUnderPressure", "node-1")
    assert "PIDPressure" in hint["annotations"]["summary"]


def test_an_eviction_for_a_pods_own_limit_is_quoted_and_blames_no_node():
    status = {"phase": "Failed", "reason": "Evicted", "message": 'Usage of EmptyDir volume "tmp" exceeds the limit.'}
    result = report(input=json.dumps(pod("mill") | {"status": status}))
    assert result["hints"] == []
    assert "EmptyDir" in result["notes"][0]


def test_a_row_without_a_reason_is_not_the_clusters_silence():
    (incident,) = incidents("NAME STATUS ROLES AGE VERSION\nnode-1 NotReady <none> 9d v1.33.0")
    assert incident["probableCause"] == "The input does not show why."


WARNINGS = {
    "20s (x3 over 50s) Warning SlowDisk pod/a fsync took 9s": "SlowDisk on Pod lab/a, seen 3 times, last 20s earlier, "
    "is too young to judge: fsync took 9s",
    "2h Warning FailedPreStopHook pod/a exit 1": "has not recurred",
    "1m (x4 over 3h) Warning SyncFailed widget/a no": "has raised no alert",
    "1m Warning DNSConfigForming pod/a too many": "is harmless by itself",
    f"1m Warning Unhealthy pod/a Readiness probe failed\n$ oc get po -n lab\n{PODS}a 1/1 Running 0 9d": "is ready now",
    f"9m Warning Unhealthy pod/a Readiness probe failed\n$ oc get po -n lab\n{PODS}b 1/1 Running 0 9d": "list lacks",
}


@pytest.mark.parametrize("rows", WARNINGS, ids=WARNINGS.values())
def test_a_warning_that_raises_no_alert_is_accounted_for(rows):
    text = f"$ oc get events -n lab\n{rows}"
    (line,) = report(input=text)["warnings"]
    assert WARNINGS[rows] in line
    assert analyze(input=text).stdout.startswith("Nothing is firing, but there are signs of trouble\n")
    assert WARNINGS[rows].partition(":")[0] in analyze("--output", "html", input=text).stdout


def test_only_the_warnings_that_an_alert_does_not_tell_of_are_listed():
    rows = (
        "lab 9s (x130 over 29m) Warning BackOff pod/a Back-off restarting failed container\n"
        "lab 1m Warning Odd pod/a cannot reach postgres://app:hunter2@db/app\n"
    )
    (line,) = report(input=rows)["warnings"]
    assert line.startswith("Odd on Pod lab/a")
    assert "hunter2" not in line


def test_the_next_step_looks_beyond_what_was_described():
    claim = "$ kubectl -n lab describe pvc a\nName: a\nNamespace: lab\nStatus: Pending\nVolume:\n"
    assert incidents(claim)[0]["nextStep"] == "kubectl get storageclasses,persistentvolumes"
    both = claim + "$ kubectl get sc\nNo resources found\n$ kubectl get pv\nNo resources found\n"
    assert incidents(both)[0]["nextStep"].endswith("get persistentvolumeclaim/a -o yaml")


def test_the_next_step_is_not_the_description_whose_end_was_pasted():
    text = "$ oc describe po a -n lab | tail -1\n  Warning FailedScheduling 1m (x9 over 1h) default-scheduler 0/1 fit"
    assert incidents(text)[0]["nextStep"] == "kubectl describe nodes"
