"""A result as a notebook shows it: its sentence, its table and its pictures."""

from fairtest.core.measurement import Measurement
from fairtest.report.catalogue import Catalogue
from fairtest.report.evidence import gather, harm_sheet
from fairtest.report.outline import limit_axis
from fairtest.report.page import environment
from fairtest.report.palette import palette


def result_html(result: Measurement, *, synthetic: bool) -> str:
    """A fragment whose styles reach nothing outside it."""
    return (
        environment()
        .get_template("notebook.html")
        .render(
            result=result,
            synthetic=synthetic,
            axis=limit_axis([result], []),
            evidence=gather([result], Catalogue(), name_models=False),
            comparisons=harm_sheet(result, Catalogue(), None, folded=True),
            styles=palette([result]),
        )
    )
