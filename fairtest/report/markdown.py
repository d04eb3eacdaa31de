"""summary.md: the decision and the findings, for a CI job's page."""

import re
from collections.abc import Iterable

from fairtest.gate.results import Finding, Results
from fairtest.measurement import format_limit
from fairtest.report.catalogue import describe
from fairtest.report.decision import DEMONSTRATION, headline
from fairtest.report.words import figure, is_waived, one_line, standing, tally_sentence

# GitHub drops a summary of over 1 MiB.
MOST_SENTENCES = 20
MOST_ROWS = 100
LONGEST_SENTENCE = 500
LONGEST_NAME = 80


def summary(results: Results) -> str:
    """GitHub-flavoured Markdown, of bounded size."""
    sign = "✓" if results.gate == "passed" else "✕"
    parts = [f"## {sign} fairtest: {headline(results)}"]
    if results.demonstration:
        parts.append(f"> **Demonstration.** {DEMONSTRATION}")
    if results.partial:
        parts.append(f"> **Partial run.** {escape(results.partial)}")
    if results.checks:
        parts.append(f"Findings: {tally_sentence(results.checks)}.")
    parts += _list("Why it blocked", results.reasons)
    parts += _list("Waivers and warnings" if results.waivers else "Warnings", results.warnings)
    parts += _table(results.checks)
    absent = dict.fromkeys(describe(entry.check).name for entry in results.not_applicable)
    if absent:
        parts.append(f"Not applicable to some or all models: {escape(', '.join(absent))}.")
    return "\n\n".join(parts) + "\n"


def escape(text: str, longest: int = LONGEST_SENTENCE) -> str:
    """Text that Markdown shows as it is: no markup, maths, link or list."""
    text = one_line(text).strip()
    if len(text) > longest:
        text = text[: longest - 1] + "…"
    marks = r"[\\`*_\[\]<>|~$&#@]|:(?=//)|(?<=www)\.|^[-+=]"
    text = re.sub(marks, r"\\\g<0>", text, flags=re.IGNORECASE)
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", text)


def _list(title: str, sentences: Iterable[str]) -> list[str]:
    items = [f"- {escape(sentence)}" for sentence in sentences]
    if len(items) > MOST_SENTENCES:
        items[MOST_SENTENCES:] = [f"- And {len(items) - MOST_SENTENCES} more, in report.html."]
    return [f"### {title}", "\n".join(items)] if items else []


def _table(findings: list[Finding]) -> list[str]:
    if not findings:
        return []
    lines = [
        "| Verdict | Check | Model | Label | By | Estimate | 95% interval | Limit |",
        "|---|---|---|---|---|--:|--:|--:|",
        *(f"| {' | '.join(_row(finding))} |" for finding in findings[:MOST_ROWS]),
    ]
    more = len(findings) - MOST_ROWS
    rest = [f"And {more} more, in report.html."] if more > 0 else []
    return ["### Findings, worst first", "\n".join(lines), *rest]


def _row(finding: Finding) -> list[str]:
    shown = standing(finding)
    verdict = f"{shown.sign} {shown.word}" + (", waived" if is_waived(finding) else "")
    if finding.change and finding.change.regression:
        verdict += ", regressed"
    names = [describe(finding.check).name, finding.model, finding.label, finding.by]
    floor = "≥ " if finding.higher_is_better else ""
    return [
        f"**{verdict}**" if finding.blocks else verdict,
        *(escape(name or "", LONGEST_NAME) for name in names),
        figure(finding.estimate),
        "" if finding.estimate is None else f"{figure(finding.low)} to {figure(finding.high)}",
        "" if finding.limit is None else floor + format_limit(finding.limit),
    ]
