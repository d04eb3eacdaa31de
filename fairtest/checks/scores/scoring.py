"""A model's score for each row, whether it gives scores or only answers."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.examination import Examination
from fairtest.details import Table
from fairtest.errors import NotApplicableError
from fairtest.models.base import Scores


@dataclass(frozen=True)
class MissingAnswers:
    """What a result must say about the rows that a model left unanswered."""

    unmeasured: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)


def model_scores(exam: Examination) -> tuple[Scores, NDArray[np.bool_], MissingAnswers]:
    """The scores, which rows have one, and the findings. Answers score 1 for yes and 0 for no."""
    assert exam.label is not None
    try:
        scores = exam.model.scores(exam.dataset, exam.label)
    except NotApplicableError:
        if not exam.model.gives_answers:
            raise
    else:
        return scores, np.ones(len(exam.dataset), bool), MissingAnswers()

    from fairtest.checks.few_shot.zero_shot import zero_shot_answers

    answers = zero_shot_answers(exam)
    findings = MissingAnswers(list(answers.unmeasured), [answers.table])
    return Scores(answers.positive.astype(np.float64)), answers.answered, findings
