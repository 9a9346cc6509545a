"""Why a probe fails, as far as the pod's spec and the kubelet's message show it."""

import re

from detector.engine.base import words
from detector.observations.facts import Container, ContainerSpec, PodTemplate, Probe

_SPOKEN = {"http": "HTTP", "https": "HTTPS", "grpc": "gRPC"}
# What Go's clients say when the answer is in another protocol, and what that shows.
_WRONG_ANSWERS = (
    (re.compile(r'malformed HTTP [a-z ]+ "\\+x00\\+x00'), "speaks HTTP to a gRPC port"),  # an HTTP/2 frame
    (re.compile(r'malformed HTTP [a-z ]+ "\\+x15\\+x03'), "speaks HTTP to a TLS port"),  # a TLS alert
    (re.compile(r"malformed HTTP"), "speaks HTTP to a port that does not"),
    (re.compile(r"HTTP response to HTTPS client|not look like a TLS handshake"), "speaks HTTPS to a port without TLS"),
    (re.compile(r"server preface|http2: frame too large"), "speaks gRPC to a port that does not"),
    (re.compile(r"not implement the grpc health"), "speaks gRPC to a server that has no health service"),
)
_ANSWERED = re.compile(r"statuscode|responded with")
_REFUSED_REQUEST = re.compile(r"statuscode: (40[0-5])")  # a server that is unwell answers with 5xx
_NO_GRPC_CONNECTION = "failed to connect service"
_HUNG_UP = re.compile(r"\bEOF\b|connection reset")
_QUICK_START = 10.0  # few programs are sure to listen sooner
_USUAL_GRACE = 30.0  # a container that is still starting may not heed SIGTERM, and then lives this much longer


def diagnosis(
    role: str, message: str, spec: ContainerSpec | None, template: PodTemplate | None, container: Container | None
) -> str:
    """Returns a clause on why the probe of this role fails in the container, or "" if nothing shows why."""
    for answer, mistake in _WRONG_ANSWERS:
        if answer.search(message):
            return f"the {role} probe {mistake}: the wrong protocol"
    probe = spec.probe(role) if spec else None
    if template is None or spec is None or probe is None:
        return ""
    if refused := _REFUSED_REQUEST.search(message):
        refusal = f"the server is up, but refuses the {role} probe's request with status {refused[1]}"
        return f"{refusal}: probably the wrong path or protocol"
    if _ANSWERED.search(message):
        return ""
    return (
        wrong_port(probe, spec, template)
        or _wrong_protocol(probe, spec, message, container)
        or _killed_too_soon(probe, spec, container)
        or _unanswered(probe, spec, message)
    )


def wrong_port(probe: Probe, spec: ContainerSpec, template: PodTemplate) -> str:
    if probe.port is None:
        return ""
    if isinstance(probe.port, str):
        if _number(probe, spec) is not None:
            return ""
        return f"the {probe.role} probe asks the port named {probe.port}, which the container does not declare"
    # Declaring ports is optional, and the containers of a pod share theirs.
    in_pod = {port.number for each in template.containers for port in each.ports}
    if not spec.ports or probe.port in in_pod:
        return ""
    declared = words.listed(str(port.number) for port in spec.ports)
    return f"the {probe.role} probe asks port {probe.port}; the container declares {declared}"


def _wrong_protocol(probe: Probe, spec: ContainerSpec, message: str, container: Container | None) -> str:
    """Returns a clause if another probe of the same port shows that the port speaks a different protocol."""
    number = _number(probe, spec)
    others = [other for other in spec.probes if other.type != probe.type and _number(other, spec) == number]
    if probe.type not in _SPOKEN or not others:
        return ""
    if "connection refused" in message:  # nothing is there to speak any protocol
        return ""
    other = others[0]
    if other.type in _SPOKEN:
        rival = f"where the {other.role} probe speaks {_SPOKEN[other.type]}"
    elif _HUNG_UP.search(message):
        rival = "which hangs up on it"
    elif probe.type == "grpc" and _passes(other, container):  # gRPC calls a failed handshake a failure to connect
        rival = f"which the {other.role} probe finds open"
    else:
        return ""
    return f"the {probe.role} probe speaks {_SPOKEN[probe.type]} to port {number}, {rival}: probably the wrong protocol"


def _unanswered(probe: Probe, spec: ContainerSpec, message: str) -> str:
    """Returns a clause on a probe that gets no answer.

    With no other kind of probe to compare it with, a wrong protocol looks like a server that is down.
    """
    number = _number(probe, spec)
    if number is None or probe.type not in _SPOKEN or "connection refused" in message:
        return ""
    if probe.type == "grpc" and _NO_GRPC_CONNECTION in message:
        outcome = "and gets no connection: either nothing listens there"
    elif _HUNG_UP.search(message):
        outcome = "which hangs up on it: either the server is failing"
    else:
        return ""
    speaks = f"the {probe.role} probe speaks {_SPOKEN[probe.type]} to port {number}"
    return f"{speaks}, {outcome}, or that is the wrong protocol"


def _passes(probe: Probe, container: Container | None) -> bool:
    if container is None or container.state != "running":
        return False
    return bool(container.ready) if probe.role == "readiness" else not container.restarts


def _killed_too_soon(probe: Probe, spec: ContainerSpec, container: Container | None) -> str:
    guards_the_start = spec.probe("startup") or spec.probe("liveness")
    if probe is not guards_the_start:
        return ""
    allowed = probe.initial_delay + probe.period * probe.failure_threshold
    end = container.exit if container else None
    if end is not None and end.started is not None and end.finished is not None:
        soonest_kill = allowed + probe.period + probe.timeout * probe.failure_threshold
        has_never_passed = end.finished - end.started <= soonest_kill + _USUAL_GRACE
    else:
        has_never_passed = allowed < _QUICK_START
    if not has_never_passed:
        return ""
    allowance = f"its delay, period and threshold allow about {words.lasting(allowed)}"
    too_soon = f"before it has had time to start: {allowance}"
    if allowed < _QUICK_START:
        return f"the {probe.role} probe kills it {too_soon}"
    # With a fair allowance, a probe that could never pass looks just the same.
    return f"the {probe.role} probe has never passed, so either it is wrong or the container is killed {too_soon}"


def _number(probe: Probe, spec: ContainerSpec) -> int | None:
    if isinstance(probe.port, str):
        return next((port.number for port in spec.ports if port.name == probe.port), None)
    return probe.port
