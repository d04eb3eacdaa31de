"""A floor on performance: a model can be equally bad for everyone, and have no gap."""

from functools import partial

import numpy as np

from fairtest.checks.context import check_context, public_check
from fairtest.checks.scores.details import Details
from fairtest.checks.scores.finding import Worst, result_of
from fairtest.checks.scores.group_values import GroupValues
from fairtest.checks.scores.measuring import measure
from fairtest.checks.scores.operating_point import aimed_at
from fairtest.checks.scores.power import metric_power
from fairtest.checks.scores.predictions import Predictions, judge_predictions
from fairtest.core.check import Check
from fairtest.core.measurement import Harm
from fairtest.core.metrics import Metric, as_metric, for_each_metric
from fairtest.core.metrics.topics import PERFORMANCE
from fairtest.core.result import Result
from fairtest.models.loading import DatasetLike, ModelLike
from fairtest.stats.score_largest import Largest


@public_check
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

    Given a `metric`, the check is `worst_METRIC`. Without one it is `worst_group`, and the metric
    is the config's `worst_group_metric`.
    """
    check = "worst_group" if metric is None else as_metric(metric).check_name("floor")
    with check_context(check, model, dataset, label=label, by=by) as context:
        attribute, config = context.dataset.attribute(by), context.dataset.config.performance
        chosen = as_metric(config.worst_group_metric if metric is None else metric)

        def judge(predictions: Predictions) -> Result:
            return result_of(
                context,
                [_worst(each) for each in measure(predictions, attribute, chosen)],
                Details(settings={"metric": chosen.name}),
                quantity="worst group",
                unit=predictions.unit,
                is_floor=chosen.low_is_bad,
            )

        return judge_predictions(context, chosen, aimed_at(config, target_fpr, target_tpr), judge)


Check(
    "worst_group",
    range=(0, 1),
    title="Worst group",
    asks="Does even the group that is served worst reach the required level?",
    fault="{model} detects {label} too poorly in at least one {by} group.",
    topic=PERFORMANCE,
    form="floor",
    is_floor=True,
    label_kinds=("binary", "classes", "grades"),
    builtin=True,
    outputs=("scores", "answers"),
    run=worst_group,
    power=metric_power,
)


@for_each_metric
def _register(metric: Metric) -> None:
    too = "low" if metric.low_is_bad else "high" if metric.ideal is None else "large"
    metric.check(
        "floor",
        is_floor=metric.low_is_bad,
        range=metric.range if metric.ideal is None else (0, metric.scale),
        title=f"{metric.long_title} in the worst group",
        asks=f"Is its {metric.noun} good enough even in the group that is served worst?",
        fault=f"The {metric.subject} of {{model}} is too {too} in at least one {{by}} group.",
        run=partial(worst_group, metric=metric),
        power=metric_power,
    )


def _worst(values: GroupValues) -> Worst:
    if values.is_blind or not values.defined.any():
        return Worst(values, values.insufficient, values.obstacles)
    metric, (lowest, highest) = values.metric, values.metric.range
    # The lowest value is the largest of the negated ones.
    within = (-highest, -lowest) if metric.low_is_bad else (lowest, highest)
    groups = Largest(
        values.derived(values.badness),
        values.reliable,
        within if metric.ideal is None else (0, np.inf),
        values.families,
        values.exact_badness[0],
    )
    harms = [
        Harm(
            group=values.names[group],
            of_class=values.of_class,
            value=values.estimates.value[group],
            **(bad.negated() if metric.low_is_bad else bad)._asdict(),
        )
        for group in groups.surest_first
        for bad in [groups.of(group)]
    ]
    return Worst(
        values,
        values.insufficient,
        values.obstacles,
        groups.interval,
        harms,
        values.summary([harms[0].group]),
        values.precision("level", values.badness(values.estimates), is_floor=True),
    )
