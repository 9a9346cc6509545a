"""Structured logs on standard error. Fields go in `extra`; cluster text never reaches a terminal unescaped."""

import json
import logging
import os
import sys
from datetime import UTC, datetime

from detector.text import escaped

_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "asctime", "taskName"}
# These log every retry, and at debug level whole requests with their credentials.
_LIBRARIES = ("aiohttp", "aiokafka", "asyncio", "kubernetes_asyncio")


def _fields(record: logging.LogRecord) -> dict[str, object]:
    return {key: value for key, value in vars(record).items() if key not in _BUILT_IN}


class ProblemLog:
    """Logs a problem when it begins or changes, and not each time that a retry meets it again."""

    def __init__(self, log: logging.Logger, message: str, level: int = logging.ERROR, **fields: object) -> None:
        self._log = log
        self._message = message
        self._level = level
        self._fields = fields
        self.reason = ""  # of the problem that stands, if one does

    def report(self, reason: str) -> None:
        if reason != self.reason:
            self._log.log(self._level, self._message, extra={**self._fields, "reason": reason})
        self.reason = reason

    def clear(self, message: str = "") -> None:
        """Ends the problem, and logs `message` if there was one."""
        if self.reason and message:
            self._log.info(message, extra=self._fields)
        self.reason = ""


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **_fields(record),
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = "".join(f" {key}={json.dumps(value, default=str)}" for key, value in _fields(record).items())
        lines = [f"{self.formatTime(record, '%H:%M:%S')} {record.levelname.lower():7} {record.getMessage()}{fields}"]
        if record.exc_info:
            lines += self.formatException(record.exc_info).splitlines()
        return "\n".join(map(escaped, lines))


def shares_standard_output() -> bool:
    """Whether logs go where printed alerts do, as on a terminal or after `2>&1`."""
    return os.path.sameopenfile(1, 2)


def configure(level: str, style: str) -> None:
    """Sets up logging. `style` is `json`, `text`, or `auto` for text on a terminal and JSON elsewhere."""
    as_text = style == "text" or (style == "auto" and sys.stderr.isatty())
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Text() if as_text else _Json())
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    for library in _LIBRARIES:
        logging.getLogger(library).setLevel(logging.WARNING)
    # Its retries are reported once, in plain words, by the transport.
    logging.getLogger("aiokafka").setLevel(logging.WARNING if level == "debug" else logging.CRITICAL)
