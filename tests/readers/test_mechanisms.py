"""What is said of a paste that shows only part of a fault."""

import pytest

from tests.readers.samples import report

POD = """\
Name:           oven-7d9c5b6f48-q2w4x
Namespace:      bakery
Node:           node-1/192.0.2.7
Status:         Running
Containers:
  oven:
    Image:          registry.example.com/oven:2
    Port:           8080/TCP
    State:          Running
      Started:      Mon, 02 Mar 2026 09:00:00 +0000
    Ready:          False
    Restart Count:  0
    Readiness:      {probe} delay=60s timeout=1s period=10s #success=1 #failure=3
"""
EVENTS = """\
Events:
  Type     Reason     Age                From     Message
  ----     ------     ----               ----     -------
"""


def said(text, part):
    found = report("-", "--at", "2026-03-02T09:02:00Z", input=text)[part]
    return {each["labels"]["alertname"]: each["annotations"]["summary"] for each in found}


def failing(probe, message):
    event = f"  Warning  Unhealthy  5s (x6 over 55s)   kubelet  Readiness probe failed: {message}\n"
    return said(POD.format(probe=probe) + EVENTS + event, "pending")["ProbeFailing"]


@pytest.mark.parametrize(
    ("probe", "message", "mechanism"),
    [
        ("http-get http://:8080/", "HTTP probe failed with statuscode: 403", "probably the wrong path or protocol"),
        ("http-get http://:8080/", 'Get "http://192.0.2.9:8080/": EOF', "or that is the wrong protocol"),
        ("grpc <pod>:8080", 'timeout: failed to connect service "192.0.2.9:8080" within 1s', "nothing listens there"),
    ],
)
def test_a_lone_probe_is_suspected(probe, message, mechanism):
    assert mechanism in failing(probe, message)


@pytest.mark.parametrize("message", ["HTTP probe failed with statuscode: 503", "connect: connection refused"])
def test_a_server_that_is_unwell_is_not_the_probes_fault(message):
    assert "protocol" not in failing("http-get http://:8080/", message)


def test_a_probe_of_an_undeclared_port_is_named_before_it_has_run():
    assert "asks port 8081" in said(POD.format(probe="tcp-socket :8081"), "pending")["ProbeFailing"]
    assert said(POD.format(probe="tcp-socket :8080"), "pending") == {}


def test_a_count_of_some_of_the_kills_says_of_what_time():
    event = (
        "  Normal   Killing    1m (x30 over 3h)   kubelet  Container oven failed liveness probe, will be restarted\n"
    )
    assert "10 times within 1h" in said(EVENTS + event, "alerts")["PodKilledRepeatedly"]


def test_a_failing_init_container_is_not_a_start_without_a_reason():
    row = "NAME   READY   STATUS       RESTARTS   AGE\noven   0/1     Init:Error   7          14m\n"
    assert list(said(row, "alerts")) == ["PodCrashLooping"]


def test_a_kill_without_a_date_is_given_none():
    row = "NAME   READY   STATUS      RESTARTS   AGE\noven   0/1     OOMKilled   1          14m\n"
    (incident,) = report("-", input=row)["incidents"]
    assert "OOM-killed" in incident["probableCause"]
    assert "killed at" not in incident["probableCause"]


def test_a_row_that_is_short_of_pods_is_not_passed_over():
    table = "$ kubectl get sts\nNAME   READY   AGE\noven   {}/3     5h\n"
    assert "1 of 3 are ready" in said(table.format(1), "hints")["WorkloadUnavailable"]
    assert said(table.format(1), "alerts") == {}
    assert said(table.format(3), "hints") == {}


CLIENT = """\
$ kubectl -n bakery get services
NAME   TYPE        CLUSTER-IP   EXTERNAL-IP   PORT(S)    AGE
db     ClusterIP   192.0.2.20   <none>        5432/TCP   2m
$ kubectl -n bakery describe deployment till
Name:       till
Namespace:  bakery
Replicas:   1 desired | 1 updated | 1 total | 1 available | 0 unavailable
Pod Template:
  Labels:  app=till
  Containers:
   till:
    Image:  registry.example.com/till:2
    Environment:
      DB_HOST:  db
      DB_PORT:  {port}
"""


def test_a_wrong_port_in_a_variable_of_its_own():
    assert "DB_HOST with DB_PORT has db:5433" in said(CLIENT.format(port=5433), "hints")["DependencyMissing"]
    assert said(CLIENT.format(port=5432), "hints") == {}


def test_an_autoscaler_is_known_by_its_conditions_alone():
    fragment = """\
Conditions:
  Type           Status  Reason                   Message
  ScalingActive  False   FailedGetResourceMetric  missing request for cpu
"""
    assert "missing request for cpu" in said(fragment, "alerts")["AutoscalerFailing"]


def test_a_wrong_address_is_not_blamed_on_another_service_that_is_down():
    down = """\
$ kubectl -n bakery describe service db
Name:       db
Namespace:  bakery
Selector:   app=db
Type:       ClusterIP
Port:       <unset>  5432/TCP
$ kubectl -n bakery describe deployment db
Name:       db
Namespace:  bakery
Replicas:   1 desired | 1 updated | 1 total | 0 available | 1 unavailable
Pod Template:
  Labels:  app=db
  Containers:
   db:
    Image:  registry.example.com/db:2
"""
    text = CLIENT.format(port=5432) + "      MAIL_ADDR:  mailer:25\n" + down
    assert [each["root"]["name"] for each in report("-", input=text)["incidents"]] == ["db", "till"]


def test_the_reason_for_a_failed_mount_outlasts_the_kubelets_time_out():
    events = """\
  Warning  FailedAttachVolume  14m  attachdetach-controller  Multi-Attach error for volume "pvc-1"
  Warning  FailedMount  50s (x6 over 12m)  kubelet  Unable to attach or mount volumes: timed out waiting
"""
    assert "Multi-Attach" in said(EVENTS + events, "alerts")["VolumeMountFailing"]
