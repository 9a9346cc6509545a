"""Workloads that the whole cluster depends on. No API says which they are, so they go by their makers' names."""

import re
from enum import StrEnum
from functools import lru_cache

from detector.engine.base.keys import Key

_SYSTEM = r"(?:kube-system|openshift-[a-z-]+|calico-system|cilium(?:-system)?|kube-flannel|kube-ovn)"
_DNS = r"(?:(?:rke2-coredns-)?(?:rke2-)?coredns|kube-dns|dns-default|node-local-dns|nodelocaldns)"
_NETWORK_PLUGINS = (
    "anetd|antrea-agent|aws-node|azure-cns|calico-node|canal|cilium|kindnet|(?:kube-)?flannel(?:-ds(?:-a..64)?)?"
    "|kube-multus-ds|kube-ovn-cni|kube-router|multus|netd|ovnkube-node|rke2-canal|sdn|weave-net"
)
_OF_DAEMONS = "(?:DaemonSet|Workload|(?P<pod>Pod))"  # the rows of a table do not show their owner


class Role(StrEnum):
    DNS = "dns"
    NETWORK_PLUGIN = "network-plugin"


_KEYS = {
    Role.DNS: re.compile(rf"(?:Deployment|DaemonSet)/{_SYSTEM}/{_DNS}"),
    Role.NETWORK_PLUGIN: re.compile(rf"{_OF_DAEMONS}/{_SYSTEM}/(?:{_NETWORK_PLUGINS})(?(pod)-[a-z0-9]{{5}})"),
}


@lru_cache(1024)  # each search for a cause asks it of the same few workloads
def role_of(key: Key) -> Role | None:
    return next((role for role, pattern in _KEYS.items() if pattern.fullmatch(key)), None)
