"""Pods, and the controllers that make them."""

from msgspec.structs import replace

from detector.observations.facts import (
    Backend,
    Condition,
    Container,
    ContainerSpec,
    Deployment,
    Endpoint,
    EndpointSlice,
    Exit,
    Ingress,
    Pod,
    PodTemplate,
    Port,
    Reference,
    ReplicaSet,
    Requirement,
    Service,
    ServicePort,
)
from simulator.world import Recorder


class SimulatedPod:
    def __init__(self, world, namespace, owner, containers, start, stop, node=None, age=0.0, workload=None):
        self._world, self._names, self._stop, self._workload = world, containers, stop, workload
        self.node = node or world.pick_node()
        self.name, born = f"{owner.name}-{world.suffix()}", world.now - age
        self.state = Pod(self.name, namespace, world.uid(), born, owner=owner, node="", phase="Pending")
        self.state.labels = workload and workload.labels
        self.state.containers = tuple(Container(name) for name in containers)
        self.record = Recorder(world, "Pod", self.name, namespace, self.state.uid)
        self.node.pods[self.name] = self
        self.is_gone = False
        if age:
            self.record.host = self.node.name
            self._change(
                "running", node=self.node.name, phase="Running", ready=True, scheduled=born, ready_changed=born
            )
        else:
            world.emit(self.state)
            world.start(self._starting(start))

    def _change(self, container_state=None, **changes):
        if container_state:
            exit = Exit(0, "Completed") if container_state == "terminated" else None
            ready = changes.get("ready", False)
            changes["containers"] = tuple(
                Container(name, "", container_state, ready, 0, exit=exit) for name in self._names
            )
        was_serving, self.state = self.is_serving, replace(self.state, **changes)
        self._world.emit(self.state)
        if self._workload and was_serving != self.is_serving:
            self._workload.service.route(self)

    @property
    def is_serving(self):
        return bool(self.state.ready) and not self.state.deleting and not self.is_gone

    def can_be_spared(self):
        if not self._workload or not self.is_serving:
            return True
        others = [pod.is_serving for pod in self._workload.pods if pod is not self]
        return sum(others) >= 0.75 * len(others)

    def holds_a_whole_service(self):
        """Whether its node has all the endpoints of its Service."""
        if not self._workload or not self._workload.is_called:
            return False
        return all(pod.node is self.node for pod in self._workload.pods if pod.is_serving)

    def evict(self, at_once=False):
        self.delete(at_once)
        if self._workload:
            self._workload.replace(self)

    def _starting(self, seconds):
        for wait in self._steps_to_ready(seconds):
            yield wait
            if self.state.deleting or self.is_gone:
                return

    def _steps_to_ready(self, seconds):
        world, chance = self._world, self._world.random.random
        if chance() < 0.03:
            self.record("FailedScheduling", f"0/{len(world.nodes)} nodes are available: Insufficient cpu.", True)
            yield min(world.about(15, 0.5), 45)  # a pod that waits for minutes is rightly an alert
        self.record("Scheduled", f"Successfully assigned {self.state.namespace}/{self.name} to {self.node.name}")
        self.record.host = self.node.name
        self._change("waiting", node=self.node.name, scheduled=world.now, ready=False)
        if chance() < 0.02:
            self.record("FailedMount", "MountVolume.SetUp failed: timed out waiting for the condition", True)
        yield 1
        if chance() < 0.25:
            self.record("Pulling", "Pulling image", container=self._names[0])
            yield min(world.about(3, 0.8), 30)
        for name in self._names:
            for reason in ("Pulled", "Created", "Started"):
                self.record(reason, f"Container {reason.lower()}", container=name)
        self._change("running", phase="Running")
        while seconds > 10:
            yield 10
            seconds -= 10
            self.record("Unhealthy", "Readiness probe failed: connection refused", True, self._names[0])
        yield seconds
        self._change("running", ready=True, ready_changed=world.now)

    def complete(self):
        if not self.is_gone and not self.state.deleting:
            self._change("terminated", phase="Succeeded", ready=False, ready_changed=self._world.now)
            self.node.pods.pop(self.name, None)

    def delete(self, at_once=False):
        if at_once or self.state.phase == "Succeeded":
            self._vanish()
        elif not self.state.deleting and not self.is_gone:
            self._change(deleting=self._world.now + 60, grace=60, terminating=True)
            for name in self._names:
                self.record("Killing", f"Stopping container {name}", container=name)
            self._world.start(self._stopping())

    def _stopping(self):
        yield min(60, self._world.about(self._stop()))
        self._vanish()

    def _vanish(self):
        if not self.is_gone:
            self.is_gone = True
            self.node.pods.pop(self.name, None)
            self._world.emit(self.state, deleted=True)
            if self._workload:
                self._workload.service.route(self)


