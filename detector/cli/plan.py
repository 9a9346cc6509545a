"""`detector plan`."""

import json
import re
import time
from datetime import datetime

import click

from detector.cli._times import moment_in, seconds_in
from detector.engine.base import words
from detector.engine.model.planned_work import LONGEST, PLANNED_UNTIL
from detector.errors import DetectorError
from detector.observations import kinds

_KINDS = ("Namespace", "Node", "Deployment", "StatefulSet", "DaemonSet", "CronJob")
_NAME = re.compile(r"[a-z0-9][-a-z0-9.]{0,252}")
_CUSTOM_KIND = re.compile(r"[a-z][a-z0-9]*(?:\.[a-z0-9][-a-z0-9]*){2,}")
_LONGEST_QUOTE = 100


@click.command()
@click.argument("targets", metavar="KIND/NAME...", nargs=-1, required=True)
@click.option("--namespace", "-n", default="", metavar="NAME", help="Default: that of kubectl's context.")
@click.option("--context", default="", metavar="NAME", help="The kubeconfig's context, to name in the command.")
@click.option("--for", "duration", metavar="DURATION", help='Such as "45m", "1h30m" or "2 hours".')
@click.option("--until", metavar="TIME", help='Such as "18:00" or "mon 9am". Local time, unless it names a zone.')
@click.option("--end", is_flag=True, help="End the work now, so that whatever is still broken pages.")
def command(
    targets: tuple[str, ...], namespace: str, context: str, duration: str | None, until: str | None, end: bool
) -> None:
    """Print the command that announces planned work on a namespace, a workload or a node.

    Until its end, what the object clearly causes pages no one. This command changes nothing itself.

    \b
    detector plan statefulset/db -n shop --for 2h
    detector plan node/worker-3 node/worker-4 --until "tomorrow 06:00" | sh
    """
    if [duration is not None, until is not None, end].count(True) != 1:
        raise DetectorError("give one of --for DURATION, --until TIME and --end")
    if namespace and not _NAME.fullmatch(namespace):
        raise DetectorError(f"--namespace: expected a namespace's name, got {_quoted(namespace)}")
    references = [_reference(target) for target in targets]
    now = time.time()
    # To remove the annotation would not end the work on an object that has been made anew without it.
    ends = now if end else _end(duration, until or "", now)
    annotation = f"{PLANNED_UNTIL}={words.moment(ends)}"
    line = words.kubectl("annotate", "--overwrite", *references, annotation, namespace=namespace)
    click.echo(words.in_context(line, context))
    if not end:
        local = datetime.fromtimestamp(ends).astimezone().strftime("%a %d %b %H:%M %Z")
        click.echo(f"# Run that to announce work until {local}, in {words.lasting(ends - now)}.", err=True)


def _end(duration: str | None, until: str, now: float) -> float:
    flag, text = ("--until", until) if duration is None else ("--for", duration)
    try:
        ends = moment_in(until, now) if duration is None else now + seconds_in(duration)
    except ValueError as error:
        raise DetectorError(f"{flag}: {error}, got {_quoted(text)}") from None
    if ends <= now:
        raise DetectorError(f"{flag}: {_quoted(text)} is already over")
    if ends > now + LONGEST:
        most = words.lasting(LONGEST)
        raise DetectorError(f"{flag}: work can be planned for at most {most}, and {_quoted(text)} is beyond that")
    return ends


def _reference(target: str) -> str:
    word, _, name = target.partition("/")
    if not word or not _NAME.fullmatch(name):
        raise DetectorError(f'expected KIND/NAME, such as "statefulset/db", got {_quoted(target)}')
    row = kinds.by_word(word)
    if row is not None and row.name in _KINDS:
        return f"{row.name.lower()}/{name}"
    if row is None and _CUSTOM_KIND.fullmatch(word.lower()):
        return f"{word.lower()}/{name}"
    choices = ", ".join(kind.lower() for kind in _KINDS)
    raise DetectorError(f"work cannot be planned on a {_quoted(word)}: give a {choices}, or a custom KIND.GROUP")


def _quoted(text: str) -> str:
    return json.dumps(text[:_LONGEST_QUOTE])
