"""Which tool applies an object is read from the marks that each leaves."""

import msgspec
import pytest

from detector.observations.facts.core import Applier, Tool
from detector.observations.kubernetes.custom import custom_resource
from detector.observations.kubernetes.workloads import DeploymentSchema

CHART = {"app.kubernetes.io/managed-by": "Helm", "app.kubernetes.io/instance": "store"}
RELEASE = {"meta.helm.sh/release-name": "store", "meta.helm.sh/release-namespace": "shop"}
FLUX = {"helm.toolkit.fluxcd.io/name": "store", "helm.toolkit.fluxcd.io/namespace": "flux"}
TRACKED = {"argocd.argoproj.io/tracking-id": "team_front:apps/Deployment:shop/web"}


@pytest.mark.parametrize(
    ("metadata", "applier"),
    [
        ({"labels": {"app.kubernetes.io/instance": "store"}}, None),
        ({"annotations": RELEASE}, Applier(Tool.HELM, "store", "shop")),
        ({}, Applier(Tool.UNKNOWN)),
        ({"annotations": RELEASE | {"meta.helm.sh/release-name": "a,name!=b"}}, Applier(Tool.UNKNOWN)),
        ({"annotations": RELEASE, "labels": CHART | FLUX}, Applier(Tool.FLUX_HELM, "store", "flux")),
        ({"annotations": RELEASE | TRACKED}, Applier(Tool.ARGO_CD, "front", "team")),
        ({"managedFields": [{"manager": "argocd-controller"}]}, Applier(Tool.ARGO_CD, "store")),
        ({"ownerReferences": [{"kind": "ClusterServiceVersion", "name": "x"}]}, Applier(Tool.OPERATOR)),
    ],
)
def test_the_outermost_tool_is_the_applier(metadata, applier):
    manifest = {"kind": "Deployment", "metadata": {"name": "web", "labels": CHART, **metadata}}
    assert msgspec.convert(manifest, DeploymentSchema).fact().applier == applier


@pytest.mark.parametrize(
    ("kind", "group", "status", "revision"),
    [
        ("Application", "argoproj.io", {"operationState": {"syncResult": {"revision": "4f2a"}}}, "4f2a"),
        ("Application", "argoproj.io", {"operationState": "Running"}, ""),
        ("Kustomization", "kustomize.toolkit.fluxcd.io", {"lastAttemptedRevision": "main@sha1:4f"}, "main@sha1:4f"),
        ("Kustomization", "kustomize.toolkit.fluxcd.io", {"lastAttemptedRevision": "run `this`"}, ""),
        ("Kustomization", "example.com", {"lastAttemptedRevision": "4f2a"}, ""),
    ],
)
def test_the_revision_is_read_only_from_the_tools_that_have_one(kind, group, status, revision):
    assert custom_resource(kind, group, {"status": status}).revision == revision
