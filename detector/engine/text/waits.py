"""Words what a finding is waiting for."""

from detector.engine.base.findings import Awaited, Wait
from detector.engine.base.keys import title

# Each completes "It waits for ...". {} is the object that the wait is on.
_AWAITED = {
    Awaited.NEW_NODE: "the node that an autoscaler is adding",
    Awaited.REPLACEMENT_NODE: "a node in place of {}, which was taken away on purpose",
    Awaited.NODE_RETURN: "{}, which is away on purpose",
    Awaited.NODE_SET_UP: "the agents of {}, which is new",
    Awaited.PREEMPTION: "the preempted pods on {} to stop",
    Awaited.SCHEDULER: "an answer from {}",
    Awaited.TURN: "its turn in a queue",
    Awaited.GRACE_PERIOD: "{} to stop, within its grace period",
    Awaited.PROTECTED_POD: "{} to end, which may not be evicted",
    Awaited.VOLUME: "the volume of {}",
    Awaited.DATA: "the storage of {}, which is being made or filled",
    Awaited.DECLARED_TIMEOUT: "the controller of {}, for as long as its timeout allows",
    Awaited.DEPENDENCY: "{}, which it depends on and whose controller is at work",
    Awaited.MOVE: "{} to be moved by its controller, which has started its successor",
    Awaited.PLANNED_WORK: "the end of the work on {}, which still serves",
    Awaited.CREATION: "{} to be made",
    Awaited.FORCED_DETACH: "its volume to be detached from another node by force",
    Awaited.PULL: "the image of {} to be pulled",
    Awaited.PROBES: "{} to start, for as long as its probes allow",
    Awaited.USUAL_START: "{} to start, for as long as its workload's pods usually take",
    Awaited.START: "its pods to start, which have just got what they waited for",
}


def awaited(wait: Wait) -> str:
    return _AWAITED[wait.awaited].format(title(wait.on) if wait.on else "")
