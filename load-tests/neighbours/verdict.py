"""Judges what the pager heard against the faults that were planted.

A page is an incident's first notification, or its first after it had resolved. Those that follow only update it.
"""

import json
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from neighbours.api import Manifest


def _seconds(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()


def _title(labels: dict[str, str]) -> str:
    """Returns the object's name as an alert's `root` annotation writes it."""
    path = "/".join(labels[key] for key in ("namespace", "name") if labels.get(key))
    return f"{labels.get('kind', '')} {path}".strip()


@dataclass
class Page:
    time: str
    root: str  # as the first notification gave it
    alerts: list[dict[str, str]]  # the labels of those in any of its notifications

    def __str__(self) -> str:
        alerts = ", ".join(sorted({f"{labels['alertname']} {_title(labels)}" for labels in self.alerts}))
        return f"{self.time} root {self.root}: {alerts}"


def pages_in(notifications: list[Manifest]) -> list[Page]:
    pages: list[Page] = []
    open_pages: dict[str, Page] = {}
    for notification in notifications:
        group = notification["groupKey"]
        firing = [alert for alert in notification["alerts"] if alert["status"] == "firing"]
        if not firing:
            open_pages.pop(group, None)
            continue
        if group not in open_pages:
            open_pages[group] = Page(notification["time"], firing[0]["annotations"].get("root", "none"), [])
            pages.append(open_pages[group])
        open_pages[group].alerts += [alert["labels"] for alert in firing]
    return pages


def _is_affected(labels: dict[str, str], fault: Manifest) -> bool:
    if _title(labels) in map(_title, fault["root"]):
        return True
    return any(labels.get("namespace") == scope["namespace"] for scope in fault["affects"])


def _tells_of(page: Page, fault: Manifest) -> bool:
    if not _seconds(fault["start"]) <= _seconds(page.time) <= _seconds(fault["end"]):
        return False
    return any(_is_affected(labels, fault) for labels in page.alerts)


def _shortfall(fault: Manifest, pages: list[Page]) -> str | None:
    if len(pages) != 1:
        return f"{len(pages)} pages"
    [page] = pages
    if page.root not in map(_title, fault["root"]):
        return "wrong cause"
    if not all(_is_affected(labels, fault) for labels in page.alerts):
        return "its page takes in what it did not cause"
    if _seconds(page.time) > _seconds(fault["start"]) + fault["within_s"]:
        return "late"
    return None


def judge(pages: list[Page], faults: list[Manifest]) -> tuple[bool, list[str]]:
    """Returns whether each fault paged once with its cause and nothing else paged, and the lines that show it."""
    lines, right = [], 0
    for fault in faults:
        own = [page for page in pages if _tells_of(page, fault)]
        shortfall = _shortfall(fault, own)
        right += shortfall is None
        lines.append(f"{shortfall or 'ok'}: {fault['fault']}")
        lines += [f"    after {_seconds(page.time) - _seconds(fault['start']):.0f} s, {page}" for page in own]
    false = [page for page in pages if not any(_tells_of(page, fault) for fault in faults)]
    lines += [f"false page: {page}" for page in false]
    lines.append(f"{right} of {len(faults)} faults paged once with their cause; {len(false)} false pages")
    return 0 < right == len(faults) and not false, lines


def judge_folder(folder: Path, name: str) -> tuple[bool, list[str]]:
    """Judges the pages that the detector of this name has sent so far."""
    notifications = map(json.loads, (folder / "notifications.jsonl").read_text().splitlines())
    own = [each for each in notifications if each["groupLabels"].get("cluster") == name]
    return judge(pages_in(own), json.loads((folder / "faults.json").read_text()))
