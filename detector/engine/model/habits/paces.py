"""How long a node group takes to give a node, and a workload's pod to become ready. Neither earns over LONGEST."""

from msgspec.structs import replace

from detector.config.values import DAY, MINUTE
from detector.engine.base.keys import Key
from detector.engine.model.baselines import Baselines, BaselineStore, Design

LONGEST = 30 * MINUTE  # a pod that waits longer is in trouble, whatever is usual
_MARGIN = 1.5  # times the usual most

# By workload, in seconds from a pod's placement until it is ready. PodLifecycleSlow feeds it. The floor is a probe's
# period and a pull.
START = Design(table="start-times", length=30, idle=30 * DAY, most_keys=10_000, share=0.95, floor=14, least_values=5)
# By node group, in seconds from a pod's first refusal until it is placed. Nodes come seldom, so three must do.
_ARRIVAL = replace(START, table="node-arrivals", most_keys=200, least_values=3)


class Paces:
    def __init__(self, store: BaselineStore) -> None:
        self._starts, self._arrivals = store.open(START), store.open(_ARRIVAL)

    def learn_arrival(self, group: str, seconds: float) -> None:
        if 0 < seconds <= LONGEST:
            self._arrivals.learn_one(group, seconds)

    def usual_arrival(self, group: str) -> float:
        """Returns the most seconds that are usual, or 0 while too little is known."""
        return _usual(self._arrivals, group)

    def usual_start(self, workload: Key) -> float:
        """Returns the most seconds that are usual, or 0 while too little is known."""
        return _usual(self._starts, workload)

    def group_named_in(self, promise: str) -> str:
        """Returns the known group that an autoscaler's message names. Nodes without a group's label are in ""."""
        return max((group for group in self._arrivals.histories if group in promise), key=len, default="")

    def adopt_start(self, workload: Key, seconds: float) -> None:
        """Takes over what another engine has learned."""
        _adopt(self._starts, workload, seconds)

    def adopt_arrival(self, group: str, seconds: float) -> None:
        _adopt(self._arrivals, group, seconds)


def allowance(usual: float) -> float:
    """Returns how long to wait for what usually takes so long at most."""
    return min(_MARGIN * usual, LONGEST)


def _usual(baselines: Baselines, key: str) -> float:
    return baselines.usual_most(key) if baselines.is_warm(key) else 0.0


def _adopt(baselines: Baselines, key: str, seconds: float) -> None:
    for _ in range(baselines.design.least_values):
        baselines.learn_one(key, seconds)
