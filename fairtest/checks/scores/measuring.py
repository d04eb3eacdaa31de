"""From a model's outputs to one metric in each group, whatever the kind of label."""

from collections.abc import Callable, Sequence

from fairtest.checks.examination import Examination
from fairtest.checks.scores.binary import measure_binary
from fairtest.checks.scores.group_values import GroupValues
from fairtest.checks.scores.operating_point import aimed_at
from fairtest.checks.scores.performance import Performance, Sitting
from fairtest.checks.scores.reading import Reading
from fairtest.errors import InputError, NotApplicableError
from fairtest.metrics import Metric
from fairtest.registry import LabelKind

MEASURES: dict[LabelKind | None, Callable[[Sitting, Metric], Performance]] = {
    "binary": measure_binary,
}
"""By the kind of label; under None, for no label."""


def refuse_wrong_label(exam: Examination, metric: Metric) -> None:
    """Call it before the model is asked, which may cost money."""
    kind = _label_kind(exam)
    if kind is None and (metric.label_kinds or None not in MEASURES):
        raise InputError(f'{metric.title} needs a label. Write label="NAME".')
    if kind not in MEASURES or kind not in (metric.label_kinds or [None]):
        raise NotApplicableError(f"{metric.title} is not defined for a label of the kind {kind}")


def measure(
    exam: Examination,
    metric: Metric,
    reading: Reading,
    *,
    target_fpr: float | None = None,
    target_tpr: float | None = None,
    paired: Sequence[Reading] = (),
) -> GroupValues:
    assert exam.by is not None
    dataset = exam.dataset
    config = aimed_at(dataset.config.performance, target_fpr, target_tpr)
    sitting = Sitting(exam, reading, dataset.attribute(exam.by), config, paired)
    return measure_sitting(sitting, metric)


def measure_sitting(sitting: Sitting, metric: Metric) -> GroupValues:
    return GroupValues(MEASURES[_label_kind(sitting.exam)](sitting, metric), metric)


def _label_kind(exam: Examination) -> LabelKind | None:
    return None if exam.label is None else exam.dataset.label(exam.label).kind
