"""The first screen: the decision, and why, in plain sentences."""

from dataclasses import dataclass

from fairtest.gate.results import Finding, Results
from fairtest.phrases import counted
from fairtest.report.catalogue import describe
from fairtest.report.words import (
    FAIL,
    INCONCLUSIVE,
    UNMEASURED,
    has_regressed,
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
    passed = "Gate passed on a partial run" if results.partial else "Gate passed"
    return passed + (f", with {' and '.join(despite)}" if despite else "")


def points(sentences: list[str], findings: list[Finding]) -> list[Point]:
    """Each sentence with the finding that it is about, so that it can link to the detail."""
    return [Point(sentence, _quoted(sentence, findings)) for sentence in sentences]


def meaning(finding: Finding, *, name_model: bool) -> str:
    """What a finding amounts to, for a reader who knows no statistics."""
    check, shown = describe(finding.check), standing(finding)
    model = finding.model if name_model else None
    if shown is FAIL and check.fault:
        return _fault(finding, model or "The model")
    parts = {"of": model, "for": finding.label and f"“{finding.label}”", "by": finding.by}
    subject = check.name + "".join(f" {word} {name}" for word, name in parts.items() if name)
    if shown is FAIL:
        return f"{subject} is beyond its limit."
    if shown is UNMEASURED:
        return f"{subject} could not be measured."
    if has_regressed(finding):
        return f"{subject} is worse than in the last release."
    if shown is INCONCLUSIVE and finding.caveats:
        return f"{subject} cannot be cleared on this data."
    if shown is INCONCLUSIVE:
        return f"{subject}: the data cannot tell whether it is within the limit."
    return f"{subject}."


def _fault(finding: Finding, model: str) -> str:
    check, by = describe(finding.check), finding.by or "patient"
    label = f"“{finding.label}”" if finding.label else "the condition"
    words = {"model": model, "label": label, "by": by}
    pair = _surest_pair(finding)
    if not pair:
        first, second = sorted(["higher", "lower"], key=check.fault.find)
        return check.fault.format(**words, **{first: f"in one {by} group", second: "in another"})
    higher, lower = (f"when {by} is {name}" for name in pair)
    fault = check.fault.format(**words, higher=higher, lower=lower)
    high, low = (finding.groups.get(name, {}).get(check.metric or "") for name in pair)
    if isinstance(high, float) and isinstance(low, float):
        return f"{fault} {check.rates.format(high=high, low=low)}".strip()
    return fault


def _surest_pair(finding: Finding) -> list[str] | None:
    """The higher and the lower group of the gap that is most surely there.

    The widest gap will not do: it may be a small group's noise, while another pair causes the fail.
    """
    pairs = [
        (low, names)
        for row in finding.comparisons
        if isinstance(low := row.get("difference_low"), float) and low > 0
        if isinstance(names := row.get("groups"), list) and len(names) == 2
    ]
    return max(pairs)[1] if pairs else None


def _quoted(sentence: str, findings: list[Finding]) -> Finding | None:
    def named(finding: Finding) -> int:
        names = (finding.model, finding.label)
        return sum(len(name) if name in sentence else -len(sentence) for name in names if name)

    quoted = [finding for finding in findings if finding.message and finding.message in sentence]
    return max(quoted, key=named, default=None)
