"""Words what is lost, and for whom."""

from collections.abc import Sequence, Set
from itertools import groupby

from detector.engine.base import words
from detector.engine.base.keys import kind_of, short_title, title
from detector.engine.incidents.open_incident import Growth, Worsening
from detector.engine.paging.impact import Harm, Impact, Loss

# What completes "<subject> ...": now for one and for several, and then for one and for several.
_PREDICATES = {
    Harm.DOWN: ("is down", "are down", "was down", "were down"),
    Harm.UNREACHABLE: ("cannot be reached",) * 2 + ("could not be reached",) * 2,
    Harm.NOT_ANSWERING: ("does not answer", "do not answer") + ("did not answer",) * 2,
    Harm.LOST_A_BACKEND: ("lacks a backend", "lack a backend") + ("lacked a backend",) * 2,
    Harm.SHORT: ("is short of pods", "are short of pods", "was short of pods", "were short of pods"),
    Harm.LOST_A_PORT: ("cannot be reached on one port",) * 2 + ("could not be reached on one port",) * 2,
    Harm.NO_NEW_PODS: ("cannot start new pods",) * 2 + ("could not start new pods",) * 2,
    Harm.RUN_FAILED: ("has a failed run", "have failed runs", "had a failed run", "had failed runs"),
    Harm.RUNS_MISSED: ("is missing its runs", "are missing their runs", "missed its runs", "missed their runs"),
    Harm.CANNOT_SCALE: ("cannot scale",) * 2 + ("could not scale",) * 2,
    Harm.NO_DRAIN: ("cannot be drained",) * 2 + ("could not be drained",) * 2,
    Harm.NODE_DOWN: ("is not ready", "are not ready", "was not ready", "were not ready"),
    Harm.OTHER: ("is affected", "are affected", "was affected", "were affected"),
}
_COUNTED = (Harm.DOWN, Harm.SHORT)
_NAMED_IN_A_TITLE, _HARMS_IN_A_TITLE = 3, 2
_NAMED_IN_FULL = 6


def in_short(losses: Sequence[Loss], is_over: bool) -> str:
    """Returns the gravest losses as one clause: "shop/cart is down (0 of 1)"."""
    groups = _by_harm(losses)
    clauses = [_clause(group, is_over, _NAMED_IN_A_TITLE, len(group) == 1) for group in groups[:_HARMS_IN_A_TITLE]]
    if rest := sum(map(len, groups[_HARMS_IN_A_TITLE:])):
        clauses.append(f"{rest} more {_predicate(Harm.OTHER, rest, is_over)}")
    return ", and ".join(filter(None, (", ".join(clauses[:-1]), clauses[-1])))


def in_words(losses: Sequence[Loss], is_over: bool = False) -> str:
    """Returns a sentence for each sort of loss, and one for the teams."""
    named = [loss for loss in losses if kind_of(loss.subject) != "Cluster"]  # which would say nothing
    sentences = [f"{_clause(group, is_over, _NAMED_IN_FULL, with_counts=True)}." for group in _by_harm(named)]
    if teams := sorted({loss.team for loss in losses} - {""}):
        sentences.append(f"{'Team' if len(teams) == 1 else 'Teams'}: {words.enumerated(teams, _NAMED_IN_FULL)}.")
    return " ".join(sentences)


def of_incident(losses: Sequence[Loss], worst: Impact | None, is_over: bool) -> str:
    """Returns the losses at their worst if the incident is over, and otherwise as they are."""
    if worst is None:
        return in_words(losses, is_over)
    if is_over or not losses:
        return worst.stored_words or in_words(worst.losses, is_over=True)
    if worst.lost <= sum(loss.lacking for loss in losses):
        return in_words(losses)
    verb = "was" if worst.lost == 1 else "were"
    return f"{in_words(losses)} At its worst, {words.counted(worst.lost, 'pod')} {verb} lacking."


def on_which_nodes(losses: Sequence[Loss], nodes: Set[str]) -> str:
    """Returns where a lone subject's failing pods are, if that is one node."""
    if len(nodes) != 1 or len(losses) != 1 or kind_of(losses[0].subject) == "Node":
        return ""
    return f"It fails on node {min(nodes)}."


def _by_harm(losses: Sequence[Loss]) -> list[list[Loss]]:
    return [list(group) for _, group in groupby(losses, key=lambda loss: loss.harm)]


def _predicate(harm: Harm, count: int, is_over: bool) -> str:
    return _PREDICATES[harm][2 * is_over + (count > 1)]


def _clause(losses: Sequence[Loss], is_over: bool, most: int, with_counts: bool) -> str:
    harm = losses[0].harm
    predicate, is_counted = _predicate(harm, len(losses), is_over), with_counts and harm in _COUNTED
    if len(losses) == 1:
        return f"{_who(losses[0])} {predicate}{_count(losses[0]) if is_counted else ''}"
    names = [_who(loss) + (_count(loss) if is_counted else "") for loss in losses]
    return f"{words.enumerated(names, most)} {predicate}"


def _who(loss: Loss) -> str:
    return title(loss.subject) if loss.harm in (Harm.OTHER, Harm.CANNOT_SCALE) else short_title(loss.subject)


def _count(loss: Loss) -> str:
    return f" ({loss.ready} of {loss.wanted})" if loss.harm is Harm.DOWN else f" ({loss.ready} of {loss.wanted} ready)"


def worsened(worsening: Worsening | None) -> str:
    """Returns the sentence that says why an incident has a new id."""
    if worsening is None:
        return ""
    figures = f"from {worsening.failing_before} to {worsening.failing}"
    if worsening.growth is Growth.DOWN:
        what = f"{title(worsening.subject)} went down altogether"
    elif worsening.growth is Growth.MORE_SEVERE:
        what = f"the trouble of {title(worsening.subject)} became more severe"
    elif worsening.growth is Growth.MOSTLY_DOWN:
        what = f"{title(worsening.subject)} lost most of its pods"
    elif worsening.subject:
        what = f"the failures of {title(worsening.subject)} went {figures}"
    else:
        what = f"the failing pods and other objects went {figures}"
    return f"This is worse than incident {worsening.earlier_id}, which it continues: {what}."
