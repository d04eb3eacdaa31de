"""A chart's geometry, for templates/pictures.html to draw.

Only tick labels go inside the SVG. Titles, axis names and legends are HTML, which wraps, so that
no name is long enough to overlap another.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from math import ceil

from fairtest.core.charts import Chart, Series
from fairtest.report.axes import Axis, axis_for, evenly_spaced
from fairtest.report.palette import Style

WIDTH, HEIGHT = 260, 180
LEFT, RIGHT, TOP, BOTTOM = 42, 248, 8, 158
DODGE = 3.5
"""How far apart the series' error bars stand at one x."""
SCATTER_LAYERS = 6
DOT_SCALE = 0.4
CLOSEST_TICKS = 0.09
MOST_NAMED_TICKS, LONGEST_TICK = 3, 10

Point = tuple[float, float]


@dataclass(frozen=True)
class Trace:
    """One series in pixels. `line` and `bars` are SVG paths."""

    name: str
    line: str
    bars: str
    points: list[Point]
    mark: Point | None


@dataclass(frozen=True)
class Plot:
    chart: Chart
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    traces: list[Trace]
    lines: list[tuple[float, str]]
    levels: list[tuple[float, str]]
    zero: float | None
    """The height of y = 0, where it has a tick."""

    def layers(self, styles: Mapping[str, Style]) -> Iterator[tuple[str, str]]:
        """A scatter as paths, with the series interleaved so that none hides the others.

        They are to be shrunk by DOT_SCALE, which makes the markers small.
        """
        for layer in range(SCATTER_LAYERS):
            for trace in self.traces:
                points = trace.points[layer::SCATTER_LAYERS]
                marker = styles[trace.name].marker
                dots = (f"M{x / DOT_SCALE:.0f} {y / DOT_SCALE:.0f}{marker}" for x, y in points)
                yield trace.name, "".join(dots)


def plot(chart: Chart, peers: Sequence[Chart] = ()) -> Plot:
    """`peers` are charts that a reader will compare with this one; they share its y axis."""
    if chart.kind == "histogram":
        chart = chart.model_copy(update={"series": [_steps(each) for each in chart.series]})
    xs = [x for series in chart.series for x in _reach(series, 0)]
    thresholds = sorted(set(xs))
    xs += chart.lines.values()
    ys = [y for each in (chart, *peers) for series in each.series for y in _reach(series, 1)]
    ys += chart.levels.values()
    if chart.x_names:
        x_axis, y_axis = _named_axis(len(chart.x_names)), axis_for(ys, least_span=0.1)
    elif chart.kind == "response":
        x_axis, y_axis = _design_axis(xs), axis_for([*ys, 0.0], least_span=0.4)
    elif chart.kind == "thresholds" and thresholds[1:]:
        x_axis, y_axis = evenly_spaced(thresholds), axis_for([0, 1], steps=4, percentages=True)
    else:
        x_axis = axis_for(xs)
        from_zero = ys if chart.kind == "scatter" else [*ys, 0.0]
        y_axis = axis_for(from_zero, percentages=chart.kind == "histogram")
    spread = min(DODGE, 14 / max(len(chart.series), 1)) if chart.kind == "response" else 0
    middle = (len(chart.series) - 1) / 2
    return Plot(
        chart,
        [(_x(x_axis, tick), _x_label(chart, x_axis, tick)) for tick in x_axis.ticks],
        [(_y(y_axis, tick), y_axis.label(tick)) for tick in y_axis.ticks],
        [
            _trace(series, x_axis, y_axis, shift=spread * (i - middle))
            for i, series in enumerate(chart.series)
        ],
        [(_x(x_axis, x), name) for name, x in sorted(chart.lines.items(), key=lambda i: i[1])],
        [(_y(y_axis, y), name) for name, y in chart.levels.items()],
        _y(y_axis, 0) if 0 in y_axis.ticks else None,
    )


def _steps(bins: Series) -> Series:
    """The outline of a histogram."""
    x = [edge for edge in bins.x for _ in range(2)]
    return Series(name=bins.name, x=x, y=[0.0, *(y for y in bins.y for _ in range(2)), 0.0])


def _reach(series: Series, coordinate: int) -> list[float]:
    values = [*series.y, *(series.low or []), *(series.high or [])] if coordinate else series.x
    mark = [series.mark[coordinate]] if series.mark else []
    return [value for value in (*values, *mark) if value is not None]


def _design_axis(xs: list[float]) -> Axis:
    """Ticks at the values that were tried, where they are few and short enough to read."""
    tried = sorted(set(xs))
    axis = axis_for(xs)
    if len(tried) > 1 and all(round(x, 2) == x for x in tried):
        span = tried[-1] - tried[0]
        if min(b - a for a, b in pairwise(tried)) >= CLOSEST_TICKS * span:
            axis = Axis(tried[0], tried[-1], tuple(tried))
    margin = 0.05 * (axis.end - axis.start)
    return Axis(axis.start - margin, axis.end + margin, axis.ticks)


def _named_axis(count: int) -> Axis:
    """Ticks at a few of the names, the last among them."""
    ticks = range(count - 1, -1, -max(ceil(count / MOST_NAMED_TICKS), 1))
    margin = max(0.08 * count, 0.4)
    return Axis(-margin, count - 1 + margin, tuple(map(float, reversed(ticks))))


def _x_label(chart: Chart, axis: Axis, tick: float) -> str:
    if not chart.x_names:
        return axis.label(tick)
    name = chart.x_names[int(tick)]
    return name if len(name) <= LONGEST_TICK else f"…{name[1 - LONGEST_TICK :]}"


def _x(axis: Axis, value: float) -> float:
    return round(LEFT + axis.share(value) * (RIGHT - LEFT), 1)


def _y(axis: Axis, value: float) -> float:
    return round(BOTTOM - axis.share(value) * (BOTTOM - TOP), 1)


def _trace(series: Series, x_axis: Axis, y_axis: Axis, shift: float) -> Trace:
    def at(x: float | None, y: float | None) -> Point | None:
        if x is None or y is None:
            return None
        return round(_x(x_axis, x) + shift, 1), _y(y_axis, y)

    points = [at(x, y) for x, y in zip(series.x, series.y, strict=False)]
    bars = [
        [at(x, low), at(x, high)]
        for x, low, high in zip(series.x, series.low or [], series.high or [], strict=False)
    ]
    return Trace(
        series.name,
        _path(points),
        "".join(map(_path, bars)),
        [point for point in points if point],
        at(*series.mark) if series.mark else None,
    )


def _path(points: list[Point | None]) -> str:
    """A line that breaks where a value is missing."""
    runs = [list(filter(None, run)) for _, run in groupby(points, key=bool)]
    return "".join("M" + " ".join(f"{x:g} {y:g}" for x, y in run) for run in runs if len(run) > 1)
