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


@pytest.fixture(autouse=True)
def _let_the_engine_log():
    """`analyze` silences it for the rest of a process."""
    logging.getLogger("detector.engine").setLevel(logging.NOTSET)
