"""The runbooks that ship with the package, drawn with an incident's own names, and where a link to one should lead."""

import functools
import re
from collections.abc import Iterable, Mapping
from importlib import resources
from typing import NamedTuple
from urllib.parse import urlencode

from markdown_it import MarkdownIt
from markupsafe import Markup

from detector.engine.base.keys import subject_key
from detector.engine.output import Alert, Subject
from detector.reports.page import placeholders
from detector.reports.report import Report, ids_of

_COMMAND = Markup(
    '<div class="command"><code>{}</code>'
    '<button type="button" class="copy" aria-label="Copy this command">Copy</button></div>'
)
_COMMANDS = Markup('<div class="commands">{}<p class="aside">Replace what is <mark>marked</mark> first.</p></div>')


class Use(NamedTuple):
    """The incident for which a runbook is read."""

    incident: str = ""
    title: str = ""
    names: Mapping[str, str] = {}  # for its placeholders


@functools.cache
def shipped() -> dict[str, str]:
    """Returns each runbook's Markdown, by the name of its file."""
    pages = (resources.files("detector") / "runbooks").iterdir()
    return {page.name: page.read_text(encoding="utf-8") for page in pages if page.name.endswith(".md")}


def shipped_name(url: str, view: str = "") -> str | None:
    """Returns the file name of the shipped runbook that an alert's link means, if any.

    With no base URL set, the link is a command that prints it. A stored alert may have a `file:` address. `view`
    is the address of the incident view, under which the detector serves them itself.
    """
    found = re.fullmatch(rf"(?:detector runbook |file:.*/|{re.escape(view)}/runbooks/)(\w+)(?:\.md)?", url)
    return f"{found[1]}.md" if found and f"{found[1]}.md" in shipped() else None


def can_be_followed(url: str) -> bool:
    return shipped_name(url) is not None or url.startswith(("https://", "http://"))


def link(url: str, incident: str, subject: Subject | None, *, view: str, live: bool) -> str:
    """Returns where the page's link to a runbook leads.

    A runbook that a detector serves is linked beside the page, by whichever address the reader has reached that.
    """
    name = shipped_name(url, view if live else "")
    if name is None:
        return url
    if not live:
        return f"#{name}"
    query = {"incident": incident} | ({"object": subject_key(subject)} if subject else {})
    return f"runbooks/{name}?{urlencode(query, safe='/', errors='replace')}"


def alert_for(url: str, alerts: Iterable[Alert]) -> Alert | None:
    """Returns the first of the alerts that has this runbook."""
    return next((alert for alert in alerts if alert.annotations.get("runbook_url") == url), None)


def use_of(report: Report, name: str, incident: str, key: str) -> Use:
    """Returns what an incident adds to a runbook: the names of its alert on the object `key`, or else of another."""
    case = next((case for case in report.cases() if incident in ids_of(case.incident)), None)
    if case is None:
        return Use(incident)
    alerts = [alert for alert in case.alerts if _file_name(alert.annotations.get("runbook_url", "")) == name]
    alert = min(alerts, key=lambda alert: (subject_key(alert.subject) != key, not alert.root), default=None)
    context = next(cluster.context for cluster in report.clusters if cluster.name == case.incident.cluster)
    return Use(incident, case.incident.summary, placeholders.names_of(case.incident, alert, context) if alert else {})


def _file_name(url: str) -> str:
    return shipped_name(url) or url.rpartition("/")[2]


def as_html(name: str, names: Mapping[str, str], *, embedded: bool = False) -> Markup:
    """Renders a runbook, with `names` in place of its commands' placeholders.

    An `embedded` runbook is part of a saved page: it has no title of its own, and its headings rank lower.
    """
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    tokens = markdown.parse(shipped()[name])
    for token in tokens:
        if token.type == "fence" and token.info == "sh":
            token.type, token.content = "html_block", _commands(token.content.splitlines(), names)
    if embedded:
        del tokens[:3]  # the title's opening, text and closing
        for token in tokens:
            if token.type in ("heading_open", "heading_close"):
                token.tag = "h3"
    return Markup(markdown.renderer.render(tokens, markdown.options, {}))


def _commands(lines: Iterable[str], names: Mapping[str, str]) -> Markup:
    drawn = (Markup().join(_piece(piece, names) for piece in placeholders.pieces(line)) for line in lines)
    return _COMMANDS.format(Markup().join(map(_COMMAND.format, drawn)))


def _piece(piece: placeholders.Piece, names: Mapping[str, str]) -> str:
    if not piece.slot:
        return piece.text
    tag = "span" if piece.slot in placeholders.PROGRAMS else "var"
    style = "blank" if tag == "var" and piece.slot not in names else ""
    element = Markup('<{0} class="{1}" data-slot="{2.slot}" data-blank="{2.text}">{3}</{0}>')
    return element.format(tag, style, piece, names.get(piece.slot, piece.text))
