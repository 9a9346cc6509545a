"""The controllers of pods, and what schedules, scales and protects them, as kubectl prints them."""

import re

from detector.observations.quantities import quantity
from detector.readers.kind_names import reference_in
from detector.readers.text.cells import Cells
from detector.readers.text.description import Description
from detector.readers.text.forms.form import Field, Fields, Form, condition
from detector.readers.text.forms.templates import template_in
from detector.readers.text.values import AGE, number, selector, timestamp, truth, word

_COUNT = re.compile(r"\b(\d{1,9}) ([A-Za-z]+)")
_TARGET = re.compile(r"(?<![\w.])(<unknown>|\d[\w.]*+%?)/(\d[\w.]*%?)")
_TOLERANCE = 1.1  # within a tenth of its target, an autoscaler does not ask for more


def _ready(text: str) -> int | None:
    return 0 if text == "<none>" else number(text)  # a custom column of a count that is zero


def _counts(description: Description) -> dict[str, int]:
    """Returns the counts in `1 desired | 1 updated` and `1 Running / 0 Waiting`, by their words."""
    text = f"{description.get('Replicas')} {description.get('Pods Status', 'Pods Statuses')}"
    return {name.lower(): int(count) for count, name in _COUNT.findall(text)}


def _workload(description: Description) -> Fields:
    """Returns a workload's counts and template. A pod that runs may not be ready, so only a lack of them counts."""
    counts = _counts(description)
    return {
        "spec.replicas": counts.get("desired"),
        "spec.paused": any(each["reason"] == "DeploymentPaused" for each in description.conditions()),
        "spec.template": template_in(description),
        "status.replicas": counts.get("total", counts.get("current")),
        "status.updatedReplicas": counts.get("updated"),
        "status.readyReplicas": counts.get("available", 0 if counts.get("running") == 0 else None),
    }


def _job_row(cells: Cells) -> Fields:
    done, _, wanted = cells.get("COMPLETIONS", "").partition("/")
    outcome = cells.get("STATUS") or ("Complete" if done and done == wanted else "")
    conditions = [condition(outcome, "True")] if outcome in ("Complete", "Failed") else []
    return {
        "spec.suspend": outcome == "Suspended",
        "status.succeeded": number(done),
        "status.conditions": conditions if outcome or done else None,
    }


def _job_description(description: Description) -> Fields:
    counts = _counts(description)
    completed = timestamp(description.get("Completed At"))
    return {
        "spec.template": template_in(description),
        "status.active": counts.get("active", counts.get("running")),
        "status.failed": counts.get("failed"),
        "status.succeeded": counts.get("succeeded"),
        "status.conditions": [condition("Complete", "True", since=completed)] if completed else [],
    }


def _schedule(cells: Cells) -> Fields:
    """Returns a CronJob's schedule only beside its last run, without which it would read as never having run."""
    shows_last_run = "LASTSCHEDULE" in cells or "LASTSCHEDULETIME" in cells
    return {"spec.schedule": cells.get("SCHEDULE", "") if shows_last_run else None}


def _cron_job(description: Description) -> Fields:
    return _schedule(description.cells()) | {"spec.jobTemplate.spec.template": template_in(description)}


def _autoscaler_row(cells: Cells) -> Fields:
    """Returns the two conditions of an autoscaler that a table's numbers show."""
    shown, current = cells.get("TARGETS", ""), number(cells.get("REPLICAS"))
    targets = _TARGET.findall(shown)
    if not targets or not current:  # with no replicas it is switched off, and has no metrics either
        return {}
    if all(value == "<unknown>" for value, _ in targets):
        return {"status.conditions": [condition("ScalingActive", "False", f"it has no metrics: {shown}")]}
    if current == number(cells.get("MAXPODS")) and any(_is_above(*target) for target in targets):
        limited = condition("ScalingLimited", "True", f"its metrics stand at {shown}", reason="TooManyReplicas")
        return {"status.conditions": [limited]}
    return {}


def _is_above(current: str, target: str) -> bool:
    have, want = quantity(current.removesuffix("%")), quantity(target.removesuffix("%"))
    return have is not None and want is not None and float(have) > float(want) * _TOLERANCE


def _autoscaler_description(description: Description) -> Fields:
    for counts in description.matching(re.compile(r"\w+ pods:\s+(\d{1,9}) current / (\d{1,9}) desired")):
        return {"status.currentReplicas": int(counts[1]), "status.desiredReplicas": int(counts[2])}
    return {}


