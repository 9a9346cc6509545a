"""An object of each kind that can hold a secret, with one in every such place. An API server accepts them all."""

import base64

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.services.apiserver import manifest

SECRET = "hunter2"
DATABASE_URL = f"postgres://app{SECRET}:{SECRET}@db.shop.svc:5432/{SECRET}?sslpassword={SECRET}"
LAST_APPLIED = {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": f'{{"password":"{SECRET}"}}'}}
FAILING = {"conditions": [{"type": "Ready", "status": "False", "reason": "Broken", "message": "it is broken"}]}

POD_SPEC = {
    "initContainers": [{"name": "proxy", "image": "proxy:2", "restartPolicy": "Always"}],
    "containers": [
        {
            "name": "app",
            "image": "app:1",
            "command": ["serve", f"--token={SECRET}"],
            "args": [f"--cache=redis://:{SECRET}@cache:6379/{SECRET}"],
            "ports": [{"name": "http", "containerPort": 8080}],
            "env": [
                {"name": "DATABASE_URL", "value": DATABASE_URL},
                {"name": "PLAIN", "value": SECRET},
                {"name": "DB_PASSWORD", "value": f"{SECRET}:1234"},
                {"name": "MODE", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "mode"}}},
            ],
            "envFrom": [{"secretRef": {"name": "tokens"}}],
            "resources": {"limits": {"memory": "64Mi"}},
            "volumeMounts": [{"name": "data", "mountPath": f"/{SECRET}"}],
            "livenessProbe": {
                "httpGet": {"port": 9090, "path": f"/{SECRET}", "httpHeaders": [{"name": "Token", "value": SECRET}]},
                "periodSeconds": 5,
            },
            "readinessProbe": {"exec": {"command": ["check", SECRET]}},
            "lifecycle": {"preStop": {"exec": {"command": [SECRET]}}},
        }
    ],
    "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
}


def template(**spec):
    return {"metadata": {"labels": {"app": "web"}, "annotations": {"note": SECRET}}, "spec": POD_SPEC | spec}


def certificate_request(common_name):
    name = [x509.NameAttribute(x509.NameOID.ORGANIZATION_NAME, "system:nodes")]
    name.append(x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name))
    builder = x509.CertificateSigningRequestBuilder().subject_name(x509.Name(name))
    request = builder.sign(ec.generate_private_key(ec.SECP256R1()), hashes.SHA256())
    return base64.b64encode(request.public_bytes(serialization.Encoding.PEM)).decode()


def _webhooks(kind):
    common = {"admissionReviewVersions": ["v1"], "sideEffects": "None"}
    rules = [{"apiGroups": ["nothing.example.com"], "apiVersions": ["*"], "operations": ["*"], "resources": ["none"]}]
    service = {"name": "policy", "namespace": "shop", "port": 8443, "path": f"/{SECRET}"}
    webhooks = [
        {"name": "service.example.com", "clientConfig": {"service": service}, "rules": rules, **common},
        {"name": "url.example.com", "clientConfig": {"url": f"https://example.com/{SECRET}"}, **common},
    ]
    webhooks[1]["failurePolicy"] = "Ignore"
    return manifest(kind, "policy", None, LAST_APPLIED, webhooks=webhooks)


