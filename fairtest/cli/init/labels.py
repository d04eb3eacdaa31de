"""Drafts the config's [labels]: what is true of each row."""

import re
from dataclasses import replace

from fairtest.cli.init import guess
from fairtest.cli.init.binary import side_of
from fairtest.cli.init.pair import Truth
from fairtest.cli.init.writer import Draft, toml
from fairtest.config.dataset import LabelConfig
from fairtest.core.errors import InputError
from fairtest.core.phrases import listed
from fairtest.data.column import MOST_VALUES_LISTED, InputColumn
from fairtest.data.labels import read_label
from fairtest.data.spelling import spelling, yes_or_no

MEANINGS = ("positive", "negative", "exclude")
KINDS = {"binary": "", "classes": "classes: ", "grades": "ordered grades: ", "number": "a number: "}


def label_names(truths: list[Truth]) -> dict[InputColumn, str]:
    """Names that are easy to type after -k, unless two would then be the same."""
    columns = [truth.column for truth in truths]
    short = ["_".join(guess.words(column.name)) or column.name for column in columns]
    return {
        column: name if short.count(name) == 1 else column.name
        for column, name in zip(columns, short, strict=True)
    }


def draft_label(draft: Draft, name: str, truth: Truth, *, prompted: bool) -> Truth:
    """Returns the truth with what the user said of its values."""
    column = truth.column
    draft.table("labels", name)
    if truth.one_hot:
        draft.set("column", [each.name for each in truth.one_hot])
    elif name != column.name:
        draft.set("column", column.name)
    draft.guess("label", f"{column.name}: {KINDS[truth.kind]}{column.listing()}")
    if truth.kind != "binary":
        _kind(draft, truth)
        return truth
    try:
        read_label(name, column, LabelConfig(), "")
    except InputError:
        truth = replace(truth, keys=_meanings(draft, column))
    if prompted:
        draft.comment("What a model that takes prompts is asked. Word it as you would in use.")
        draft.suggest("question", f"Is there {name.replace('_', ' ')}?")
    return truth


def _kind(draft: Draft, truth: Truth) -> None:
    if truth.kind != "number":
        draft.comment('"grades" have an order, and "classes" have none.')
    draft.set("kind", truth.kind)
    for key, values in truth.keys.items():
        draft.set(key, values if key == "choices" else [*map(_typed, values)])
    if "classes" in truth.keys:
        classes = truth.keys["classes"]
        if others := truth.keys.get("choices"):
            classes = [f"{name} ({other})" for name, other in zip(classes, others, strict=True)]
        draft.guess("classes", f"in this order: {listed(classes)}")
    if left_out := truth.keys.get("exclude"):
        shown = listed([repr(value) if value else "blank" for value in left_out])
        draft.guess("left out", f"rows where {truth.column.name} is {shown}")


def _meanings(draft: Draft, column: InputColumn) -> dict[str, list[str]]:
    """Sort the label's values. One that is left unsorted stops the audit."""
    values = list({spelling(text): text for text in column.texts[:MOST_VALUES_LISTED]}.values())
    # Beside a 2 or a 3, a 1 is a class's number and need not be a yes.
    plain = all(side_of(v) is not None or spelling(v) in guess.UNCERTAIN for v in values)
    if not plain and len(values) > 2:
        draft.comment('For a model that tells all these apart, write kind = "classes" instead.')
    sorted_values: dict[str, list[str]] = {meaning: [] for meaning in MEANINGS}
    for value in values:
        if plain and (said := side_of(value)) is not None:
            meaning: str | None = "positive" if said else "negative"
            if said and yes_or_no(value) is None:
                draft.guess("positive", repr(value))
        else:
            shown = repr(_typed(value)) if value else "a blank"
            meaning = draft.choose(
                f"In {column.name}, is {shown} positive, negative or to exclude?",
                MEANINGS,
                f"Add {toml(_typed(value))} to a list below.",
            )
        if meaning:
            sorted_values[meaning].append(value)
    for meaning, those in sorted_values.items():
        draft.set(meaning, [*map(_typed, those)])
    return sorted_values


def _typed(value: str) -> int | str:
    return int(spelling(value)) if re.fullmatch(r"-?[1-9]\d{0,15}|0", spelling(value)) else value
