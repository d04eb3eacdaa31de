"""What is true of each row: a finding, a class, a grade or a number."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtest.config.dataset import LabelConfig, Value
from fairtest.core.check import LabelKind
from fairtest.core.errors import InputError, NotApplicableError
from fairtest.core.phrases import listed
from fairtest.data.column import MOST_VALUES_LISTED, TEXT, InputColumn
from fairtest.data.spelling import as_number, in_order, means, spelling, toml_key, yes_or_no

NO_LABEL = "(none)"
"""Asks a model for its scores where nothing is known of the rows."""
EXCLUDED = -1
_UNCOVERED = -2
MOST_LABEL_VALUES = 1000
MOST_CLASSES = 200

# Pairs that say yes and no only when they stand alone: F is also a sex.
_PAIRS = [("f", "t"), ("negative", "positive"), ("neg", "pos")]


@dataclass(frozen=True, repr=False, eq=False)
class Label:
    name: str
    kind: LabelKind
    values: NDArray[Any]
    """Per row: its code or, for a number, the number."""
    classes: tuple[str, ...]
    """Their names, in order. A number has none."""
    question: str
    choices: tuple[str, ...]
    """The answer for each class."""
    members: dict[str, int]
    """The column's values in order, each with its code. A binary label may pool several."""
    unit: str | None = None
    blanks: NDArray[np.bool_] | None = None
    """The rows that are excluded for a cell with no value, if there are any."""

    @property
    def blank(self) -> NDArray[np.bool_]:
        return np.zeros(len(self.values), bool) if self.blanks is None else self.blanks

    def shown(self, member: str) -> str:
        """A value as a message may give it: a class that one patient holds goes by its row."""
        return member if self.kind == "binary" else self.classes[self.members[member]]

    @property
    def listing(self) -> str:
        return listed([self.shown(member) for member in self.members])

    @property
    def truth(self) -> NDArray[np.int8]:
        """Of a binary label, per row: 1, 0, or -1 where the config excludes the row's value."""
        if self.kind != "binary":
            raise NotApplicableError(f"the label {self.name} is not binary")
        return self.values

    @cached_property
    def codes(self) -> NDArray[np.intp]:
        """Per row: an index into `classes`, or -1 where it is excluded."""
        if self.kind == "number":
            raise NotApplicableError(f"the label {self.name} is a number, not a class")
        return self.values.astype(np.intp)

    @cached_property
    def class_numbers(self) -> NDArray[np.float64]:
        """Per class: the number that names a grade, or else its place."""
        named = np.array([as_number(name) for name in self.classes])
        usable = self.kind == "grades" and np.isfinite(named).all()
        return named if usable else np.arange(len(named), dtype=np.float64)

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        """Per row: the number, or that of its class; NaN where it is excluded."""
        if self.kind == "number":
            return self.values
        return np.append(self.class_numbers, np.nan)[self.codes]

    @cached_property
    def known(self) -> NDArray[np.bool_]:
        """The rows that are not excluded."""
        return np.isfinite(self.values) if self.kind == "number" else self.values >= 0

    @cached_property
    def strata(self) -> NDArray[np.integer]:
        """Codes to split or match rows by: the class, or a number's quartile."""
        if self.kind != "number":
            return self.values
        edges = np.nanquantile(self.values, [0.25, 0.5, 0.75])
        return np.where(self.known, np.searchsorted(edges, self.values), EXCLUDED)

    def code_of(self, name: object) -> int | None:
        """The code of the class that a value of the column, or a choice, stands for."""
        spelt = spelling(str(name))
        if spelt not in self._codes and self.kind == "binary":
            said = yes_or_no(spelt)
            return None if said is None else int(said)
        return self._codes.get(spelt)

    @cached_property
    def _codes(self) -> dict[str, int]:
        choices = {spelling(choice): code for code, choice in enumerate(self.choices)}
        return choices | {spelling(name): code for name, code in self.members.items() if code >= 0}

    def take(self, rows: NDArray[np.intp]) -> "Label":
        return replace(
            self,
            values=self.values[rows],
            blanks=None if self.blanks is None else self.blanks[rows],
        )

    def __repr__(self) -> str:
        return f"<label {self.name}>"


