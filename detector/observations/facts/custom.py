"""Any kind that has no row in the table of kinds."""

from detector.observations.facts.core import Conditioned
from detector.observations.facts.network import Backend
from detector.observations.health import Health


class CustomResource(Conditioned):
    """An object of a kind that has no row in the table of kinds.

    `kind` is always "CustomResource", and `of` is the object's own.
    """

    of: str = ""
    group: str = ""
    health: Health | None = None
    backends: tuple[Backend, ...] = ()  # of the Gateway API's routes
    desired: int | None = None  # how many pods its spec asks for, by convention; zero while it is put to sleep
    pod_hash: str = ""  # of the ReplicaSet that it is rolling out, once its controller has seen its spec
    is_promoted: bool = False  # that ReplicaSet has become the stable one
    revision: str = ""  # that Argo CD or Flux last set out to apply
