"""The rules on the optional kinds, given one snapshot as JSON, as YAML or as kubectl's text."""

import json

import pytest
import yaml

from tests.readers.samples import report

OLD, BEFORE, NOW = "2026-01-01T09:00:00Z", "2026-03-02T09:00:00Z", "2026-03-02T10:00:00Z"
VERSIONS = {
    "APIService": "apiregistration.k8s.io/v1",
    "Certificate": "cert-manager.io/v1",
    "CertificateSigningRequest": "certificates.k8s.io/v1",
    "CronJob": "batch/v1",
    "Deployment": "apps/v1",
    "EndpointSlice": "discovery.k8s.io/v1",
    "HorizontalPodAutoscaler": "autoscaling/v2",
    "Ingress": "networking.k8s.io/v1",
    "Lease": "coordination.k8s.io/v1",
    "ValidatingWebhookConfiguration": "admissionregistration.k8s.io/v1",
}


def item(kind, name, namespace="shop", metadata=None, **fields):
    identity = {"name": name, "namespace": namespace, "uid": f"{kind}-{name}", "creationTimestamp": OLD}
    return {"apiVersion": VERSIONS.get(kind, "v1"), "kind": kind, "metadata": identity | (metadata or {}), **fields}


def says(type, status, reason=""):
    return {"conditions": [{"type": type, "status": status, "reason": reason, "lastTransitionTime": BEFORE}]}


def service(selector="web", target=8080, **spec):
    return item(
        "Service", "web", spec={"selector": {"app": selector}, "ports": [{"port": 80, "targetPort": target}], **spec}
    )


def endpoints(*ready):
    labels = {"labels": {"kubernetes.io/service-name": "web"}}
    listed = [{"addresses": ["192.0.2.1"], "conditions": {"ready": each}} for each in ready]
    return item("EndpointSlice", "web-x7k2p", metadata=labels, endpoints=listed or None)


def deployment(replicas=1):
    container = {"name": "main", "image": "app:1", "ports": [{"containerPort": 8080}]}
    template = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [container]}}
    status = {"replicas": replicas, "readyReplicas": replicas, "updatedReplicas": replicas, **says("Available", "True")}
    return item("Deployment", "web", spec={"replicas": replicas, "template": template}, status=status)


def ingress(port):
    return item("Ingress", "front", spec={"defaultBackend": {"service": {"name": "web", "port": {"number": port}}}})


def webhook(policy):
    called = {"service": {"namespace": "shop", "name": "web", "port": 80}}
    hook = {
        "name": "check.example.com",
        "clientConfig": called,
        "failurePolicy": policy,
        "rules": [{"resources": ["pods"]}],
    }
    return item("ValidatingWebhookConfiguration", "policy", "", webhooks=[hook])


def lease(renewed):
    spec = {"holderIdentity": "cp-1_5f", "leaseDurationSeconds": 15, "renewTime": renewed}
    return item("Lease", "kube-scheduler", "kube-system", spec=spec)


def autoscaler(*condition, minimum=2):
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "minReplicas": minimum, "maxReplicas": 6}
    return item("HorizontalPodAutoscaler", "web", spec=spec, status=says(*condition))


def deleted(kind, namespace, when):
    return item(
        kind,
        "old",
        namespace,
        {"deletionTimestamp": when, "finalizers": ["example.com/hold"]},
        status=says("Ready", "True"),
    )


def request(**status):
    spec = {"signerName": "kubernetes.io/kubelet-serving", "username": "system:node:node-a"}
    return item("CertificateSigningRequest", "csr-1", "", {"creationTimestamp": BEFORE}, spec=spec, status=status)


def cron_job(last):
    return item("CronJob", "report", spec={"schedule": "*/10 * * * *"}, status={"lastScheduleTime": last})


def refused(count):
    owner = {"ownerReferences": [{"kind": "ReplicaSet", "name": "web-5d8f7b69c4", "controller": True}]}
    status = {"phase": "Failed", "reason": "OutOfcpu"}
    made = {"creationTimestamp": "2026-03-02T09:55:00Z", **owner}
    return [
        deployment(),
        *(item("Pod", f"web-{n}", metadata=made, spec={"nodeName": "a"}, status=status) for n in range(count)),
    ]


def preempted(count):
    def event(number):
        about, by = ({"kind": "Pod", "namespace": "shop", "name": name} for name in (f"victim-{number}", "large"))
        return item("Event", f"e-{number}", involvedObject=about, related=by, reason="Preempted", lastTimestamp=NOW)

    return list(map(event, range(count)))


def load_balancer(*addresses):
    return service(type="LoadBalancer") | {"status": {"loadBalancer": {"ingress": list(addresses)}}}


