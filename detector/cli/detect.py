"""`detector detect`."""

import click

from detector.cli._checks import needs_kafka
from detector.cli._options import with_settings
from detector.config.settings import Settings


@click.command()
@with_settings("cluster", "kafka", "alertmanager", "listen", checks=[needs_kafka])
def command(settings: Settings) -> None:
    """Read Kafka, detect and deliver.

    It serves every cluster on the topic, and shares them with other consumers of its group. --cluster names one
    that must be there: DetectorBlind fires if it never is.
    """
    from detector.service.consumer import detect
    from detector.service.lifecycle import run_until_stopped

    run_until_stopped(detect(settings))
