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
    """The least that is logged."""
    format: Literal["auto", "json", "text"] = "auto"
    """`auto` is text on a terminal or beside printed alerts, and JSON elsewhere."""


class Links(Section, frozen=True):
    """Base URLs, as people's browsers reach them."""

    incidents: Url | None = None
    """The incident view's address, as browsers reach it. Alerts then link to their incident and runbook."""
    dashboard: Url | None = None
    """Grafana's address. Alerts then link to the cluster dashboard."""
    runbooks: Url | None = None
    """Another place that serves the runbooks, as `NAME.md`. By default, the incident view."""
    alertmanager: Url | None = None
    """Alertmanager's address, for links to a ready-made silence. By default, the first of `alertmanager.urls`."""


class View(Section, frozen=True):
    """The settings that say who may read the incident view, and who may acknowledge."""

    password_file: str | None = None
    """A file with the password that is asked of every request that does not come over loopback. Without it, whoever can
    reach `listen` reads everything. Consumers that are each other's `peers` need the same one."""
    ack_password_file: str | None = None
    """A file with another password, which every acknowledgement needs, also over loopback. It goes in a header that no
    web page can make a browser send. Without the file, nobody can acknowledge."""
    hosts: tuple[str, ...] = ()
    """Further host names that are answered over loopback, as for a proxy on the same machine."""

    def problems(self) -> Iterator[tuple[str, str]]:
        for index, host in enumerate(self.hosts):
            if not re.fullmatch(r"[\w.-]{1,253}", host, re.ASCII):
                yield f"hosts[{index}]", 'expected a host name with no scheme or port, such as "detector.example.com"'


class Settings(Section, frozen=True):
    cluster: str = ""
    """The name in the `cluster` label: by default the kubeconfig's, else `default`. `watch` needs it. Given to
    `detect`, it names a cluster to expect, and DetectorBlind fires if that is never heard from."""
    listen: Address = Address("127.0.0.1:9747")
    """The address of the metrics, the health checks and the incident view."""
    peers: Address | None = None
    """A `HOST:PORT` that resolves to every consumer, so that each shows the incidents of all."""
    view: View = View()
    state_dir: str | None = None
    """Where `run` saves its alerts, its history and what it has learned. Without it, a restart forgets them."""
    log: Log = Log()
    kubernetes: KubernetesSettings = KubernetesSettings()
    kafka: KafkaSettings = KafkaSettings()
    alertmanager: AlertmanagerSettings = AlertmanagerSettings()
    links: Links = Links()
    contexts: dict[str, str] = {}
    """What people's kubeconfigs call each cluster, as in `{prod-eu: admin@prod-eu}`. Printed commands then name it, so
    that they cannot act on the wrong cluster. By default, the watcher's context, if it has a kubeconfig."""
    external_labels: dict[str, str] = {}
    """Labels that are added to every alert."""
    copy_labels: tuple[str, ...] = ()
    """Kubernetes labels that are copied onto alerts from the object, its owners or its namespace. `a.b/c` becomes
    `a_b_c`."""
    shadow: bool = False
    """Record and show alerts, but send none."""
    stock_alerts: tuple[Literal["kubernetes", "openshift"], ...] = ()
    """The sets of Prometheus alerts that you already run. Ours that overlap with them go into shadow."""
    hold: Duration = Duration(90)
    """How long an alert goes on firing after its trouble has ended. At most `5m`."""
    critical_namespaces: tuple[str, ...] = ()
    """Globs. A workload with no ready replica there is `critical`, as it is in a system namespace."""
    removal_taints: tuple[str, ...] = ()
    """Taints that mark a node as leaving on purpose, besides those of the common autoscalers."""
    rules: dict[str, Tuning] = {}
    """Each alert's own settings, by its name."""
    overrides: tuple[Override, ...] = ()
    """A list of scopes, each with its own `rules`. They win over `rules`, and later ones over earlier ones."""
    ignore: tuple[Ignore, ...] = ()
    """A list of scopes in which nothing alerts, or only the alerts in a scope's `rules` do not."""
    custom_rules: tuple[CustomRule, ...] = ()
    """A list of rules of your own."""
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
