"""Small pieces of the sentences in alerts."""

import re
import shlex
from collections.abc import Iterable
from datetime import UTC, datetime

from detector.config.values import DAY, HOUR, MINUTE, Duration
from detector.observations.facts import LATEST_TIME

# The options that our own commands use. None of them chooses a server, credentials or a file.
_OUR_OPTIONS = re.compile(
    r"-[Acnlo]|--(all-containers|field-selector|ignore-errors|previous|raw|show-labels|watch=false)"
    r"|--(for|replicas|sort-by|tail|to-revision|types)=[\w./-]+|--overwrite"
)
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_LONGEST_ARGUMENT = 600
CUT = " ..."  # ends what `brief` has shortened
_CONTEXT_FLAGS = {"kubectl": "--context", "oc": "--context", "helm": "--kube-context"}
# Either an argument as `shlex` quotes it, which is passed over, or a program that is about to run with no context.
_QUOTED_OR_PROGRAM = re.compile(
    r"""'[^']*'|"'"|(?:^|(?<=&& )|(?<=\$\())(?P<program>kubectl|oc|helm) (?!--(?:kube-)?context=)"""
)


def moment(time: float) -> str:
    return datetime.fromtimestamp(min(max(time, 0), LATEST_TIME), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def clock(time: float, now: float | None = None) -> str:
    """Returns a time for a sentence: "07:31 UTC" on the same day as `now`, and else "26 Dec 2026 07:31 UTC"."""
    is_today = now is not None and time // DAY == now // DAY
    when = datetime.fromtimestamp(min(max(time, 0), LATEST_TIME), UTC)
    return f"{when:%H:%M} UTC" if is_today else f"{when.day} {when:%b %Y %H:%M} UTC"


def span(seconds: float) -> str:
    """Returns how long something took, roughly. `lasting` is for a setting, and is exact."""
    seconds = max(0.0, seconds)
    if seconds < MINUTE:
        return f"{seconds:.0f} s"
    if seconds < 2 * HOUR:
        return f"{seconds / MINUTE:.0f} min"
    return f"{seconds / HOUR:.0f} h" if seconds < 2 * DAY else f"{seconds / DAY:.0f} days"


def lasting(seconds: float) -> str:
    return str(Duration(round(seconds) if seconds < 600 else round(seconds / 60) * 60))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def listed(names: Iterable[str], most: int = 3) -> str:
    names = list(names)
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest} more" if rest > 0 else "")


def enumerated(names: Iterable[str], most: int) -> str:
    """Returns "a, b and c" or "a, b and 4 more". "And 1 more" would take as much room as the name."""
    names = list(names)
    if len(names) > most + 1:
        return listed(names, most)
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def brief(text: str, most: int = 200) -> str:
    """Returns one line of at most this length. It is cut between words, unless one word fills most of it."""
    line = " ".join(text[: 4 * most + 1000].split())
    if len(line) <= most:
        return line
    room = line[: most - len(CUT) + 1]
    whole_words = room.rpartition(" ")[0]
    return f"{whole_words.rstrip(',;:')}{CUT}" if len(whole_words) >= most // 4 else f"{room[:-1]}{CUT}"


def sentence(text: str) -> str:
    """Returns the text with a full stop. The first letter is left alone, as it may be part of a name."""
    text = text.strip().rstrip(",;:")
    return text if not text or text.endswith((".", "!", "?")) else f"{text}."


def clauses(*parts: str) -> str:
    """Joins the parts that are not empty with semicolons."""
    return "; ".join(filter(None, parts))


def because(statement: str, why: str) -> str:
    """Returns the statement with a short reason after a colon, for text that is no finding's."""
    why = brief(why.strip().rstrip("."))
    return f"{statement}: {why}" if why else statement


def kubectl(*arguments: str, namespace: str = "", program: str = "kubectl") -> str:
    """Returns a command that is safe to paste, whatever the cluster calls its objects."""
    scope = ("-n", namespace) if namespace else ()
    return _UNPRINTABLE.sub("?", shlex.join((program, *map(_harmless, (*scope, *arguments)))))


def _harmless(argument: str) -> str:
    """Returns the argument so that it cannot be taken for an option, and cut to length.

    An Event can be about any name at all. No real object has one that starts with a dash, or is this long.
    """
    if argument.startswith("-") and not _OUR_OPTIONS.fullmatch(argument):
        argument = f"?{argument[1:]}"
    return argument[:_LONGEST_ARGUMENT]


def in_context(command: str, context: str) -> str:
    """Names the context in each program of a command, so that it cannot act on whichever cluster a terminal is on.

    >>> in_context("kubectl -n shop get pods", "prod-eu")
    'kubectl --context=prod-eu -n shop get pods'
    """

    def with_flag(found: re.Match[str]) -> str:
        program = found["program"]
        return f"{program} {_CONTEXT_FLAGS[program]}={shlex.quote(context)} " if program else found[0]

    return _QUOTED_OR_PROGRAM.sub(with_flag, command) if context else command


def quoting_in_context(text: str, context: str) -> str:
    """Names the context in each command that a sentence quotes between backticks."""
    return re.sub(r"`([^`]+)`", lambda quoted: f"`{in_context(quoted[1], context)}`", text) if context else text
