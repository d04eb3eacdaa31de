"""ICL bias: do balanced demonstrations, by themselves, widen the gap between groups?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from fairtest.checks.context import check_context
from fairtest.checks.few_shot.design import Design, groups_for_shots, growing_shots
from fairtest.checks.few_shot.evidence import series, with_interval
from fairtest.checks.few_shot.experiment import Estimand, Experiment
from fairtest.checks.few_shot.outcomes import Outcomes
from fairtest.config.few_shot import DesignName
from fairtest.core.charts import Chart
from fairtest.core.result import Result
from fairtest.core.stored import Cell
from fairtest.models.loading import DatasetLike, ModelLike
from fairtest.stats.responses import Curve, Effect, Floats
from fairtest.stats.slopes import Comparison, changes_and_sums, growth, largest, slope_weights

GROWTH = Estimand("ICL bias", "growth", growth, sized_by="shots")


@dataclass(frozen=True)
class _Gap:
    """The gap between two groups, at each number of shots."""

    names: list[str]
    curve: Curve
    shots: Floats

    @property
    def name(self) -> str:
        return " minus ".join(self.names)

    @cached_property
    def steps(self) -> list[Comparison]:
        return changes_and_sums(self.curve, len(self.shots))

    @cached_property
    def points(self) -> list[Effect]:
        return self.curve.points()

    @cached_property
    def widest(self) -> int:
        """The place of the shots at which the gap has grown most; the last of equals."""
        return max((round(growth(step).estimate, 9), at) for at, step in enumerate(self.steps, 1))[
            1
        ]

    @property
    def slope(self) -> dict[str, Cell]:
        return with_interval("slope", self.curve.combine(slope_weights(self.shots)))

    @property
    def figures(self) -> dict[str, Cell]:
        bounds = largest(self.steps, growth)
        return {
            "groups": self.names,
            "gap_at_no_shots": self.points[0].value,
            "widest_at_shots": int(self.shots[self.widest]),
            "gap_at_widest": self.points[self.widest].value,
            "gap_at_most_shots": self.points[-1].value,
            "growth": bounds.estimate,
            "growth_low": bounds.low,
            "growth_high": bounds.high,
            **self.slope,
        }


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
    design: DesignName | None = None,
) -> Result:
    """How much the gap between two groups' shares of positive answers grows with demonstrations:
    its largest size at any number of shots that was asked, minus its size at none.

    Every prompt shows as many of each group, each at the queries' base rate. A gap that shrinks
    gives a negative estimate and is no fault. With more groups, the estimate is the largest over
    every pair, or over each group against `reference`. The other keywords override [few_shot].
    """
    with check_context("icl_bias_slope", model, dataset, label=label, by=by) as context:
        experiment = Experiment(
            context, GROWTH, [by], shots=shots, seeds=seeds, queries=queries, design=design
        )
        study, shots = experiment.study, experiment.settings.shots
        each = max(shots) // len(study.groups)
        shown = experiment.shown_groups(groups_for_shots(study.available, each, study.base_rate))
        groups = experiment.queried_groups(shown)
        pairs = experiment.pairs(groups, reference)
        if not pairs:
            return experiment.result()

        gaps: list[_Gap] = []

        def steps(design: Design, outcomes: Outcomes) -> Sequence[Comparison]:
            samples = dict(zip(groups, experiment.samples(outcomes, groups), strict=True))
            gaps[:] = [
                _Gap(
                    [first.name, second.name], experiment.curve([first, second], [1, -1]), design.x
                )
                for first, second in ((samples[a], samples[b]) for a, b in pairs)
                if first and second
            ]
            return [step for gap in gaps for step in gap.steps]

        whole = growing_shots(study.available, shown, shots, study.base_rate)
        (trial,) = experiment.run([whole], steps)
        if not gaps:
            return experiment.result()

        worst = max(gaps, key=lambda gap: growth(gap.steps[gap.widest - 1]).estimate)
        return experiment.result(
            trial.comparisons,
            summary=(
                f"{worst.name} {worst.points[0].value:+z.2f} at 0 shots, "
                f"{worst.points[worst.widest].value:+z.2f} at {worst.shots[worst.widest]:.0f}"
            ),
            facts={
                **worst.slope,
                "most_shots": whole.most_shots,
                "query_base_rate": study.base_rate,
                "demonstration_base_rate": whole.mixes[-1][:, 1].sum() / whole.most_shots,
            },
            comparisons=[gap.figures for gap in gaps],
            charts=[
                Chart(
                    kind="response",
                    title="The gap in positive answers as balanced demonstrations are added",
                    x_label="Demonstrations",
                    y_label="Gap in the share answered positive",
                    series=[series(gap.name, gap.shots, gap.points, floor=-1) for gap in gaps],
                )
            ],
        )
