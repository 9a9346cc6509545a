"""Converts what earlier releases stored. Nothing else in the engine knows of an earlier format.

State version 1 was written by releases 0.1.0 and 0.2.0, the first with fewer fields. It kept an alert, its cause, its
incident and its sentences in one row. The conversion depends on nothing but the old chunks, so the changes that are
saved later apply to its result at every restore, until a whole copy replaces both. `learned.py` converts what the
learners kept up to version 2.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from typing import Any

import msgspec

from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base.keys import Key, key_of, kind_of, subject_of, title
from detector.engine.base.tables import Chunk, Tables, UnreadableState, decode_chunk, encode_rows
from detector.engine.base.words import CUT
from detector.engine.causes.diagnosis import Basis, TraitType
from detector.engine.evaluation.cases import Cases, alert_key, parse_alert_key
from detector.engine.migrations.learned import with_baselines
from detector.observations.credentials import masked

Row = dict[str, Any]

_REBUILT_TABLES = ("alerts", "incidents", "closed", "incidents-at-worst", "cases", "rate-peaks")
_RENAMED_TABLES = {"views-of-later-kinds": "views"}


def upgraded(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yields a checkpoint's chunks in today's format. Raises `UnreadableState`."""
    return with_baselines(_past_version_1(chunks))


def _past_version_1(chunks: Iterable[bytes]) -> Iterator[bytes]:
    to_rebuild: list[bytes] = []
    for raw in chunks:
        chunk = decode_chunk(raw)
        if chunk.version > 1:
            yield from _rebuilt(to_rebuild)  # the old chunks all come first
            to_rebuild = []
            yield raw
        elif chunk.table in _REBUILT_TABLES:
            to_rebuild += _masked_chunk(chunk)
        else:
            yield from _masked_chunk(chunk)
    yield from _rebuilt(to_rebuild)


def _masked_chunk(chunk: Chunk) -> Iterator[bytes]:
    """Yields the chunk with the credentials masked that an earlier release let through in messages."""
    try:
        rows = msgspec.msgpack.decode(chunk.rows, type=Row)
    except msgspec.DecodeError as error:
        raise UnreadableState(f"table {chunk.table} is damaged: {error}") from None
    return encode_rows(_RENAMED_TABLES.get(chunk.table, chunk.table), _masked_prose(rows))


def _masked_prose(value: Any) -> Any:
    if isinstance(value, str):
        return masked(value) if " " in value else value  # names and keys have no space, and must not change
    if isinstance(value, list):
        return list(map(_masked_prose, value))
    if isinstance(value, dict):
        return {name: each if name == "labels" else _masked_prose(each) for name, each in value.items()}
    return value


def _rebuilt(chunks: list[bytes]) -> Iterator[bytes]:
    if not chunks:
        return
    old, new = Tables(chunks), Tables()
    try:
        for name, rows in _converted_tables(old).items():
            new.open(name, object).rows.update(rows)
    except (LookupError, TypeError, AttributeError) as error:
        raise UnreadableState(f"a row of state version 1 is damaged: {error!r}") from None
    yield from new.chunks(whole=True)


def _converted_tables(old: Tables) -> dict[str, Mapping[str, Any]]:
    alerts, incidents = old.open("alerts", dict).rows, old.open("incidents", dict).rows
    members: dict[str, list[Row]] = {}
    for _, alert in sorted(alerts.items()):
        members.setdefault(alert.get("incident", ""), []).append(alert)
    root_alerts = {id: _root_alerts(its) for id, its in members.items()}
    return {
        "alerts": {key: _alert(alert) for key, alert in alerts.items()},
        "diagnoses": {key: _diagnosis(alert, root_alerts[alert.get("incident", "")]) for key, alert in alerts.items()},
        "memberships": {key: alert["incident"] for key, alert in alerts.items() if alert.get("incident")},
        "sent": {key: alert["told"] for key, alert in alerts.items() if alert.get("told")},
        "incidents": {id: _incident(id, row, root_alerts.get(id, {})) for id, row in incidents.items()},
        "root-texts": {id: _root_text(row["text"]) for id, row in incidents.items() if "text" in row},
        "escalation-timers": {id: row["opened"] for id, row in incidents.items() if row.get("fired")},  # at once
        "closed": {number: [time, _told(row)] for number, (time, row) in old.open("closed", list).rows.items()},
        "incidents-at-worst": {id: _told(row) for id, row in old.open("incidents-at-worst", dict).rows.items()},
        "cases": {key: _cases(cases) for key, cases in old.open("cases", dict).rows.items()},
        "rate-peaks": {key: _with_finding(peak) for key, peak in old.open("rate-peaks", dict).rows.items()},
    }


