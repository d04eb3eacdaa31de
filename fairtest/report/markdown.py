"""summary.md: the decision and the findings, for a CI job's page."""

import re
from collections.abc import Container, Sequence

from fairtest.gate.results import Finding, Results
from fairtest.report import sentences
from fairtest.report.decision import Decision, Point
from fairtest.report.formatting import code_spans, one_line, prompt_of, rounded
from fairtest.report.states import badge

# GitHub drops a summary of over 1 MiB.
MOST_POINTS = 10
MOST_ROWS = 100
LONGEST_SENTENCE = 900
LONGEST_NAME = 80


def summary(results: Results) -> str:
    """GitHub-flavoured Markdown, of bounded size."""
    decision = Decision(results)
    sign = "✓" if results.gate == "passed" else "✕"
    parts = [f"## {sign} fairtest: {decision.headline}", *standing(decision)]
    for part in decision.parts(MOST_POINTS):
        rest = [f"{part.rest} report.html has them all."] if part.rest else []
        parts += listing(part.title, [*map(point, part.points), *rest])
    parts += listing("What was judged", [*map(prose, decision.basis[: 2 * MOST_POINTS])])
    if results.checks:
        parts += ["### Findings, worst first", findings_table(results.checks[:MOST_ROWS], decision)]
    if more := results.checks[MOST_ROWS:]:
        parts.append(f"And {len(more)} more, in report.html.")
    return "\n\n".join(filter(None, [*parts, escape(decision.not_applicable)])) + "\n"


def standing(decision: Decision) -> list[str]:
    """The paragraphs that go with the headline."""
    banners = {"Demonstration": decision.demonstration, "Partial run": decision.results.partial}
    said = [f"> **{title}.** {escape(text)}" for title, text in banners.items() if text]
    return [*said, escape(f"{decision.counts} {decision.widest_bound}")]


def escape(text: str, longest: int = LONGEST_SENTENCE) -> str:
    """Text that Markdown shows as it is: no markup, maths, link or list."""
    return _inert(_shortened(text, longest))


def prose(text: str) -> str:
    """Escaped, but for the commands and keys in it, which are shown as code."""
    pieces = code_spans(_shortened(text, LONGEST_SENTENCE))
    return "".join(f"`{piece}`" if is_code else _inert(piece) for piece, is_code in pieces)


def _shortened(text: str, longest: int) -> str:
    text = one_line(text).strip()
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _inert(text: str) -> str:
    marks = r"[\\`*_\[\]<>|~$&#@]|:(?=//)|(?<=www)\.|^[-+=]"
    text = re.sub(marks, r"\\\g<0>", text, flags=re.IGNORECASE)
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", text)


def listing(title: str, items: Sequence[str]) -> list[str]:
    return [f"### {title}", "\n".join(f"- {item}" for item in items)] if items else []


def table(rows: Sequence[dict[str, str]], numeric: Container[str]) -> str:
    """The cells come escaped. A column with nothing in it is left out."""
    titles = [title for title in rows[0] if any(row[title] for row in rows)]
    lines = [
        [escape(title) for title in titles],
        ["--:" if title in numeric else "---" for title in titles],
        *([row[title] for title in titles] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def findings_table(findings: Sequence[Finding], decision: Decision) -> str:
    rows = [_row(finding, decision) for finding in findings]
    return table(rows, numeric=("Estimate", "95% interval", "Limit", "Bound"))


def point(each: Point) -> str:
    number = f"**{each.number}.** " if each.number else ""
    return f"{number}{prose(each.text)}{each.note and f' *{escape(each.note)}*'}"


def _row(finding: Finding, decision: Decision) -> dict[str, str]:
    state = f"{badge(finding).sign} {badge(finding).word}"
    names = {
        "Check": decision.catalogue[finding.check].name,
        "Model": finding.model,
        "Label": finding.label,
        "By": finding.by,
        "Since": finding.previous,
        "Prompt": prompt_of(finding),
    }
    is_known = finding.measured
    return {
        "State": f"**{state}**" if finding.blocks else escape(state),
        **{title: escape(name or "", LONGEST_NAME) for title, name in names.items()},
        "Estimate": rounded(finding.estimate) if is_known else "",
        "95% interval": f"{rounded(finding.low)} to {rounded(finding.high)}" if is_known else "",
        "Limit": sentences.limit_of(finding),
        "Bound": sentences.bound_of(finding),
    }
