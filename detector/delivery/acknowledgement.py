"""An acknowledgement: a short silence of one incident id, which is extended for as long as its alerts fire.

The silence is all the state that there is. So any consumer can make one, and whichever has the cluster keeps it.
"""

from collections.abc import Iterable, Mapping, Sequence

from detector.config.rules import SEVERITIES
from detector.config.values import MINUTE
from detector.delivery.notices import LIFETIME
from detector.delivery.silence_api import Matcher, StoredSilence
from detector.engine.output import Alert

# Long enough for the detector to be rescheduled. If it stays dead, the silence ends before its alerts expire.
TERM = LIFETIME - 2 * MINUTE
# No alert has this label, so every alert matches. It tells an acknowledgement from a silence that is not ours to end.
MARK = Matcher("detector_acknowledgement", "")

# These say that something has stopped serving.
OUTAGE_ALERTS = (
    "AdmissionWebhookUnavailable",
    "APIServiceUnavailable",
    "ServiceWithoutEndpoints",
    "WorkloadUnavailable",
)

Labels = Mapping[str, str]


def matchers_for(labels: Labels, alerts: Sequence[Alert], name_prefix: str) -> tuple[Matcher, ...]:
    """Returns the matchers for all alerts with these labels, but for those that are worse than the present `alerts`.

    A worsening usually takes a new id. In an incident's first minutes it does not, and shows as a higher severity or a
    first outage.
    """
    highest = max(SEVERITIES.index(alert.labels["severity"]) for alert in alerts)
    worse: list[tuple[str, str]] = [("severity", higher) for higher in SEVERITIES[highest + 1 :]]
    if not any(alert.labels["alertname"] in OUTAGE_ALERTS for alert in alerts):
        worse += [("alertname", name_prefix + name) for name in OUTAGE_ALERTS]
    selecting = (Matcher(name, value) for name, value in sorted(labels.items()))
    return (*selecting, *(Matcher(name, value, is_equal=False) for name, value in worse), MARK)


def is_acknowledgement(silence: StoredSilence) -> bool:
    if MARK not in silence.matchers or any(matcher.is_regex for matcher in silence.matchers):
        return False
    return selector_of(silence).keys() >= {"cluster", "incident"}


def selector_of(silence: StoredSilence) -> dict[str, str]:
    """Returns the labels of the alerts that an acknowledgement is about, however bad they are."""
    return {each.name: each.value for each in silence.matchers if each.is_equal and each != MARK}


def is_about(silence: StoredSilence, labels: Labels) -> bool:
    return _all_match((each for each in silence.matchers if each.is_equal), labels)


def covers(silence: StoredSilence, labels: Labels) -> bool:
    return _all_match(silence.matchers, labels)


def _all_match(matchers: Iterable[Matcher], labels: Labels) -> bool:
    return all((labels.get(each.name, "") == each.value) == each.is_equal for each in matchers)
