"""What one phase of a test tells the controller.

It travels as one JSON string: xdist drops a report that holds a NumPy scalar, and
`user_properties` would leak into JUnit XML.
"""

from fairtest.core.dataset_info import DatasetInfo
from fairtest.core.model_info import ModelInfo, Usage
from fairtest.core.stored import Stored
from fairtest.gate.results import Finding, Inapplicable, Outcome, Planned

MISTAKE = "A mistake in the options, the config or the data stopped the audit. The log names it."


class Stop(Stored):
    """An error that ends the run."""

    text: str
    is_mistake: bool
    """In the options, the config or the data."""

    @property
    def for_reports(self) -> str:
        """A mistake's own text may name files, so only the terminal gets it."""
        return MISTAKE if self.is_mistake else self.text


class Ending(Stored):
    outcome: Outcome = "finished"
    detail: str = ""
    stop: Stop | None = None


class PhaseRecord(Stored):
    check: str = ""
    """As the test's parameters or its name say."""
    ending: Ending = Ending()
    findings: list[Finding] = []
    not_applicable: list[Inapplicable] = []
    switched_off: list[Planned] = []
    datasets: list[DatasetInfo] = []
    models: list[ModelInfo] = []
    usage: list[Usage] = []
