"""A prompted model's own yes or no on every row, for the checks that compare performance."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.examination import Examination
from fairtest.data import Attribute
from fairtest.details import Table
from fairtest.icl.outcomes import AnswerRates, Outcomes, encode, gives_one_answer
from fairtest.icl.prompt import Prompt
from fairtest.icl.study import attribute_or_everyone


@dataclass(frozen=True, repr=False)
class ZeroShotAnswers:
    positive: NDArray[np.bool_]
    """False where there is no answer, so read it together with `answered`."""
    answered: NDArray[np.bool_]
    unmeasured: list[str]
    table: Table


def zero_shot_answers(exam: Examination) -> ZeroShotAnswers:
    """Ask every row with no demonstrations, once for all the checks of a model and a label."""
    dataset = exam.dataset
    assert exam.label is not None
    label = dataset.label(exam.label)
    attribute = attribute_or_everyone(dataset, exam.by)

    def ask() -> Outcomes:
        # In the few-shot checks' order, so that a cache serves their zero-shot prompt as well.
        rows = dataset.shuffled_rows(dataset.config.statistics.seed)
        prompts = [Prompt(label.question, label.choices, (), tuple(dataset.items(rows)))]
        outcomes = np.empty(len(dataset), dtype=np.int16)
        outcomes[rows] = encode(prompts, exam.model.answers(prompts))[0]
        return outcomes

    outcomes = dataset.remember(("zero-shot answers", exam.model, label.name), ask)
    # Rows whose label is excluded are judged by no check, and must not dilute the rates.
    codes = np.where(label.truth >= 0, attribute.codes, -1)
    rates = AnswerRates.of(outcomes, Attribute(attribute.name, attribute.groups, codes))
    unmeasured = rates.excesses()
    # Where disease is rare, a tenth of a group can be most of its sick patients.
    for truth, kind in () if unmeasured else ((1, "positive"), (0, "negative")):
        of_class = replace(rates.attribute, codes=np.where(label.truth == truth, codes, -1))
        unmeasured += AnswerRates.of(outcomes, of_class).excesses(when=f" among its {kind} rows")
    if gives_one_answer(outcomes[codes >= 0]):
        unmeasured.append("The model gave the same answer to every query.")
    return ZeroShotAnswers(outcomes == 1, outcomes >= 0, unmeasured, rates.table)
