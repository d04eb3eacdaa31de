"""A truth with what a model said of it, and how well the one predicts the other."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fairtest.core.check import LabelKind
from fairtest.data.column import InputColumn


@dataclass(frozen=True, eq=False)
class Truth:
    """A label of the draft."""

    column: InputColumn
    kind: LabelKind = "binary"
    keys: dict[str, list[str]] = field(default_factory=dict)
    """What its table in the config needs: `classes`, `exclude` and the like."""
    one_hot: tuple[InputColumn, ...] = ()
    """The table's columns, if `column` was made from one for each class."""


@dataclass(frozen=True)
class Fit:
    measure: str
    value: float
    """NaN where the rows cannot tell."""
    least: float
    """Under this, the outputs do no better than a guess."""

    @property
    def fails(self) -> bool:
        return self.value < self.least

    def __str__(self) -> str:
        return f"{self.measure} {self.value:.2f}"


@dataclass(frozen=True, eq=False)
class Pair:
    truth: Truth
    outputs: tuple[InputColumn, ...]
    fit: Fit
    decided: bool = False
    """Whether the outputs are classes and not scores."""

    @property
    def title(self) -> str:
        first, last = self.outputs[0].name, self.outputs[-1].name
        return first if first == last else f"{first} to {last}"

    @property
    def columns(self) -> tuple[InputColumn, ...]:
        return (self.truth.column, *self.truth.one_hot, *self.outputs)


def correlation(first: NDArray[np.floating], second: NDArray[np.floating]) -> float:
    both = np.isfinite(first) & np.isfinite(second)
    if not both.any() or not np.ptp(first[both]) or not np.ptp(second[both]):
        return 0.0
    with np.errstate(all="ignore"):
        return float(np.corrcoef(first[both], second[both])[0, 1])
