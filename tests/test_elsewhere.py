"""An incident says where else its cause is failing, and where it failed first."""

from msgspec.structs import replace

from detector.engine.base.words import clock
from detector.reports.elsewhere import MOST_PLACES, others, sentence, with_spread
from tests.engine.incidents.test_fleet_cause import BAD, break_with, running


def incidents_in(*clusters):
    """Returns one incident of a bad image for each cluster, each a minute after the last."""
    (incident,) = break_with(running(), image=BAD).incidents()
    return [
        replace(incident, cluster=name, id=f"id-{number}", began=incident.began + 60 * number)
        for number, name in enumerate(clusters)
    ]


def test_it_names_those_that_fail_those_that_have_recovered_and_the_first():
    staging, east, west, waiting, stranger = incidents_in("staging", "east", "west", "waiting", "stranger")
    staging = replace(staging, closed=staging.began + 600, firing=0)
    waiting = replace(waiting, firing=0, pending=1)
    stranger = replace(stranger, fleet_cause=replace(stranger.fleet_cause, id="image-other"))
    west, east, staging, _, stranger = with_spread([west, east, staging, waiting, stranger])
    assert sentence(east) == (
        f"The same image, {BAD}, is to blame elsewhere. It is failing in west. It is over in staging. "
        f"It failed first in staging, at {clock(staging.began)}."
    )
    assert "It is failing in east, west. It failed first here" in sentence(staging)
    assert sentence(stranger) == ""


def test_a_relapse_in_the_same_cluster_is_not_elsewhere():
    assert [each.spread for each in with_spread(incidents_in("east", "east"))] == [None, None]


def test_a_large_fleet_is_counted_whole_and_listed_in_part():
    *_, last = with_spread(incidents_in(*(f"edge-{number}" for number in range(200))))
    assert len(others(last)) == MOST_PLACES
    assert "It has failed in 200 clusters, and still fails in 200. It failed first in edge-0" in sentence(last)
