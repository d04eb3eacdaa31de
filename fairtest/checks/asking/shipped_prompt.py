"""The prompt as it ships: the label's question, after the examples that the model is given."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from fairtest.checks.asking.outcomes import ask
from fairtest.checks.context import CheckContext
from fairtest.config import Config
from fairtest.core.collate import grouped
from fairtest.core.errors import InputError, ModelError, NotApplicableError
from fairtest.core.measurement import PromptInfo
from fairtest.core.notes import Fact, Note
from fairtest.data import Dataset, Item, read_examples
from fairtest.data.column import describe_rows
from fairtest.models.base import Model
from fairtest.models.prompts.prompt import Demonstration, Prompt, Response, Retriever

RETRIEVALS_TO_SIZE = 10


class Batch(NamedTuple):
    """Queries that may share a request."""

    queries: Sequence[Item]
    repeat: int = 0


@dataclass(frozen=True, repr=False)
class ShippedPrompt:
    model: Model
    empty: Prompt
    """With the fixed examples, and no queries yet."""
    pool: tuple[Demonstration, ...]
    """What a retriever chooses from."""
    info: PromptInfo
    remarks: list[Note]

    @classmethod
    def of(cls, context: CheckContext) -> Self:
        if context.label is None:
            raise NotApplicableError("a model that answers prompts needs a label to be asked about")
        dataset, model = context.dataset, context.model
        label = dataset.label(context.label)
        if label.kind == "number":
            raise NotApplicableError(f"a prompt offers choices, and {label.name} is a number")
        shown: tuple[Demonstration, ...] = ()
        remarks: list[Note] = []
        if (examples := fixed_examples(model, dataset)) is not None:
            key = ("examples shown", examples, label.name)
            shown = dataset.remember(key, lambda: _shown(examples, dataset, label.name))
            keys, own = dataset.config.dataset, examples.config.dataset
            remarks = [
                Fact("The prompt's examples lack an input, and were sent without it", name)
                for name in (*keys.images, keys.text)
                if name and name not in (*own.images, own.text)
            ]
        pool = _pool(dataset, label.name) if callable(model.examples) else ()
        if model.template and (shown or pool):
            model.template.require_examples()
        empty = Prompt(label.question, label.choices, shown, (), label=label.name)
        if pool:
            remarks = [Fact("A retriever chose each query's examples. Rows in its pool", len(pool))]
        return cls(model, empty, pool, prompt_info(model, shipped_size(model, dataset)), remarks)

    def prompts(self, batch: Batch) -> list[Prompt]:
        return [prompt for prompt, _ in self._placed(batch)]

    def ask(self, batches: Sequence[Batch]) -> list[list[Response]]:
        """For each batch, a response to each of its queries."""
        placed = [self._placed(batch) for batch in batches]
        answered = iter(ask(self.model, [prompt for own in placed for prompt, _ in own]))
        by_place = [
            {at: r for _, places in own for at, r in zip(places, next(answered), strict=True)}
            for own in placed
        ]
        return [[own[at] for at in range(len(own))] for own in by_place]

    def _placed(self, batch: Batch) -> list[tuple[Prompt, list[int]]]:
        """A prompt for the queries that get the same examples, and their places in the batch."""
        pick, queries = self.model.examples, batch.queries

        def examples_for(at: int) -> tuple[Demonstration, ...]:
            assert callable(pick)
            return _retrieved(pick, queries[at], self.pool, len(self.empty.choices))

        everyone = list(range(len(queries)))
        fixed = {self.empty.demonstrations: everyone}
        placed = []
        for shown, places in (grouped(everyone, examples_for) if callable(pick) else fixed).items():
            own = tuple(queries[at] for at in places)
            prompt = replace(self.empty, demonstrations=shown, queries=own, repeat=batch.repeat)
            placed.append((prompt, places))
        return placed


def prompt_info(model: Model, examples: int | None = None) -> PromptInfo:
    digest = model.template and model.template.digest
    return PromptInfo(
        template=digest,
        examples=examples,
        retrieved=bool(examples) and callable(model.examples),
        own_pipeline=not model.sends_demonstrations,
    )


def demonstrations(
    dataset: Dataset, rows: Sequence[int], answers: Sequence[int]
) -> list[Demonstration]:
    """Those rows with those answers, and with every label of theirs for a template to show."""
    labels = [label for label in map(dataset.label, dataset.labels) if label.kind != "number"]

    def labels_of(row: int) -> tuple[tuple[str, str], ...]:
        return tuple((own.name, own.choices[own.codes[row]]) for own in labels if own.known[row])

    return list(map(Demonstration, dataset.items(rows), answers, map(labels_of, rows)))


def examples_file(config: Config, model: str | None) -> str | None:
    """The table of a model's fixed examples: its own, or else that of [dataset]."""
    own = config.models[model].examples if model in config.models else None
    if own is None:
        return config.dataset.examples
    return own if isinstance(own, str) and not own.startswith("python:") else None


def read_table_of_examples(dataset: Dataset, path: Path) -> Dataset:
    return dataset.remember(("examples", path), lambda: read_examples(dataset, path))


def fixed_examples(model: Model, dataset: Dataset) -> Dataset | None:
    if model.examples is None:
        return dataset.examples()
    return None if callable(model.examples) else read_table_of_examples(dataset, model.examples)


def shipped_size(model: Model, dataset: Dataset) -> int:
    """How many examples a query gets: for a retriever, the most that the first few get."""
    if not callable(pick := model.examples):
        return len(fixed_examples(model, dataset) or ())
    label = next(
        (each for each in map(dataset.label, dataset.labels) if each.kind != "number"), None
    )
    if label is None:
        return 0

    def most() -> int:
        pool, rows = _pool(dataset, label.name), dataset.shuffled_rows(0)[:RETRIEVALS_TO_SIZE]
        return max(len(_retrieved(pick, q, pool, len(label.choices))) for q in dataset.items(rows))

    return dataset.remember(("examples retrieved", model), most)


def _pool(dataset: Dataset, label: str) -> tuple[Demonstration, ...]:
    if not dataset.config.dataset.has("demonstrations"):
        raise InputError(
            "A retriever needs a pool of patients who are not in the test rows. Name their table "
            "as `demonstrations` under [dataset]."
        )
    pool = dataset.few_shot_split()[0]
    answers = pool.label(label).codes
    rows = np.flatnonzero(answers >= 0)
    return pool.remember(
        ("pool", label), lambda: tuple(demonstrations(pool, rows.tolist(), answers[rows].tolist()))
    )


def _retrieved(
    pick: Retriever, query: Item, pool: tuple[Demonstration, ...], choices: int
) -> tuple[Demonstration, ...]:
    # A list of its own, since a retriever may well sort it in place.
    picked: object = pick(query, list(pool))
    if isinstance(picked, Iterable):
        shown = tuple(picked)
        if all(isinstance(each, Demonstration) and 0 <= each.answer < choices for each in shown):
            return shown
    raise ModelError(
        "The function in `examples` must return a list of the pool's Demonstrations, in the order "
        "in which they are sent."
    )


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
