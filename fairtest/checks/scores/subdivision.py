"""A metric in the parts that further columns cut the rows into: strata and slices."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from fairtest.checks.scores.group_values import GroupValues
from fairtest.checks.scores.measuring import measure
from fairtest.checks.scores.predictions import Predictions
from fairtest.core.errors import InputError
from fairtest.data import Attribute, Dataset
from fairtest.stats.regrouping import regrouped
from fairtest.stats.score_binary import BinaryTallies

ROWS_IN_A_PASS = 2_000_000


def read_columns(dataset: Dataset, names: Iterable[str], key: str) -> list[Attribute]:
    """Each column once, read as groups are: numbers need bands, and ids and text are refused."""
    columns = {name.casefold(): name for each in names for name in columns_in(dataset, each)}
    try:
        return [dataset.attribute(name) for name in columns.values()]
    except InputError as error:
        raise InputError(f"In `{key}`: {error}") from None


def columns_in(dataset: Dataset, name: str) -> list[str]:
    """The parts of an intersection, or else the name."""
    is_column = "*" not in name or name in dataset.frame.columns
    return [name] if is_column else [part.strip() for part in name.split("*")]


def subdivided(
    predictions: Predictions, values: GroupValues, partitions: Sequence[Attribute]
) -> Iterator[GroupValues]:
    """The metric in the groups of each partition, in order and several partitions at a time.

    They have the resamples and the operating point of `values`.
    """
    metric, tallies = values.metric, values.tallies
    needs_only_counts = metric.built_in and metric.output == "decisions"
    is_widened = values.at_ties or (predictions.asked & ~predictions.answered).any()
    if not isinstance(tallies, BinaryTallies) or not needs_only_counts or is_widened:
        for partition in partitions:
            by_class = measure(predictions, partition, metric)
            yield next(each for each in by_class if each.of_class == values.of_class)
        return

    used = predictions.answered & predictions.labelled
    is_one_class = values.needs in (("positive",), ("negative",))
    needed = tallies.kinds[values.needs[0] if is_one_class else "all"]
    at_once = max(ROWS_IN_A_PASS // max(int(needed.sum()), 1), 1)
    for first in range(0, len(partitions), at_once):
        codes, count = [], 0
        for partition in partitions[first : first + at_once]:
            own = partition.codes[used]
            codes.append(np.where(needed & (own >= 0), own + count, -1))
            count += len(partition.groups)
        yield replace(values, tallies=regrouped(tallies, codes, count))
