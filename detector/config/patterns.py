"""Users' regular expressions. They are written in the syntax of `re`, and run by `regex`, which can be interrupted."""

import re
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Self

from detector.config.values import Scalar

if TYPE_CHECKING:
    import regex

# An escape, a set, or a brace that starts no count.
_TOKEN = re.compile(r"\\N\{[^}]*\}|\\.|(?P<set>\[\^?\]?(?:\\.|[^]\\])*\])|(?P<brace>\{(?!\d+\}|\d*,\d*\}))", re.DOTALL)
_LEADING_WILDCARD = re.compile(r"\A\.\*\??(?![+?])")

# In seconds of processor time, for each rule.
_LONGEST_MATCH = 0.5  # judging waits for a match, and should not be seen to
_SHORTEST_MATCH = 0.0005  # a hundred times what an ordinary match takes, so those still work once the budget is spent
_BUDGET = 2.0  # a few slow messages in a row are no reason to cut a rule short
_REFILL = 0.05  # for each second of the stream: a twentieth of a processor


def _with_the_meaning_of_re(pattern: str) -> str:
    """Escapes what is plain text to `re` and syntax to `regex`: `{e}` (a fuzzy match) and `[:alpha:]` in a set."""

    def escaped(token: re.Match[str]) -> str:
        if token["brace"]:
            return r"\{"
        if token["set"]:
            return "[" + token["set"][1:].replace("[:", r"[\:")
        return token[0]

    return _TOKEN.sub(escaped, pattern)


class Pattern(Scalar, str):
    """A user's regular expression. A match raises TimeoutError after `timeout` seconds of processor time."""

    _whole: "regex.Pattern[str]"
    _anywhere: "regex.Pattern[str]"

    @classmethod
    def parse(cls, value: object) -> Self:
        import regex  # it takes over 1 MiB, and most configurations have no pattern

        pattern = cls(str(value))
        source = _with_the_meaning_of_re(pattern)
        try:
            re.compile(pattern)
            pattern._whole = regex.compile(source, regex.VERSION0)
            # A search starts everywhere already, so this wildcard only multiplies its cost by the text's length.
            pattern._anywhere = regex.compile(_LEADING_WILDCARD.sub("", source), regex.VERSION0)
        except (re.error, regex.error, OverflowError) as error:
            raise ValueError(f"expected a regular expression ({error})") from None
        return pattern

    def matches(self, text: str, timeout: float) -> bool:
        return self._whole.fullmatch(text, timeout=timeout) is not None

    def occurs_in(self, text: str, timeout: float) -> bool:
        return self._anywhere.search(text, timeout=timeout) is not None


class Budget:
    """The processor time that one rule's patterns may take. `now` is the stream's time, which refills it."""

    def __init__(self) -> None:
        self._left, self._refilled = _BUDGET, 0.0

    def run(self, match: Callable[[str, float], bool], text: str, now: float) -> bool:
        self._left = min(_BUDGET, self._left + _REFILL * max(0.0, now - self._refilled))
        self._refilled = now
        started = time.thread_time()
        try:
            return match(text, min(_LONGEST_MATCH, max(_SHORTEST_MATCH, self._left)))
        finally:
            self._left = max(0.0, self._left - (time.thread_time() - started))
