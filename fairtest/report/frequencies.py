"""Figures as natural frequencies: so many of every 100 cases, with a range."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from fairtest.core.phrases import quoted
from fairtest.core.stored import Cell
from fairtest.gate.results import Finding
from fairtest.report.catalogue import MetricWords
from fairtest.report.words import class_of, figure, number

RARE = 0.015
"""Shares that all stay under this are counted in 1,000 cases."""


class Span(NamedTuple):
    """A figure, and its interval where that is known."""

    value: float
    low: float | None = None
    high: float | None = None

    def taken_from(self, whole: float) -> "Span":
        low, high = (None if x is None else whole - x for x in (self.high, self.low))
        return Span(whole - self.value, low, high)


def span_of(figures: Mapping[str, Cell], key: str) -> Span | None:
    value, low, high = (number(figures.get(key + end)) for end in ("", "_low", "_high"))
    return None if value is None else Span(value, low, high)


def when(finding: Finding, group: str) -> str:
    return f"When {finding.by} is {quoted(group)}" if finding.by else f"For {quoted(group)}"


def worse_by(span: Span, metric: MetricWords, finding: Finding, than: str = "") -> str:
    """`3 more of every 100 effusion cases are missed (2 fewer to 8 more)`. Worse is positive."""
    if metric.in_cases:
        return more_cases(span, filled(metric.in_cases, finding) + than)
    worse, better = ("lower", "higher") if metric.rises else ("higher", "lower")
    amount = f"{figure(abs(span.value))} {worse if span.value >= 0 else better}"
    return f"{_noun(metric, finding)} is {amount}{than}{_ends(span, worse, better)}"


def more_cases(span: Span, cases: str, whole: int = 0) -> str:
    whole = whole or _whole(span)
    value, low, high = (None if x is None else round(x * whole) for x in span)
    amount = f"{abs(value)} {'more' if value > 0 else 'fewer'}" if value else "about as many"
    ends = _ends(Span(value or 0, low, high), "more", "fewer")
    return f"{amount} of every {whole:,} {cases}{ends}"


def _noun(metric: MetricWords, finding: Finding) -> str:
    return f"{metric.noun} for {name}" if (name := class_of(finding)) else metric.noun


def _ends(span: Span, worse: str, better: str) -> str:
    """An interval never hides that it reaches the other side of zero."""
    if span.low is None or span.high is None:
        return ""
    low, high = figure(abs(span.low)), figure(abs(span.high))
    if span.low >= 0 and span.value > 0:
        return f" ({low} to {high})"
    if span.high <= 0 and span.value < 0:
        return f" ({high} to {low})"
    return f" ({low} {better} to {high} {worse})"


def level(span: Span, metric: MetricWords, finding: Finding) -> str:
    if metric.in_cases:
        return frequency(span.taken_from(1) if metric.rises else span, metric.in_cases, finding)
    ends = "" if None in span else f" ({figure(span.low)} to {figure(span.high)})"
    return f"{_noun(metric, finding)} is {figure(span.value)}{ends}"


def frequency(span: Span, in_cases: str, finding: Finding) -> str:
    whole = _whole(span)
    value, low, high = (None if x is None else round(max(x, 0) * whole) for x in span)
    ends = "" if None in span else f" ({low} to {high})"
    return f"{value} of every {whole:,} {filled(in_cases, finding)}{ends}"


def _whole(span: Span) -> int:
    return 1000 if 0 < max(abs(x) for x in span if x is not None) < RARE else 100


def filled(words: str, finding: Finding, **more: str) -> str:
    """Not str.format, since a user's own words may hold any braces."""
    label = class_of(finding) or finding.label
    names = more | {
        "model": finding.model or "The model",
        "label": quoted(label) if label else "the condition",
        "by": finding.by or "patient",
    }
    return re.sub(
        r"\{(\w+)\}|([{}])\2", lambda match: match[2] or names.get(match[1], match[0]), words
    )
