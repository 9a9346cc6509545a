import math
import re

from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.findings import NOT_YET, Finding
from detector.engine.rule import Look, rule
from detector.engine.rules._pods import is_over, its_node, logs, named, stable_at
from detector.observations.facts import Container

_BACK_OFF = re.compile(r"[Bb]ack-off (?:(\d{1,3})m)?(\d{1,3})s")


@rule(
    "Pod",
    name="PodCrashLooping",
    fires="a container, or an init container, has restarted {count} times within {window}, with back-off",
    quiet="restarts long ago; a Job's single retry",
    count=3,
    window=30 * MINUTE,
    stock={"kubernetes": "KubePodCrashLooping"},
)
def check(look: Look) -> Finding | None:
    if look.pod is None or not look.pod.containers:
        return _from_events(look)
    if is_over(look.pod):
        return None
    findings = [finding for each in look.pod.containers if (finding := _looping(look, each))]
    return min(findings, key=lambda finding: finding.not_before, default=None)


def _looping(look: Look, container: Container) -> Finding | None:
    end, name = container.exit, container.name
    back_off = look.ongoing(look.view.sign(f"backoff:{name}") or look.view.sign("backoff:"))
    until = stable_at(container)
    if container.state == "terminated":
        if end and end.code == 0 and (container.init or not (back_off or look.previous)):
            return None
    elif container.reason != "CrashLoopBackOff":
        between_crashes = until is not None and until > look.now and container.restarts and (back_off or look.previous)
        if not between_crashes:
            return None
    enough = look.was_ripe or _recent_restarts(look, container) >= look.limits.count
    how = f" (last exit {end.code}{f', {end.reason}' if end.reason else ''})" if end and end.code is not None else ""
    return Finding(
        f"is crash looping: {named(name)} has restarted {words.counted(container.restarts or 0, 'time')}{how}",
        look.onset(end.started or end.finished if end else None, back_off),
        (end and end.message) or container.message,
        logs(look, name, "--previous"),
        until,
        not_before=0.0 if enough else NOT_YET,
        suspects=its_node(look),
    )


def _recent_restarts(look: Look, container: Container) -> int:
    total, start = container.restarts or 0, look.now - look.limits.window
    restarted = look.view.sign(f"restarted:{container.name}")
    seen = restarted.count(start) if restarted else 0
    if look.pod and (look.pod.created or 0) >= start:
        return total
    if match := _BACK_OFF.search(container.message):  # it doubles from 10s with each crash in a row, up to 5m
        seconds = 60 * int(match[1] or 0) + int(match[2])
        return total if seconds >= 300 else min(total, max(seen, 1 + int(math.log2(max(seconds, 10) / 10))))
    if look.view.changed is None:  # found in this state
        back_off = look.view.sign(f"backoff:{container.name}") or look.view.sign("backoff:")
        if container.state != "running" or (back_off and back_off.last - back_off.began >= MINUTE):
            return total
    return seen


def _from_events(look: Look) -> Finding | None:
    """The count of BackOff is not that of restarts, but its length tells: 10s, 20s, 40s and so on."""
    for name, sign in look.view.signs_of("backoff"):
        if look.ongoing(sign):
            long_enough = sign.last - sign.began >= min(10 * (2 ** min(look.limits.count, 9) - 1), look.limits.window)
            finding = Finding(f"is crash looping: {named(name)} is in back-off", sign.began, sign.message)
            finding.next_step, finding.until, finding.suspects = (
                logs(look, name, "--previous"),
                sign.until,
                its_node(look),
            )
            finding.not_before = 0.0 if long_enough else NOT_YET
            return finding
    return None
