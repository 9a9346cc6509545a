"""What an error names is a suspect, whichever rule reports it."""

import pytest

from detector.engine.model.addresses import hosts_in_errors
from detector.observations.facts import (
    Container,
    ContainerSpec,
    Endpoint,
    EndpointSlice,
    Exit,
    Job,
    LogTail,
    PodTemplate,
    Reference,
    Service,
    ServicePort,
    Tracked,
    ValidatingWebhookConfiguration,
    Webhook,
)
from tests.scenario import LONG_AGO, MINUTE, Scenario

FORBIDDEN = 'Error creating: pods "web-5d8f7b69c4-" is forbidden: '
SCC = "SecurityContextConstraints.security.openshift.io"
DENIED = 'pods is forbidden: User "system:serviceaccount:ops:robot" cannot list resource "pods" in API group ""'


def suspects(lab, alertname):
    (finding,) = lab.findings(alertname).values()
    return {suspect.key: suspect.when for suspect in finding.suspects}


def refuse(lab, message, name="web"):
    failure = lab.condition("ReplicaFailure", True, "FailedCreate", message)
    template = PodTemplate((ContainerSpec("main"),), service_account="runner")
    lab.deployment(name, conditions=(failure,), template=template)
    lab.wait(6 * MINUTE)


def crash(lab, last_words="", log=""):
    """Starts a crash loop of the one pod of Deployment web."""
    _, owner = lab.deployment()
    end = Exit(1, "Error", last_words, lab.now, lab.now)
    container = Container("main", "app:1", "waiting", False, 5, None, "CrashLoopBackOff", exit=end)
    pod = lab.pod("web-5d8f7b69c4-abcde", owner=owner, ready=False, containers=(container,), labels={"app": "web"})
    if log:
        lab.say(LogTail(pod.name, "shop", "main", log))
    lab.wait(MINUTE)


def service(lab, name, namespace="shop", **fields):
    return lab.say(Service(name, namespace, lab.uid(), LONG_AGO, ports=(ServicePort(5432),), **fields))


@pytest.mark.parametrize(
    ("refusal", "expected"),
    [
        (
            "ValidatingAdmissionPolicy 'owners' with binding 'everywhere' denied request: no owner",
            {"ValidatingAdmissionPolicy//owners": "shared", "ValidatingAdmissionPolicyBinding//everywhere": "failing"},
        ),
        (
            "ValidatingAdmissionPolicy 'owners' denied request: no params",
            {"ValidatingAdmissionPolicy//owners": "shared"},
        ),
        (
            "policy 'sidecars' with binding 'all' denied request: no such key",
            {"MutatingAdmissionPolicy//sidecars": "shared", "MutatingAdmissionPolicyBinding//all": "failing"},
        ),
        ('violates PodSecurity "restricted:latest": runAsNonRoot != true', {"Namespace//shop": "shared"}),
        ("no PriorityClass with name gold was found", {"PriorityClass//gold": "shared"}),
        ('pod rejected: RuntimeClass "gvisor" not found', {"RuntimeClass//gvisor": "shared"}),
        (
            'error looking up service account shop/runner: serviceaccount "runner" not found',
            {"ServiceAccount/shop/runner": "shared"},
        ),
        (
            "unable to create new content in namespace shop because it is being terminated",
            {"Namespace//shop": "failing"},
        ),
        (
            'unable to validate against any security context constraint: [provider "anyuid": Forbidden: not usable by '
            "user or serviceaccount, provider restricted-v2: .containers[0].runAsUser: Invalid value: 0]",
            {f"{SCC}//restricted-v2": "failing", "ServiceAccount/shop/runner": "failing"},
        ),
        ('would violate PodSecurity "restricted:latest": runAsNonRoot != true', {}),
        ("the server has asked for the client to provide credentials", {}),
    ],
)
def test_what_a_refusal_names_is_suspected(refusal, expected):
    lab = Scenario()
    refuse(lab, FORBIDDEN + refusal)
    assert suspects(lab, "PodCreationFailing") == expected


def test_a_policy_is_the_root_of_several_workloads_but_not_of_one():
    lab = Scenario()
    message = FORBIDDEN + "ValidatingAdmissionPolicy 'owners' with binding 'everywhere' denied request: no owner"
    refuse(lab, message)
    assert [incident.root.name for incident in lab.incidents()] == ["web"]

    lab = Scenario()
    for name in ("web", "api"):
        lab.deployment(name, conditions=(lab.condition("ReplicaFailure", True, "FailedCreate", message),))
    lab.wait(6 * MINUTE)
    assert [incident.root.name for incident in lab.incidents()] == ["owners"]


@pytest.mark.parametrize(("deleted", "root"), [("gold", "gold"), ("silver", "web")])
def test_what_is_missing_is_the_root_of_one_workload_if_it_was_deleted(deleted, root):
    lab = Scenario()
    lab.delete(lab.say(Tracked(deleted, "", lab.uid(), LONG_AGO, of="PriorityClass")))
    lab.wait(MINUTE)
    refuse(lab, FORBIDDEN + "no PriorityClass with name gold was found")
    assert suspects(lab, "PodCreationFailing") == {"PriorityClass//gold": "always" if root == "gold" else "shared"}
    assert [incident.root.name for incident in lab.incidents()] == [root]


