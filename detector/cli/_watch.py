"""`detector incidents --watch`, after its first answer."""

import asyncio
from collections.abc import Iterable

import click
import msgspec

from detector.cli._asking import Asking
from detector.errors import DetectorError
from detector.query import documents
from detector.query.text import incidents, layout
from detector.query.watching import News, Watch
from detector.reports import terminal
from detector.reports.untrusted import safe


async def follow(asking: Asking, watch: Watch, interval: float) -> None:
    """Prints what is new until it is interrupted, or its one incident ends. It outlasts a detector that restarts."""
    if asking.as_json:
        _print(asking, watch, (News("new", case) for case in watch.cases))
    elif not watch.is_over:
        click.echo()
    doubts, is_cut_off = layout.doubts(watch.coverage), False
    while not watch.is_over:
        await asyncio.sleep(interval)
        try:
            async with asking.source(()) as source:
                while not watch.is_over:
                    news = await watch.news(source)
                    if is_cut_off:
                        _remark("The detector answers again.")
                    earlier, doubts, is_cut_off = doubts, layout.doubts(watch.coverage), False
                    for caption, line in (doubt for doubt in doubts if doubt not in earlier):
                        _remark(f"{caption}: {line}")
                    _print(asking, watch, news)
                    await asyncio.sleep(0 if watch.is_over else interval)
        except DetectorError as error:
            if not is_cut_off:
                _remark(f"No news until the detector answers again: {error}")
            is_cut_off = True


def _print(asking: Asking, watch: Watch, news: Iterable[News]) -> None:
    for turn, case in news:
        if asking.as_json:
            click.echo(msgspec.json.encode({"type": turn, "incident": documents.case_document(case)}))
        else:
            terminal.show(incidents.news(turn, case, watch.coverage))


def _remark(line: str) -> None:
    click.echo(safe(line), err=True)
