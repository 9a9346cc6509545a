"""Small pieces of the sentences in alerts."""

import re
import shlex
from collections.abc import Iterable
from datetime import UTC, datetime

from detector.config.values import Duration


def moment(time: float) -> str:
    return datetime.fromtimestamp(min(max(time, 0), 2**33), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def lasting(seconds: float) -> str:
    return str(Duration(round(seconds) if seconds < 600 else round(seconds / 60) * 60))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def listed(names: Iterable[str], most: int = 3) -> str:
    names = list(names)
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest} more" if rest > 0 else "")


def brief(text: str, most: int = 200) -> str:
    """One line of at most this length."""
    line = " ".join(text.split())
    return line if len(line) <= most else line[: most - 3] + "..."


def because(summary: str, why: str) -> str:
    return f"{summary}: {brief(why).rstrip('.')}" if why.strip() else summary


def kubectl(*arguments: str, namespace: str = "", program: str = "kubectl") -> str:
    """A command that is safe to paste, whatever the cluster calls its objects."""
    scope = ("-n", namespace) if namespace else ()
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", shlex.join((program, *scope, *arguments)))
