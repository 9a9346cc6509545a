"""What the real kubectl prints of an object gives the same facts as its JSON, as far as it shows them."""

import json
import re
import subprocess
from operator import attrgetter

import pytest

from detector.observations.facts import Object
from tests.readers.samples import analyze, read, report
from tests.services.apiserver import manifest
from tests.services.programs import program

pytestmark = pytest.mark.services

PASSWORD = "hunter2-in-a-url"
LONG_AGO = "2020-01-02T03:04:05Z"
SPEC = {
    "initContainers": [{"name": "wait", "image": "busybox", "command": ["sh", "-c", "until:\nName: x\ndone"]}],
    "containers": [
        {
            "name": "oven",
            "image": "oven:2",
            "args": ["--upstream=http://mixer:81/a"],
            "ports": [{"containerPort": 8080, "name": "http"}, {"containerPort": 53, "protocol": "UDP"}],
            "resources": {"limits": {"memory": "64Mi"}, "requests": {"cpu": "100m", "memory": "64Mi"}},
            "livenessProbe": {"grpc": {"port": 9090}, "initialDelaySeconds": 5, "failureThreshold": 1},
            "readinessProbe": {"httpGet": {"port": "http", "path": "/up", "scheme": "HTTPS"}, "periodSeconds": 3},
            "startupProbe": {"tcpSocket": {"port": 8080}, "timeoutSeconds": 2},
            "env": [
                {"name": "DATABASE_URL", "value": f"postgres://oven:{PASSWORD}@flour:5432/recipes"},
                {"name": "CACHE_HOST", "value": "cache"},
                {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "a"}}},
                {"name": "MODE", "valueFrom": {"configMapKeyRef": {"name": "modes", "key": "b"}}},
                {"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
            ],
            "envFrom": [{"configMapRef": {"name": "common"}}],
            "volumeMounts": [{"name": "data", "mountPath": "/data"}],
        }
    ],
    "volumes": [
        {"name": "data", "persistentVolumeClaim": {"claimName": "trays"}},
        {"name": "settings", "configMap": {"name": "settings"}},
        {"name": "tls", "secret": {"secretName": "tls"}},
    ],
    "nodeSelector": {"disk": "ssd"},
}
TEMPLATE = {"metadata": {"labels": {"app": "oven"}}, "spec": SPEC}
JOB = {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "sweep", "image": "broom"}]}}}
BACKEND = {"service": {"name": "oven", "port": {"number": 80}}}
CONTAINER = "name image ports requests limits variables variables_from mounts addresses"


def failing(type, **more):
    return {"type": type, "status": "False", "reason": "NoFlour", "message": "there is no flour", **more}


