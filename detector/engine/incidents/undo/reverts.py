"""Finds what to revert at its source, for a change that Argo CD or Flux applied."""

from msgspec import Struct

from detector.config.values import MINUTE
from detector.engine.causes.timing import SAME_ACT
from detector.engine.model import appliers
from detector.engine.model.change_log import ChangeRow, ChangeType
from detector.engine.model.cluster import Cluster
from detector.observations.facts import (
    Object,
)
from detector.observations.facts.core import Applier

_LONGEST_SYNC = 10 * MINUTE  # from the start of a sync, through its hooks, to the write of a workload
_GITOPS_WRITERS = ("argocd", "kustomize-controller", "helm-controller")


class Revert(Struct, frozen=True):
    """A change that has to be taken back at its source, which no command on the cluster can do."""

    applier: Applier
    revision: str = ""  # the one that brought the change, if that is known
    revision_before: str = ""


def revert_for(cluster: Cluster, change: ChangeRow) -> Revert | None:
    """Returns what to revert, for a change that Argo CD or Flux made."""
    state = cluster.state(change.key, Object)
    if state is None or state.applier is None or state.applier.tool not in appliers.KINDS:
        return None
    if change.writer and not change.writer.startswith(_GITOPS_WRITERS):
        return None
    if not change.writer and change.type != ChangeType.ROLLOUT:  # it may as well be an autoscaler's, or a person's
        return None
    applier = state.applier
    sources = [key for key in cluster.graph.keys(appliers.KINDS[applier.tool]) if appliers.names(applier, key)]
    if len(sources) != 1:
        return Revert(applier)
    syncs = [row for row in cluster.change_log.of(sources[0]) if row.type == ChangeType.UPGRADED]
    before = [row for row in syncs if change.time - _LONGEST_SYNC <= row.time <= change.time]
    # Its status may be written only once it has applied everything.
    after = [row for row in syncs if change.time < row.time <= change.time + SAME_ACT]
    candidates = before[-1:] + after[:1]
    if len(candidates) != 1:  # of two, either may have brought it
        return Revert(applier)
    return Revert(applier, candidates[0].new, candidates[0].old)
