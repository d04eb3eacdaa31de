"""What a model says of each row, whether it gives scores or only answers."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.examination import Examination
from fairtest.checks.few_shot.zero_shot import zero_shot_answers
from fairtest.details import Table
from fairtest.errors import NotApplicableError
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


def read_every_row(exam: Examination) -> Reading:
    assert exam.label is not None
    every_row = np.ones(len(exam.dataset), bool)
    try:
        return Reading(exam.model.scores(exam.dataset, exam.label), every_row, every_row)
    except NotApplicableError:
        if not exam.model.gives_answers:
            raise
    answers = zero_shot_answers(exam)
    scores = Scores(answers.positive.astype(np.float64), decided=True)
    return Reading(scores, every_row, answers.answered, 1.0, answers.unmeasured, [answers.table])


def judge_reading(exam: Examination, judge: Callable[[Reading], Result]) -> Result:
    return judge(read_every_row(exam))
