"""What the tests of causes break, and how they read the result."""

from msgspec.structs import replace

from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base.findings import Finding
from detector.observations.facts import (
    Address,
    Condition,
    Container,
    ContainerSpec,
    Exit,
    PodTemplate,
    Variable,
    Write,
)
from tests.engine.rules.served import Served


def alert_state(name, subject, opened, **fields):
    return AlertState(name, subject, opened, Finding("fails", None), **fields)


def roots(lab):
    return sorted(f"{incident.root.kind}/{incident.root.name}" for incident in lab.incidents())


def ids(lab, **labels):
    return {alert.labels["incident"] for alert in lab.firing() if labels.items() <= alert.labels.items()}


def one(lab, alertname, name=None):
    (alert,) = [alert for alert in lab.firing(alertname) if name in (None, alert.labels["name"])]
    return alert


def strand(lab, name, node):
    """What the controllers do to a Deployment whose node has died."""
    deployment, owner = lab.deployment(name)
    pod = lab.pod(f"{name}-pod", owner=owner, node=node)
    return lambda: (
        lab.terminate(pod, ready=False, ready_changed=lab.now),
        lab.change(deployment, ready=0, conditions=(lab.condition("Available", False),)),
    )


def crashing(lab, image="app:1", reason="Error", message=""):
    end = Exit(3, reason, message=message, started=lab.now - 1, finished=lab.now)
    return Container("main", image, "waiting", False, 6, None, "CrashLoopBackOff", "back-off 5m0s", end)


def calling(host):
    return (Variable("DATABASE_URL", 1, addresses=(Address(host, 80),)),)


def kubelet_reports(lab, name, message, **fields):
    node = lab.node(name, **fields)
    return lab.change(node, conditions=(Condition("Ready", "False", lab.now, "KubeletNotReady", message),))


class App(Served):
    """A Deployment of two pods behind a Service, and the ways in which it can fail."""

    def __init__(self, lab, name="web", namespace="shop", nodes=("node-a", "node-a"), calls=None, image=None):
        super().__init__(lab, name, namespace, variables=calling(calls) if calls else ())
        self.pods = [lab.change(pod, node=node) for pod, node in zip(self.pods, nodes, strict=True)]
        template = self.deployment.template
        containers = (replace(template.containers[0], image=image or f"{name}:1"),)
        # As another object, so that its image is no change.
        self.deployment = lab.change(self.deployment, uid=lab.uid(), template=replace(template, containers=containers))

    def release(self, writer="helm", **container):
        template = self.deployment.template
        template = replace(template, containers=(replace(template.containers[0], **container),))
        self.deployment = self.lab.change(self.deployment, template=template, writer=Write(writer, self.lab.now))
        self.pods = [self.lab.change(pod, created=self.lab.now) for pod in self.pods]  # as if they had been replaced

    def fail(self, container=None, only=None, **fields):
        lab = self.lab
        for number in range(len(self.pods)) if only is None else [only]:
            changes = {"containers": (container,)} if container else {}
            self.pods[number] = lab.change(self.pods[number], ready=False, ready_changed=lab.now, **changes, **fields)
        self._count()

    def crash(self, only=None, **how):
        self.fail(crashing(self.lab, **how), only)

    def cannot_pull(self, error="manifest unknown"):
        image = self.deployment.template.containers[0].image
        self.fail(Container("main", image, "waiting", False, 0, None, "ErrImagePull", error), phase="Pending")

    def mend(self):
        self.stop_pods()
        self.start_pods()
        self._count()

    def _count(self):
        lab, ready = self.lab, sum(bool(pod.ready) for pod in self.pods)
        available = self.deployment.conditions[0]
        if available.status != str(ready > 0):
            available = lab.condition("Available", ready > 0)
        self.deployment = lab.change(self.deployment, ready=ready, conditions=(available,))
        self._write_endpoints()


def template(**container):
    return PodTemplate((ContainerSpec(**{"name": "main", "image": "app:1", **container}),))


def crash_after_two_dependencies(lab, seconds_apart):
    """`api` calls `cache` and `db`. They crash in that order, and then `api` does."""
    db, cache, api = App(lab, "db"), App(lab, "cache"), App(lab, "api")
    variables = (*calling("db"), Variable("CACHE_URL", 2, addresses=(Address("cache", 80),)))
    api.deployment = lab.change(api.deployment, uid=lab.uid(), template=template(image="api:1", variables=variables))
    lab.wait(7200)
    cache.crash()
    lab.wait(seconds_apart)
    db.crash()
    lab.wait(20)
    api.crash()
    lab.wait(360)
    return lab
