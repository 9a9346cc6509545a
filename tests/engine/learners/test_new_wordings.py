"""NovelEventPattern."""

import pytest

from detector.engine.learners.wordings import are_alike, wording_of
from detector.observations.facts import Reference
from tests.engine.learners.helpers import Days, follow_advice, warn
from tests.scenario import HOUR, MINUTE, Scenario

NOVEL = "NovelEventPattern"


def test_only_new_words_that_keep_occurring_are_novel():
    lab = Scenario()
    warn(lab, 5, 'could not reach 10.0.0.1:443 for "web-1" after 30ms')
    lab.wait(2 * HOUR)
    warn(lab, 5, 'could not reach 192.0.2.7:8443 for "billing" after 1.5s')
    warn(lab, 1, "the lock is held by someone else")
    warn(lab, 5, "no addresses left in this pool", "FailedCreatePodSandBox", lab.pod())
    assert not lab.ever(NOVEL)

    warn(lab, 5, "certificate has expired and cannot be renewed")
    (alert,) = lab.firing(NOVEL)
    assert "certificate has expired" in alert.annotations["summary"]
    lab.wait(2 * HOUR)
    warn(lab, 5, "certificate has expired and cannot be renewed")
    assert (len(lab.ever(NOVEL)), lab.firing(NOVEL)) == (1, [])


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("pod web-5d8f7b69c4-x2p7n (uid 3ab1c196-b9ae) failed", "pod db-0 (uid 059d6af6-af0e) failed", True),
        ("open /var/lib/a: denied by policy alpha", "open /srv/b/c: denied by policy beta", True),
        ("dial tcp [2001:db8::1]:443: i/o timeout", "dial tcp 192.0.2.1:80: i/o timeout", True),
        ("volume is full and cannot grow", "volume is attached to another node", False),
    ],
)
def test_shapes(one, other, alike):
    assert are_alike(wording_of(one), wording_of(other)) == alike


def test_an_expected_wording_is_quiet_until_it_reaches_many_more_objects():
    lab = Days()
    lab.wait(2 * HOUR)
    warn(lab, 5, "certificate has expired and cannot be renewed")
    follow_advice(lab, *lab.firing(NOVEL), lab.shop)
    lab.wait(HOUR)
    warn(lab, 5, "the lock is held by someone else")
    assert len(lab.ever(NOVEL)) == 1

    many = [Reference("Ingress", f"web-{number}", "shop") for number in range(30)]
    lab.wait(5 * MINUTE, MINUTE, lambda: [lab.event(each, "SyncFailed", "no route to host") for each in many])
    assert [alert.affected for alert in lab.firing(NOVEL)] == [30]
