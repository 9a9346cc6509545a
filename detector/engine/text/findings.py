"""Words what a rule or a learner has found."""

import re

from detector.engine.base import words
from detector.engine.base.findings import Finding

_LONGEST_SUMMARY = 1000
_LONGEST_DETAIL = 4000  # an operator's message can have its cause on the twentieth line
_QUOTED_START = 40  # of a reason, by which it is known again in the cluster's full message


def summary(who: str, finding: Finding) -> str:
    """Returns what is wrong with `who`, and why in short."""
    return words.brief(f"{who} {finding.summary}", _LONGEST_SUMMARY)


def problem(who: str, finding: Finding) -> str:
    """Returns what is wrong with `who`, without the reason."""
    return words.brief(f"{who} {finding.summary.partition(': ')[0]}", _LONGEST_SUMMARY)


def reason(finding: Finding, *, in_full: bool = False) -> str:
    """Returns why, in sentences. The summary quotes a part of the cluster's message, and nothing is said twice."""
    why = words.brief(finding.summary.partition(": ")[2], _LONGEST_SUMMARY)
    detail = words.brief(finding.detail, _LONGEST_DETAIL)
    quoted = why.removesuffix(" ...")
    if quoted and quoted[:_QUOTED_START] in detail and quoted[-_QUOTED_START:] in detail:
        # Errors are wrapped from the left, so one's last part is its gist. A first part may leave the cause out.
        is_gist = detail.rstrip(".").endswith(why)
        why, detail = (why, "") if is_gist and not in_full else ("", detail)
    elif detail.rstrip(".").lower() in why.lower() or (not in_full and _rewords(why, detail)):
        detail = ""
    elif len(why) > _QUOTED_START and detail.rstrip(".").endswith(why[-_QUOTED_START:]):
        why = ""  # our words only lead up to the end of the message
    return " ".join(words.sentence(_capitalised(text)) for text in (why, detail) if text)


def _rewords(why: str, detail: str) -> bool:
    """Whether most words of the reason are from the detail, or the detail has none that the reason lacks."""
    own, theirs = (set(re.findall(r"\w+", text.lower())) for text in (why, detail))
    return 2 * len(own & theirs) > len(own) or theirs <= own


def _capitalised(text: str) -> str:
    """Unless it begins with a name, whose spelling matters."""
    first = text.split(" ", 1)[0]
    return text[0].upper() + text[1:] if first.isalpha() and first.islower() else text
