"""Listens while a test runs, and puts what it heard on the test's reports."""

import os
import sys
from collections.abc import Generator
from contextlib import suppress
from dataclasses import asdict
from warnings import WarningMessage

import pytest

from fairtest.core import progress, recording
from fairtest.core.case_file import writing_cases
from fairtest.core.errors import FairtestError, ModelError
from fairtest.plugin.audit import Audit
from fairtest.plugin.selection import Selection, has_gate_tests, is_gate_test, scope_of
from fairtest.plugin.tracebacks import HIDDEN_WARNING, without_values

# pytest's category, letter and word for the outcomes that it has none of its own for.
STATUSES: dict[str, tuple[str, str, tuple[str, dict[str, bool]]]] = {
    "inconclusive": ("inconclusive", "I", ("INCONCLUSIVE", {"yellow": True})),
    "waived": ("waived", "W", ("WAIVED", {"yellow": True})),
    "bounded": ("bounded", "?", ("BOUNDED", {"yellow": True})),
    "reported": ("reported", "r", ("REPORTED", {"yellow": True})),
    "off": ("off", "o", ("OFF", {"light": True})),
    "not applicable": ("not applicable", "", ("NOT APPLICABLE", {"light": True})),
    "baseline": ("for comparison", "b", ("FOR COMPARISON", {"light": True})),
    "planned": ("planned", "p", ("PLANNED", {"light": True})),
    "stopped": ("stopped", "!", ("STOPPED", {"red": True})),
}


class Recorder:
    """Runs wherever tests run: in the one process, or in each xdist worker."""

    def __init__(self, config: pytest.Config, audit: Audit, selection: Selection) -> None:
        self._config = config
        self._audit = audit
        self._selection = selection
        self._events: list[object] = []
        self._guarded: set[str] = set()

    def pytest_collection_finish(self) -> None:
        options = self._audit.options
        if not self._selection.is_audit or options.only_lists:
            return
        if options.is_worker:
            # The controller does not collect, and hears of the audit only with a test's report.
            from fairtest.plugin.output import mark_unfinished

            mark_unfinished(options)
        if sys.__stderr__:
            progress.terminal = os.fdopen(os.dup(sys.__stderr__.fileno()), "w")

    def pytest_unconfigure(self) -> None:
        if progress.terminal:
            progress.terminal.close()
            progress.terminal = None

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not (self._audit.options.is_worker and self._selection.is_audit):
            return
        output = session.config.workeroutput  # type: ignore[attr-defined]
        output["fairtest_left_out"] = asdict(self._selection.left_out)
        # The controller imports no suite, so it knows none of the suites' own checks.
        with suppress(FairtestError):
            output["fairtest_blank_results"] = self._audit.blank_results.model_dump_json()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        policy = None
        if self._selection.is_audit:
            from fairtest.plugin.findings import AuditPolicy

            with suppress(FairtestError):  # the first gate test reports it
                policy = AuditPolicy(self._audit, item.nodeid, scope_of(item))
        with recording.listen(policy) as self._events, writing_cases(self._audit.case_file):
            return (yield)

    # First in, last out: it has the last word over xfail.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        events, self._events[:] = list(self._events), []
        is_ours = self._selection.is_audit and bool(events or is_gate_test(item))
        error = call.excinfo.value if call.excinfo else None
        is_guarded = is_ours or isinstance(error, ModelError)
        if is_guarded:
            self._guarded.add(item.nodeid)
            # In place of pytest's traceback, which is also slow to make.
            item.repr_failure = lambda excinfo, style=None: without_values(excinfo.value)  # type: ignore[method-assign]
        report = yield
        if is_guarded:
            report.fairtest_guarded = True  # type: ignore[attr-defined]
            has_traceback = not isinstance(report.longrepr, tuple | str)
            if error and has_traceback and not isinstance(error, pytest.FixtureLookupError):
                report.longrepr = without_values(error)
        if is_ours:
            from fairtest.plugin.outcome import conclude

            conclude(self._audit, item, call, report, events)
        return report

    # Not sooner, since a subtest's output is added after its report is made.
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "fairtest_guarded"):
            report.sections = []  # what a model printed or logged

    # A warning may quote an input too, and pytest makes one of what a thread raises.
    @pytest.hookimpl(tryfirst=True)
    def pytest_warning_recorded(self, warning_message: WarningMessage, nodeid: str) -> None:
        if nodeid in self._guarded:
            warning_message.message = HIDDEN_WARNING

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        call = getattr(report, "call", None)
        if report.failed and call and call.excinfo and has_gate_tests(collector.path):
            error = call.excinfo.value
            if not isinstance(error, pytest.Collector.CollectError):
                report.longrepr, report.sections = without_values(error), []
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_keyboard_interrupt(self) -> None:
        if self._selection.is_audit:
            self._config.option.fulltrace = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(
        self, report: pytest.TestReport | pytest.CollectReport
    ) -> tuple[str, str, tuple[str, dict[str, bool]]] | None:
        return STATUSES.get(getattr(report, "fairtest_status", ""))
