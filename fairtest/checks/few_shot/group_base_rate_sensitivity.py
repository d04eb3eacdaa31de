"""Group majority label bias: does the model learn each group's base rate from its prompt?"""

from fairtest.checks.context import check_context
from fairtest.checks.few_shot.design import Design, even_share, groups_for_shares, opposed_shares
from fairtest.checks.few_shot.evidence import series, with_interval
from fairtest.checks.few_shot.experiment import Estimand, Experiment
from fairtest.checks.few_shot.outcomes import Outcomes
from fairtest.config.few_shot import DesignName
from fairtest.core.charts import Chart
from fairtest.core.result import Result
from fairtest.core.stored import Cell
from fairtest.models.loading import DatasetLike, ModelLike
from fairtest.stats.responses import Curve
from fairtest.stats.slopes import Comparison, size, slope_weights

SLOPE = Estimand("Group base rate sensitivity", "size", size, sized_by="demonstrations")


def group_base_rate_sensitivity(
    model: ModelLike,
    dataset: DatasetLike,
    *,
    label: str,
    by: str,
    reference: str | None = None,
    demonstrations: int | None = None,
    seeds: int | None = None,
    queries: int | None = None,
    design: DesignName | None = None,
) -> Result:
    """The size of the slope of the gap between two groups' shares of positive answers, against
    the gap between their shares of positive demonstrations.

    That gap goes from -1 to 1. The number of demonstrations stays the same, half of each group and
    half positive. With more groups, the estimate is the largest over every pair, or over each
    group against `reference`. The other keywords override [few_shot].
    """
    with check_context(
        "group_base_rate_sensitivity", model, dataset, label=label, by=by
    ) as context:
        experiment = Experiment(
            context,
            SLOPE,
            [by],
            demonstrations=demonstrations,
            seeds=seeds,
            queries=queries,
            design=design,
        )
        study, total = experiment.study, experiment.settings.demonstrations
        shown = experiment.shown_groups(groups_for_shares(study.available, even_share(total, 2)))
        pairs = experiment.pairs(experiment.queried_groups(shown), reference)
        if not pairs:
            return experiment.result()

        def gap(design: Design, outcomes: Outcomes) -> Curve | None:
            first, second = experiment.samples(outcomes, design.queried or ())
            return experiment.curve([first, second], [1, -1]) if first and second else None

        def slopes(design: Design, outcomes: Outcomes) -> list[Comparison]:
            curve = gap(design, outcomes)
            return [[curve.combine(slope_weights(design.x))]] if curve else []

        designs = [opposed_shares(study.available, pair, total) for pair in pairs]
        found, lines = {}, []
        comparisons: list[dict[str, Cell]] = []
        for pair, trial in zip(pairs, experiment.run(designs, slopes), strict=True):
            if (curve := gap(trial.design, trial.outcomes)) is None:
                continue
            first, second = (study.groups[group] for group in pair)
            slope = found[first, second] = trial.comparisons[0][0]
            name = f"{first} minus {second}"
            lines.append(series(name, trial.design.x, curve.points(), floor=-1))
            comparisons.append(
                {
                    "groups": [first, second],
                    **with_interval("slope", slope),
                    "demonstrations": trial.design.most_shots,
                }
            )
        if not found:
            return experiment.result()

        names, steepest = max(found.items(), key=lambda item: abs(item[1].value))
        return experiment.result(
            [[slope] for slope in found.values()],
            summary=f"slope {steepest.value:+z.2f} for {' and '.join(names)}",
            facts=with_interval("slope", steepest),
            comparisons=comparisons,
            charts=[
                Chart(
                    kind="response",
                    title="The gap in positive answers as the groups' base rates move apart",
                    x_label="Gap in the share of positive demonstrations",
                    y_label="Gap in the share answered positive",
                    series=lines,
                )
            ],
        )
