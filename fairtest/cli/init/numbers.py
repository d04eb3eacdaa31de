"""Pairs columns of true measurements with a model's estimates of them."""

import re

import numpy as np

from fairtest.cli.init import guess
from fairtest.cli.init.classes import GRADE_WORDS, as_classes
from fairtest.cli.init.guess import Roles, any_of
from fairtest.cli.init.pair import Fit, Pair, Truth, correlation
from fairtest.data.column import InputColumn
from fairtest.data.groups import MOST_NUMERIC_GROUPS, is_continuous
from fairtest.data.patients import looks_like_id
from fairtest.data.spelling import spelling

LEAST_R2 = 0.05
R2_WITHOUT_NAMES = 0.3
TRUTH_WORDS = guess.LABEL_WORDS | any_of("chronological chron real manual reference observed")
ESTIMATED_AGE = re.compile(r"(?i)(brain|face|bio|biological|retinal?|ecg|cxr)[ _.-]?age")
"""Ages that only a model can tell."""
VOXEL_COUNTS = ("n_pred", "n_ref")
"""nnU-Net saves them beside each Dice."""


def number_pairs(roles: Roles) -> list[Pair]:
    columns = [
        column
        for column in roles.candidates
        if guess.holds_numbers(column)
        and len(column.texts) > 2
        and not looks_like_id(column.name)
        and not guess.ERROR_WORDS & guess.said(column)
        and column.name not in VOXEL_COUNTS
    ]
    outputs = [column for column in columns if guess.is_named_as_prediction(column)]
    outputs = outputs or [column for column in columns if ESTIMATED_AGE.search(column.name)]
    outputs = outputs or [c for c in columns if c in roles.scores and not roles.labels]
    truths = {column: as_number_truth(column) for column in columns if column not in outputs}
    pairs = []
    for output in outputs:
        options = [_pair(truth, output) for truth in truths.values() if _may_be(truth, output)]
        best = max(options, key=_rank, default=None)
        if best and (_is_meant(best) or best.fit.value > R2_WITHOUT_NAMES):
            pairs.append(best)
    if outputs or roles.scores or roles.labels:
        return pairs
    # Outputs under the names of their models, beside a truth that says what it is.
    named = [truth for column, truth in truths.items() if TRUTH_WORDS & guess.said(column)]
    named = named or [truth for column, truth in truths.items() if guess.is_age(column)]
    found = [
        _pair(truth, column)
        for truth in named[:1]
        for column in columns
        if column is not truth.column and guess.may_be_score(column) and _may_be(truth, column)
    ]
    return [pair for pair in found if R2_WITHOUT_NAMES < pair.fit.value < 0.995]


def as_number_truth(column: InputColumn) -> Truth:
    """A number; or grades, if it is a few whole ones."""
    numbers = column.measurements
    if len(column.texts) <= MOST_NUMERIC_GROUPS and not guess.may_be_score(column):
        return as_classes(Truth(column), near=True)
    unread = np.unique(column.text_of(np.flatnonzero(~np.isfinite(numbers)))).tolist()
    # More than a few are faults, for the audit to point out.
    return Truth(column, "number", {"exclude": unread} if 0 < len(unread) <= 3 else {})


def is_measurement(pair: Pair) -> bool:
    """Whether whole numbers that were paired as many classes are rather ages or the like."""
    truth = pair.truth.column
    if not pair.decided or len(truth.texts) <= MOST_NUMERIC_GROUPS or not truth.is_numeric:
        return False
    is_scale = pair.truth.kind == "grades" and not GRADE_WORDS & guess.said(truth)
    wrong = np.where(truth.numbers == pair.outputs[0].numbers, np.nan, truth.numbers)
    return is_scale or guess.is_age(truth) or correlation(wrong, pair.outputs[0].numbers) > 0.5


def restates(group: InputColumn, truth: InputColumn) -> bool:
    """Whether a column is a measurement in another unit, cut into bands, or an error in it."""
    # Beside a bone age, the chronological one is a trait of the patient.
    if guess.is_age(group) and guess.is_age(truth) and "chronological" not in guess.said(group):
        return True
    if (
        guess.holds_numbers(group)
        and abs(correlation(group.measurements, truth.measurements)) > 0.99
    ):
        return True
    if is_continuous(group):  # each of its values would pass for a band
        return False
    spans = truth.cells.to_frame().assign(at=truth.measurements).groupby(group.codes)["at"]
    low, high = np.sort(spans.min().dropna()), np.sort(spans.max().dropna())
    return bool((low[1:] >= high[:-1]).all())


def _may_be(truth: Truth, output: InputColumn) -> bool:
    """A probability is no estimate of a grade or an age."""
    in_unit = [
        np.nanmin(c.measurements) >= 0 and np.nanmax(c.measurements) <= 1
        for c in (truth.column, output)
    ]
    if truth.kind == "number":
        return bool(in_unit[0] or not in_unit[1])
    is_plain_label = all(
        text in ("0", "1") or text in guess.UNCERTAIN for text in map(spelling, truth.column.texts)
    )
    return (
        truth.kind == "grades"
        and guess.may_be_score(output)
        and not in_unit[1]
        and not is_plain_label
    )


def _pair(truth: Truth, output: InputColumn) -> Pair:
    true, said = truth.column.measurements, output.measurements
    both = np.isfinite(true) & np.isfinite(said)
    with np.errstate(all="ignore"):
        errors, spread = true[both] - said[both], true[both] - true[both].sum() / both.sum()
        r2 = 1 - (errors @ errors) / (spread @ spread)
    return Pair(truth, (output,), Fit("R²", float(np.nan_to_num(r2, nan=0)), LEAST_R2))


def _is_meant(pair: Pair) -> bool:
    truth, output = pair.truth.column, pair.outputs[0]
    about = set(guess.topic(truth.name)) - TRUTH_WORDS
    if about:
        spelt_out = about <= guess.said(output) or "".join(guess.topic(output.name)) in about
        return spelt_out or (guess.is_age(truth) and guess.is_age(output))
    return bool(TRUTH_WORDS & guess.said(truth)) and pair.truth.kind == "number"


def _rank(pair: Pair) -> tuple[bool, bool, bool, float]:
    # Beside a bone age, the chronological one is not what was estimated.
    named = bool(TRUTH_WORDS & guess.said(pair.truth.column) - {"chronological", "chron"})
    is_meant = _is_meant(pair) and (named or bool(guess.topic(pair.outputs[0].name)))
    return not pair.fit.fails, is_meant, named, pair.fit.value
