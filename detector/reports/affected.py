"""The objects that an alert covers."""

from detector.engine.alerts.life_cycle import MOST_OBJECTS
from detector.engine.output import Alert, Subject


def objects_of(alert: Alert) -> list[Subject]:
    """Returns the objects that the alert names. The first is the one that its rule has judged.

    The annotation has no namespaces, so only the alert's own subject comes with one.
    """
    subject = alert.subject
    pairs = (each.partition("/")[::2] for each in alert.annotations.get("objects", "").split(", ") if each)
    return [
        subject if (kind, name) == (subject.kind, subject.name) else Subject(kind, "", name) for kind, name in pairs
    ]


def sentence(alert: Alert) -> str:
    """Returns how many objects are affected and which, or nothing if it is only one. The names add up to the number."""
    objects = objects_of(alert)
    if alert.affected < 2 or not objects:
        return ""
    if _is_first_uncounted(alert, objects):
        del objects[0]
    names = ", ".join(f"{each.kind}/{each.name}" for each in objects[: alert.affected])
    rest = alert.affected - len(objects)
    return f"{alert.affected} affected: {names}" + (f" and {rest} more" if rest > 0 else "")


def _is_first_uncounted(alert: Alert, objects: list[Subject]) -> bool:
    """Whether the first object stands for the others, as a Deployment does for its pods, and is not one of them."""
    if len(objects) < MOST_OBJECTS:
        return len(objects) > alert.affected
    return all(each.kind != objects[0].kind for each in objects[1:])
