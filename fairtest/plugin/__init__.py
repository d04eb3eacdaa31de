"""The pytest plugin.

pytest loads it in every run of its environment, so these modules import only pytest and the
standard library until a run turns out to be an audit.
"""

from collections.abc import Generator

import pytest

from fairtest.plugin.audit import Audit
from fairtest.plugin.controller import Controller
from fairtest.plugin.fixtures import (
    fairtest_audit,
    fairtest_by,
    fairtest_check,
    fairtest_label,
    fairtest_model,
    fairtest_previous,
    fairtest_swap,
)
from fairtest.plugin.options import pytest_addoption
from fairtest.plugin.recorder import Recorder
from fairtest.plugin.selection import Selection
from fairtest.plugin.stale_report import StaleReportGuard

__all__ = [
    "fairtest_audit",
    "fairtest_by",
    "fairtest_check",
    "fairtest_label",
    "fairtest_model",
    "fairtest_previous",
    "fairtest_swap",
    "pytest_addoption",
    "pytest_cmdline_main",
    "pytest_configure",
    "pytest_load_initial_conftests",
]


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    guard = StaleReportGuard(early_config)
    early_config.pluginmanager.register(guard, "fairtest-stale-report")
    early_config.add_cleanup(guard.withdraw_report)


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, int, int]:
    if config.option.fairtest_plan and hasattr(config.option, "numprocesses"):
        # Workers would each count the requests that two checks share.
        config.option.numprocesses, config.option.tx, config.option.dist = 0, [], "no"
    return (yield)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "fairness(when=None, each=None, besides=None): a test of fairtest's gate; with `when`, "
        "only if the config sets that key, such as 'limits.auc_gap', or one of a list; with "
        "`each`, once for each planned 'gap', 'floor', 'decline' or check of that name, as "
        "fairtest_check, `besides` the one named",
    )
    audit = Audit(config)
    selection = Selection(audit)
    config.pluginmanager.register(audit, "fairtest-audit")
    config.pluginmanager.register(selection, "fairtest-selection")
    config.pluginmanager.register(Recorder(config, audit, selection), "fairtest-recorder")
    if not audit.options.is_worker and not audit.options.only_lists:
        config.pluginmanager.register(Controller(audit, selection), "fairtest-controller")
