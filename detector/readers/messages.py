"""Masks the messages of an object that was read from text, as the shapes do for one that was read from JSON.

Tables, descriptions and logs each fill in a fact their own way, so it is done once, as the fact is handed over.
That is too late for a text that has been cut: whatever cuts one uses `message_of` or `excerpt`, which mask first.
"""

from detector.observations.facts import Conditioned, Event, Exit, PersistentVolume, Pod, State
from detector.observations.kubernetes.pods import RUNTIME_FAILURES
from detector.observations.masking import masked, without_passwords


def mask_messages(fact: Event | State) -> None:
    if isinstance(fact, Pod | PersistentVolume):
        fact.message = without_passwords(fact.message)
    if isinstance(fact, Conditioned):
        for condition in fact.conditions:
            condition.message = without_passwords(condition.message)
    if isinstance(fact, Pod):
        for container in fact.containers:
            container.message = without_passwords(container.message)
            if container.exit:
                container.exit.message = _termination_message(container.exit)


def _termination_message(end: Exit) -> str:
    """What the container wrote itself may hold any credential, as its log may."""
    if end.reason in RUNTIME_FAILURES:
        return without_passwords(end.message)
    return masked(end.message)
