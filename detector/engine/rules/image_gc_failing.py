from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.findings import Finding
from detector.engine.rule import Look, rule


@rule(
    "Node",
    name="ImageGCFailing",
    # Two failed rounds make three events: the second is reported twice.
    fires="image or container garbage collection reports {count} failures within {window}",
    quiet="one `InvalidDiskCapacity` at kubelet start",
    count=3,
    window=30 * MINUTE,
    needs_events=True,
    explains=False,
)
def check(look: Look) -> Finding | None:
    sign = look.view.sign("gc-failed")
    if sign is None or sign.count(sign.last - look.limits.window) < look.limits.count:
        return None
    summary = words.because("keeps failing to collect garbage", sign.message)
    return Finding(summary, sign.began, sign.message, until=sign.last + max(sign.lapse, 6 * MINUTE))
