"""The sorts of trouble that an object can be in. Causes are worked out on these, never on the names of alerts."""

from enum import Enum, auto


class FailureMode(Enum):
    __hash__ = object.__hash__  # Enum's own is written in Python, and these are looked up in sets all the time

    # A pod, in the order of its life.
    UNSCHEDULABLE = auto()
    NO_VOLUME = auto()
    NO_SANDBOX = auto()
    NO_IMAGE = auto()
    CANNOT_START = auto()
    STUCK_STARTING = auto()
    UNREADY = auto()
    KILLED = auto()  # by the kubelet, for a failed probe
    CRASHING = auto()
    OUT_OF_MEMORY = auto()
    DISPLACED = auto()  # evicted, preempted, or refused by its kubelet
    # A workload.
    PODS_REFUSED = auto()
    UNAVAILABLE = auto()
    RUN_FAILED = auto()
    RUNS_MISSED = auto()
    CANNOT_SCALE = auto()
    PREEMPTING = auto()
    # A node.
    NODE_DOWN = auto()
    NODE_FLAPPING = auto()
    NODE_PRESSURE = auto()
    NODE_IMPAIRED = auto()  # it is Ready, but a part of it does not work
    DRAIN_STUCK = auto()
    NOT_ADMITTED = auto()  # its certificate is not approved
    # The network.
    NO_ENDPOINTS = auto()  # a Service
    WRONG_PORT = auto()  # a Service
    NO_ADDRESS = auto()  # a load balancer
    MISSING_DEPENDENCY = auto()  # a workload, Ingress or route names a Service or port that does not exist
    NOT_ANSWERING = auto()  # an admission webhook or an APIService
    # Storage and quotas.
    UNBOUND = auto()
    VOLUME_FAILED = auto()
    QUOTA_FULL = auto()
    # The control plane, and OpenShift.
    NO_LEADER = auto()
    API_SERVER_FAILING = auto()
    OPERATOR_FAILING = auto()
    UPGRADE_FAILING = auto()
    # Any object.
    NOT_READY = auto()  # a custom resource says so itself
    STUCK_TERMINATING = auto()
    REMOVED = auto()  # deleted, scaled to zero, or never there
    OTHER = auto()  # it may be the effect of any trouble, and explains none
