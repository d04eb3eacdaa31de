"""The first screen: the decision, and why, in plain sentences."""

from dataclasses import dataclass

from fairtest.report.catalogue import describe
from fairtest.report.results import Finding, Results
from fairtest.report.words import (
    FAIL,
    INCONCLUSIVE,
    UNMEASURED,
    counted,
    is_waived,
    standing,
)

DEMONSTRATION = (
    "This run used synthetic data or a demo model. It says nothing about any real model or patient."
)


@dataclass(frozen=True)
class Point:
    """One of the gate's sentences, and the finding that it quotes, if any."""

    sentence: str
    finding: Finding | None


def headline(results: Results) -> str:
    if results.gate == "blocked":
        return "Release blocked"
    waived = sum(map(is_waived, results.checks))
    open_ended = sum(
        finding.verdict == "inconclusive" and not is_waived(finding) for finding in results.checks
    )
    despite = [counted(waived, "waived finding")] if waived else []
    despite += [counted(open_ended, "inconclusive finding")] if open_ended else []
    return "Gate passed" + (f", with {' and '.join(despite)}" if despite else "")


def points(sentences: list[str], findings: list[Finding]) -> list[Point]:
    """Each sentence with the finding that it is about, so that it can link to the detail."""
    return [Point(sentence, _quoted(sentence, findings)) for sentence in sentences]


def meaning(finding: Finding) -> str:
    """What a finding amounts to, with no figures."""
    check = describe(finding.check)
    about = (f" for {finding.label}" if finding.label else "") + (
        f" by {finding.by}" if finding.by else ""
    )
    shown = standing(finding)
    if shown is FAIL:
        fault = check.fault.format(label=finding.label or "the condition", by=finding.by or "group")
        return fault or f"{check.name}{about} is beyond its limit."
    if shown is UNMEASURED:
        return f"{check.name}{about} could not be measured."
    if finding.change and finding.change.regression:
        return f"{check.name}{about} is worse than in the last release."
    if shown is INCONCLUSIVE:
        return f"{check.name}{about}: the data can neither show nor rule out a problem."
    return f"{check.name}{about}."


def _quoted(sentence: str, findings: list[Finding]) -> Finding | None:
    def named(finding: Finding) -> int:
        names = (finding.model, finding.label)
        return sum(len(name) if name in sentence else -len(sentence) for name in names if name)

    quoted = [finding for finding in findings if finding.message and finding.message in sentence]
    return max(quoted, key=named, default=None)
