"""The totals of a label with several classes, or with ordered grades."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtest.stats.intervals import Estimates, Floats
from fairtest.stats.resampling import Indices
from fairtest.stats.score_binary import BinaryTallies, bootstrap_binary
from fairtest.stats.score_means import Mean, NumberTallies, Tails, mean_recall, tails_of
from fairtest.stats.score_tallies import ratio


@dataclass(frozen=True, repr=False, eq=False)
class ClassTallies(NumberTallies):
    """`cases` holds each class as its number, which for a grade is the grade."""

    true: Indices
    predicted: Indices
    """Both are places among the classes."""
    names: tuple[str, ...]
    """Of each class, as a kind of patient."""
    present: list[int]
    """The classes that each group should hold."""
    probabilities: NDArray[np.floating] | None = None

    @cached_property
    def confusion(self) -> Indices:
        """The sample's rows, by group, true class and predicted class."""
        size, groups = len(self.names), self.cases.group_count + 1
        cells = ((self.cases.groups + 1) * size + self.true) * size + self.predicted
        return np.bincount(cells, minlength=groups * size**2).reshape(groups, size, size)[1:]

    @cached_property
    def kinds(self) -> dict[str, NDArray[np.bool_]]:
        return super().kinds | {name: self.true == place for place, name in enumerate(self.names)}

    @property
    def usual_needs(self) -> tuple[str, ...]:
        return tuple(self.names[place] for place in self.present)

    @cached_property
    def rows(self) -> Floats:
        return np.asarray(self._wrong_and_right.sum(axis=(2, 3)))

    @cached_property
    def correct(self) -> Floats:
        return np.asarray(self._wrong_and_right[..., 1].sum(axis=2))

    def outputs(self, form: str, resample: int = 0) -> NDArray[Any]:
        if form == "probabilities" and self.probabilities is not None:
            return self.probabilities
        return self.cases.output

    def balanced_accuracy(self) -> Mean:
        recalls = [
            self.share(counts[..., 1], counts.sum(axis=2), self.names[place])
            for place in self.present
            for counts in [self._wrong_and_right[:, :, place]]
        ]
        return mean_recall(self, recalls)

    def kappa(self) -> Mean:
        """With quadratic weights: 1 less the mean squared step, as a share of that by chance."""
        cases, middle = self.cases, len(self.names) // 2
        true, predicted = self.true - middle, self.predicted - middle
        sums = (None, true, predicted, true**2 + predicted**2, (true - predicted) ** 2)
        rows, *totals = cases.resamples.totals(cases.patients, *map(cases.by_group, sums))
        mean_true, mean_predicted, squares, steps = (ratio(total, rows) for total in totals)
        by_chance = (squares - 2 * mean_true * mean_predicted).round(12)
        kappa = 1 - ratio(steps, by_chance)

        # How much each row moves its group's kappa.
        own, value, scale = cases.groups, kappa[0], by_chance[0]
        crossed = true * mean_predicted[0, own] + predicted * mean_true[0, own]
        chance = true**2 + predicted**2 - 2 * crossed + squares[0, own] - scale[own]
        pull = ratio((1 - value[own]) * chance - (true - predicted) ** 2, scale[own])
        order = np.argsort(pull)
        below, above = tails_of(own[order], cases.group_count, np.nan_to_num(pull[order]))
        one_step = ratio(np.ones_like(scale), scale)
        tails = Tails(np.maximum(below, np.maximum(one_step, 1)), np.maximum(above, 1 - value))
        return Mean.of(Estimates.of(value, kappa[1:]), tails, self.sizes("all"), (-1, 1))

    def against_rest(self, place: int) -> BinaryTallies:
        """A row is flagged where the class is the predicted one."""

        def tally() -> BinaryTallies:
            flagged, given = self.predicted == place, self.probabilities
            scores = (flagged if given is None else given[:, place]).astype(np.float64)
            cases = replace(self.cases, truth=self.true == place, output=scores)
            return bootstrap_binary(cases, flagged).groups

        return self.remember(("against_rest", place), tally)

    @cached_property
    def _wrong_and_right(self) -> Floats:
        """By resample, group and true class."""
        bins, size = 2 * self.true + (self.true == self.predicted), len(self.names)
        return self.cases.totals(None, bins, 2 * size).reshape(-1, self.cases.group_count, size, 2)


def agreement(confusion: Indices, *, ordered: bool) -> float:
    """Cohen's kappa of one table; quadratic if the classes are ordered."""
    steps = np.subtract.outer(*[np.arange(len(confusion))] * 2)
    weights = steps**2 if ordered else steps != 0
    by_chance = np.outer(confusion.sum(axis=1), confusion.sum(axis=0)) / max(confusion.sum(), 1)
    expected = (weights * by_chance).sum()
    return float(1 - (weights * confusion).sum() / expected) if expected else np.nan
