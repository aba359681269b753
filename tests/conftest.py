import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_logs():
    if not os.environ.get("CASEWARD_LOGS"):
        pytest.skip("CASEWARD_LOGS does not name the folder of public logs")
    return Path(os.environ["CASEWARD_LOGS"]).absolute()
