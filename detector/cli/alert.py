"""`detector alert`."""

from typing import TYPE_CHECKING

import click

from detector.cli._checks import needs_alertmanager
from detector.cli._options import with_settings
from detector.config.rules import SEVERITIES
from detector.config.settings import Settings
from detector.errors import DetectorError

if TYPE_CHECKING:
    from detector.delivery.trial_labels import Copied


@click.group()
def command() -> None:
    """Try out the way from the detector to a receiver."""


@command.command()
@click.option(
    "--namespace", "-n", "namespaces", multiple=True, metavar="NAME", help="Also send one from here. Repeatable."
)
@click.option("--severity", type=click.Choice(SEVERITIES), default="warning", show_default=True)
@click.option(
    "--label",
    "labels",
    multiple=True,
    metavar="NAME=VALUE",
    help="Take this for a label of each --namespace, and do not ask the cluster. Repeatable.",
)
@with_settings("cluster", "alertmanager", "kubeconfig", "context", checks=[needs_alertmanager])
def test(settings: Settings, namespaces: tuple[str, ...], severity: str, labels: tuple[str, ...]) -> None:
    """Send DetectorTest alerts to every Alertmanager peer.

    One is from the namespace "detector-test" and one has no namespace. A route that is confined to its own namespace,
    as an AlertmanagerConfig is by default, drops both, and would drop real alerts too.

    The alert of a --namespace carries that namespace's copyLabels, which are read from the cluster.
    """
    import asyncio

    from detector.delivery.trial import LIFETIME, send_test_alerts
    from detector.delivery.trial_labels import Copied, copied_from, read_copied

    if labels:
        given = copied_from(settings, _parsed(labels, settings, namespaces))
        copied = {name: Copied(given, "--label") for name in namespaces}
    else:
        copied = asyncio.run(read_copied(settings, [name for name in namespaces if name]))
    for name, found in copied.items():
        click.echo(_account(name, found, settings), err=bool(found.problem))
    wanted = {name: copied[name].labels if name in copied else {} for name in (*namespaces, "detector-test", "")}

    async def send() -> list[tuple[str, str]]:
        return [outcome async for outcome in send_test_alerts(settings, wanted, severity)]

    outcomes = asyncio.run(send())
    for peer in (peer for peer, problem in outcomes if not problem):
        click.echo(f"{peer} accepted {len(wanted)} alerts.")
    if failures := [f"{peer}: {problem}" for peer, problem in outcomes if problem]:
        raise DetectorError("\n".join(failures))
    origins = ", ".join(f"namespace {name}" if name else "no namespace" for name in wanted)
    click.echo(f"Check that your receiver gets each: {origins}. They resolve in {LIFETIME / 60:.0f} minutes.")


def _parsed(labels: tuple[str, ...], settings: Settings, namespaces: tuple[str, ...]) -> dict[str, str]:
    if not namespaces:
        raise click.UsageError("--label goes with --namespace")
    parsed = {}
    for label in labels:
        name, _, value = label.partition("=")
        if not value:
            raise click.UsageError(f'--label: expected NAME=VALUE, got "{label}"')
        if name not in settings.copy_labels:
            raise click.UsageError(f"--label: {name} is not in copyLabels, so no real alert would carry it")
        parsed[name] = value
    return parsed


def _account(namespace: str, found: "Copied", settings: Settings) -> str:
    names = ", ".join(settings.copy_labels)
    if found.problem:
        return (
            f"Warning: the labels of namespace {namespace} are not known ({found.problem}). Its test alert goes "
            f"without {names}, so a real one may reach someone else. Give them with --label NAME=VALUE."
        )
    if not found.source:
        return f"With kubernetes.namespaces.only, no alert takes {names} from namespace {namespace}. Try --label."
    carried = ", ".join(f"{name}={value!r}" for name, value in found.labels.items()) or f"none of {names}"
    return f"Namespace {namespace} has {carried}, according to {found.source}."
