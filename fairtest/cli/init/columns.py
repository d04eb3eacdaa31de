"""What a column may hold. Values tell its shape; a name only tells what no value can.

A truth and a prediction of it look alike, and so do an age and any other measurement.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from fairtest.core.errors import InputError
from fairtest.data.column import InputColumn
from fairtest.data.groups import FILE_NAME, MOST_NUMERIC_GROUPS, joint_codes
from fairtest.data.spelling import NO_VALUE, spelling, words, yes_or_no
from fairtest.stats.ranking import overall_auc


def any_of(text: str) -> frozenset[str]:
    return frozenset(text.split())


AGE = any_of("age âge alter edad idade età leeftijd 年龄 年齢 boneage brainage faceage bioage")
PLACE = any_of("site hospital scanner manufacturer")
SKIN = any_of("tone skintone fitzpatrick fst ita")
GROUP = AGE | SKIN | any_of("sex gender female male race ethnicity hispanic view ap group")
SEXES = any_of("f m female male woman man women men")
SURELY_TRUTH = any_of(
    "target targets truth true gt groundtruth ground ytrue gold actual real reference observed"
)
TRUTH = SURELY_TRUTH | any_of("label labels outcome diagnosis dx class y manual")
PREDICTION = any_of(
    "pred preds predict predicted prediction predictions ypred yhat hat output outputs estimate "
    "estimated est argmax decision ai auto automatic"
)
PROBABILITY = any_of("prob probs proba probas probability probabilities phat softmax logit logits")
OUTPUT = PREDICTION | PROBABILITY | any_of("score scores")
MAYBE_OUTPUT = any_of("p risk confidence model")
BOOKKEEPING = any_of(
    "split fold train test valid val validation correct id index "
    "error err gap delta diff difference residual loss mae std sd"
)
UNCERTAIN = NO_VALUE - {"none"} | {"u", "uncertain"}
SIDES = dict.fromkeys(["benign", "negative", "normal"], False)
SIDES |= dict.fromkeys(["malignant", "positive", "abnormal"], True)
FEW = MOST_NUMERIC_GROUPS
SAMPLE = 200


def said(column: InputColumn) -> set[str]:
    """The words of its name."""
    return set(words(column.name))


def topic(column: InputColumn) -> list[str]:
    """The words that say what a truth or an output is of: "effusion" in "score_effusion"."""
    return [word for word in words(column.name) if word not in OUTPUT | TRUTH | MAYBE_OUTPUT]


def side_of(text: str) -> bool | None:
    return SIDES.get(spelling(text), yes_or_no(text))


def sides_in(column: InputColumn, given: Mapping[str, bool] = SIDES) -> NDArray[np.float64]:
    """Per row 1, 0 or NaN."""
    sides = [given.get(spelling(text), side_of(text)) for text in column.texts]
    return np.array(sides, dtype=np.float64)[column.codes]


def values_of(column: InputColumn) -> set[str]:
    """Those that say something, however they are spelt."""
    return set(map(spelling, column.texts)) - UNCERTAIN


def is_yes_or_no(column: InputColumn) -> bool:
    """Whether it marks a finding, perhaps with blanks and -1 for uncertain."""
    sides = {side_of(v) for v in values_of(column) - {"-1"}} if len(column.texts) <= FEW else {None}
    return len(column.texts) > 1 and True in sides and None not in sides


def is_decision(column: InputColumn, *labels: InputColumn) -> bool:
    """Whether it says yes or no, in these words or in those of one of the labels."""
    values = set() if column.holds_lists or len(column.texts) > FEW else values_of(column)
    in_their_words = len(values) == 2 and any(values <= values_of(label) for label in labels)
    return in_their_words or (bool(values) and None not in map(side_of, values))


def two_sides(column: InputColumn) -> NDArray[np.float64]:
    """Per row 0 or 1, if two values fill the column but for blanks, abstentions or stray cells."""
    counts = np.where(column.texts == "", 0, column.counts)
    usual, sides = np.sort(np.argsort(counts)[-2:]), np.full(len(counts), np.nan)
    if len(usual) == 2 and counts[usual].all() and counts[usual].sum() > 0.8 * len(column.codes):
        sides[usual] = 0, 1
    return sides[column.codes]


def is_score(output: Sequence[InputColumn]) -> bool:
    """Whether these outputs could be of one finding."""
    if output[0].holds_lists:
        return width(output[0]) <= 2
    texts = output[0].texts.iloc[:SAMPLE]
    return not output[2:] and (len(texts) <= 3 or texts.str.contains(r"\d").mean() > 0.5)


def width(column: InputColumn) -> float:
    """The length of its lists of numbers."""
    try:
        return int(column.vectors.shape[1])
    except InputError:
        return np.inf


def has_numbers(column: InputColumn, share: float = 0.8) -> bool:
    try:
        return bool(np.isfinite(column.measurements).mean() >= share)
    except InputError:
        return False


def has_fractions(column: InputColumn) -> bool:
    return has_numbers(column, 0.1) and bool((finite(column) % 1).any())


def finite(column: InputColumn) -> NDArray[np.float64]:
    return column.measurements[np.isfinite(column.measurements)]


def is_share(column: InputColumn) -> bool:
    return has_fractions(column) and finite(column).min() >= 0 and finite(column).max() <= 1


def has_files(column: InputColumn) -> bool:
    cells = column.cells.iloc[:SAMPLE].astype(str).str.strip()
    return bool(cells.str.contains(FILE_NAME).mean() > 0.5)


def has_dates(column: InputColumn) -> bool:
    return bool(column.texts[:SAMPLE].str.match(r"\d{1,4}[-/.]\d\d?[-/.]\d").mean() > 0.5)


def has_prose(column: InputColumn) -> bool:
    is_named = re.search("(?i)text|note|report|impression|descr|summary", column.name)
    spaces = column.texts.iloc[:SAMPLE].str.count(" ").mean()
    is_varied = len(column.texts) > min(FEW, len(column.codes) // 2)
    return bool(spaces >= (2 if is_named else 8)) and is_varied


def is_known_group(column: InputColumn) -> bool:
    """A Fitzpatrick score and an estimated skin tone are groups; a predicted sex is not."""
    named = said(column)
    if named & OUTPUT - ({"score", "estimated"} if named & SKIN else set()):
        return False
    is_sex = len(column.texts) <= 4 and len(values_of(column) & SEXES) >= 2
    is_place = named & PLACE and (len(named) <= 2 or not column.is_numeric)  # not time_in_hospital
    return bool(named & GROUP or is_place or is_sex)


def is_output(column: InputColumn) -> bool:
    named = said(column)
    if named & OUTPUT:
        return "correct" not in named and (column.holds_lists or not is_known_group(column))
    return bool(named & MAYBE_OUTPUT) and not column.holds_lists and is_share(column)


def is_prediction(column: InputColumn) -> bool:
    """A predicted class or number, and not the probability of one."""
    named = said(column)
    return is_output(column) and bool(named & PREDICTION) and not named & PROBABILITY


def is_possible_label(column: InputColumn) -> bool:
    """Whether it could be the truth of a finding."""
    if is_output(column) or is_known_group(column) or said(column) & BOOKKEEPING:
        return False
    if said(column) & TRUTH and 2 <= len(column.texts) <= FEW:
        return len(values_of(column)) == 2 or not topic(column) or is_yes_or_no(column)
    return is_yes_or_no(column)


def tells(first: NDArray[np.integer], second: NDArray[np.integer]) -> float:
    """The share of errors in guessing `second` that `first` saves: Goodman and Kruskal's lambda."""
    first, second = joint_codes([first]), joint_codes([second])
    cells, best = joint_codes([first, second]), np.zeros(first.max() + 1, np.intp)
    np.maximum.at(best, first, np.bincount(cells)[cells])
    blind = np.bincount(second).max()
    return float((best.sum() - blind) / max(len(second) - blind, 1))


def auc(scores: NDArray[np.floating], sides: NDArray[np.floating]) -> float:
    both = np.isfinite(scores) & np.isfinite(sides)
    return overall_auc(scores[both].astype(np.float64), sides[both] == 1)


def correlation(first: NDArray[np.floating], second: NDArray[np.floating]) -> float:
    both = np.isfinite(first) & np.isfinite(second)
    if not both.any() or not np.ptp(first[both]) or not np.ptp(second[both]):
        return 0.0
    with np.errstate(all="ignore"):
        return float(np.corrcoef(first[both], second[both])[0, 1])


def restates(column: InputColumn, numbers: NDArray[np.floating]) -> bool:
    """Whether it is these numbers in another unit, or cut into bands."""
    if has_numbers(column) and abs(correlation(column.measurements, numbers)) > 0.99:
        return True
    if len(column.texts) > len(numbers) / 5:  # each value would pass for a band
        return False
    spans = column.cells.to_frame("cells").assign(at=numbers).groupby(column.codes)["at"]
    low, high = np.sort(spans.min().dropna()), np.sort(spans.max().dropna())
    return len(low) > 1 and bool((low[1:] > high[:-1]).all())
