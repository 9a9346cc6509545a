import re

from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.evaluation.findings import Finding, Suspect
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.keys import key_of
from detector.engine.rules._messages import culprit
from detector.engine.rules.pods._pods import PULL_ERRORS, is_over, its_node, placed_at
from detector.engine.troubles import Trouble
from detector.observations.facts import Pod

_IMAGE = re.compile(r'image \\*"([^"\\]+)')
# A wrong name or tag is the workload's own fault, however many others use the registry.
_OWN_FAULT = re.compile(r"not found|NotFound|manifest unknown|does not exist|invalid reference|InvalidImageName|Never")


@rule(
    Pod,
    name="ImagePullFailing",
    trouble=Trouble.NO_IMAGE,
    fires="an image cannot be pulled for {after}",
    quiet="a slow pull; a retry that worked",
    after=2 * MINUTE,
    stock={"kubernetes": "KubeContainerWaiting"},
)
def check(context: RuleContext) -> Finding | None:
    pod, failed, back_off = context.pod, context.object.signal("pull-failed"), context.object.signal("pull-backoff")
    signals = [signal for signal in (failed, back_off) if signal]
    if pod is None:
        latest = context.ongoing(max(signals, key=lambda signal: signal.last, default=None), "pulled")
        if latest is None:
            return None
        finding = _finding(context, "", signals[0].message, min(signal.began for signal in signals))
        finding.proved, finding.until = latest.last, latest.until
        return finding
    waiting = next((each for each in pod.containers if each.reason in PULL_ERRORS), None)
    if waiting is None or is_over(pod):
        return None
    why = (failed and failed.message) or waiting.message or waiting.reason
    return _finding(context, waiting.image, why, context.onset(placed_at(pod), *signals))


def _finding(context: RuleContext, image: str, why: str, since: float | None) -> Finding:
    image = image or ((named := _IMAGE.search(why)) and named[1]) or ""
    suspects = its_node(context) + tuple(
        s for s in culprit(why, context.subject.namespace, context.node)[1] if "Cloud" not in s.key
    )
    if _OWN_FAULT.search(why):
        suspects += (Suspect(key_of("Image", "", image), "needs", "shared"),) if image else ()
    elif image:
        host, slash, _ = image.partition("/")
        registry = host if slash and re.search(r"[.:]|^localhost$", host) else "docker.io"
        suspects += (Suspect(key_of("Registry", "", registry), "pulls from", "shared"),)
    cause = ": ".join(why.split(": ")[-2:])  # runtimes wrap the error many times over
    return Finding(
        words.because(f"cannot pull {f'image {image}' if image else 'an image'}", cause), since, why, suspects=suspects
    )
