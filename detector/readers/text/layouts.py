"""Finds the kind of a table's objects, and its columns when the header was not pasted."""

import re

from detector.readers.kind_names import KindName, is_known, kind_named
from detector.readers.text.cells import Cells, Header
from detector.readers.text.commands import Command
from detector.readers.text.forms import FORMS, form_of
from detector.readers.text.values import compiled, key_of

_TELLING = [(set(keys.split()), form.kind) for form in FORMS for keys in form.telling_headings.split(",") if keys]
_WORKLOADS = ("Deployment", "DaemonSet", "ReplicaSet", "StatefulSet")

# Other words for a heading, from tools and from people who retype a table.
_SYNONYMS = {
    "NS": "NAMESPACE",
    "PROJECT": "NAMESPACE",
    "RESTARTCOUNT": "RESTARTS",
    "RESTART": "RESTARTS",
    "#RESTARTS": "RESTARTS",
    "NODENAME": "NODE",
    "CREATEDAT": "AGE",
}
# For custom columns: the heading of a path that no `Field` has, and whose last step is not its heading either.
_HEADINGS_OF_PATHS = {
    r"metadata\.creationTimestamp": "AGE",
    r".*[sS]tatuses\[.*\]\.lastState\.terminated\.reason": "LASTREASON",
    r"status\.initContainerStatuses\[.*\]\.state\.\w+\.reason": "INITREASON",
    r"status\.containerStatuses\[.*\]\.state\.\w+\.reason": "REASON",
    r"status\.containerStatuses\[.*\]\.restartCount": "RESTARTS",
    r"status\.containerStatuses\[.*\]\.ready|status\.readyReplicas": "READY",
    r"spec\.replicas": "DESIRED",
    r"status\.availableReplicas": "AVAILABLE",
    r"status\.conditions\[-1:?\]\.type": "CONDITION",
    r"status\.conditions\[-1:?\]\.status": "CONDITIONSTATUS",
    r"status\.health\.status": "HEALTH",
    r"status\.conditions\[.*\]\.message|note": "MESSAGE",
    r"(?:involvedObject|regarding)\.name": "OBJECT",
    r"lastTimestamp|eventTime": "LASTSEEN",
    r"firstTimestamp": "FIRSTSEEN",
    r"source\.component": "SOURCE",
}
_CONDITION_PATH = re.compile(r"status\.conditions\[\?\(@\.type ?== ?(\w+)\)\]\.status")


def with_usual_words(header: Header) -> tuple[Header, KindName]:
    """Returns a header with kubectl's own headings, and the kind that it names.

    People head the column of names with the kind: `Pod`, or `Pod name`.
    """
    keys = [_SYNONYMS.get(key, key) if _SYNONYMS.get(key) not in header.keys else key for key in header.keys]
    kind = KindName()
    if "NAME" not in keys and "OBJECT" not in keys:
        for index, key in enumerate(keys[:2]):
            if key != "NAMESPACE" and is_known(word := key.removesuffix("NAME").lower()):
                kind, keys[index] = kind_named(word), "NAME"
                break
    return header._replace(keys=tuple(keys)), kind


def custom_header(command: Command, offsets: tuple[int, ...] = ()) -> Header:
    """Returns the header of custom columns by the paths in the command line, since their headings may be anything."""
    keys: list[str] = []
    for index, (_, path) in enumerate(command.columns):
        key = _key_of_path(path, command.kind)
        keys.append(key if key and key not in keys else f"{key}#{index}")
    return Header(tuple(keys), offsets if len(offsets) == len(keys) else ())


def _key_of_path(path: str, kind: KindName) -> str:
    if condition := _CONDITION_PATH.fullmatch(path):
        return key_of(condition[1])
    known = [key for pattern, key in _HEADINGS_OF_PATHS.items() if re.fullmatch(pattern, path)]
    known += [field.names.partition(",")[0] for field in form_of(kind).fields if field.path == path]
    return key_of(known[0] if known else path.rpartition(".")[2] if path.count(".") < 2 else "")


def kind_of_table(header: Header, command: Command) -> KindName:
    """Returns the kind of a table's objects.

    A command may be far above, or only be named in a sentence, so a telling header overrules it.
    """
    keys = set(header.keys)
    told = next((kind_named(kind) for telling, kind in _TELLING if telling <= keys), KindName())
    asked = command.kind if command.verb == "get" else KindName()
    if asked.kind == "ReplicationController":
        return KindName("ReplicaSet")
    # The Cluster API's kind has the name of OpenShift's, whose wide table has a PROVIDERID too.
    if asked.kind == "Machine" and "PROVIDERID" in keys and "REGION" not in keys:
        return KindName("Machine", "cluster.x-k8s.io")
    if not told:
        # In a sentence, the word after `kubectl get` may be any word.
        return asked if command.is_typed or asked.is_built_in or is_known(asked.kind) else KindName()
    if not asked:
        return told
    return asked if _outweighs_header(command, told) else told


def _outweighs_header(command: Command, told: KindName) -> bool:
    """Returns whether the command's kind counts for more than the header's.

    It does where the two kinds' tables may look alike: workloads do, and so may any custom kind.
    """
    asked = command.kind
    if not asked.is_built_in and not command.is_typed:
        return False
    if command.columns:  # the headings are the user's own
        return True
    if told.kind == asked.kind and not asked.group:  # they agree, and the header knows the group
        return False
    if told.kind in _WORKLOADS and asked.kind in _WORKLOADS:
        return True
    return not asked.is_built_in and told.kind not in ("Pod", "Node")


def kind_of_row(cells: Cells) -> KindName:
    """Returns the kind that a row's cells suggest, where neither the command nor the header tells."""
    status, ready = cells.get("STATUS", ""), cells.get("READY", "")
    columns = cells.keys() - {"NAMESPACE", "LABELS"}
    if columns == {"NAME", "STATUS", "AGE"}:
        if status in ("Active", "Terminating"):
            return KindName("Namespace")
        return KindName("Node" if re.match("(?:Not)?Ready", status) else "")
    if re.fullmatch(r"\d+/\d+", ready):
        if status:
            return KindName("Pod")
        return KindName("StatefulSet" if columns <= {"NAME", "READY", "AGE", "CONTAINERS", "IMAGES", "SERVICE"} else "")
    return KindName()


def kind_by_sign(line: str) -> KindName:
    """Returns the kind of a row that has neither a header nor a command above it."""
    fitting = (form for form in FORMS if form.telling_row and compiled(form.telling_row).search(line))
    return next((KindName(form.kind) for form in fitting), KindName())
