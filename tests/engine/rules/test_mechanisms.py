"""An alert says how the fault works, where the spec or the container's own words show it, and guesses nowhere else."""

import pytest

from detector.observations.facts import (
    Container,
    ContainerSpec,
    Exit,
    LogTail,
    PodTemplate,
    Port,
    Probe,
    Reference,
    ReplicaSet,
)
from tests.scenario import MINUTE, Scenario, gist_of

REFUSED = "dial tcp 10.0.0.7:8080: connect: connection refused"
HTTP = Probe("liveness", "http", 8080)


def owner_with(lab, *others, node_selector=None, **spec):
    """Live, a pod's spec is its ReplicaSet's."""
    main = ContainerSpec("main", **{"ports": (Port(8080, "web"),), **spec})
    template = PodTemplate((main, *others), node_selector=node_selector or {})
    lab.say(ReplicaSet("web-1", "shop", "uid-rs", lab.now, template=template))
    return Reference("ReplicaSet", "web-1")


def crashed(lab, owner, end):
    container = Container("main", "", "waiting", False, 4, None, "CrashLoopBackOff", "", end)
    return lab.pod(owner=owner, ready=False, containers=(container,))


@pytest.mark.parametrize(
    ("probes", "failure", "life", "mechanism"),
    [
        (
            [Probe("liveness", "http", 9090)],
            REFUSED,
            30,
            "the liveness probe asks port 9090; the container declares 8080",
        ),
        ([Probe("liveness", "http", "admin")], REFUSED, 30, "port named admin, which the container does not declare"),
        ([HTTP], r'malformed HTTP response "\x00\x00\x06\x04"', 30, "HTTP to a gRPC port: the wrong protocol"),
        ([HTTP], r'malformed HTTP response "\x15\x03\x01"', 30, "HTTP to a TLS port: the wrong protocol"),
        ([HTTP], "server gave HTTP response to HTTPS client", 30, "HTTPS to a port without TLS"),
        ([HTTP, Probe("readiness", "grpc", 8080)], "timeout", 30, "where the readiness probe speaks gRPC"),
        ([HTTP, Probe("readiness", "tcp", "web")], "EOF", 30, "which hangs up on it: probably the wrong protocol"),
        ([Probe("liveness", "tcp", "web", 1, 1)], REFUSED, 4, "probe kills it before it has had time to start"),
        ([Probe("liveness", "exec")], "exit 1", 30, "has never passed, so either it is wrong or the container"),
        # Nothing shows why: it had started long before; it answers; a startup probe guards it; a sidecar has the port.
        ([HTTP], REFUSED, 600, None),
        ([Probe("liveness", "http", 9090)], "HTTP probe failed with statuscode: 500", 30, None),
        ([HTTP, Probe("startup", "http", 8080)], REFUSED, 30, None),
        ([Probe("liveness", "http", 15021)], REFUSED, 600, None),
    ],
)
def test_why_a_liveness_probe_kills(probes, failure, life, mechanism):
    lab = Scenario()
    owner = owner_with(lab, ContainerSpec("proxy", ports=(Port(15021),)), probes=tuple(probes))
    pod = crashed(lab, owner, Exit(143, "Error", "", lab.now - life, lab.now))
    lab.event(pod, "Unhealthy", f"Liveness probe failed: {failure}", container="main")
    lab.event(pod, "Killing", "Container main failed liveness probe, will be restarted", False, "main", times=4)
    lab.wait(1)
    crashing, killed = lab.finding("PodCrashLooping"), lab.finding("PodKilledRepeatedly")
    assert failure in killed.quote
    if mechanism:
        assert mechanism in crashing.reason
        assert mechanism in killed.reason
    else:
        assert (crashing.reason, gist_of(crashing)) == ("", f"Liveness probe failed: {failure}")
        assert (killed.reason, gist_of(killed)) == ("", "Container main failed liveness probe, will be restarted")


@pytest.mark.parametrize(("code", "is_blamed"), [(143, True), (1, False)])
def test_an_exit_code_stands_in_for_a_lost_killing_event(code, is_blamed):
    lab = Scenario()
    pod = crashed(lab, owner_with(lab, probes=(Probe("liveness", "grpc", 8080, 1, 1),)), Exit(code, "Error"))
    lab.event(pod, "Unhealthy", "Liveness probe failed: timeout", container="main")
    lab.wait(1)
    assert ("before it has had time to start" in lab.finding("PodCrashLooping").reason) == is_blamed


def test_a_probe_that_killed_long_ago_is_not_blamed_for_a_crash():
    lab = Scenario()
    pod = lab.pod(owner=owner_with(lab, probes=(HTTP,)))
    lab.event(pod, "Unhealthy", f"Liveness probe failed: {REFUSED}", container="main")
    lab.event(pod, "Killing", "Container main failed liveness probe, will be restarted", False, "main")
    lab.wait(20 * MINUTE)
    end = Exit(1, "Error", "", lab.now - 2, lab.now)
    lab.change(pod, containers=(Container("main", "", "waiting", False, 4, None, "CrashLoopBackOff", "", end),))
    lab.wait(1)
    assert lab.finding("PodCrashLooping").reason.endswith("(last exit 1, Error)")


