"""What one phase of a test tells the controller.

It travels as one JSON string on the report: xdist drops a report that holds a NumPy scalar, and
`user_properties` would leak into JUnit XML.
"""

from fairtest.details import DatasetInfo, ModelInfo, Stored, Usage
from fairtest.report.results import Finding, Inapplicable, Outcome


class Stop(Stored):
    """An error that ends the run."""

    text: str
    is_mistake: bool
    """In the options, the config or the data. Its text may name files: terminal only."""


class Message(Stored):
    outcome: Outcome = "finished"
    detail: str = ""
    findings: list[Finding] = []
    not_applicable: Inapplicable | None = None
    datasets: list[DatasetInfo] = []
    models: list[ModelInfo] = []
    usage: list[Usage] = []
    stop: Stop | None = None
