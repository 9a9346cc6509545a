"""Words an incident's root: what broke, why, and what to run next. Each is said once."""

from itertools import pairwise

from msgspec import Struct

from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Suspect
from detector.engine.base.keys import Key, kind_of, short_title, subject_of, title
from detector.engine.causes.diagnoses import Diagnoses
from detector.engine.causes.diagnosis import Basis, Cause, Diagnosis, Trait, TraitType
from detector.engine.incidents.headline import BesideRoot, Headline, OfAlert
from detector.engine.text import commands, findings

_LONGEST_TITLE = 1000
_LONGEST_TRAIT = 4000  # a kubelet's message can list every one of its checks

_LOSSES_THEMSELVES = (
    FailureMode.NO_ENDPOINTS,
    FailureMode.WRONG_PORT,
    FailureMode.RUN_FAILED,
    FailureMode.RUNS_MISSED,
    FailureMode.DRAIN_STUCK,
    FailureMode.CANNOT_SCALE,
)
_FAULTS = {
    Basis.ALERT: "is failing",
    Basis.CREATED: "was created",
    Basis.CHANGED: "was changed",
    Basis.DRAINED: "was drained",
    Basis.DELETED: "was deleted",
    Basis.SCALED_TO_ZERO: "was scaled to zero",
    Basis.NAMED: "is what several objects fail on",
    Basis.MENTIONED: "is what the error names",
    Basis.SHARED_NODE: "is where several workloads fail",
    Basis.SHARED_IMAGE: "breaks the workloads that run it",
    Basis.SHARED_CLASS: "does not give several claims their volumes",
    Basis.SHARED_TRAIT: "has several failing nodes",
    Basis.SHARED_WORKLOAD: "seems to bring down the nodes that it runs on",
    Basis.MANY_NODES: "has several failing nodes",
    Basis.MANY_OPERATORS: "has many operators failing at once",
}
_WRITES = {Basis.CREATED: "The new", Basis.CHANGED: "A change to", Basis.DRAINED: "The drain of"}
_IS_MISSING = "is missing, or lacks what its users need from it"
_FAULTS_OF_THE_NAMED = {
    "AdmissionWebhook": "refuses the pods of several workloads",
    "CloudAPI": "is turning requests away",
    "ConfigMap": _IS_MISSING,
    "Image": "cannot be pulled for several workloads",
    "LimitRange": "refuses the pods of several workloads",
    "MutatingAdmissionPolicy": "refuses the requests of several workloads",
    "Namespace": "enforces a Pod Security level that several workloads do not meet",
    "NetworkPlugin": "cannot set up the pods of several workloads",
    "Node": "cannot start the pods of several workloads",
    "NodeGroup": "cannot add the nodes that pods wait for",
    "NodePool.karpenter.sh": "cannot add the nodes that pods wait for",
    "PersistentVolumeClaim": "cannot be used by several workloads",
    "PriorityClass": "is missing",
    "Provisioner.karpenter.sh": "cannot add the nodes that pods wait for",
    "Registry": "fails the image pulls of several workloads",
    "ResourceQuota": "refuses new pods",
    "Runtime": "is not set up on the nodes that need it",
    "RuntimeClass": "is missing",
    "Scheduler": "is not scheduling pods",
    "Secret": _IS_MISSING,
    "Service": "is missing, or lacks the port that its users ask for",
    "ServiceAccount": _IS_MISSING,
    "StorageClass": "does not give several claims their volumes",
    "ValidatingAdmissionPolicy": "refuses the requests of several workloads",
    "Zone": "has lost several nodes at once",
}
_NOUNS = {TraitType.IMAGE: "OS"}
_GROUNDS = {
    Basis.MANY_NODES: "They are grouped because each began to fail soon after another. No common cause is known",
    Basis.SHARED_NODE: "Their pods of the same revision are well on other nodes",
    Basis.SHARED_CLASS: "No claim of this class that is as new as these is known to be bound",
    Basis.SHARED_IMAGE: "They began to fail after taking it, and most of its users fail",
    Basis.SHARED_WORKLOAD: (
        "It was on each of several nodes as they failed, and most of the healthy nodes do not run it"
    ),
}


class RootText(Struct, frozen=True, gc=False, omit_defaults=True):
    """What is said of a root. It is kept, as the root may recover before its symptoms do."""

    title: str = ""
    cause: str = ""
    next_step: str = ""
    # For a title that begins with the losses:
    subject: Key = ""  # of the alert that it is told from; empty if the root has none
    clause: str = ""  # its trouble, after the losses of others
    own_clause: str = ""  # likewise, after its own loss
    is_generic: bool = False  # its trouble is only that it lacks pods
    is_a_change: bool = False  # its trouble is only that it was changed


def of_headline(diagnoses: Diagnoses, headline: Headline) -> RootText:
    if isinstance(headline, OfAlert):
        reasons = (findings.reason(each.finding) for each in (headline.alert, *headline.siblings))
        return _of_alert(diagnoses, headline.alert, next(filter(None, reasons), _no_reason(diagnoses)))
    if isinstance(headline, BesideRoot):
        reasons_given = findings.reason(headline.alert.finding), words.sentence(summary(headline.root_alert))
        return _of_alert(diagnoses, headline.alert, " ".join(filter(None, reasons_given)))
    return _of_root_without_alert(diagnoses, headline.symptom)


