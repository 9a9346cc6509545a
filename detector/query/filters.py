"""What can be asked. A filter checks itself when it is made, and its fields are the parameters of the API."""

import difflib
import re
from collections.abc import Collection, Iterable
from typing import Any, Self

import msgspec
from msgspec import Struct

from detector.config.rules import SEVERITIES
from detector.config.values import Duration
from detector.engine.explanation.model import Question
from detector.engine.output import STATES
from detector.observations.kubernetes.lenient import moment_of
from detector.query.cursors import position_of
from detector.query.errors import BadParameter, quoted

USUAL_LIMIT = 100
HIGHEST_LIMIT = 1000  # so that one answer takes detection's thread for about a second at most
_LONGEST_TEXT = 600  # room for a kind with its group, a namespace and a name
_NAMESPACE = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")


class Filter(Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel"):
    cluster: str = ""  # empty for any, as with every other field

    @classmethod
    def from_query(cls, pairs: Iterable[tuple[str, str]], **fixed: str) -> Self:
        """Reads a URL's parameters. One that is empty counts as not given. `fixed` are fields from the URL's path."""
        fields = {field.encode_name: field for field in msgspec.structs.fields(cls) if field.name not in fixed}
        given: dict[str, Any] = dict(fixed)
        for name, text in pairs:
            if (field := fields.get(name)) is None:
                raise BadParameter(quoted(name).strip('"'), f"no such parameter; {_offer(name, fields)}")
            if not text:
                continue
            if isinstance(field.default, tuple):
                given[field.name] = (*given.get(field.name, ()), *text.split(","))
            elif field.name in given:
                raise BadParameter(name, "may be given only once")
            else:
                given[field.name] = _whole_number(name, text) if field.type is int else text
        return cls(**given)

    def query(self) -> dict[str, str]:
        """Returns the parameters that `from_query` would read as this filter."""
        given = msgspec.to_builtins(self).items()
        return {name: ",".join(value) if isinstance(value, tuple) else str(value) for name, value in given}

    def __post_init__(self) -> None:
        for name, text in self.query().items():
            if len(text) > _LONGEST_TEXT and name != "cursor":
                raise BadParameter(name, f"expected at most {_LONGEST_TEXT} characters")
            if not text.isprintable():
                raise BadParameter(name, f"expected printable text, got {quoted(text)}")


class OneIncident(Filter, frozen=True, kw_only=True):
    id: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(r"[0-9a-z]+", self.id):
            raise BadParameter("id", f'expected the id of an incident, such as "e61e544916", got {quoted(self.id)}')


class FleetCauses(Filter, frozen=True, kw_only=True):
    """What consumers ask each other, to learn where else a cause has fired."""

    ids: tuple[str, ...] = ()


class Scope(Filter, frozen=True, kw_only=True):
    """Where and when. A time is a date, or an age that counts back from the newest thing that has been observed."""

    namespace: str = ""
    since: str = ""
    until: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.namespace and not _NAMESPACE.fullmatch(self.namespace):
            raise BadParameter("namespace", f"expected the name of one namespace, got {quoted(self.namespace)}")
        since, until = self.span(now=0.0)
        are_comparable = (moment_of(self.since) is None) == (moment_of(self.until) is None)
        if since is not None and until is not None and are_comparable and since > until:
            raise BadParameter("until", f"{quoted(self.until)} is before the start, {quoted(self.since)}")

    def span(self, now: float) -> tuple[float | None, float | None]:
        return _moment("since", self.since, now), _moment("until", self.until, now)


class Paged(Scope, frozen=True, kw_only=True):
    limit: int = USUAL_LIMIT
    cursor: str = ""  # the `next` of the page before

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.limit <= HIGHEST_LIMIT:
            raise BadParameter("limit", f"expected a number from 1 to {HIGHEST_LIMIT}, got {self.limit}")
        position_of(self.cursor)


class IncidentFilter(Paged, frozen=True, kw_only=True):
    state: tuple[str, ...] = ()
    severity: tuple[str, ...] = ()
    q: str = ""  # words that must all occur, as in the incident view's search

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_choices("state", self.state, STATES)
        _check_choices("severity", self.severity, SEVERITIES[::-1])


class ChangeFilter(Paged, frozen=True, kw_only=True):
    object: str = ""  # KIND/NAME or KIND/NAMESPACE/NAME, as `explain` takes it

    def __post_init__(self) -> None:
        super().__post_init__()
        question = self.question()
        if question and self.namespace not in ("", question.namespace):
            raise BadParameter("object", f"{quoted(self.object)} is not in namespace {self.namespace}")

    def question(self) -> Question | None:
        try:
            return Question.parse(self.object, self.namespace) if self.object else None
        except ValueError:
            problem = f'expected KIND/NAME, such as "deployment/web", got {quoted(self.object)}'
            raise BadParameter("object", problem) from None


class ReviewFilter(Scope, frozen=True, kw_only=True):
    since: str = "7d"
    team_label: str = "team"  # the label of an alert that names its team; an alert without it counts for its namespace


def _moment(parameter: str, text: str, now: float) -> float | None:
    if not text:
        return None
    try:
        return moment_of(text) or now - Duration.parse(text)
    except ValueError:
        expected = 'an age of up to 365d, such as "2h", or a time such as "2026-03-01T12:00:00Z"'
        raise BadParameter(parameter, f"expected {expected}, got {quoted(text)}") from None


def _whole_number(parameter: str, text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise BadParameter(parameter, f"expected a number from 1 to {HIGHEST_LIMIT}, got {quoted(text)}")
    return int(text)


def _check_choices(parameter: str, given: Iterable[str], choices: Collection[str]) -> None:
    for each in given:
        if each not in choices:
            raise BadParameter(parameter, f"expected one of {', '.join(choices)}, got {quoted(each)}")


def _offer(name: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(name[:_LONGEST_TEXT], known, n=1)
    return f"did you mean {close[0]}?" if close else f"expected one of {', '.join(known)}"
