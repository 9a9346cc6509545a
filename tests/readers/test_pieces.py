"""Parts of a paste add up, each thing counts once, and what was not understood is said."""

import pytest

from tests.readers.samples import DESCRIBE, analyze, firing, objects, read, report

HEADER = "NAME READY STATUS RESTARTS AGE\n"
ROW = f"$ kubectl -n bakery get pods\n{HEADER}oven-7d9c5b6f48-q2w4x 0/1 CrashLoopBackOff 9 (2m ago) 30m\n"
HEALTHY = f"$ kubectl -n bakery get pods\n{HEADER}till 1/1 Running 0 9d\n"


@pytest.mark.parametrize("lines", range(2, len(DESCRIBE.splitlines())))
def test_a_description_cut_anywhere_does_not_erase_its_row(lines):
    cut = "\n".join(DESCRIBE.splitlines()[:lines])
    assert firing(input=ROW + cut) == firing(input=f"{cut}\n{ROW}") == ["PodCrashLooping bakery/oven"]


def test_a_description_cut_after_a_healthy_container_keeps_the_trouble_of_its_row():
    cut = DESCRIBE[: DESCRIBE.index("    State:")] + "    State: Running\n    Ready: True\n    Restart Count: 0\n"
    assert firing(input=ROW + cut) == ["PodCrashLooping bakery/oven"]


def test_an_object_and_its_events_count_once():
    events = (
        "$ kubectl -n bakery get events\n"
        "31m Normal Scheduled pod/oven-7d9c5b6f48-q2w4x Successfully assigned bakery/oven-7d9c5b6f48-q2w4x to node-1\n"
        "12s Warning BackOff pod/oven-7d9c5b6f48-q2w4x Back-off restarting failed container\n"
    )
    assert report(input=ROW.replace("-n bakery ", "") + DESCRIBE + events)["read"] == [
        "standard input: 1 Pod, 2 Events"
    ]


@pytest.mark.parametrize(
    ("names", "owner"),
    [
        ("agent-8xcpg node-1, agent-wx52z node-2", ("DaemonSet", "agent")),
        ("agent-8xcpg node-1, agent-wx52z node-1", ("Workload", "agent")),
        ("db-0 node-1, db-1 node-2", ("StatefulSet", "db")),
        ("agent-8xcpg node-1, other-wx52z node-2", None),
        ("shop-cache node-1, shop-admin node-2", None),
        ("proxy-node-1 node-1, proxy-node-2 node-2", None),
    ],
)
def test_pods_with_one_generated_prefix_are_one_workload(names, owner):
    rows = (f"{name} 0/1 Error 9 1h 10.0.0.1 {node}" for name, node in map(str.split, names.split(",")))
    assert {pod.owner and (pod.owner.kind, pod.owner.name) for pod in objects("\n".join(rows)).values()} == {owner}


def test_siblings_that_only_events_name_are_one_alert():
    rows = (f"shop 1m (x9 over 20m) Warning FailedMount pod/agent-{end} timed out" for end in ("8xcpg", "wx52z"))
    assert firing(input="\n".join(rows)) == ["VolumeMountFailing shop/agent"]


def test_events_find_a_custom_resource_whose_kind_they_spell_in_lower_case():
    text = (
        "Name: rye\nNamespace: shop\nAPI Version: bakery.test/v1\nKind: SourLoaf\nStatus:\n  Phase: Failed\n"
        "$ kubectl -n shop get events\n1m Warning Burnt sourloaf/rye too hot"
    )
    resource, event = read(text)[0]
    assert (event.about.kind, event.about.group) == (resource.of, resource.group) == ("SourLoaf", "bakery.test")


