"""Finds the columns that belong together, one for each class."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairtest.cli.init import guess
from fairtest.cli.init.guess import SAMPLE, Roles
from fairtest.core.errors import InputError
from fairtest.data.classes import own_words
from fairtest.data.column import InputColumn
from fairtest.data.labels import MOST_CLASSES
from fairtest.data.predictions import as_probabilities
from fairtest.data.spelling import spelling

Columns = tuple[InputColumn, ...]
ROUNDING = 0.03


@dataclass(frozen=True, eq=False)
class Family:
    """A model's number for each class, in several columns or as a list in one."""

    columns: Columns
    probabilities: NDArray[np.floating]
    is_named: bool
    """Whether its names say that it is a model's output."""
    sums_to_one: bool
    """As it was saved."""

    @property
    def is_plain(self) -> bool:
        return self.is_named or self.sums_to_one

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns] if self.columns[1:] else []


def output_families(roles: Roles, truths: list[InputColumn]) -> Iterator[Family]:
    """Probabilities first. One column may be in several."""
    for column in roles.lists:
        try:
            if 2 <= column.vectors.shape[1] <= MOST_CLASSES:
                yield _family((column,), column.vectors, guess.is_named_as_output(column))
        except InputError:
            continue
    columns = [c for c in roles.candidates if guess.holds_numbers(c)]
    fractions = _without_stray_constants(
        [column for column in columns if guess.may_be_score(column) or len(column.texts) == 1]
    )
    summing = [*_summing_to(1, fractions), *_summing_to(100, fractions)]
    found = dict.fromkeys([*summing, *_alike(columns), *_named_after(truths, fractions)])
    for family in found:
        if 2 <= len(family) <= MOST_CLASSES:
            matrix = np.column_stack([column.numbers for column in family])
            # The probabilities of the three likeliest classes are not those of three classes.
            if not (matrix[:, 1:] <= matrix[:, :-1]).all():
                yield _family(family, matrix, all(map(guess.is_named_as_output, family)))


def one_hot_families(roles: Roles) -> list[Columns]:
    """Three or more neighbours of 0 and 1, of which each row has one 1."""
    flags = [
        column
        for column in roles.candidates
        if len(column.texts) <= 2
        and guess.is_decision(column)
        and not guess.is_named_as_output(column)
        and not guess.is_named_as_group(column)
    ]
    return [
        family
        for family in _summing_to(1, _without_stray_constants(flags))
        if sum(len(column.texts) == 2 for column in family) > 2
        and (np.sum([column.scores for column in family], axis=0) == 1).all()
    ]


def _without_stray_constants(columns: list[InputColumn]) -> list[InputColumn]:
    """A column of zeros is a class that never occurs only if it is named as the others are."""

    def stem(column: InputColumn) -> list[str]:
        said = guess.words(column.name)
        return ["0"] if column.name.isdigit() else said[:1] * (len(said) > 1)

    stems = [stem(column) for column in columns if len(column.texts) > 1]
    return [c for c in columns if len(c.texts) > 1 or (stem(c) and stem(c) in stems)]


def lone_softmax(roles: Roles) -> Columns:
    """The first probabilities of three or more classes that no truth has claimed."""
    found = (f for f in output_families(roles, []) if f.sums_to_one)
    return next((f.columns for f in found if f.probabilities.shape[1] > 2), ())


def _family(columns: Columns, matrix: NDArray[np.floating], is_named: bool) -> Family:
    with np.errstate(all="ignore"):
        sums = matrix.sum(axis=1)
        sums_to_one = any((np.abs(sums / total - 1) < ROUNDING).mean() > 0.9 for total in (1, 100))
        return Family(columns, np.nan_to_num(as_probabilities(matrix)), is_named, sums_to_one)


def _summing_to(total: int, columns: list[InputColumn]) -> Iterator[Columns]:
    samples = [column.scores[:: len(column.cells) // SAMPLE + 1] / total for column in columns]
    start = 0
    while start < len(columns):
        sums, end, least = np.zeros_like(samples[0]), start, ROUNDING
        for place in range(start, min(len(columns), start + MOST_CLASSES)):
            sums = sums + samples[place]
            known = sums[np.isfinite(sums)]
            if not len(known) or known.max() > 1 + ROUNDING or (samples[place] < 0).any():
                break
            # A rare class adds next to nothing, and belongs all the same.
            if (miss := np.abs(known - 1).mean()) <= least:
                end, least = place + 1, miss
        if end > start + 1:
            yield tuple(columns[start:end])
        start = max(end, start + 1)


def _alike(columns: list[InputColumn]) -> Iterator[Columns]:
    """Those whose names start or end alike: logit_0 and logit_1, or MEL_prob and NV_prob."""
    families: defaultdict[tuple[int, tuple[str, ...]], list[InputColumn]] = defaultdict(list)
    for column in columns:
        if guess.may_be_score(column) or (
            guess.is_named_as_output(column) and guess.is_decision(column)
        ):
            said = tuple(guess.words(column.name))
            for cut in range(1, len(said)):
                families[0, said[:cut]].append(column)
                families[-1, said[cut:]].append(column)
    return map(tuple, families.values())


def _named_after(truths: list[InputColumn], columns: list[InputColumn]) -> Iterator[Columns]:
    for truth in truths:
        classes = set(map(spelling, truth.texts))
        yield tuple(column for column in columns if spelling(column.name) in classes)


def class_names(names: list[str]) -> list[str]:
    """What tells each column of a family from the others: "mel" in prob_MEL."""
    return [" ".join(said) for said in own_words(names)]
