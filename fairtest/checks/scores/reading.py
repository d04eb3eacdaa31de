"""What a model says of each row, whether it gives scores or only answers."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.examination import Examination
from fairtest.checks.few_shot.row_answers import RowAnswers, judge_answers, row_answers
from fairtest.data.labels import NO_LABEL
from fairtest.details import Table
from fairtest.errors import InputError, NotApplicableError
from fairtest.measurement import PromptInfo
from fairtest.metrics import Metric
from fairtest.models.base import Scores
from fairtest.result import Result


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


def read_every_row(exam: Examination, metric: Metric | None = None) -> Reading:
    """Without a label, the metric says which outputs are meant."""
    return _scored(exam, metric) or _answered(row_answers(exam))


def judge_reading(exam: Examination, metric: Metric, judge: Callable[[Reading], Result]) -> Result:
    """What `judge` makes of the rows. Of a prompted model's, it may be shown more and more."""
    if reading := _scored(exam, metric):
        return judge(reading)
    return judge_answers(exam, lambda answers: judge(_answered(answers)))


def _scored(exam: Examination, metric: Metric | None) -> Reading | None:
    """None for a model that only answers prompts."""
    if metric and metric.is_per_case:
        return _figures(exam, metric)
    every_row, label = np.ones(len(exam.dataset), bool), exam.label or NO_LABEL
    try:
        return Reading(exam.model.scores(exam.dataset, label), every_row, every_row)
    except NotApplicableError:
        if not (exam.model.gives_answers and exam.label):
            raise
    return None


def _figures(exam: Examination, metric: Metric) -> Reading:
    figures = exam.model.per_case(exam.dataset, metric.name)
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
