"""Turns one phase of a gate test into its record, and makes pytest's outcome agree with it."""

from typing import Literal

import pytest

from fairtest.config.requirement import requirement_of
from fairtest.core.check import CHECKS
from fairtest.core.errors import (
    FairtestError,
    InputError,
    NotApplicableError,
    PlannedError,
    SwitchedOffError,
)
from fairtest.core.measurement import Scope
from fairtest.core.model_info import Usage
from fairtest.core.result import Result, Unjudged, Verdict
from fairtest.gate.judging import judge_alone
from fairtest.gate.results import Finding, Inapplicable, Planned, State
from fairtest.gate.wording import describe
from fairtest.plugin.audit import Audit
from fairtest.plugin.early_exit import failed_on_verdict, left_checks_unrun, was_last_statement
from fairtest.plugin.findings import RulesForTest
from fairtest.plugin.phase_record import Ending, PhaseRecord, Stop
from fairtest.plugin.selection import is_gate_test, scope_of
from fairtest.report.text import groups_table
from fairtest.report.words import one_line

CUT_SHORT = "ended before its later checks had run. Give each check a test of its own"
NEVER_JUDGED = "made a result and never judged it. Call .within(limit) or .record() on each"
MADE_IN_SETUP = pytest.StashKey[bool]()
LET_THROUGH: dict[State, str] = {
    "waived": "waived",
    "tolerated": "inconclusive",
    "screened": "screened",
    "reported": "reported",
}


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
    phase = _Phase(audit, item, report, call.excinfo.value if call.excinfo else None)
    try:
        blank, baseline = audit.blank_results, audit.baseline
    except InputError as mistake:
        findings, ending = [], phase.stop(mistake) if call.when != "teardown" else Ending()
    else:
        rules = RulesForTest(audit.config, item.nodeid, scope_of(item))
        findings = [judge_alone(rules.finding_of(event), blank, baseline) for event in recorded]
        ending = phase.end(findings, events)
    # A user's own result may not say what it is of. The fixtures that the test was given do.
    results = [event.result for event in recorded]
    datasets = [r.dataset_info or audit.dataset_in_use for r in results]
    models = [r.model_info or audit.model_in_use(scope_of(item).model) for r in results]
    record = PhaseRecord(
        ending=ending,
        findings=findings,
        datasets=list(filter(None, datasets)),
        models=list(filter(None, models)),
        usage=usage,
    )
    report.fairtest = record.model_dump_json()  # type: ignore[attr-defined]


class _Phase:
    """The setup, call or teardown of a test."""

    def __init__(
        self,
        audit: Audit,
        item: pytest.Item,
        report: pytest.TestReport,
        error: BaseException | None,
    ) -> None:
        self._audit, self._item, self._report, self._error = audit, item, report, error

    def end(self, findings: list[Finding], events: list[object]) -> Ending:
        error, report = self._error, self._report
        if report.when == "setup":
            self._item.stash[MADE_IN_SETUP] = _has_unjudged(events)
        # A check that needs no model runs under a plan too.
        if isinstance(error, PlannedError) or (findings and self._audit.options.plan):
            self._set("skipped", "planned", "planned, not run")
            return Ending(outcome="skipped")
        if isinstance(error, NotApplicableError):
            return self._not_applicable(error, events)
        if isinstance(error, FairtestError):
            return self.stop(error)
        if error and findings and failed_on_verdict(error):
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
        return Ending()

    def stop(self, error: FairtestError) -> Ending:
        stop = Stop(text=str(error), is_mistake=isinstance(error, InputError))
        self._set("failed", "stopped", stop.for_reports)
        self._item.session.shouldfail = "fairtest stopped the audit"
        return Ending(outcome="unfinished", stop=stop)

    def _show(self, findings: list[Finding]) -> None:
        blocking = [f for f in findings if f.blocks]
        let_through = [f for f in findings if f.verdict in ("fail", "inconclusive")]
        if blocking:
            undecided = all(f.verdict == "inconclusive" for f in blocking)
            self._set("failed", "inconclusive" if undecided else "blocking", _text(blocking))
        elif let_through:
            # As a skip, since JUnit XML keeps no text for a pass.
            self._set("skipped", LET_THROUGH[let_through[0].state], _text(let_through))
        elif self._error:
            # The assert was of a result that is shown and not judged.
            status = "off" if findings[-1].role == "off" else "baseline"
            self._set("skipped", status, _text(findings))

    def _not_applicable(self, error: NotApplicableError, events: list[object]) -> Ending:
        if _has_unjudged(events) or left_checks_unrun(error, self._item):
            return self._fault(f"met a check that does not apply ({error}) and {CUT_SHORT}")
        of_test = scope_of(self._item)
        # What only serves a check, as outputs() does, goes by the name of the test.
        check = error.check if error.check and error.check in CHECKS else of_test.check
        scope = Scope(check, error.model, error.label, error.by).within(of_test)
        if isinstance(error, SwitchedOffError):
            why = requirement_of(self._audit.config, scope).why
            self._set("skipped", "off", ": ".join(filter(None, ["switched off by a rule", why])))
            entry = Planned(**scope._asdict(), role="off", why=why)
            return Ending(outcome="off", switched_off=entry)
        self._set("skipped", "not applicable", f"not applicable: {error}")
        refusal = Inapplicable(**scope._asdict(), reason=str(error))
        return Ending(outcome="not applicable", not_applicable=refusal)

    def _went_wrong(self, findings: list[Finding]) -> Ending:
        error, report = self._error, self._report
        if isinstance(error, pytest.skip.Exception | pytest.xfail.Exception) or (
            report.skipped and not hasattr(report, "wasxfail")
        ):
            return Ending(outcome="skipped", detail="was skipped")
        self._set("failed", "", "\n\n".join(filter(None, [report.longreprtext, _text(findings)])))
        # An exception's own words may hold a patient id or a key.
        detail = f"raised {type(error).__name__}" if error else "failed"
        return Ending(outcome="error", detail=detail)

    def _fault(self, detail: str) -> Ending:
        self._set("failed", "", f"This test {detail}.")
        return Ending(outcome="error", detail=detail)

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
