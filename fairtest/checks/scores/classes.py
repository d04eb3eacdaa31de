"""The performance of a model on classes or grades: on all together, or on one against the rest."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.scores.performance import Performance, Sitting
from fairtest.checks.scores.unanswered import doubtful_rows
from fairtest.core.charts import confusion_table
from fairtest.core.errors import NotApplicableError
from fairtest.core.metrics import Metric
from fairtest.core.metrics.binary import ACCURACY, FPR, PPV, TPR
from fairtest.core.metrics.classes import BALANCED_ACCURACY, KAPPA
from fairtest.core.metrics.numbers import MAE, MEAN_ERROR
from fairtest.core.phrases import listed, quoted
from fairtest.data import Label
from fairtest.stats.resampling import Indices
from fairtest.stats.score_classes import ClassTallies, agreement

CHANCE_UNDER_KAPPA = 0.1
OF_ALL_CLASSES = (ACCURACY, BALANCED_ACCURACY, KAPPA, MAE, MEAN_ERROR)


def measure_classes(sitting: Sitting, metric: Metric) -> Performance:
    if sitting.of_class is not None:
        return _against_the_rest(_of_all(sitting, metric), sitting.of_class)
    if is_by_class(metric):
        raise NotApplicableError(
            f"{metric.title} takes one class at a time. Make a binary label of one, or use accuracy"
        )
    return _of_all(sitting, metric)


def is_by_class(metric: Metric) -> bool:
    """Whether it is one of the binary metrics."""
    return bool(metric.built_in) and metric not in OF_ALL_CLASSES


def against_the_rest(sitting: Sitting, metric: Metric) -> list[Performance]:
    whole = _of_all(sitting, metric)
    return [_against_the_rest(whole, place) for place in _present(sitting.label)]


def _against_the_rest(whole: Performance, place: int) -> Performance:
    tallies, sitting = cast(ClassTallies, whole.tallies), replace(whole.sitting, of_class=place)
    filled = []
    if whole.if_answered:
        filled = _if_answered(sitting, doubtful_rows(sitting, sitting.label.codes)[0])
    return replace(
        whole,
        sitting=sitting,
        tallies=tallies.against_rest(place),
        if_answered=[each.against_rest(place) for each in filled],
        shown=(TPR, FPR, PPV),
        of_class=tallies.names[place],
        families=len(tallies.present),
    )


def _present(label: Label) -> list[int]:
    """The classes that some row has, whether or not the model was asked about it."""
    return np.unique(label.codes[label.known]).tolist() or [0]


def _of_all(sitting: Sitting, metric: Metric) -> Performance:
    reading, label = sitting.reading, sitting.label
    ranks = metric.output == "probabilities" or (metric.output == "scores" and is_by_class(metric))
    if ranks and reading.scores.probabilities is None:
        raise NotApplicableError("the model names a class, and gives no probabilities")
    probabilities, groups = (
        np.asarray(reading.scores.probabilities, float),
        sitting.attribute.groups,
    )
    tallies = sitting.remember("classes", lambda: _tally(sitting), probabilities)
    overall = tallies.confusion.sum(axis=0)
    is_constant = bool(np.count_nonzero(overall.sum(axis=0)) < 2)
    doubtful, remarks = doubtful_rows(sitting, label.codes)
    counts = dict(zip(groups, tallies.confusion, strict=True))
    return Performance(
        sitting=sitting,
        tallies=tallies,
        if_answered=_if_answered(sitting, doubtful),
        is_blind=is_constant,
        shown=[each for each in OF_ALL_CLASSES if label.kind in each.label_kinds],
        facts={"overall_accuracy": overall.trace() / max(overall.sum(), 1)},
        tables=[confusion_table(label.classes, counts, sitting.attribute.name)],
        notes=sitting.left_out(label.known),
        remarks=remarks + _lacking(label, tallies, groups),
        unmeasured=_unusable(overall, label, sitting.context.model.gives_answers),
    )


def _tally(sitting: Sitting, filled: Indices | int = -1, count: int | None = None) -> ClassTallies:
    """`filled` stands in for missing answers, where it is not -1."""
    label, reading = sitting.label, sitting.reading
    predicted = np.where(reading.answered, reading.scores.values, filled).astype(np.intp)
    used = label.known & (predicted >= 0)
    numbers = label.class_numbers
    numbers = numbers if (numbers % 1).any() else numbers.astype(np.intp)
    cases = sitting.cases(numbers[label.codes], numbers[predicted], used)
    if count:
        cases = replace(cases, resamples=replace(cases.resamples, count=count))
    given = reading.scores.probabilities
    names = tuple(_named(label, [name]) for name in label.classes)
    probabilities = None if given is None else given[used]
    true, present = label.codes[used], _present(label)
    return ClassTallies(cases, true, predicted[used], names, present, probabilities)


def _if_answered(sitting: Sitting, doubtful: NDArray[np.bool_]) -> list[ClassTallies]:
    """With the missing answers all right, all as wrong as can be, and all at either end."""
    if not doubtful.any():
        return []
    true, last = sitting.label.codes, len(sitting.label.classes) - 1
    fillings: list[Indices | int]
    if (own := sitting.of_class) is None:
        fillings = [true, np.where(true > last / 2, 0, last), 0, last]
    else:
        other = 0 if own else last
        fillings = [true, np.where(true == own, other, own), own, other]
    # Only the sample's own figures are read.
    return [_tally(sitting, np.where(doubtful, each, -1), count=2) for each in fillings]


def _unusable(confusion: Indices, label: Label, are_answers: bool) -> list[str]:
    if not confusion.any():
        return ["No row has both a label and a prediction."]
    if np.count_nonzero(confusion.sum(axis=0)) < 2:
        return ["The model's output is constant: it is the same class for every row."]
    if np.count_nonzero(confusion.sum(axis=1)) < 2:
        return [f"Every row has the same value of {label.name}."]
    kappa = agreement(confusion, ordered=label.kind == "grades")
    # Predictions on the wrong rows show no gap, whatever the model.
    if kappa < CHANCE_UNDER_KAPPA and not are_answers:
        return [
            f"The predictions do no better than chance: their overall kappa is {kappa:z.2f}. "
            "Check that they are for this label, and in the order of its classes and of the rows."
        ]
    if not are_answers and (_is_one_lower(confusion) or _is_one_lower(confusion[::-1, ::-1])):
        return [
            f"The predictions are off by one for every class of {label.name}. Check whether one "
            "is numbered from 0 and the other from 1."
        ]
    return []


def _is_one_lower(confusion: Indices) -> bool:
    """Whether the last class is never predicted, and each is mostly taken for the one before."""
    held = np.flatnonzero(confusion[1:].any(axis=1))
    usual = confusion[1:].argmax(axis=1)[held]
    return len(held) > 1 and not confusion[:, -1].any() and bool((usual == held).all())


def _lacking(label: Label, tallies: ClassTallies, groups: Sequence[str]) -> list[str]:
    classes, held = np.array(label.classes), tallies.confusion.sum(axis=2) > 0
    anywhere, named = held.any(axis=0), tallies.confusion.any(axis=(0, 1))
    remarks = [
        f"{quoted(group)} has no row of {_named(label, classes[anywhere & ~own])} in {label.name}."
        for group, own in zip(groups, held, strict=True)
        if own.any() and (anywhere & ~own).any()
    ]
    if not anywhere.all():
        absent = _named(label, classes[~anywhere])
        remarks.append(f"No group has a row of {absent} in {label.name}, so it was not audited.")
    if (anywhere & ~named).any() and named.sum() > 1:
        missed = _named(label, classes[anywhere & ~named])
        remarks.append(f"The model never predicts {missed} of {label.name}, in any group.")
    return remarks


def _named(label: Label, classes: Sequence[str] | NDArray[np.str_]) -> str:
    return f"{'grade' if label.kind == 'grades' else 'class'} {listed(list(classes))}"
