"""The watcher's waits and limits that no setting changes. Times are in seconds."""

from typing import NamedTuple


class Tuning(NamedTuple):
    connect_timeout: float = 5.0  # with the TLS handshake. It allows for two lost packets

    # Credentials
    reload_interval: float = 3.0  # so that rejected credentials do not run a plugin for every request
    # A plugin that hangs must not hold up a request, which may be the renewal of the watcher's Lease.
    reload_timeout: float = 2.0
    plugin_timeout: float = 30.0  # with no terminal. A cloud's command line answers in a few seconds

    # Lists
    page: int = 500  # objects, for pods and events, which are the most numerous. Each page is whole in memory
    optional_timeout: float = 5.0  # how long a full list waits for the optional kinds, once it has the required ones
    # For an optional kind: each refusal is a line in the audit log. Discovery ends this wait once the role allows it.
    forbidden_retry: float = 300.0
    snapshot_retries: float = 10.0  # how long a snapshot tries a required kind again. Someone is waiting for it
    list_turn: float = 0.01  # of decoding, on the event loop. A change waits for several on its way to Alertmanager
    list_rest: float = 0.001  # after each turn
    # Objects a second. A change queues behind what a consumer has not read of a list, and a consumer reads about four
    # times this. A million objects still take less than the five minutes for which the API server keeps a list's place.
    routine_list_rate: float = 5000

    # Watches. Silence is normal, so only a watch that fails to end on time shows that its connection is dead.
    shortest_watch: int = 30  # for the kinds that show trouble first
    held_up: float = 3.0  # a heartbeat this late shows a freeze or a full queue; watches get as long to catch up

    # An object that keeps being rewritten
    rewrite_pause: float = 30.0  # with no write for this long it is left alone. A lock is renewed every 2 to 15 s
    longest_hold: float = 600.0  # between two of its records

    # Discovery
    discovery_interval: float = 30.0
    most_custom_kinds: int = 200  # each is a connection; a Crossplane provider alone can bring a thousand kinds
    denied_retry: float = 15.0  # an API server that has just started denies its custom kinds for a moment
    unserved_retry: float = 300.0  # discovery ends this wait as soon as it finds the kind

    # The API server's health
    probe_interval: float = 10.0  # far below any rule's wait, so a dead network is noticed before it can cause an alert
    slow_latency: float = 1.0  # Kubernetes' objective for reading one object
    slow_factor: float = 10  # times the usual latency, so that a distant cluster is not slow for being distant

    # Between two logs. Each goes through the API server to a kubelet, and an outage crashes many workloads.
    log_pause: float = 2.0


DEFAULT_TUNING = Tuning()
