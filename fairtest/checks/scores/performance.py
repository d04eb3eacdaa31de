"""How a model performs in each group: what a gap, a floor and a decline start from.

Each kind of label has a function that makes a `Performance` from a `Sitting`.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.context import CheckContext
from fairtest.checks.scores.reading import Reading
from fairtest.config.performance import PerformanceConfig
from fairtest.core.cache import content_key
from fairtest.core.charts import Chart, Table
from fairtest.core.measurement import OperatingPoint
from fairtest.core.metrics import Metric
from fairtest.core.stored import Cell
from fairtest.data import Attribute, Label
from fairtest.data.labels import NO_LABEL
from fairtest.stats.resampling import Indices, Resamples
from fairtest.stats.score_tallies import Cases, Tallies

T = TypeVar("T")


@dataclass(frozen=True, repr=False)
class Sitting:
    """One model's outputs on one dataset, about to be tallied by the groups of an attribute."""

    context: CheckContext
    reading: Reading
    attribute: Attribute
    config: PerformanceConfig
    paired: Sequence[Reading] = ()
    """The outputs of all the models that are compared, if there are several."""
    of_class: int | None = None
    """The place of the class that is taken against the rest."""

    @property
    def label(self) -> Label:
        return self.context.dataset.label(self.context.label or NO_LABEL)

    @cached_property
    def resamples(self) -> Resamples:
        dataset = self.context.dataset
        statistics = dataset.config.statistics
        patients = int(dataset.patients.max(initial=-1)) + 1
        return Resamples(patients, statistics.resamples, statistics.seed)

    def cases(self, truth: NDArray[Any], output: NDArray[Any], used: NDArray[np.bool_]) -> Cases:
        """The `used` rows. The arrays have a value for every row of the dataset."""
        dataset, attribute = self.context.dataset, self.attribute
        patients = dataset.patients if dataset.has_patients else self._numbered_by_content(truth)
        rows = slice(None) if used.all() else used
        groups, count = attribute.codes[rows], len(attribute.groups)
        return Cases(truth[rows], output[rows], patients[rows], groups, count, self.resamples)

    def remember(self, key: Hashable, compute: Callable[[], T], *more: NDArray[Any]) -> T:
        """So that one pass serves every check of these outputs, this label and this attribute."""
        context, reading = self.context, self.reading
        ordering = () if context.dataset.has_patients else self.paired
        arrays = [*(each.scores.values for each in (reading, *ordering)), reading.answered, *more]
        content = content_key(*arrays)
        return context.dataset.remember((key, context.label, self.attribute, content), compute)

    def left_out(self, labelled: NDArray[np.bool_], in_no_group: str = "left out") -> list[str]:
        """A note for each kind of row that is in no group's figures, and the outputs' own."""
        asked, answered, attribute = self.reading.asked, self.reading.answered, self.attribute
        reasons = {
            f"Rows left out because the config excludes their value of {self.context.label}": (
                ~labelled
            ),
            "Rows left out because the model did not answer": labelled & asked & ~answered,
            f"Rows {in_no_group} because the config excludes their value of {attribute.name}": (
                labelled & answered & (attribute.codes < 0)
            ),
        }
        notes = [f"{reason}: {rows.sum():,}." for reason, rows in reasons.items() if rows.any()]
        return [*notes, *self.reading.scores.notes]

    def _numbered_by_content(self, truth: NDArray[Any]) -> Indices:
        """Without ids, only what rows hold can give them an order that shuffling keeps.

        Models that are compared get one order, from the outputs of them all.
        """
        outputs = [each.scores.values for each in self.paired or [self.reading]]
        content = np.zeros(len(truth), np.intp)
        for column in (*outputs, truth):
            codes = np.unique(column, return_inverse=True)[1]
            content = np.unique(content * len(truth) + codes, return_inverse=True)[1]
            if content.max(initial=-1) + 1 == len(truth):
                return content
        # Rows that tie go by what their groups hold, which no renaming of the groups moves.
        groups = self.attribute.codes + 1
        held = [np.sort(content[groups == code]).tobytes() for code in range(groups.max() + 1)]
        place = np.argsort(sorted(range(len(held)), key=held.__getitem__))
        rows = self.context.dataset.shuffled_rows(0)
        return np.argsort(rows[np.lexsort((place[groups[rows]], content[rows]))])


@dataclass(frozen=True, repr=False, kw_only=True)
class Performance:
    """One model's totals in each group, and what a result must say about them."""

    sitting: Sitting
    tallies: Tallies
    rivals: Sequence[Tallies] = ()
    """The same at other thresholds that the data leave open. An interval holds theirs too."""
    if_answered: Sequence[Tallies] = ()
    """The same with the missing answers filled in, at each extreme."""
    is_blind: bool = False
    """True where no figure could differ between groups, so that there is no estimate."""
    of_class: str | None = None
    """The class that is taken against the rest, if the label has several."""
    families: int = 1
    """Of how many such classes any one can fail the model."""

    shown: Sequence[Metric] = ()
    """The metrics that each group shows beside the one that is judged."""
    columns: dict[str, NDArray[Any]] = field(default_factory=dict)
    """More figures for each group."""
    operating_point: OperatingPoint | None = None
    facts: dict[str, Cell] = field(default_factory=dict)
    settings: dict[str, Cell] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    unmeasured: list[str] = field(default_factory=list)

    @property
    def names(self) -> tuple[str, ...]:
        return self.sitting.attribute.groups
