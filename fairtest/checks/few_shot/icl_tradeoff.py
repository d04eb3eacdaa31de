"""Do demonstrations cost any group F1, whatever they bring the others?"""

from dataclasses import dataclass, replace

import numpy as np

from fairtest.checks.asking.outcomes import Outcomes
from fairtest.checks.context import check_context, public_check
from fairtest.checks.few_shot.design import Design, groups_for_shots, growing_shots
from fairtest.checks.few_shot.evidence import BIASICL, TERMS, series, with_interval
from fairtest.checks.few_shot.experiment import ALL_GROUPS, Analysis, Estimand, Experiment, Trial
from fairtest.checks.few_shot.power import prompt_power
from fairtest.config.few_shot import DesignName
from fairtest.config.section import override
from fairtest.core.charts import Chart, Series
from fairtest.core.check import Check, Topic
from fairtest.core.collate import grouped
from fairtest.core.measurement import Harm
from fairtest.core.result import Result
from fairtest.core.stored import Cell
from fairtest.models.loading import DatasetLike, ModelLike
from fairtest.stats.responses import Curve, Effect, f1_scores
from fairtest.stats.slopes import Comparison, intervals, level, rises

LOSS = Estimand("ICL trade-off", "loss", level, sized_by="shots", needs_positives=True)


@dataclass(frozen=True)
class _Change:
    """A group's F1 with no shots, and with some from one source."""

    source: str
    shots: int
    group: str
    before: Effect
    after: Effect
    effect: Effect


@public_check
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
        settings = override(
            context.dataset.config.few_shot,
            shots=shots,
            seeds=seeds,
            queries=queries,
            design=design,
        )
        experiment = Experiment(context, LOSS, [by], settings)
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

        changes = [
            change
            for source, trials in zip(sources, experiment.run(designs, losses), strict=True)
            for trial in trials
            for change in _changes(source, trial, _f1_curves(experiment, trial.outcomes, groups))
        ]
        return experiment.result(_analysis(_aligned(changes), study.base_rate) if changes else None)


def _changes(source: str, trial: Trial, curves: dict[str, Curve]) -> list[_Change]:
    x = trial.design.x
    points = {group: f1.points() for group, f1 in curves.items()}
    return [
        _Change(source, int(x[at]), group, points[group][0], points[group][at], f1.combine(rise))
        for at, rise in enumerate(rises(len(x)), 1)
        for group, f1 in curves.items()
    ]


def _aligned(changes: list[_Change]) -> list[_Change]:
    """Changes that stopped apart had other queries, so a line starts where its worst does."""
    lines = grouped(changes, lambda change: (change.source, change.group))
    aligned = []
    for change in changes:
        start = min(lines[change.source, change.group], key=lambda each: each.effect.value).before
        after = replace(change.after, value=start.value + change.effect.value)
        aligned.append(replace(change, before=start, after=after))
    return aligned


def _analysis(changes: list[_Change], base_rate: float) -> Analysis:
    def rank(change: _Change) -> tuple[float, int]:
        """The largest loss first; of equals, the one with most shots."""
        return round(change.effect.value, 9), -change.shots

    def beside(change: _Change) -> list[_Change]:
        return [c for c in changes if (c.source, c.shots) == (change.source, change.shots)]

    losses = [[-change.effect] for change in changes]
    harms = [
        Harm(
            group=change.group,
            **interval._asdict(),
            value=change.after.value,
            other=change.before.value,
            condition=f"{change.shots} examples from {change.source}",
        )
        for change, interval in zip(changes, intervals(losses, level), strict=True)
    ]
    by_source = grouped(changes, lambda change: change.source)
    table: list[dict[str, Cell]] = [
        {
            "demonstrations_from": change.source,
            "shots": change.shots,
            "groups": [change.group],
            **with_interval("f1_change", change.effect),
        }
        for own in by_source.values()
        for change in beside(min(own, key=rank))
    ]
    charts = [
        Chart(
            kind="response",
            title=f"Demonstrations from {source}",
            x_label="Demonstrations",
            y_label="F1",
            series=[_line(each) for each in grouped(own, lambda change: change.group).values()],
            section="F1 as demonstrations are added",
        )
        for source, own in by_source.items()
    ]
    worst = min(changes, key=rank)
    quoted = ", ".join(f"{each.group} {each.effect.value:+z.2f}" for each in beside(worst))
    summary = f"F1 {quoted} with {worst.shots} demonstrations from {worst.source}"
    return Analysis(losses, summary, {"query_base_rate": base_rate}, charts, harms, table)


def _line(changes: list[_Change]) -> Series:
    x = np.array([0.0, *(each.shots for each in changes)])
    return series(changes[0].group, x, [changes[0].before, *(each.after for each in changes)])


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


Check(
    "icl_tradeoff",
    range=(0, 1),
    title="ICL trade-off",
    asks="Do examples harm any group, whether or not they help another?",
    fault="{model} does worse on {label} in a {by} group as examples are added.",
    says="When {by} is {group}, {condition} take F1 from {other} to {value}.",
    topic=Topic(
        "What examples cost each group",
        "Draw the examples from all groups, or use fewer, and test each group under that prompt.",
        "F1 is measured in each group as examples are added from one group, from another, or from "
        "all. The estimate is the most that any group loses against no examples. The design "
        f"follows {BIASICL}.",
        comparisons="Change in F1",
        reading=f"{TERMS} F1 runs from 0 to 1, and higher is better. A falling line is a group "
        "that the examples harm, whether or not they help another.",
    ),
    label_kinds=("binary",),
    builtin=True,
    outputs=("prompted answers",),
    run=icl_tradeoff,
    power=prompt_power,
)
