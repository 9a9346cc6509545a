from pathlib import Path

from hypothesis import HealthCheck, settings

# Each module of tests/services may define fixtures.
pytest_plugins = [f"tests.services.{path.stem}" for path in sorted(Path(__file__).parent.glob("services/[a-z]*.py"))]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
