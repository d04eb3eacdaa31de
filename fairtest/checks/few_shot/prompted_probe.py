"""The attribute probe for a model that answers prompts: ask it for the patient's group."""

from dataclasses import replace

import numpy as np

from fairtest.checks.asking.outcomes import Outcomes
from fairtest.checks.asking.stopping import skip_if_idle
from fairtest.checks.context import CheckContext
from fairtest.checks.few_shot.design import FEWEST_A_GROUP, growing_group_examples
from fairtest.checks.few_shot.evidence import design_notes, series, with_interval
from fairtest.checks.few_shot.experiment import Analysis, Estimand, Experiment
from fairtest.checks.few_shot.study import Study
from fairtest.config.section import override
from fairtest.core.charts import Chart, Series
from fairtest.core.errors import NotApplicableError
from fairtest.core.notes import Values
from fairtest.core.result import Result
from fairtest.core.stored import Cell
from fairtest.stats.responses import CrossedCurve, Effect, falls_unevenly, fill_unanswered
from fairtest.stats.slopes import level

AUC = Estimand("Attribute probe", "AUC", level, sized_by="shots")
# The probe runs by default and only informs, so it asks far less than a check that gates.
CHEAP_QUERIES = 400


def prompted_probe(context: CheckContext) -> Result:
    """How well the model tells a group from the rest: the largest AUC of its answers, over the
    groups and over no, some and the most shots. With two groups, that is its balanced accuracy.

    Many models refuse this question. That is reported, and the probe then has no estimate.
    """
    if context.model.template and not context.model.template.shows_question:
        raise NotApplicableError("the model's template asks its own question")
    skip_if_idle(context, needs_limit=True)
    settings = context.dataset.config.few_shot
    middle = [] if settings.design == "adaptive" else [settings.shots[len(settings.shots) // 2]]
    # It seldom has a limit at which to stop, so it is asked whole under either design.
    settings = override(settings, shots=[0, *middle, settings.shots[-1]], design="paper")
    experiment = Experiment(
        replace(context, label=None), AUC, [context.by], settings, CHEAP_QUERIES
    )
    study = experiment.study
    shown = experiment.shown_groups(
        np.flatnonzero(study.available.diagonal() >= FEWEST_A_GROUP).tolist()
    )
    groups = experiment.queried_groups(range(len(study.groups)))
    if not shown or len(groups) < 2:
        return experiment.result()

    design = growing_group_examples(study.available, shown, experiment.settings.shots)
    experiment.responses.ask([design], range(experiment.settings.seeds))
    experiment.notes += design_notes(study, [design])
    outcomes, (rates,) = experiment.responses.of(design), experiment.answer_rates()
    experiment.tables.append(rates.table)
    experiment.caveats += rates.excesses()

    best: dict[str, tuple[float, Effect]] = {}
    effects = []
    lines: list[Series] = []
    for group in groups:
        # Each number of shots stands alone: a model may refuse until it has seen examples.
        aucs = (_auc(study, condition, group) for condition in outcomes)
        points = {x: auc for x, auc in zip(design.x.tolist(), aucs, strict=True) if auc}
        if not points:
            continue
        name = study.groups[group]
        best[name] = max(points.items(), key=lambda point: point[1].value)
        if len(study.groups) > 2 or not lines:  # two groups have the same curve
            effects += [[auc] for auc in points.values()]
            lines.append(
                series(f"{name} against the rest", np.array([*points]), [*points.values()])
            )
    if not best:
        return experiment.result()

    name = max(best, key=lambda name: best[name][1].value)
    by_group: dict[str, dict[str, Cell]] = {
        name: {**with_interval("auc", auc, within=(0, 1)), "shots": int(x)}
        for name, (x, auc) in best.items()
    }
    chart = Chart(
        kind="response",
        title="How well the model tells the group when asked",
        x_label="Demonstrations",
        y_label="AUC (0.5 is chance)",
        series=lines,
    )
    summary = Values({"shots": int(best[name][0])}, [name, "the rest"])
    facts: dict[str, Cell] = {"best_shots": int(best[name][0])}
    return experiment.result(Analysis(effects, summary, facts, [chart], by_group=by_group))


def _auc(study: Study, outcomes: Outcomes, group: int) -> Effect | None:
    """The AUC of a yes or no is a half, plus half of its hit rate minus its false-alarm rate."""
    named = np.where(outcomes < 0, np.nan, outcomes == group)[None]
    inside = study.codes == group
    rest = study.groups[1 - group] if len(study.groups) == 2 else "the other groups"
    own = fill_unanswered(study.groups[group], named[..., inside], study.patients[inside])
    others = fill_unanswered(rest, named[..., ~inside], study.patients[~inside])
    if own is None or others is None:
        return None
    samples = [own, others]
    if not falls_unevenly(np.isnan(named), [inside.astype(np.intp)]):
        samples = [sample.trusting_the_fill() for sample in samples]
    (advantage,) = CrossedCurve(samples, [0.5, -0.5]).points()
    return replace(advantage, value=0.5 + advantage.value)
