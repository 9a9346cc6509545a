"""What is said of an incident's root: what broke, why, and what to run next. Each is said once."""

import re
from collections.abc import Callable, Iterable, Sequence

from detector.config.rules import SEVERITIES
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.alerts.rollup import describe_command
from detector.engine.base import effects, words
from detector.engine.base.keys import kind_of, subject_of, title
from detector.engine.incidents.grouping import Group, RootText
from detector.engine.output import Subject

_LONGEST_TITLE = 1000
_NO_REASON = "The cluster gives no reason."
_QUOTED_START = 40  # of a reason, by which it is known again in the cluster's full message


def _get(resource: str) -> Callable[[Subject], str]:
    return lambda root: words.kubectl("get", resource, root.name, namespace=root.namespace)


# For a root that is no object, or none to describe. For any other such root, its first symptom's command serves.
_COMMANDS: dict[str, Callable[[Subject], str]] = {
    "Secret": _get("secret"),
    "ConfigMap": _get("configmap"),
    "ServiceAccount": _get("serviceaccount"),
    "Service": lambda root: words.kubectl("get", "services", namespace=root.namespace),
    "StorageClass": lambda root: words.kubectl("get", "storageclasses"),
    "Zone": lambda root: words.kubectl("get", "nodes", "-l", f"topology.kubernetes.io/zone={root.name}"),
    "NodeGroup": lambda root: words.kubectl("get", "nodes", "-o", "wide"),
    "Scheduler": lambda root: words.kubectl("get", "leases", namespace="kube-system"),
    "Cluster": lambda root: words.kubectl("get", "clusteroperators", program="oc"),
    "AdmissionWebhook": lambda root: words.kubectl(
        "get", "validatingwebhookconfigurations,mutatingwebhookconfigurations"
    ),
}
_DESCRIBED = ("ResourceQuota", "PersistentVolumeClaim", "Node", "Deployment", "StatefulSet")


def by_relevance(scene: AlertIndex, group: Group, members: Iterable[AlertState]) -> list[AlertState]:
    """The root's own alerts, and then the symptoms from the nearest to the farthest."""
    root_alert = scene.alerts.get(group.causes[-1]) if group.causes else None
    root_trouble = scene.trouble(root_alert) if root_alert else None

    def rank(alert: AlertState) -> tuple[object, ...]:
        trouble = scene.trouble(alert)
        return (
            alert.subject != group.root,
            scene.is_learned(alert),
            alert.hint,
            len(alert.chain),
            trouble is not root_trouble,
            trouble in effects.GENERIC or trouble in effects.NEVER_A_CAUSE,
            alert.fired is None,
            -SEVERITIES.index(alert.severity),
            alert.began,
            alert.name,
            alert.subject,
        )

    return sorted(members, key=rank)


def reason(alert: AlertState, *, in_full: bool = False) -> str:
    """Why, in sentences. The summary quotes a part of the cluster's message, and nothing is said twice."""
    why, detail = alert.why, alert.detail
    quoted = why.removesuffix(" ...")
    if quoted and quoted[:_QUOTED_START] in detail and quoted[-_QUOTED_START:] in detail:
        # Errors are wrapped from the left, so one's last part is its gist. A first part may leave the cause out.
        is_gist = detail.rstrip(".").endswith(why)
        why, detail = (why, "") if is_gist and not in_full else ("", detail)
    elif detail.rstrip(".").lower() in why.lower() or (not in_full and _rewords(why, detail)):
        detail = ""
    elif len(why) > _QUOTED_START and detail.rstrip(".").endswith(why[-_QUOTED_START:]):
        why = ""  # our words only lead up to the end of the message
    return " ".join(words.sentence(_capitalised(text)) for text in (why, detail) if text)


def _rewords(why: str, detail: str) -> bool:
    """Whether most words of the reason are from the detail, or the detail has none that the reason lacks."""
    own, theirs = (set(re.findall(r"\w+", text.lower())) for text in (why, detail))
    return 2 * len(own & theirs) > len(own) or theirs <= own


def _capitalised(text: str) -> str:
    """Unless it begins with a name, whose spelling matters."""
    first = text.split(" ", 1)[0]
    return text[0].upper() + text[1:] if first.isalpha() and first.islower() else text


def for_group(scene: AlertIndex, group: Group, members: Sequence[AlertState]) -> RootText:
    """`members` are the most telling first. What was said of a root that has mended still stands."""
    lead, cause_id = members[0], group.causes[-1] if group.causes else ""
    root_alert = scene.alerts.get(cause_id)
    if root_alert is not None and root_alert.incident == lead.incident:
        if news := _news_beside(scene, root_alert, members):
            cause = " ".join(filter(None, (reason(news), words.sentence(root_alert.summary))))
            return RootText(news.name, news.what, cause, news.next_step)
        return _of_alert(lead if scene.trouble(lead) is scene.trouble(root_alert) else root_alert, members)
    if root_alert is not None and group.root_ended is None:  # it had fired in another incident, and stays there
        return _of_alert(root_alert, ())
    traced_here = next((each for each in members if each.cause and each.cause.id == cause_id and each.cause.what), None)
    if traced_here is not None:
        return _of_silent_root(scene, traced_here)
    return group.text if group.text.title else _of_alert(lead, members)


def _news_beside(scene: AlertIndex, root_alert: AlertState, members: Sequence[AlertState]) -> AlertState | None:
    """The alert that is the news, where the root is only a hint, an early sign, or a pending alert that may pass."""
    firing = [each for each in members if each.fired is not None]
    if root_alert.fired is not None or not firing:
        return None
    if all(map(scene.is_learned, firing)):
        return firing[0]
    if root_alert.hint or not root_alert.serious:
        return next((each for each in firing if each.subject == root_alert.subject), None)
    return None


def for_alert(scene: AlertIndex, alert: AlertState, group: Group) -> RootText:
    """That of its incident, unless it has outlasted that root and has been traced to another."""
    if alert.cause is None or alert.cause.id in group.causes:
        return group.text
    if root_alert := scene.alerts.get(alert.cause.id):
        return _of_alert(root_alert, ())
    return _of_silent_root(scene, alert) if alert.cause.what else group.text


def _of_alert(alert: AlertState, members: Sequence[AlertState]) -> RootText:
    """Where it gives no reason itself, another alert on the same object may."""
    others = (each for each in members if each.subject == alert.subject)
    cause = reason(alert) or next(filter(None, map(reason, others)), _NO_REASON)
    return RootText(alert.name, alert.what, cause, alert.next_step)


def _of_silent_root(scene: AlertIndex, symptom: AlertState) -> RootText:
    assert symptom.cause is not None
    root, kind = symptom.root, kind_of(symptom.root)
    if kind in _COMMANDS:
        next_step = _COMMANDS[kind](subject_of(root))
    elif kind in _DESCRIBED and not scene.cluster.is_missing(root):
        next_step = describe_command(root)
    else:
        next_step = symptom.next_step
    heading = words.brief(f"{title(root)} {symptom.cause.what}", _LONGEST_TITLE)
    # A symptom's reason is the root's only where its error names the root. A client's exit code is not.
    is_named = any(suspect.key == root for suspect in symptom.suspects)
    effect = reason(symptom) if is_named else words.sentence(symptom.summary)
    reasons = (words.sentence(symptom.cause.why), effect, words.sentence(symptom.what))
    cause = next((text for text in reasons if text and heading not in text), _NO_REASON)
    return RootText("", heading, cause, next_step)
