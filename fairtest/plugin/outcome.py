"""Turns one phase of a gate test into its message, and makes pytest's outcome agree with it."""

from typing import Any, Literal

import pytest

from fairtest.details import Usage
from fairtest.errors import FairtestError, InputError, NotApplicableError, PlannedError
from fairtest.gate.judging import judge
from fairtest.gate.results import Finding, Inapplicable
from fairtest.gate.wording import describe
from fairtest.plugin.audit import Audit
from fairtest.plugin.early_exit import failed_on_verdict, left_checks_unrun, was_last_statement
from fairtest.plugin.findings import finding_of
from fairtest.plugin.phase_record import PhaseRecord, Stop
from fairtest.plugin.selection import is_gate_test
from fairtest.report.text import groups_table
from fairtest.report.words import one_line
from fairtest.result import Result, Unjudged, Verdict

CUT_SHORT = "ended before its later checks had run. Give each check a test of its own"
NEVER_JUDGED = "made a result and never judged it. Call .within(limit) or .record() on each"
MADE_IN_SETUP = pytest.StashKey[bool]()


def conclude(
    audit: Audit,
    item: pytest.Item,
    call: pytest.CallInfo[None],
    report: pytest.TestReport,
    events: list[object],
) -> None:
    recorded = [event for event in events if isinstance(event, Verdict | Unjudged)]
    usage = [event for event in events if isinstance(event, Usage)]
    if not (recorded or usage or is_gate_test(item)):
        return
    phase = _Phase(item, report, call.excinfo.value if call.excinfo else None)
    try:
        rules = audit.rules
    except InputError as mistake:
        findings, ending = [], phase.stop(mistake) if call.when != "teardown" else {}
    else:
        findings = [judge(finding_of(event, item.nodeid), rules) for event in recorded]
        ending = phase.end(findings, events)
    results = [event.result for event in recorded]
    message = PhaseRecord(
        findings=findings,
        datasets=[result.dataset_info for result in results if result.dataset_info],
        models=[result.model_info for result in results if result.model_info],
        usage=usage,
        **ending,
    )
    report.fairtest = message.model_dump_json()  # type: ignore[attr-defined]


class _Phase:
    """The setup, call or teardown of a test. Each ending returns its fields of the message."""

    def __init__(
        self, item: pytest.Item, report: pytest.TestReport, error: BaseException | None
    ) -> None:
        self._item, self._report, self._error = item, report, error

    def end(self, findings: list[Finding], events: list[object]) -> dict[str, Any]:
        error, report = self._error, self._report
        verdicts = [event for event in events if isinstance(event, Verdict)]
        if report.when == "setup":
            self._item.stash[MADE_IN_SETUP] = _has_unjudged(events)
        if isinstance(error, PlannedError):
            self._set("skipped", "planned", "planned, not run")
            return {"outcome": "skipped"}
        if isinstance(error, NotApplicableError):
            return self._not_applicable(error, events)
        if isinstance(error, FairtestError):
            return self.stop(error)
        if error and failed_on_verdict(error, verdicts):
            if not any(f.blocks for f in findings) and not was_last_statement(error, self._item):
                return self._fault(CUT_SHORT)
        elif error or not report.passed:
            return self._went_wrong(findings)
        if report.when == "call":
            # A fixture's results may be shared with other tests, so any one verdict will do.
            ignored_fixture = self._item.stash.get(MADE_IN_SETUP, False) and not findings
            forgot = ignored_fixture or (_has_unjudged(events) and is_gate_test(self._item))
            if forgot and not any(f.blocks for f in findings):
                return self._fault(NEVER_JUDGED)
            self._show(findings)
        return {}

    def stop(self, error: FairtestError) -> dict[str, Any]:
        stop = Stop(text=str(error), is_mistake=isinstance(error, InputError))
        self._set("failed", "stopped", stop.for_reports)
        self._item.session.shouldfail = "fairtest stopped the audit"
        return {"outcome": "unfinished", "stop": stop}

    def _show(self, findings: list[Finding]) -> None:
        blocking = [f for f in findings if f.blocks]
        tolerated = [f for f in findings if f.verdict in ("fail", "inconclusive")]
        if blocking:
            undecided = all(f.verdict == "inconclusive" for f in blocking)
            self._set("failed", "inconclusive" if undecided else "", _text(blocking))
        elif tolerated:
            # As a skip, since JUnit XML keeps no text for a pass.
            waived = any(f.waiver for f in tolerated)
            self._set("skipped", "waived" if waived else "inconclusive", _text(tolerated))
        elif self._error:
            # The assert was of a baseline model, which is shown and not judged.
            self._set("skipped", "baseline", _text(findings))

    def _not_applicable(self, error: NotApplicableError, events: list[object]) -> dict[str, Any]:
        if _has_unjudged(events) or left_checks_unrun(error, self._item):
            return self._fault(f"met a check that does not apply ({error}) and {CUT_SHORT}")
        self._set("skipped", "not applicable", f"not applicable: {error}")
        parameters = getattr(getattr(self._item, "callspec", None), "params", {})
        entry = Inapplicable(
            check=error.check or self._item.name.partition("[")[0].removeprefix("test_"),
            model=error.model or parameters.get("fairtest_model"),
            label=error.label or parameters.get("fairtest_label"),
            by=error.by or parameters.get("fairtest_by"),
            reason=str(error),
        )
        return {"outcome": "not applicable", "not_applicable": entry}

    def _went_wrong(self, findings: list[Finding]) -> dict[str, Any]:
        error, report = self._error, self._report
        if isinstance(error, pytest.skip.Exception | pytest.xfail.Exception) or (
            report.skipped and not hasattr(report, "wasxfail")
        ):
            return {"outcome": "skipped", "detail": "was skipped"}
        report.outcome = "failed"
        vars(report).pop("wasxfail", None)
        if findings and hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("fairtest", _text(findings))  # type: ignore[union-attr]
        # An exception's own words may hold a patient id or a key.
        detail = f"raised {type(error).__name__}" if error else "failed"
        return {"outcome": "error", "detail": detail}

    def _fault(self, detail: str) -> dict[str, Any]:
        self._set("failed", "", f"This test {detail}.")
        return {"outcome": "error", "detail": detail}

    def _set(self, outcome: Literal["failed", "skipped"], status: str, text: str) -> None:
        report = self._report
        report.outcome = outcome
        path, line, _ = report.location
        report.longrepr = text if outcome == "failed" else (path, (line or 0) + 1, text)
        report.fairtest_status = status  # type: ignore[attr-defined]
        vars(report).pop("wasxfail", None)


def _has_unjudged(events: list[object]) -> bool:
    recorded = {id(event.result) for event in events if isinstance(event, Verdict | Unjudged)}
    return any(isinstance(event, Result) and id(event) not in recorded for event in events)


def _text(findings: list[Finding]) -> str:
    """Each finding's sentence, with the groups' table under it."""
    parts = []
    for finding in findings:
        parts += [one_line(describe(finding)), groups_table(finding)]
        more = [*finding.unmeasured, *finding.caveats, finding.advice or ""]
        parts += [one_line(text) for text in more if text not in finding.message]
    return "\n\n".join(part for part in parts if part)