_SELECTOR = Field("spec.selector", "SELECTOR", selector)
_REPLICAS = (
    _SELECTOR,
    Field("spec.strategy.type", "StrategyType, Update Strategy"),
    Field("spec.replicas", "DESIRED", number),
    Field("spec.replicas", "READY, AVAILABLE", lambda text: number(text.partition("/")[2].strip())),
    Field("status.replicas", "CURRENT", number),
    Field("status.readyReplicas", "READY, AVAILABLE", _ready),
)
_READY_OF_DESIRED = ("spec.replicas", "status.readyReplicas")
FORMS = (
    Form(
        "CronJob",
        "NAME SCHEDULE TIMEZONE SUSPEND ACTIVE LASTSCHEDULE AGE",
        telling_headings="SCHEDULE SUSPEND",
        telling_keys="Concurrency Policy, Schedule",
        telling_row=rf"\*\s+(?:\S+\s+){{0,3}}(?:True|False)\s+\d+\s+\S+\s+{AGE}",
        fields=(
            Field("spec.timeZone", "TIMEZONE"),
            Field("spec.suspend", "SUSPEND", truth),
            Field("spec.concurrencyPolicy", "Concurrency Policy"),
            Field("spec.startingDeadlineSeconds", "Starting Deadline Seconds", number),
            Field("status.lastScheduleTime", "LAST SCHEDULE, Last Schedule Time", timestamp),
            Field("status.active", "Active Jobs", lambda text: [{"name": word(j)} for j in text.split(",") if word(j)]),
        ),
        row=_schedule,
        description=_cron_job,
        needs=("spec.schedule",),
    ),
    Form(
        "Job",
        "NAME STATUS COMPLETIONS DURATION AGE",
        telling_headings="COMPLETIONS",
        telling_keys="Parallelism, Pods Statuses",
        fields=(
            _SELECTOR,
            Field("metadata.creationTimestamp", "Start Time", timestamp),
            Field("spec.backoffLimit", "Backoff Limit", number),
            Field("status.startTime", "Start Time", timestamp),
            Field("status.completionTime", "Completed At", timestamp),
        ),
        row=_job_row,
        description=_job_description,
        needs=("status.conditions",),
    ),
    # Of it and of a StatefulSet, UP-TO-DATE is not read: without the update strategy, old pods mean nothing.
    Form(
        "DaemonSet",
        "NAME DESIRED CURRENT READY UPTODATE AVAILABLE NODESELECTOR AGE",
        telling_headings="NODESELECTOR, CURRENT READY UPTODATE",
        telling_keys="Desired Number of Nodes Scheduled",
        fields=(
            _SELECTOR,
            Field("status.desiredNumberScheduled", "DESIRED, Desired Number of Nodes Scheduled", number),
            Field("status.currentNumberScheduled", "CURRENT, Current Number of Nodes Scheduled", number),
            Field("status.numberReady", "READY, AVAILABLE, Number of Nodes Scheduled with Available Pods", _ready),
        ),
        description=lambda description: {"spec.template": template_in(description)},
        needs=("status.desiredNumberScheduled", "status.numberReady"),
    ),
    Form(
        "Deployment",
        "NAME READY UPTODATE AVAILABLE AGE",
        telling_headings="UPTODATE",
        telling_keys="StrategyType, NewReplicaSet, RollingUpdateStrategy",
        telling_row=rf"\s\d+/\d+\s+\d+\s+\d+\s+{AGE}$",
        fields=(*_REPLICAS, Field("status.updatedReplicas", "UP-TO-DATE", number)),
        description=_workload,
        needs=_READY_OF_DESIRED,
    ),
    Form(
        "ReplicaSet",
        "NAME DESIRED CURRENT READY AGE",
        telling_headings="DESIRED CURRENT READY",
        fields=_REPLICAS,
        description=_workload,
        needs=_READY_OF_DESIRED,
    ),
    Form("StatefulSet", "NAME READY AGE", fields=_REPLICAS, description=_workload, needs=_READY_OF_DESIRED),
    Form(
        "HorizontalPodAutoscaler",
        "NAME REFERENCE TARGETS MINPODS MAXPODS REPLICAS AGE",
        telling_headings="MINPODS",
        telling_keys="Max replicas, Min replicas, AbleToScale, ScalingActive, ScalingLimited",
        telling_row=r"\s(?:Deployment|StatefulSet|Rollout)/\S+\s+(?:\S+: )?[\w<>%.]+/\d",
        fields=(
            Field("spec.scaleTargetRef", "REFERENCE", reference_in),
            Field("spec.minReplicas", "MINPODS, Min replicas", number),
            Field("spec.maxReplicas", "MAXPODS, Max replicas", number),
            Field("status.currentReplicas", "REPLICAS", number),
        ),
        row=_autoscaler_row,
        description=_autoscaler_description,
    ),
    Form(
        "PodDisruptionBudget",
        "NAME MINAVAILABLE MAXUNAVAILABLE ALLOWEDDISRUPTIONS AGE",
        telling_headings="ALLOWEDDISRUPTIONS",
        telling_keys="Allowed disruptions",
        fields=(_SELECTOR, Field("status.disruptionsAllowed", "ALLOWED DISRUPTIONS", number)),
    ),
)