def test_a_webhook_is_suspected_with_the_object_that_configures_it():
    lab = Scenario()
    for name in ("checks", "others"):
        lab.say(ValidatingWebhookConfiguration(name, "", lab.uid(), LONG_AGO, webhooks=(Webhook(f"{name}.x.io"),)))
    refuse(lab, 'Error creating: admission webhook "checks.x.io" denied the request: no owner')
    expected = ["AdmissionWebhook//checks.x.io", "ValidatingWebhookConfiguration//checks"]
    assert list(suspects(lab, "PodCreationFailing")) == expected


@pytest.mark.parametrize("where", ["last_words", "log"])
def test_an_account_that_is_denied_is_suspected(where):
    lab = Scenario()
    crash(lab, **{where: DENIED})
    assert suspects(lab, "PodCrashLooping") == {"ServiceAccount/ops/robot": "failing"}


def test_a_denial_is_read_in_a_structured_log_and_in_an_event():
    lab = Scenario()
    crash(lab, log='{"level":"fatal","msg":"' + DENIED.replace('"', '\\"') + '"}')
    backup = Reference("Backup", "nightly", "shop", group="example.com")
    lab.wait(15 * MINUTE, 20, lambda: lab.event(backup, "SyncFailed", DENIED))
    assert suspects(lab, "PodCrashLooping") == suspects(lab, "WarningEventRepeating") != {}


def test_a_person_who_is_denied_names_no_account():
    lab = Scenario()
    crash(lab, log='pods is forbidden: User "jo" cannot list resource "pods"')
    assert suspects(lab, "PodCrashLooping") == {}


@pytest.mark.parametrize(
    ("line", "host"),
    [
        ("dial tcp 10.96.3.4:5432: connect: connection refused", "10.96.3.4"),
        ("dial tcp [fd00::a]:5432: i/o timeout", "fd00::a"),
        ("dial tcp: lookup db.shop.svc on 10.96.0.10:53: no such host", "db.shop.svc"),
        ('Get "http://user:pw@api/v1": context deadline exceeded', "api"),
        ("Error: getaddrinfo ENOTFOUND cache", "cache"),
        ("java.net.UnknownHostException: kafka.queues", "kafka.queues"),
        ("Connection refused: db/10.96.3.4:5432", "db"),
        ('could not translate host name "db" to address', "db"),
        ("HTTPConnectionPool(host='api', port=80): Failed to establish a new connection", "api"),
        ("Can't connect to MySQL server on 'mysql' (111)", "mysql"),
        ("curl: (6) Could not resolve host: api", "api"),
    ],
)
def test_the_host_of_an_error_is_found(line, host):
    assert hosts_in_errors(line) == (host,)


@pytest.mark.parametrize("address", ["db:5432", "db.shop.svc.cluster.local:5432", "10.96.3.4:5432", "192.0.2.7:5432"])
def test_a_service_that_an_error_names_is_suspected(address):
    lab = Scenario()
    service(lab, "db", cluster_ip="10.96.3.4")
    lab.say(EndpointSlice("db-1", "shop", lab.uid(), service="db", endpoints=(Endpoint(address="192.0.2.7"),)))
    crash(lab, log=f"starting\ndial tcp {address}: connect: connection refused")
    assert suspects(lab, "PodCrashLooping") == {"Service/shop/db": "failing"}


@pytest.mark.parametrize(
    "log",
    [
        "connected to db:5432\npanic: index out of range",
        "error at main.go:42",
        "dial tcp web:5432: connection refused",  # its own
        "lookup example.org on 10.96.3.4:53: no such host",  # the resolver has answered
    ],
)
def test_a_service_that_no_error_blames_is_not_suspected(log):
    lab = Scenario()
    service(lab, "db", cluster_ip="10.96.3.4")
    service(lab, "web", selector={"app": "web"})
    crash(lab, log=log)
    assert suspects(lab, "PodCrashLooping") == {}


@pytest.mark.parametrize(("host", "root"), [("db", "db"), ("other", "web")])
def test_a_deleted_service_is_the_root_of_a_crash_that_names_it(host, root):
    lab = Scenario()
    lab.delete(service(lab, "db"))
    lab.wait(10)
    crash(lab, log=f"dial tcp: lookup {host} on 10.96.0.10:53: no such host")
    assert [incident.root.name for incident in lab.incidents()] == [root]


def test_a_failed_job_suspects_what_its_last_pod_named():
    lab = Scenario()
    service(lab, "db")
    job = lab.say(Job("migrate", "shop", lab.uid(), lab.now))
    end = Exit(1, "Error", "dial tcp db:5432: i/o timeout", lab.now, lab.now)
    ended = (Container("main", "app:1", "terminated", False, 0, exit=end),)
    lab.pod(owner=Reference("Job", "migrate"), phase="Failed", ready=False, containers=ended, restart_policy="Never")
    lab.wait(10)
    lab.change(job, conditions=(lab.condition("Failed", True, "BackoffLimitExceeded"),))
    lab.wait(MINUTE)
    assert suspects(lab, "JobFailed") == {"Service/shop/db": "failing"}
