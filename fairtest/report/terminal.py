"""Makes a decision known: in the report's folder, on the terminal and to GitHub."""

import os
from datetime import UTC, datetime
from pathlib import Path

from fairtest.core.collate import grouped
from fairtest.core.model_info import Usage
from fairtest.core.phrases import counted, listed
from fairtest.gate.decision import decide
from fairtest.gate.loading import RESULTS
from fairtest.gate.results import Finding, Results, RunInfo
from fairtest.report import cases
from fairtest.report.decision import ONLY_INCONCLUSIVE, Decision
from fairtest.report.files import PAGE, write_report
from fairtest.report.markdown import summary
from fairtest.report.text import aligned, baseline_table, groups_table
from fairtest.report.words import BADGES, badge, limit_of, one_line, prompt_of, tally_sentence

Line = tuple[str, dict[str, bool]]
"""Text, and its markup as pytest's terminal writer takes it."""

COLOURS = {"fail": "red", "inconclusive": "yellow", "open": "yellow", "pass": "green"}
MOST_IN_FULL = 12
MOST_ROWS = 30
MOST_REASONS = 4
UNFINISHED = "The audit started and did not finish: it is still running, or it died."
DEMONSTRATION = (
    "DEMONSTRATION: synthetic data or a demo model. It clears no real model for release."
)


def withdraw(folder: Path) -> None:
    """Replace the last report, so that a run that dies leaves no "passed" that looks current."""
    run = RunInfo(started=datetime.now(UTC), problems=[UNFINISHED])
    write_report(decide(Results(runs=[run])), folder)


def is_report_of(path: Path, folder: Path) -> bool:
    """Whether `path` names the results that a report in `folder` would overwrite."""
    return path.resolve() in (folder.resolve(), (folder / RESULTS).resolve())


def publish(results: Results, folder: Path, *, verbose: bool = False) -> list[Line]:
    """Write the report and GitHub's step summary. Returns the lines for the terminal."""
    write_report(results, folder)
    decision = Decision(results)
    warnings = list(decision.cautions)
    if step_summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(step_summary).open("a", encoding="utf-8") as file:
                file.write(summary(results))
        except OSError as error:
            warnings.append(f"Cannot write to GITHUB_STEP_SUMMARY: {error.strerror}.")

    lines = _findings(decision, verbose) + [(text, {}) for text in _accounts(results)]
    lines += [(text, {}) for text in decision.basis]
    lines += [(f"Warning: {text}", {"yellow": True}) for text in warnings]
    lines += _outcome(decision, verbose)
    lines.append((f"Report: {folder / PAGE}", {"bold": True}))
    return [(one_line(text), markup) for text, markup in lines]


def plan_lines(usages: list[Usage], budget: float) -> list[Line]:
    lines = [_usage(usage, "to send", "about ") for usage in usages]
    cost = sum(max(usage.cost or 0, usage.most_cost or 0) for usage in usages)
    if not usages:
        lines.append("No hosted model is under audit, so there is nothing to send.")
    elif cost > budget:
        lines.append(f"That is over the budget of ${budget:,.2f}. Raise `budget` under [hosted].")
    else:
        lines.append(f"The budget is ${budget:,.2f}.")
    ending = "PLAN ONLY: nothing was sent and nothing was audited."
    return [(text, {}) for text in lines] + [(ending, {"yellow": True, "bold": True})]


def _usage(usage: Usage, verb: str, about: str = "") -> str:
    cost = "price unknown" if usage.cost is None else f"about ${usage.cost:,.2f}"
    requests = counted(usage.requests, "request")
    if usage.most_requests > usage.requests:
        requests = f"{usage.requests:,} to {counted(usage.most_requests, 'request')}"
        about = "at least "
        cost += f" to ${usage.most_cost:,.2f}" if usage.cost is not None and usage.most_cost else ""
    return (
        f"{usage.model}: {requests} {verb} "
        f"({usage.cached_requests:,} cached), {about}{usage.input_tokens:,} input and "
        f"{usage.output_tokens:,} output tokens, {cost}."
    )


