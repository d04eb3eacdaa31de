"""A report that is no gate's decision, for the terminal, as Markdown and as a page."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from fairtest.core.charts import Chart, Series, Table
from fairtest.core.stored import Number
from fairtest.report import page
from fairtest.report.formatting import exact, one_line
from fairtest.report.markdown import escape, prose
from fairtest.report.palette import styles_for
from fairtest.report.text import aligned


@dataclass(frozen=True)
class Section:
    title: str
    sentences: Sequence[str] = ()
    tables: Sequence[Table] = ()
    charts: Sequence[Chart] = ()


@dataclass(frozen=True)
class Document:
    subject: str
    headline: str
    sections: Sequence[Section]
    style: Literal["fail", "inconclusive"] = "inconclusive"

    def text(self) -> str:
        lines = [self.subject]
        for section in self._with_text():
            body = list(section.sentences)
            for table in section.tables:
                body += [*filter(None, [table.title]), *aligned(_cells(table))]
            lines += ["", section.title, *(f"  {line}" for line in body)]
        return "\n".join(map(one_line, [*lines, "", self.headline]))

    def markdown(self) -> str:
        parts = [f"## fairtest: {escape(self.headline)}", escape(self.subject)]
        for section in self._with_text():
            parts += [f"### {escape(section.title)}", *map(prose, section.sentences)]
            for table in section.tables:
                head, *rows = ([escape(cell) for cell in row] for row in _cells(table))
                lines = (f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))
                parts += [*filter(None, [escape(table.title)]), "\n".join(lines)]
        return "\n\n".join(parts) + "\n"

    def html(self) -> str:
        charts = [chart for section in self.sections for chart in section.charts]
        styles = styles_for([series.name for chart in charts for series in chart.series])
        template = page.environment().get_template("document.html")
        return template.render(document=self, styles=styles, cells=_cells)

    def _with_text(self) -> list[Section]:
        return [section for section in self.sections if section.sentences or section.tables]


def _cells(table: Table) -> list[list[str]]:
    return [table.columns, *([exact(cell) for cell in row] for row in table.rows)]


def trend(
    section: str, title: str, step: str, names: Sequence[str], series: list[Series], limit: Number
) -> Chart:
    """Lines over releases or periods, whose x is the place among `names`."""
    return Chart(
        kind="response",
        section=section,
        title=title,
        x_label=step,
        y_label=title,
        series=series,
        x_names=list(names),
        levels={} if limit is None else {"limit": limit},
    )
