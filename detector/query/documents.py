"""The answers as the API's JSON, and back. openapi.yaml describes it. Keys may be added, but none is ever removed."""

import functools
from datetime import datetime
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, inspect, structs

from detector.engine.output import Alert, Change, Incident, Subject
from detector.query import cases
from detector.query.answers import (
    ChangeList,
    ChangeRecord,
    Counts,
    Coverage,
    IncidentBrief,
    IncidentDetail,
    IncidentList,
    Review,
)
from detector.reports import elsewhere, json
from detector.reports.report import ClusterReport, IncidentCase, Report

Answer = IncidentList | IncidentDetail | ChangeList | Review
A = TypeVar("A", IncidentList, IncidentDetail, ChangeList, Review)
Document = dict[str, Any]

_OTHER_KEYS: dict[tuple[type, str], str] = {
    (Change, "cause"): "changeCause",
    (IncidentBrief, "began"): "beganAt",
    (IncidentBrief, "closed"): "closedAt",
}


def render(answer: Answer) -> bytes:
    return msgspec.json.format(msgspec.json.encode(document(answer))) + b"\n"


def document(answer: Answer) -> Document:
    """Returns the answer's JSON. That of incidents has the keys of `analyze --output json`, and some more."""
    body: Document = {}
    for name, value in structs.asdict(answer).items():
        match value:
            case Coverage():
                body |= _public(value)
            case IncidentCase():
                body |= {"incident": case_document(value), **_alerts((value,))}
            case _ if name == "cases":
                body |= {"incidents": [case_document(case) for case in value], **_alerts(value)}
            case _:
                body[_camel(name)] = _public(value)
    return {"version": json.VERSION, "asOf": json.time_json(answer.coverage.now() or None), **body}


def case_document(case: IncidentCase) -> Document:
    more = {"state": case.state, "beganAt": json.time_json(cases.began(case)), "alertsLeftOut": case.alerts_left_out}
    return json.incident_json(case.incident) | more


def _alerts(of: tuple[IncidentCase, ...]) -> Document:
    return {
        "alerts": [json.dated_alert_json(alert) for case in of for alert in (*case.resolved, *case.firing)],
        "pending": [json.alert_json(alert) for case in of for alert in case.pending],
        "hints": [json.alert_json(alert) for case in of for alert in case.hints],
    }


def _public(value: Any) -> Any:
    match value:
        case float():
            return json.time_json(value)
        case tuple():
            return [_public(each) for each in value]
        case Subject():
            return value
        case Change():
            return json.change_json(value)
        case ClusterReport():
            facts = {"version": value.version, "unseen": value.unseen, "failure": value.failure}
            more = {"context": value.context, "plannedWork": _public(value.planned_work)}
            return {"name": value.name, "asOf": json.time_json(value.as_of or None), **facts, **more}
        case Struct():
            fields = {_key(type(value), name): _public(each) for name, each in structs.asdict(value).items()}
            return fields.pop("change") | fields if isinstance(value, ChangeRecord) else fields
    return value


def read(body: bytes, type: type[A]) -> A:
    """Returns the answer that a document holds. Raises ValueError if it holds none."""
    try:
        given = msgspec.json.decode(body, type=Document)
        coverage = _typed(given, Coverage)
        if type is IncidentList:
            found = _cases(given["incidents"], given)
            answer: Any = IncidentList(coverage, found, _typed(given["counts"], Counts), given["total"], given["next"])
        elif type is IncidentDetail:
            later = _typed(given["laterChanges"], tuple[Change, ...])
            (case,) = _cases([given["incident"]], given)
            answer = IncidentDetail(coverage, case, later, given["laterChangesLeftOut"])
        else:
            answer = _typed(given | {"coverage": given}, type)
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"it lacks {error}") from None
    typed: A = answer
    return typed


def _cases(incidents: list[Document], given: Document) -> tuple[IncidentCase, ...]:
    alerts, pending, hints = (_typed(given[key], tuple[Alert, ...]) for key in ("alerts", "pending", "hints"))
    report = Report(incidents=_typed(incidents, tuple[Incident, ...]), alerts=alerts, pending=pending, hints=hints)
    pairs = zip(report.cases(), incidents, strict=True)
    return tuple(structs.replace(case, alerts_left_out=each["alertsLeftOut"]) for case, each in pairs)


def _typed(value: Any, type: Any) -> Any:
    return msgspec.convert(_own(value, _layout(type)), type)


@functools.cache
def _layout(type: Any) -> inspect.Type:
    return inspect.type_info(type)


def _own(value: Any, wanted: inspect.Type) -> Any:
    """Returns a public value with our own names for its keys, and its times in seconds."""
    match wanted:
        case inspect.Metadata():
            return _own(value, wanted.type)
        case inspect.UnionType() if value is not None:
            return _own(value, wanted.types[0])
        case inspect.FloatType() if isinstance(value, str):
            return datetime.fromisoformat(value).timestamp()
        case inspect.VarTupleType() | inspect.ListType():
            return [_own(each, wanted.item_type) for each in value]
        case inspect.StructType():
            return _own_fields(value, wanted)
    return value


def _own_fields(value: Document, wanted: inspect.StructType) -> Document:
    if wanted.cls is ChangeRecord:
        value = value | {"change": value}
    elif wanted.cls is ClusterReport:
        value = value | {"asOf": value["asOf"] or 0.0}
    elif wanted.cls is Incident:
        value = value | {"spread": _spread(value)}
    elif wanted.cls is Alert:
        value = {"startsAt": None} | value
    fields = {}
    for field in wanted.fields:
        key = _key(wanted.cls, field.name)
        for spelling in (key, f"{key}At"):
            if spelling in value:
                fields[field.encode_name] = _own(value[spelling], field.type)
    return fields


def _spread(incident: Document) -> Document | None:
    """Returns the spread that an incident's `fleetCause` tells of. That lists each cluster but its own."""
    cause: Document | None = incident.get("fleetCause")
    if not cause or not cause["elsewhere"]:
        return None
    began = incident["beganAt"] or incident["openedAt"]
    own = {"cluster": incident["cluster"], "incident": incident["id"], "began": began, "closed": incident["closedAt"]}
    places = [*cause["elsewhere"], own][: min(cause["clusters"], elsewhere.MOST_PLACES)]
    return cause | {"places": places, "failing": cause["failingClusters"]}


def _key(struct: type, field: str) -> str:
    return _OTHER_KEYS.get((struct, field)) or _camel(field)


@functools.cache
def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)
