"""summary.md: the decision and the findings, for a CI job's page."""

import re

from fairtest.gate.results import Finding, Results
from fairtest.report import cases
from fairtest.report.decision import DEMONSTRATION, ONLY_INCONCLUSIVE, Decision
from fairtest.report.words import badge, figure, limit_of, one_line, prompt_of

# GitHub drops a summary of over 1 MiB.
MOST_SENTENCES = 20
MOST_ROWS = 100
LONGEST_SENTENCE = 900
LONGEST_NAME = 80


def summary(results: Results) -> str:
    """GitHub-flavoured Markdown, of bounded size."""
    decision = Decision(results)
    sign = "✓" if results.gate == "passed" else "✕"
    parts = [f"## {sign} fairtest: {decision.headline}"]
    if results.demonstration:
        parts.append(f"> **Demonstration.** {DEMONSTRATION}")
    if results.partial:
        parts.append(f"> **Partial run.** {escape(results.partial)}")
    if decision.counts:
        parts.append(f"{decision.counts}.")
    if decision.needs_only_data:
        parts.append(ONLY_INCONCLUSIVE)
    parts += _list("What was judged", [escape(sentence) for sentence in decision.basis])
    problems = [escape(sentence) for sentence in decision.problems]
    parts += _list("Why it blocked", problems, _points(decision.blocking, decision))
    parts += _list("Waived: accepted for now, not resolved", _points(decision.waived, decision))
    standing = [f"**Certified:** {escape(decision.certified)}"] if decision.certified else []
    standing += [f"**{each.lead}:** {escape(each.text)}" for each in decision.reservations]
    reasons = [escape(reason) for each in decision.reservations for reason in each.reasons]
    parts += _list("What is certified, and what is not", standing, reasons)
    parts += _list("Warnings", [escape(sentence) for sentence in decision.cautions])
    parts += _table(results.checks, decision)
    absent = dict.fromkeys(decision.catalogue[each.check].name for each in results.not_applicable)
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


def _list(title: str, *kinds: list[str]) -> list[str]:
    """Many of one kind do not crowd out another."""
    items = []
    for kind in kinds:
        items += kind[:MOST_SENTENCES]
        if more := kind[MOST_SENTENCES:]:
            items.append(f"And {len(more)} more, in report.html.")
    return [f"### {title}", "\n".join(f"- {item}" for item in items)] if items else []


def _points(findings: list[Finding], decision: Decision) -> list[str]:
    def point(finding: Finding, step: str) -> str:
        said = [
            decision.opening(finding),
            cases.figures(finding),
            *decision.remarks(finding, brief=True),
        ]
        lead = f"**{badge(finding).word}: {escape(decision.name(finding))}.**"
        text = " ".join([lead, *(escape(sentence) for sentence in said[:8] if sentence)])
        return text + (f" *Next step:* {escape(step)}" if step else "")

    return [*map(point, findings, decision.steps(findings))]


def _table(findings: list[Finding], decision: Decision) -> list[str]:
    rows = [_row(finding, decision) for finding in findings[:MOST_ROWS]]
    if not rows:
        return []
    titles = [title for title in rows[0] if any(row[title] for row in rows)]
    numeric = ("Estimate", "95% interval", "Limit")
    lines = [
        titles,
        ["--:" if title in numeric else "---" for title in titles],
        *([row[title] for title in titles] for row in rows),
    ]
    more = len(findings) - MOST_ROWS
    rest = [f"And {more} more, in report.html."] if more > 0 else []
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return ["### Findings, worst first", table, *rest]


def _row(finding: Finding, decision: Decision) -> dict[str, str]:
    state = f"{badge(finding).sign} {badge(finding).word}"
    names = {
        "Check": decision.catalogue[finding.check].name,
        "Model": finding.model,
        "Label": finding.label,
        "By": finding.by,
        "Prompt": prompt_of(finding),
    }
    listed = [*decision.blocking[:MOST_SENTENCES], *decision.waived[:MOST_SENTENCES]]
    is_listed = any(each is finding for each in listed)
    is_known = finding.measured
    return {
        "State": f"**{state}**" if finding.blocks else escape(state),
        **{title: escape(name or "", LONGEST_NAME) for title, name in names.items()},
        "Estimate": figure(finding.estimate) if is_known else "",
        "95% interval": f"{figure(finding.low)} to {figure(finding.high)}" if is_known else "",
        "Limit": limit_of(finding),
        "Next step": "" if is_listed else escape("".join(cases.steps(finding)[:1])),
    }
