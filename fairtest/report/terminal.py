"""Makes a decision known: in the report's folder, on the terminal and to GitHub."""

import os
from datetime import UTC, datetime
from pathlib import Path

from fairtest.collate import grouped
from fairtest.details import Usage
from fairtest.gate.decision import decide
from fairtest.gate.reading import RESULTS
from fairtest.gate.results import Finding, Results, RunInfo
from fairtest.measurement import format_limit
from fairtest.phrases import counted, listed
from fairtest.report.files import write_report
from fairtest.report.markdown import summary
from fairtest.report.words import one_line

Line = tuple[str, dict[str, bool]]
"""Text, and its markup as pytest's terminal writer takes it."""

COLOURS = {"fail": "red", "inconclusive": "yellow", "pass": "green"}
MOST_REASONS = 12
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
    warnings = list(results.warnings)
    if step_summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(step_summary).open("a", encoding="utf-8") as file:
                file.write(summary(results))
        except OSError as error:
            warnings.append(f"Cannot write to GITHUB_STEP_SUMMARY: {error.strerror}.")

    lines = _table(results.checks) + [(text, {}) for text in _accounts(results)]
    lines += [(f"Warning: {text}", {"yellow": True}) for text in warnings]
    if results.partial:
        lines.append((f"PARTIAL RUN: {results.partial}", {"yellow": True}))
    if results.demonstration:
        lines.append((DEMONSTRATION, {"yellow": True}))
    if results.gate == "passed":
        lines.append(("GATE PASSED", {"green": True, "bold": True}))
    else:
        lines.append(("GATE BLOCKED", {"red": True, "bold": True}))
        lines += [(f"  {reason}", {}) for reason in results.reasons[:MOST_REASONS]]
        if more := results.reasons[MOST_REASONS:]:
            lines.append((f"  And {len(more)} more in the report.", {}))
    lines.append((f"Report: {folder / 'report.html'}", {"bold": True}))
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


def _table(findings: list[Finding]) -> list[Line]:
    if not findings:
        return []
    header = ["verdict", "check", "model", "label", "by", "estimate [95%]", "limit"]
    rows = [header, *map(_row, findings)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    markups = [{"bold": True}] + [{COLOURS[f.verdict]: True} if f.verdict else {} for f in findings]
    texts = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return [*zip(texts, markups, strict=True), ("", {})]


def _row(finding: Finding) -> list[str]:
    verdict: str = finding.verdict or "info"
    if finding.change and finding.change.regression:
        verdict += ", regressed"
    elif finding.waiver:
        verdict += ", waived"
    figures = (finding.estimate, finding.low, finding.high)
    interval = "{} [{}, {}]".format(*("?" if x is None else f"{x:z.3f}" for x in figures))
    return [
        verdict,
        finding.check,
        finding.model or "-",
        finding.label or "-",
        finding.by or "-",
        interval if finding.measured else "not measured",
        "-" if finding.limit is None else format_limit(finding.limit),
    ]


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
