"""A hint is an alert while it is the fresh result of an edit to something that was in order."""

from detector.config.values import DAY
from detector.engine.evaluation.rule import RuleContext

# What has been left so for a day, with someone told of it, is taken to be meant.
_FRESH = DAY


def is_fresh(context: RuleContext, since: float | None) -> bool:
    return since is not None and context.is_before(since + _FRESH)
