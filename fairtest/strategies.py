"""Hypothesis strategies for few-shot prompts, drawn from a dataset's own rows.

A failure shrinks to the fewest demonstrations that still show it, and its report names their rows.
"""

from dataclasses import replace

import numpy as np
from hypothesis import note
from hypothesis import strategies as st

from fairtest.core.errors import InputError
from fairtest.data import Dataset
from fairtest.models.loading import DatasetLike, load_dataset
from fairtest.models.prompts.prompt import Demonstration, Prompt

__all__ = ["demonstration_sets", "prompts", "reorderings"]


def demonstration_sets(
    dataset: DatasetLike, *, label: str, min_size: int = 0, max_size: int = 8
) -> st.SearchStrategy[tuple[Demonstration, ...]]:
    """Tuples of different demonstrations from the dataset's pool, each with its true answer."""
    source = _Source(dataset, label, min_size, max_size)
    rows = st.lists(source.pool_rows, min_size=min_size, max_size=max_size, unique=True)
    return rows.map(source.demonstrations)


def prompts(
    dataset: DatasetLike, *, label: str, min_size: int = 0, max_size: int = 8
) -> st.SearchStrategy[Prompt]:
    """Prompts for `model.answers`: a set of demonstrations, and one query of another patient."""
    source = _Source(dataset, label, min_size, max_size)
    rows = st.lists(source.pool_rows, min_size=min_size, max_size=max_size, unique=True)
    return st.tuples(source.query_rows, rows).map(lambda drawn: source.prompt(*drawn))


def reorderings(
    dataset: DatasetLike, *, label: str, min_size: int = 2, max_size: int = 8
) -> st.SearchStrategy[tuple[Prompt, Prompt]]:
    """Pairs of prompts that differ in the order of their demonstrations, and in nothing else."""
    if min_size < 2:
        raise InputError(f"It takes two demonstrations to reorder, but min_size is {min_size}.")
    source = _Source(dataset, label, min_size, max_size)
    # Each row carries its place in the second order, so that it can be shrunk away from both.
    placed_rows = st.lists(
        st.tuples(source.pool_rows, st.integers(0, max_size)),
        min_size=min_size,
        max_size=max_size,
        unique_by=lambda placed: placed[0],
    )

    def both_orders(drawn: tuple[int, list[tuple[int, int]]]) -> tuple[Prompt, Prompt]:
        query, placed = drawn
        first = [row for row, _ in placed]
        second = [row for row, _ in sorted(placed, key=lambda pair: pair[1])]
        prompt = source.prompt(query, first)
        reordered = source.demonstrations(first[::-1] if second == first else second)
        return prompt, replace(prompt, demonstrations=reordered)

    return st.tuples(source.query_rows, placed_rows).map(both_orders)


class _Source:
    """The rows to draw from. Images are checked here, outside Hypothesis's time limits."""

    def __init__(self, dataset: DatasetLike, label: str, min_size: int, max_size: int) -> None:
        self._pool, self._queries = load_dataset(dataset).few_shot_split()
        self._label = self._pool.label(label)
        self._pool_items, self._query_items = self._pool.items(), self._queries.items()
        labelled = [row for row in _in_order(self._pool) if self._label.codes[row] >= 0]
        if not 0 <= min_size <= max_size:
            raise InputError(f"min_size ({min_size}) must be from 0 to max_size ({max_size}).")
        if len(labelled) < max(min_size, 1):
            raise InputError(
                f"The demonstration pool has {len(labelled)} rows with a value for {label!r}, "
                f"and min_size is {min_size}. Lower it, or add rows to [dataset] demonstrations."
            )
        self.pool_rows = st.sampled_from(labelled)
        self.query_rows = st.sampled_from(_in_order(self._queries))

    def demonstrations(self, rows: list[int]) -> tuple[Demonstration, ...]:
        answers = self._label.codes[np.array(rows, dtype=np.intp)].tolist()
        shown = [
            f"{_row_name(self._pool, row)} ({self._label.choices[answer]})"
            for row, answer in zip(rows, answers, strict=True)
        ]
        note(f"Demonstrations: {', '.join(shown) or 'none'}")
        return tuple(map(Demonstration, [self._pool_items[row] for row in rows], answers))

    def prompt(self, query: int, rows: list[int]) -> Prompt:
        note(f"Query: {_row_name(self._queries, query)}")
        question, choices = self._label.question, self._label.choices
        return Prompt(question, choices, self.demonstrations(rows), (self._query_items[query],))


def _in_order(dataset: Dataset) -> list[int]:
    return [int(row) for row in dataset.shuffled_rows(dataset.config.statistics.seed)]


def _row_name(dataset: Dataset, row: int) -> str:
    return f"row {dataset.source_rows[row] + 1}"
