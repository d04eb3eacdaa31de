"""The prompt as it ships: the label's question, after the examples of [dataset] examples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from fairtest.checks.context import CheckContext
from fairtest.checks.few_shot.evidence import prompt_info
from fairtest.checks.few_shot.outcomes import ask
from fairtest.checks.few_shot.study import demonstrations
from fairtest.core.collate import grouped
from fairtest.core.errors import InputError, NotApplicableError
from fairtest.core.measurement import PromptInfo
from fairtest.data import Dataset, Item
from fairtest.data.column import describe_rows
from fairtest.models.base import Model
from fairtest.models.prompts.prompt import Demonstration, Prompt, Response


class Batch(NamedTuple):
    """Queries that may share a request."""

    queries: Sequence[Item]
    repeat: int = 0


@dataclass(frozen=True, repr=False)
class ShippedPrompt:
    model: Model
    empty: Prompt
    """With no queries yet."""
    info: PromptInfo
    remarks: list[str]

    @classmethod
    def of(cls, context: CheckContext) -> Self:
        if context.label is None:
            raise NotApplicableError("a model that answers prompts needs a label to be asked about")
        dataset, model = context.dataset, context.model
        label = dataset.label(context.label)
        if label.kind == "number":
            raise NotApplicableError(f"a prompt offers choices, and {label.name} is a number")
        shown: tuple[Demonstration, ...] = ()
        remarks = []
        if (examples := dataset.examples()) is not None:
            key = ("examples shown", examples, label.name)
            shown = dataset.remember(key, lambda: _shown(examples, dataset, label.name))
            keys, own = dataset.config.dataset, examples.config.dataset
            remarks = [
                f"The prompt's examples have no {name!r}, and were sent without it."
                for name in {keys.image, keys.text} - {own.image, own.text}
            ]
        if model.template and shown:
            model.template.require_examples()
        empty = Prompt(label.question, label.choices, shown, (), label=label.name)
        return cls(model, empty, prompt_info(model, len(shown)), remarks)

    def prompts(self, batch: Batch) -> list[Prompt]:
        return [replace(self.empty, queries=tuple(batch.queries), repeat=batch.repeat)]

    def ask(self, batches: Sequence[Batch]) -> list[list[Response]]:
        """For each batch, a response to each of its queries."""
        return ask(self.model, [prompt for batch in batches for prompt in self.prompts(batch)])


def _shown(examples: Dataset, test: Dataset, label: str) -> tuple[Demonstration, ...]:
    """All the examples, in their table's order. With any fewer it would be another prompt."""
    answers = examples.label(label).codes
    if (answers < 0).any():
        raise InputError(
            f"The prompt's examples have no usable value of {label!r} in "
            f"{describe_rows(examples.source_rows[answers < 0])}, so the prompt that ships cannot "
            "be sent. Give each example the answer that the prompt shows for it."
        )
    shown = tuple(demonstrations(examples, range(len(examples)), answers.tolist()))
    if len(rows := _given_away(examples, test)):
        raise InputError(
            "The prompt's examples give away the answer to the test table's "
            f"{describe_rows(test.source_rows[rows])}, which would flatter the model. Take those "
            "out of the test table."
        )
    return shown


def _given_away(examples: Dataset, test: Dataset) -> list[int]:
    """The test rows that are examples too. Another patient's note may read the same by chance."""
    column = test.config.dataset.patient
    has_ids = column in examples.frame and column in test.frame

    def cases(dataset: Dataset) -> list[tuple[Item, str]]:
        ids = dataset.frame[column].astype(str) if has_ids else [""] * len(dataset)
        return list(zip(dataset.items(), ids, strict=True))

    shown = set(cases(examples))
    rows = [row for row, case in enumerate(cases(test)) if case in shown]
    alike = grouped(rows, test.items().__getitem__).values()
    return sorted(row for own in alike if has_ids or np.ptp(test.patients[own]) == 0 for row in own)
