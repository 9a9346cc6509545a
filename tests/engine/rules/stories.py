"""Turns the story of a fault, or of its harmless twin, into a test. A story is given a `Scenario`."""

from detector.engine.base.keys import subject_of
from tests.scenario import MINUTE, Scenario, gist_of, names

WITH_A_FAULT, WITH_A_TWIN = set(), set()  # the names of alerts


def fires(alertname, after, severity="warning", *, resolves_within=5 * MINUTE, events_only=False, **expected):
    """The alert fires once, in time, says what to fix, and resolves.

    The story is a generator: it breaks something, yields, and then mends it. `after` is counted from the yield. A story
    that yields an action has it repeated every 20 s. `expected` are the arguments of `_assert_found`.
    """
    assert expected, "say what the rule should find"
    WITH_A_FAULT.add(alertname)

    def as_test(fault):
        def test():
            lab = Scenario(events_only)
            story = fault(lab)
            action = next(story)
            began = lab.now
            lab.wait(after + 70, 20, action)

            assert names(lab.firing(alertname)) == [alertname], f"firing: {names(lab.firing())}"
            (alert,) = lab.firing(alertname)
            delay = alert.starts_at - began
            if after:
                assert after - 1 <= delay <= after + 35, f"it fired after {delay} s"
            else:
                assert delay <= 65, f"it fired after {delay} s"
            _assert_found(lab, alert, **expected)
            assert alert.labels["severity"] == severity, alert.labels["severity"]

            next(story, None)
            lab.wait(resolves_within)
            assert not lab.firing(alertname), "it has not resolved"
            assert len(lab.ever(alertname)) == 1, "it fired more than once"

        return test

    return as_test


def _assert_found(lab, alert, about=None, on=None, suspects=(), **parts):
    """Checks the first finding of the alert.

    about, on, suspects: the keys of the alert's subject, of the object with the finding, and of all that it suspects.
    parts: what its `problem`, `reason`, `intro` or `gist` must contain, each of which must reach the alert's summary.
    """
    key, finding = next(iter(lab.findings(alert.labels["alertname"]).items()))
    assert about is None or alert.subject == subject_of(about), alert.subject
    assert on in (None, key), key
    assert [suspect.key for suspect in finding.suspects] == list(suspects), finding.suspects
    for field, part in parts.items():
        assert part in (gist_of(finding) if field == "gist" else getattr(finding, field)), finding
        assert part in alert.annotations["summary"], alert.annotations["summary"]


def quiet(alertname, but=(), **scenario):
    """Nothing fires, then or in the next 45 minutes, but the alerts that the story really deserves."""
    WITH_A_TWIN.add(alertname)

    def as_test(twin):
        def test():
            lab = Scenario(**scenario)
            twin(lab)
            lab.wait(45 * MINUTE)
            fired = {alert.labels["alertname"]: alert.annotations["summary"] for alert in lab.ever()}
            unexpected = {name: summary for name, summary in fired.items() if name not in but}
            assert not unexpected, f"@quiet allows no alert that is not in but=[...], and these fired: {unexpected}"
            assert fired.keys() == set(but), f"these are in but=[...], and did not fire: {set(but) - fired.keys()}"

        return test

    return as_test
