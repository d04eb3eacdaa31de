"""Pairs true classes or grades with a model's outputs: a class a row, or a number a class."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fairtest.cli.init import columns as col
from fairtest.cli.init.columns import any_of, said
from fairtest.cli.init.pair import Columns, Pair, Truth
from fairtest.data.classes import best_order, members_in, own_words
from fairtest.data.column import InputColumn
from fairtest.data.labels import MOST_CLASSES, from_one_hot
from fairtest.data.predictions import as_probabilities
from fairtest.data.spelling import as_number, in_order, spelling, words

Matrix = NDArray[np.floating]

LEAST_KAPPA = 0.1
ROUNDING = 0.03
FEWEST_FAR_ERRORS = 10
GRADE = any_of("grade grading level stage severity kl birads rads isup gleason dr density")
SCALES = (
    "no|none|normal|healthy|absent doubtful|minimal mild|low|early moderate|intermediate|medium "
    "severe|high|advanced|late proliferative|proliferate|pdr",
    "0 i ii iii iv v vi",
    "a b c d e",
)
BAND = re.compile(r"(?i)(?:(<|under)|>=?|over|more than)? ?([\d.]*\d)(?: ?(?:-|to|,) ?[\d.]+|\+)?")
"""Such as 20-29, <20 or 70+."""


def class_pairs(truths: list[Truth], output: Columns) -> list[Pair]:
    """The outputs with each truth whose classes they could be of."""
    decided = not (output[1:] or output[0].holds_lists)
    if decided and not col.is_prediction(output[0]):
        return []
    names, matrix = _read(output)
    found = (_pair(t, output, names, matrix) for t in truths if 2 < len(names) <= MOST_CLASSES)
    return [replace(pair, decided=decided) for pair in found if pair]


def is_measurement(pair: Pair) -> bool:
    """Whether whole numbers that were paired as many classes are rather ages or the like."""
    truth, output = pair.truth.column, pair.outputs[0]
    if len(truth.texts) <= col.FEW or not truth.is_numeric:
        return False
    wrong = np.where(truth.numbers == output.numbers, np.nan, truth.numbers)
    is_near = col.correlation(wrong, output.numbers) > 0.5
    return bool(said(truth) & col.AGE) or (is_near and not said(truth) & GRADE)


def true_classes(free: list[InputColumn], lists: list[InputColumn]) -> list[Truth]:
    """Those in a column for each class first."""
    flags = [
        c for c in free if len(c.texts) <= 2 and col.is_decision(c) and np.isfinite(c.scores).all()
    ]
    flags = [c for c in flags if not (col.is_output(c) or col.is_known_group(c))]
    truths = [
        Truth(from_one_hot(family), one_hot=family)
        for family in _summing_to(1, flags)
        if sum(len(column.texts) == 2 for column in family) > 2
        and (np.sum([column.scores for column in family], axis=0) == 1).all()
    ]
    one_hot_lists = [c for c in lists if c.holds_one_hot_lists and not col.is_output(c)]
    truths += [Truth(from_one_hot([column])) for column in one_hot_lists]
    plain = [c for c in free if not col.is_output(c) and not said(c) & col.BOOKKEEPING - {"id"}]
    return truths + [Truth(c) for c in plain if classes_of(c)[1:] and not col.is_yes_or_no(c)]


def softmax_in(free: list[InputColumn]) -> Columns:
    """The first probabilities of three or more classes."""
    shares = [column for column in free if col.is_share(column)]
    return next((each for each in _summing_to(1, shares) if _is_for_classes(each)), ())


def classes_of(column: InputColumn) -> list[str]:
    """Its values in order; none if they are too many to be classes."""
    if len(column.texts) > min(MOST_CLASSES, len(column.codes) // 2) or col.has_fractions(column):
        return []
    return in_order(text for text in column.texts if spelling(text) not in col.UNCERTAIN)


def as_classes(truth: Truth, classes: list[str] | None = None, *, near: bool = False) -> Truth:
    """With its kind and keys. `near` says that a model's errors fall on neighbours."""
    found = classes_of(truth.column)
    classes = classes or found
    steps = [_step(name) for name in classes]
    in_words = any(np.isnan(as_number(name)) for name in classes)
    spells_order = in_words and any(len(name) > 1 for name in classes)
    is_scale = np.isfinite(steps).all() and len(set(steps)) == len(steps)
    if is_scale := bool(is_scale and (spells_order or near or GRADE & said(truth.column))):
        classes = [name for _, name in sorted(zip(steps, classes, strict=True))]
    keys = {"classes": classes} if classes != found or (is_scale and in_words) else {}
    if unknown := [text for text in truth.column.texts if spelling(text) in col.UNCERTAIN]:
        keys["exclude"] = unknown
    return replace(truth, kind="grades" if is_scale else "classes", keys=keys)


def families(
    free: list[InputColumn], lists: list[InputColumn], truths: list[Truth]
) -> list[Columns]:
    """Lists, and columns that sum to one, are named alike, or are named after classes."""
    numbers = [c for c in free if col.has_numbers(c) and col.has_fractions(c)]
    # A column of zeros is a class that is never predicted, if it is named as the others are.
    starts = {words(c.name)[0] for c in numbers if words(c.name)[1:]}
    zeros = [c for c in free if list(c.texts) in (["0"], ["0.0"]) and starts & said(c)]
    numbers = [column for column in free if column in numbers or column in zeros]
    alike: defaultdict[tuple[int, str], list[InputColumn]] = defaultdict(list)
    for column in numbers:
        named = words(column.name)
        for cut in range(1, len(named)):
            alike[0, " ".join(named[:cut])].append(column)
            alike[-1, " ".join(named[cut:])].append(column)
    found = [*_summing_to(1, numbers), *_summing_to(100, numbers), *map(tuple, alike.values())]
    for classes in (col.values_of(truth.column) for truth in truths):
        found.append(tuple(column for column in numbers if spelling(column.name) in classes))
    lists = [c for c in lists if 2 < col.width(c) <= MOST_CLASSES]
    in_cells = [(c,) for c in lists if col.is_output(c) or not c.holds_one_hot_lists]
    return in_cells + [family for family in dict.fromkeys(found) if _is_for_classes(family)]


