"""A real etcd and kube-apiserver on loopback, with RBAC. No controller or kubelet runs: tests write the statuses."""

import contextlib
import http.client
import itertools
import json
import secrets
import signal
import ssl
import subprocess
import urllib.error
import urllib.request
from datetime import UTC, datetime

import pytest
import trustme

from detector.observations import kinds
from tests.services.programs import free_port, program, wait_until

# kind: (API version, plural)
KINDS = {kind.name: (kind.api_version, kind.plural) for kind in kinds.KINDS} | {
    "Secret": ("v1", "secrets"),
    "ServiceAccount": ("v1", "serviceaccounts"),
    "Role": ("rbac.authorization.k8s.io/v1", "roles"),
    "RoleBinding": ("rbac.authorization.k8s.io/v1", "rolebindings"),
    "ClusterRole": ("rbac.authorization.k8s.io/v1", "clusterroles"),
    "ClusterRoleBinding": ("rbac.authorization.k8s.io/v1", "clusterrolebindings"),
    "CustomResourceDefinition": ("apiextensions.k8s.io/v1", "customresourcedefinitions"),
}
OPENSHIFT = ("ClusterOperator", "ClusterVersion", "MachineConfigPool")
HOLD = "example.com/hold"


def timestamp():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def manifest(kind, name, namespace=None, metadata=None, **fields):
    identity = {"name": name, **({"namespace": namespace} if namespace else {}), **(metadata or {})}
    return {"apiVersion": KINDS[kind][0], "kind": kind, "metadata": identity, **fields}


def collection(kind, namespace=None):
    version, plural = KINDS[kind]
    return f"/{'apis' if '/' in version else 'api'}/{version}{f'/namespaces/{namespace}' if namespace else ''}/{plural}"


def _collection_of(resource):
    """Of any kind: one that is not in KINDS is named as `install` names it."""
    kind, namespace = resource["kind"], resource["metadata"].get("namespace")
    version = resource.get("apiVersion") or KINDS[kind][0]
    if kind in KINDS and KINDS[kind][0] == version:
        return collection(kind, namespace)
    return f"/apis/{version}{f'/namespaces/{namespace}' if namespace else ''}/{kind.lower()}s"


def _path(resource):
    return f"{_collection_of(resource)}/{resource['metadata']['name']}"


class Refused(Exception):
    def __init__(self, status, body):
        super().__init__(f"{status}: {body}")
        self.status = status


