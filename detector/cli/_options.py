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
_config_option = click.option(
    "--config", type=Path, metavar="FILE", envvar="DETECTOR_CONFIG", help="A YAML file of settings."
)


def load_settings(file: Path | None, flags: dict[str, object], checks: Iterable[Check] = ()) -> Settings:
    from detector.engine.catalogue import check_rule_names

    return load(file, os.environ, flags, [check_rule_names, *checks])


def with_settings(
    *flags: str, checks: Iterable[Check] = (), file_argument: str = ""
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command `--config`, `--log-level` and these flags, and passes it the resulting `settings`.

    `checks` yield what this command finds missing or impossible, as "path: problem". `file_argument` is an argument of
    the command that, when given, takes the place of `--config`.
    """
    all_flags = (*flags, "log-level")

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def configured(config: Path | None, **arguments: Any) -> None:
            file = arguments.pop(file_argument, None) or config
            given = {flag: arguments.pop(flag.replace("-", "_")) for flag in all_flags}
            settings = load_settings(file, _by_setting(given), checks)
            prints_alerts = "alertmanager" in all_flags and not settings.alertmanager.urls
            is_read_by_a_person = prints_alerts and settings.log.format == "auto" and logs.shares_standard_output()
            logs.configure(settings.log.level, "text" if is_read_by_a_person else settings.log.format)
            command(settings=settings, **arguments)

        decorated: Callable[..., None] = configured
        for flag in reversed(all_flags):
            _, placeholder, text = FLAGS[flag]
            option = click.option(f"--{flag}", metavar=placeholder, help=text, multiple=flag in _REPEATABLE)
            decorated = option(decorated)
        return _config_option(decorated)

    return decorate


def _by_setting(given: dict[str, Any]) -> dict[str, object]:
    if brokers := given.get("kafka"):  # Kafka's own tools take them with commas
        given = {**given, "kafka": ",".join(brokers).split(",")}
    return {FLAGS[flag][0]: value for flag, value in given.items() if value}