# For each alert, a broken snapshot and its harmless twin.
OBJECTS = {
    "ServiceWithoutEndpoints": ([service("wbe"), endpoints(), deployment()], [service(), endpoints(), deployment(0)]),
    "IngressBackendMissing": ([service(), ingress(8080)], [ingress(8080)]),
    "LoadBalancerPending": ([load_balancer()], [load_balancer({"ip": "192.0.2.1"})]),
    "AdmissionWebhookUnavailable": (
        [webhook("Fail"), service(), endpoints(), deployment(0)],
        [webhook("Ignore"), service(), endpoints(), deployment(0)],
    ),
    "APIServiceUnavailable": tuple(
        [item("APIService", "v1.a.io", "", status=says("Available", s))] for s in ("False", "True")
    ),
    "VolumeFailed": tuple([item("PersistentVolume", "data", "", status={"phase": p})] for p in ("Failed", "Released")),
    "NamespaceStuckTerminating": ([deleted("Namespace", "", BEFORE)], [deleted("Namespace", "", NOW)]),
    "ResourceStuckTerminating": ([deleted("Certificate", "shop", BEFORE)], [deleted("Certificate", "shop", NOW)]),
    "CronJobMissed": ([cron_job(BEFORE)], [cron_job("2026-03-02T09:50:00Z")]),
    "AutoscalerFailing": (
        [autoscaler("AbleToScale", "False", "FailedGetScale")],
        [autoscaler("ScalingActive", "False", "ScalingDisabled")],
    ),
    "AutoscalerAtLimit": tuple([autoscaler("ScalingLimited", "True", "TooManyReplicas", minimum=m)] for m in (2, 6)),
    "NodeCertificatePending": ([request()], [request(**says("Approved", "True"))]),
    "ResourceNotReady": tuple([item("Certificate", "tls", status=says("Ready", s))] for s in ("False", "True")),
    "PodRejected": (refused(5), refused(4)),
    "PreemptionStorm": (preempted(5), preempted(4)),
    "ControlPlaneLeaderMissing": ([lease(BEFORE)], [lease(NOW)]),
}


def names_in(text, section="alerts"):
    return [alert["labels"]["alertname"] for alert in report("-", input=text)[section]]


def listed(dump, items):
    """The newest time in a snapshot is its present."""
    newest = item("Namespace", "new", "", {"creationTimestamp": NOW})
    return dump({"apiVersion": "v1", "kind": "List", "items": [*items, newest]})


@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump], ids=["json", "yaml"])
@pytest.mark.parametrize("alertname", OBJECTS)
def test_from_objects(alertname, dump):
    broken, harmless = OBJECTS[alertname]
    assert names_in(listed(dump, broken)) == [alertname]
    assert names_in(listed(dump, harmless)) == []


@pytest.mark.parametrize(
    ("hint", "items"),
    [
        ("ServicePortMismatch", [service(target=3000), endpoints(True), deployment()]),
        ("QuotaExhausted", [item("ResourceQuota", "q", status={"hard": {"pods": "2"}, "used": {"pods": "2"}})]),
    ],
)
def test_a_snapshot_shows_no_edit_and_so_gives_a_hint(hint, items):
    text = listed(json.dumps, items)
    assert (names_in(text), names_in(text, "hints")) == ([], [hint])


PASTES = {
    "ServiceWithoutEndpoints": """
$ kubectl -n shop get endpoints
NAME   ENDPOINTS   AGE
web    <none>      3h
idle   <none>      3h
$ kubectl -n shop get deployments
NAME   READY   UP-TO-DATE   AVAILABLE   AGE
web    2/2     2            2           3h
idle   0/0     0            0           3h
$ kubectl -n shop get services
NAME   TYPE        CLUSTER-IP   EXTERNAL-IP   PORT(S)   AGE
web    ClusterIP   192.0.2.1    <none>        80/TCP    3h
idle   ClusterIP   192.0.2.2    <none>        80/TCP    3h
""",
    "IngressBackendMissing": """
$ kubectl -n shop get services
NAME   TYPE        CLUSTER-IP   EXTERNAL-IP   PORT(S)   AGE
api    ClusterIP   192.0.2.1    <none>        80/TCP    3h
$ kubectl -n shop describe ingress front
Name:             front
Namespace:        shop
Address:          192.0.2.9
Default backend:  default-http-backend:80 (<error: endpoints "default-http-backend" not found>)
Rules:
  Host              Path  Backends
  ----              ----  --------
  shop.example.com
                    /     web:80 (<error: endpoints "web" not found>)
Events:             <none>
""",
    "LoadBalancerPending": """
NAME   TYPE           CLUSTER-IP   EXTERNAL-IP   PORT(S)        AGE
web    LoadBalancer   192.0.2.1    <pending>     80:30080/TCP   3h
new    LoadBalancer   192.0.2.2    <pending>     80:30081/TCP   2m
""",
    "APIServiceUnavailable": """
NAME                     SERVICE                      AVAILABLE                 AGE
v1.apps                  Local                        True                      9d
v1beta1.metrics.k8s.io   kube-system/metrics-server   False (ServiceNotFound)   9d
""",
    "CronJobMissed": """
NAME       SCHEDULE      SUSPEND   ACTIVE   LAST SCHEDULE   AGE
web        0 * * * *     False     1        5h              90d
weekdays   0 9 * * 1-5   False     0        2d23h           90d
monthly    0 0 1 * *     False     0        30d             90d
""",
    "NamespaceStuckTerminating": """
$ kubectl get namespaces
NAME      STATUS        AGE
default   Active        90d
web       Terminating   90d
""",
    "PreemptionStorm": "LAST SEEN   TYPE     REASON      OBJECT      MESSAGE\n"
    + "".join(
        f"{n}m          Normal   Preempted   pod/app-{n}   Preempted by pod 1f2e on node a\n" for n in range(1, 6)
    ),
}


@pytest.mark.parametrize("alertname", PASTES)
def test_from_a_paste(alertname):
    assert names_in(PASTES[alertname]) == [alertname]
