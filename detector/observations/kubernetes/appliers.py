"""Which tool applies an object, by the marks that each leaves on it, and which revision a GitOps tool is applying."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from detector.observations.facts.core import Applier, Tool

_NAME = re.compile(r"[a-z0-9][-a-z0-9.]{0,252}")
_REVISION = re.compile(r"\w[\w./@:+-]{0,199}", re.ASCII)  # a commit, "main@sha1:...", or a chart's version
_FLUX_GROUPS = {"helm.toolkit.fluxcd.io": Tool.FLUX_HELM, "kustomize.toolkit.fluxcd.io": Tool.FLUX}
_FLUX_REVISION = ("status", "lastAttemptedRevision")
_REVISION_FIELDS = {
    ("argoproj.io", "Application"): ("status", "operationState", "syncResult", "revision"),
    ("kustomize.toolkit.fluxcd.io", "Kustomization"): _FLUX_REVISION,
    ("helm.toolkit.fluxcd.io", "HelmRelease"): _FLUX_REVISION,
}


def applier_of(labels: Mapping[str, str], annotations: Mapping[str, str], managers: Iterable[str]) -> Applier | None:
    """Returns the outermost tool: Flux leaves Helm's marks too, and Argo CD those of the chart that it renders."""
    if labels.get("addonmanager.kubernetes.io/mode") == "Reconcile":
        return Applier(Tool.OPERATOR)
    for group, tool in _FLUX_GROUPS.items():
        if name := labels.get(f"{group}/name"):
            return _named(tool, name, labels.get(f"{group}/namespace", ""))
    if application := _argo_application(labels, annotations, managers):
        namespace, _, name = application.rpartition("_")  # one outside Argo CD's own namespace has that in front
        return _named(Tool.ARGO_CD, name, namespace)
    if release := annotations.get("meta.helm.sh/release-name"):
        return _named(Tool.HELM, release, annotations.get("meta.helm.sh/release-namespace", ""))
    # A chart's templates write this label, so it is there after `helm template` too. Only Helm adds the annotations.
    if labels.get("app.kubernetes.io/managed-by") == "Helm":
        return Applier(Tool.UNKNOWN)
    return None


def _argo_application(labels: Mapping[str, str], annotations: Mapping[str, str], managers: Iterable[str]) -> str:
    if tracking_id := annotations.get("argocd.argoproj.io/tracking-id"):
        return tracking_id.partition(":")[0]
    if application := labels.get("argocd.argoproj.io/instance"):
        return application
    # Before 3.0 it tracked by a label that most charts set as well.
    if any(manager.startswith("argocd") for manager in managers):
        return labels.get("app.kubernetes.io/instance", "")
    return ""


def _named(tool: Tool, name: str, namespace: str) -> Applier:
    """Checks the names, since anyone can write an annotation and these go into commands."""
    if all(_NAME.fullmatch(each) for each in (name, namespace or name)):
        return Applier(tool, name, namespace)
    return Applier(Tool.UNKNOWN)


def synced_revision(kind: str, group: str, content: Mapping[str, Any]) -> str:
    """Returns the revision that Argo CD or Flux last set out to apply, and nothing for any other resource."""
    value: Any = content
    for field in _REVISION_FIELDS.get((group, kind), ()):
        value = value.get(field) if isinstance(value, Mapping) else None
    return value if isinstance(value, str) and _REVISION.fullmatch(value) else ""
