"""The clock and the waits of delivery, which no setting changes. Times are in seconds."""

import time
from collections.abc import Callable
from typing import NamedTuple

from detector import engine_thread
from detector.config.values import MINUTE


class Timing(NamedTuple):
    clock: Callable[[], float] = time.monotonic
    engine_busy_for: Callable[[], float] = engine_thread.busy_for
    resend: float = 30.0  # a peer that has restarted knows nothing until then
    first_notification: float = MINUTE  # twice Alertmanager's usual group_wait
    check_silences: float = 15.0  # how late a silence may show, and the "resolved" of an acknowledged alert may be
    gossip: float = 0.5  # Alertmanager's replicas pass on a new silence every 0.2 s


DEFAULT_TIMING = Timing()
