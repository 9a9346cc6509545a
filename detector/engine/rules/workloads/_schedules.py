"""When a CronJob should run."""

import functools
import re
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from detector.config.values import HOUR
from detector.observations.facts import CronJob

_NICKNAMES = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_ZONE_IN_SCHEDULE = re.compile(r"(?:CRON_)?TZ=(\S+)\s+(.*)")
_EVERY = re.compile(r"@every\s+(?:(\d{1,6})h)?(?:(\d{1,6})m)?(?:(\d{1,6})s)?")
_ZONES_DIFFER = 15 * HOUR  # no zone is further from UTC
_SUMMER_TIME = HOUR
_MOST_RUNS = 3000  # a run every minute for two days


def next_two_runs(cron_job: CronJob, after: float) -> tuple[float, float] | None:
    """The latest that they can be due. None for a schedule that never comes, or that cannot be read."""
    schedule, zone_name = cron_job.schedule.strip(), cron_job.time_zone
    if zoned := _ZONE_IN_SCHEDULE.fullmatch(schedule):
        zone_name, schedule = zoned[1], zoned[2]
    if every := _EVERY.fullmatch(schedule):
        hours, minutes, seconds = (int(part or 0) for part in every.groups())
        period = 3600 * hours + 60 * minutes + seconds
        return (after + period, after + 2 * period) if period else None
    schedule = _NICKNAMES.get(schedule, schedule).replace("?", "*")
    if len(schedule.split()) != 5:
        return None
    try:
        zone = _zone(zone_name) if zone_name else _controller_zone(cron_job, schedule)
        if zone is None or cron_job.partial:
            return _in_any_zone(schedule, after)
        first, second = islice(_runs(schedule, zone, after), 2)
    except (CronSimError, ValueError, OverflowError):
        return None
    return first, second


@functools.lru_cache(maxsize=64)
def _zone(name: str) -> tzinfo | None:
    try:
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        return None


def _controller_zone(cron_job: CronJob, schedule: str) -> tzinfo | None:
    """With no zone of its own it runs in the controller manager's, which is UTC if its last run fits that."""
    _, hours, *days = schedule.split()
    if hours == "*" and days == ["*"] * 3 and cron_job.last_scheduled is None:
        return UTC  # any zone would do
    last = cron_job.last_scheduled
    if last is None or next(_runs(schedule, UTC, last - 1), None) != last:
        return None
    # A run in working hours, or on certain days, fits many zones by chance.
    fits_by_chance = not hours.isdecimal() and (days != ["*"] * 3 or not hours.startswith("*"))
    return None if fits_by_chance else UTC


def _runs(schedule: str, zone: tzinfo, after: float) -> Iterator[float]:
    """As the controller has them: a time that the change to summer time skips has no run."""
    for local in CronSim(schedule, datetime.fromtimestamp(after, zone).replace(tzinfo=None)):
        time = local.replace(tzinfo=zone).timestamp()
        if time <= after:  # the second pass through an hour that is repeated
            time = local.replace(tzinfo=zone, fold=1).timestamp()
        if datetime.fromtimestamp(time, zone).replace(tzinfo=None) == local:
            yield time


def _in_any_zone(schedule: str, after: float) -> tuple[float, float] | None:
    """Where the zone is unknown, or `after` is rounded as in a table: by the longest gaps around that time."""
    start = after - _ZONES_DIFFER
    end = after + _ZONES_DIFFER
    earlier = next(CronSim(schedule, datetime.fromtimestamp(start, UTC), reverse=True), None)
    runs = [earlier.timestamp()] if earlier else []
    for time in islice(_runs(schedule, UTC, start - 1), _MOST_RUNS):
        runs.append(time)
        if len(runs) > 2 and runs[-2] > end:
            break
    if len(runs) < 3:
        return None
    first = max(later - sooner for sooner, later in pairwise(runs))
    second = max(later - sooner for sooner, later in zip(runs, runs[2:], strict=False))
    slack = _SUMMER_TIME if first > _SUMMER_TIME else 0.0
    return after + first + slack, after + second + slack
