"""The plugin's own fixtures. All are prefixed, so that none meets a project's `model`."""

from typing import cast

import pytest

from fairtest.errors import InputError, NotApplicableError
from fairtest.plugin.audit import Audit


@pytest.fixture(scope="session")
def fairtest_audit(pytestconfig: pytest.Config) -> Audit:
    """The run's `dataset` and `limits`, and `model(name)`."""
    return cast(Audit, pytestconfig.pluginmanager.get_plugin("fairtest-audit"))


@pytest.fixture
def fairtest_model(request: pytest.FixtureRequest, fairtest_audit: Audit) -> str:
    """The name of each model under audit."""
    # Without a parameter the names could not be found, and asking again raises the reason.
    return getattr(request, "param", None) or fairtest_audit.model_names[0]


@pytest.fixture
def fairtest_label(request: pytest.FixtureRequest, fairtest_audit: Audit) -> str:
    """The name of each label of the config."""
    if not fairtest_audit.config.labels:
        raise NotApplicableError("the config has no [labels]")
    return str(request.param)


@pytest.fixture
def fairtest_by(request: pytest.FixtureRequest, fairtest_audit: Audit) -> str:
    """The name of each attribute of the config."""
    if not fairtest_audit.config.dataset.groups:
        raise InputError(
            "The config names no attribute to compare. Add a line such as "
            'groups = ["sex", "race"] under [dataset].'
        )
    return str(request.param)