def no_label(rows: int) -> Label:
    sides = ("negative", "positive")
    return Label(NO_LABEL, "binary", np.zeros(rows, np.int8), sides, "", sides, {"0": 0, "1": 1})


def read_label(
    name: str, column: InputColumn, config: LabelConfig, medium: str, like: Label | None = None
) -> Label:
    """A value that neither the config nor its spelling explains is an error.

    `like` is the same label of the test rows, whose classes other rows take.
    """
    topic = name.replace("_", " ")
    if config.kind == "number":
        question = config.question or f"What is the {topic} in this {medium}?"
        return Label(
            name, "number", _numbers(name, column, config), (), question, (), {}, config.unit
        )
    if len(column.texts) > MOST_LABEL_VALUES:
        raise InputError(
            f"The label {name!r} cannot be read from {column}, which holds {column.listing()} "
            f"(the limit is {MOST_LABEL_VALUES:,}). Name the column of true findings or, for a "
            'measurement, add kind = "number".'
        )
    if config.kind == "binary":
        truth, members = _binary(name, column, config)
        question = config.question or f"Does this {medium} show {topic}?"
        sides = ("negative", "positive")
        return Label(name, "binary", truth, sides, question, config.choices, members)
    classes = tuple(like.members) if like else _classes(name, column, config)
    choices = config.choices if "choices" in config.model_fields_set else classes
    codes = _class_codes(name, column, config, classes)
    shown = (
        like.classes if like else classes if config.classes else column.anonymous(classes, codes)
    )
    if len(choices) != len(classes):
        raise InputError(
            f"The label {name!r} has {len(choices)} `choices` for {len(classes)} classes. Give "
            f"one for each, in this order: {', '.join(shown)}."
        )
    question = config.question or f"Which {topic} does this {medium} show?"
    members = {member: code for code, member in enumerate(classes)}
    return Label(name, config.kind, codes, tuple(shown), question, choices, members)


def from_one_hot(columns: Sequence[InputColumn]) -> InputColumn:
    """One column that names each row's class; blank where no column has a 1."""
    name = None
    if not columns[1:]:  # a list in each cell
        name, flags = columns[0].name, columns[0].vectors.T
        columns = [
            replace(columns[0], name=str(n), cells=pd.Series(f)) for n, f in enumerate(flags)
        ]
    flags, first = np.column_stack([column.scores for column in columns]), columns[0]
    bad = ~np.isin(flags, (0, 1)).all(axis=1) | (flags.sum(axis=1) > 1)
    if (bad := bad & ~np.isnan(flags).all(axis=1)).any():
        raise InputError(
            f"In {first.table}, the columns {first.name!r} to {columns[-1].name!r} must have a 1 "
            f"for the true class and a 0 for each other, and do not in {first.rows(bad)}. Correct "
            "the cells or, if findings can occur together, make each column a label of its own."
        )
    headers = [column.name for column in columns]
    prefix = re.sub(r"[^\W_]*$", "", headers[0])
    while not all(header.startswith(prefix) for header in headers):
        prefix = re.sub(r"[^\W_]*.$", "", prefix, flags=re.DOTALL)
    names = [header.removeprefix(prefix) or header for header in headers]
    codes = np.where((flags == 1).any(axis=1), flags.argmax(axis=1), -1)
    cells = pd.Series(np.array([*names, ""], dtype=object)[codes], dtype=TEXT)
    name = name or prefix.strip(" _.-") or "class"
    return replace(first, name=name, cells=cells)