class SimulatedService:
    """With its EndpointSlice, and for a web server an Ingress."""

    def __init__(self, world, namespace, name, labels, age):
        self._world, self._endpoints, born = world, {}, world.now - age
        self._state = Service(name, namespace, world.uid(), born, selector=labels, ports=(ServicePort(80, 8080),))
        self._slice = EndpointSlice(
            f"{name}-{world.suffix()}",
            namespace,
            world.uid(),
            born,
            service=name,
            ports=(Port(8080),),
            owner=Reference("Service", name),
        )
        self._ingresses = (
            [Ingress(name, namespace, world.uid(), born, backends=(Backend(name, 80),))] if name == "web" else []
        )
        self._is_deleted = False
        for state in (self._state, self._slice, *self._ingresses):
            world.emit(state)

    def change(self, **changes):
        self._state = replace(self._state, **changes)
        self._world.emit(self._state)

    def route(self, pod):
        if pod.is_serving:
            self._endpoints[pod.name] = Endpoint(pod.name, node=pod.node.name)
        elif self._endpoints.pop(pod.name, None) is None:
            return
        if not self._is_deleted:
            self._world.emit(replace(self._slice, endpoints=tuple(self._endpoints.values())))

    def delete(self):
        self._is_deleted = True
        for state in (*self._ingresses, self._state, self._slice):
            self._world.emit(state, deleted=True)


class _NoService:
    """Nothing calls a worker. Nor is one slow pod all there is behind a Service: each eviction would be an outage."""

    def route(self, pod):
        pass

    def delete(self):
        pass


class SimulatedDeployment:
    def __init__(self, world, namespace, name, replicas, age=0.0):
        self._world, self.namespace, self.name, self.replicas = world, namespace, name, replicas
        self.start_seconds = min(world.about(8, 0.8), 90)
        self.stop_seconds = world.random.choice((1, 1, 1, 2, 3, 5, 10, 30))
        self._containers = ("app", "proxy", "logs")[: world.random.choice((1, 1, 1, 2, 2, 3))]
        self.labels = {"app": name}
        self._state = Deployment(
            name, namespace, world.uid(), world.now - age, generation=0, selector=(Requirement("app", "In", (name,)),)
        )
        self.is_called = name != "worker" and (replicas > 1 or self.start_seconds < 15)
        self.service = SimulatedService(world, namespace, name, self.labels, age) if self.is_called else _NoService()
        self.record = Recorder(world, "Deployment", name, namespace)
        self.pods, self._sets, self.is_busy, self.pods_replaced = [], [], False, 0
        self._new_revision()
        for _ in range(replicas):
            self._add_pod(age)

    def _publish(self):
        counts = dict.fromkeys(("desired", "current", "ready", "updated"), self.replicas)
        generation, available = self._state.generation + 1, (Condition("Available", "True", self._state.created),)
        self._state = replace(
            self._state, **counts, generation=generation, observed_generation=generation, conditions=available
        )
        self._world.emit(self._state)

    def _new_revision(self):
        world, owner = self._world, Reference("Deployment", self.name)
        revision = (self._state.revision or 0) + 1
        container = ContainerSpec(
            "app", f"registry.example.com/{self.namespace}/{self.name}:{revision}", ports=(Port(8080),)
        )
        self._state = replace(self._state, revision=revision, template=PodTemplate((container,), self.labels))
        self._publish()
        name = f"{self.name}-{world.suffix(9)}"
        self._sets.append(
            ReplicaSet(
                name,
                self.namespace,
                world.uid(),
                world.now,
                owner=owner,
                revision=revision,
                template=self._state.template,
            )
        )
        self._record_set = Recorder(world, "ReplicaSet", name, self.namespace)
        world.emit(self._sets[-1])
        if len(self._sets) > 2:
            world.emit(self._sets.pop(0), deleted=True)

    def _add_pod(self, age=0.0):
        world, owner = self._world, Reference("ReplicaSet", self._sets[-1].name)
        start = world.about(self.start_seconds)
        node = world.pick_node(avoid=[pod.node for pod in self.pods[-3:]], may_be_spot=self.replicas > 1)
        pod = SimulatedPod(
            world, self.namespace, owner, self._containers, start, lambda: self.stop_seconds, node, age, self
        )
        self.pods.append(pod)
        if not age:
            self._record_set("SuccessfulCreate", f"Created pod: {pod.name}")
        return pod

    def replace(self, pod):
        if pod in self.pods:
            self.pods.remove(pod)
            self._add_pod()

    def _remove_pod(self, pod):
        if pod in self.pods:
            self.pods.remove(pod)
            self._record_set("SuccessfulDelete", f"Deleted pod: {pod.name}")
            pod.delete()

    def scale(self, replicas, by="kubectl"):
        if replicas != self.replicas:
            self.record("ScalingReplicaSet", f"Scaled replica set {self._sets[-1].name} to {replicas}")
            self.replicas, self._state = replicas, replace(self._state, scaled_by=by)
            self._publish()
        while len(self.pods) < replicas:
            self._add_pod()
        while len(self.pods) > replicas:
            self._remove_pod(self.pods[-1])

    def deploy_now_and_then(self, per_hour_at_peak):
        while True:
            yield from self._world.until_next(per_hour_at_peak)
            if not self.is_busy:
                yield from self.rollout()

    def rollout(self):
        self.is_busy, old = True, list(self.pods)
        self._new_revision()
        step = -(-len(old) // 4)
        while old:
            leaving, old = old[:step], old[step:]
            self.record("ScalingReplicaSet", f"Scaled up replica set {self._sets[-1].name} to {len(old)} to go")
            arriving = [self._add_pod() for _ in leaving]
            while not all(pod.state.ready or pod.state.deleting or pod.is_gone for pod in arriving):
                yield 2
            for pod in leaving:
                self._remove_pod(pod)
            self.pods_replaced += len(leaving)
        self.scale(self.replicas)
        self.is_busy = False

    def delete(self):
        self.service.delete()
        for state in (self._state, *self._sets):
            self._world.emit(state, deleted=True)
        for pod in self.pods:
            pod.delete()
        self.pods = []
