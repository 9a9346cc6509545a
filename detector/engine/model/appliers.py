"""The resources by which Argo CD and Flux apply other objects, which name them in their labels and annotations."""

from detector.engine.base.keys import Key, kind_of, name_of, namespace_of
from detector.engine.model.cluster import Cluster
from detector.observations.facts.core import Applier, Tool

KINDS = {
    Tool.ARGO_CD: "Application.argoproj.io",
    Tool.FLUX: "Kustomization.kustomize.toolkit.fluxcd.io",
    Tool.FLUX_HELM: "HelmRelease.helm.toolkit.fluxcd.io",
}


def names(applier: Applier, key: Key) -> bool:
    is_of_its_kind = KINDS.get(applier.tool) == kind_of(key)
    return is_of_its_kind and name_of(key) == applier.name and applier.namespace in ("", namespace_of(key))


def applier_of(cluster: Cluster, key: Key) -> Applier | None:
    known = cluster.objects.get(key)
    return known.state.applier if known and known.state else None


def is_applied_by(cluster: Cluster, key: Key, resource: Key) -> bool:
    applier = applier_of(cluster, key)
    return applier is not None and names(applier, resource)