@pytest.mark.parametrize(
    ("port", "failure", "mechanism"),
    [
        (9090, REFUSED, "the readiness probe asks port 9090; the container declares 8080"),
        (8080, "failed to connect service", "which the liveness probe finds open: probably the wrong protocol"),
        (8080, REFUSED, None),
    ],
)
def test_why_a_readiness_probe_fails(port, failure, mechanism):
    lab = Scenario()
    owner = owner_with(lab, probes=(Probe("readiness", "grpc", port), Probe("liveness", "tcp", 8080)))
    pod = lab.pod(owner=owner, ready=False, containers=(Container("main", "", "running", False, 0, lab.now),))
    lab.wait(
        6 * MINUTE, 10, lambda: lab.event(pod, "Unhealthy", f"Readiness probe failed: {failure}", container="main")
    )
    assert len(lab.firing()) == 1
    finding = lab.finding("ProbeFailing")
    assert failure in finding.quote
    if mechanism:
        assert finding.reason.endswith(mechanism)
    else:
        assert (finding.reason, gist_of(finding)) == ("", finding.quote)


@pytest.mark.parametrize(("limits", "said"), [({"memory": "64Mi"}, "limit is 64Mi"), ({}, "no memory limit")])
def test_an_oom_kill_is_put_beside_the_limit(limits, said):
    lab = Scenario()
    crashed(lab, owner_with(lab, limits=limits), Exit(137, "OOMKilled", "", lab.now - 9, lab.now))
    lab.wait(1)
    assert said in lab.finding("ContainerOOMKilled").reason
    assert said in lab.finding("PodCrashLooping").reason


def test_a_limit_too_low_for_the_sandbox_is_named():
    lab = Scenario()
    pod = lab.waiting_pod(owner=owner_with(lab, limits={"memory": "1Mi"}))
    error = "failed to create task: " * 12 + "unable to start container process: container init was OOM-killed"
    lab.wait(6 * MINUTE, 20, lambda: lab.event(pod, "FailedCreatePodSandBox", error))
    finding = lab.finding("PodSandboxFailing")
    assert (finding.quote, finding.gist) == (error, "container init was OOM-killed")
    assert "limit is 1Mi" in finding.reason


def test_a_crash_loop_quotes_the_termination_message_and_the_end_of_the_log():
    lab = Scenario()
    pod = crashed(lab, owner_with(lab), Exit(1, "Error", "no such table: carts", lab.now - 2, lab.now))
    log = "".join(f"loading module {number}\n" for number in range(200)) + "panic: migration 17 failed\n"
    lab.say(LogTail(pod.name, "shop", "main", log))
    lab.wait(MINUTE)
    finding = lab.finding("PodCrashLooping")
    assert gist_of(finding) == "no such table: carts"
    assert finding.remark.endswith("loading module 199 | panic: migration 17 failed")
    assert "loading module 1 " not in finding.remark


def test_a_log_that_is_also_the_termination_message_is_quoted_once():
    lab, log = Scenario(), "starting\npanic: migration 17 failed\n"
    pod = crashed(lab, owner_with(lab), Exit(1, "Error", log, lab.now - 2, lab.now))
    lab.say(LogTail(pod.name, "shop", "main", log))
    lab.wait(MINUTE)
    finding = lab.finding("PodCrashLooping")
    assert (finding.quote, finding.remark) == (log, "")


@pytest.mark.parametrize(
    ("refusal", "spec", "said"),
    [
        ("2 Insufficient cpu", {"requests": {"cpu": "64"}}, "it requests 64 cpu, and the largest node has 3920m"),
        ("2 Insufficient memory", {"limits": {"memory": "1536Mi"}}, "it requests 1.5Gi memory"),
        ("2 Insufficient example.com/gpu", {"limits": {"example.com/gpu": "1"}}, "gpu, and no node has any"),
        (
            "2 node(s) didn't match Pod's node affinity/selector",
            {"node_selector": {"disk": "nvme"}},
            "no node has the label disk=nvme",
        ),
        ("1 node(s) didn't match Pod's node affinity/selector", {"node_selector": {"disk": "ssd"}}, "is disk=ssd"),
        ("2 node(s) were unschedulable", {}, "every node is cordoned"),
        ("1 node(s) were unschedulable, 1 node(s) had untolerated taint", {}, ""),
    ],
)
def test_why_no_node_takes_a_pod(refusal, spec, said):
    lab = Scenario()
    lab.node("node-a", allocatable={"cpu": "3920m", "memory": "16Gi"}, labels={"disk": "ssd"})
    unscheduled = lab.condition("PodScheduled", False, "Unschedulable", f"0/2 nodes are available: {refusal}.")
    lab.pod(owner=owner_with(lab, **spec), node="", phase="Pending", ready=None, containers=(), unscheduled=unscheduled)
    lab.wait(3 * MINUTE)
    finding = lab.finding("PodUnschedulable")
    assert refusal in finding.quote
    assert bool(gist_of(finding)) != said.startswith(("no node", "every node"))
    assert finding.reason.endswith(said) if said else not finding.reason


def test_an_exit_code_is_put_in_words():
    lab = Scenario()
    crashed(lab, owner_with(lab), Exit(139, "Error", "", lab.now - 2, lab.now))
    lab.wait(1)
    assert lab.finding("PodCrashLooping").reason.endswith("(last exit 139, Error); that is a segmentation fault")


def test_what_wraps_an_error_or_trails_it_is_left_out():
    lab = Scenario()
    why = "0/2 nodes are available: 2 Too many pods. no new claims to deallocate, preemption: 0/2 nodes are available"
    unscheduled = lab.condition("PodScheduled", False, "Unschedulable", why)
    lab.pod("a", node="", phase="Pending", ready=None, containers=(), unscheduled=unscheduled)
    error = f'rpc error: code = Unknown desc = failed to setup network for sandbox "{"f" * 64}": no addresses'
    lab.event(lab.waiting_pod(name="b"), "FailedCreatePodSandBox", error)
    lab.wait(6 * MINUTE)
    assert gist_of(lab.finding("PodSandboxFailing")) == "no addresses"
    assert gist_of(lab.finding("PodUnschedulable")) == "0/2 nodes are available: 2 Too many pods"
