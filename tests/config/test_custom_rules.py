"""A rule of one's own that could never fire, or not as meant, is refused with the reason."""

import pytest

from detector.errors import DetectorError
from tests.scenario import settings_of

READY = {"kind": "Kafka", "condition": "Ready", "status": False}
PHASE = {"kind": "Kafka", "field": "status.phase", "value": "Failed"}


@pytest.mark.parametrize(
    ("rule", "problem"),
    [
        ({"match": {"type": "Warning"}}, "match: needs a reason, a kind or a message"),
        ({"match": {"reason": "Failed"}, "after": "5m"}, "after: is for a condition or a field"),
        ({"match": {"reason": "Failed", "status": "True"}}, "match.status: needs a condition"),
        ({"match": {"reason": "Failed", "value": "x"}}, "match.value: needs a field"),
        ({"match": READY, "count": 3}, "a rule on a state takes after"),
        ({"match": READY | PHASE}, "not both"),
        ({"match": READY | {"kind": "Kafka.*"}}, "match.kind: a rule on a condition needs the name of one kind"),
        ({"match": READY | {"status": None}}, "match.status: a rule on a condition needs the status"),
        ({"match": READY | {"status": "maybe"}}, 'match.status: expected "True", "False" or "Unknown"'),
        ({"match": PHASE | {"field": "spec.password"}}, "match.field: expected a path under status"),
        ({"match": PHASE | {"message": "x"}}, "match.message: a rule on a field has no message"),
    ],
)
def test_an_impossible_rule_is_refused(rule, problem):
    with pytest.raises(DetectorError, match=problem):
        settings_of(customRules=[{"name": "Mine", **rule}])
