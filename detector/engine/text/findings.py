"""Words what a rule or a learner has found. The finding's fields say what each text is, so none is compared."""

from detector.engine.base import words
from detector.engine.base.findings import Finding

_LONGEST_SUMMARY = 1000
_LONGEST_GIST = 200
_LONGEST_SENTENCE = 4000  # an operator's message can have its cause on the twentieth line
_RECURS = {"": "", "itself": ", on and off but most of the time", "inherited": ", like those before it"}


def problem(who: str, finding: Finding) -> str:
    """Returns what is wrong with `who`, without the reason."""
    return words.brief(f"{who} {finding.problem}{_RECURS[finding.recurs]}", _LONGEST_SUMMARY)


def summary(who: str, finding: Finding) -> str:
    """Returns what is wrong with `who`, and why in short."""
    return words.brief(_introduced(problem(who, finding), why(finding)), _LONGEST_SUMMARY)


def reason(finding: Finding, *, in_full: bool = False) -> str:
    """Returns why, in sentences. With `in_full`, the whole quote and the remark are always there."""
    if finding.summary_suffices and not in_full and not _is_gist_cut(finding):
        return _sentences(why(finding))
    if not finding.quote or (finding.reason and _is_quoted_whole(finding)):
        return _sentences(why(finding), finding.remark)
    if finding.gist == "":
        return _sentences(finding.reason, _whole_quote(finding), finding.remark)
    return _sentences(_whole_quote(finding), finding.reason, finding.remark)


def beyond_summary(finding: Finding) -> str:
    """Returns what the summary leaves out, for a reader who is shown that too."""
    return _sentences("" if _is_quoted_whole(finding) else finding.quote, finding.remark)


def why(finding: Finding) -> str:
    """Returns the clauses that follow the colon of a summary: the gist of the quote, and then our reason."""
    quoted = "" if finding.gist == "" else _introduced(finding.intro, words.brief(_gist(finding), _LONGEST_GIST))
    return words.clauses(quoted, finding.reason.strip().rstrip("."))


def _gist(finding: Finding) -> str:
    return (finding.quote if finding.gist is None else finding.gist).strip().rstrip(".")


def _is_gist_cut(finding: Finding) -> bool:
    return len(" ".join(_gist(finding).split())) > _LONGEST_GIST


def _is_gist_all(finding: Finding) -> bool:
    """Whether the gist, which is a part of the quote, leaves none of it out."""
    return finding.gist is None or len(_gist(finding)) == len(finding.quote.strip().rstrip("."))


def _is_quoted_whole(finding: Finding) -> bool:
    """Whether the summary has all of the quote."""
    return _is_gist_all(finding) and not _is_gist_cut(finding)


def _whole_quote(finding: Finding) -> str:
    """Returns the quote with its introduction, unless that leads up to only a part of it."""
    is_for_a_part = bool(finding.gist) and not _is_gist_all(finding)
    return finding.quote if is_for_a_part else _introduced(finding.intro, finding.quote)


def _introduced(intro: str, text: str) -> str:
    return ": ".join(filter(None, (intro, text)))


def _sentences(*texts: str) -> str:
    lines = (words.brief(text, _LONGEST_SENTENCE) for text in texts)
    return " ".join(words.sentence(_capitalised(line)) for line in lines if line)


def _capitalised(text: str) -> str:
    """Returns the text with a capital letter, unless it begins with a name, whose spelling matters."""
    first = text.split(" ", 1)[0]
    return text[0].upper() + text[1:] if first.isalpha() and first.islower() else text
