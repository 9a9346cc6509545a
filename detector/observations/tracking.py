"""The words in which a row of `tracked_kinds.py` says what is kept of a kind, and what a change to it can do."""

from collections.abc import Callable, Mapping
from enum import Enum, Flag, auto
from typing import Any, NamedTuple

Content = Mapping[str, Any]  # an object, as decoded JSON or YAML


class Harm(Flag):
    """What a change can do to the things that it applies to."""

    NONE = 0
    REFUSED = auto()  # the API server will not create a pod
    UNPLACED = auto()
    NO_VOLUME = auto()
    NO_IMAGE = auto()
    CANNOT_START = auto()
    MISBEHAVES = auto()  # the program crashes, hangs or is unready
    OUT_OF_MEMORY = auto()
    DISPLACED = auto()
    HOLDS_DRAIN = auto()
    UNROUTED = auto()  # traffic does not reach its backend
    NOT_SCALED = auto()
    NOT_RUN = auto()  # a scheduled run is left out
    ANYTHING = auto()


class Reach(Enum):
    """What an object applies to, besides the objects that name it."""

    NOTHING_ELSE = auto()
    TARGET = auto()  # the objects that it names
    ACCOUNTS = auto()  # the pods that run as its subjects
    PODS = auto()  # those that it selects in its namespace
    NAMESPACE = auto()  # everything in its namespace
    REQUESTS = auto()  # whatever it admits, in any namespace
    INSTANCES = auto()  # the objects of the kind that it defines, and the programs that may use them


class Stance(Enum):
    """Whether an object does harm by going or by coming."""

    PROVIDES = auto()
    RESTRICTS = auto()
    EITHER = auto()


class Names(NamedTuple):
    """A field that holds the name of another object."""

    kind: str  # empty if the field holds a whole reference, with a kind and a name
    path: str


class Tracking(NamedTuple):
    """What is kept of one kind, and what a change to it can do.

    A path has dots between its steps, and `*` stands for each key of a map or item of a list. A field is called by the
    path's last fixed step, its *aspect*, and then by what each `*` stood for.
    """

    show: tuple[str, ...] = ()  # only fields that cannot hold a credential
    digest: tuple[str, ...] = ()
    summarize: Callable[[Content], dict[str, str]] | None = None  # gives more fields to show, which no path can
    pod_spec: str = ""  # the path of its pod template's spec
    names: tuple[Names, ...] = ()
    applies_to: Reach = Reach.NOTHING_ELSE
    scope: str = ""  # the path of its subjects, its selector, or its rules for requests, as `applies_to` needs
    default_if: str = ""  # the path of the flag that makes it apply to whatever names no other of its kind
    can_cause: Harm = Harm.ANYTHING
    typically: Harm = Harm.NONE
    by_aspect: Mapping[str, Harm] = {}  # in place of `typically`
    stance: Stance = Stance.PROVIDES
    grants: tuple[str, ...] = ()  # the aspects of which one more takes nothing away
    needs_restart: bool = False  # a change may do nothing until a pod is next made or started
    only_at_admission: bool = False  # it never reaches a pod that exists, not even as its containers restart
