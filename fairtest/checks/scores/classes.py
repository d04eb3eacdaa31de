"""A metric in each group, for classes or grades: of all together, or of each against the rest."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.scores import usable
from fairtest.checks.scores.details import Details, overall_value
from fairtest.checks.scores.group_values import GroupValues
from fairtest.checks.scores.left_out import left_out
from fairtest.checks.scores.predictions import Predictions
from fairtest.core.charts import confusion_table
from fairtest.core.errors import NotApplicableError
from fairtest.core.metrics import METRICS, Metric
from fairtest.core.metrics.binary import ACCURACY, FPR, PPV, TPR
from fairtest.core.notes import AbsentClasses, Note
from fairtest.data import Attribute, Label
from fairtest.stats.resampling import Indices
from fairtest.stats.score_classes import ClassTallies


def measure_classes(
    predictions: Predictions, attribute: Attribute, metric: Metric
) -> list[GroupValues]:
    label, given = predictions.label, predictions.scores.probabilities
    assert label
    ranks = metric.output == "probabilities" or (
        metric.output == "scores" and metric.traits.one_vs_rest
    )
    if ranks and given is None:
        raise NotApplicableError("the model names a class, and gives no probabilities")
    tallies = predictions.remember(
        ("classes", attribute), lambda: _tally(predictions, attribute), np.asarray(given, float)
    )
    overall = tallies.confusion.sum(axis=0)
    accuracy = overall.trace() / max(overall.sum(), 1)
    missing = left_out(predictions, attribute, label.codes)

    def if_answered(*fillings: Indices | int) -> list[ClassTallies]:
        filled = fillings if missing.doubtful.any() else ()
        return [_tally(predictions, attribute, np.where(missing.doubtful, f, -1)) for f in filled]

    counts = dict(zip(attribute.groups, tallies.confusion, strict=True))
    details = Details(
        facts={"overall_accuracy": accuracy},
        overall=[overall_value(ACCURACY.name, accuracy)],
        tables=[confusion_table(label.classes, counts, attribute.name)],
        remarks=_lacking(label, tallies, attribute.groups),
        unmeasured=usable.of_classes(overall, label, predictions.are_answers),
    )
    needs_each = not metric.needs or "positive" in metric.needs
    absent = [name for place, name in enumerate(tallies.names) if place not in tallies.present]
    whole = GroupValues(
        metric=metric,
        attribute=attribute,
        tallies=tallies,
        is_blind=bool(np.count_nonzero(overall.sum(axis=0)) < 2),
        absent=absent if needs_each else (),
        details=missing.details + details,
    )
    # The missing answers could be all right, all as wrong as can be, or all at either end.
    true, last = label.codes, len(label.classes) - 1
    if not metric.traits.one_vs_rest:
        shown = [
            each
            for each in METRICS.values()
            if each.built_in and label.kind in each.label_kinds
            if not (each.traits.one_vs_rest or each.counts_answers)
        ]
        filled = if_answered(true, np.where(true > last / 2, 0, last), 0, last)
        return [replace(whole, shown=shown, if_answered=filled)]

    def against_the_rest(own: int) -> GroupValues:
        other = 0 if own else last
        filled = if_answered(true, np.where(true == own, other, own), own, other)
        return replace(
            whole,
            tallies=tallies.against_rest(own),
            if_answered=[each.against_rest(own) for each in filled],
            shown=(TPR, FPR, PPV),
            of_class=tallies.names[own],
            families=len(tallies.present),
        )

    return [against_the_rest(place) for place in tallies.present]


def _tally(
    predictions: Predictions, attribute: Attribute, filled: Indices | None = None
) -> ClassTallies:
    """`filled` takes the place of missing answers, where it is not -1."""
    label, scores = predictions.label, predictions.scores
    assert label
    predicted = np.where(predictions.answered, scores.values, -1 if filled is None else filled)
    predicted = predicted.astype(np.intp)
    used = label.known & (predicted >= 0)
    numbers = label.class_numbers
    numbers = numbers if (numbers % 1).any() else numbers.astype(np.intp)
    truth, output = numbers[label.codes], numbers[predicted]
    cases = predictions.cases(attribute, truth, output, used, resampled=filled is None)
    names = tuple(f"{_noun(label)} {name}" for name in label.classes)
    probabilities = None if scores.probabilities is None else scores.probabilities[used]
    # The classes that some row has, whether or not the model was asked about it.
    present = np.unique(label.codes[label.known]).tolist() or [0]
    return ClassTallies(cases, label.codes[used], predicted[used], names, present, probabilities)


def _lacking(label: Label, tallies: ClassTallies, groups: Sequence[str]) -> list[Note]:
    classes, held = np.array(label.classes), tallies.confusion.sum(axis=2) > 0
    anywhere, named = held.any(axis=0), tallies.confusion.any(axis=(0, 1))
    has: dict[str | None, NDArray[np.bool_]] = {
        group: own for group, own in zip(groups, held, strict=True) if own.any()
    }
    has |= {None: np.asarray(named)} if named.sum() > 1 else {}
    return [
        AbsentClasses(label.name, _noun(label), classes[anywhere & ~own].tolist(), group)
        for group, own in has.items()
        if (anywhere & ~own).any()
    ]


def _noun(label: Label) -> Literal["class", "grade"]:
    return "grade" if label.kind == "grades" else "class"
