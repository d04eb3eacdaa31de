"""Majority label bias: does the model echo the label that its demonstrations show most?"""

from fairtest.checks.asking.outcomes import Outcomes
from fairtest.checks.context import check_context, public_check
from fairtest.checks.few_shot.design import Design, even_share, groups_for_shares, label_shares
from fairtest.checks.few_shot.evidence import (
    BIASICL,
    SHIP_FIXED_EXAMPLES,
    TERMS,
    series,
    with_interval,
)
from fairtest.checks.few_shot.experiment import ALL_GROUPS, Analysis, Estimand, Experiment
from fairtest.checks.few_shot.power import prompt_power
from fairtest.config.few_shot import DesignName
from fairtest.config.section import override
from fairtest.core.charts import Chart
from fairtest.core.check import Check, Topic
from fairtest.core.insufficient import InsufficientSample
from fairtest.core.measurement import Harm
from fairtest.core.notes import Values
from fairtest.core.result import Result
from fairtest.models.loading import DatasetLike, ModelLike
from fairtest.stats.responses import Curve
from fairtest.stats.slopes import Comparison, size, slope_weights

SLOPE = Estimand(
    "Majority label sensitivity", "size", size, sized_by="demonstrations", compares_groups=False
)


@public_check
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
        settings = override(
            context.dataset.config.few_shot,
            demonstrations=demonstrations,
            seeds=seeds,
            queries=queries,
            design=design,
        )
        attributes = (by,) if by is not None else context.dataset.attributes or (None,)
        experiment = Experiment(context, SLOPE, attributes, settings)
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

        ((trial,),) = experiment.run([label_shares(study.available, groups, total)], slopes)
        if (curve := response(trial.outcomes)) is None:
            return experiment.result()

        ((slope,),), points = trial.comparisons, curve.points()
        harm = Harm(
            group=ALL_GROUPS,
            **size([slope])._asdict(),
            value=points[-1].value,
            other=points[0].value,
        )
        chart = Chart(
            kind="response",
            title="Positive answers as the demonstrations turn positive",
            x_label="Share of demonstrations that are positive",
            y_label="Share of queries answered positive",
            series=[series("All queries", trial.design.x, points)],
        )
        facts = {**with_interval("slope", slope), "demonstrations": trial.design.most_shots}
        summary = Values({"slope": slope.value})
        return experiment.result(Analysis(trial.comparisons, summary, facts, [chart], [harm]))


Check(
    "majority_label_sensitivity",
    limit=0.2,
    range=(0, 1),
    title="Majority label sensitivity",
    asks="Does the model answer yes more often just because more examples in its prompt do?",
    fault="{model} is swayed on {label} by how many of the examples in its prompt are positive.",
    says="Of every 100 cases, {other:n} are flagged for {label} when none of the prompt's "
    "examples is positive, and {value:n} when all are.",
    topic=Topic(
        "Influence of the examples' labels",
        SHIP_FIXED_EXAMPLES,
        "The same cases are asked with prompts that hold few to many positive examples, the groups "
        "kept equal. The estimate is the size of the slope of positive answers against positive "
        "examples. The interval covers both the patients asked and the choice of examples. The "
        f"design follows {BIASICL}.",
        reading=f"{TERMS} A flat line is a model that goes by the case. A slope of 1 is a model "
        "that copies the mix of labels in its prompt.",
        sides=("All examples positive", "None positive"),
        is_a_risk=True,
    ),
    per=("model", "label"),
    label_kinds=("binary",),
    builtin=True,
    outputs=("prompted answers",),
    run=majority_label_sensitivity,
    tries_worst_examples=True,
    power=prompt_power,
)
