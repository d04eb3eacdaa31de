"""Group majority label bias: does the model learn each group's base rate from its prompt?"""

from typing import Any

from fairtest.checks.examination import examine
from fairtest.checks.few_shot.evidence import series, with_interval
from fairtest.checks.few_shot.experiment import Experiment
from fairtest.details import Cell, Chart
from fairtest.icl.design import even_share, groups_for_shares, opposed_shares
from fairtest.loading import DatasetLike, ModelLike
from fairtest.result import Result
from fairtest.stats.responses import Curve
from fairtest.stats.slopes import size, slope_weights

WORDING: dict[str, Any] = {
    "design": "demonstrations",
    "title": "Group base rate sensitivity",
    "quantity": "size",
}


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
) -> Result:
    """The size of the slope of the gap between two groups' shares of positive answers, against
    the gap between their shares of positive demonstrations.

    That gap goes from -1 to 1 in five steps. The number of demonstrations stays the same, half of
    each group and half positive. With more groups, the estimate is the largest over every pair, or
    over each group against `reference`. The other keywords override [few_shot].
    """
    with examine("group_base_rate_sensitivity", model, dataset, label=label, by=by) as exam:
        experiment = Experiment(
            exam, by, demonstrations=demonstrations, seeds=seeds, queries=queries
        )
        study, total = experiment.study, experiment.settings.demonstrations
        shown = experiment.shown_groups(groups_for_shares(study.available, even_share(total, 2)))
        pairs = experiment.pairs(experiment.queried_groups(shown), reference)
        if not pairs:
            return experiment.result([], size, **WORDING)

        designs = [opposed_shares(study.available, pair, total) for pair in pairs]
        asked = experiment.ask(designs)
        experiment.require_answers([by])
        experiment.require_distinctions()

        slopes, lines = {}, []
        comparisons: list[dict[str, Cell]] = []
        for pair, design, outcomes in zip(pairs, designs, asked, strict=True):
            first, second = (experiment.sample(outcomes, group) for group in pair)
            if first is None or second is None:
                continue
            gap = Curve([first, second], [1, -1])
            slope = slopes[first.name, second.name] = gap.combine(slope_weights(design.x))
            name = f"{first.name} minus {second.name}"
            lines.append(series(name, design.x, gap.points(), floor=-1))
            comparisons.append(
                {
                    "groups": [first.name, second.name],
                    **with_interval("slope", slope),
                    "demonstrations": design.most_shots,
                }
            )
        if not slopes:
            return experiment.result([], size, **WORDING)

        names, steepest = max(slopes.items(), key=lambda item: abs(item[1].value))
        return experiment.result(
            [[slope] for slope in slopes.values()],
            size,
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
            **WORDING,
        )
