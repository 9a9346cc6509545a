"""Rewrites the tables in docs/alerts.md from the catalogue: python scripts/alert_tables.py"""

import re
from pathlib import Path

from detector.config.values import Duration
from detector.engine.catalogue import ALERT_TYPES

PAGE = Path(__file__).parents[1] / "docs" / "alerts.md"


def _with_settings(row, text):
    durations = {name: Duration(value) for name in ("after", "window") if (value := getattr(row, name)) is not None}
    settings = {name: f"{value} (`{name}`)" for name, value in {**durations, "count": row.count}.items()}
    return text.format(**settings)


def _link(row):
    return f"[{row.name}](../detector/runbooks/{row.name}.md)"


def _table(headings, rows):
    return [f"| {' | '.join(headings)} |", "|---" * len(headings) + "|", *(f"| {' | '.join(row)} |" for row in rows)]


def page():
    rows = sorted(ALERT_TYPES.values(), key=lambda row: (row.learned, row.name))
    alerts = [(_link(row), _with_settings(row, row.fires), _with_settings(row, row.quiet)) for row in rows if row.fires]
    hints = [(_link(row), row.hint) for row in rows if row.hint]
    stock = [(row.name, row.stock.get("kubernetes", ""), row.stock.get("openshift", "")) for row in rows if row.stock]
    text = PAGE.read_text()
    for table in (
        _table(("Alert", "Fires when", "Stays quiet for"), alerts),
        _table(("Hint", "Is given when"), hints),
        _table(("Ours", "`kubernetes`", "`openshift`"), stock),
    ):
        text = re.sub(rf"{re.escape(table[0])}\n(?:\|.*\n)*", lambda _, table=table: "\n".join(table) + "\n", text)
    return text


if __name__ == "__main__":
    PAGE.write_text(page())
