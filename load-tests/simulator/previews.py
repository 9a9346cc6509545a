"""Namespaces that come and go, with their claims and load balancers."""

from msgspec.structs import replace

from detector.observations.facts import (
    PersistentVolume,
    PersistentVolumeClaim,
    Reference,
    ResourceQuota,
    VolumeAttachment,
)
from simulator.workloads import SimulatedDeployment
from simulator.world import MINUTE


class Preview:
    def __init__(self, world, prefix):
        self._world, self._others = world, []
        self._namespace = world.add_namespace(f"{prefix}-{world.suffix()}")
        self.parts = []

    def _add(self, state):
        self._others = [*(other for other in self._others if other.uid != state.uid), state]
        self._world.emit(state)
        return state

    def build(self, parts):
        world, name = self._world, self._namespace.name
        yield 3
        self._add(ResourceQuota("limits", name, world.uid(), world.now, hard={"pods": "50"}, used={"pods": "16"}))
        self.parts = [SimulatedDeployment(world, name, f"part-{number}", 2) for number in range(parts)]
        claim = PersistentVolumeClaim("data", name, world.uid(), world.now, phase="Pending", storage_class="standard")
        self._add(claim)
        self.parts[0].service.change(type="LoadBalancer", has_address=False)
        yield world.random.uniform(5, 90)
        volume, owner = f"pvc-{claim.uid}", Reference("PersistentVolumeClaim", "data", name, claim.uid)
        self._add(PersistentVolume(volume, "", world.uid(), world.now, phase="Bound", claim=owner))
        self._add(replace(claim, phase="Bound", volume=volume))
        self._add(VolumeAttachment(f"csi-{claim.uid}", "", world.uid(), world.now, volume=volume, attached=True))
        yield world.random.uniform(20, 3 * MINUTE)
        self.parts[0].service.change(has_address=True)

    def delete(self):
        world = self._world
        world.emit(namespace := replace(self._namespace, deleting=world.now, terminating=True))
        for part in self.parts:
            part.delete()
        for state in self._others:
            self._add(replace(state, deleting=world.now, finalizers=("example.com/protection",)))
        yield world.random.uniform(70, 3 * MINUTE)
        for state in (*self._others, namespace):
            world.emit(state, deleted=True)


def continuous_integration(world, scale):
    def test_run():
        preview = Preview(world, "ci")
        yield from preview.build(world.random.randint(2, 8))
        for _ in range(world.random.randint(1, 3)):
            yield world.about(8 * MINUTE, 0.5)
            yield from world.random.choice(preview.parts).rollout()
        yield from preview.delete()

    while True:
        yield from world.until_next(6 * scale)
        world.start(test_run())


def nightly_clean_up(world):
    """The day's review environments are all deleted at once."""
    while True:
        yield world.until_hour(10)
        previews = [Preview(world, "review") for _ in range(round(4 * world.busyness_at(14)))]
        for preview in previews:
            yield from preview.build(3)
        yield world.until_hour(23)
        for preview in previews:
            world.start(preview.delete())
