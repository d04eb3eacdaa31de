"""From a model's outputs to one metric in each group, whatever the kind of label."""

from collections.abc import Callable, Sequence

from fairtest.checks.context import CheckContext
from fairtest.checks.scores.binary import measure_binary
from fairtest.checks.scores.classes import against_the_rest, is_by_class, measure_classes
from fairtest.checks.scores.group_values import GroupValues
from fairtest.checks.scores.numbers import measure_numbers
from fairtest.checks.scores.operating_point import aimed_at
from fairtest.checks.scores.performance import Performance, Sitting
from fairtest.checks.scores.reading import Reading
from fairtest.checks.scores.unlabelled import measure_unlabelled
from fairtest.core.check import LabelKind
from fairtest.core.errors import InputError, NotApplicableError
from fairtest.core.metrics import Metric

MEASURES: dict[LabelKind | None, Callable[[Sitting, Metric], Performance]] = {
    "binary": measure_binary,
    "classes": measure_classes,
    "grades": measure_classes,
    "number": measure_numbers,
    None: measure_unlabelled,
}
"""By the kind of label; under None, for no label."""


def refuse_wrong_label(context: CheckContext, metric: Metric) -> None:
    """Call it before the model is asked, which may cost money."""
    kind = _label_kind(context)
    if kind is None and metric.needs_label:
        raise InputError(f'{metric.title} needs a label. Write label="NAME".')
    if kind and not metric.label_kinds:
        raise InputError(f"{metric.title} takes no label. Leave out `label`.")
    if kind and kind not in metric.label_kinds:
        raise NotApplicableError(f"it is not defined for a label of the kind {kind}")


def measure(
    context: CheckContext,
    metric: Metric,
    reading: Reading,
    *,
    target_fpr: float | None = None,
    target_tpr: float | None = None,
    paired: Sequence[Reading] = (),
) -> list[GroupValues]:
    """One, unless a binary metric takes each of several classes against the rest."""
    assert context.by is not None
    dataset = context.dataset
    config = aimed_at(dataset.config.performance, target_fpr, target_tpr)
    sitting = Sitting(context, reading, dataset.attribute(context.by), config, paired)
    if _label_kind(context) in ("classes", "grades") and is_by_class(metric):
        return [GroupValues(each, metric) for each in against_the_rest(sitting, metric)]
    return [measure_sitting(sitting, metric)]


def measure_sitting(sitting: Sitting, metric: Metric) -> GroupValues:
    return GroupValues(MEASURES[_label_kind(sitting.context)](sitting, metric), metric)


def _label_kind(context: CheckContext) -> LabelKind | None:
    return None if context.label is None else context.dataset.label(context.label).kind
