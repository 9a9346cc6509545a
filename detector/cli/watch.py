"""`detector watch`."""

import click

from detector.cli._checks import needs_cluster, needs_kafka
from detector.cli._options import with_settings
from detector.config.settings import Settings


@click.command()
@with_settings("cluster", "kubeconfig", "context", "kafka", "listen", checks=[needs_kafka, needs_cluster])
def command(settings: Settings) -> None:
    """Stream a cluster's events and objects into Kafka."""
    from detector.service.forwarder import forward
    from detector.service.lifecycle import run_until_stopped

    run_until_stopped(forward(settings))