def _is_for_classes(family: Columns) -> bool:
    """The probabilities of the three likeliest classes are not those of three classes."""
    rising = (a.numbers < b.numbers for a, b in pairwise(family))
    return 2 < len(family) <= MOST_CLASSES and any(rows.any() for rows in rising)


def _summing_to(total: int, columns: list[InputColumn]) -> Iterator[Columns]:
    """Runs of neighbouring columns."""
    samples = [column.scores[:: len(column.cells) // col.SAMPLE + 1] / total for column in columns]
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


def _read(output: Columns) -> tuple[list[str], Matrix]:
    """The model's names for its classes, and each row's probability of each."""
    if output[1:]:
        names = [" ".join(own) for own in own_words([column.name for column in output])]
        matrix: Matrix = np.column_stack([column.numbers for column in output])
    elif output[0].holds_lists:
        matrix = output[0].vectors
        names = list(map(str, range(matrix.shape[1])))
    else:
        names = classes_of(output[0])
        return names, (_places(output[0], names)[:, None] == np.arange(len(names))).astype("f4")
    with np.errstate(all="ignore"):
        return names, np.nan_to_num(as_probabilities(matrix))


def _pair(truth: Truth, output: Columns, names: list[str], matrix: Matrix) -> Pair | None:
    """By the classes' names, unless the rows show another match: 0 to 3 for 1 to 4."""
    found, decided = classes_of(truth.column), not (output[1:] or output[0].holds_lists)
    if output[1:]:
        places = members_in([column.name for column in output], found)
        named = [name if at is None else found[at] for name, at in zip(names, places, strict=True)]
    else:
        spelt = {spelling(name): name for name in found}
        named = [spelt.get(spelling(name), name) for name in names]
    extra = len(set(named) - set(found))
    # Scores of findings that occur together do not sum to one.
    is_whole = set(found) <= set(named) and (not extra or np.median(matrix.sum(1)) > 1 - ROUNDING)
    options = []
    if 2 * extra <= len(names) if decided else is_whole and len(set(named)) == len(named):
        options.append(_fitted(truth, output, named, matrix, in_order([*found, *named])))
    if len(names) == len(found) and (extra or not options):
        found = as_classes(truth).keys.get("classes", found)  # a scale's own order is likeliest
        order = [found[at] for at in best_order(matrix, _places(truth.column, found))]
        pair = _fitted(truth, output, order, matrix, found)
        listed = pair.truth.keys.get("classes", found)
        if names != list(map(str, range(len(names)))) or (decided and names[0].isdigit()):
            pair.truth.keys |= {
                "classes": listed,
                "choices": [names[order.index(c)] for c in listed],
            }
        else:  # `classes` cannot follow both the grades and the outputs
            pair.truth.kind = pair.truth.kind if listed == order else "classes"
            pair.truth.keys["classes"] = order
        options.append(replace(pair, is_guessed=True))
    return max(options, key=lambda pair: pair.fit, default=None)


def _fitted(
    truth: Truth, output: Columns, named: list[str], matrix: Matrix, classes: list[str]
) -> Pair:
    """`named` is the class of each column of `matrix`."""
    called = np.array([classes.index(name) for name in named])[matrix.argmax(axis=1)]
    true = _places(truth.column, classes)
    both = (true >= 0) & matrix.any(axis=1)
    counts = np.zeros((len(classes), len(classes)))
    np.add.at(counts, (true[both], called[both]), 1)
    by_chance = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(counts.sum(), 1)
    steps = np.abs(np.subtract.outer(*[np.arange(len(counts))] * 2))
    errors, chance_errors = counts[steps > 0].sum(), max(by_chance[steps > 0].sum(), 1e-9)
    far = errors * by_chance[steps > 1].sum() / chance_errors
    near = far >= FEWEST_FAR_ERRORS and counts[steps > 1].sum() < far / 2
    kappa = float(1 - errors / chance_errors)
    drafted = as_classes(truth, classes, near=near)
    return Pair(
        drafted, output, called.astype(np.float64), "kappa", kappa, LEAST_KAPPA, LEAST_KAPPA
    )


def _places(column: InputColumn, classes: list[str]) -> NDArray[np.intp]:
    places = {spelling(name): place for place, name in enumerate(classes)}
    return np.array([places.get(spelling(text), -1) for text in column.texts])[column.codes]


def _step(name: str) -> float:
    """A class's place on a scale, or NaN if its name shows none."""
    if band := BAND.fullmatch(name.strip("([])")):
        return as_number(band[2]) - bool(band[1])
    own = [word for word in words(name) if word not in GRADE]
    for scale in SCALES if len(own) == 1 else SCALES[:1]:
        for place, step in enumerate(scale.split()):
            if set(step.split("|")) & set(own):
                return place
    return as_number(own[0] if len(own) == 1 and name[0] != "-" else name)
