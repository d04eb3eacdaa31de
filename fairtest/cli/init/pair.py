"""A truth with what a model said of it, and how well the one predicts the other."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fairtest.cli.init import columns as col
from fairtest.core.check import LabelKind
from fairtest.core.errors import InputError
from fairtest.data.column import InputColumn
from fairtest.data.predictions import as_probabilities
from fairtest.data.spelling import as_number, spelling

Columns = tuple[InputColumn, ...]


@dataclass(eq=False)
class Truth:
    """A label of the draft."""

    column: InputColumn
    kind: LabelKind = "binary"
    keys: dict[str, list[str]] = field(default_factory=dict)
    """What its table in the config needs: `classes`, `exclude` and the like."""
    one_hot: Columns = ()
    """The table's columns, if `column` was made from one for each class."""
    name: str = ""

    def sides_in(self, column: InputColumn) -> NDArray[np.float64]:
        """Per row 1, 0 or NaN: by `positive` and `negative`, or else by what the values say."""
        sides = dict.fromkeys(map(spelling, self.keys.get("positive", ())), True)
        sides |= dict.fromkeys(map(spelling, self.keys.get("negative", ())), False)
        return col.sides_in(column, sides)


@dataclass(eq=False)
class Pair:
    truth: Truth
    outputs: Columns
    values: NDArray[np.floating]
    """Per row: the score, the predicted number, or the place of the predicted class."""
    measure: str
    fit: float
    """NaN where the rows cannot tell."""
    least: float
    """Under this fit, the outputs do no better than a guess."""
    clear: float
    """From this fit on, the two belong together whatever their names."""
    decided: bool = False
    """Whether the outputs are classes and not scores."""
    is_guessed: bool = False
    """Whether only the rows say which output is which class."""
    decisions: InputColumn | None = None
    """What was shipped, beside the scores."""

    @property
    def fails(self) -> bool:
        return self.fit < self.least

    @property
    def title(self) -> str:
        return " to ".join(dict.fromkeys([self.outputs[0].name, self.outputs[-1].name]))


def binary_pair(truth: Truth, output: Columns) -> Pair:
    """Of a score, a decision, a list of two numbers, or the two logits of a softmax."""
    first, true = output[0], truth.sides_in(truth.column)
    decided, values = col.is_decision(first, truth.column), np.full(len(true), np.nan)
    if col.is_prediction(first) and not first.holds_lists and len(first.texts) <= col.FEW:
        # Beside yes and no, a word or -1 is an abstention or a stray cell, but 2 is a rating.
        is_rating = any(0 < as_number(text) != 1 for text in first.texts)
        decided |= {0, 1} <= set(truth.sides_in(first)) and not is_rating
    with suppress(InputError):  # the draft's last step reports what cannot be read
        if first.holds_lists:
            values = as_probabilities(first.vectors)[:, -1]
        elif output[1:]:
            values = output[1].scores - first.scores
        else:
            values = truth.sides_in(first) if decided else first.scores
    # Among few rows, a score of no worth often has a high AUC.
    noise = 0.8 / np.sqrt(max(min((true == 1).sum(), (true == 0).sum()), 1))
    least, clear = float(np.clip(0.5 + noise, 0.55, 0.7)), max(0.5 + noise, 0.7)
    return Pair(truth, output, values, "AUC", col.auc(values, true), least, clear, decided)


def number_pair(truth: Truth, output: InputColumn) -> Pair:
    true, values = truth.column.measurements, output.measurements
    both = np.isfinite(true) & np.isfinite(values)
    with np.errstate(all="ignore"):
        errors, spread = true[both] - values[both], true[both] - true[both].sum() / both.sum()
        r2 = 1 - (errors @ errors) / (spread @ spread)
    return Pair(truth, (output,), values, "R²", float(np.nan_to_num(r2)), least=0.05, clear=0.3)
