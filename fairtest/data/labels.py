"""A column of findings, read as positive, negative or excluded."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairtest.config.dataset import LabelConfig, Value
from fairtest.data.column import MOST_VALUES_LISTED, Column
from fairtest.data.spelling import means, spelling, yes_or_no
from fairtest.errors import InputError

EXCLUDED = -1
_UNCOVERED = -2
MOST_LABEL_VALUES = 1000

# Pairs that say yes and no only when they stand alone: F is also a sex.
_PAIRS = [("f", "t"), ("negative", "positive"), ("neg", "pos")]


@dataclass(frozen=True, repr=False, eq=False)
class Label:
    name: str
    truth: NDArray[np.int8]
    """Per row: 1, 0, or -1 where the config excludes the row's value."""
    question: str
    choices: tuple[str, str]
    """The negative answer, then the positive one."""

    def __repr__(self) -> str:
        return f"<label {self.name}>"


def read_truth(name: str, column: Column, config: LabelConfig) -> NDArray[np.int8]:
    """Per row 1, 0 or -1. A value that neither the config nor its spelling explains is an error."""
    if len(column.texts) > MOST_LABEL_VALUES:
        raise InputError(
            f"The label {name!r} cannot be read from {column}, which holds {column.listing()} "
            f"(the limit is {MOST_LABEL_VALUES:,}). Name the column of true findings."
        )
    texts = column.texts.tolist()
    words = {spelling(text) for text in texts if not _among(text, config.exclude)}
    pair = next((pair for pair in _PAIRS if words - {""} <= set(pair)), ())
    meanings = np.array([_meaning(name, text, config, pair) for text in texts], dtype=np.int8)
    truth = meanings[column.codes]
    if (meanings == _UNCOVERED).any():
        uncovered = [repr(text) if text else "blank" for text in column.texts[meanings < EXCLUDED]]
        values = ", ".join(uncovered) if len(texts) <= MOST_VALUES_LISTED else "the values"
        raise InputError(
            f"The {column} holds {column.listing()}. The label {name!r} does not say what to make "
            f"of {values} in {column.rows(truth == _UNCOVERED)}. Under [labels.{_key(name)}], put "
            "each value in `positive`, `negative` or `exclude`, such as positive = [1] and "
            'negative = [0, -1, ""]; "" is a blank.'
        )
    return truth


def _meaning(name: str, text: str, config: LabelConfig, pair: tuple[str, ...]) -> int:
    lists = {1: config.positive or [], 0: config.negative or [], EXCLUDED: config.exclude}
    found = [code for code, values in lists.items() if spelling(text) in map(spelling, values)]
    found = found or [code for code, values in lists.items() if _among(text, values)]
    if len(found) > 1:
        raise InputError(
            f"The label {name!r} has {text!r} in more than one of `positive`, `negative` and "
            "`exclude`. Keep it in one."
        )
    if found:
        return found[0]
    said = bool(pair.index(spelling(text))) if spelling(text) in pair else yes_or_no(text)
    # A list that is given is complete: with positive = [2], a 1 is not taken for a yes.
    if said is None or (config.positive if said else config.negative) is not None:
        return _UNCOVERED
    return int(said)


def _among(text: str, values: list[Value]) -> bool:
    return any(means(text, value) for value in values)


def _key(name: str) -> str:
    return name if name.isidentifier() and name.isascii() else f'"{name}"'
