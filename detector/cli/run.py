"""`detector run`."""

from pathlib import Path

import click

from detector.cli._checks import has_no_lease
from detector.cli._options import with_settings
from detector.config.settings import Settings


@click.command()
@click.option("--replay", type=Path, metavar="FILE", help="Play a recording in place of a cluster, then exit.")
@click.option(
    "--speed",
    type=click.FloatRange(0, min_open=True),
    metavar="TIMES",
    help="Replay at this multiple of real time. Default: as fast as possible.",
)
@click.option("--stay", is_flag=True, help="After the replay, keep serving the incident view and the metrics.")
@with_settings("cluster", "kubeconfig", "context", "alertmanager", "listen", "state-dir", checks=[has_no_lease])
def command(settings: Settings, replay: Path | None, speed: float | None, stay: bool) -> None:
    """Watch a cluster, detect and deliver, in one process with no Kafka."""
    from detector.service.lifecycle import run_until_stopped

    if replay:
        from detector.service.replay import replay as play
        from detector.watch.digest_secret import use_lasting_secret

        if settings.state_dir:  # a replay that resumes compares its digests with those in the checkpoint
            use_lasting_secret()
        run_until_stopped(play(settings, replay, speed, stay))
    elif speed or stay:
        raise click.UsageError("--speed and --stay go with --replay")
    else:
        from detector.service.embedded import run_live

        run_until_stopped(run_live(settings))
