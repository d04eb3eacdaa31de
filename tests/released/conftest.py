from pathlib import Path

import pytest

STARTER = Path(__file__).parent / "starter"


@pytest.fixture
def released_project(pytester):
    """A folder that holds the files which `fairtest init` wrote in release 1a8be50."""
    for source in STARTER.rglob("*.txt"):
        target = pytester.path / source.relative_to(STARTER).with_suffix("")
        target.parent.mkdir(exist_ok=True)
        target.write_bytes(source.read_bytes())
    return pytester
