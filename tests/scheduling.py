"""Sorts the tests into fast and slow ones, and shares them out among pytest-xdist's workers."""

import pytest
from xdist.scheduler import LoadFileScheduling

_SERVICE_FIXTURES = {"alertmanager", "apiserver", "browser", "kafka"}

# A file goes to one worker whole, since its tests may share a cluster. These are too long for that, and their tests
# depend on no other.
_SPLIT_FILES = ("tests/faults/test_crashes.py", "tests/faults/test_outages.py", "tests/test_load_tests.py")


def _file_of(node_id):
    return node_id.partition("::")[0]


class _Scheduler(LoadFileScheduling):
    def _split_scope(self, nodeid):
        return nodeid if _file_of(nodeid) in _SPLIT_FILES else _file_of(nodeid)


def pytest_xdist_make_scheduler(config, log):
    return _Scheduler(config, log)


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    """Marks the tests whose fixtures start a service, and puts the long files first, so that none is left for last."""
    for item in items:
        if _SERVICE_FIXTURES.intersection(item.fixturenames):
            item.add_marker("services")
    slow_files = {item.path for item in items if item.get_closest_marker("slow")}
    service_files = {item.path for item in items if item.get_closest_marker("services")}

    def turn(item):
        if item.path in slow_files:  # they keep a core busy while the first tests of services wait
            return 0
        if _file_of(item.nodeid) in _SPLIT_FILES:
            return 1
        return 2 if item.path in service_files else 3

    items.sort(key=turn)