def _outcome(decision: Decision, verbose: bool) -> list[Line]:
    results = decision.results
    lines: list[Line] = []
    for each in decision.reservations:
        reasons = each.reasons if verbose else each.reasons[:MOST_REASONS]
        lines.append((f"{each.lead}: {each.text}", {"yellow": True}))
        lines += [(f"    {reason}", {}) for reason in reasons]
        if left := len(each.reasons) - len(reasons):
            lines.append((f"    And {counted(left, 'more reason')}: -v lists them.", {}))
    if results.partial:
        lines.append((f"PARTIAL RUN: {results.partial}", {"yellow": True}))
    if results.demonstration:
        lines.append((DEMONSTRATION, {"yellow": True}))
    colour = "green" if results.gate == "passed" else "red"
    lines.append((f"GATE {results.gate.upper()}", {colour: True, "bold": True}))
    said = [f"{decision.counts}."] if decision.counts else []
    said += decision.problems[:MOST_IN_FULL]
    if more := decision.problems[MOST_IN_FULL:]:
        said.append(f"And {len(more)} more in the report.")
    if decision.needs_only_data:
        said.append(ONLY_INCONCLUSIVE)
    return lines + [(f"  {text}", {}) for text in said]


def _findings(decision: Decision, verbose: bool) -> list[Line]:
    """Each once, worst first: in full while it needs attention, and then as a row."""
    findings = decision.results.checks
    in_full = findings if verbose else [*filter(decision.needs_attention, findings)][:MOST_IN_FULL]
    steps = map(cases.next_step, in_full) if verbose else decision.steps(in_full)
    lines = []
    for finding, step in zip(in_full, steps, strict=True):
        lines += _in_full(finding, step, decision, verbose)
    shown = set(map(id, in_full))
    rest = [finding for finding in findings if id(finding) not in shown]
    rest.sort(key=lambda each: (decision.is_previous(each.model), list(BADGES).index(each.state)))
    lines += [("", {})] if lines and rest else []
    lines += _table(rest[:MOST_ROWS])
    if more := rest[MOST_ROWS:]:
        lines.append((f"And {len(more)} more ({tally_sentence(more)}): -v lists them.", {}))
    return [*lines, ("", {})] if lines else []


def _in_full(finding: Finding, step: str, decision: Decision, verbose: bool) -> list[Line]:
    about = ", ".join(filter(None, [finding.model, finding.label]))
    subject = f"{finding.check} ({about})" if about else finding.check
    opening = decision.opening(finding) if verbose or finding.state != "inconclusive" else ""
    next_step = f"Next step: {step}" if step else ""
    details = [
        " ".join(filter(None, [opening, *decision.remarks(finding, brief=not verbose), next_step]))
    ]
    if verbose:
        details += groups_table(finding, decision.catalogue).splitlines()
    if finding.change and (verbose or finding.change.regression):
        details += baseline_table(finding.change, decision.catalogue).splitlines()
    first = f"{finding.state}  {subject}: {cases.figures(finding)}"
    return [(first, _colour(finding)), *((f"    {text}", {}) for text in details if text)]


def _colour(finding: Finding) -> dict[str, bool]:
    colour = COLOURS.get(badge(finding).style)
    return {colour: True} if colour else {}


def _table(findings: list[Finding]) -> list[Line]:
    rows = [_row(finding) for finding in findings]
    if not rows:
        return []
    titles = [title for title in rows[0] if any(row[title] for row in rows)]
    texts = aligned([titles, *([row[title] or "-" for title in titles] for row in rows)])
    return list(zip(texts, [{"bold": True}, *map(_colour, findings)], strict=True))


def _row(finding: Finding) -> dict[str, str | None]:
    figures = (finding.estimate, finding.low, finding.high)
    interval = "{} [{}, {}]".format(*("?" if x is None else f"{x:z.3f}" for x in figures))
    before = finding.change.previous_estimate if finding.change else None
    return {
        "state": finding.state,
        "check": finding.check,
        "model": finding.model,
        "label": finding.label,
        "by": finding.by,
        "estimate [95%]": interval if finding.measured else "not measured",
        "limit": limit_of(finding, at_least=">="),
        "baseline": None if before is None else f"{before:z.3f}",
        "prompt": prompt_of(finding),
    }


def _accounts(results: Results) -> list[str]:
    """What was left out, did not apply or was paid for."""
    lines = []
    for dataset in results.datasets:
        lines += [f"Left out: {counted(e.rows, 'row')}: {e.reason}" for e in dataset.left_out]
        lines += [f"Note: {note}" for note in dataset.notes]
    for reason, entries in sorted(grouped(results.not_applicable, lambda e: e.reason).items()):
        checks = listed(sorted({entry.check for entry in entries}))
        models = listed(sorted({entry.model or "this audit" for entry in entries}))
        lines.append(f"Not applicable to {models}: {checks} ({reason.rstrip('.')})")
    return [*dict.fromkeys(lines), *(_usage(usage, "sent") for usage in results.usage)]
