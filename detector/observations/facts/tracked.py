"""Any kind that no rule reads, and that is followed only for its changes."""

from detector.observations.facts.core import Object


class Tracked(Object):
    """An object of a kind that is only tracked, such as a Role. `kind` is always "Tracked", and `of` is its own."""

    of: str = ""
