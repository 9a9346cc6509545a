"""Words an incident's first sentence: what is lost and for whom, and then why."""

from detector.engine.base import words
from detector.engine.base.keys import Key, kind_of, name_of, short_title, title
from detector.engine.incidents.open_incident import OpenIncident
from detector.engine.model.change_log import ChangeType
from detector.engine.paging.impact import Harm, Loss
from detector.engine.text import impact
from detector.engine.text.roots import RootText

_LONGEST = 1000
_NO_LOSS_OF_SERVICE = (Harm.NODE_DOWN, Harm.OTHER)


def of_incident(incident: OpenIncident, root: RootText, is_over: bool = False) -> str:
    """Returns the title. Where no loss is known, as of a node that had nothing on it, that is the root's trouble."""
    losses = incident.impact.losses if is_over and incident.impact else incident.losses
    victims = [loss for loss in losses if loss.harm not in _NO_LOSS_OF_SERVICE]
    if not victims:
        return root.title
    of_outage = set(incident.outage.victims if incident.outage else ())
    if incident.outage is not None and (beyond := [each for each in victims if each.subject in of_outage]):
        return _joined(beyond, _is_down(incident.outage.subject, is_over), is_over)
    if others := [loss for loss in victims if loss.subject != root.subject]:
        # The Service of a workload that is the root goes without saying, where it has failing clients.
        roots_name = short_title(incident.root)
        beyond = [loss for loss in others if short_title(loss.subject) != roots_name] or others
        return _joined(beyond, root.clause or root.title, is_over, bool(root.subject)) + _mention_of_change(
            incident, root
        )
    is_only_the_loss_again = root.is_generic and victims[0].harm in (Harm.DOWN, Harm.SHORT)
    why = "" if is_only_the_loss_again else root.own_clause
    return _joined(victims, why, is_over, is_a_state=True) + _mention_of_change(incident, root)


def _joined(losses: list[Loss], why: str, is_over: bool, is_a_state: bool = False) -> str:
    """Returns the losses and their reason. A finding is in the present tense, so one that is over is marked as such."""
    joint = ". Seen then: " if is_over and is_a_state else ": "
    return words.brief(joint.join(filter(None, (impact.in_short(losses, is_over), why))), _LONGEST)


def _is_down(subject: Key, is_over: bool) -> str:
    who = f"the {name_of(subject)} webhook" if kind_of(subject).endswith("WebhookConfiguration") else title(subject)
    return f"{who} {'was' if is_over else 'is'} down"


def _mention_of_change(incident: OpenIncident, root: RootText) -> str:
    """Returns what the root's own clause leaves unsaid of the blamed edit or release."""
    change = incident.changes[0] if incident.blamed else None
    if change is None or change.type not in (ChangeType.ROLLOUT, ChangeType.EDITED):
        return ""
    if not root.subject:
        return f" ({change.field})" if change.field and change.key == incident.root and root.is_a_change else ""
    if change.key != root.subject:
        return f", after a change to {title(change.key)}"
    return ", after a release" if change.type == ChangeType.ROLLOUT else ", after an edit"
