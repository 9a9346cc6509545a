"""The report as one self-contained page.

Text from a cluster is escaped by the template. Should that ever fail, the content security policy still lets only
our own script and style run, and lets nothing be loaded.
"""

import base64
import functools
import hashlib
from importlib import resources

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

from detector.reports import wording
from detector.reports.report import Case, Report
from detector.reports.timeline import Timeline
from detector.reports.untrusted import safe


def render(report: Report, *, live: bool = False) -> str:
    """A `live` page is one that is served: it refreshes itself, and links to `runbooks/NAME.md` beside it."""
    cases = report.cases()
    namespaces = {alert.labels.get("namespace", "") for alert in (*report.alerts, *report.pending)}
    namespaces.update(name for incident in report.incidents for name in incident.namespaces)
    namespaces.update(change.subject.namespace for cluster in report.clusters for change in cluster.timeline)
    runbooks = sorted({name for case in cases if (name := _shipped_runbook(case))})
    return _template().render(
        report=report,
        cases=cases,
        timeline=Timeline(report),
        namespaces=sorted(namespaces - {""}),
        runbooks={} if live else {name: _runbooks()[name] for name in runbooks},
        runbook_link=functools.partial(_runbook_link, live=live),
        wording=wording,
        live=live,
        policy=content_security_policy(live=live),
        style=Markup(_asset("page.css")),
        script=Markup(_asset("page.js")),
    )


def content_security_policy(*, live: bool) -> str:
    """The page carries this itself. A server that also sends a policy must allow no less."""

    def pinned(name: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(_asset(name).encode()).digest()).decode()}'"

    policy = f"default-src 'none'; style-src {pinned('page.css')}; script-src {pinned('page.js')}; img-src data:"
    return f"{policy}; base-uri 'none'; form-action 'none'" + ("; connect-src 'self'" if live else "")


def _runbook_link(case: Case, *, live: bool) -> str:
    if name := _shipped_runbook(case):
        return f"runbooks/{name}" if live else f"#{name}"
    url = case.incident.runbook_url
    return url if url.startswith(("https://", "http://")) else ""


def _shipped_runbook(case: Case) -> str | None:
    """A path on this machine is of no use to whoever opens the page."""
    url = case.incident.runbook_url
    name = url.rpartition("/")[2]
    return name if url.startswith("file:") and name in _runbooks() else None


@functools.cache
def _runbooks() -> dict[str, str]:
    pages = (resources.files("detector") / "runbooks").iterdir()
    return {page.name: page.read_text(encoding="utf-8") for page in pages if page.name.endswith(".md")}


@functools.cache
def _asset(name: str) -> str:
    return (resources.files("detector.reports") / name).read_text(encoding="utf-8")


@functools.cache
def _template() -> Template:
    def readable(value: object) -> object:
        return safe(value) if isinstance(value, str) and not isinstance(value, Markup) else value

    environment = Environment(
        autoescape=True, finalize=readable, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(_asset("page.html"))
