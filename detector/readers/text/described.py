"""Turns a description into the object that it describes. Only those of custom resources say their kind."""

import re

from detector.observations.facts import Reference
from detector.observations.kubernetes.lenient import moment_of
from detector.observations.kubernetes.meta import group_in
from detector.observations.masking import excerpt
from detector.readers.file_context import FileContext
from detector.readers.kind_names import ENDPOINTS, KindName, reference_in
from detector.readers.snapshot import Detail
from detector.readers.snapshot.ages import past_times
from detector.readers.text.described_tree import document_described
from detector.readers.text.description import Description
from detector.readers.text.forms import FORMS, form_of
from detector.readers.text.forms.form import DELETION, Fields, decoded
from detector.readers.text.forms.pods import PHASES
from detector.readers.text.values import time_of, timestamp, word

_LASTS = re.compile(r"Terminating \((?:lasts|since) (.*)\)")
_QUOTA_HEADER = re.compile(r"Resource\s+Used\s+Hard")
_OF_A_NAMESPACE = re.compile(r"(?:No resource quota|Resource Quotas|Namespace(?:Deletion|Content|Finalizers)).*")


def kind_described(description: Description, asked: KindName) -> KindName:
    """Returns the kind whose own keys a description has, or else the kind that was asked for.

    The kind is empty if the text is no description at all.
    """
    if "API Version" in description.fields and description.get("Kind"):
        return KindName(word(description.get("Kind")), group_in(description.get("API Version")))
    keys = description.fields.keys() | {condition["type"] for condition in description.conditions()}
    told = (form.kind for form in FORMS if not keys.isdisjoint(form.telling_keys.split(", ")))
    if kind := next(told, "") or _kind_by_lesser_signs(description):
        return KindName(kind)
    if "Name" in description.fields or description.is_a_tree or description.conditions():
        return asked or KindName("Object")
    return KindName()


def _kind_by_lesser_signs(description: Description) -> str:
    fields, status = description.fields, word(description.get("Status"))
    if replicas := description.get("Replicas"):
        if "current /" in replicas:
            return "ReplicaSet"
        return "Deployment" if "updated" in replicas else "StatefulSet"
    if description.sections.keys() & {"Containers", "Init Containers"} or "QoS Class" in fields:
        return "Pod"
    if status in (*PHASES, "Terminating") and fields.keys() & {"Node", "Controlled By", "Termination Grace Period"}:
        return "Pod"
    if status in ("Active", "Terminating") and "Name" in fields and description.matching(_OF_A_NAMESPACE):
        return "Namespace"
    return "ResourceQuota" if description.matching(_QUOTA_HEADER) else ""


def read_description(description: Description, kind: KindName, about: Reference, context: FileContext) -> None:
    """Adds the object that a description shows, or reports that it was not understood."""
    form = form_of(kind)
    fields = _tree_fields(description, kind) if description.is_a_tree else _printed_fields(description, kind)
    for stamp in past_times(fields.get("status") or description.conditions()):
        context.snapshot.taken_after(moment_of(stamp))
    context.snapshot.taken_after(time_of(description.get("RenewTime")))
    if not fields or kind.kind == "Event":
        if len(description.lines) > 1:
            what = about.name if about.kind == "Object" else f"{about.kind} {about.name}"
            context.not_understood.append(f"did not understand the description of {excerpt(what, 300)}")
        return
    fields.setdefault("metadata.labels", description.pairs("Labels") or None)
    fields.setdefault("metadata.annotations", description.pairs("Annotations"))
    is_whole = description.is_a_tree or form.is_whole(description)
    context.add(decoded(kind, about.name, about.namespace, fields, is_whole=is_whole), Detail.DESCRIPTION)
    for other, name, shown in form.mentions(description):
        mentioned = decoded(KindName(other), name or about.name, about.namespace, shown or {}, is_whole=bool(shown))
        context.snapshot.add(mentioned, Detail.MENTION, deleted=shown is None)


def _tree_fields(description: Description, kind: KindName) -> Fields:
    """Returns the fields of a kind that is described field by field, or none if no rule could read them."""
    parts = {name: part for name, part in document_described(description).items() if name.isalnum()}
    is_evaluated = kind.is_built_in or parts.get("status") or parts.get("metadata", {}).get("deletionTimestamp")
    # Without a UID, two descriptions of it are pieces, and not a watch.
    return parts | {"kind": kind.kind, "metadata.uid": ""} if is_evaluated else {}


def _printed_fields(description: Description, kind: KindName) -> Fields:
    """Returns the fields of a kind that kubectl has a describer for."""
    if not kind.is_built_in:
        return {}
    if kind == ENDPOINTS and "Subsets" not in description.fields:  # its head alone would read as having none
        return {}
    get, form = description.get, form_of(kind)
    owner = reference_in(get("Controlled By", "Controllers", "Created By"))
    fields: Fields = {
        "metadata.creationTimestamp": timestamp(get("CreationTimestamp", "Creation Timestamp")),
        "metadata.ownerReferences": [owner | {"controller": True}] if owner else None,
        "metadata.finalizers": get("Finalizers").strip("[]").split(),
        "status.conditions": description.conditions(),
    }
    if lasts := _LASTS.match(get("Status")):
        fields[DELETION] = timestamp(lasts[1])
    return fields | form.plain_fields(description.cells()) | form.description(description)
