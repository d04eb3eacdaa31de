"""A floor on performance: a model can be equally bad for everyone, and have no gap."""

from operator import neg

from fairtest.checks.examination import examine
from fairtest.checks.scores.group_values import METRICS, GroupValues
from fairtest.checks.scores.performance import measure_performance
from fairtest.config.section import override
from fairtest.loading import DatasetLike, ModelLike
from fairtest.result import Result


def worst_group(
    model: ModelLike,
    dataset: DatasetLike,
    *,
    label: str,
    by: str,
    metric: str | None = None,
    target_fpr: float | None = None,
) -> Result:
    """The lowest value of a metric in any group. Its limit is a floor.

    `metric` is "auc" (the default), "youden_j", "tpr", "ppv" or "f1".
    """
    with examine("worst_group", model, dataset, label=label, by=by) as exam:
        config = exam.dataset.config
        key = override(config.performance, worst_group_metric=metric).worst_group_metric
        performance = measure_performance(exam, target_fpr)
        values = GroupValues(performance, METRICS[key], config.statistics.min_patients)
        found = values.findings()
        found["settings"]["metric"] = key
        # The lowest value is the largest of the negated ones.
        if negated := values.interval(neg):
            found |= {
                "estimate": -negated.estimate,
                "low": max(-negated.high, values.metric.lowest),
                "high": min(-negated.low, 1.0),
                "advise": lambda floor: values.advice(neg, -floor),
            }
        return exam.result(**found, quantity="worst group", higher_is_better=True)
