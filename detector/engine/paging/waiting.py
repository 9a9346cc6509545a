"""From a finding to a case: has it lasted long enough to fire?"""

import math

from msgspec.structs import replace

from detector.config.values import HOUR
from detector.engine.base.findings import NOTICE, Finding
from detector.engine.evaluation.cases import Case
from detector.engine.evaluation.context import RuleContext
from detector.engine.paging import waits

_AFTER_CLOCK_STEP = 2 * HOUR  # longer than any default wait


def case_of(context: RuleContext, finding: Finding) -> Case | None:
    """Returns the finding as a case, which knows whether it has waited long enough. None if its evidence has lapsed."""
    until = finding.until if finding.happened is None else finding.happened + NOTICE
    if until is not None and until <= context.now:
        return None
    finding = replace(finding, until=until, since=_believable_onset(context, finding.since))
    if not finding.hint and waits.is_spare_capacity(context):
        finding = replace(finding, hint=True, weak=True)
    if wait := waits.wait_for(context, finding):
        finding = replace(finding, wait=wait, not_before=max(finding.not_before, wait.until))
    is_ready = _has_waited(context, finding)
    subject = finding.subject or context.cluster.top_owner(context.key)
    mistyped = tuple(mistake.written for mistake in context.policy.mistakes(context.key))
    return Case(finding, subject, is_ready, standing=is_ready and finding.happened is not None, mistyped=mistyped)


def _has_waited(context: RuleContext, finding: Finding) -> bool:
    if finding.hint:
        return False
    served = -math.inf if finding.since is None else finding.since + context.limits.after
    if finding.proved is not None and finding.proved < served:
        return False
    return not context.is_before(max(served, finding.not_before))


def _believable_onset(context: RuleContext, since: float | None) -> float | None:
    now = context.now
    if since is None:
        created = context.state.created if context.state else None
        if created is None or created <= now - context.limits.after:
            return None
        since = created  # nothing is older than its object
    earlier = context.previous.since if context.previous else None
    status = context.cluster.watch_status
    if now < status.stepped_at + _AFTER_CLOCK_STEP:
        # The times in objects were written by the clock as it was. Ours have been moved with it.
        if earlier is not None and min(since, earlier) <= status.stepped_at:
            return earlier
        if status.stepped_by > 0 and since < status.stepped_at:
            return min(now, since + status.stepped_by)
    if since > now:  # by a clock that runs ahead
        return min(now, earlier or now)
    return since
