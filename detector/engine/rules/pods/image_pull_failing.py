import re

from detector.config.values import MINUTE
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding, Suspect
from detector.engine.base.keys import key_of
from detector.engine.evaluation.evidence import Evidence, Repeating, evidence
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model.signal_names import SignalName
from detector.engine.rules._messages import find_culprit
from detector.engine.rules.pods._pods import container, is_over, placed_at
from detector.observations.facts import Pod

_PULL_ERRORS = frozenset(
    {
        "ErrImagePull",
        "ImagePullBackOff",
        "InvalidImageName",
        "ErrImageNeverPull",
        "ImageInspectError",
        "RegistryUnavailable",
        "SignatureValidationFailed",
    }
)
_IN_EVENTS = Repeating(
    (SignalName.PULL_FAILED, SignalName.PULL_BACK_OFF), ended_by=(SignalName.PULLED,), counts_from=SignalName.SCHEDULED
)
_IMAGE = re.compile(r'image \\*"([^"\\]+)')
_SECRETS = re.compile(r"secrets \(([^)]+)\)")
# A wrong name or tag is the workload's own fault, however many others use the registry.
_WRONG_NAME = re.compile(r"not found|NotFound|manifest unknown|does not exist|invalid reference|InvalidImageName|Never")
_UNREACHABLE = re.compile(r"\bdial tcp\b")  # how Go begins a failed look-up or connection
_REFUSED = re.compile(r"authoriz|authenticat|denied|\b40[13]\b|no basic auth", re.IGNORECASE)


@rule(
    Pod,
    name="ImagePullFailing",
    failure_mode=FailureMode.NO_IMAGE,
    fires="an image cannot be pulled for {after}",
    quiet="a slow pull; a retry that worked; a pull secret that is missing but not needed",
    after=2 * MINUTE,
    stock={"kubernetes": "KubeContainerWaiting"},
)
def check(context: RuleContext) -> Finding | None:
    failure = evidence(context, Pod, _in_state, _IN_EVENTS)
    if failure is None:
        return None
    image = _image(context, failure)
    suspects = find_culprit(failure.message, context.subject.namespace, context.node).suspects
    finding = failure.finding(
        f"cannot pull image {image}" if image else "cannot pull an image",
        reason=_missing_secret(context, failure.message),
        suspects=suspects + _source(image, failure.message),
    )
    finding.intro, finding.gist = _gist(failure.message)
    finding.summary_suffices = True
    return finding


def _gist(error: str) -> tuple[str, str]:
    """Returns our introduction, if any, and the end of the error. Runtimes wrap an error many times over."""
    if unreachable := _UNREACHABLE.search(error):
        return "the registry cannot be reached", error[unreachable.start() :]
    return "", ": ".join(error.split(": ")[-2:])


def _in_state(context: RuleContext, pod: Pod) -> Evidence | None:
    waiting = next((each for each in pod.containers if each.reason in _PULL_ERRORS), None)
    if waiting is None or is_over(pod):
        return None
    failed = context.object.signal(SignalName.PULL_FAILED)
    back_off = context.object.signal(SignalName.PULL_BACK_OFF)
    since = context.onset(seen=context.object.changed, events=[failed, back_off]) or placed_at(pod)
    if failed and failed.message:  # in back-off, the state no longer says why
        return Evidence(failed.message, since, failed.reason, waiting.name)
    return Evidence(waiting.message or waiting.reason, since, part=waiting.name)


def _image(context: RuleContext, failure: Evidence) -> str:
    waiting = container(context, failure.part)
    if waiting and waiting.image:
        return waiting.image
    named = _IMAGE.search(failure.message)
    return named[1] if named else ""


def _missing_secret(context: RuleContext, why: str) -> str:
    signal = context.object.signal(SignalName.PULL_SECRET_MISSING)
    if signal is None or not _REFUSED.search(why):
        return ""
    secrets = _SECRETS.search(signal.message)
    return f"its pull secret {secrets[1]} cannot be found" if secrets else "its pull secret cannot be found"


def _source(image: str, why: str) -> tuple[Suspect, ...]:
    if not image:
        return ()
    if _WRONG_NAME.search(why):
        return (Suspect(key_of("Image", "", image), "needs", "shared"),)
    host, slash, _ = image.partition("/")
    is_a_host = slash and re.search(r"[.:]|^localhost$", host)
    return (Suspect(key_of("Registry", "", host if is_a_host else "docker.io"), "pulls from", "shared"),)
