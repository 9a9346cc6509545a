"""Words the way back from a change, as a command or a sentence."""

from detector.engine.base import words
from detector.engine.base.keys import Key, kind_of, name_of, namespace_of
from detector.engine.incidents.undo import reverts
from detector.engine.incidents.undo.steps import (
    DeletePod,
    RollBack,
    RollBackRelease,
    Scale,
    Select,
    Step,
    Steps,
    Uncordon,
)
from detector.engine.model.revisions import REVISION_LABEL
from detector.observations.facts.core import Tool

# Helm keeps its revision numbers in the labels of Secrets, which the detector does not watch, and without a number
# `helm rollback` is a toggle. So the command looks the number up. Of the revisions begun by the given time, the last is
# the bad one, and this prints the one before it that did not fail. Helm refuses "none"; it would take 0 for "previous".
_REVISION_BEFORE = (
    '{{$good := "none"}}{{$last := "none"}}{{range .items}}{{with .metadata}}{{if le .creationTimestamp "TIME"}}'
    '{{$good = $last}}{{if eq .labels.status "deployed" "superseded"}}{{$last = .labels.version}}{{end}}'
    "{{end}}{{end}}{{end}}{{$good}}"
)
_SOURCES = {Tool.ARGO_CD: "Argo CD Application", Tool.FLUX: "Flux Kustomization", Tool.FLUX_HELM: "Flux HelmRelease"}


def command(steps: Steps) -> str:
    """Returns one line for a shell, which stops at the first step that fails."""
    return " && ".join(map(_command, steps))


def _command(step: Step) -> str:
    match step:
        case RollBack(key, revision):
            pinned = f"--to-revision={revision}"
            return words.kubectl("rollout", "undo", _reference(key), pinned, namespace=namespace_of(key))
        case RollBackRelease():
            return _helm_rollback(step)
        case DeletePod(namespace, name, revision_hash):
            chosen = "--field-selector", f"metadata.name={name}", "-l", f"{REVISION_LABEL}={revision_hash}"
            return words.kubectl("delete", "pod", *chosen, namespace=namespace)
        case Scale(key, replicas):
            return words.kubectl("scale", _reference(key), f"--replicas={replicas}", namespace=namespace_of(key))
        case Select(key, selector):
            pairs = ",".join(f"{name}={value}" for name, value in selector.items())
            return words.kubectl("set", "selector", _reference(key), pairs, namespace=namespace_of(key))
        case Uncordon(key):
            return words.kubectl("uncordon", name_of(key))


def _helm_rollback(step: RollBackRelease) -> str:
    records = "secrets", "-l", f"owner=helm,name={step.release}", "--sort-by=.metadata.creationTimestamp"
    template = _REVISION_BEFORE.replace("TIME", words.moment(step.time))
    look_up = words.kubectl("get", *records, "-o", f"go-template={template}", namespace=step.namespace)
    rollback = words.kubectl("rollback", step.release, namespace=step.namespace, program="helm")
    return f'{rollback} "$({look_up})"'


def _reference(key: Key) -> str:
    return f"{kind_of(key).lower()}/{name_of(key)}"


def revert_sentence(revert: reverts.Revert) -> str:
    applier = revert.applier
    source = f"{_SOURCES[applier.tool]} {'/'.join(filter(None, (applier.namespace, applier.name)))}"
    if not revert.revision:
        return f"{source} applies it, so revert the change at its source."
    return f"{source} applies it, so revert revision {revert.revision} at its source, to {revert.revision_before}."