# Each object, the fields that its row shows, and those that its description shows too.
CASES = {
    "Service": (
        {
            "spec": {
                "type": "LoadBalancer",
                "selector": {"app": "oven", "tier": "back"},
                "ports": [
                    {"name": "web", "port": 80, "targetPort": "http"},
                    {"name": "dns", "port": 53, "protocol": "UDP"},
                ],
            }
        },
        "type selector has_address cluster_ip",
        "ports",
    ),
    "EndpointSlice": (
        {
            "metadata": {"labels": {"kubernetes.io/service-name": "oven"}},
            "addressType": "IPv4",
            "ports": [{"name": "web", "port": 8080}],
            "endpoints": [
                {"addresses": ["10.0.0.1"], "conditions": {"ready": False}, "targetRef": {"kind": "Pod", "name": "a"}}
            ],
        },
        "service family",
        "ports endpoints",
    ),
    "Ingress": (
        {
            "spec": {
                "ingressClassName": "nginx",
                "rules": [
                    {"host": "a.test", "http": {"paths": [{"path": "/", "pathType": "Exact", "backend": BACKEND}]}}
                ],
            }
        },
        "ingress_class has_address",
        "backends",
    ),
    "PersistentVolumeClaim": (
        {
            "spec": {
                "accessModes": ["ReadWriteOnce"],
                "storageClassName": "fast",
                "resources": {"requests": {"storage": "1Gi"}},
            }
        },
        "phase storage_class volume",
        "volume_mode",
    ),
    "PersistentVolume": (
        {
            "spec": {
                "accessModes": ["ReadWriteOnce", "ReadOnlyMany"],
                "capacity": {"storage": "2Gi"},
                "storageClassName": "slow",
                "csi": {"driver": "disks.test", "volumeHandle": "1"},
            },
            "status": {"phase": "Failed", "message": "cannot delete"},
        },
        "phase storage_class capacity access_modes reclaim_policy claim",
        "message driver",
    ),
    "StorageClass": (
        {
            "metadata": {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
            "provisioner": "disks.test",
            "volumeBindingMode": "WaitForFirstConsumer",
        },
        "provisioner binding_mode default",
        "",
    ),
    "VolumeAttachment": (
        {"spec": {"attacher": "disks.test", "nodeName": "node-a", "source": {"persistentVolumeName": "oven"}}},
        "attacher node volume",
        "",
    ),
    "CronJob": (
        {
            "spec": {
                "schedule": "*/5 1-3 * * MON",
                "suspend": True,
                "concurrencyPolicy": "Forbid",
                "startingDeadlineSeconds": 60,
                "jobTemplate": {"spec": JOB},
            },
            "status": {"lastScheduleTime": LONG_AGO},
        },
        "schedule suspended",
        "concurrency starting_deadline last_scheduled",
    ),
    "HorizontalPodAutoscaler": (
        {
            "spec": {
                "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "oven"},
                "maxReplicas": 5,
            },
            "status": {"currentReplicas": 2, "desiredReplicas": 2, "conditions": [failing("ScalingActive")]},
        },
        "target minimum maximum current",
        "desired conditions",
    ),
    "ResourceQuota": (
        {
            "spec": {"hard": {"services": "9", "limits.memory": "1Gi"}},
            "status": {
                "hard": {"services": "9", "limits.memory": "1Gi"},
                "used": {"services": "9", "limits.memory": "0"},
            },
        },
        "hard used",
        "",
    ),
    "PodDisruptionBudget": (
        {"spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "oven"}}}},
        "",
        "selector",
    ),
    "ValidatingWebhookConfiguration": (
        {
            "webhooks": [
                {
                    "name": f"{name}.bakery.test",
                    "admissionReviewVersions": ["v1"],
                    "sideEffects": "None",
                    "failurePolicy": policy,
                    "clientConfig": {"service": {"namespace": "bakery", "name": name}},
                    "rules": [
                        {"apiGroups": ["a.test"], "apiVersions": ["*"], "operations": ["*"], "resources": ["pies"]}
                    ],
                }
                for name, policy in (("first", "Fail"), ("second", "Ignore"))
            ]
        },
        "",
        "webhooks",
    ),
    "StatefulSet": (
        {
            "metadata": {"labels": {"tier": "back"}},
            "spec": {
                "selector": {"matchLabels": {"app": "oven"}},
                "template": TEMPLATE,
                "volumeClaimTemplates": [
                    {
                        "metadata": {"name": "racks", "labels": {"of": "claim"}},
                        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
                    }
                ],
            },
        },
        "desired",
        "selector template.labels template.claims",
    ),
    "Deployment": (
        {"spec": {"replicas": 2, "selector": {"matchLabels": {"app": "oven"}}, "template": TEMPLATE}},
        "desired ready selector",
        "template.labels template.claims template.node_selector template.secrets template.config_maps",
    ),
}
CLUSTER_SCOPED = ("PersistentVolume", "StorageClass", "VolumeAttachment", "ValidatingWebhookConfiguration")


@pytest.fixture(scope="module")
def kubectl(apiserver):
    apiserver.create_namespace("bakery")
    for kind, (content, _, _) in CASES.items():
        name = "oven-x7k2p" if kind == "EndpointSlice" else "oven"
        apiserver.create(manifest(kind, name, None if kind in CLUSTER_SCOPED else "bakery", **content))

    def run(*arguments):
        flags = [f"--kubeconfig={apiserver.kubeconfig}", f"--cache-dir={apiserver.directory}/cache"]
        done = subprocess.run([program("kubectl"), *flags, "-n", "bakery", *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def only(text):
    facts, not_understood = read(text)
    assert not_understood == [], text
    return next(fact for fact in facts if isinstance(fact, Object) and fact.name.startswith("oven"))


def collapsed(text):
    return re.sub(r"(?m)^ ", "", re.sub(r" +", " ", text))


def assert_alike(text, whole, names):
    fields = attrgetter("kind", "name", *names.split())
    assert fields(only(text)) == fields(whole), text


@pytest.mark.parametrize("kind", CASES)
def test_a_row_and_a_description_agree_with_the_object(kubectl, kind):
    _, in_row, in_description = CASES[kind]
    whole = only(kubectl("get", kind, "-o", "json"))
    table, description = kubectl("get", kind, "-o", "wide"), kubectl("describe", kind)
    assert_alike(f"$ kubectl get {kind}\n{table}", whole, in_row)
    assert_alike(description, whole, f"namespace {in_row} {in_description}".replace("ready ", ""))
    if in_row:
        assert_alike(table, whole, in_row)  # the header alone tells the kind
        assert_alike(collapsed(table), whole, in_row)
    if kind != "ValidatingWebhookConfiguration":  # which is nested too deep to read without indentation
        assert_alike(collapsed(description), whole, in_description)


def test_a_described_template_has_probes_ports_and_addresses_but_no_value(kubectl):
    whole, description = only(kubectl("get", "deploy", "-o", "json")), kubectl("describe", "deploy")
    probe = attrgetter("role", "type", "port", "initial_delay", "period", "timeout", "failure_threshold")
    for text in description, collapsed(description):
        described = only(text)
        for ours, theirs in zip(described.template.containers, whole.template.containers, strict=True):
            assert attrgetter(*CONTAINER.split())(ours) == attrgetter(*CONTAINER.split())(theirs)
            assert list(map(probe, ours.probes)) == list(map(probe, theirs.probes))
        assert "flour" in repr(described)
        assert PASSWORD not in repr(described)


def test_any_custom_resource_by_its_description(apiserver, kubectl):
    apiserver.install("bakery.test/v1", "Loaf")
    conditions = [
        {"type": "Risen", "status": "True"},
        failing("Ready", lastTransitionTime=LONG_AGO, message="no flour:\nShelf: empty"),
    ]
    loaf = {"apiVersion": "bakery.test/v1", "kind": "Loaf", "metadata": {"name": "oven", "namespace": "bakery"}}
    apiserver.create(loaf | {"spec": {"ref": {"name": "a", "namespace": "b"}}, "status": {"conditions": conditions}})
    whole, description = only(kubectl("get", "loaf", "-o", "json")), kubectl("describe", "loaf")
    assert whole.health.sign == "Ready=False"
    for text in description, collapsed(description):
        assert_alike(text, whole, "namespace of group created conditions health")


def test_the_logs_that_a_row_suggests_are_asked_of_each_container_though_one_fails(apiserver, kubectl):
    containers = {"initContainers": [{"name": "wait", "image": "a"}], "containers": [{"name": "oven", "image": "a"}]}
    apiserver.create_namespace("pantry")
    apiserver.create(manifest("Pod", "tray", "pantry", spec={"nodeName": "absent", **containers}))
    (incident,) = report(input="pantry tray 0/1 Init:CrashLoopBackOff 9 (1m ago) 30m")["incidents"]
    assert kubectl(*incident["nextStep"].split()[1:]).count("error: ") == 2


def test_live_in_one_namespace_needs_only_a_role_there(apiserver, kubectl):
    rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]
    *_, token = apiserver.create_account(rules, "bakery")
    kubeconfig = apiserver.write_kubeconfig({"token": token})
    result = report("--live", "--kubeconfig", kubeconfig, "-n", "bakery")
    assert result["clusters"][0]["objects"]["Deployment"] == 1
    assert "WorkloadUnavailable" in json.dumps(result["pending"] + result["alerts"])
    assert result["skipped"] == ["nodes, and all else outside bakery, were not asked for"]
    assert "nothing could be listed" in analyze("--live", "--kubeconfig", kubeconfig, "-n", "other").stderr
