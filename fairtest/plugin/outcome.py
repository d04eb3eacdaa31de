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
from fairtest.core.result import Result
from fairtest.gate.results import Finding, Inapplicable, Planned
from fairtest.plugin.audit import Audit
from fairtest.plugin.findings import Recorded
from fairtest.plugin.phase_record import Ending, PhaseRecord, Stop
from fairtest.plugin.selection import is_gate_test, scope_of
from fairtest.report.formatting import one_line
from fairtest.report.reasons import describe
from fairtest.report.text import groups_table

NEVER_JUDGED = "made a result and never judged it. Call .within(limit) or .record() on each"
MADE_IN_SETUP = pytest.StashKey[bool]()


def conclude(
    audit: Audit,
    item: pytest.Item,
    call: pytest.CallInfo[None],
    report: pytest.TestReport,
    events: list[object],
) -> None:
    recorded = [event for event in events if isinstance(event, Recorded)]
    usage = [event for event in events if isinstance(event, Usage)]
    if not (recorded or usage or is_gate_test(item)):
        return
    error = call.excinfo.value if call.excinfo else None
    refusals = [each for each in (*events, error) if isinstance(each, NotApplicableError)]
    phase = _Phase(audit, item, report, error)
    try:
        _ = audit.blank_results
    except InputError as mistake:
        refusals, ending = [], phase.stop(mistake) if call.when != "teardown" else Ending()
    else:
        ending = phase.end(recorded, refusals, _has_unjudged(events))
    # A user's own result may not say what it is of. The fixtures that the test was given do.
    results = [event.result for event in recorded]
    datasets = [r.dataset_info or audit.dataset_in_use for r in results]
    models = [r.model_info or audit.model_in_use(scope_of(item).model) for r in results]
    record = PhaseRecord(
        check=scope_of(item).check,
        ending=ending,
        findings=_findings(recorded),
        not_applicable=[
            Inapplicable(**_scope(each, item)._asdict(), reason=str(each))
            for each in refusals
            if not isinstance(each, SwitchedOffError)
        ],
        switched_off=[
            _switched_off(audit, _scope(each, item))
            for each in refusals
            if isinstance(each, SwitchedOffError)
        ],
        datasets=list(filter(None, datasets)),
        models=list(filter(None, models)),
        usage=usage,
    )
    report.fairtest = record.model_dump_json()  # type: ignore[attr-defined]


def _findings(recorded: list[Recorded]) -> list[Finding]:
    return [finding for each in recorded for finding in (each.finding, *each.declines)]


def _scope(refusal: NotApplicableError, item: pytest.Item) -> Scope:
    of_test = scope_of(item)
    # What only serves a check, as outputs() does, goes by the name of the test.
    check = refusal.check if refusal.check and refusal.check in CHECKS else of_test.check
    return Scope(check, refusal.model, refusal.label, refusal.by).within(of_test)


def _switched_off(audit: Audit, scope: Scope) -> Planned:
    return Planned(**scope._asdict(), role="off", why=requirement_of(audit.config, scope).why)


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

    def end(
        self, recorded: list[Recorded], refusals: list[NotApplicableError], has_unjudged: bool
    ) -> Ending:
        error, report, findings = self._error, self._report, _findings(recorded)
        if report.when == "setup":
            self._item.stash[MADE_IN_SETUP] = has_unjudged
        # A check that needs no model runs under a plan too.
        if isinstance(error, PlannedError) or (findings and self._audit.options.plan):
            self._set("skipped", "planned", "planned, not run")
            return Ending(outcome="skipped")
        is_refused = isinstance(error, NotApplicableError)
        if isinstance(error, FairtestError) and not is_refused:
            return self.stop(error)
        # Only a verdict that blocks is falsy, so any other failed assert is the test's own.
        is_verdict = isinstance(error, AssertionError) and any(r.finding.blocks for r in recorded)
        if (error or not report.passed) and not (is_refused or is_verdict):
            return self._went_wrong(findings)
        if report.when != "call" and not error:
            return Ending()
        # A fixture's results may be shared with other tests, so any one verdict will do.
        ignored_fixture = self._item.stash.get(MADE_IN_SETUP, False) and not (findings or refusals)
        forgot = ignored_fixture or (has_unjudged and is_gate_test(self._item))
        if forgot and not any(finding.blocks for finding in findings):
            return self._fault(NEVER_JUDGED)
        if self._show(findings, any(each.was_asserted for each in recorded)) or not refusals:
            return Ending()
        return Ending() if findings and not error else self._not_applicable(refusals[-1])

    def stop(self, error: FairtestError) -> Ending:
        stop = Stop(text=str(error), is_mistake=isinstance(error, InputError))
        self._set("failed", "stopped", stop.for_reports)
        self._item.session.shouldfail = "fairtest stopped the audit"
        return Ending(outcome="unfinished", stop=stop)

    def _show(self, findings: list[Finding], was_asserted: bool) -> bool:
        """False if there is nothing to say beyond a pass."""
        let_through = [f for f in findings if f.verdict in ("fail", "inconclusive")]
        if blocking := [finding for finding in findings if finding.blocks]:
            undecided = all(finding.verdict == "inconclusive" for finding in blocking)
            self._set("failed", "inconclusive" if undecided else "blocking", _text(blocking))
        elif let_through:
            # As a skip, since JUnit XML keeps no text for a pass.
            self._set("skipped", let_through[0].state, _text(let_through))
        elif was_asserted and not any(finding.verdict for finding in findings):
            status = "off" if findings[-1].role == "off" else "baseline"
            self._set("skipped", status, _text(findings))
        else:
            return False
        return True

    def _not_applicable(self, refusal: NotApplicableError) -> Ending:
        if isinstance(refusal, SwitchedOffError):
            why = _switched_off(self._audit, _scope(refusal, self._item)).why
            self._set("skipped", "off", ": ".join(filter(None, ["switched off by a rule", why])))
            return Ending(outcome="off")
        self._set("skipped", "not applicable", f"not applicable: {refusal}")
        return Ending(outcome="not applicable")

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
    recorded = {id(event.result) for event in events if isinstance(event, Recorded)}
    return any(isinstance(event, Result) and id(event) not in recorded for event in events)


def _text(findings: list[Finding]) -> str:
    """Each finding's sentence, with the groups' table under it."""
    parts = []
    for finding in findings:
        parts += [one_line(describe(finding)), groups_table(finding)]
        more = [*finding.unmeasured, *finding.caveats, finding.advice or ""]
        parts += [one_line(text) for text in more if text not in finding.message]
    return "\n\n".join(part for part in parts if part)
