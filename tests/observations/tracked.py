"""One edit for each tracked kind, to an object that a real API server accepts, and what that edit must bear on."""

from typing import NamedTuple

from detector.engine.base.failure_modes import FailureMode as Mode
from tests.services.apiserver import manifest

PLANTED = "hunter2-planted"
WEB = "Deployment/shop/web"
RBAC = "rbac.authorization.k8s.io"
ONLY_SHOP = {"matchLabels": {"kubernetes.io/metadata.name": "shop"}}
ON_PODS = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}


def pod_template(name, **spec):
    containers = [{"name": "main", "image": "app:1"}]
    return {"metadata": {"labels": {"app": name}}, "spec": {"containers": containers, **spec}}


def workload(kind, name, namespace="shop", **spec):
    selector = {"matchLabels": {"app": name}}
    return manifest(kind, name, namespace, spec={"selector": selector, "template": pod_template(name, **spec)})


def role(kind, namespace, *verbs):
    return manifest(kind, "reader", namespace, rules=[{"apiGroups": [""], "resources": ["pods"], "verbs": [*verbs]}])


def subjects(*accounts):
    return [{"kind": "ServiceAccount", "name": name, "namespace": "shop"} for name in accounts]


def binding(kind, namespace, to, *accounts):
    reference = {"apiGroup": RBAC, "kind": to, "name": "reader"}
    return manifest(kind, "readers", namespace, roleRef=reference, subjects=subjects(*accounts))


def policy(kind, **spec):
    return manifest(kind, "rules", spec={"matchConstraints": {"resourceRules": [ON_PODS]}, **spec})


def policy_binding(kind, **spec):
    return manifest(
        kind, "bound", spec={"policyName": "rules", "matchResources": {"namespaceSelector": ONLY_SHOP}, **spec}
    )


def webhooks(kind, timeout):
    hook = {"name": "check.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None", "rules": [ON_PODS]}
    hook |= {"namespaceSelector": ONLY_SHOP, "clientConfig": {"url": f"https://127.0.0.1:1/{PLANTED}"}}
    return manifest(kind, "checks", webhooks=[hook | {"timeoutSeconds": timeout}])


def versions(served):
    schema = {"openAPIV3Schema": {"type": "object", "description": PLANTED}}
    return [{"name": "v1", "served": served, "storage": True, "schema": schema}]


def custom(kind, name, namespace="shop", **spec):
    return {
        "apiVersion": "example.com/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": namespace},
        "spec": spec,
    }


def limits(memory):
    return {"limits": [{"type": "Container", "defaultRequest": {"memory": memory}}]}