class ApiServer:
    """`kubeconfig` is an administrator's. Objects are plain dicts: pass on what `create` returned."""

    def __init__(self, directory, *flags):
        self.directory, self.port, self._flags = directory, free_port(), flags
        self.url = f"https://127.0.0.1:{self.port}"
        self.authority = trustme.CA()
        self._etcd_url = f"http://127.0.0.1:{free_port()}"
        self._etcd = self._server = None
        self._serial = itertools.count(1)
        self.token = secrets.token_hex(16)

        self.authority.cert_pem.write_to_path(directory / "ca.crt")
        serving = self.authority.issue_cert("127.0.0.1", "localhost")
        serving.cert_chain_pems[0].write_to_path(directory / "tls.crt")
        serving.private_key_pem.write_to_path(directory / "tls.key")
        (directory / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        tls = ssl.create_default_context(cafile=directory / "ca.crt")
        self._http = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls)
        )
        self.kubeconfig = self.write_kubeconfig()

    def __enter__(self):
        peer = f"http://127.0.0.1:{free_port()}"
        program("kube-apiserver")  # skip before anything is running
        self._etcd = self._spawn(
            "etcd",
            "--data-dir=etcd",
            f"--listen-client-urls={self._etcd_url}",
            f"--advertise-client-urls={self._etcd_url}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        )
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        self._etcd.kill()
        self._etcd.wait()

    def _spawn(self, name, *arguments):
        with (self.directory / f"{name}.log").open("ab") as log:
            return subprocess.Popen([program(name), *arguments], cwd=self.directory, stdout=log, stderr=log)

    def start(self):
        self._server = self._spawn(
            "kube-apiserver",
            f"--etcd-servers={self._etcd_url}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none",
            "--tls-cert-file=tls.crt",
            "--tls-private-key-file=tls.key",
            "--client-ca-file=ca.crt",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-key-file=tls.crt",
            "--service-account-signing-key-file=tls.key",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-cluster-ip-range=198.51.100.0/24",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            *self._flags,
        )
        wait_until(self._ready, "the API server", timeout=240)

    def _ready(self):
        assert self._server.poll() is None, (self.directory / "kube-apiserver.log").read_text()[-2000:]
        try:
            return self.request("GET", "/readyz") and self.request("GET", "/api/v1/namespaces/default")
        except (OSError, Refused):
            return False

    def stop(self):
        """Kills the API server. etcd keeps the data for `start`."""
        if self._server:
            self._server.kill()
            self._server.wait()

    def restart(self):
        self.stop()
        self.start()

    @contextlib.contextmanager
    def etcd_frozen(self):
        self._etcd.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._etcd.send_signal(signal.SIGCONT)

    def compact(self):
        """Discards etcd's history, so that resuming a watch of events from before now gives 410."""
        self.create_namespace()  # moves the revision on
        revision = self.request("GET", collection("Event") + "?limit=1")["metadata"]["resourceVersion"]
        command = [program("etcdctl"), f"--endpoints={self._etcd_url}", "compact", "--physical", revision]
        subprocess.run(command, check=True, capture_output=True)

    def write_kubeconfig(self, user=None, url=None):
        """A kubeconfig with one context, `test`. `user` is its user section; `url` may be that of a proxy."""
        path = self.directory / f"kubeconfig-{next(self._serial)}"
        cluster = {"server": url or self.url, "certificate-authority": str(self.directory / "ca.crt")}
        content = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": self.token} if user is None else user}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }
        path.write_text(json.dumps(content))
        return path

    def request(self, method, path, body=None):
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": content_type}
        data = None if body is None else json.dumps(body).encode()
        try:
            with self._http.open(
                urllib.request.Request(self.url + path, data, headers, method=method), timeout=60
            ) as r:
                return json.load(r) if "json" in r.headers["Content-Type"] else r.read().decode()
        except urllib.error.HTTPError as error:
            with error:
                raise Refused(error.code, error.read().decode()) from None

    @contextlib.contextmanager
    def unfinished_request(self, token):
        """Takes up one of the seats that priority and fairness gives this user, for up to a minute."""
        tls = ssl.create_default_context(cafile=self.directory / "ca.crt")
        with contextlib.closing(http.client.HTTPSConnection("127.0.0.1", self.port, context=tls)) as connection:
            headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json", "Content-Length": "9"}
            connection.request("POST", collection("Namespace"), headers=headers)
            yield

    def create(self, resource):
        """A `status` is written too."""
        created = self.request("POST", _collection_of(resource), resource)
        return self.set_status(created, **resource["status"]) if "status" in resource else created

    def get(self, resource):
        return self.request("GET", _path(resource))

    def patch(self, resource, **changes):
        return self.request("PATCH", _path(resource), changes)

    def set_status(self, resource, **status):
        return self.request("PATCH", _path(resource) + "/status", {"status": status})

    def delete(self, resource, grace=0):
        """A pod that is bound to a node stays Terminating if `grace` is above zero, as no kubelet ends it."""
        return self.request("DELETE", f"{_path(resource)}?gracePeriodSeconds={grace}")

    def delete_if_there(self, resource):
        with contextlib.suppress(Refused):
            self.delete(resource)

    def create_namespace(self, name=None):
        """Returns its name, which is new unless given."""
        return self.create(manifest("Namespace", name or f"test-{next(self._serial)}"))["metadata"]["name"]

    def create_pod(self, namespace, name, node="node-a", held=False, **metadata):
        """A running, ready pod. A `held` one outlives its deletion until `release`."""
        now = timestamp()
        container = {"name": "app", "image": "app:1"}
        running = {"imageID": "", "ready": True, "restartCount": 0, "state": {"running": {"startedAt": now}}}
        conditions = [{"type": type, "status": "True", "lastTransitionTime": now} for type in ("PodScheduled", "Ready")]
        status = {"phase": "Running", "conditions": conditions, "containerStatuses": [container | running]}
        metadata |= {"finalizers": [HOLD]} if held else {}
        spec = {"nodeName": node, "containers": [container]}
        return self.create(manifest("Pod", name, namespace, metadata, spec=spec, status=status))

    def release(self, resource):
        self.patch(resource, metadata={"finalizers": None})

    def create_event(self, about, reason, message="", type="Warning", count=1, container=None):
        """As the kubelet writes them."""
        metadata, now = about["metadata"], timestamp()
        involved = {"kind": about["kind"], **{key: metadata.get(key) for key in ("name", "namespace", "uid")}}
        involved["fieldPath"] = f"spec.containers{{{container}}}" if container else None
        name, namespace = f"{metadata['name']}.{next(self._serial):x}", metadata.get("namespace", "default")
        fields = {"reason": reason, "message": message, "type": type, "count": count, "involvedObject": involved}
        fields |= {"source": {"component": "kubelet"}, "firstTimestamp": now, "lastTimestamp": now}
        return self.create(manifest("Event", name, namespace, **fields))

    def repeat_event(self, event, times=1):
        return self.patch(event, count=self.get(event)["count"] + times, lastTimestamp=timestamp())

    def create_account(self, rules, namespace=None):
        """A service account with these rules, in one namespace or in all. Returns the account, the role and a token."""
        name, kind = f"account-{next(self._serial)}", "Role" if namespace else "ClusterRole"
        account = self.create(manifest("ServiceAccount", name, "default"))
        role = self.create(manifest(kind, name, namespace, rules=rules))
        subject = {"kind": "ServiceAccount", "name": name, "namespace": "default"}
        reference = {"kind": kind, "name": name, "apiGroup": "rbac.authorization.k8s.io"}
        self.create(manifest(f"{kind}Binding", name, namespace, subjects=[subject], roleRef=reference))
        wait_until(lambda: self._allows(name, rules[0], namespace), "the role to take effect")
        return account, role, self.request("POST", _path(account) + "/token", {"spec": {}})["status"]["token"]

    def _allows(self, account, rule, namespace):
        """Whether the authorizer, which learns of a new role a moment after it is stored, applies this rule."""
        asked = {"verb": rule["verbs"][0], "group": rule["apiGroups"][0], "resource": rule["resources"][0]}
        asked |= {"namespace": namespace, "name": rule.get("resourceNames", [None])[0]}
        spec = {"user": f"system:serviceaccount:default:{account}", "resourceAttributes": asked}
        review = self.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})
        return review["status"]["allowed"]

    def install(self, api_version, kind, scope="Namespaced"):
        """Serves a schemaless custom kind. Returns its definition."""
        definition = self.create(_custom_definition(api_version, kind, f"{kind.lower()}s", scope))
        wait_until(lambda: self._answers(f"/apis/{api_version}/{kind.lower()}s"), f"{kind} to be served")
        return definition

    def install_openshift(self):
        """Serves OpenShift's kinds, as schemaless custom resources. Does nothing if they are there."""
        for kind in OPENSHIFT:
            if not self._serves(kind):
                self.create(_definition(kind))
        wait_until(lambda: all(map(self._serves, OPENSHIFT)), "OpenShift's kinds")

    def remove_openshift(self):
        for kind in filter(self._serves, OPENSHIFT):
            self.delete(_definition(kind))
        wait_until(lambda: not any(map(self._serves, OPENSHIFT)), "OpenShift's kinds to go")

    def _serves(self, kind):
        return self._answers(collection(kind))

    def _answers(self, path):
        try:
            return bool(self.request("GET", path))
        except Refused:
            return False

    def set_operator(self, name, available=True, degraded=False, progressing=False, message=""):
        """Creates or updates a ClusterOperator. As in OpenShift, a transition time moves only with its status."""
        try:
            operator = self.get(manifest("ClusterOperator", name))
        except Refused:
            operator = self.create(manifest("ClusterOperator", name, spec={}))
        before = {(c["type"], c["status"]): c for c in operator.get("status", {}).get("conditions", ())}
        conditions = []
        for type, status in {"Available": available, "Degraded": degraded, "Progressing": progressing}.items():
            since = before.get((type, str(status)), {}).get("lastTransitionTime", timestamp())
            conditions.append({"type": type, "status": str(status), "lastTransitionTime": since, "message": message})
        return self.set_status(operator, conditions=conditions)


def _definition(kind):
    return _custom_definition(KINDS[kind][0], kind, KINDS[kind][1], "Cluster")


def _custom_definition(api_version, kind, plural, scope):
    group, name = api_version.split("/")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": name, "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
    spec = {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": [version]}
    approval = {"annotations": {"api-approved.kubernetes.io": "unapproved, for a test"}}  # a k8s.io group needs it
    return manifest("CustomResourceDefinition", f"{plural}.{group}", metadata=approval, spec=spec)


@pytest.fixture(scope="module")
def apiserver(tmp_path_factory):
    """One empty cluster for each test module."""
    with ApiServer(tmp_path_factory.mktemp("apiserver")) as server:
        yield server
