"""The command line. `run` and `judge` exit with 1 unless each fault paged once, with its cause, and nothing else."""

import argparse
import os
import shlex
import sys
from pathlib import Path

from neighbours import cluster, paging, verdict
from neighbours.api import Api, Failure
from neighbours.faults import FAULTS
from neighbours.run import DETECTOR_NAME, Plan, Run

_SERVICES = Path(os.environ.get("TEST_SERVICES_HOME") or Path.home() / ".cache/kube-event-detector")


def _absolute(text: str) -> Path:
    return Path(text).resolve()


def _positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError(f"expected a number above zero, got {text!r}")
    return float(text)


def _isolate(folder: Path) -> None:
    """Starts this command again as the first process of new network and pid namespaces, and writes `enter` for them."""
    if folder.exists():
        raise Failure(f"{folder} exists already; name a new folder")
    folder.mkdir(parents=True, mode=0o700)
    os.environ["PATH"] = f"{_SERVICES / 'kubernetes/bin'}:{os.environ['PATH']}"
    own = f"/proc/{os.getpid()}/ns"
    variables = shlex.join([f"KUBECONFIG={folder / 'kubeconfig'}", f"PATH={os.environ['PATH']}"])
    namespaces = f"--net={own}/net --mount={own}/mnt --pid={own}/pid_for_children"
    (folder / "enter").write_text(f'#!/bin/sh\nexec nsenter {namespaces} --wd="$PWD" env {variables} "$@"\n')
    (folder / "enter").chmod(0o700)
    os.execvp("unshare", ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc", *sys.orig_argv])


def _run(options: argparse.Namespace) -> bool:
    if max(options.faults_at) + options.fault_minutes > options.minutes:
        raise Failure("the last fault would outlast the run; change --faults-at, --fault-minutes or --minutes")
    if missing := [name for name in cluster.CONTROLLERS if not (options.built / "bin" / name).exists()]:
        raise Failure(f"{', '.join(missing)} not built; run load-tests/neighbours/build {options.built}")
    if not options.isolated:
        sys.orig_argv.append("--isolated")
        _isolate(options.folder)
    try:
        plan = Plan(options.minutes, options.faults_at, options.fault_minutes, options.speed)
        return Run(options.folder, plan).play(options.built, options.checkout)
    finally:
        (options.folder / "enter").unlink()


def _attach(options: argparse.Namespace) -> bool:
    if os.environ.get("KUBECONFIG") != str(options.folder / "kubeconfig"):
        raise Failure(f"run this command through {options.folder / 'enter'}")
    log = options.folder / f"detector-{options.name}.log"
    if log.exists():
        raise Failure(f"the name {options.name} is taken")
    programs = cluster.Programs(options.folder)
    paging.start_detector(programs, Api(options.folder), options.name, options.checkout, options.port)
    print(f"started; it logs to {log}, and ends with the run")
    return True


def _judge(options: argparse.Namespace) -> bool:
    passed, lines = verdict.judge_folder(options.folder, options.name)
    print(*lines, sep="\n")
    return passed


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m neighbours", description=__doc__)
    commands = parser.add_subparsers(required=True)

    run = commands.add_parser("run", help="play ordinary life and the faults; needs root")
    run.set_defaults(command=_run)
    run.add_argument("built", type=_absolute, help="the folder that was given to `build`")
    run.add_argument("folder", type=_absolute, help="a new folder for the logs, the recording and the verdict")
    run.add_argument("--checkout", type=_absolute, default=Path(__file__).resolve().parents[2], help="of the detector")
    run.add_argument("--minutes", type=_positive, default=120, help="how long the run lasts (%(default)s)")
    run.add_argument(
        "--faults-at", type=_positive, nargs=len(FAULTS), default=[75, 85, 95], metavar="MINUTE", help="(%(default)s)"
    )
    run.add_argument("--fault-minutes", type=_positive, default=15, help="until a fault is mended (%(default)s)")
    run.add_argument("--speed", type=_positive, default=1, help="hurries ordinary life by this factor, for a trial")
    run.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)

    attach = commands.add_parser("attach", help="start one more detector in a run; call it through FOLDER/enter")
    attach.set_defaults(command=_attach)
    attach.add_argument("folder", type=_absolute)
    attach.add_argument("name", help="its alerts' `cluster` label")
    attach.add_argument("checkout", type=_absolute)
    attach.add_argument("port", type=int, help="for its incident view and metrics")

    judge = commands.add_parser("judge", help="judge one detector's pages so far")
    judge.set_defaults(command=_judge)
    judge.add_argument("folder", type=_absolute)
    judge.add_argument("name", nargs="?", default=DETECTOR_NAME)
    return parser


if __name__ == "__main__":
    arguments = _parser().parse_args()
    try:
        sys.exit(0 if arguments.command(arguments) else 1)
    except (Failure, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2)
