import pytest

from fairtest.demo import cohort


@pytest.fixture(scope="session")
def demo_table():
    return cohort()
