"""Do demonstrations cost any group F1, whatever they bring the others?"""

from fairtest.checks.context import check_context
from fairtest.checks.few_shot.design import Design, groups_for_shots, growing_shots
from fairtest.checks.few_shot.evidence import series, with_interval
from fairtest.checks.few_shot.experiment import ALL_GROUPS, Estimand, Experiment
from fairtest.checks.few_shot.outcomes import Outcomes
from fairtest.config.few_shot import DesignName
from fairtest.core.charts import Chart
from fairtest.core.measurement import Harm
from fairtest.core.result import Result
from fairtest.core.stored import Cell
from fairtest.models.loading import DatasetLike, ModelLike
from fairtest.stats.responses import Curve, Effect, f1_scores
from fairtest.stats.slopes import Comparison, largest, level, rises

LOSS = Estimand("ICL trade-off", "loss", level, sized_by="shots", needs_positives=True)


def icl_tradeoff(
    model: ModelLike,
    dataset: DatasetLike,
    *,
    label: str,
    by: str,
    shots: list[int] | None = None,
    seeds: int | None = None,
    queries: int | None = None,
    design: DesignName | None = None,
) -> Result:
    """The most F1 that a group loses to demonstrations, whether or not another gains.

    Demonstrations are added at the queries' base rate, from each group alone and then from all
    equally. A loss is F1 at no shots minus F1 at any number that was asked. The estimate is 0 if
    all groups gain. The other keywords override [few_shot].
    """
    with check_context("icl_tradeoff", model, dataset, label=label, by=by) as context:
        experiment = Experiment(
            context, LOSS, [by], shots=shots, seeds=seeds, queries=queries, design=design
        )
        study, shots = experiment.study, experiment.settings.shots
        each = max(shots) // len(study.groups)
        shown = experiment.shown_groups(groups_for_shots(study.available, each, study.base_rate))
        groups = experiment.queried_groups(range(len(study.groups)))
        if not shown or len(groups) < 2:
            return experiment.result()

        sources = {f"{study.groups[group]} only": [group] for group in shown}
        if len(shown) > 1:
            sources[ALL_GROUPS] = shown
        designs = [
            growing_shots(study.available, source, shots, study.base_rate)
            for source in sources.values()
        ]

        def losses(design: Design, outcomes: Outcomes) -> list[Comparison]:
            curves = _f1_curves(experiment, outcomes, groups).values()
            return [[f1.combine(-rise)] for f1 in curves for rise in rises(len(design.x))]

        trials = experiment.run(designs, losses)
        changes: dict[tuple[str, int], dict[str, Effect]] = {}
        by_group: dict[str, list[Comparison]] = {}
        charts = []
        for source, trial in zip(sources, trials, strict=True):
            x, curves = trial.design.x, _f1_curves(experiment, trial.outcomes, groups)
            for count, rise in zip(x[1:], rises(len(x)), strict=True):
                changes[source, int(count)] = {g: f1.combine(rise) for g, f1 in curves.items()}
                for name, change in changes[source, int(count)].items():
                    by_group.setdefault(name, []).append([-change])
            charts.append(
                Chart(
                    kind="response",
                    title=f"Demonstrations from {source}",
                    x_label="Demonstrations",
                    y_label="F1",
                    series=[series(name, x, f1.points()) for name, f1 in curves.items()],
                    section="F1 as demonstrations are added",
                )
            )
        if not by_group:
            return experiment.result()

        # For each source, the shots at which some group fares worst; the last of equals.
        def least_change(key: tuple[str, int]) -> tuple[float, int]:
            return round(min((each.value for each in changes[key].values()), default=1), 9), -key[1]

        lowest = [min((key for key in changes if key[0] == s), key=least_change) for s in sources]
        source, count = min(lowest, key=least_change)
        quoted = ", ".join(f"{g} {each.value:+z.2f}" for g, each in changes[source, count].items())
        comparisons: list[dict[str, Cell]] = [
            {
                "demonstrations_from": key[0],
                "shots": key[1],
                "groups": [name],
                **with_interval("f1_change", change),
            }
            for key in lowest
            for name, change in changes[key].items()
        ]
        harms = [Harm(group=g, **largest(own, level)._asdict()) for g, own in by_group.items()]
        return experiment.result(
            [loss for trial in trials for loss in trial.comparisons],
            summary=f"F1 {quoted} with {count} demonstrations from {source}",
            facts={"query_base_rate": study.base_rate},
            comparisons=comparisons,
            harms=sorted(harms, key=lambda harm: (harm.low, harm.estimate), reverse=True),
            charts=charts,
        )


def _f1_curves(experiment: Experiment, outcomes: Outcomes, groups: list[int]) -> dict[str, Curve]:
    curves = {}
    for group, answers in zip(groups, experiment.samples(outcomes, groups), strict=True):
        truth = experiment.study.truth[experiment.queries_of(outcomes, group)]
        f1 = answers and f1_scores(answers, truth)
        if f1:
            curves[f1.name] = experiment.curve([f1])
        elif answers:
            experiment.unmeasured.append(f"No positive query of {answers.name} was answered.")
    return curves
