"""The prompt as it ships: the label's question, after the examples of [dataset] examples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fairtest.checks.context import CheckContext
from fairtest.checks.few_shot.evidence import prompt_info
from fairtest.core.errors import NotApplicableError
from fairtest.core.measurement import PromptInfo
from fairtest.core.phrases import counted
from fairtest.data import Item
from fairtest.models.prompts.prompt import Demonstration, Prompt

ONE_QUESTION = (
    "The template does not use `question`, so one question's answers are judged against every "
    "label. Use it, or turn off the labels that the template does not ask about."
)


@dataclass(frozen=True, repr=False)
class ShippedPrompt:
    empty: Prompt
    """With no queries yet."""
    info: PromptInfo
    remarks: list[str]

    @classmethod
    def of(cls, context: CheckContext) -> Self:
        if context.label is None:
            raise NotApplicableError("a model that answers prompts needs a label to be asked about")
        label = context.dataset.label(context.label)
        if label.kind == "number":
            raise NotApplicableError(f"a prompt offers choices, and {label.name} is a number")
        shown, remarks = context.dataset.remember(
            ("examples shown", label.name), lambda: _examples(context, label.name)
        )
        template = context.model.template
        if template and shown:
            template.require_examples()
        if template and not template.shows_question and len(context.dataset.labels) > 1:
            remarks = [*remarks, ONE_QUESTION]
        empty = Prompt(label.question, label.choices, shown, ())
        return cls(empty, prompt_info(context.model, len(shown)), remarks)

    def asking(self, queries: Sequence[Item], repeat: int = 0) -> Prompt:
        return replace(self.empty, queries=tuple(queries), repeat=repeat)


def _examples(context: CheckContext, label: str) -> tuple[tuple[Demonstration, ...], list[str]]:
    """The examples in their table's order, and what the decision must say of them."""
    examples = context.dataset.examples()
    if examples is None:
        return (), []
    keys, own = context.dataset.config.dataset, examples.config.dataset
    if not examples.has_items:
        columns = " or ".join(repr(name) for name in (keys.image, keys.text) if name)
        return (), [
            f"The prompt's examples were not sent, since [dataset] examples has no column {columns}"
            ". Add it, to audit the prompt that ships."
        ]
    answers = examples.label(label).codes
    rows = np.flatnonzero(answers >= 0)
    shown = tuple(map(Demonstration, examples.items(rows), answers[rows].tolist()))
    remarks = [
        f"The prompt's examples were sent without {name!r}, a column that their table lacks."
        for name in {keys.image, keys.text} - {own.image, own.text}
    ]
    if unlabelled := len(examples) - len(shown):
        remarks.append(
            f"The prompt lacks {counted(unlabelled, 'example')} whose {label} the config excludes."
        )
    if dropped := examples.source_size - len(examples):
        remarks.append(f"The prompt lacks {counted(dropped, 'example')} that `keep` leaves out.")
    given_away = {each.item for each in shown}
    if seen := sum(item in given_away for item in context.dataset.items()):
        remarks.append(
            f"The prompt's examples give away the answer to {counted(seen, 'test row')}, which "
            "flatters the model. Take them out of the test table."
        )
    return shown, remarks
