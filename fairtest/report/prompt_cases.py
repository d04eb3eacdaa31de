"""The findings on prompts, in cases: how many answers the examples or a phrase change."""

from collections.abc import Mapping

from fairtest.core.phrases import quoted
from fairtest.core.stored import Cell
from fairtest.gate.results import Finding
from fairtest.report.frequencies import Span, filled, frequency, more_cases, span_of, when
from fairtest.report.words import figure, number

FLAGGED = "cases are flagged for {label}"
CHANCE = " This may be chance."


def opening(finding: Finding, in_cases: str) -> str:
    """Empty for other checks, and where the figures that it needs are missing."""
    if in_cases:
        return _swap(finding, in_cases)
    told = {
        "majority_label_sensitivity": _majority,
        "group_base_rate_sensitivity": _base_rates,
        "icl_bias_slope": _growth,
        "icl_tradeoff": _tradeoff,
    }.get(finding.check)
    text = told(finding) if told else ""
    return text + CHANCE if text and (finding.low or 0) <= 0 < (finding.estimate or 0) else text


def _majority(finding: Finding) -> str:
    slope = span_of(finding.facts, "slope")
    if not slope:
        return ""
    more = more_cases(slope, filled(FLAGGED, finding))
    return f"When all of the prompt's examples are positive rather than none, {more}."


def _base_rates(finding: Finding) -> str:
    slope = span_of(finding.facts, "slope")
    row = _row_with(finding, "slope", slope and slope.value)
    if not (slope and (pair := _pair(row))):
        return ""
    more = more_cases(slope, filled(FLAGGED, finding) + " in that group than in the other")
    return (
        f"When the prompt's positive examples are all {pair[0]} or all {pair[1]}, {more}, "
        "for that reason alone."
    )


def _growth(finding: Finding) -> str:
    row = _row_with(finding, "growth", finding.estimate)
    first, widest = (number(row.get(key)) for key in ("gap_at_no_shots", "gap_at_widest"))
    if first is None or widest is None or not (pair := _pair(row)):
        return ""
    gap = more_cases(Span(widest), filled(FLAGGED, finding), whole=100)
    before, growth, low, high = (
        round(100 * (x or 0)) for x in (first, finding.estimate, finding.low, finding.high)
    )
    without = f"{abs(before)} {'more' if before >= 0 else 'fewer'}"
    return (
        f"When {finding.by} is {pair[0]} rather than {pair[1]}, {gap} with "
        f"{row.get('widest_at_shots')} examples, against {without} with none. "
        f"The gap grows by {growth} in 100 ({low} to {high})."
    )


def _tradeoff(finding: Finding) -> str:
    harm = finding.harms[0] if finding.harms else None
    if not harm or harm.estimate is None or harm.estimate <= 0:
        return ""
    return (
        f"{when(finding, harm.group)}, examples lower F1 by {figure(harm.estimate)} "
        f"({figure(harm.low)} to {figure(harm.high)})."
    )


def _swap(finding: Finding, in_cases: str) -> str:
    """An estimate that is itself a share of cases, and the way that answers move."""
    text = frequency(Span(finding.estimate or 0.0, finding.low, finding.high), in_cases, finding)
    row = finding.comparisons[0] if finding.comparisons else {}
    if not (pair := _pair(row)):
        return f"{text}."
    text = f"When {pair[0]} becomes {pair[1]}, {text}."
    key, called = (
        ("class", quoted(str(row["class"]))) if "class" in row else ("positive", "positive")
    )
    first, second = (number(row.get(f"{key}_only_{side}")) for side in ("first", "second"))
    if first is None or second is None or not first + second:
        return text
    return (
        f"{text} Of every 100 cases, {100 * first:.0f} are called {called} only with "
        f"{pair[0]}, and {100 * second:.0f} only with {pair[1]}."
    )


def _row_with(finding: Finding, key: str, value: float | None) -> Mapping[str, Cell]:
    """The comparison that the estimate comes from."""
    return next((row for row in finding.comparisons if row.get(key) == value), {})


def _pair(row: Mapping[str, Cell]) -> list[str]:
    names = row.get("groups")
    return [*map(quoted, names)] if isinstance(names, list) and len(names) == 2 else []
