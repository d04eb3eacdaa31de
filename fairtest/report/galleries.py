"""Lays charts out so that two models' versions of a chart stand together."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from fairtest.core.charts import Chart
from fairtest.core.collate import distinct, grouped
from fairtest.report.plots import Plot, plot

MOST_ACROSS = 5


@dataclass(frozen=True)
class Row:
    name: str
    plots: list[tuple[str, Plot]]
    """Each with its caption."""


@dataclass(frozen=True)
class Gallery:
    title: str
    legend: list[str]
    """The series, if every chart has the same. Otherwise each chart has its own legend."""
    rows: list[Row]


def galleries(charts: Sequence[tuple[str, Chart]]) -> list[Gallery]:
    """Each chart comes with the name of its model, or an empty one."""
    return [_gallery(*item) for item in grouped(charts, lambda item: item[1].section).items()]


def _gallery(section: str, named: list[tuple[str, Chart]]) -> Gallery:
    charts = [chart for _, chart in named]

    def drawn(chart: Chart) -> Plot:
        alike = (chart.kind, chart.y_label)
        peers = [each for each in charts if (each.kind, each.y_label) == alike]
        return plot(chart, peers if chart.kind == "response" else ())

    legends = distinct([series.name for series in chart.series] for chart in charts)
    legend = legends[0] if len(legends) == 1 else []
    if len({chart.title for chart in charts}) == 1:
        title = ": ".join(filter(None, [section, charts[0].title]))
        return Gallery(title, legend, [Row("", [(name, drawn(chart)) for name, chart in named])])
    rows = [
        (place, Row(name, [(chart.title, drawn(chart)) for chart in part]))
        for name, own in grouped(named, lambda item: item[0]).items()
        for place, part in enumerate(_split([chart for _, chart in own]))
    ]
    return Gallery(section, legend, [row for _, row in sorted(rows, key=lambda item: item[0])])


def _split(charts: list[Chart]) -> list[list[Chart]]:
    """Rows of a few charts. A run of one kind starts a new row if it does not fit the last."""
    rows: list[list[Chart]] = [[]]
    for _, of_a_kind in groupby(charts, lambda chart: chart.kind):
        run = list(of_a_kind)
        if len(rows[-1]) + len(run) <= MOST_ACROSS:
            rows[-1] += run
        else:
            rows += [run[i : i + MOST_ACROSS] for i in range(0, len(run), MOST_ACROSS)]
    return [row for row in rows if row]
