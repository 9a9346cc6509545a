"""The register's short cuts find what a look at every incident would."""

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from detector.config.rules import SEVERITIES
from detector.engine.incidents.register import Entry, Register
from detector.engine.output import STATES

TIMES = st.integers(1, 9).map(float)


@st.composite
def entries(draw):
    state, opened = draw(st.sampled_from(STATES)), draw(TIMES)
    closed = opened + draw(TIMES) if state == "resolved" else None
    namespaces = tuple(draw(st.sets(st.sampled_from("ab"))))
    return Entry(("id",), state, draw(st.sampled_from(SEVERITIES)), namespaces, (), opened, closed)


@settings(phases=[Phase.generate])  # shrinking two long lists takes minutes
@given(
    writes=st.lists(st.tuples(st.sampled_from("cdefghijk"), entries() | st.none(), TIMES), min_size=10, max_size=30),
    questions=st.lists(
        st.tuples(
            st.sampled_from(["", "a"]),
            st.sets(st.sampled_from(STATES)),
            st.sets(st.sampled_from(SEVERITIES)),
            st.none() | st.integers(1, 18).map(float),
            st.none() | TIMES,
        ),
        min_size=10,
    ),
)
def test_it_finds_and_orders_what_matches_after_any_changes(writes, questions):
    register, kept = Register(), {}
    for key, entry, urgency in writes:
        if entry is None:
            register.drop(key)
            kept.pop(key, None)
        else:
            register.put(key, entry, [urgency])
            kept[key] = entry, (STATES.index(entry.state), urgency)
    for namespace, states, severities, since, until in questions:
        expected = sorted(
            (rank, key)
            for key, (entry, rank) in kept.items()
            if namespace in ("", *entry.namespaces)
            if entry.state in (states or STATES) and entry.severity in (severities or SEVERITIES)
            if (entry.closed or 99) >= (since or 0) and entry.opened <= (until or 99)
        )
        keys = register.matching(namespace, states, severities, since, until)
        assert set(keys) == {key for _, key in expected}
        assert register.first(keys, 2, lambda each: True) == expected[:2]
        if expected:
            assert register.first(keys, 3, expected[0].__lt__) == expected[1:4]
