"""An object that keeps being rewritten costs few records, and its last state is never lost."""

from detector.observations.facts import Object, Write
from detector.watch.rewrites import Rewrites
from detector.watch.tuning import DEFAULT_TUNING


def sent(writes, until):
    """Returns the second of each record, and that of the write in it. `writes` has a writer, or None, by the second."""
    now, records = 0, []
    rewrites = Rewrites(DEFAULT_TUNING, lambda: now)
    for now in range(until):
        if now in writes:
            fact = Object("lock", "shop", writer=Write(writes[now] or "", now))
            records += [(now, each.writer.time) for each, _ in rewrites.passing([(fact, writes[now] is None)])]
        records += [(now, each.writer.time) for each, _ in rewrites.due()]
    return records


def renewals(until):
    return dict.fromkeys(range(0, until, 2), "leader")


def test_an_hour_of_a_lock_takes_eleven_records_and_ends_in_its_last_state():
    records = sent(renewals(3600), 4000)
    assert len(records) == 11
    assert records[-1] == (3608, 3598)


def test_the_last_of_a_burst_is_sent_once_it_is_left_alone_and_a_later_edit_at_once():
    assert sent({**renewals(20), 100: "leader"}, 200)[5:] == [(48, 18), (100, 100)]


def test_someone_elses_edit_is_sent_at_once_and_no_older_state_follows_it():
    assert sent({**renewals(100), 99: "kubectl-edit"}, 200)[5:] == [(99, 99)]


def test_a_deletion_is_sent_at_once_and_nothing_brings_the_object_back():
    assert sent({**renewals(100), 99: None}, 200)[5:] == [(99, 99)]


def test_edits_that_are_a_minute_apart_are_never_held():
    seconds = range(0, 1200, 60)
    assert sent(dict.fromkeys(seconds, "helm"), 1300) == [(second, second) for second in seconds]


def test_ever_new_writers_are_held_too():
    assert len(sent({second: f"holder-{second}" for second in range(500)}, 600)) == 22
