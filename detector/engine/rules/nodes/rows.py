"""The rules on nodes that are only data."""

from detector.config.values import MINUTE
from detector.engine.base.failure_modes import FailureMode
from detector.engine.evaluation.rule import row
from detector.engine.evaluation.shapes import EventsInWindow
from detector.engine.model.signal_names import SignalName
from detector.engine.rules._messages import first_sentence
from detector.observations.facts import Event, Node

EVICTION_STORM = row(
    Node,
    EventsInWindow(
        SignalName.EVICTIONS, "has evicted {count} pods within {window}", gist=first_sentence, dates_from_oldest=True
    ),
    name="EvictionStorm",
    failure_mode=FailureMode.NODE_PRESSURE,
    fires="{count} pods are evicted from a node within {window}",
    quiet="a drain",
    count=5,
    window=10 * MINUTE,
    outlives=True,
)
IMAGE_GC_FAILING = row(
    Node,
    # The kubelet collects images every five minutes.
    EventsInWindow(SignalName.GC_FAILED, "keeps failing to collect garbage", repeats_within=6 * MINUTE),
    name="ImageGCFailing",
    failure_mode=FailureMode.OTHER,
    fires="image or container garbage collection reports {count} failures within {window}",
    quiet="one `InvalidDiskCapacity` at kubelet start",
    count=3,  # two failed rounds make three events: the second is reported twice
    window=30 * MINUTE,
    needs=(Event,),
)