# Findings and alerts.

# After the subject's title: ": Pod web-1 (one of 3 pods) is crash looping", or only " is not ready".
_AFTER_THE_SUBJECT = re.compile(r"(: \S+ \S+(?: \(one of (\d+) [a-z ]+\))?)? (.*)", re.DOTALL)
_MOVED_FROM_ALERTS = (
    *("summary", "what", "why", "detail", "next_step"),
    *("incident", "chain", "cause", "orphaned", "reads", "told"),
)


def _finding(old: Row) -> Row:
    """Returns the finding with its `summary`, which was "problem: why", and its `detail` as today's fields."""
    problem, _, why = old["summary"].partition(": ")
    quote = " ".join(old.get("detail", "").split())
    kept = {name: value for name, value in old.items() if name not in ("summary", "detail")}
    return kept | {"problem": problem, "quote": quote} | _parts_of_why(why, quote)


def _parts_of_why(why: str, quote: str) -> Row:
    """Splits "intro: gist; reason" around the longest stretch of it that is from the quote."""
    starts = [0, *(colon.end() for colon in re.finditer(": ", why))]
    ends = [len(why), *(semicolon.start() for semicolon in re.finditer("; ", why))]
    for start, end in sorted(product(starts, ends), key=lambda span: span[0] - span[1]):
        gist = why[start:end]
        uncut = gist.removesuffix(CUT)
        if not uncut or uncut not in quote:
            continue
        if uncut != gist:
            gist = quote[quote.index(uncut) :]
        is_its_end = quote.rstrip(".").endswith(gist.rstrip("."))
        intro, reason = why[:start].removesuffix(": "), why[end:].removeprefix("; ")
        return {"intro": intro, "gist": gist, "reason": reason, "summary_suffices": is_its_end}
    return {"gist": "", "reason": why}


def _with_finding(old: Row) -> Row:
    return old | {"finding": _finding(old["finding"])}


def _cases(cases: Row) -> Row:
    return {name: _case(case) for name, case in cases.items()}


def _case(old: Row) -> Row:
    case = _with_finding(old)
    if found := (old.get("spell") or {}).get("found"):
        case["spell"] = old["spell"] | {"found": _finding(found)}
    return case


def _alert(old: Row) -> Row:
    alert = {name: value for name, value in old.items() if name not in _MOVED_FROM_ALERTS}
    summary = old.get("summary", "")
    if parts := _AFTER_THE_SUBJECT.fullmatch(summary.removeprefix(title(old["subject"]))):
        has_example, cases, summary = parts.groups()
        alert |= {"example": old["objects"][0] if has_example else "", "cases": int(cases or 1)}
    texts = {"summary": summary, "detail": old.get("detail", ""), "next_step": old.get("next_step", "")}
    finding = _finding(texts | {"since": old.get("since")})
    return alert | {"finding": finding, "is_sent": bool(old.get("told"))}


def _impact(old: Row | None) -> Row | None:
    if old is None:
        return None
    lost, size = old["weight"]
    return {"lost": lost, "size": size, "stored_words": old["text"]}


def _key_of_alert(alert: Row) -> str:
    return alert_key(alert["name"], alert["subject"], alert.get("hint", False))


def _began(alert: Row) -> float:
    began: float = alert.get("since") or alert["opened"]
    return began


# Causes.

_BASES = {
    "": Basis.ALERT,
    "was deleted": Basis.DELETED,
    "is scaled to zero": Basis.SCALED_TO_ZERO,
    "is where several workloads fail": Basis.SHARED_NODE,
    "breaks the workloads that run it": Basis.SHARED_IMAGE,
    "has several failing nodes": Basis.SHARED_TRAIT,
    "seems to bring down the nodes that it runs on": Basis.SHARED_WORKLOAD,
    "has many operators failing at once": Basis.MANY_OPERATORS,
}
_TRAIT = re.compile(r"The failing nodes share the (?:kubelet's (message):|(node group|image|kernel|kubelet)) (.*)")


