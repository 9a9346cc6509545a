"""The records in which the watcher says what it is watching and has listed."""

from fnmatch import fnmatchcase

from detector.observations.facts.core import Tagged

# Changes within one tick are evaluated together, once the stream's time has passed it, so that a storm costs one pass.
TICK = 0.25


class Heartbeat(Tagged):
    """The watcher's first record in a run, and one every few seconds after."""

    sees: tuple[str, ...] = ()  # kinds that are listed and being watched
    unseen: dict[str, str] = {}  # required kinds that are served but not watched, with the reason
    starting: bool = False  # until the first list of every kind has ended or failed
    cluster_uid: str = ""  # of the kube-system namespace
    server_version: str = ""
    relisting: bool = False  # a routine list is under way: nothing was missed, and every kind is still watched
    unseen_optional: dict[str, str] = {}  # like `unseen`, for kinds whose absence must page no one
    clock_step: float = 0.0  # how far the API server's clock has jumped since the last record, in seconds
    namespaces: tuple[str, ...] = ()  # where only these are watched, and no cluster-scoped kind
    context: str = ""  # of the kubeconfig; empty in a pod
    included: tuple[str, ...] = ()  # globs of the namespaces whose objects are sent; empty for all
    excluded: tuple[str, ...] = ()
    mid_list: bool = False  # a list is under way, and this is not its first record: whoever begins here has missed some

    def covers(self, namespace: str) -> bool:
        """Returns whether a namespace's objects are sent, so that an object that is not known does not exist."""
        if self.namespaces and namespace not in self.namespaces:
            return False
        if self.included and not any(fnmatchcase(namespace, glob) for glob in self.included):
            return False
        return not any(fnmatchcase(namespace, glob) for glob in self.excluded)


class Listed(Tagged):
    """The mark that a list is complete.

    Whatever it covers that has not been observed since `started` no longer exists.
    """

    of: str  # `Kind`, or `Kind.group` for a custom one
    started: float
    namespace: str = ""  # empty for all


class Synced(Listed):
    """Another tag for `Listed`, which stored recordings and topics have. Nothing writes it."""
