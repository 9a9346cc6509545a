"""All settings."""

import re
from collections.abc import Iterator
from typing import Literal

from detector.config.alertmanager import AlertmanagerSettings
from detector.config.kafka import KafkaSettings
from detector.config.kubernetes import KubernetesSettings
from detector.config.learning import LearningSettings
from detector.config.rules import CustomRule, Ignore, Override, Tuning
from detector.config.values import MINUTE, Address, Duration, Section, Url

OWN_LABELS = frozenset({"alertname", "severity", "cluster", "source", "kind", "name", "namespace", "node", "incident"})


def label_name(kubernetes_label: str) -> str:
    """Returns a label's name as Alertmanager takes it: `app_kubernetes_io_name` for `app.kubernetes.io/name`."""
    return re.sub(r"^(?=\d)|\W", "_", kubernetes_label, flags=re.ASCII)


class Log(Section, frozen=True):
    level: Literal["debug", "info", "warning", "error"] = "info"
    format: Literal["auto", "json", "text"] = "auto"


class Links(Section, frozen=True):
    """Base URLs, as people's browsers reach them."""

    incidents: Url | None = None
    dashboard: Url | None = None
    runbooks: Url | None = None
    alertmanager: Url | None = None


class View(Section, frozen=True):
    """The settings that say who may read the incident view, and who may acknowledge."""

    password_file: str | None = None  # asked of every request that does not come over loopback
    ack_password_file: str | None = None  # asked of every acknowledgement; without one, none is taken
    hosts: tuple[str, ...] = ()  # further names under which it is reached over loopback

    def problems(self) -> Iterator[tuple[str, str]]:
        for index, host in enumerate(self.hosts):
            if not re.fullmatch(r"[\w.-]{1,253}", host, re.ASCII):
                yield f"hosts[{index}]", 'expected a host name with no scheme or port, such as "detector.example.com"'


class Settings(Section, frozen=True):
    cluster: str = ""
    listen: Address = Address("127.0.0.1:9747")
    peers: Address | None = None  # resolves to every consumer, whose incidents this one then shows too
    view: View = View()
    state_dir: str | None = None
    log: Log = Log()
    kubernetes: KubernetesSettings = KubernetesSettings()
    kafka: KafkaSettings = KafkaSettings()
    alertmanager: AlertmanagerSettings = AlertmanagerSettings()
    links: Links = Links()
    contexts: dict[str, str] = {}  # by cluster: what people's kubeconfigs call it, for the commands that we print
    external_labels: dict[str, str] = {}
    copy_labels: tuple[str, ...] = ()
    shadow: bool = False
    stock_alerts: tuple[Literal["kubernetes", "openshift"], ...] = ()  # ours that overlap with these are not sent
    hold: Duration = Duration(90)
    critical_namespaces: tuple[str, ...] = ()
    removal_taints: tuple[str, ...] = ()
    rules: dict[str, Tuning] = {}
    overrides: tuple[Override, ...] = ()
    ignore: tuple[Ignore, ...] = ()
    custom_rules: tuple[CustomRule, ...] = ()
    learning: LearningSettings = LearningSettings()

    def problems(self) -> Iterator[tuple[str, str]]:
        if self.cluster and not re.fullmatch(r"[\w.:@/-]{1,253}", self.cluster, re.ASCII):
            yield "cluster", "may hold only letters, digits and . _ - : @ /"
        if self.hold > 5 * MINUTE:
            yield "hold", "must be at most 5m"
        for name in self.external_labels:
            if not name or name != label_name(name):
                yield f"externalLabels.{name}", "a label name may hold only letters, digits and _"
            elif name in OWN_LABELS:
                yield f"externalLabels.{name}", "the detector sets this label itself"
        for index, name in enumerate(self.copy_labels):
            if not name or label_name(name) in OWN_LABELS:
                yield f"copyLabels[{index}]", "the detector sets this label itself"
