from detector.config.values import HOUR, MINUTE
from detector.engine import words
from detector.engine.cluster import churn
from detector.engine.findings import Finding
from detector.engine.rule import Look, rule
from detector.engine.rules._operators import suspects

_USUAL_INSTALL = HOUR


@rule(
    "ClusterOperator",
    name="ClusterOperatorFlapping",
    fires="`Available` or `Degraded` changes {count} times within {window}, in the object or in its events",
    quiet="`Progressing`; a changed message; changes during the install, or while an upgrade reboots the control plane",
    count=4,
    window=30 * MINUTE,
    stock={"openshift": "ClusterOperatorFlapping"},
)
def check(look: Look) -> Finding | None:
    installed = churn.install_end(look.cluster)
    # With no ClusterVersion, an operator's own age shows which of the old events are from the install.
    guessed = look.state.created + _USUAL_INSTALL if look.state and look.state.created else 0.0
    flips = [(aspect, sign, installed or 0.0) for aspect, sign in look.view.signs_of("flip")]
    flips += [
        (aspect, sign, guessed if installed is None else installed)
        for aspect, sign in look.view.signs_of("reported-flip")
    ]
    window = look.limits.window
    # Objects and events tell of the same changes, so the one that saw more is believed.
    counts = [
        (sign.count(max(start, look.now - window)), aspect != "health", aspect, sign) for aspect, sign, start in flips
    ]
    count, _, aspect, sign = max(counts, key=lambda each: each[:3], default=(0, False, "", None))
    if sign is None or count < look.limits.count:
        return None
    first = sign.nth_latest(look.limits.count)
    what = "its health" if aspect == "health" else aspect
    return Finding(
        f"is flapping: {what} has changed {count} times within {words.lasting(window)}",
        look.previous.since if look.previous else first,
        sign.message,
        until=first + window,
        suspects=suspects(look, sign.message),
    )
