"""Finds the kind of a table's objects, and its columns when the header was not pasted."""

import re
from typing import NamedTuple

from detector.readers.kind_names import KindName, is_known, kind_named
from detector.readers.text.cells import Cells, Header
from detector.readers.text.commands import Command
from detector.readers.text.values import AGE, compiled, key_of


class Layout(NamedTuple):
    kind: str
    telling: str  # sets of headings, with commas between, any one of which only this kind's table has
    usual: str = ""  # the header that `get` prints
    sign: str = ""  # a pattern that only this kind's rows have
    # Where a command's word for a kind leads to this layout, whatever the telling headings say:
    asked_as: str = ""  # the kind that it names
    having: str = ""  # headings that the table must have
    lacking: str = ""  # and those that it must not

    def answers(self, asked: KindName, keys: set[str]) -> bool:
        if asked.kind != self.asked_as:
            return False
        return keys.issuperset(self.having.split()) and keys.isdisjoint(self.lacking.split())


_TRUTH = "(?:True|False|Unknown)"
# In the order in which they are tried.
_LAYOUTS = (
    Layout("Event", "REASON OBJECT, REASON LASTSEEN, REASON TYPE MESSAGE"),
    Layout("Pod", "RESTARTS, READY STATUS NODE"),
    Layout(
        "Node",
        "STATUS ROLES, STATUS ROLE",
        "NAME STATUS ROLES AGE VERSION",
        rf"^\S+\s+(?:Ready|NotReady|Unknown)(?:,\w+){{0,3}}\s+(?:\S+\s+)?{AGE}\s+v\d",
    ),
    Layout(
        "MachineConfigPool",
        "MACHINECOUNT, CONFIG UPDATED UPDATING",
        "NAME CONFIG UPDATED UPDATING DEGRADED MACHINECOUNT READYMACHINECOUNT UPDATEDMACHINECOUNT"
        " DEGRADEDMACHINECOUNT AGE",
        rf"\s{_TRUTH}\s+{_TRUTH}\s+{_TRUTH}(?:\s+\d+){{4}}",
    ),
    Layout(
        "ClusterOperator",
        "AVAILABLE PROGRESSING DEGRADED, AVAILABLE PROGRESSING FAILING",
        "NAME VERSION AVAILABLE PROGRESSING DEGRADED SINCE MESSAGE",
        rf"^\S+\s+(?:\d\S+\s+)?{_TRUTH}\s+{_TRUTH}\s+{_TRUTH}\s+{AGE}",
    ),
    Layout(
        "ClusterVersion",
        "AVAILABLE PROGRESSING SINCE",
        "NAME VERSION AVAILABLE PROGRESSING SINCE STATUS",
        rf"^(?:\S+/)?version\s+(?:\d\S+\s+)?{_TRUTH}\s+{_TRUTH}\s+{AGE}",
    ),
    Layout("Job", "COMPLETIONS", "NAME STATUS COMPLETIONS DURATION AGE"),
    Layout(
        "DaemonSet",
        "NODESELECTOR, CURRENT READY UPTODATE",
        "NAME DESIRED CURRENT READY UPTODATE AVAILABLE NODESELECTOR AGE",
    ),
    Layout("Deployment", "UPTODATE", "NAME READY UPTODATE AVAILABLE AGE", rf"\s\d+/\d+\s+\d+\s+\d+\s+{AGE}$"),
    Layout("ReplicaSet", "DESIRED CURRENT READY", "NAME DESIRED CURRENT READY AGE", asked_as="ReplicationController"),
    Layout("StatefulSet", "", "NAME READY AGE"),
    Layout(
        "Service",
        "CLUSTERIP",
        "NAME TYPE CLUSTERIP EXTERNALIP PORT(S) AGE SELECTOR",
        r"\s(?:ClusterIP|NodePort|LoadBalancer)\s+\S+\s+\S+\s+\S+/(?:TCP|UDP|SCTP)",
    ),
    Layout("EndpointSlice", "ADDRESSTYPE", "NAME ADDRESSTYPE PORTS ENDPOINTS AGE"),
    Layout("Endpoints", "ENDPOINTS", "NAME ENDPOINTS AGE"),
    Layout("Ingress", "HOSTS ADDRESS", "NAME CLASS HOSTS ADDRESS PORTS AGE"),
    Layout("Route", "HOST/PORT SERVICES"),
    Layout(
        "PersistentVolume",
        "RECLAIMPOLICY CLAIM",
        "NAME CAPACITY ACCESSMODES RECLAIMPOLICY STATUS CLAIM STORAGECLASS VOLUMEATTRIBUTESCLASS REASON AGE",
        r"\sR[OW][OX]P?\s+(?:Retain|Delete|Recycle)\s+[A-Z]",
    ),
    Layout(
        "PersistentVolumeClaim",
        "STATUS VOLUME",
        "NAME STATUS VOLUME CAPACITY ACCESSMODES STORAGECLASS VOLUMEATTRIBUTESCLASS AGE",
        r"\s(?:Bound|Lost|Terminating)\s+\S+\s+\d\w*\s+R[OW][OX]|\sPending\s+(?:\S+\s+)?<unset>\s",
    ),
    Layout("StorageClass", "PROVISIONER", "NAME PROVISIONER RECLAIMPOLICY VOLUMEBINDINGMODE ALLOWVOLUMEEXPANSION AGE"),
    Layout("VolumeAttachment", "ATTACHER", "NAME ATTACHER PV NODE ATTACHED AGE"),
    Layout(
        "CronJob",
        "SCHEDULE SUSPEND",
        "NAME SCHEDULE TIMEZONE SUSPEND ACTIVE LASTSCHEDULE AGE",
        rf"\*\s+(?:\S+\s+){{0,3}}(?:True|False)\s+\d+\s+\S+\s+{AGE}",
    ),
    Layout(
        "HorizontalPodAutoscaler",
        "MINPODS",
        "NAME REFERENCE TARGETS MINPODS MAXPODS REPLICAS AGE",
        r"\s(?:Deployment|StatefulSet|Rollout)/\S+\s+(?:\S+: )?[\w<>%.]+/\d",
    ),
    Layout("APIService", "SERVICE AVAILABLE", "NAME SERVICE AVAILABLE AGE", rf"^v\d\w*\.\S*\s+\S+\s+{_TRUTH}\s"),
    Layout(
        "CertificateSigningRequest",
        "REQUESTOR CONDITION",
        "NAME AGE SIGNERNAME REQUESTOR REQUESTEDDURATION CONDITION",
        rf"^\S+\s+{AGE}\s+kubernetes\.io/\S+\s+\S+\s",
    ),
    Layout("ResourceQuota", "REQUEST LIMIT", "NAME AGE REQUEST LIMIT"),
    Layout("PodDisruptionBudget", "ALLOWEDDISRUPTIONS", "NAME MINAVAILABLE MAXUNAVAILABLE ALLOWEDDISRUPTIONS AGE"),
    Layout("Lease", "HOLDER", "NAME HOLDER AGE"),
    Layout("Namespace", "", "NAME STATUS AGE", rf"^[a-z0-9-]+\s+Active\s+{AGE}$"),
    Layout("Certificate", "READY SECRET", "NAME READY SECRET ISSUER STATUS AGE"),
    Layout("Application", "SYNCSTATUS HEALTHSTATUS, SYNCPOLICY HEALTH", "NAME SYNCSTATUS HEALTHSTATUS"),
    Layout("Machine", "PHASE REGION ZONE", "NAME PHASE TYPE REGION ZONE AGE"),
    # The Cluster API's kind has the name of OpenShift's, whose wide table has a PROVIDERID too.
    Layout("Machine.cluster.x-k8s.io", "", asked_as="Machine", having="PROVIDERID", lacking="REGION"),
    Layout("HelmRelease", "", "NAME AGE READY STATUS"),
    Layout("Kustomization", "", "NAME AGE READY STATUS"),
    Layout("Cluster.postgresql.cnpg.io", "INSTANCES PRIMARY"),
    Layout("ExternalSecret", "STORE READY"),
    Layout("ClusterServiceVersion", "REPLACES PHASE"),
)
_BY_KIND = {layout.kind: layout for layout in _LAYOUTS}
_TELLING = [(set(keys.split()), each.kind) for each in _LAYOUTS for keys in each.telling.split(",") if keys]
_ASKED_AS_ANOTHER = [layout for layout in _LAYOUTS if layout.asked_as]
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
# For custom columns: the heading that `get` gives to the field at the end of a path.
_HEADINGS_OF_PATHS = {
    r"metadata\.name": "NAME",
    r"metadata\.namespace": "NAMESPACE",
    r"metadata\.creationTimestamp": "AGE",
    r"(?:spec\.nodeName)": "NODE",
    r"status\.phase": "PHASE",
    r".*[sS]tatuses\[.*\]\.lastState\.terminated\.reason": "LASTREASON",
    r"status\.initContainerStatuses\[.*\]\.state\.\w+\.reason": "INITREASON",
    r"status\.containerStatuses\[.*\]\.state\.\w+\.reason|status\.reason|reason": "REASON",
    r"status\.containerStatuses\[.*\]\.restartCount": "RESTARTS",
    r"status\.containerStatuses\[.*\]\.ready|status\.(?:readyReplicas|numberReady)": "READY",
    r"spec\.replicas|status\.desiredNumberScheduled": "DESIRED",
    r"status\.availableReplicas": "AVAILABLE",
    r"status\.updatedReplicas": "UPTODATE",
    r"status\.conditions\[-1:?\]\.type": "CONDITION",
    r"status\.conditions\[-1:?\]\.status": "CONDITIONSTATUS",
    r"status\.health\.status": "HEALTH",
    r"(?:status\.(?:conditions\[.*\]\.)?)?message|note": "MESSAGE",
    r"spec\.storageClassName": "STORAGECLASS",
    r"spec\.volumeName": "VOLUME",
    r"(?:spec\.)?type": "TYPE",
    r"spec\.schedule": "SCHEDULE",
    r"spec\.suspend": "SUSPEND",
    r"status\.lastScheduleTime": "LASTSCHEDULE",
    r"(?:involvedObject|regarding)\.kind": "KIND",
    r"(?:involvedObject|regarding)\.name": "OBJECT",
    r"(?:involvedObject|regarding)\.namespace": "NAMESPACE",
    r"lastTimestamp|eventTime": "LASTSEEN",
    r"firstTimestamp": "FIRSTSEEN",
    r"count": "COUNT",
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
        key = _key_of_path(path)
        keys.append(key if key and key not in keys else f"{key}#{index}")
    return Header(tuple(keys), offsets if len(offsets) == len(keys) else ())


def _key_of_path(path: str) -> str:
    if condition := _CONDITION_PATH.fullmatch(path):
        return key_of(condition[1])
    return next((key for pattern, key in _HEADINGS_OF_PATHS.items() if re.fullmatch(pattern, path)), "")


def kind_of_table(header: Header, command: Command) -> KindName:
    """Returns the kind of a table's objects.

    A command may be far above, or only be named in a sentence, so a telling header overrules it.
    """
    keys = set(header.keys)
    told = next((kind_named(kind) for telling, kind in _TELLING if telling <= keys), KindName())
    asked = command.kind if command.verb == "get" else KindName()
    for layout in _ASKED_AS_ANOTHER:
        if layout.answers(asked, keys):
            return kind_named(layout.kind)
    if not told:
        return asked if _names_a_kind(command, asked) else KindName()
    if not asked:
        return told
    return asked if _outweighs_header(command, told) else told


def _names_a_kind(command: Command, asked: KindName) -> bool:
    """Returns whether a command really names a kind. In a sentence, the word after `kubectl get` may be any word."""
    return command.is_typed or asked.is_built_in or is_known(asked.kind)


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
    fitting = (layout for layout in _LAYOUTS if layout.sign and compiled(layout.sign).search(line))
    return next((KindName(layout.kind) for layout in fitting), KindName())


def usual_headers(kind: KindName) -> list[Header]:
    """Returns a kind's usual header, without and with the column that `--all-namespaces` adds."""
    layout = _BY_KIND.get(kind.kind)
    if layout is None or not layout.usual:
        return []
    headers = [Header.of(layout.usual)]
    return [*headers, Header.of(f"NAMESPACE {layout.usual}")] if kind.is_namespaced else headers