def merged(content, patch):
    """Returns an object after a JSON merge patch."""
    if not isinstance(content, dict) or not isinstance(patch, dict):
        return patch
    whole = content | {key: merged(content.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in whole.items() if value is not None}


WEB_SPEC = {
    "serviceAccountName": "web",
    "priorityClassName": "urgent",
    "runtimeClassName": "sandboxed",
    "nodeSelector": {"pool": "fast"},
    "volumes": [
        {"name": "settings", "configMap": {"name": "settings"}},
        {"name": "tokens", "secret": {"secretName": "tokens"}},
        {"name": "data", "persistentVolumeClaim": {"claimName": "data"}},
    ],
}
_SIZE = {"accessModes": ["ReadWriteOnce"], "storageClassName": "ssd"}
CLAIM = manifest(
    "PersistentVolumeClaim",
    "data",
    "shop",
    spec={**_SIZE, "volumeName": "disk", "resources": {"requests": {"storage": "1Gi"}}},
    status={"phase": "Bound"},
)
CLASS = manifest("StorageClass", "ssd", provisioner="csi.example.com", allowVolumeExpansion=True)
INGRESS = manifest(
    "Ingress",
    "front",
    "shop",
    spec={"ingressClassName": "edge", "defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}},
)
VALIDATING = policy("ValidatingAdmissionPolicy", validations=[{"expression": "true"}])
VALIDATING_BINDING = policy_binding("ValidatingAdmissionPolicyBinding", validationActions=["Warn"])
MUTATING = policy("MutatingAdmissionPolicy", mutations=[{"patchType": "JSONPatch"}])
MUTATING_BINDING = policy_binding("MutatingAdmissionPolicyBinding")
NO_DNS = {"template": {"spec": {"dnsPolicy": "Default"}}}


class Edit(NamedTuple):
    before: dict
    patch: dict
    field: str
    fits: Mode
    subject: str = WEB
    beside: tuple = ()  # other objects that tie it to the subject
    is_served: bool = True  # by a plain API server of the version that the tests run


EDITS = [
    Edit(
        manifest("ConfigMap", "settings", "shop", data={"app.yaml": PLANTED, "same": "1"}),
        {"data": {"app.yaml": PLANTED * 2}},
        "key app.yaml",
        Mode.CRASHING,
    ),
    Edit(
        manifest("Secret", "tokens", "shop", stringData={"token": PLANTED}),
        {"stringData": {"other": PLANTED}},
        "",
        Mode.CRASHING,
    ),
    Edit(
        manifest("ServiceAccount", "web", "shop", imagePullSecrets=[{"name": "registry"}]),
        {"imagePullSecrets": None},
        "imagePullSecrets",
        Mode.NO_IMAGE,
    ),
    Edit(
        binding("RoleBinding", "shop", "Role", "web", "default"),
        {"subjects": subjects("default")},
        "account shop/web",
        Mode.CRASHING,
    ),
    Edit(
        binding("ClusterRoleBinding", None, "ClusterRole", "web"), {"subjects": None}, "account shop/web", Mode.CRASHING
    ),
    Edit(
        role("Role", "shop", "get", "list"),
        {"rules": role("Role", "shop", "get")["rules"]},
        "permission for pods",
        Mode.CRASHING,
        beside=(binding("RoleBinding", "shop", "Role", "web"),),
    ),
    Edit(
        role("ClusterRole", None, "get"),
        {"rules": None},
        "permission for pods",
        Mode.UNREADY,
        beside=(binding("RoleBinding", "shop", "ClusterRole", "web"),),
    ),
    Edit(
        manifest("NetworkPolicy", "allow", "shop", spec={"podSelector": {"matchLabels": {"app": "web"}}}),
        {"spec": {"podSelector": {"matchLabels": {"app": "gone"}}}},
        "podSelector",
        Mode.UNREADY,
    ),
    Edit(
        manifest("LimitRange", "sizes", "shop", spec=limits("1Gi")),
        {"spec": limits("1Ti")},
        "defaultRequest of Container",
        Mode.UNSCHEDULABLE,
    ),
    Edit(manifest("PriorityClass", "urgent", value=9), {"globalDefault": True}, "globalDefault", Mode.DISPLACED),
    Edit(
        manifest("RuntimeClass", "sandboxed", handler="gvisor"),
        {"scheduling": {"nodeSelector": {"gvisor": "yes"}}},
        "nodeSelector",
        Mode.UNSCHEDULABLE,
    ),
    Edit(
        manifest("IngressClass", "edge", spec={"controller": "example.com/edge"}),
        {"spec": {"parameters": {"kind": "Tuning", "name": "slow"}}},
        "parameters",
        Mode.NO_ADDRESS,
        "Ingress/shop/front",
        (INGRESS,),
    ),
    Edit(
        manifest("CSIDriver", "csi.example.com", spec={"storageCapacity": False}),
        {"spec": {"storageCapacity": True}},
        "storageCapacity",
        Mode.NO_VOLUME,
        beside=(CLAIM, CLASS),
    ),
    Edit(
        VALIDATING,
        {"spec": {"validations": [{"expression": "false"}]}},
        "validations",
        Mode.PODS_REFUSED,
        beside=(VALIDATING_BINDING,),
    ),
    Edit(
        VALIDATING_BINDING,
        {"spec": {"validationActions": ["Deny"]}},
        "validationActions",
        Mode.PODS_REFUSED,
        beside=(VALIDATING,),
    ),
    Edit(MUTATING, {"spec": {"mutations": None}}, "mutations", Mode.PODS_REFUSED, WEB, (MUTATING_BINDING,), False),
    Edit(
        MUTATING_BINDING, {"spec": {"paramRef": {"name": "a"}}}, "paramRef", Mode.PODS_REFUSED, WEB, (MUTATING,), False
    ),
    Edit(
        manifest(
            "CustomResourceDefinition",
            "widgets.example.com",
            spec={
                "group": "example.com",
                "scope": "Namespaced",
                "names": {"kind": "Widget", "plural": "widgets"},
                "versions": versions(True),
            },
        ),
        {"spec": {"versions": versions(False)}},
        "served of v1",
        Mode.NOT_READY,
        "Widget.example.com/shop/one",
    ),
    Edit(
        manifest("Namespace", "shop"),
        {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}},
        "label pod-security.kubernetes.io/enforce",
        Mode.PODS_REFUSED,
    ),
    Edit(
        manifest("Node", "node-c", None, {"labels": {"pool": "fast", "disk": "ssd"}}),
        {"metadata": {"labels": {"pool": None}}},
        "label pool",
        Mode.UNSCHEDULABLE,
    ),
    Edit(workload("Deployment", "web"), {"spec": NO_DNS}, "dnsPolicy", Mode.CRASHING),
    Edit(
        workload("StatefulSet", "db"),
        {"spec": {"template": {"spec": {"securityContext": {"runAsNonRoot": True}}}}},
        "securityContext",
        Mode.CANNOT_START,
        "StatefulSet/shop/db",
    ),
    Edit(workload("DaemonSet", "agent"), {"spec": NO_DNS}, "dnsPolicy", Mode.UNREADY, "DaemonSet/shop/agent"),
    Edit(
        manifest(
            "CronJob",
            "report",
            "shop",
            spec={
                "schedule": "0 * * * *",
                "jobTemplate": {"spec": {"template": pod_template("report", restartPolicy="Never")}},
            },
        ),
        {"spec": {"startingDeadlineSeconds": 1}},
        "startingDeadlineSeconds",
        Mode.RUNS_MISSED,
        "CronJob/shop/report",
    ),
    Edit(
        manifest(
            "PodDisruptionBudget", "web", "shop", spec={"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}}
        ),
        {"spec": {"minAvailable": "100%"}},
        "minAvailable",
        Mode.DRAIN_STUCK,
    ),
    Edit(
        manifest("Service", "web", "shop", spec={"ports": [{"port": 80}]}),
        {"spec": {"internalTrafficPolicy": "Local"}},
        "internalTrafficPolicy",
        Mode.UNREADY,
        "Service/shop/web",
    ),
    Edit(
        INGRESS,
        {"metadata": {"annotations": {"example.com/auth": PLANTED}}},
        "annotation example.com/auth",
        Mode.NO_ADDRESS,
        "Ingress/shop/front",
    ),
    Edit(
        manifest("Route", "front", "shop", spec={"host": "a.example.com", "tls": {"key": PLANTED}}),
        {"spec": {"host": "b.example.com"}},
        "host",
        Mode.NO_ADDRESS,
        "Route/shop/front",
        is_served=False,
    ),
    Edit(CLAIM, {"spec": {"volumeAttributesClassName": "gold"}}, "volumeAttributesClassName", Mode.NO_VOLUME),
    Edit(
        manifest(
            "PersistentVolume",
            "disk",
            spec={**_SIZE, "capacity": {"storage": "1Gi"}, "nfs": {"server": "a", "path": "/"}},
        ),
        {"spec": {"mountOptions": [f"password={PLANTED}"]}},
        "mountOptions",
        Mode.NO_VOLUME,
        beside=(CLAIM,),
    ),
    Edit(CLASS, {"allowVolumeExpansion": False}, "allowVolumeExpansion", Mode.VOLUME_FAILED, beside=(CLAIM,)),
    Edit(
        manifest(
            "HorizontalPodAutoscaler",
            "web",
            "shop",
            spec={"maxReplicas": 9, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}},
        ),
        {"spec": {"minReplicas": 9}},
        "minReplicas",
        Mode.CANNOT_SCALE,
    ),
    Edit(
        manifest(
            "APIService",
            "v1.metrics.example.com",
            spec={
                "group": "metrics.example.com",
                "version": "v1",
                "groupPriorityMinimum": 1,
                "versionPriority": 1,
                "service": {"name": "none", "namespace": "shop"},
            },
        ),
        {"spec": {"insecureSkipTLSVerify": True}},
        "insecureSkipTLSVerify",
        Mode.NOT_ANSWERING,
        "APIService//v1.metrics.example.com",
    ),
    *(
        Edit(
            webhooks(kind, 9),
            {"webhooks": webhooks(kind, 1)["webhooks"]},
            "timeoutSeconds of check.example.com",
            Mode.PODS_REFUSED,
        )
        for kind in ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration")
    ),
    Edit(
        manifest("ResourceQuota", "team", "shop", spec={"hard": {"pods": "9"}}),
        {"spec": {"hard": {"pods": "1"}}},
        "limits",
        Mode.PODS_REFUSED,
    ),
]


def kind_edited(edit):
    return edit.before["kind"]
