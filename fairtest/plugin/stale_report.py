"""An audit that dies before it collects a test: a typo in the command, a broken conftest.py."""

from contextlib import suppress
from pathlib import Path

import pytest

from fairtest.plugin.options import read_options

BAD_ENDINGS = (
    pytest.ExitCode.INTERRUPTED,
    pytest.ExitCode.INTERNAL_ERROR,
    pytest.ExitCode.USAGE_ERROR,
    pytest.ExitCode.NO_TESTS_COLLECTED,
)


class StaleReportGuard:
    """Keeps such a run from leaving the last report in place. Only the command can tell it."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._has_run = False

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._has_run = session.testscollected > 0 or session.exitstatus not in BAD_ENDINGS

    def withdraw_report(self) -> None:
        given = self._config.known_args_namespace
        options = read_options(self._config, given)
        names_suites = any("suites" in Path(path).parts for path in given.file_or_dir)
        if self._has_run or options.only_lists or not (options.any_given or names_suites):
            return
        controller = self._config.pluginmanager.get_plugin("fairtest-controller")
        is_handled = options.is_worker or (controller is not None and controller.has_begun)
        if not is_handled and (options.report / "results.json").exists():
            from fairtest.plugin.output import mark_unfinished

            with suppress(pytest.UsageError):
                mark_unfinished(options)
