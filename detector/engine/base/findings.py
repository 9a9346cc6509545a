"""What a rule or a learner says about one object, and what it says about itself."""

import math
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from detector.config.rules import Severity
from detector.config.values import MINUTE
from detector.engine.base.clock import Time
from detector.engine.base.failure_modes import FailureMode

NOTICE = 15 * MINUTE  # how long an alert on something that happened once stays up
NOT_YET = math.inf


class Suspect(Struct, frozen=True, gc=False):
    """Something that may be the cause of a finding."""

    key: str
    link: str  # completes "<the symptom's subject> ... <the suspect>", as in "has pods on"
    # failing: if it has an alert itself. shared: if it links several subjects. always: on this evidence alone.
    when: Literal["failing", "shared", "always"] = "failing"


class Awaited(StrEnum):
    """What a wait is for. The values are stored, and `text/waits.py` has the words."""

    NEW_NODE = "new-node"
    REPLACEMENT_NODE = "replacement-node"
    NODE_RETURN = "node-return"
    NODE_SET_UP = "node-set-up"
    PREEMPTION = "preemption"
    SCHEDULER = "scheduler"
    TURN = "turn"
    GRACE_PERIOD = "grace-period"
    PROTECTED_POD = "protected-pod"
    VOLUME = "volume"
    DATA = "data"
    DECLARED_TIMEOUT = "declared-timeout"
    DEPENDENCY = "dependency"
    MOVE = "move"
    PLANNED_WORK = "planned-work"
    CREATION = "creation"
    FORCED_DETACH = "forced-detach"
    PULL = "pull"
    PROBES = "probes"
    USUAL_START = "usual-start"
    START = "start"


class Wait(Struct, frozen=True, gc=False):
    """Something under way that will mend a finding, which does not fire meanwhile."""

    awaited: Awaited
    on: str  # the key of the object that it is about, if there is one
    until: Time  # by then it has taken too long


class Finding(Struct, gc=False, omit_defaults=True):
    """What is wrong with one object, as data. `text/findings.py` makes the sentences, and says each thing once."""

    problem: str  # completes "<object> ...", as in "cannot be scheduled"; holds no running clock
    since: Time | None  # None: a snapshot shows the state but not its age, so the wait is taken as served
    reason: str = ""  # why, as a clause in our own words that names the thing to fix
    quote: str = ""  # the cluster's own words, whole
    gist: str | None = None  # the part of the quote that belongs in a summary: None for all of it, "" for none
    intro: str = ""  # our words that lead up to the quote, as in "it ended with"
    remark: str = ""  # whole sentences of ours that a summary has no room for: figures, consequences, advice
    summary_suffices: bool = False  # the rest of the quote adds little, so a short account leaves it out
    recurs: Literal["", "itself", "inherited"] = ""  # it comes and goes, or the objects that it replaced had it too
    next_step: str = ""  # a read-only command; the default describes the object
    until: Time | None = None  # the evidence lapses then, unless it is renewed
    proved: Time | None = None  # from events alone: the wait counts only up to this time
    happened: Time | None = None  # something that happened once: it stands for NOTICE, even if the object goes
    not_before: Time = 0.0  # pending until then, however old; NOT_YET while a count is not reached
    wait: Wait | None = None  # the rule's own; `paging/waits.py` adds those that hold for all rules
    is_a_loss: bool = False  # it has served and no longer does, which no wait excuses
    critical: bool = False
    suspects: tuple[Suspect, ...] = ()  # the likeliest first
    objects: tuple[str, ...] = ()  # keys of other affected objects
    event_reason: str = ""  # of the events that it is about, for the settings that match reasons
    hint: bool = False  # suspicious, but it may be meant: evidence for a cause, and never sent
    weak: bool = False  # a hint that is true of many healthy clusters too, and so ranks below the others
    subject: str = ""  # the key of what the alert is about, where that is not the object's top owner
    stale_kinds: tuple[str, ...] = ()  # while this holds, no finding on these kinds ends on the word of their status


class AlertType(Struct, frozen=True, kw_only=True):
    """A row of the catalogue. `after`, `count` and `window` are None where the alert has no such setting."""

    name: str
    fires: str  # completes "Fires when ...", with {after}, {count} and {window}
    quiet: str = ""  # completes "Stays quiet for ..."
    hint: str = ""  # completes "Is a hint when ...", for an alert that can be one; `fires` is empty if it is only that
    failure_mode: FailureMode = FailureMode.OTHER
    severity: Severity = "warning"
    after: float | None = None
    waives_wait: bool = False  # it can fire without that wait, so a longer one is no sure way to spare a page
    count: int | None = None
    window: float | None = None
    learned: bool = False
    stock: dict[str, str] = {}  # "kubernetes" or "openshift" to the stock alert that covers the same ground
