"""Pairs columns of true classes or grades with a model's outputs for them."""

import re
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fairtest.cli.init import guess
from fairtest.cli.init.families import Family, class_names, one_hot_families, output_families
from fairtest.cli.init.guess import Roles, any_of
from fairtest.cli.init.pair import Fit, Pair, Truth
from fairtest.data.classes import best_order, members_in
from fairtest.data.column import InputColumn
from fairtest.data.labels import MOST_CLASSES, from_one_hot
from fairtest.data.spelling import NO_VALUE, as_number, in_order, spelling

Codes = NDArray[np.intp]

LEAST_KAPPA = 0.1
GRADE_WORDS = any_of(
    "grade grading level stage severity kl birads rads isup gleason dr icdr retinopathy density"
)
STEPS = (
    any_of("no none normal healthy absent"),
    any_of("doubtful minimal"),
    any_of("mild low early"),
    any_of("moderate intermediate medium"),
    any_of("severe high advanced late"),
    any_of("proliferative proliferate pdr"),
)
NUMERALS = ("0", "i", "ii", "iii", "iv", "v", "vi")
LETTERS = ("a", "b", "c", "d", "e")
BAND = re.compile(r"(?i)(?:(<|under)|>=?|over|more than)? ?([\d.]*\d)(?: ?(?:-|to|,) ?[\d.]+|\+)?")
"""Such as 20-29, <20 or 70+."""
FEWEST_FAR_ERRORS = 10


@dataclass(frozen=True, eq=False)
class _Match:
    pair: Pair
    calls: Codes
    """Per row, the place of the predicted class among the truth's values."""
    is_guessed: bool
    """Whether only the rows say which output is which class."""


def class_pairs(roles: Roles) -> list[Pair]:
    """Each model's outputs once, with the truth that they are likeliest to be of."""
    truths = [_one_hot(family) for family in one_hot_families(roles)]
    truths += [Truth(from_one_hot([c])) for c in roles.lists if _is_one_hot_list(c)]
    truths += [Truth(column) for column in roles.candidates if _may_be_truth(column)]
    families = [
        family
        for family in output_families(roles, [truth.column for truth in truths])
        if not _is_one_hot_list(family.columns[0])
    ]
    options = [[_of_family(truth, family) for truth in truths] for family in families]
    options += [
        [_of_column(truth, column) for truth in truths]
        for column in roles.candidates
        if guess.is_named_as_prediction(column) and _has_classes(column, fewest=3)
    ]
    chosen: list[_Match] = []
    for matches in options:
        best = max(filter(None, matches), key=_rank, default=None)
        if best and not any(_repeats(best, other) for other in chosen):
            chosen.append(best)
    # What was not plainly meant for its truth must at least predict it.
    return _one_truth_a_column([m.pair for m in chosen if not m.pair.fit.fails or _is_meant(m)])


def chosen_truth(column: InputColumn, roles: Roles) -> Truth:
    """Classes, unless it has two or the table may hold one score for some of them."""
    has_score = roles.scores or any(map(guess.may_be_score, roles.rest))
    is_binary = has_score or not _has_classes(column, fewest=3)
    return Truth(column) if is_binary else as_classes(Truth(column))


def lone_truths(roles: Roles) -> list[Truth]:
    """The classes or grades of a table that has no outputs."""
    named = [
        column
        for column in roles.candidates
        if _is_named(column)
        and _has_classes(column, fewest=3)
        # Beside a finding, a level or a density rather describes the patient.
        and (guess.said(column) & guess.LABEL_WORDS or not roles.labels)
        and not guess.said(column) & {"type", "source", "method"}
    ]
    truths = [*map(_one_hot, one_hot_families(roles)), *map(Truth, named)]
    return [as_classes(truth) for truth in truths[:1]]


def as_classes(truth: Truth, classes: list[str] | None = None, *, near: bool = False) -> Truth:
    """With its kind and keys. `classes` are the model's, in its order."""
    found = _classes(truth.column)
    classes = classes or found
    known = set(map(spelling, classes))
    keys = {"exclude": [text for text in truth.column.texts if spelling(text) not in known]}
    steps = _steps(classes)
    in_words = np.isnan([as_number(name) for name in classes]).any()
    in_letters = all(len(name) == 1 for name in classes)
    is_scale = bool(steps) and (
        in_words > in_letters or near or bool(GRADE_WORDS & guess.said(truth.column))
    )
    if is_scale and steps != sorted(steps):
        classes = [name for _, name in sorted(zip(steps, classes, strict=True))]
    if classes != found or (is_scale and in_words):
        keys = {"classes": classes} | keys
    keys = {key: values for key, values in keys.items() if values}
    return replace(truth, kind="grades" if is_scale else "classes", keys=keys)


def _one_hot(family: tuple[InputColumn, ...]) -> Truth:
    return Truth(from_one_hot(family), one_hot=family)


