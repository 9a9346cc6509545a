"""One run, from an empty folder to the verdict."""

import gzip
import json
import sched
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from neighbours import cluster, paging, verdict
from neighbours.api import Api, Failure, Manifest, wait_until
from neighbours.faults import FAULTS, Fault
from neighbours.life import ROUTINES, Steps
from neighbours.manifests import namespace
from neighbours.recorder import Recorder, timestamp

DETECTOR_NAME, DETECTOR_PORT = "main", 9747
# What each controller's events have in their source. A run in which one wrote none has not tested it.
_EVENT_SOURCES = ("karpenter", "descheduler", "rollouts-controller", "cert-manager", "flagger")
_UNTIL_IT_BITES_MINUTES = 0.5


@dataclass(frozen=True)
class Plan:
    minutes: float
    faults_at: list[float]  # minutes from the start
    fault_minutes: float
    speed: float  # divides the routines' waits


def _say(text: str) -> None:
    print(timestamp(time.time()), text, flush=True)


def _all_pods_run(api: Api) -> bool:
    phases = {pod["status"]["phase"] for pod in api.request("GET", "/api/v1/pods")["items"]}
    return "Running" in phases and "Pending" not in phases


class Run:
    def __init__(self, folder: Path, plan: Plan) -> None:
        self._folder = folder
        self._plan = plan
        self._programs = cluster.Programs(folder)
        self._schedule = sched.scheduler()
        self._planted: list[Manifest] = []
        self._problems: list[str] = []  # of the test itself

    def play(self, built: Path, checkout: Path) -> bool:
        """Plays the run to its end, writes verdict.txt, and returns whether it passed."""
        api = cluster.start_control_plane(self._programs)
        paging.start_pager(self._programs)
        cluster.start_controllers(self._programs, api, built, paging.WEBHOOK_URL)
        _say("installing the workloads")
        first_steps = self._install(api)
        wait_until(lambda: _all_pods_run(api), "all pods to run")
        rules = paging.start_detector(self._programs, api, DETECTOR_NAME, checkout, DETECTOR_PORT)
        recorder = Recorder(api, self._folder / "recording.jsonl", rules)
        self._live(first_steps)
        recorder.close()
        with (
            (self._folder / "recording.jsonl").open("rb") as plain,
            gzip.open(self._folder / "recording.jsonl.gz", "wb", compresslevel=6) as compressed,
        ):
            shutil.copyfileobj(plain, compressed)
        return self._conclude(recorder)

    def _install(self, api: Api) -> list[tuple[float, Steps]]:
        """Installs what exists from the start. Returns all that goes on, each with the minute of its next step."""
        first_steps: list[tuple[float, Steps]] = []
        for routine, namespaces in ROUTINES.items():
            api.apply(*map(namespace, namespaces))
            steps = (minutes / self._plan.speed for minutes in routine(api))
            first_steps.append((next(steps, 0), steps))
        for fault, minute in zip(FAULTS, self._plan.faults_at, strict=True):
            api.apply(namespace(fault.namespace))
            stages = fault.steps(api)
            next(stages)
            first_steps.append((minute, self._plant(fault, stages)))
        return first_steps

    def _plant(self, fault: Fault, stages: Iterator[None]) -> Steps:
        _say(f"planting: {fault.story}")
        now = time.time()
        self._planted.append(
            {
                "fault": fault.story,
                "root": [fault.root],
                "changes": [fault.root],
                "affects": [{"namespace": fault.namespace}],
                "within_s": fault.within_s,
                "start": timestamp(now),
                "end": timestamp(now + 60 * self._plan.fault_minutes),
            }
        )
        self._write("faults.json", self._planted)
        next(stages)
        yield _UNTIL_IT_BITES_MINUTES
        next(stages)
        yield self._plan.fault_minutes - _UNTIL_IT_BITES_MINUTES
        _say(f"mending: {fault.story}")
        next(stages, None)

    def _live(self, first_steps: list[tuple[float, Steps]]) -> None:
        now, seconds = time.time(), 60 * self._plan.minutes
        span = {"start": timestamp(now), "end": timestamp(now + seconds)}
        activities = [{"activity": each.__doc__, "namespaces": names, **span} for each, names in ROUTINES.items()]
        self._write("harmless.json", activities)
        self._write("faults.json", self._planted)
        _say(f"ordinary life begins, and ends at {span['end']}")
        for minutes, steps in first_steps:
            self._schedule.enter(60 * minutes, 0, self._step, (steps,))
        self._schedule.enter(seconds, 0, self._stop)
        self._schedule.run()

    def _step(self, steps: Steps) -> None:
        try:
            minutes = next(steps, None)
        except (Failure, OSError) as error:
            _say(f"a routine has stopped: {error}")
            self._problems.append(f"a routine stopped: {error}")
            return
        if minutes is not None:
            self._schedule.enter(60 * minutes, 0, self._step, (steps,))

    def _stop(self) -> None:
        for event in self._schedule.queue:
            self._schedule.cancel(event)

    def _conclude(self, recorder: Recorder) -> bool:
        passed, lines = verdict.judge_folder(self._folder, DETECTOR_NAME)
        events = {
            controller: sum(count for source, count in recorder.events_by_source.items() if controller in source)
            for controller in _EVENT_SOURCES
        }
        self._problems += [f"{controller} wrote no event" for controller, count in events.items() if not count]
        self._problems += [f"{name} ended early; see {name}.log" for name in self._programs.ended()]
        self._problems += [f"the recording has a gap in {gap}" for gap in recorder.gaps]
        counts = ", ".join(f"{controller} {count}" for controller, count in events.items())
        lines.append(f"events in {self._plan.minutes:g} minutes: {counts}")
        lines += [f"the run is unsound: {problem}" for problem in self._problems]
        passed = passed and not self._problems
        text = "\n".join([*lines, "PASSED" if passed else "FAILED"]) + "\n"
        (self._folder / "verdict.txt").write_text(text)
        print(text, end="")
        return passed

    def _write(self, name: str, content: object) -> None:
        (self._folder / name).write_text(json.dumps(content, indent=2) + "\n")
