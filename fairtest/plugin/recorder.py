"""Listens while a test runs, and puts what it heard on the test's reports."""

import os
import sys
from collections.abc import Generator

import pytest

from fairtest import progress, recording
from fairtest.plugin.audit import Audit
from fairtest.plugin.selection import Selection, is_gate_test

# pytest's category, letter and word for the outcomes that it has none of its own for.
STATUSES: dict[str, tuple[str, str, tuple[str, dict[str, bool]]]] = {
    "inconclusive": ("inconclusive", "I", ("INCONCLUSIVE", {"yellow": True})),
    "waived": ("waived", "W", ("WAIVED", {"yellow": True})),
    "not applicable": ("not applicable", "-", ("NOT APPLICABLE", {"light": True})),
    "baseline": ("for comparison", "b", ("FOR COMPARISON", {"light": True})),
    "planned": ("planned", "p", ("PLANNED", {"light": True})),
    "stopped": ("stopped", "!", ("STOPPED", {"red": True})),
}


class Recorder:
    """Runs wherever tests run: in the one process, or in each xdist worker."""

    def __init__(self, audit: Audit, selection: Selection) -> None:
        self._audit = audit
        self._selection = selection
        self._events: list[object] = []

    def pytest_collection_finish(self) -> None:
        options = self._audit.options
        if not self._selection.is_audit or options.only_lists:
            return
        if options.is_worker:
            # The controller does not collect, and hears of the audit only with a test's report.
            from fairtest.plugin.output import mark_unfinished

            mark_unfinished(options)
        elif sys.__stderr__ and sys.__stderr__.isatty():
            progress.terminal = os.fdopen(os.dup(sys.__stderr__.fileno()), "w")

    def pytest_unconfigure(self) -> None:
        if progress.terminal:
            progress.terminal.close()
            progress.terminal = None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self) -> Generator[None, object, object]:
        with recording.listen() as self._events:
            return (yield)

    # First in, last out: it has the last word over xfail.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        events, self._events[:] = list(self._events), []
        if self._selection.is_audit and (events or is_gate_test(item)):
            from fairtest.plugin.outcome import conclude

            conclude(self._audit, item, call, report, events)
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(
        self, report: pytest.TestReport | pytest.CollectReport
    ) -> tuple[str, str, tuple[str, dict[str, bool]]] | None:
        return STATUSES.get(getattr(report, "fairtest_status", ""))
