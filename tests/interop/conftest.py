"""The one Spark that all tests in this folder share."""

import pytest
from real_spark import start_spark


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """Real Delta on Spark, in UTC. A test that changes a setting puts it back."""
    session = start_spark(tmp_path_factory.mktemp("spark"))
    yield session
    session.stop()
