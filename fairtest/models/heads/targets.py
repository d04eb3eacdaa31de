"""What a network learns of each label, and the scores that its outputs stand for."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from fairtest.core.errors import InputError
from fairtest.core.notes import Fact, Note
from fairtest.data import Dataset, StoredOutputs

FEWEST_TO_CHOOSE_ON = 30


@dataclass(frozen=True)
class LabelTarget:
    """A label's outputs: a logit for a finding, one for each class, or a standardised number."""

    label: str
    kind: str
    width: int = 1
    mean: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, training: Dataset, name: str) -> Self:
        label = training.label(name)
        if label.kind != "number":
            return cls(name, label.kind, 1 if label.kind == "binary" else len(label.classes))
        numbers = np.sort(label.numbers[label.known]) if label.known.any() else np.zeros(1)
        return cls(name, label.kind, 1, float(numbers.mean()), float(numbers.std()) or 1.0)

    def truth(self, rows: Dataset) -> NDArray[np.float64]:
        """NaN where a row has no value."""
        label = rows.label(self.label)
        return np.where(label.known, (label.values - self.mean) / self.scale, np.nan)

    def read(self, outputs: NDArray[Any]) -> StoredOutputs:
        outputs = outputs.astype(np.float64)
        if self.kind == "binary":
            return StoredOutputs(expit(outputs[:, 0]))
        if self.kind == "number":
            return StoredOutputs(outputs[:, 0] * self.scale + self.mean)
        return StoredOutputs(softmax(outputs, axis=1))


Targets = tuple[LabelTarget, ...]


def targets_of(training: Dataset, *labels: str) -> Targets:
    """The config's labels and these, which are all learnt together."""
    return tuple(LabelTarget.of(training, name) for name in sorted({*training.labels, *labels}))


def columns_of(targets: Targets) -> dict[str, slice]:
    """Where each label's outputs are among all."""
    ends = pairwise(accumulate((target.width for target in targets), initial=0))
    return {target.label: slice(*pair) for target, pair in zip(targets, ends, strict=True)}


def truths(targets: Targets, rows: Dataset) -> NDArray[np.float32]:
    return np.column_stack([target.truth(rows) for target in targets]).astype(np.float32)


def balancing_weights(targets: Targets, rows: Dataset, by: str) -> NDArray[np.float32]:
    """P(group) P(label) / P(group, label), for each row and label.

    A number goes by its quartile. A row that is in no group keeps the weight 1.
    """
    groups = rows.attribute(by).codes
    weights = np.ones((len(rows), len(targets)), np.float32)
    for at, target in enumerate(targets):
        label = rows.label(target.label)
        counted = label.known & (groups >= 0)
        group, value = groups[counted], label.strata[counted].astype(np.intp)
        cell = group * (value.max(initial=0) + 1) + value
        expected = np.bincount(group)[group] * np.bincount(value)[value] / counted.sum()
        weights[counted, at] = expected / np.bincount(cell)[cell]
    return weights


def read_label(targets: Targets, outputs: NDArray[Any], label: str) -> StoredOutputs:
    target = next(target for target in targets if target.label == label)
    return target.read(outputs[:, columns_of(targets)[label]])


def require_learnable(name: str, label: str, training: Dataset, validation: Dataset) -> None:
    for part, rows in (("training", training), ("validation", validation)):
        truth = rows.label(label)
        values = set(truth.values[truth.known].tolist())
        if len(values) < 2:
            lacking = f"is {'negative' if 1 in values else 'positive'}"
            raise InputError(
                f"The model {name!r} cannot learn {label!r}: none of its {len(rows):,} {part} rows "
                f"{lacking if truth.kind == 'binary' else 'differs from the rest'}. Add rows, or "
                "leave out the model's `heads` or `train`."
            )


def thin_validation(validation: Dataset) -> list[Note]:
    """Say so if there were too few rows to tell a good epoch from a lucky one."""
    rarer = 0
    for label in map(validation.label, validation.labels):
        counts = np.unique(label.values[label.known], return_counts=True)[1]
        rarer += counts.sum() - counts.max(initial=0)
    if not validation.labels or rarer >= FEWEST_TO_CHOOSE_ON:
        return []
    words = "Its epoch was chosen on few validation rows. Those with the rarer answers"
    return [Fact(words, int(rarer), advice="The findings are those of the weights at that epoch.")]
