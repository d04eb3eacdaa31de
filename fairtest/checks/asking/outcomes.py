"""Answers as arrays, and the account of the queries that got none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.cases import CaseOutputs, record_cases
from fairtest.checks.context import CheckContext
from fairtest.core.charts import AnswerCount, Table
from fairtest.core.errors import ModelError
from fairtest.core.notes import Note, TooManyUnanswered
from fairtest.core.stored import Cell
from fairtest.data import Attribute, Dataset, Label
from fairtest.models.base import Model
from fairtest.models.prompts.prompt import Answer, Prompt, Response, Unanswered

Rows = NDArray[np.intp]
Outcomes = NDArray[np.int16]
"""The last axis is the queries. A choice is its index; what is not a choice is negative."""

CODES = {kind: -1 - place for place, kind in enumerate(Unanswered)}
NOT_ASKED = -1 - len(CODES)
EVERYONE = "all"
MOST_UNANSWERED = 0.10
ONE_ANSWER = "The model gave the same answer to every query."
NO_ANSWER_CHANGED = (
    "No answer ever changed, whatever the demonstrations, and fairtest did not itself send them, "
    "so they may never reach the model. Make answer(prompt) use prompt.demonstrations, or give the "
    "model a `template` and reply(message). If it takes none, switch this check off by a rule."
)
HOW_REPLIES_ARE_READ = (
    "A reply, or its `answer_field`, must name one of the label's `choices`: for a binary label, "
    "No and Yes unless you set them. A `score_field` must hold a number."
)


def ask(model: Model, prompts: Sequence[Prompt]) -> list[list[Response]]:
    """In one call to the model, which can then plan, budget and send side by side."""
    responses = model.responses(prompts)
    if [len(each) for each in responses] != [len(prompt.queries) for prompt in prompts]:
        raise ModelError("The model must give exactly one answer to each query of each prompt.")
    return responses


def encode(responses: Sequence[Response | None], choices: int) -> Outcomes:
    """None is a query that was not asked. Raises for an answer that is not one of the choices."""
    codes: dict[Answer, int] = {index: index for index in range(choices)}
    codes.update(CODES.items())
    try:
        return np.array([NOT_ASKED if r is None else codes[r.answer] for r in responses], np.int16)
    except (KeyError, TypeError):
        raise ModelError(
            f"The model gave an answer that is not the index of one of the prompt's {choices} "
            "choices."
        ) from None


def record(
    context: CheckContext,
    condition: str,
    rows: NDArray[np.intp],
    responses: Sequence[Response],
    dataset: Dataset | None = None,
    decisions: NDArray[np.bool_] | None = None,
) -> None:
    """For --fairtest-cases. `rows` are of `dataset`, or else of the check's own."""

    def cases() -> Iterator[CaseOutputs]:
        lost = [r.answer if isinstance(r.answer, Unanswered) else None for r in responses]
        given = [r.answer if r.score is None else r.score for r in responses]
        yield CaseOutputs(
            condition,
            [None if why else output for why, output in zip(lost, given, strict=True)],
            rows,
            dataset,
            decisions,
            statuses=[why.value if why else "answered" for why in lost],
            replies=[each.reply for each in responses],
        )

    record_cases(context, cases)


@dataclass(frozen=True)
class AnswerRates:
    """How the queries of one attribute's groups fared."""

    attribute: Attribute
    asked: NDArray[np.intp]
    lost: dict[Unanswered, NDArray[np.intp]]

    @classmethod
    def of(cls, outcomes: Outcomes, attribute: Attribute) -> "AnswerRates":
        """`attribute.codes` has one group a query."""
        included = attribute.codes >= 0
        flat = outcomes.reshape(-1, len(included))[:, included]

        def per_group(chosen: NDArray[np.bool_]) -> NDArray[np.intp]:
            counts = np.bincount(
                attribute.codes[included], chosen.sum(axis=0), len(attribute.groups)
            )
            return counts.astype(np.intp)

        lost = {kind: per_group(flat == code) for kind, code in CODES.items()}
        return cls(attribute, per_group(flat != NOT_ASKED), lost)

    @property
    def unanswered(self) -> NDArray[np.intp]:
        total: NDArray[np.intp] = np.sum(list(self.lost.values()), axis=0)
        return total

    def excesses(
        self, most: float = MOST_UNANSWERED, of_class: str | None = None, in_condition: bool = False
    ) -> list[Note]:
        """A note for each group with more than the share `most` unanswered."""
        by = self.attribute.name
        notes: list[Note] = []
        for group in np.flatnonzero(self.unanswered > most * self.asked):
            name, asked = self.attribute.groups[group], int(self.asked[group])
            lost = {kind.value: int(counts[group]) for kind, counts in self.lost.items()}
            notes.append(TooManyUnanswered(by, name, lost, asked, most, of_class, in_condition))
        if notes and 2 * self.lost[Unanswered.UNPARSEABLE].sum() > self.asked.sum():
            notes.append(HOW_REPLIES_ARE_READ)
        return notes

    @property
    def table(self) -> Table:
        rows: list[list[Cell]] = []
        for group, name in enumerate(self.attribute.groups):
            asked = int(self.asked[group])
            answered = asked - int(self.unanswered[group])
            rate = round(answered / asked, 4) if asked else None
            rows.append([name, asked, answered, rate, *(int(n[group]) for n in self.lost.values())])
        kinds = [kind.value.capitalize() for kind in self.lost]
        columns = ["Group", "Asked", "Answered", "Answer rate", *kinds]
        return Table(
            title=f"Answers by {self.attribute.name}",
            columns=columns,
            shares=["Answer rate"],
            rows=rows,
            answers=AnswerCount(
                asked=int(self.asked.sum()),
                answered=int((self.asked - self.unanswered).sum()),
                failed=int(self.lost[Unanswered.FAILED].sum()),
            ),
        )


def class_names(label: Label) -> tuple[str, ...]:
    return ("negative", "positive") if label.kind == "binary" else label.classes


def too_many_unanswered(
    outcomes: Outcomes, groups: Attribute, label: Label, truth: NDArray[np.integer]
) -> list[Note]:
    """In a group, or in a class of it. `groups` and `truth` have a code for each query."""
    reasons = AnswerRates.of(outcomes, groups).excesses()
    # Where disease is rare, a tenth of a group can be most of its sick patients.
    for code, name in () if reasons else enumerate(class_names(label)):
        of_class = replace(groups, codes=np.where(truth == code, groups.codes, -1))
        reasons += AnswerRates.of(outcomes, of_class).excesses(of_class=name)
    return reasons


def gives_one_answer(outcomes: Outcomes) -> bool:
    """Whether there are answers, and all are the same."""
    given = outcomes[outcomes >= 0]
    return bool(given.size and given.min() == given.max())


def attribute_or_everyone(dataset: Dataset, by: str | None) -> Attribute:
    if by is None:
        return Attribute(EVERYONE, (EVERYONE,), np.zeros(len(dataset), dtype=np.intp))
    return dataset.attribute(by)
