"""Gathers every test's reports in one process, and ends the run with the gate's decision."""

from collections.abc import Generator, Sequence
from contextlib import suppress
from typing import Any

import pytest

from fairtest.core.errors import InputError
from fairtest.plugin.audit import Audit
from fairtest.plugin.run_log import RunLog
from fairtest.plugin.selection import LeftOutTests, Selection


class Controller:
    def __init__(self, audit: Audit, selection: Selection) -> None:
        self._log = RunLog(audit, selection.left_out)
        self._selection = selection
        self.has_begun = False
        self._summary: list[tuple[str, dict[str, bool]]] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._root = session.config.rootpath
        if self._log.audit.options.any_given:
            self._begin()
        if case_file := self._log.audit.case_file:
            try:
                case_file.begin(self._log.audit.options.report)
            except InputError as error:
                raise pytest.UsageError(str(error)) from None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.passed:
            return
        source = b""
        with suppress(OSError):
            source = (self._root / report.fspath).read_bytes()
        if b"mark.fairness" in source:
            self._begin()
        if report.failed:
            self._log.problems.append(f"The tests in {report.nodeid} could not be collected.")
        elif b"fairness" in source or b"fairtest" in source:
            self._log.problems.append(f"The gate tests in {report.nodeid} were skipped.")

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._log.collected = [item.nodeid for item in session.items]
        if self._selection.is_audit:
            self._begin()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self._log.collected = list(dict.fromkeys([*self._log.collected, *ids]))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if error:
            self._log.problems.append("A worker died during the audit.")
        output = getattr(node, "workeroutput", {})
        if "fairtest_left_out" in output:
            self._log.left_out = LeftOutTests(**output["fairtest_left_out"])
            self._log.blank_results = output.get("fairtest_blank_results", self._log.blank_results)
            self._begin()

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["fairtest"] = self._log.audit.run_id

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._log.reports[report.nodeid].append(report)
        if hasattr(report, "fairtest"):
            self._begin()

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # pytest and xdist raise subclasses of it to end a run of their own accord.
        self._log.interrupted = excinfo.type is KeyboardInterrupt

    # Before the JUnit file is written.
    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.has_begun:
            from fairtest.plugin.finish import finish

            self._summary = finish(self._log, session)

    # Outermost, so that the decision comes after all that pytest has to say.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None]:
        stats = terminalreporter.stats
        failed = stats.get("failed")
        if self._summary and failed:  # the summary gives each finding, so pytest need not
            stats["failed"] = [r for r in failed if getattr(r, "fairtest_status", "") != "blocking"]
        yield
        if failed:
            stats["failed"] = failed
        if self._summary:
            terminalreporter.write_sep("=", "fairtest")
        for line, markup in self._summary:
            terminalreporter.line(line, **markup)

    def _begin(self) -> None:
        if not self.has_begun:
            from fairtest.plugin.output import mark_unfinished

            mark_unfinished(self._log.audit.options)
            self.has_begun = True
