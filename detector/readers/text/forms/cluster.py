"""Nodes, namespaces, quotas and the objects of the control plane, as kubectl prints them."""

import re

from detector.readers.text.cells import Cells
from detector.readers.text.description import Description
from detector.readers.text.forms.form import Field, Fields, Form, condition
from detector.readers.text.values import AGE, STATUSES, TRUTH, labels, namespace_and_name, truth, word

_NODE_STATUSES = {"Ready": "True", "NotReady": "False", "Unknown": "Unknown"}
_TAINT = re.compile(r"(?P<key>[^=:\s]+)(?:=(?P<value>[^:]*))?:(?P<effect>\w+)")
_USED_OF_HARD = re.compile(r"(?<![\w./-])([\w./-]++): ([\w.]+)/([\w.]+)")
_QUOTA_ROW = re.compile(r"([a-z][\w./-]*)\s+(\d[\w.]*)\s+(\d[\w.]*)")
_NODE_USER = "system:node:"
_BOOTSTRAPPER = re.compile(r"system:bootstrap:|.*:node-bootstrapper$|kubelet-bootstrap$")


def _node_row(cells: Cells) -> Fields:
    status, *marks = word(cells.get("STATUS", "")).split(",")
    ready = _NODE_STATUSES.get(status) or cells.get("READY", "")
    if cells.get("CONDITION") == "Ready":  # custom columns, of the last condition
        ready = cells.get("CONDITIONSTATUS", "")
    roles = filter(None, word(cells.get("ROLES") or cells.get("ROLE", "")).split(","))
    of_roles = {f"node-role.kubernetes.io/{role}": "" for role in roles}
    return {
        "status.conditions": [condition("Ready", ready)] if ready in STATUSES else None,
        "spec.unschedulable": "SchedulingDisabled" in marks,
        "metadata.labels": labels(cells.get("LABELS", "")) or of_roles or None,
    }


def _node_description(description: Description) -> Fields:
    allocatable = {}
    lines = (line for _, line in description.lines)
    if "Allocatable:" in lines:  # which leaves the generator just past it
        while amount := re.fullmatch(r"([a-z][\w./-]*):\s+(\d\w*)", next(lines, "")):
            allocatable[amount[1]] = amount[2]
    taints = filter(None, map(_TAINT.fullmatch, description.sections.get("Taints", ())))
    return {"spec.taints": [taint.groupdict("") for taint in taints], "status.allocatable": allocatable}


def _availability(text: str) -> list[Fields] | None:
    found = re.fullmatch(rf"({TRUTH})(?: \((\w+)\))?", text)
    return [condition("Available", found[1], reason=found[2] or "")] if found else None


def _request(cells: Cells) -> Fields:
    outcomes = word(cells.get("CONDITION") or cells.get("STATUS", "")).split(",")
    user = word(cells.get("REQUESTOR") or cells.get("REQUESTINGUSER", ""))
    subject = word(cells.get("COMMONNAME", ""))
    signer = word(cells.get("SIGNERNAME") or cells.get("SIGNER", ""))
    if not signer and _BOOTSTRAPPER.match(user):  # before Kubernetes 1.18
        signer = "kubernetes.io/kube-apiserver-client-kubelet"
    elif not signer and user.startswith(_NODE_USER):
        signer = "kubernetes.io/kubelet-serving"
    conditions = [condition(each, "True") for each in outcomes if each in ("Approved", "Denied", "Failed")]
    return {
        "spec.signerName": signer,
        "spec.username": subject if subject.startswith(_NODE_USER) else user,
        "status.conditions": conditions if outcomes != [""] else None,
        "status.certificate": "issued" if "Issued" in outcomes else None,
    }


def _quota(amounts: list[tuple[str, ...]]) -> Fields:
    return {
        "status.used": {resource: used for resource, used, _ in amounts},
        "status.hard": {resource: hard for resource, _, hard in amounts},
    }


NODE = Form(
    "Node",
    "NAME STATUS ROLES AGE VERSION",
    telling_headings="STATUS ROLES, STATUS ROLE",
    telling_keys="Roles, Role, Unschedulable, Kubelet Version, MemoryPressure",
    telling_row=rf"^\S+\s+(?:Ready|NotReady|Unknown)(?:,\w+){{0,3}}\s+(?:\S+\s+)?{AGE}\s+v\d",
    fields=(
        Field("spec.unschedulable", "Unschedulable", truth),
        Field("status.nodeInfo.kubeletVersion", "VERSION, Kubelet Version"),
        Field("status.nodeInfo.kernelVersion", "KERNEL-VERSION"),
        Field("status.nodeInfo.osImage", "OS-IMAGE", str),
        Field("status.nodeInfo.containerRuntimeVersion", "CONTAINER-RUNTIME, Container Runtime Version"),
    ),
    row=_node_row,
    description=_node_description,
    needs=("status.conditions",),
)
FORMS = (
    Form(
        "APIService",
        "NAME SERVICE AVAILABLE AGE",
        telling_headings="SERVICE AVAILABLE",
        telling_row=rf"^v\d\w*\.\S*\s+\S+\s+{TRUTH}\s",
        fields=(
            Field("spec.service", "SERVICE", namespace_and_name),
            Field("status.conditions", "AVAILABLE", _availability),
        ),
    ),
    Form(
        "CertificateSigningRequest",
        "NAME AGE SIGNERNAME REQUESTOR REQUESTEDDURATION CONDITION",
        telling_headings="REQUESTOR CONDITION",
        telling_keys="Requesting User",
        telling_row=rf"^\S+\s+{AGE}\s+kubernetes\.io/\S+\s+\S+\s",
        row=_request,
        description=lambda description: _request(description.cells()),
        needs=("status.conditions",),
    ),
    Form(
        "ResourceQuota",
        "NAME AGE REQUEST LIMIT",
        telling_headings="REQUEST LIMIT",
        row=lambda cells: _quota(_USED_OF_HARD.findall(f"{cells.get('REQUEST', '')} {cells.get('LIMIT', '')}")),
        description=lambda description: _quota([row.groups() for row in description.matching(_QUOTA_ROW)]),
        is_whole=lambda description: True,  # it has no events to end with
    ),
    Form("Lease", "NAME HOLDER AGE", telling_headings="HOLDER", fields=(Field("spec.holderIdentity", "HOLDER"),)),
    Form(
        "Namespace",
        "NAME STATUS AGE",
        telling_row=rf"^[a-z0-9-]+\s+Active\s+{AGE}$",
        fields=(Field("status.phase", "STATUS, PHASE"),),
    ),
)
