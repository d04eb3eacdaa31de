"""Drafts which rows are one patient's. Counted as many patients, they make noise look like bias."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtest.cli.init import columns as col
from fairtest.cli.init.tables import NONE, Study
from fairtest.cli.init.writer import OPEN, Draft
from fairtest.core.phrases import counted
from fairtest.data.column import InputColumn
from fairtest.data.groups import joint_codes
from fairtest.data.spelling import words

NAMED_IN_PATH = (r"patient[-_]?\d+", r"subject[-_]?\d+", r"sub-[A-Za-z0-9]+")
PARTS_OF_PATH = (
    r"([^/]+)/[^/]+/[^/]*$",
    r"([^/]+)/[^/]*$",
    r"([^/_]+)_[^/]*$",
    r"([^/]+)[_-][^/]*$",
)
"""A file's outer or own folder, the start of its name, and its name less the end."""
ID_NAME = re.compile(r"(?i)(id|\bno|\bnr|nbr|\bnum|number|\bcase|\bstudy|accession)$")
FEWEST_REPEATS = 10


def draft_patient(draft: Draft, study: Study) -> None:
    draft.comment("Rows of one patient are alike, so the intervals count patients, not rows.")
    column, pattern = next(_patients(study), (None, None))
    if column is None and (suspects := [c for c in study.free if _may_be_patient(c, study)]):
        how = "If each row is another patient, delete the line."
        chosen = study.ask(
            f"Which column names the patient, or {NONE}?", [c.name for c in suspects], how
        )
        if chosen == OPEN:
            draft.set("patient", OPEN)
            study.take(suspects)
            return
        column = None if chosen == NONE else study.table.column(chosen)
    if column is None:
        draft.suggest("patient", "COLUMN")
        draft.guess("patient", "none found, so each row counts as another patient")
        return
    study.take([column])
    draft.set("patient", column.name)
    if pattern:
        draft.set("patient_pattern", pattern)
    where = f"the part of {column.name} that matches {pattern}" if pattern else column.name
    study.people = int(_codes(column, pattern).max()) + 1
    draft.guess("patient", f"{where}: {counted(study.people, 'patient')}")


def _patients(study: Study) -> Iterator[tuple[InputColumn, str | None]]:
    """Columns that surely name the patient, or the pattern that finds it in them, best first."""
    yield from ((column, None) for column in study.patients if len(column.texts) > 1)
    for column in study.images:
        yield from ((column, p) for p in NAMED_IN_PATH if column.texts.str.contains(p).all())
    traits = [c for c in study.free if col.is_known_group(c) and 1 < len(c.texts) <= col.FEW]
    traits = [trait for trait in traits if not col.said(trait) & col.PLACE]
    codes = [c for c in study.free if len(c.texts) > 4 and not _is_measured(c)]
    options: list[tuple[InputColumn, str | None]] = [(column, None) for column in codes]
    texts = [column for column in study.images + codes if not column.is_numeric]
    unique = [column for column in texts if len(column.texts) > len(column.codes) / 2]
    options += [(column, pattern) for column in unique for pattern in PARTS_OF_PATH]
    found = [(option, _codes(*option)) for option in options]
    # A patient has several studies, so the coarsest id that keeps a trait is the patient's.
    for (column, pattern), ids in sorted(found, key=lambda each: each[1].max()):
        has_enough = ids.max() >= col.FEW or (not pattern and _repeats_like_an_id(column, fewest=4))
        kept = [trait for trait in traits if has_enough and _keeps(ids, trait)]
        # A band of weights keeps to the weight, which is no id for that.
        is_measured = kept and column.is_numeric and not _repeats_like_an_id(column)
        if any(not (is_measured and col.restates(trait, column.numbers)) for trait in kept):
            yield column, pattern
    # Without patients, the images of one lesion are what belongs together.
    yield from ((column, None) for column in study.free if words(column.name) == ["lesion", "id"])


def _codes(column: InputColumn, pattern: str | None) -> NDArray[np.intp]:
    """Per row its id, or -1."""
    texts: list[Any] = column.texts.tolist()
    if pattern:
        texts = [(hit := re.search(pattern, text)) and hit[hit.re.groups] for text in texts]
    return pd.factorize(pd.Series([text or None for text in texts]))[0][column.codes]


def _keeps(ids: NDArray[np.intp], trait: InputColumn) -> bool:
    """Whether rows with one id have the same sex or race, far more often than by chance."""
    known = ids >= 0
    people = len(np.unique(ids[known]))
    repeats = int(known.sum()) - people
    by_chance = repeats * (1 - trait.counts.max() / len(ids))
    changes = len(np.unique(joint_codes([ids, trait.codes])[known])) - people
    return bool(by_chance >= FEWEST_REPEATS and changes <= 0.02 * min(people, by_chance))


def _is_measured(column: InputColumn) -> bool:
    if col.is_known_group(column) or col.is_output(column) or col.said(column) & col.TRUTH:
        return True
    return col.has_fractions(column) or col.has_dates(column)


def _may_be_patient(column: InputColumn, study: Study) -> bool:
    """A few patients' names would otherwise be drafted as groups, and printed."""
    if 4 < len(column.texts) <= col.FEW and not _is_measured(column):
        sexes = (
            c for c in study.free if len(c.texts) <= 4 and len(col.values_of(c) & col.SEXES) > 1
        )
        if any(_keeps(column.codes, sex) for sex in sexes):
            return True
    return _repeats_like_an_id(column)


def _repeats_like_an_id(column: InputColumn, fewest: int = col.FEW) -> bool:
    """Named as an id; or a code with digits; or numbers that come in runs, evenly, or are long."""
    counts, rows = column.counts[column.texts != ""], len(column.codes)
    if len(counts) <= 2 or counts.max() == 1 or _is_measured(column):
        return False
    if ID_NAME.search(" ".join(words(column.name))):
        return len(counts) > fewest or len(counts) > rows / 200
    if len(counts) <= fewest:
        return False
    if not column.is_numeric:
        return bool(column.texts.str.contains(r"\d").mean() > 0.5)
    in_runs = np.count_nonzero(np.diff(column.codes)) < 1.1 * len(counts)
    is_long = np.median(col.finite(column)) >= 10_000
    return bool(len(counts) < 0.9 * rows and (in_runs or is_long or np.ptp(counts) <= 1))
