"""Metrics that were computed elsewhere for each case, such as Dice."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtest.config.models import CaseColumn
from fairtest.core.errors import InputError
from fairtest.core.metrics.per_case import is_overlap
from fairtest.core.notes import About, BlanksCounted, Note
from fairtest.data.column import describe_rows
from fairtest.data.dataset import Dataset
from fairtest.data.predictions import ROUNDING, read_scores


def read_per_case(
    dataset: Dataset, name: str, keys: CaseColumn, *, table: Any = None, id: str | None = None
) -> tuple[NDArray[np.float64], tuple[Note, ...]]:
    """One value a row, and notes on them. NaN is a case left out; an infinity is a miss."""
    values = read_scores(dataset, keys.column, table=table, id=id, blanks=True).astype(np.float64)
    is_distance = not keys.higher_is_better and (values[np.isfinite(values)] % 1).any()
    if is_distance and (values[values < 0] == -1).all():
        values[values == -1] = np.nan  # as the only negative, it is a code for no value
    worst = -np.inf if keys.higher_is_better else np.inf
    missed, notes = values == worst, list[Note]()
    values[np.isinf(values)] = np.nan
    blank = np.isnan(values)
    if blank.any() and keys.blank is None:
        column = f'"{keys.column}"' if isinstance(keys.column, str) else "..."
        direction = "" if is_overlap(name) else ", higher_is_better = ..."
        raise InputError(
            f"The metric {name} is blank, infinite, text or -1 for "
            f"{describe_rows(dataset.source_rows[blank])}. Say in `per_case` what that stands for: "
            f'{name} = {{ column = {column}{direction}, blank = "exclude" }} if there was nothing '
            "to measure, or a number such as blank = 0 if the model failed."
        )
    # By the median, since one stray 99 does not make a column of percentages.
    if is_overlap(name) and (values > 0).any() and np.median(values[values > 0]) > 1 + ROUNDING:
        values /= 100
        notes.append(About(name, "It is in percent, and is judged as a share, from 0 to 1."))
    if blank.any() and isinstance(keys.blank, float):
        # The number for a blank stands for a miss too, unless it would make the miss look good.
        usual = np.median(values[~blank]) if not blank.all() else -worst
        missed &= (keys.blank >= usual) if keys.higher_is_better else (keys.blank <= usual)
        values[blank] = keys.blank
        if count := (blank & ~missed).sum():
            notes.append(BlanksCounted(name, keys.blank, int(count)))
    if is_overlap(name):
        if (outside := (values < -ROUNDING) | (values > 1 + ROUNDING)).any():
            raise InputError(
                f"The metric {name} is not between 0 and 1, or 0% and 100%, for "
                f"{describe_rows(dataset.source_rows[outside])}. Correct the cells; make a cell "
                "blank if it has no value."
            )
        values = values.clip(0, 1)
    values[missed] = 0 if is_overlap(name) else worst
    return values, tuple(notes)
