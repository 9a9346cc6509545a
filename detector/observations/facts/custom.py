"""Any kind that has no row in the table of kinds."""

from detector.observations.facts.core import Conditioned
from detector.observations.facts.network import Backend
from detector.observations.health import Health


class CustomResource(Conditioned):
    """`kind` is "CustomResource" for all of them, and `of` the resource's own."""

    of: str = ""
    group: str = ""
    health: Health | None = None
    backends: tuple[Backend, ...] = ()  # of the Gateway API's routes
    revision: str = ""  # that Argo CD or Flux last set out to apply
