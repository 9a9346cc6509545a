import math
import re

from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.evaluation.findings import NOT_YET, Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.rules.pods._pods import is_over, its_node, logs, named, stable_at
from detector.engine.troubles import Trouble
from detector.observations.facts import Container, Pod

_BACK_OFF = re.compile(r"[Bb]ack-off (?:(\d{1,3})m)?(\d{1,3})s")


@rule(
    Pod,
    name="PodCrashLooping",
    trouble=Trouble.CRASHING,
    fires="a container, or an init container, has restarted {count} times within {window}, with back-off",
    quiet="restarts long ago; a Job's single retry",
    count=3,
    window=30 * MINUTE,
    stock={"kubernetes": "KubePodCrashLooping"},
)
def check(context: RuleContext) -> Finding | None:
    if context.pod is None or not context.pod.containers:
        return _from_events(context)
    if is_over(context.pod):
        return None
    findings = [finding for each in context.pod.containers if (finding := _looping(context, each))]
    return min(findings, key=lambda finding: finding.not_before, default=None)


def _looping(context: RuleContext, container: Container) -> Finding | None:
    end, name = container.exit, container.name
    back_off = context.ongoing(context.object.signal(f"backoff:{name}") or context.object.signal("backoff:"))
    until = stable_at(container)
    if container.state == "terminated":
        if end and end.code == 0 and (container.init or not (back_off or context.previous)):
            return None
    elif container.reason != "CrashLoopBackOff":
        between_crashes = (
            until is not None and until > context.now and container.restarts and (back_off or context.previous)
        )
        if not between_crashes:
            return None
    enough = context.was_ready_to_fire or _recent_restarts(context, container) >= context.limits.count
    how = f" (last exit {end.code}{f', {end.reason}' if end.reason else ''})" if end and end.code is not None else ""
    return Finding(
        f"is crash looping: {named(name)} has restarted {words.counted(container.restarts or 0, 'time')}{how}",
        context.onset(end.started or end.finished if end else None, back_off),
        (end and end.message) or container.message,
        logs(context, name, "--previous"),
        until,
        not_before=0.0 if enough else NOT_YET,
        suspects=its_node(context),
    )


def _recent_restarts(context: RuleContext, container: Container) -> int:
    total, start = container.restarts or 0, context.now - context.limits.window
    restarted = context.object.signal(f"restarted:{container.name}")
    seen = restarted.count(start) if restarted else 0
    if context.pod and (context.pod.created or 0) >= start:
        return total
    if match := _BACK_OFF.search(container.message):  # it doubles from 10s with each crash in a row, up to 5m
        seconds = 60 * int(match[1] or 0) + int(match[2])
        return total if seconds >= 300 else min(total, max(seen, 1 + int(math.log2(max(seconds, 10) / 10))))
    if context.object.changed is None:  # found in this state
        back_off = context.object.signal(f"backoff:{container.name}") or context.object.signal("backoff:")
        if container.state != "running" or (back_off and back_off.last - back_off.began >= MINUTE):
            return total
    return seen


def _from_events(context: RuleContext) -> Finding | None:
    """The count of BackOff is not that of restarts, but its length tells: 10s, 20s, 40s and so on."""
    for name, signal in context.object.signals_of("backoff"):
        if context.ongoing(signal):
            long_enough = signal.last - signal.began >= min(
                10 * (2 ** min(context.limits.count, 9) - 1), context.limits.window
            )
            finding = Finding(f"is crash looping: {named(name)} is in back-off", signal.began, signal.message)
            finding.next_step, finding.until, finding.suspects = (
                logs(context, name, "--previous"),
                signal.until,
                its_node(context),
            )
            finding.not_before = 0.0 if long_enough else NOT_YET
            return finding
    return None
