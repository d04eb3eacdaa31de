"""A model's score for each row, whether it gives scores or only answers."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.subject import Subject
from fairtest.details import Table
from fairtest.errors import NotApplicableError
from fairtest.models.base import Scores


@dataclass(frozen=True)
class Findings:
    """What a result must say about the rows that a model left unanswered."""

    unmeasured: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)


def model_scores(subject: Subject) -> tuple[Scores, NDArray[np.bool_], Findings]:
    """The scores, which rows have one, and the findings. Answers score 1 for yes and 0 for no."""
    assert subject.label is not None
    try:
        scores = subject.model.scores(subject.dataset, subject.label)
    except NotApplicableError:
        if not subject.model.gives_answers:
            raise
    else:
        return scores, np.ones(len(subject.dataset), bool), Findings()

    from fairtest.checks.zero_shot import zero_shot_answers

    answers = zero_shot_answers(subject)
    findings = Findings(list(answers.unmeasured), [answers.table])
    return Scores(answers.positive.astype(np.float64)), answers.answered, findings
