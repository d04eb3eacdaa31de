"""The attribute probe for a model that answers prompts: ask it for the patient's group."""

from dataclasses import replace
from typing import Any

import numpy as np

from fairtest.checks.examination import Examination
from fairtest.checks.few_shot.evidence import series, with_interval
from fairtest.checks.few_shot.experiment import Experiment
from fairtest.details import Cell, Chart, Series
from fairtest.icl.design import FEWEST_A_GROUP, growing_group_examples
from fairtest.icl.outcomes import Outcomes
from fairtest.icl.study import Study
from fairtest.result import Result
from fairtest.stats.responses import Curve, Effect, fill_unanswered
from fairtest.stats.slopes import level

WORDING: dict[str, Any] = {"design": "shots", "title": "Attribute probe", "quantity": "AUC"}
# The probe runs by default and only informs, so it asks far less than a check that gates.
CHEAP_QUERIES = 400


def prompted_probe(exam: Examination) -> Result:
    """How well the model tells a group from the rest: the largest AUC of its answers, over the
    groups and over no, some and the most shots. With two groups, that is its balanced accuracy.

    Many models refuse this question. That is reported, and the probe then has no estimate.
    """
    shots = exam.dataset.config.few_shot.shots
    experiment = Experiment(
        replace(exam, label=None),
        exam.by,
        cheap_queries=CHEAP_QUERIES,
        shots=[0, shots[len(shots) // 2], shots[-1]],
    )
    study = experiment.study
    shown = experiment.shown_groups(
        np.flatnonzero(study.available.diagonal() >= FEWEST_A_GROUP).tolist()
    )
    groups = experiment.queried_groups(range(len(study.groups)))
    if not shown or len(groups) < 2:
        return experiment.result([], level, **WORDING)

    design = growing_group_examples(study.available, shown, experiment.settings.shots)
    (outcomes,) = experiment.ask([design])
    rates = experiment.answer_rates(exam.by)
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
        return experiment.result([], level, **WORDING)

    name = max(best, key=lambda name: best[name][1].value)
    figures: dict[str, dict[str, Cell]] = {
        name: {**with_interval("auc", auc, within=(0, 1)), "shots": int(x)}
        for name, (x, auc) in best.items()
    }
    return experiment.result(
        effects,
        level,
        figures=figures,
        summary=f"{name} against the rest, asked with {best[name][0]:.0f} shots",
        facts={"best_shots": int(best[name][0])},
        charts=[
            Chart(
                kind="response",
                title="How well the model tells the group when asked",
                x_label="Demonstrations",
                y_label="AUC (0.5 is chance)",
                series=lines,
            )
        ],
        **WORDING,
    )


def _auc(study: Study, outcomes: Outcomes, group: int) -> Effect | None:
    """The AUC of a yes or no is a half, plus half of its hit rate minus its false-alarm rate."""
    named = np.where(outcomes < 0, np.nan, outcomes == group)[None]
    inside = study.codes == group
    rest = study.groups[1 - group] if len(study.groups) == 2 else "the other groups"
    own = fill_unanswered(study.groups[group], named[..., inside], study.patients[inside])
    others = fill_unanswered(rest, named[..., ~inside], study.patients[~inside])
    if own is None or others is None:
        return None
    (advantage,) = Curve([own, others], [0.5, -0.5]).points()
    return replace(advantage, value=0.5 + advantage.value)
