"""Weeks in the life of a cluster, from a seed, with labelled anomalies planted in it."""

from simulator.anomalies import plant
from simulator.life import populate
from simulator.world import DAY, World


def simulate(seed, days=28, namespaces=200, anomalies_per_kind=20):
    """The world, which lists its `planted` anomalies once its `observations()` have been taken."""
    world = World(seed, days * DAY)
    populate(world, namespaces)
    plant(world, anomalies_per_kind)
    return world
