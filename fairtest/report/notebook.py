"""A result as a notebook shows it: its sentence, its table and its pictures."""

from fairtest.report.evidence import gather
from fairtest.report.outline import limit_axis
from fairtest.report.palette import palette
from fairtest.report.rendering import environment
from fairtest.result import Result


def result_html(result: Result) -> str:
    """A fragment whose styles reach nothing outside it."""
    sources = (result.dataset_info, result.model_info)
    return (
        environment()
        .get_template("notebook.html")
        .render(
            result=result,
            synthetic=any(source and source.synthetic for source in sources),
            axis=limit_axis([result], []),
            evidence=gather([result], name_models=False),
            styles=palette([result]),
        )
    )
