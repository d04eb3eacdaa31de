"""Do demonstrations cost any group F1, whatever they bring the others?"""

from fairtest.checks.asking.outcomes import Outcomes
from fairtest.checks.context import check_context, public_check
from fairtest.checks.few_shot.design import Design, groups_for_shots, growing_shots
from fairtest.checks.few_shot.evidence import BIASICL, TERMS, with_interval
from fairtest.checks.few_shot.experiment import ALL_GROUPS, Analysis, Estimand, Experiment
from fairtest.checks.few_shot.power import prompt_power
from fairtest.checks.few_shot.steps import Step, aligned, drawn, worst
from fairtest.config.few_shot import DesignName
from fairtest.config.section import override
from fairtest.core.charts import Chart
from fairtest.core.check import Check, Topic
from fairtest.core.collate import grouped
from fairtest.core.measurement import Harm
from fairtest.core.notes import About, Change
from fairtest.core.result import Result
from fairtest.core.stored import Cell
from fairtest.models.loading import DatasetLike, ModelLike
from fairtest.stats.responses import Curve, f1_scores
from fairtest.stats.slopes import Comparison, intervals, level, rises

LOSS = Estimand("ICL trade-off", "loss", level, sized_by="shots", needs_positives=True)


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

        lines: dict[tuple[str, str], list[Step]] = {}
        for source, trials in zip(sources, experiment.run(designs, losses), strict=True):
            for trial in trials:
                x = trial.design.x
                for group, f1 in _f1_curves(experiment, trial.outcomes, groups).items():
                    line, points = (source, group), f1.points()
                    lines.setdefault(line, []).extend(
                        Step(line, int(x[at]), points[0], points[at], [loss], loss.value)
                        for at, loss in enumerate(map(f1.combine, -rises(len(x))), 1)
                    )
        steps = [step for line in lines.values() for step in aligned(line)]
        return experiment.result(_analysis(steps, study.base_rate) if steps else None)


def _analysis(steps: list[Step], base_rate: float) -> Analysis:
    def beside(step: Step) -> list[Step]:
        return [each for each in by_source[step.line[0]] if each.shots == step.shots]

    by_source = grouped(steps, lambda step: step.line[0])
    losses = [step.comparison for step in steps]
    harms = [
        Harm(
            group=step.line[1],
            **interval._asdict(),
            value=step.after.value,
            other=step.before.value,
            condition=f"{step.shots} examples from {step.line[0]}",
        )
        for step, interval in zip(steps, intervals(losses, level), strict=True)
    ]
    table: list[dict[str, Cell]] = [
        {
            "demonstrations_from": source,
            "shots": step.shots,
            "groups": [step.line[1]],
            **with_interval("f1_change", -step.comparison[0]),
        }
        for source, own in by_source.items()
        for step in beside(worst(own))
    ]
    charts = [
        Chart(
            kind="response",
            title=f"Demonstrations from {source}",
            x_label="Demonstrations",
            y_label="F1",
            series=[drawn(*each) for each in grouped(own, lambda step: step.line[1]).items()],
            section="F1 as demonstrations are added",
        )
        for source, own in by_source.items()
    ]
    chief = worst(steps)
    harm = next(harm for harm, step in zip(harms, steps, strict=True) if step is chief)
    summary = Change([harm.group], harm.other, harm.value, condition=harm.condition)
    return Analysis(losses, summary, {"query_base_rate": base_rate}, charts, harms, table)


def _f1_curves(experiment: Experiment, outcomes: Outcomes, groups: list[int]) -> dict[str, Curve]:
    curves = {}
    for group, answers in zip(groups, experiment.samples(outcomes, groups), strict=True):
        truth = experiment.study.truth[experiment.queries_of(outcomes, group)]
        f1 = answers and f1_scores(answers, truth)
        if f1:
            curves[f1.name] = experiment.curve([f1])
        elif answers:
            experiment.unmeasured.append(About(answers.name, "No positive query was answered."))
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
        "Ship examples from all groups, or fewer, and get that prompt through the gap checks.",
        "F1 is measured in each group as examples are added from one group, from another, or from "
        "all. The estimate is the most that any group loses against no examples. The design "
        f"follows {BIASICL}.",
        comparisons="Change in F1",
        reading=f"{TERMS} F1 runs from 0 to 1, and higher is better. A falling line is a group "
        "that the examples harm, whether or not they help another.",
        sides=("With examples", "With none"),
        is_a_risk=True,
    ),
    label_kinds=("binary",),
    builtin=True,
    outputs=("prompted answers",),
    run=icl_tradeoff,
    power=prompt_power,
)