def _no_reason(diagnoses: Diagnoses) -> str:
    """Says that there is no reason to give. A file may well leave out one that the cluster has."""
    is_watched = diagnoses.index.cluster.watch_status.heard is not None
    return "The cluster gives no reason." if is_watched else "The input does not show why."


def _of_alert(diagnoses: Diagnoses, alert: AlertState, cause: str) -> RootText:
    mode, finding = diagnoses.index.failure_mode(alert), alert.finding
    if alert.example:
        noun = subject_of(alert.example).kind.lower()
        clause = findings.problem(f"a {noun} of {short_title(alert.subject)}", finding)
        own = findings.problem(f"its {noun}" if alert.cases == 1 and alert.is_outage else f"a {noun}", finding)
    else:
        clause, own = problem(alert), findings.problem("it", finding)
    if mode in _LOSSES_THEMSELVES:
        own = findings.why(finding)
    next_step = commands.for_alert(alert)
    return RootText(problem(alert), cause, next_step, alert.subject, clause, own, mode is FailureMode.UNAVAILABLE)


def _of_root_without_alert(diagnoses: Diagnoses, symptom: AlertState) -> RootText:
    root, cause = diagnoses.root_of(symptom), diagnoses.of(symptom).cause
    heading = words.brief(_heading(root, cause, symptom), _LONGEST_TITLE)
    # A symptom's reason is the root's only where its error names the root. A client's exit code is not.
    is_named = any(suspect.key == root for suspect in symptom.suspects)
    effect = findings.reason(symptom.finding) if is_named else words.sentence(summary(symptom))
    reasons = (words.sentence(_grounds(cause)), effect, words.sentence(problem(symptom)))
    if cause.basis is Basis.SHARED_CLASS:  # its provisioner's word is in the events of a claim
        said = findings.reason(symptom.finding)
        return RootText(heading, f"{reasons[0]} {said}".strip(), commands.for_alert(symptom))
    why = next((text for text in reasons if text and heading not in text), _no_reason(diagnoses))
    command = commands.for_root_without_alert(diagnoses.index.cluster, root, symptom, cause.basis in _WRITES)
    return RootText(
        heading, why, command, clause=f"{title(root)} {fault(root, cause)}", is_a_change=cause.basis is Basis.CHANGED
    )


def _heading(root: Key, cause: Cause, symptom: AlertState) -> str:
    if cause.basis in _WRITES:  # that alone would not read as trouble
        return f"{_WRITES[cause.basis]} {title(root)} broke {title(symptom.subject)}"
    return f"{title(root)} {fault(root, cause)}"


def fault(root: Key, cause: Cause) -> str:
    """Returns what completes "<the root> ..."."""
    if cause.basis is Basis.NAMED and kind_of(root) in _FAULTS_OF_THE_NAMED:
        return _FAULTS_OF_THE_NAMED[kind_of(root)]
    return _FAULTS.get(cause.basis, _FAULTS[Basis.ALERT])


def _grounds(cause: Cause) -> str:
    if cause.trait is not None:
        differences = " and ".join(map(_trait, cause.differences))
        apart = f", and differ from the healthy ones in {differences}" if differences else ""
        return f"The failing nodes share {_trait(cause.trait)}{apart}"
    return _GROUNDS.get(cause.basis, "")


def _trait(trait: Trait) -> str:
    value = words.brief(trait.value, _LONGEST_TRAIT)
    return (
        f"the kubelet's message: {value}"
        if trait.type is TraitType.MESSAGE
        else f"the {_NOUNS.get(trait.type, trait.type)} {value}"
    )


def way_to_root(who: str, diagnosis: Diagnosis) -> str:
    """Returns a sentence such as "A calls B, which has pods on C.", or nothing for a root."""
    steps = ", which ".join(f"{step.link} {_step_title(step, diagnosis)}" for step in _steps_worth_naming(diagnosis))
    return f"{who} {steps}." if steps else ""


def path_to_root(subject: Key, diagnosis: Diagnosis) -> str:
    """Returns the way in short, "shop/api → data/postgres", or nothing for a root."""
    names = list(dict.fromkeys(short_title(key) for key in (subject, *(step.key for step in diagnosis.chain))))
    return " → ".join(names) if len(names) > 1 else ""


def _steps_worth_naming(diagnosis: Diagnosis) -> list[Suspect]:
    """Returns the chain without each step from a Service to the workload of its name, which people take for one."""
    chain = diagnosis.chain
    return [*chain[:1], *(step for before, step in pairwise(chain) if short_title(before.key) != short_title(step.key))]


def _step_title(step: Suspect, diagnosis: Diagnosis) -> str:
    stands_for_two = sum(short_title(each.key) == short_title(step.key) for each in diagnosis.chain) > 1
    return short_title(step.key) if stands_for_two else title(step.key)


def repeats_title(alert: AlertState, root: RootText) -> bool:
    """Whether saying what is wrong with the alert would only say its incident's title again."""
    return problem(alert) == root.title


def summary(alert: AlertState) -> str:
    return findings.summary(_who(alert), alert.finding)


def problem(alert: AlertState) -> str:
    return findings.problem(_who(alert), alert.finding)


def _who(alert: AlertState) -> str:
    if not alert.example:
        return title(alert.subject)
    example = subject_of(alert.example)
    noun = example.kind.lower() if example.kind in ("Pod", "Job") else "such object"
    others = f" (one of {words.counted(alert.cases, noun)})" if alert.cases > 1 else ""
    return f"{title(alert.subject)}: {example.kind} {example.name}{others}"
