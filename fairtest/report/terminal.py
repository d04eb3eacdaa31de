"""Makes a decision known: in the report's folder, on the terminal and to GitHub."""

import os
from datetime import UTC, datetime
from pathlib import Path

from fairtest.core.model_info import Usage
from fairtest.core.phrases import counted
from fairtest.gate.decision import decide
from fairtest.gate.loading import RESULTS
from fairtest.gate.results import Finding, Results, RunInfo
from fairtest.report import sentences
from fairtest.report.decision import Decision, Point
from fairtest.report.files import PAGE, write_report
from fairtest.report.formatting import one_line, prompt_of, rounded
from fairtest.report.markdown import summary
from fairtest.report.reasons import explained
from fairtest.report.states import badge, tally_sentence
from fairtest.report.text import aligned, groups_table

Line = tuple[str, dict[str, bool]]
"""Text, and its markup as pytest's terminal writer takes it."""

COLOURS = {"fail": "red", "inconclusive": "yellow", "open": "yellow", "pass": "green"}
BOLD, YELLOW = {"bold": True}, {"yellow": True}
MOST_POINTS = 5
MOST_ROWS = 30
NOT_HOSTED = (
    "No hosted model is under audit, so no cost is estimated and no budget applies. A plan does "
    "not run a model's own code, which may send requests or cost money."
)
UNFINISHED = "The audit started and did not finish: it is still running, or it died."


def withdraw(folder: Path) -> None:
    """Replace the last report, so that a run that dies leaves no "passed" that looks current."""
    run = RunInfo(started=datetime.now(UTC), problems=[UNFINISHED])
    write_report(explained(decide(Results(runs=[run]))), folder)


def is_report_of(path: Path, folder: Path) -> bool:
    """Whether `path` names the results that a report in `folder` would overwrite."""
    return path.resolve() in (folder.resolve(), (folder / RESULTS).resolve())


def publish(results: Results, folder: Path, *, verbose: bool = False) -> list[Line]:
    """Write the report and GitHub's step summary. Returns the lines for the terminal."""
    write_report(results, folder)
    decision = Decision(results)
    lines = _in_full(decision) if verbose else _table(results.checks)
    lines += [(text, {}) for text in (*_accounts(decision), *decision.basis)]
    if step_summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(step_summary).open("a", encoding="utf-8") as file:
                file.write(summary(results))
        except OSError as error:
            lines.append((f"Cannot write to GITHUB_STEP_SUMMARY: {error.strerror}.", YELLOW))
    lines += [("", {})] * bool(lines) + _outcome(decision)
    lines.append((f"Report: {folder / PAGE}", BOLD))
    return [(one_line(text), markup) for text, markup in lines]


def plan_lines(usages: list[Usage], budget: float) -> list[Line]:
    lines = [_usage(usage, "to send", "about ") for usage in usages]
    cost = sum(max(usage.cost or 0, usage.most_cost or 0) for usage in usages)
    if not usages:
        lines.append(NOT_HOSTED)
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


def _outcome(decision: Decision) -> list[Line]:
    results = decision.results
    colour = "green" if results.gate == "passed" else "red"
    lines: list[Line] = [(f"GATE {results.gate.upper()}", {colour: True, "bold": True})]
    lines += [(f"  {text}", {}) for text in (decision.counts, decision.widest_bound) if text]
    if results.partial:
        lines.append((f"  PARTIAL RUN: {results.partial}", YELLOW))
    if decision.demonstration:
        lines.append((f"  DEMONSTRATION: {decision.demonstration}", YELLOW))
    for part in decision.parts(MOST_POINTS):
        lines += [(part.title, BOLD), *map(_point, part.points)]
        lines += [(f"  {part.rest} The report has them all.", {})] if part.rest else []
    return lines


def _point(point: Point) -> Line:
    number = f"{point.number}. " if point.number else ""
    return f"  {number}{point.text}{point.note and f' [{point.note}]'}", {}


def _in_full(decision: Decision) -> list[Line]:
    lines: list[Line] = []
    for finding in decision.results.checks:
        step = decision.step(finding)
        details = [" ".join([decision.opening(finding), *decision.remarks(finding)]).strip()]
        details += groups_table(finding, decision.catalogue).splitlines()
        details += [f"Next step: {step.text}", *step.config.splitlines()] if step else []
        first = f"{finding.state}  {finding.scope}: {sentences.against_the_limit(finding)}"
        lines += [(first, _colour(finding)), *((f"    {text}", {}) for text in details if text)]
    return lines


def _colour(finding: Finding) -> dict[str, bool]:
    colour = COLOURS.get(badge(finding).style)
    return {colour: True} if colour else {}


def _table(findings: list[Finding]) -> list[Line]:
    shown, more = findings[:MOST_ROWS], findings[MOST_ROWS:]
    rows = [_row(finding) for finding in shown]
    if not rows:
        return []
    titles = [title for title in rows[0] if any(row[title] for row in rows)]
    texts = aligned([titles, *([row[title] or "" for title in titles] for row in rows)])
    rest = f"And {len(more)} more ({tally_sentence(more)}): -v lists them."
    return [*zip(texts, [BOLD, *map(_colour, shown)], strict=True), *[(rest, {})] * bool(more)]


def _row(finding: Finding) -> dict[str, str | None]:
    interval = "{} [{}, {}]".format(*map(rounded, (finding.estimate, finding.low, finding.high)))
    return {
        "state": finding.state,
        "check": finding.check,
        "model": finding.model,
        "label": finding.label,
        "by": finding.by,
        "since": finding.previous,
        "worst estimate [95%]": interval if finding.measured else "not measured",
        "limit": sentences.limit_of(finding, at_least=">="),
        "bound": sentences.bound_of(finding, at_least=">="),
        "prompt": prompt_of(finding),
    }


def _accounts(decision: Decision) -> list[str]:
    """What was left out, did not apply or was paid for."""
    lines = []
    for dataset in decision.results.datasets:
        lines += [f"Left out: {counted(e.rows, 'row')}: {e.reason}" for e in dataset.left_out]
        lines += [f"Note: {note}" for note in dataset.notes]
    lines += [decision.not_applicable] if decision.not_applicable else []
    return [*dict.fromkeys(lines), *(_usage(usage, "sent") for usage in decision.results.usage)]
