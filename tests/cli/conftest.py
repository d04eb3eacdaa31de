import pytest

from fairtest.models.demo import cohort


@pytest.fixture(scope="session")
def demo_table():
    return cohort()
