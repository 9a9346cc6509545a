"""`detector verify`."""

import click

from detector import logs
from detector.cli._options import with_settings
from detector.config.selectors import Selector
from detector.config.settings import Settings
from detector.config.values import Duration, Url


@click.command()
@click.argument("targets", nargs=-1, metavar="[KIND/NAME]...")
@click.option("--selector", "-l", type=Selector.parse, metavar="LABELS", help="Every workload with these labels.")
@click.option("--release", default="", metavar="NAME", help="Every workload and Service of this Helm release.")
@click.option("--namespace", "-n", default="", metavar="NAME", help="Default: that of the kubeconfig's context.")
@click.option(
    "--stable",
    type=Duration.parse,
    default="10s",
    show_default=True,
    metavar="DURATION",
    help="How long the workloads must stay ready.",
)
@click.option(
    "--startup",
    type=Duration.parse,
    default="0s",
    metavar="DURATION",
    help="The least time that a container is given to pass its readiness probe. Default: what its probes allow.",
)
@click.option(
    "--timeout",
    type=Duration.parse,
    default="10m",
    show_default=True,
    metavar="DURATION",
    help="When to give up, if nothing is proved either way.",
)
@click.option("--url", type=Url.parse, metavar="URL", help="A running detector, to ask how long starts usually take.")
@click.option("--detector", "installation", metavar="NAMESPACE[/SERVICE]", help="The same, through the kubeconfig.")
@click.option("--output", "-o", type=click.Choice(["text", "json"]), default="text", show_default=True)
@with_settings("cluster", "kubeconfig", "context")
def command(
    settings: Settings,
    targets: tuple[str, ...],
    selector: Selector | None,
    release: str,
    namespace: str,
    stable: Duration,
    startup: Duration,
    timeout: Duration,
    url: Url | None,
    installation: str | None,
    output: str,
) -> None:
    """Wait for a rollout, and fail it with its cause as soon as that is certain.

    Run it after `kubectl apply` or `helm upgrade`. It needs only to list and watch in the one namespace.

    \b
    detector verify deployment/web statefulset/db -n shop
    detector verify --release shop -n shop
    detector verify -l app.kubernetes.io/instance=shop -n shop

    Exit status: 0 once all are ready and have stayed so; 1 if one has failed, or at the timeout; 2 if it cannot tell.
    """
    import asyncio
    import functools

    import msgspec

    from detector.reports import terminal
    from detector.verification import text
    from detector.verification.asking import habits_of
    from detector.verification.request import Request
    from detector.verification.watching import verify

    if [bool(targets), selector is not None, bool(release)].count(True) != 1:
        raise click.UsageError("give either KIND/NAME, --selector or --release")
    if timeout <= stable:
        raise click.UsageError("--timeout must be longer than --stable")
    if settings.log.level == "info":  # or the watcher would warn of every kind that a pipeline's Role leaves out
        logs.configure("error", settings.log.format)
    ask = functools.partial(habits_of, settings, url, installation) if url or installation else None
    request = Request(namespace, [_target(each) for each in targets], selector, stable, startup, release, ask)
    outcome = asyncio.run(verify(settings, request, timeout, text.ProgressLog()))
    if output == "json":
        click.echo(msgspec.json.format(msgspec.json.encode(outcome)))
    else:
        terminal.show(text.render(outcome))
    if outcome.result != "passed":
        raise SystemExit(1)


def _target(text: str) -> tuple[str, str]:
    from detector.observations import kinds
    from detector.verification.rollouts import NEEDS, ROLLOUT

    word, _, name = text.partition("/")
    if not name or "/" in name:
        raise click.UsageError(f'expected KIND/NAME, such as "deployment/web", got {text!r}')
    if word.lower().removesuffix(".argoproj.io") in ("rollout", "rollouts", "ro"):
        return ROLLOUT, name
    row = kinds.by_word(word)
    if row is None or row.name not in NEEDS:
        raise click.UsageError(f"cannot verify {text!r}: the kind must be one of {', '.join(NEEDS)}")
    return row.name, name
