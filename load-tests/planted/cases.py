"""Builds the case of a seed."""

from typing import NamedTuple

from planted.causes import CAUSES
from planted.decoys import DECOYS
from planted.scene import Scene, Truth


class Case(NamedTuple):
    seed: int
    sort: str
    scene: Scene
    truth: Truth
    recording: bytes


def build(seed: int, shuffled: bool = False) -> Case:
    """Returns a seed's case. The sorts of cause take turns, so that any run of seeds has them evenly."""
    scene = Scene(seed, shuffled)
    sort = list(CAUSES)[seed % len(CAUSES)]
    truth = CAUSES[sort](scene)
    for decoy in scene.random.sample(list(DECOYS.values()), scene.random.randint(3, 5)):
        decoy(scene)
    return Case(seed, sort, scene, truth, scene.record())