def _is_one_hot_list(column: InputColumn) -> bool:
    return _is_named(column) and column.holds_one_hot_lists


def _classes(column: InputColumn) -> list[str]:
    # "None" is a grade, where a blank is not.
    absent = (NO_VALUE | guess.UNCERTAIN) - {"none"}
    return in_order(text for text in column.texts if spelling(text) not in absent)


def _has_classes(column: InputColumn, fewest: int) -> bool:
    if len(column.texts) > min(MOST_CLASSES, len(column.codes) // 2) or guess.may_be_score(column):
        return False
    return len(_classes(column)) >= fewest


def _may_be_truth(column: InputColumn) -> bool:
    if guess.is_named_as_prediction(column) or guess.BOOKKEEPING_WORDS & guess.said(column):
        return _is_named(column) and _has_classes(column, fewest=2)
    return _has_classes(column, fewest=2)


def _is_named(column: InputColumn) -> bool:
    said = guess.said(column)
    is_label = said & (guess.LABEL_WORDS | GRADE_WORDS) and not guess.is_named_as_group(column)
    return bool(is_label) and not guess.is_named_as_prediction(column)


def _of_family(truth: Truth, family: Family) -> _Match | None:
    found, names = _classes(truth.column), family.names
    width = family.probabilities.shape[1]
    if len(found) > width or (len(found) == 2 and guess.is_decision(truth.column)):
        return None
    places = members_in(names, found)
    if sorted(place for place in places if place is not None) == list(range(len(found))):
        if len(found) < width and not _covers_all_classes(family):
            return None
        own = zip(places, class_names(names), strict=True)
        classes = [name if place is None else found[place] for place, name in own]
        is_sorted = len(found) == width  # names match in any order
        listed = found if is_sorted else in_order(classes)
        return _match(truth, family.columns, classes, family.probabilities.argmax(axis=1), listed)
    if width == 2 or (not family.is_plain and len(found) < width):
        return None
    own_names = class_names(names)
    numbers = [as_number(name) for name in own_names]
    if np.isnan(numbers).any():
        if not _covers_all_classes(family):
            return None
        return _by_rows(truth, family.columns, family.probabilities, own_names)
    ordered = family.probabilities[:, np.argsort(numbers)] if names else family.probabilities
    for first in (0, 1):
        classes = [str(number) for number in range(first, first + width)]
        if set(found) <= set(classes) and (family.is_plain or classes == found):
            return _match(truth, family.columns, classes, ordered.argmax(axis=1), classes)
    return _by_rows(truth, family.columns, ordered, None)


def _covers_all_classes(family: Family) -> bool:
    """Whether it is a softmax or its logits, and not scores of findings that occur together."""
    return family.is_plain and bool(np.isclose(np.median(family.probabilities.sum(1)), 1, 0.03))


def _of_column(truth: Truth, column: InputColumn) -> _Match | None:
    found, said = _classes(truth.column), _classes(column)
    if len(found) < 3 or column is truth.column:
        return None
    classes = in_order([*found, *said])
    places = _places(column, said)
    if 2 * (len(classes) - len(found)) <= len(said) and len(classes) <= MOST_CLASSES:
        match = _match(truth, (column,), said, places, classes, decided=True)
        if len(said) != len(found) or len(classes) == len(found):
            return match
        # As many classes, but not the same: 0 to 3 for 1 to 4, or "70+" for "more than 70".
        chosen = (places[:, None] == np.arange(len(found))).astype(np.float32)
        renamed = _by_rows(truth, (column,), chosen, said, decided=True)
        return renamed if renamed and renamed.pair.fit.value > match.pair.fit.value else match
    if set(said) <= set(map(str, range(len(found)))):
        chosen = column.numbers[:, None] == np.arange(len(found))
        return _by_rows(truth, (column,), chosen.astype(np.float32), None, decided=True)
    if len(said) == len(found) and np.isnan(as_number(said[0])):
        chosen = places[:, None] == np.arange(len(found))
        return _by_rows(truth, (column,), chosen.astype(np.float32), said, decided=True)
    return None


def _by_rows(
    truth: Truth,
    outputs: tuple[InputColumn, ...],
    probabilities: NDArray[np.floating],
    names: list[str] | None,
    *,
    decided: bool = False,
) -> _Match | None:
    """The outputs call the classes otherwise, so each is taken for the class that it predicts."""
    found = _classes(truth.column)
    if len(found) != probabilities.shape[1]:
        return None
    if not names:  # a scale's own order is likelier than the alphabet's
        found = as_classes(truth).keys.get("classes", found)
    classes = [found[place] for place in best_order(probabilities, _places(truth.column, found))]
    match = _match(truth, outputs, classes, probabilities.argmax(axis=1), classes, decided=decided)
    drafted = match.pair.truth
    listed = drafted.keys.get("classes", classes)
    if names:
        choices = [names[classes.index(name)] for name in listed]
        drafted = replace(drafted, keys=drafted.keys | {"classes": listed, "choices": choices})
    elif listed != classes:  # `classes` cannot be in the order of both the grades and the outputs
        drafted = replace(drafted, kind="classes", keys=drafted.keys | {"classes": classes})
    else:
        drafted = replace(drafted, keys=drafted.keys | {"classes": classes})
    return _Match(replace(match.pair, truth=drafted), match.calls, is_guessed=True)


def _match(
    truth: Truth,
    outputs: tuple[InputColumn, ...],
    named: list[str],
    calls: Codes,
    classes: list[str],
    *,
    decided: bool = False,
) -> _Match:
    """`calls` are places in `named`, which are among the label's `classes`."""
    spelt = list(map(spelling, classes))
    calls = np.array([*(spelt.index(spelling(name)) for name in named), -1])[calls]
    true = _places(truth.column, classes)
    both = (true >= 0) & (calls >= 0)
    counts = np.zeros((len(classes), len(classes)))
    np.add.at(counts, (true[both], calls[both]), 1)
    if len(classes) > 2:
        truth = as_classes(truth, classes, near=_errs_by_one_step(counts))
    fit = Fit("kappa", _kappa(counts), LEAST_KAPPA)
    in_truth = _places_of(classes, _classes(truth.column))[calls]
    return _Match(Pair(truth, outputs, fit, decided), in_truth, is_guessed=False)


def _places(column: InputColumn, classes: list[str]) -> Codes:
    return _places_of(column.texts.tolist(), classes)[column.codes]


def _places_of(names: list[str], classes: list[str]) -> Codes:
    """With a last entry for the code -1."""
    places = {spelling(name): place for place, name in enumerate(classes)}
    return np.array([*(places.get(spelling(name), -1) for name in names), -1])


def _kappa(counts: NDArray[np.float64]) -> float:
    shares = counts / max(counts.sum(), 1)
    chance = shares.sum(axis=0) @ shares.sum(axis=1)
    return float((shares.trace() - chance) / (1 - chance)) if chance < 1 else 0.0


def _errs_by_one_step(counts: NDArray[np.float64]) -> bool:
    """Whether errors fall on neighbours, as those between grades do."""
    steps = np.abs(np.subtract.outer(*[np.arange(len(counts))] * 2))
    by_chance = np.outer(counts.sum(axis=1), counts.sum(axis=0))
    far = counts[steps > 0].sum() * by_chance[steps > 1].sum() / max(by_chance[steps > 0].sum(), 1)
    return bool(far >= FEWEST_FAR_ERRORS and counts[steps > 1].sum() < far / 2)


def _steps(classes: list[str]) -> list[float]:
    """Each class's place on a scale; none if their names show no order."""

    def step(name: str) -> float:
        said = [word for word in guess.words(name) if word not in GRADE_WORDS]
        steps = [place for place, words in enumerate(STEPS) if words & set(said)]
        if band := BAND.fullmatch(name.strip("([])")):
            return as_number(band[2]) + (-0.5 if band[1] else 0.5)
        if steps or len(said) != 1:
            return steps[0] if steps else np.nan
        scale = next((scale for scale in (NUMERALS, LETTERS) if said[0] in scale), None)
        return scale.index(said[0]) if scale else as_number(said[0])

    steps = [step(name) if np.isnan(as_number(name)) else as_number(name) for name in classes]
    return steps if np.isfinite(steps).all() and len(set(steps)) == len(steps) else []


def _is_meant(match: _Match) -> bool:
    pair = match.pair
    about = set(guess.topic(pair.truth.column.name))
    named = _is_named(pair.truth.column) or bool(pair.truth.one_hot)
    spelt_out = bool(about) and about <= guess.said(pair.outputs[0])
    same_words = not match.is_guessed and np.isnan(as_number(_classes(pair.truth.column)[0]))
    return named or spelt_out or bool(same_words)


def _rank(match: _Match) -> tuple[bool, bool, bool, bool, float]:
    pair = match.pair
    # A column that never differs from the outputs was made from them.
    is_echo = pair.fit.value > 0.999 and not _is_named(pair.truth.column)
    return not is_echo, not pair.fit.fails, _is_meant(match), not match.is_guessed, pair.fit.value


def _repeats(match: _Match, other: _Match) -> bool:
    """Whether both are one model's: its probabilities, its logits or its predicted class."""
    if set(match.pair.outputs) & set(other.pair.outputs):
        return not other.pair.fit.fails or match.pair.fit.fails
    same_truth = match.pair.truth.column is other.pair.truth.column
    return same_truth and bool((match.calls == other.calls).mean() > 0.98)


def _one_truth_a_column(pairs: list[Pair]) -> list[Pair]:
    first: dict[InputColumn, Truth] = {}
    return [replace(p, truth=first.setdefault(p.truth.column, p.truth)) for p in pairs]
