"""From a model's predictions to one metric in each group, whatever the kind of label."""

from collections.abc import Callable
from dataclasses import replace

from fairtest.checks.scores.answer_rate import measure_answers
from fairtest.checks.scores.binary import measure_binary
from fairtest.checks.scores.classes import measure_classes
from fairtest.checks.scores.details import Details
from fairtest.checks.scores.group_values import GroupValues
from fairtest.checks.scores.numbers import measure_numbers
from fairtest.checks.scores.predictions import Predictions
from fairtest.checks.scores.unlabelled import measure_unlabelled
from fairtest.core.check import LabelKind
from fairtest.core.metrics import Metric
from fairtest.data import Attribute

MEASURES: dict[LabelKind | None, Callable[[Predictions, Attribute, Metric], list[GroupValues]]] = {
    "binary": measure_binary,
    "classes": measure_classes,
    "grades": measure_classes,
    "number": measure_numbers,
    None: measure_unlabelled,
}
"""By the kind of label; under None, for no label."""


def measure(predictions: Predictions, attribute: Attribute, metric: Metric) -> list[GroupValues]:
    """One, unless a binary metric takes each of several classes against the rest."""
    statistics, label = predictions.dataset.config.statistics, predictions.label
    settings = Details(
        settings={
            "seed": statistics.seed,
            "resamples": statistics.resamples,
            "min_patients": statistics.min_patients,
        }
    )
    of_kind = measure_answers if metric.counts_answers else MEASURES[label.kind if label else None]
    return [
        replace(
            values,
            min_patients=statistics.min_patients,
            widening=predictions.widening,
            details=settings + predictions.details + values.details,
        )
        for values in of_kind(predictions, attribute, metric)
    ]
