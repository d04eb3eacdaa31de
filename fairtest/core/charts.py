"""Charts and tables, as data."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from fairtest.core.stored import Cell, Numbers, Stored, plain


def _whole_point(point: Any) -> Any:
    return None if point is None or None in plain(point) else point


class Series(Stored):
    """One group's line or points. `low` and `high` are error bars on `y`."""

    name: str
    x: Numbers
    y: Numbers
    low: Numbers | None = None
    high: Numbers | None = None
    mark: Annotated[tuple[float, float] | None, BeforeValidator(_whole_point)] = None
    """A point to single out, such as the operating point on an ROC curve."""
    groups: list[str] = []
    """The groups that it is about, where its name is not a group's: both of "F minus M"."""


class Chart(Stored):
    """A picture, as data. `curve` is a bare line; `response` has markers and error bars.

    `histogram` and `threshold_charts` make the other two kinds.
    """

    kind: Literal["curve", "response", "scatter", "histogram", "thresholds"]
    title: str
    x_label: str
    y_label: str
    series: list[Series]
    section: str = ""
    """Charts of one section are drawn together, under this heading."""
    lines: dict[str, float] = {}
    """Upright lines, by name: {"judged at": 0.5}."""
    levels: dict[str, float] = {}
    """Horizontal lines, by name: {"limit": 0.1}."""
    x_names: list[str] = []
    """Where x counts periods or releases from 0, their names."""


class AnswerCount(Stored):
    """How many queries were put to a model, and how many got a usable answer."""

    asked: int
    answered: int
    failed: int = 0
    """Those whose requests never got through. The other unanswered ones got a reply."""


class Table(Stored):
    """A table for the report and the CSV export."""

    title: str
    columns: list[str]
    rows: list[list[Cell]]
    shares: list[str] = []
    """The columns that hold shares of a whole, which are shown as percentages."""
    is_confusion: bool = False
    """True if `confusion_table` made it. It is then drawn as a shaded table for each group."""
    answers: AnswerCount | None = None
    """For a table of answer rates, its totals."""


def confusion_table(
    classes: Sequence[str], counts: Mapping[str, Iterable[Iterable[int]]], by: str = "group"
) -> Table:
    """`counts[group][true][predicted]`, both in the order of `classes`."""
    rows: list[list[Cell]] = [
        [group, name, *map(int, predicted)]
        for group, matrix in counts.items()
        for name, predicted in zip(classes, matrix, strict=True)
    ]
    columns = [by, "True class", *classes]
    return Table(title="Confusion table", columns=columns, rows=rows, is_confusion=True)


def histogram(
    title: str,
    x_label: str,
    edges: Iterable[float],
    counts: Mapping[str, Iterable[float]],
    lines: Mapping[str, float] | None = None,
) -> Chart:
    """Each group's cases in the same bins, as shares. There is one more edge than counts."""
    x, series = _rounded(edges), []
    for group, in_bins in counts.items():
        cases = list(in_bins)
        total = sum(cases) or math.nan
        series.append(Series(name=group, x=x, y=_rounded(n / total for n in cases)))
    return Chart(
        kind="histogram",
        title=title,
        x_label=x_label,
        y_label="Share of the group's cases",
        series=series,
        lines=dict(lines or {}),
    )


def threshold_charts(
    thresholds: Iterable[float],
    missed: Mapping[str, Iterable[float]],
    false_alarms: Mapping[str, Iterable[float]],
    lines: Mapping[str, float],
) -> list[Chart]:
    """Each group's share of positives missed and of negatives flagged, at rising thresholds.

    A group's line passes over the thresholds at which its share is NaN.
    The thresholds are drawn evenly spaced, so quantiles of the scores suit any scale.
    """
    x = list(thresholds)

    def line(group: str, shares: Iterable[float]) -> Series:
        known = [(at, y) for at, y in zip(x, shares, strict=True) if not math.isnan(y)]
        return Series(name=group, x=[at for at, _ in known], y=_rounded(y for _, y in known))

    return [
        Chart(
            kind="thresholds",
            section="At other thresholds",
            title=title,
            x_label="Threshold",
            y_label=y_label,
            series=[line(group, y) for group, y in shares.items()],
            lines=dict(lines),
        )
        for title, y_label, shares in (
            ("Misses", "Positive cases missed", missed),
            ("False alarms", "Negative cases flagged", false_alarms),
        )
    ]


def _rounded(values: Iterable[float]) -> list[float | None]:
    return [float(f"{value:.6g}") for value in values]
