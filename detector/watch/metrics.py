"""The watcher's metrics."""

from prometheus_client import Counter, Gauge

OBSERVATIONS = Counter("detector_watch_observations", "Objects and changes read from the API server.", ["kind"])
LISTS = Counter("detector_watch_lists", "Complete lists.", ["kind"])
ERRORS = Counter("detector_watch_errors", "Lists and watches that failed.", ["kind"])
WATCHED = Gauge("detector_watch_in_sight", "1 while a required kind is listed and being watched.", ["kind"])
OPTIONAL_WATCHED = Gauge("detector_watch_optional_in_sight", "The same for a kind that is not required.", ["kind"])
LEADER = Gauge("detector_watch_leader", "1 while this watcher is the one that speaks for its cluster.")
