"""A floor on performance: a model can be equally bad for everyone, and have no gap."""

from typing import Any, get_args

import numpy as np

from fairtest.checks.context import check_context
from fairtest.checks.scores.each_class import worst_class
from fairtest.checks.scores.group_values import GroupValues
from fairtest.checks.scores.measuring import measure, refuse_wrong_label
from fairtest.checks.scores.reading import Reading, judge_reading
from fairtest.config.performance import WorstGroupMetric
from fairtest.config.requirement import requirement_of
from fairtest.core.measurement import Harm, Scope
from fairtest.core.metrics import Metric, as_metric
from fairtest.core.result import Result
from fairtest.models.loading import DatasetLike, ModelLike, as_model, load_dataset
from fairtest.stats.intervals import Interval
from fairtest.stats.score_largest import Largest


def worst_group(
    model: ModelLike,
    dataset: DatasetLike,
    *,
    by: str,
    label: str | None = None,
    metric: Metric | str | None = None,
    target_fpr: float | None = None,
    target_tpr: float | None = None,
) -> Result:
    """The worst value of a metric in any group. Its limit is a floor; for an error, a ceiling.

    The check is `worst_METRIC`. It is `worst_group` for the config's `worst_group_metric` (the
    default, AUC), and for "auc", "youden_j", "tpr", "ppv" or "f1" unless the config gives
    `worst_METRIC` a limit.
    """
    rows = load_dataset(dataset)
    loaded, config = as_model(model, rows), rows.config
    chosen = as_metric(config.performance.worst_group_metric if metric is None else metric)
    check = chosen.check_name("floor")
    has_limit = requirement_of(config, Scope(check, loaded.name, label, by)).limit is not None
    if metric is None or (chosen.name in get_args(WorstGroupMetric) and not has_limit):
        check = "worst_group"
    with check_context(check, loaded, rows, label=label, by=by) as context:
        refuse_wrong_label(context, chosen)

        def judge(reading: Reading) -> Result:
            each = measure(context, chosen, reading, target_fpr=target_fpr, target_tpr=target_tpr)
            fields = [one.fields() | (_worst(one) if one.has_estimate else {}) for one in each]
            found = worst_class(each, fields, -1 if chosen.low_is_bad else 1)
            found["settings"]["metric"] = chosen.name
            return context.result(
                **found, quantity="worst group", higher_is_better=chosen.low_is_bad
            )

        return judge_reading(context, chosen, judge)


def _worst(values: GroupValues) -> dict[str, Any]:
    metric, (lowest, highest) = values.metric, values.metric.range
    # The lowest value is the largest of the negated ones.
    sign = -1 if metric.low_is_bad else 1
    within = (-highest, -lowest) if metric.low_is_bad else (lowest, highest)
    within = within if metric.ideal is None else (0, np.inf)
    groups = Largest(
        values.figures(values.badness), values.reliable, within, values.performance.families
    )

    def as_measured(bad: Interval) -> dict[str, float]:
        low, high = (bad.low, bad.high)[::sign]
        return {"estimate": sign * bad.estimate, "low": sign * low, "high": sign * high}

    harms = [
        Harm(group=values.names[group], **as_measured(groups.of(group)))
        for group in groups.surest_first
    ]
    advised = values.estimates if metric.ideal is None else groups.figures
    return as_measured(groups.interval) | {
        "summary": values.summary([harms[0].group]),
        "harms": harms,
        "advise": values.adviser("floor", advised, values.insufficient),
        "p_beyond": lambda limit: groups.p_beyond(sign * limit),
    }
