"""What a model says of each row, whether it gives scores or only answers."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.context import CheckContext
from fairtest.checks.few_shot.row_answers import RowAnswers, judge_answers, row_answers
from fairtest.core.charts import Table
from fairtest.core.errors import InputError, NotApplicableError
from fairtest.core.measurement import PromptInfo
from fairtest.core.metrics import Metric
from fairtest.core.result import Result
from fairtest.data.labels import NO_LABEL
from fairtest.models.base import Scores


@dataclass(frozen=True, repr=False)
class Reading:
    scores: Scores
    """An answer stands as the index of its choice."""
    asked: NDArray[np.bool_]
    answered: NDArray[np.bool_]
    widening: float = 1.0
    """Multiplies each standard error, where the answers were looked at more than once."""
    unmeasured: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    prompt: PromptInfo | None = None
    remarks: list[str] = field(default_factory=list)


def read_every_row(context: CheckContext, metric: Metric | None = None) -> Reading:
    """Without a label, the metric says which outputs are meant."""
    return _scored(context, metric) or _answered(row_answers(context))


def judge_reading(
    context: CheckContext, metric: Metric, judge: Callable[[Reading], Result]
) -> Result:
    """What `judge` makes of the rows. Of a prompted model's, it may be shown more and more."""
    if reading := _scored(context, metric):
        return judge(reading)
    return judge_answers(context, lambda answers: judge(_answered(answers)))


def _scored(context: CheckContext, metric: Metric | None) -> Reading | None:
    """None for a model that only answers prompts."""
    if metric and metric.is_per_case:
        return _figures(context, metric)
    every_row, label = np.ones(len(context.dataset), bool), context.label or NO_LABEL
    try:
        return Reading(context.model.scores(context.dataset, label), every_row, every_row)
    except NotApplicableError:
        if not (context.model.gives_answers and context.label):
            raise
    return None


def _figures(context: CheckContext, metric: Metric) -> Reading:
    figures = context.model.per_case(context.dataset, metric.name)
    if figures.higher_is_better != metric.higher_is_better:
        raise InputError(
            f"Two models disagree on whether higher {metric.name} is better. Make their "
            "`per_case` agree, or give one figure another name."
        )
    known = ~np.isnan(figures.values)
    return Reading(Scores(figures.values), known, known, remarks=list(figures.notes))


def _answered(answers: RowAnswers) -> Reading:
    choices = np.maximum(answers.outcomes, 0)
    is_binary = answers.label.kind == "binary"
    return Reading(
        Scores(choices.astype(np.float64 if is_binary else np.intp), decided=is_binary),
        answers.asked,
        answers.answered,
        answers.widening,
        answers.unmeasured,
        [answers.table],
        answers.prompt.info,
        answers.prompt.remarks,
    )
