"""What is usual in this cluster, as far as that decides a page or a cause.

Each habit can lengthen a wait or add evidence only within a bound that its module states, and none can excuse the loss
of a Service that something depends on.
"""

from detector.engine.model.baselines import BaselineStore
from detector.engine.model.habits.clients import Clients
from detector.engine.model.habits.paces import Paces
from detector.engine.model.habits.routines import Routines


class Habits:
    def __init__(self, store: BaselineStore) -> None:
        self.paces = Paces(store)
        self.routines = Routines(store)
        self.clients = Clients(store)