def _binary(
    name: str, column: InputColumn, config: LabelConfig
) -> tuple[NDArray[np.int8], dict[str, int]]:
    texts = column.texts.tolist()
    words = {spelling(text) for text in texts if not _among(text, config.exclude)}
    pair = next((pair for pair in _PAIRS if words - {""} <= set(pair)), ())
    meanings = np.array([_meaning(name, text, config, pair) for text in texts], dtype=np.int8)
    if (meanings == _UNCOVERED).any():
        raise _uncovered(
            name,
            column,
            meanings == _UNCOVERED,
            "put each value in `positive`, `negative` or `exclude`, such as positive = [1] and "
            'negative = [0, -1, ""]; "" is a blank. If the label is not binary, '
            'add kind = "classes", "grades" or "number"',
        )
    lists = [*(config.positive or []), *(config.negative or [])]
    absent = [str(value) for value in lists if not any(means(text, value) for text in texts)]
    values = list(map(str, config.classes)) or in_order([*texts, *absent])
    members = {value: max(_meaning(name, value, config, pair), EXCLUDED) for value in values}
    return meanings[column.codes], members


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


def _classes(name: str, column: InputColumn, config: LabelConfig) -> tuple[str, ...]:
    classes = list(map(str, config.classes))
    if not classes:
        classes = in_order(text for text in column.texts if not _among(text, config.exclude))
        if config.kind == "grades":
            classes = _scale(name, column, classes)
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise InputError(
            f"The label {name!r} needs 2 to {MOST_CLASSES} classes, and the {column} holds "
            f'{column.listing()}. Name another column or, for a measurement, use kind = "number".'
        )
    return tuple(classes)


def _scale(name: str, column: InputColumn, grades: list[str]) -> list[str]:
    """With any whole grade that no row has, so that two steps do not count as one."""
    numbers = np.array([as_number(grade) for grade in grades])
    if not np.isfinite(numbers).all():
        raise InputError(
            f"The order of the grades in {column} is unclear: it holds {column.listing()}. Under "
            f"{_table(name)}, list them from the lowest to the highest: classes = [...]."
        )
    if len(grades) and not (numbers % 1).any() and np.ptp(numbers) < 2 * len(grades):
        return [str(grade) for grade in range(int(numbers[0]), int(numbers[-1]) + 1)]
    return grades


def _class_codes(
    name: str, column: InputColumn, config: LabelConfig, classes: tuple[str, ...]
) -> NDArray[np.int16]:
    places = {spelling(member): code for code, member in enumerate(classes)}
    places |= {spelling(value): EXCLUDED for value in config.exclude}
    codes = np.array([places.get(spelling(text), _UNCOVERED) for text in column.texts], np.int16)
    if (codes == _UNCOVERED).any():
        fix = 'put each value in `classes` or `exclude`; "" is a blank'
        raise _uncovered(name, column, codes == _UNCOVERED, fix)
    return codes[column.codes]


def _numbers(name: str, column: InputColumn, config: LabelConfig) -> NDArray[np.float64]:
    numbers = column.measurements
    excluded = np.isin(numbers, [as_number(value) for value in config.exclude])
    unread = np.flatnonzero(~np.isfinite(numbers))
    if len(unread):
        excluded[unread] = [_among(text, config.exclude) for text in column.text_of(unread)]
    if len(bad := unread[~excluded[unread]]):
        raise InputError(
            f"The label {name!r} is a number, and the {column} has none in {column.rows(bad)}. "
            f'Fill in these cells or, under {_table(name)}, leave them out: exclude = ["", "NA"].'
        )
    return np.where(excluded, np.nan, numbers)


def _uncovered(name: str, column: InputColumn, which: NDArray[np.bool_], fix: str) -> InputError:
    few = len(column.texts) <= MOST_VALUES_LISTED
    values = ", ".join(column.shown[at] for at in np.flatnonzero(which)) if few else "the values"
    return InputError(
        f"The {column} holds {column.listing()}. The label {name!r} does not say what to make of "
        f"{values} in {column.rows(which[column.codes])}. Under {_table(name)}, {fix}."
    )


def _among(text: str, values: list[Value]) -> bool:
    return any(means(text, value) for value in values)


def _table(name: str) -> str:
    return f"[labels.{toml_key(name)}]"
