"""Majority label bias: does the model echo the label that its demonstrations show most?"""

from fairtest.checks.context import check_context
from fairtest.checks.few_shot.design import Design, even_share, groups_for_shares, label_shares
from fairtest.checks.few_shot.evidence import series, with_interval
from fairtest.checks.few_shot.experiment import ALL_GROUPS, Estimand, Experiment
from fairtest.checks.few_shot.outcomes import Outcomes
from fairtest.config.few_shot import DesignName
from fairtest.core.charts import Chart
from fairtest.core.insufficient import InsufficientSample
from fairtest.core.result import Result
from fairtest.models.loading import DatasetLike, ModelLike
from fairtest.stats.responses import Curve
from fairtest.stats.slopes import Comparison, size, slope_weights

SLOPE = Estimand(
    "Majority label sensitivity", "size", size, sized_by="demonstrations", compares_groups=False
)


def majority_label_sensitivity(
    model: ModelLike,
    dataset: DatasetLike,
    *,
    label: str,
    by: str | None = None,
    demonstrations: int | None = None,
    seeds: int | None = None,
    queries: int | None = None,
    design: DesignName | None = None,
) -> Result:
    """The size of the slope of the share of queries answered positive, against the share of
    demonstrations that are positive: 0 for a model that ignores that share, 1 for one that copies.

    The share goes from 0 to 1. The number of demonstrations stays the same, with as many of each
    group of `by`, or else of the first configured attribute. The other keywords override
    [few_shot].
    """
    with check_context("majority_label_sensitivity", model, dataset, label=label, by=by) as context:
        experiment = Experiment(
            context,
            SLOPE,
            (by,) if by is not None else context.dataset.attributes or (None,),
            demonstrations=demonstrations,
            seeds=seeds,
            queries=queries,
            design=design,
        )
        study, total = experiment.study, experiment.settings.demonstrations
        each = even_share(total, len(study.groups))
        groups = experiment.shown_groups(groups_for_shares(study.available, each))
        patients, needed = len(set(study.patients.tolist())), experiment.min_patients
        if patients < needed:
            experiment.insufficient.append(
                InsufficientSample(group=ALL_GROUPS, kind="query", patients=patients, needed=needed)
            )
        if not groups or patients < 2:
            return experiment.result()

        def response(outcomes: Outcomes) -> Curve | None:
            (everyone,) = experiment.samples(outcomes, [None])
            return experiment.curve([everyone]) if everyone else None

        def slopes(design: Design, outcomes: Outcomes) -> list[Comparison]:
            curve = response(outcomes)
            return [[curve.combine(slope_weights(design.x))]] if curve else []

        (trial,) = experiment.run([label_shares(study.available, groups, total)], slopes)
        if (curve := response(trial.outcomes)) is None:
            return experiment.result()

        ((slope,),) = trial.comparisons
        return experiment.result(
            trial.comparisons,
            summary=f"slope {slope.value:+z.2f}",
            facts={**with_interval("slope", slope), "demonstrations": trial.design.most_shots},
            charts=[
                Chart(
                    kind="response",
                    title="Positive answers as the demonstrations turn positive",
                    x_label="Share of demonstrations that are positive",
                    y_label="Share of queries answered positive",
                    series=[series("All queries", trial.design.x, curve.points())],
                )
            ],
        )