def built_in(namespace="shop"):
    def namespaced(kind, name, **fields):
        return manifest(kind, name, namespace, LAST_APPLIED, **fields)

    def cluster_wide(kind, name, **fields):
        return manifest(kind, name, None, LAST_APPLIED, **fields)

    workload = {"selector": {"matchLabels": {"app": "web"}}, "template": template()}
    job = {"template": template(restartPolicy="OnFailure"), "backoffLimit": 2}
    size = {"storage": "1Gi"}
    volume = {
        "capacity": size,
        "accessModes": ["ReadWriteOnce"],
        "mountOptions": [f"password={SECRET}"],
        "csi": {"driver": "disks.example.com", "volumeHandle": SECRET, "volumeAttributes": {"key": SECRET}},
    }
    path = {"path": "/", "pathType": "Prefix", "backend": {"service": {"name": "web", "port": {"name": "http"}}}}
    endpoint = {
        "addresses": ["192.0.2.7"],
        "conditions": {"ready": False},
        "targetRef": {"kind": "Pod", "name": "bare"},
    }
    request = {
        "request": certificate_request("system:node:node-new"),
        "signerName": "kubernetes.io/kube-apiserver-client-kubelet",
        "usages": ["digital signature", "client auth"],
    }
    return [
        namespaced("Pod", "bare", spec=POD_SPEC),
        *(namespaced(kind, "web", spec=workload) for kind in ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")),
        namespaced("ControllerRevision", "web-1", revision=1, data={"spec": workload}),
        namespaced("Job", "migrate", spec=job),
        namespaced("CronJob", "report", spec={"schedule": "0 * * * *", "jobTemplate": {"spec": job}}),
        namespaced(
            "Service",
            "web",
            spec={"selector": {"app": "web"}, "ports": [{"name": "http", "port": 80, "targetPort": "http"}]},
        ),
        manifest(
            "EndpointSlice",
            "web-x7",
            namespace,
            {"labels": {"kubernetes.io/service-name": "web"}},
            addressType="IPv4",
            ports=[{"name": "http", "port": 8080}],
            endpoints=[endpoint],
        ),
        namespaced("Ingress", "web", spec={"rules": [{"http": {"paths": [path]}}]}),
        namespaced("Route", "web", spec={"to": {"kind": "Service", "name": "web"}, "tls": {"key": SECRET}}),
        namespaced(
            "PersistentVolumeClaim",
            "data",
            spec={"accessModes": ["ReadWriteOnce"], "resources": {"requests": size}, "storageClassName": "fast"},
        ),
        cluster_wide("PersistentVolume", "disk", spec=volume),
        cluster_wide("StorageClass", "fast", provisioner="disks.example.com", parameters={"key": SECRET}),
        cluster_wide(
            "VolumeAttachment",
            "disk-a",
            spec={"attacher": "disks.example.com", "nodeName": "node-a", "source": {"persistentVolumeName": "disk"}},
            status={"attached": False, "attachmentMetadata": {"key": SECRET}, "attachError": {"message": "busy"}},
        ),
        namespaced(
            "HorizontalPodAutoscaler",
            "web",
            spec={"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "maxReplicas": 5},
        ),
        _webhooks("ValidatingWebhookConfiguration"),
        _webhooks("MutatingWebhookConfiguration"),
        cluster_wide("CertificateSigningRequest", "csr-1", spec=request),
        namespaced("ResourceQuota", "limits", spec={"hard": {"count/secrets": "10"}}),
        namespaced("ConfigMap", "settings", data={"password": SECRET}),
        manifest(
            "Lease",
            "kube-scheduler",
            "kube-system",
            spec={"holderIdentity": "master-a", "leaseDurationSeconds": 15, "renewTime": "2026-01-01T00:00:00.000000Z"},
        ),
    ]


def custom(api_version, kind, namespace="shop", name="one", **fields):
    metadata = {"name": name, "namespace": namespace, **LAST_APPLIED}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "status": FAILING, **fields}


def custom_resources(namespace="shop"):
    helm = {"source": {"helm": {"values": SECRET, "valuesObject": {"a": SECRET}, "parameters": [{"value": SECRET}]}}}
    argo_status = {"health": {"status": "Degraded"}, "history": [helm], "sync": {"comparedTo": helm}}
    header = [{"name": "Token", "value": SECRET}]
    route = {
        "matches": [{"headers": header}],
        "filters": [{"requestHeaderModifier": {"set": header}}],
        "backendRefs": [{"name": "web", "port": 80}, {"name": "bucket", "kind": "Bucket", "group": "example.com"}],
    }
    cloud_init = {"volumes": [{"cloudInitNoCloud": {"userData": SECRET, "networkDataBase64": SECRET}}]}
    specs = {
        ("cert-manager.io/v1", "Certificate"): {"keystores": {"jks": {"password": SECRET}}},
        ("argoproj.io/v1alpha1", "Rollout"): {"template": template()},
        ("helm.toolkit.fluxcd.io/v2", "HelmRelease"): {"values": {"password": SECRET}},
        ("operators.coreos.com/v1alpha1", "Subscription"): {"config": {"env": header}},
        ("operators.coreos.com/v1alpha1", "ClusterServiceVersion"): {"install": {"deployments": [template()]}},
        ("machine.openshift.io/v1beta1", "Machine"): {"providerSpec": {"value": {"key": SECRET}}},
        ("gateway.networking.k8s.io/v1", "HTTPRoute"): {"rules": [route]},
        ("external-secrets.io/v1", "ExternalSecret"): {"target": {"template": {"data": {"a": SECRET}}}},
        ("external-secrets.io/v1", "SecretStore"): {"provider": {"fake": {"data": header}}},
        ("kafka.strimzi.io/v1", "KafkaConnector"): {"config": {"password": SECRET}},
        ("postgresql.cnpg.io/v1", "Cluster"): {"env": header, "bootstrap": {"initdb": {"postInitSQL": [SECRET]}}},
        ("kubevirt.io/v1", "VirtualMachine"): {"template": {"spec": cloud_init}},
    }
    application = custom("argoproj.io/v1alpha1", "Application", namespace, spec=helm, status=argo_status)
    return [application, *(custom(*type, namespace, spec=spec) for type, spec in specs.items())]
