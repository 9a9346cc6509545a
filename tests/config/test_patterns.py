"""A user's pattern means what it means to `re`."""

import re
import warnings

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from detector.config.patterns import Pattern

PIECES = [
    *"ae:.*+?|^${}[]() ,-",
    ".*",
    "{e}",
    "{1}",
    "{,2}",
    "{}",
    "{e<=1}",
    "[:alpha:]",
    "[^",
    r"\d",
    r"\{",
    r"\[",
    "(?i)",
]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join), st.text("ae1A:{}[] \n", max_size=5))
@example("ae{e}", "a")
@example("a{e}", "a{e}")
@example("[[:alpha:]]", "e")
@example("[[:alpha:]]", "a]")
@example(r"\N{DIGIT ONE}{2}", "11")
@example(".*+a", "a")
@example(".*?a|e", "\ne")
def test_a_pattern_matches_what_it_does_in_re(source, text):
    with warnings.catch_warnings(action="ignore"):  # `re` warns of sets that look nested
        try:
            expected = re.compile(source)
        except re.error:
            assume(False)
        pattern = Pattern.parse(source)
    assert pattern.matches(text, 5) == bool(expected.fullmatch(text))
    assert pattern.occurs_in(text, 5) == bool(expected.search(text))


@pytest.mark.parametrize("source", ["(", "a{2,1}", "a{99999999999999999999}"])
def test_what_is_no_pattern_is_refused(source):
    with pytest.raises(ValueError, match="expected a regular expression"):
        Pattern.parse(source)
