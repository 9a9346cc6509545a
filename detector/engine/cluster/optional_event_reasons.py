"""What events mean on the kinds that a role need not grant.

Such a Warning is also kept for WarningEventRepeating, which reports it wherever its object cannot be seen.
"""

from enum import StrEnum

# By kind and reason: a signal; or (pattern in the message, signal) pairs, of which the first match counts.
REASONS: dict[str, dict[str, StrEnum | tuple[tuple[str, StrEnum], ...]]] = {}

# The kinds whose rules need no more than these events, so that WarningEventRepeating always yields to them.
JUDGED_BY_EVENTS_ALONE: frozenset[str] = frozenset()
