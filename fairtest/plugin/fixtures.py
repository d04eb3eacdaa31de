"""The plugin's own fixtures. All are prefixed, so that none meets a project's `model`."""

from typing import TYPE_CHECKING, cast

import pytest

from fairtest.core.errors import InputError, NotApplicableError
from fairtest.plugin.audit import Audit
from fairtest.plugin.selection import scope_of

if TYPE_CHECKING:
    from fairtest.core.check import Check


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
def fairtest_label(request: pytest.FixtureRequest, fairtest_audit: Audit) -> str | None:
    """The name of each label of the config. None where the test's check can do without."""
    from fairtest.core.check import CHECKS

    if "fairtest_check" in request.fixturenames:
        check = request.getfixturevalue("fairtest_check")
        if "label" not in check.per:
            return None
    if not fairtest_audit.config.labels:
        if (check := CHECKS.get(scope_of(request.node).check)) and check.label_optional:
            return None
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


@pytest.fixture
def fairtest_swap(request: pytest.FixtureRequest, fairtest_audit: Audit) -> str:
    """The name of each entry of [swaps]."""
    if not fairtest_audit.config.swaps:
        raise NotApplicableError("the config has no [swaps]")
    return str(request.param)


@pytest.fixture
def fairtest_previous(
    request: pytest.FixtureRequest, fairtest_audit: Audit, fairtest_model: str
) -> object:
    """Each model that `[gate] previous` names; for a head, the same head of that model."""
    from fairtest.models.names import split_name

    if not fairtest_audit.config.gate.previous:
        raise NotApplicableError("the config names no `previous` under [gate]")
    previous = str(request.param)
    if fairtest_audit.model(fairtest_model).reference:
        raise NotApplicableError("a baseline is not being released")
    _, head = split_name(fairtest_model, fairtest_audit.config)
    has_heads = head and fairtest_audit.config.models[previous].scores is None
    return fairtest_audit.model(f"{previous}+{head}" if has_heads else previous)


@pytest.fixture
def fairtest_check(request: pytest.FixtureRequest, fairtest_audit: Audit) -> "Check":
    """Under `fairness(each="gap")`, each gap that the config asks for; and so on."""
    from fairtest.core.check import CHECKS

    # Without a parameter the config has a mistake, and asking for the plan raises it.
    _ = fairtest_audit.blank_results
    return CHECKS[request.param]
