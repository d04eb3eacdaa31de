"""A few-shot prompt before it is worded for any model, and what can come back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum

from fairtest.data import Item


@dataclass(frozen=True, repr=False)
class Demonstration:
    """A worked example: an image or a text, and the index of its right answer in `choices`."""

    item: Item
    answer: int
    labels: tuple[tuple[str, str], ...] = ()
    """The row's labels, each with its choice, for a template that shows several findings."""

    def __repr__(self) -> str:
        return f"<demonstration answered {self.answer}>"


@dataclass(frozen=True, repr=False)
class Prompt:
    """One question, asked of each query after the same demonstrations.

    For a binary label, `choices` is (negative, positive). A back end splits the queries as it must.
    """

    question: str
    choices: tuple[str, ...]
    demonstrations: tuple[Demonstration, ...]
    queries: tuple[Item, ...]
    repeat: int = 0
    """Tells apart prompts that are otherwise the same, so that each is really asked."""
    label: str | None = None
    """The label that the question is about, if it is about one."""

    def __repr__(self) -> str:
        return f"<prompt: {len(self.demonstrations)} demonstrations, {len(self.queries)} queries>"


class Unanswered(Enum):
    """Why a query has no answer. None of these is a negative."""

    REFUSED = "refused"
    BLOCKED = "blocked"
    TRUNCATED = "truncated"
    EMPTY = "empty"
    UNPARSEABLE = "unparseable"
    FAILED = "failed"
    CUT = "cut to the server's context"
    UNJUDGED = "unread by the judge"


Answer = int | Unanswered
"""An index into the prompt's choices, or the reason for none."""


@dataclass(frozen=True, repr=False, slots=True)
class Response:
    """All that came back for one query."""

    answer: Answer
    score: float | None = None
    reply: str | None = None
    """The reply's text, which may hold a patient's data."""


Retriever = Callable[[Item, Sequence[Demonstration]], Sequence[Demonstration]]
"""Picks the examples for a query from a pool."""
