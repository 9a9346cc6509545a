"""The flags that stand for settings, shared by the commands."""

import functools
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from detector import logs
from detector.config.loading import Check, load
from detector.config.settings import Settings

# flag: (setting, placeholder, help)
FLAGS = {
    "cluster": ("cluster", "NAME", "The cluster's name in alerts and on Kafka."),
    "kubeconfig": ("kubernetes.kubeconfig", "FILE", "Default: $KUBECONFIG, ~/.kube/config, or the service account."),
    "context": ("kubernetes.context", "NAME", "The kubeconfig's context. Default: its current one."),
    "kafka": ("kafka.bootstrapServers", "HOST:PORT", "A Kafka broker. Repeatable."),
    "alertmanager": ("alertmanager.urls", "URL", "An Alertmanager peer. Repeatable. Without one, alerts are printed."),
    "listen": ("listen", "HOST:PORT", "Where to serve metrics, health and incidents. Default: 127.0.0.1:9747."),
    "state-dir": ("stateDir", "DIR", "Keep state here, so that a restart forgets nothing."),
    "log-level": ("log.level", "LEVEL", "debug, info, warning or error."),
}
_REPEATABLE = ("kafka", "alertmanager")


def load_settings(file: Path | None, flags: dict[str, object], checks: Iterable[Check] = ()) -> Settings:
    from detector.engine.evaluation.catalogue import check_rule_names

    return load(file, os.environ, flags, [check_rule_names, *checks])


def with_settings(*flags: str, checks: Iterable[Check] = ()) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command `--config`, `--log-level` and these flags, and passes it the resulting `settings`.

    `checks` yield what this command finds missing or impossible, as "path: problem".
    """

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def configured(config: Path | None, **arguments: Any) -> None:
            given = {flag: arguments.pop(flag.replace("-", "_")) for flag in (*flags, "log-level")}
            given["kafka"] = [server for servers in given.get("kafka", ()) for server in servers.split(",")]
            settings = load_settings(config, {FLAGS[flag][0]: value for flag, value in given.items() if value}, checks)
            logs.configure(settings.log.level, settings.log.format)
            command(settings=settings, **arguments)

        decorated: Callable[..., None] = configured
        for flag in reversed((*flags, "log-level")):
            _, placeholder, text = FLAGS[flag]
            decorated = click.option(f"--{flag}", metavar=placeholder, help=text, multiple=flag in _REPEATABLE)(
                decorated
            )
        return click.option(
            "--config", type=Path, metavar="FILE", envvar="DETECTOR_CONFIG", help="A YAML file of settings."
        )(decorated)

    return decorate
