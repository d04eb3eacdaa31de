import gc
import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from fairtest.core import recording
from fairtest.core.check import CHECKS
from fairtest.core.metrics import METRICS

pytest_plugins = ["pytester"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.register_profile("long", settings.get_profile("seeded"), max_examples=1000)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # or each run in process ends by walking torch and pandas


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAIRTEST_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("GITHUB_STEP_SUMMARY", raising=False)
        yield


@pytest.fixture(autouse=True)
def own_checks_are_forgotten():
    before = [(registry, set(registry)) for registry in (CHECKS, METRICS)]
    yield
    for registry, names in before:
        for name in registry.keys() - names:
            del registry[name]


@pytest.fixture
def pytester(pytester, monkeypatch):
    """After a run in process only the project's own modules are dropped: NumPy loads but once."""

    def restore(_):
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__") or ""
            if file.startswith(str(pytester.path)):
                del sys.modules[name]

    monkeypatch.setattr("_pytest.pytester.SysModulesSnapshot.restore", restore)
    return pytester


@pytest.fixture
def empty_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("FAIRTEST_CACHE", str(folder))
    return folder


@pytest.fixture
def events():
    """What the code under test records."""
    with recording.listen() as heard:
        yield heard


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("FAIRTEST_REFERENCE_DATA")
    if not folder:
        pytest.skip("set FAIRTEST_REFERENCE_DATA to the folder of public reference data")
    return Path(folder).resolve()


@pytest.fixture
def project(pytester):
    """A pytester folder that holds the suites, fixtures and conftest.py that users get."""
    root = Path(__file__).parent.parent
    for source in [root / "conftest.py", *root.glob("suites/*.py"), *root.glob("fixtures/*.py")]:
        target = pytester.path / source.relative_to(root)
        target.parent.mkdir(exist_ok=True)
        target.write_bytes(source.read_bytes())
    return pytester


@pytest.fixture
def released_project(pytester):
    """The same, with the files that `fairtest init` wrote in release 1a8be50."""
    starter = Path(__file__).parent / "released" / "starter-1a8be50"
    for source in starter.rglob("*.txt"):
        target = pytester.path / source.relative_to(starter).with_suffix("")
        target.parent.mkdir(exist_ok=True)
        target.write_bytes(source.read_bytes())
    return pytester