def _root_alerts(members: list[Row]) -> dict[Key, Row]:
    """Returns the first of an incident's alerts on each subject that is its own root."""
    roots = sorted((alert for alert in members if not alert.get("chain")), key=_began, reverse=True)
    return {alert["subject"]: alert for alert in roots}


def _diagnosis(alert: Row, root_alerts: Mapping[Key, Row]) -> Row:
    chain = alert.get("chain", [])
    cause = _cause(alert["cause"]) if alert.get("cause") else _cause_from_chain(alert, chain, root_alerts)
    return {"diagnosis": {"chain": chain, "cause": cause}, "orphaned": alert.get("orphaned")}


def _cause(old: Row) -> Row:
    cause: Row = {name: old[name] for name in ("id", "began", "path") if name in old}
    if trait := _TRAIT.fullmatch(old.get("why", "")):
        cause["trait"] = {"type": TraitType(trait[1] or trait[2]), "value": trait[3]}
    return cause | {"basis": _BASES.get(old.get("what", ""), Basis.NAMED)}


def _cause_from_chain(alert: Row, chain: list[Row], root_alerts: Mapping[Key, Row]) -> Row:
    """Returns the cause of an alert of 0.1.0, which stored only the objects on the way to its root."""
    if not chain:
        return {"id": _key_of_alert(alert), "began": _began(alert)}
    root = chain[-1]["key"]
    if root not in root_alerts:
        return {"id": root, "began": _began(alert), "basis": Basis.UNKNOWN}
    key = _key_of_alert(root_alerts[root])
    return {"id": key, "began": _began(root_alerts[root]), "path": [key]}


# Incidents.


def _incident(id: str, old: Row, root_alerts: Mapping[Key, Row]) -> Row:
    incident = {name: value for name, value in old.items() if name not in ("text", "speaker")}
    if "causes" not in old:  # 0.1.0
        root_alert = root_alerts.get(old["root"])
        incident["causes"] = [_key_of_alert(root_alert) if root_alert else old["root"]]
    return incident | {
        "key": id,
        "id": id,
        "is_reviewed": "text" in old,
        "alertname": old.get("text", {}).get("alertname", ""),
        "primary_alert": old.get("speaker", ""),
        "impact": _impact(old.get("impact")),
        "changes": list(map(_change_row, old.get("changes", ()))),
        "blamed": len(old.get("changes", ())),  # as people have been told
    }


def _change_row(change: Row) -> Row:
    subject = change["subject"]
    kind = ".".join(filter(None, (subject["kind"], subject.get("group"))))
    key = key_of(kind, "" if kind == "Namespace" else subject["namespace"], subject["name"])
    return {name: change[name] for name in ("time", "type", "field", "old", "new", "writer")} | {"key": key}


def _root_text(old: Row) -> Row:
    return {name: value for name, value in old.items() if name != "alertname"}


def _told(incident: Row) -> Row:
    """Gives an incident of 0.1.0 a chain. Its first line of evidence starts with the name of the root's alert."""
    if incident.get("chain"):
        return incident
    alertname = "".join(incident["evidence"][:1]).partition(":")[0]
    return incident | {"chain": [{"subject": incident["root"], "link": "", "trouble": alertname}]}


# The one conversion that must wait for the stream.


def alerts_gaining_a_group(
    changed: Iterable[str], alerts: Mapping[str, AlertState], cases: Cases
) -> Iterator[tuple[AlertState, Key]]:
    """Yields each sent alert whose subject is now known with its API group, and that subject.

    0.1.0 stored no group for a custom resource, and only its next observation tells which it has.
    """
    for key in sorted(changed):
        name, subject, _ = parse_alert_key(key)
        if "." not in kind_of(subject) or key in alerts or key not in cases.members:
            continue
        named = subject_of(subject)
        earlier = alerts.get(alert_key(name, key_of(named.kind, named.namespace, named.name)))
        if earlier is not None and earlier.is_sent and earlier.key not in cases.members:
            yield earlier, subject