NOT_UNDERSTOOD = {
    "$ kubectl get widgets\nNAME   COLOUR   AGE\na      red      9d": "no column tells the health of a Widget",
    "NAME   COLOUR   AGE\na      red      9d": "the table NAME COLOUR AGE",
    "mixer   0/1   CrashLoopBa\n": 'could not read "mixer" in the table NAME READY',
    "$ kubectl describe flowschema key\nName: key\nNamespace: bakery": "the description of Flowschema key",
    "Name: thing\nNamespace: bakery\nColour: red": "the description of thing",
    "$ kubectl logs till\npanic: no change": "the output of `kubectl logs`",
    "$ kubectl get nodes\nError from server (Forbidden): nodes is forbidden": "`kubectl get nodes` failed",
    "And this:\n\nrye   sour   False   9d": 'could not read "rye"',
    "$ kubectl get pvc\nNAME STATUS VOLUME AGE\na Terminating pv-1 9d": "PersistentVolumeClaim a shows Terminating",
    "$ kubectl get kafka\nNAME   READY   AGE\na              9d": "Kafka a shows nothing of its health",
    "mixer 0/1 ContainerCreating 0 a-while\n": 'could not read "mixer"',
    "\nstatus:\n  conditions:\n  - type: Ready\n": "does not say its kind",
    "$ kubectl get hpa\na  Deployment/web  <unknown>/50%  1  4  0  9d": "shows a metric missing",
    "level=fatal msg=Bootstrap failed to complete": "the errors in a log",
}


@pytest.mark.parametrize("text", NOT_UNDERSTOOD)
def test_what_is_not_understood_beside_a_healthy_table_is_said(text):
    shown = analyze(input=HEALTHY + text).stdout
    assert shown.startswith("Nothing is firing in what could be read")
    assert NOT_UNDERSTOOD[text] in shown


def test_prose_around_a_healthy_table_is_not_missed():
    text = f"HELP ME\nWhen I run kubectl get pods it is fine:\n```\n{HEALTHY}```\nit has been so for 5m now."
    assert analyze(input=text).stdout.startswith("Nothing is firing\n")


FRAGMENTS = {
    """Name: web
    Namespace: shop
    Default backend: default-http-backend:80 (<error: endpoints "default-http-backend" not found>)
    Rules:
      a.test  /     pages:80 (<error: services "pages" not found>)
              /api  api:80 (10.0.0.1:80)
    Events: <none>""": "IngressBackendMissing shop/web",
    """Name: sweep
    Namespace: shop
    Schedule: */5 * * * *
    Concurrency Policy: Forbid
    Last Schedule Time: Mon, 02 Mar 2026 09:00:00 +0000
    Events:
      Normal JobAlreadyActive 2m (x36 over 3h) cronjob-controller Not starting job""": "CronJobMissed shop/sweep",
    """$ kubectl -n shop get hr web -o yaml | tail -4
    status:
      conditions:
      - {type: Ready, status: "False", lastTransitionTime: "2026-03-02T09:00:00Z"}
    $ date -u
    Mon Mar  2 09:30:00 UTC 2026""": "ResourceNotReady shop/web",
    "$ kubectl -n shop get widgets\nNAME READY AGE\nweb False 3h": "ResourceNotReady shop/web",
    "| Pod | Status | Age |\n|--|--|--|\n| a | Pending | 2 hours |\n| b | Pending | ~30 sec |": "PodUnschedulable /a",
}


@pytest.mark.parametrize("text", FRAGMENTS, ids=FRAGMENTS.values())
def test_a_fragment_that_is_enough(text):
    paste = text.replace("\n    ", "\n")
    assert firing(input=paste) == [FRAGMENTS[text]]
    assert "was deleted" not in analyze(input=paste).stdout


def test_a_description_settles_what_its_row_left_open():
    row = "$ kubectl -n shop get pvc\nNAME STATUS VOLUME AGE\na Terminating pv-1 9d\n"
    assert objects(f"{row}Name: a\nNamespace: shop\nStatus: Terminating (lasts 2h)\nVolume: pv-1")["a"].deleting


def test_a_cause_leads_through_a_service_that_was_not_pasted():
    text = (
        "system metrics-9dfd76ccdb-rkq89 0/1 CrashLoopBackOff 15 (2m ago) 58m\n"
        "v1beta1.metrics.k8s.io system/metrics False (MissingEndpoints) 58m"
    )
    (incident,) = report(input=text)["incidents"]
    assert (incident["root"]["kind"], incident["firing"]) == ("Deployment", 2)


def test_a_key_deep_inside_a_container_starts_no_section():
    script = "    Args:\n      cat <<END\n      Conditions:\n      Labels: a=b\n      END\n    State:"
    (pod,) = objects(DESCRIBE.replace("    State:", script, 1)).values()
    assert (pod.labels, pod.containers[0].restarts) == ({"app": "oven", "tier": "back"}, 9)
