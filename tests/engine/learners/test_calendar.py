"""What the learners assume about the week."""

import pytest

from detector.engine.learners.calendar import has_seen_a_working_day, is_weekend_somewhere
from tests.engine.learners.helpers import MONDAY
from tests.scenario import DAY, HOUR, MINUTE

FRIDAY, SATURDAY, NEXT_MONDAY, NEXT_TUESDAY = (MONDAY + days * DAY for days in (4, 5, 7, 8))


@pytest.mark.parametrize(
    ("began", "known"),
    [
        (MONDAY + 15 * HOUR, MONDAY + DAY + 15 * HOUR),
        (FRIDAY + 15 * HOUR, NEXT_MONDAY + 15 * HOUR),
        (SATURDAY + 15 * HOUR, NEXT_TUESDAY),
        (SATURDAY + DAY + 15 * HOUR, NEXT_TUESDAY),
    ],
)
def test_a_working_day_has_been_seen_once_each_of_its_hours_has(began, known):
    assert not has_seen_a_working_day(began, known - MINUTE)
    assert has_seen_a_working_day(began, known)


def test_the_weekend_begins_in_the_east_and_ends_in_the_west():
    times = (FRIDAY + 11 * HOUR, FRIDAY + 13 * HOUR, NEXT_MONDAY + 11 * HOUR, NEXT_MONDAY + 13 * HOUR)
    assert list(map(is_weekend_somewhere, times)) == [False, True, True, False]
