"""The hosts that a program's output names, and the Services that a host leads to."""

import re
from functools import lru_cache

from detector.engine.base.keys import Key
from detector.engine.model import relations, targets
from detector.engine.model.cluster import Cluster
from detector.observations.facts import EndpointSlice, Service

_MOST_HOSTS = 16
_HOST = r"[a-z0-9][a-z0-9.-]{0,252}+"
_START = r"(?<![\w.-])"
_NAMED_HOST = re.compile(
    rf"""
      ://(?:[^\s/@]{{0,256}}@)?({_HOST})
    | {_START}({_HOST})(?:/[\d.]{{7,15}}|/<unresolved>)?:\d{{2,5}}\b   # Java puts the address after the name
    | {_START}((?:[a-z0-9-]{{1,63}}\.){{2,3}}svc\b(?:\.{_HOST})?)
    | \[([0-9a-f:]{{3,39}})\]:\d
    | \b(?:lookup|ENOTFOUND|EAI_AGAIN|UnknownHostException:|resolve\ host:|bad\ address)\ '?({_HOST})
    | \b(?:host|host\ name|upstream|server\ at|server\ on)[ =]\\*["']({_HOST})
    | \bhost=({_HOST})
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
# Go names the resolver in every failed lookup, also where it has answered. One that is silent is named a second time.
_RESOLVER = re.compile(r" on \S{1,45}:53\b")
_FAILURE = re.compile(
    r"refused|time[d ]{0,2}out|deadline|fail|error|exception|fatal|panic|unreachable|unavailable|no route|no such host"
    r"|not ?found|not known|EAI_AGAIN|bad address|reset|could ?n[o']t|can ?not|can't|unable",
    re.IGNORECASE,
)


@lru_cache(256)  # a rule reads the same text each time that it runs, for each of a workload's pods
def hosts_in(text: str) -> tuple[str, ...]:
    """Returns what may be hosts, the last first. `main.go:42` is among them: only which Services exist can tell."""
    found = ("".join(groups).lower().rstrip(".") for groups in _NAMED_HOST.findall(_RESOLVER.sub("", text)))
    return tuple(dict.fromkeys(reversed(list(found))))[:_MOST_HOSTS]


@lru_cache(256)
def hosts_in_errors(text: str) -> tuple[str, ...]:
    """Returns the hosts in the lines that tell of a failure. A log also names those that it has reached."""
    return hosts_in("\n".join(filter(_FAILURE.search, text.splitlines())))


def services_at(cluster: Cluster, host: str, namespace: str) -> list[Key]:
    """Returns the Services that a pod of this namespace may mean by the host. Those that it names need not exist."""
    if not targets.is_ip_address(host):
        return targets.services_named(host, namespace)
    address = targets.ip_key(host)
    slices = cluster.sources(EndpointSlice, relations.IP_ADDRESS, address)
    behind = (key for each in slices for key in targets.service_of_slice(each))
    return sorted({*cluster.source_keys(Service, relations.IP_ADDRESS, address), *behind})
