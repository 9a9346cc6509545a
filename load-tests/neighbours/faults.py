"""Three faults, each an edit to a resource of one of the controllers, and each with a namespace to itself.

A fault's steps are a generator that yields three times: when it has installed healthy objects, when it has made the bad
edit, and when the work that runs into that edit has begun. Then it mends the fault.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from neighbours.api import Api
from neighbours.manifests import (
    authority,
    certificate,
    ingress,
    machine_sizes,
    manifest,
    node_pool,
    pods,
    service,
    workload,
)


@dataclass(frozen=True)
class Fault:
    story: str
    steps: Callable[[Api], Iterator[None]]
    namespace: str  # where it does harm
    root: dict[str, str]  # the object that is edited, by an alert's labels
    within_s: int  # the longest wait of a rule that should tell of it, and three minutes


def _pool_without_machines(api: Api) -> Iterator[None]:
    pool = node_pool("ledger", 4)
    posters = workload("Deployment", "ledger/poster", pods("poster", "1500m", pool="ledger"), replicas=2)
    api.apply(pool, posters, service("ledger/poster"))
    yield
    api.edit(pool, template={"spec": {"requirements": machine_sizes(5)}})
    yield
    api.edit(posters, replicas=6)
    yield
    api.edit(pool, template={"spec": {"requirements": machine_sizes(4)}})


def _issuer_without_key(api: Api) -> Iterator[None]:
    issuer = manifest("Issuer", "partners/signer", ca={"secretName": "authority-tls"})
    api.apply(authority("partners/authority"), issuer, certificate("partners/orders", "signer"))
    yield
    api.edit(issuer, ca={"secretName": "authority-2-tls"})
    yield
    api.apply(certificate("partners/invoices", "signer"), certificate("partners/refunds", "signer"))
    yield
    api.edit(issuer, ca={"secretName": "authority-tls"})


def _rollout_that_fits_no_node(api: Api) -> Iterator[None]:
    in_place = {"canary": {"maxSurge": 0, "maxUnavailable": "50%"}}
    rollout = workload("Rollout", "tickets/booking", replicas=4, strategy=in_place)
    api.apply(rollout, service("tickets/booking"), ingress("tickets/booking"))
    yield
    api.edit(rollout, template=pods("booking", "250", version=2))
    yield
    yield
    api.edit(rollout, template=pods("booking", "250m", version=2))


FAULTS = (
    Fault(
        "a NodePool is edited to ask for a size of machine that does not exist, and new replicas get no node",
        _pool_without_machines,
        "ledger",
        {"kind": "NodePool", "namespace": "", "name": "ledger"},
        within_s=780,
    ),
    Fault(
        "an Issuer is edited to name a Secret that does not exist, and no certificate is issued or renewed",
        _issuer_without_key,
        "partners",
        {"kind": "Issuer", "namespace": "partners", "name": "signer"},
        within_s=780,
    ),
    Fault(
        "a Rollout is edited to ask for 250 CPUs in place of 250m, and loses half its pods",
        _rollout_that_fits_no_node,
        "tickets",
        {"kind": "Rollout", "namespace": "tickets", "name": "booking"},
        within_s=780,
    ),
)
