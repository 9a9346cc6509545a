"""Draws the incident view, served or saved, and the pages that it links to. Each is one self-contained document.

Text from a cluster is escaped by the templates. Should that ever fail, the content security policy still lets only
our own script and style run, and lets nothing be loaded.
"""

import base64
import functools
import hashlib
from collections.abc import Mapping
from importlib import resources
from typing import NamedTuple
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from detector.config.rules import SEVERITIES
from detector.config.values import DAY
from detector.engine.base.words import counted, in_context, listed, quoting_in_context
from detector.engine.explanation.model import ExplainResponse
from detector.engine.output import STATES, Subject
from detector.reports import affected, certainty, explanation, silences, wording
from detector.reports.page import filters, placeholders, runbooks
from detector.reports.page.plot import Drawing, without_advice
from detector.reports.page.timeline import Axis, LaneGroup
from detector.reports.page.view import IncidentView, whole_view
from detector.reports.report import Report, ids_of, plot_key
from detector.reports.untrusted import safe


def render(report: Report) -> str:
    """Returns a page to save.

    It has every incident and the runbooks that they need, and asks no server for anything.
    """
    view = whole_view(report)
    urls = {alert.annotations.get("runbook_url", "") for card in view.cards for alert in card.alerts}
    urls.update(card.incident.runbook_url for card in view.cards)
    embedded = sorted({name for url in urls if (name := runbooks.shipped_name(url))})
    assets = _assets("copy.js", "place.js", "navigation.js", "saved.js")
    return _incidents(report, view, live=False, assets=assets, embedded_runbooks=embedded, version="")


def render_live(report: Report, view: IncidentView) -> str:
    """Returns a page to serve: it refreshes itself, and links to `runbooks/NAME.md` and `explain` beside it."""
    assets = _assets("copy.js", "place.js", "navigation.js", "live.js")
    return _incidents(report, view, live=True, assets=assets, embedded_runbooks=(), version=view.version())


def render_runbook(name: str, use: runbooks.Use) -> str:
    return _environment().get_template("runbook.html").render(name=name, use=use, assets=_assets("copy.js"))


def render_question(query: Mapping[str, str], problem: str) -> str:
    """Returns the form for `explain`, filled in from the query. `problem` is what is wrong with its object."""
    fields = {name: query.get(name, "") for name in ("object", "namespace", "cluster")}
    return _environment().get_template("question.html").render(problem=problem, assets=_assets(), **fields)


def render_explanation(answer: ExplainResponse) -> str:
    when = functools.partial(wording.clock, form="%b %d %H:%M")
    template = _environment().get_template("explanation.html")
    return template.render(answer=answer, report=explanation, when=when, assets=_assets("copy.js"))


def _incidents(report: Report, view: IncidentView, **context: object) -> str:
    as_of = {cluster.name: cluster.as_of for cluster in report.clusters}

    def axis_for(group: LaneGroup) -> Axis:
        incident = group.card.incident
        return Axis(group.start, incident.closed or as_of[incident.cluster])

    when = functools.partial(_when, report.as_of)
    template = _environment().get_template("incidents.html")
    return template.render(report=report, view=view, as_of=as_of, when=when, axis_for=axis_for, **context)


def _when(now: float, time: float) -> str:
    """Formats a time, without the date if that is today's."""
    return wording.clock(time, "%H:%M:%S" if time // DAY == now // DAY else "%b %d %H:%M:%S")


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 10 else f"{value:.2g}"


def _explain_link(cluster: str, subject: Subject) -> str:
    kind = f"{subject.kind}.{subject.group}" if subject.group else subject.kind
    query = {"object": f"{kind}/{subject.name}", "namespace": subject.namespace, "cluster": cluster}
    return f"explain?{urlencode({name: value for name, value in query.items() if value}, safe='/', errors='replace')}"


class _Assets(NamedTuple):
    style: Markup
    script: Markup
    policy: str


@functools.cache
def _assets(*scripts: str) -> _Assets:
    folder = resources.files("detector.reports.page") / "templates"
    style = (folder / "page.css").read_text(encoding="utf-8")
    script = "\n".join(('"use strict";', *((folder / name).read_text(encoding="utf-8") for name in scripts)))
    policy = (
        f"default-src 'none'; style-src {_pinned(style)}; script-src {_pinned(script)}; img-src data:; "
        "base-uri 'none'; form-action 'self'; connect-src 'self'"
    )
    return _Assets(Markup(style), Markup(script), policy)


def _pinned(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


@functools.cache
def _environment() -> Environment:
    def readable(value: object) -> object:
        return safe(value) if isinstance(value, str) and not isinstance(value, Markup) else value

    environment = Environment(
        loader=PackageLoader("detector.reports.page"),
        autoescape=True,
        finalize=readable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(
        Axis=Axis,
        Drawing=Drawing,
        Filters=filters.Filters,
        Subject=Subject,
        SEVERITIES=SEVERITIES,
        STATES=STATES,
        affected=affected,
        alert_text=filters.alert_text,
        certainty=certainty,
        clock=wording.clock,
        counted=counted,
        description_of=filters.description_of,
        explain_link=_explain_link,
        figure=_figure,
        ids_of=ids_of,
        incident_text=filters.incident_text,
        listed=listed,
        placeholders=placeholders,
        plot_key=plot_key,
        without_advice=without_advice,
        in_context=in_context,
        quoting_in_context=quoting_in_context,
        runbooks=runbooks,
        silences=silences,
        span=wording.span,
        subject_text=filters.subject_text,
        title=wording.title,
    )
    return environment
