import logging
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Each module of tests/services may define fixtures.
pytest_plugins = [f"tests.services.{path.stem}" for path in sorted(Path(__file__).parent.glob("services/[a-z]*.py"))]
pytest_plugins += ["pytester", "tests.swallowed_errors"]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _keep_state_out_of_the_home_directory(tmp_path_factory):
    """A watcher, in this process or in one that a test starts, writes the secret of its digests there."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True)
def _let_the_engine_log():
    """`analyze` silences it for the rest of a process."""
    logging.getLogger("detector.engine").setLevel(logging.NOTSET)
