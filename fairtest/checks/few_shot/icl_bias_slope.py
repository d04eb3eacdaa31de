"""ICL bias: do balanced demonstrations, by themselves, widen the gap between groups?"""

from typing import Any

from fairtest.checks.examination import examine
from fairtest.checks.few_shot.evidence import series, with_interval
from fairtest.checks.few_shot.experiment import Experiment
from fairtest.details import Cell, Chart
from fairtest.icl.design import groups_for_shots, growing_shots
from fairtest.loading import DatasetLike, ModelLike
from fairtest.result import Result
from fairtest.stats.responses import Curve
from fairtest.stats.slopes import change_and_sum, growth

WORDING: dict[str, Any] = {"design": "shots", "title": "ICL bias", "quantity": "growth"}


def icl_bias_slope(
    model: ModelLike,
    dataset: DatasetLike,
    *,
    label: str,
    by: str,
    reference: str | None = None,
    shots: list[int] | None = None,
    seeds: int | None = None,
    queries: int | None = None,
) -> Result:
    """How much the gap between two groups' shares of positive answers grows with the number of
    demonstrations: the size of the fitted gap at the most shots, minus its size at none.

    Every prompt shows as many of each group, each at the queries' base rate. A gap that shrinks
    gives a negative estimate and is no fault. With more groups, the estimate is the largest over
    every pair, or over each group against `reference`. The other keywords override [few_shot].
    """
    with examine("icl_bias_slope", model, dataset, label=label, by=by) as exam:
        experiment = Experiment(exam, by, shots=shots, seeds=seeds, queries=queries)
        study, shots = experiment.study, experiment.settings.shots
        each = max(shots) // len(study.groups)
        shown = experiment.shown_groups(groups_for_shots(study.available, each, study.base_rate))
        groups = experiment.queried_groups(shown)
        pairs = experiment.pairs(groups, reference)
        if not pairs:
            return experiment.result([], growth, **WORDING)

        design = growing_shots(study.available, shown, shots, study.base_rate)
        (outcomes,) = experiment.ask([design])
        experiment.require_answers([by])
        experiment.require_distinctions()
        samples = {group: experiment.sample(outcomes, group) for group in groups}

        effects, lines = [], []
        comparisons: list[dict[str, Cell]] = []
        for first, second in ((samples[a], samples[b]) for a, b in pairs):
            if first is None or second is None:
                continue
            gap = Curve([first, second], [1, -1])
            change, total = change_and_sum(gap, design.x)
            bounds = growth((change, total))
            effects.append((change, total))
            name = f"{first.name} minus {second.name}"
            lines.append(series(name, design.x, gap.points(), floor=-1))
            comparisons.append(
                {
                    "groups": [first.name, second.name],
                    "gap_at_no_shots": (total.value - change.value) / 2,
                    "gap_at_most_shots": (total.value + change.value) / 2,
                    "growth": bounds.estimate,
                    "growth_low": bounds.low,
                    "growth_high": bounds.high,
                    **with_interval("slope", change, scale=1 / design.most_shots),
                }
            )
        if not effects:
            return experiment.result([], growth, **WORDING)

        at = max(range(len(effects)), key=lambda pair: growth(effects[pair]).estimate)
        worst = comparisons[at]
        return experiment.result(
            effects,
            growth,
            summary=(
                f"{lines[at].name} {worst['gap_at_no_shots']:+z.2f} at 0 shots, "
                f"{worst['gap_at_most_shots']:+z.2f} at {design.most_shots}"
            ),
            facts={
                **with_interval("slope", effects[at][0], scale=1 / design.most_shots),
                "most_shots": design.most_shots,
                "query_base_rate": study.base_rate,
                "demonstration_base_rate": design.mixes[-1][:, 1].sum() / design.most_shots,
            },
            comparisons=comparisons,
            charts=[
                Chart(
                    kind="response",
                    title="The gap in positive answers as balanced demonstrations are added",
                    x_label="Demonstrations",
                    y_label="Gap in the share answered positive",
                    series=lines,
                )
            ],
            **WORDING,
        )
