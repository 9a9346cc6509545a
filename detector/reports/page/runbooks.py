"""The runbooks that ship with the package, and where an alert's link to one should lead."""

import functools
import re
from importlib import resources

from markdown_it import MarkdownIt
from markupsafe import Markup


@functools.cache
def shipped() -> dict[str, str]:
    """Returns each runbook's Markdown, by the name of its file."""
    pages = (resources.files("detector") / "runbooks").iterdir()
    return {page.name: page.read_text(encoding="utf-8") for page in pages if page.name.endswith(".md")}


def shipped_name(url: str) -> str | None:
    """Returns the file name of the shipped runbook that an alert's link means, if any.

    With no base URL set, the link is a command that prints it. A stored alert may have a `file:` address.
    """
    found = re.fullmatch(r"(?:detector runbook |file:.*/)(\w+)(?:\.md)?", url)
    return f"{found[1]}.md" if found and f"{found[1]}.md" in shipped() else None


def link(url: str, *, live: bool) -> str:
    if name := shipped_name(url):
        return f"runbooks/{name}" if live else f"#{name}"
    return url if url.startswith(("https://", "http://")) else ""


def as_html(name: str, *, embedded: bool = False) -> Markup:
    """Renders a runbook.

    An `embedded` runbook is part of a saved page: it has no title of its own, and its headings rank lower.
    """
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    tokens = markdown.parse(shipped()[name])
    if embedded:
        del tokens[:3]  # the title's opening, text and closing
        for token in tokens:
            if token.type in ("heading_open", "heading_close"):
                token.tag = "h3"
    return Markup(markdown.renderer.render(tokens, markdown.options, {}))
