"""Turns the story of a fault, or of its harmless twin, into a test. A story is given a `Scenario`."""

from tests.scenario import MINUTE, Scenario, names

WITH_A_FAULT, WITH_A_TWIN = set(), set()  # the names of alerts


def fires(alertname, after, saying, severity="warning", resolves_within=5 * MINUTE, **scenario):
    """The alert fires once, in time, says what to fix, and resolves.

    The story is a generator: it breaks something, yields, and then mends it. `after` is counted from the yield. A story
    that yields an action has it repeated every 20 s.
    """
    WITH_A_FAULT.add(alertname)

    def as_test(fault):
        def test():
            lab = Scenario(**scenario)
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
            assert saying in alert.annotations["summary"], alert.annotations["summary"]
            assert alert.labels["severity"] == severity, alert.labels["severity"]

            next(story, None)
            lab.wait(resolves_within)
            assert not lab.firing(alertname), "it has not resolved"
            assert len(lab.ever(alertname)) == 1, "it fired more than once"

        return test

    return as_test


def quiet(alertname, but=(), **scenario):
    """Nothing fires, then or in the next 45 minutes, but the alerts that the story really deserves."""
    WITH_A_TWIN.add(alertname)

    def as_test(twin):
        def test():
            lab = Scenario(**scenario)
            twin(lab)
            lab.wait(45 * MINUTE)
            assert set(names(lab.ever())) == set(but), [alert.annotations["summary"] for alert in lab.ever()]

        return test

    return as_test
