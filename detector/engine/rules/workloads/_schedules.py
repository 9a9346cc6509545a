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
_SUMMER_TIME = HOUR
# Gaps are measured over a year, or over a week of a run every minute. Any start will do.
_SAMPLE_START, _SAMPLE_END, _MOST_RUNS = 1_700_000_000.0, 1_740_000_000.0, 11_000


def next_two_runs(cron_job: CronJob, after: float, *, in_utc: bool) -> tuple[float, float] | None:
    """Returns the latest times at which the next two runs can be due, or None for a schedule that gives none.

    A CronJob with no zone of its own runs in the controller manager's. `in_utc` says whether that is taken to be UTC.
    """
    schedule, zone_name = _parts(cron_job)
    if every := _EVERY.fullmatch(schedule):
        hours, minutes, seconds = (int(part or 0) for part in every.groups())
        period = 3600 * hours + 60 * minutes + seconds
        return (after + period, after + 2 * period) if period else None
    zone = _zone(zone_name) if zone_name else UTC if in_utc else None
    if zone is None or cron_job.partial:  # a table gives a rounded age, and no date
        gaps = _longest_gaps(schedule)
        return gaps and (after + gaps[0], after + gaps[1])
    runs = list(islice(_runs(schedule, zone, after), 2))
    return (runs[0], runs[1]) if len(runs) == 2 else None


def is_due_in_utc(cron_job: CronJob, time: float) -> bool:
    return next(_runs(_parts(cron_job)[0], UTC, time - 1), None) == time


def _parts(cron_job: CronJob) -> tuple[str, str]:
    """Returns the CronJob's schedule as cron would have it, and the name of its zone."""
    schedule, zone_name = cron_job.schedule.strip(), cron_job.time_zone
    if zoned := _ZONE_IN_SCHEDULE.fullmatch(schedule):
        zone_name, schedule = zoned[1], zoned[2]
    return _NICKNAMES.get(schedule, schedule).replace("?", "*"), zone_name


@functools.lru_cache(maxsize=64)
def _zone(name: str) -> tzinfo | None:
    try:
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        return None


def _runs(schedule: str, zone: tzinfo, after: float) -> Iterator[float]:
    """Yields the times of the runs as the controller has them: a time that summer time skips has no run."""
    if len(schedule.split()) != 5:
        return
    try:
        times = CronSim(schedule, datetime.fromtimestamp(after, zone).replace(tzinfo=None))
    except CronSimError:
        return
    for local in times:
        time = local.replace(tzinfo=zone).timestamp()
        if time <= after:  # the second pass through an hour that is repeated
            time = local.replace(tzinfo=zone, fold=1).timestamp()
        if datetime.fromtimestamp(time, zone).replace(tzinfo=None) == local:
            yield time


@functools.lru_cache(maxsize=4096)
def _longest_gaps(schedule: str) -> tuple[float, float] | None:
    """Returns the longest time from a run to the next, and to the one after that, in any zone and on any date."""
    runs: list[float] = []
    for time in islice(_runs(schedule, UTC, _SAMPLE_START), _MOST_RUNS):
        runs.append(time)
        if len(runs) > 2 and time > _SAMPLE_END:
            break
    if len(runs) < 3:
        return None
    first = max(later - sooner for sooner, later in pairwise(runs))
    second = max(later - sooner for sooner, later in zip(runs, runs[2:], strict=False))
    slack = _SUMMER_TIME if first > _SUMMER_TIME else 0.0
    return first + slack, second + slack
