"""Drafts which rows are audited. Pooled with other rows, a biased model's can pass."""

import numpy as np

from fairtest.cli.init import guess
from fairtest.cli.init.guess import Roles, any_of
from fairtest.cli.init.writer import OPEN, Draft
from fairtest.core.phrases import listed
from fairtest.data.column import MOST_VALUES_LISTED, InputColumn
from fairtest.data.groups import MOST_GROUPS, joint_codes
from fairtest.data.patients import looks_like_id

PARTS = {
    "test": any_of("test testing holdout heldout"),
    "training": any_of("train training"),
    "validation": any_of("val valid validate validation dev tune tuning"),
}
PART_WORDS = frozenset().union(*PARTS.values())
SPLIT_WORDS = any_of("split fold partition subset")
MODEL_WORDS = any_of(
    "model classifier algorithm method arch architecture backbone checkpoint version run seed epoch"
)
FINDING_WORDS = any_of("finding task pathology disease condition abnormality class label target")
ANATOMY_WORDS = any_of("structure organ region roi anatomy tissue mask label class")
FILLER_WORDS = any_of("name id type no number is in set data dataset cv k strat")
EVERY_ROW = "all"
FEWEST_STACKED_ROWS = 12


def draft_rows(draft: Draft, roles: Roles, *, has_figures: bool) -> None:
    """Set `split` or `keep`, and take the columns that choose rows out of `roles`."""
    keep = {}
    has_split = False
    for column in [*roles.groups, *roles.labels, *roles.rest]:
        if not 2 <= len(column.texts) <= MOST_GROUPS:
            continue
        parts = _parts(column)
        if not has_split and _is_plain_split(column, parts):
            has_split = True
            _split(draft, column, parts)
        elif content := _mixture(column, parts, roles, has_figures):
            chosen = _ask(draft, column, content)
            if chosen is None:
                continue
            keep[column.name] = [chosen]
        else:
            continue
        roles.take([column])
    if keep:
        draft.set("keep", keep)


def _parts(column: InputColumn) -> dict[str, list[str]]:
    """The column's values that say test, training or validation."""
    said = {text: set(guess.words(text)) for text in column.texts}
    parts = {part: [text for text in said if said[text] & names] for part, names in PARTS.items()}
    return {part: values for part, values in parts.items() if values}


def _is_plain_split(column: InputColumn, parts: dict[str, list[str]]) -> bool:
    """Whether one value says test, and each of the others says training or validation."""
    values = sorted(value for values in parts.values() for value in values)
    return len(parts.get("test", ())) == 1 and values == sorted(column.texts)


def _split(draft: Draft, column: InputColumn, parts: dict[str, list[str]]) -> None:
    test = parts["test"][0]
    draft.comment("Only the test rows are audited.")
    draft.set("split", {"column": column.name} | (parts if "training" in parts else {"test": test}))
    draft.guess("split", f"{column.name}: {column.listing()}; only {test!r} is audited")


def _mixture(
    column: InputColumn, parts: dict[str, list[str]], roles: Roles, has_figures: bool
) -> str | None:
    """What the column seems to tell apart, if that should not be pooled."""
    said = {word for word in guess.words(column.name) if not word.isdigit()} - FILLER_WORDS
    named_as_split = said and said <= SPLIT_WORDS | PART_WORDS
    # A lone "test" is as likely a laboratory's.
    if len(parts) > 1 or "training" in parts or (named_as_split and column.name.lower() != "test"):
        return "test rows and other rows"
    if column in roles.groups:
        return None
    if said and said <= MODEL_WORDS:
        return "several models"
    if has_figures and said and said <= ANATOMY_WORDS and not guess.is_decision(column):
        return "several structures"
    if said and said <= FINDING_WORDS and _names_findings(column, roles):
        return "several findings"
    return "several models or findings" if _repeats_rows(column, roles) else None


def _names_findings(column: InputColumn, roles: Roles) -> bool:
    """Whether a label such as y_true is of the finding in `column`, and no mere summary of it."""
    if guess.is_decision(column):
        return False
    plain = [c for c in roles.labels if c is not column and not guess.topic(c.name)]
    return any(
        joint_codes([column.codes, label.codes]).max() + 1 > len(column.texts)
        for label in plain
        if len(label.texts) <= 4
    )


def _repeats_rows(column: InputColumn, roles: Roles) -> bool:
    """Whether the same cases, with the same labels, come once for each of the column's values."""
    if column in roles.labels or np.ptp(column.counts) or len(column.texts) > MOST_VALUES_LISTED:
        return False
    ids = [other for other in roles.rest if looks_like_id(other.name) and other is not column]
    traits = [*roles.patients, *roles.images, *ids, *roles.groups, *roles.labels]
    if not traits:
        return False
    cases = joint_codes([trait.codes for trait in traits])
    blocks = cases[np.lexsort((cases, column.codes))].reshape(len(column.texts), -1)
    return bool(cases.max() >= FEWEST_STACKED_ROWS and (blocks == blocks[0]).all())


def _ask(draft: Draft, column: InputColumn, content: str) -> str | None:
    """The value to keep, OPEN if there is no answer yet, or None for every row."""
    values = [text for text in column.texts if text]
    every = EVERY_ROW if EVERY_ROW not in values else "every row"
    chosen = draft.choose(
        f"{column.name} seems to tell apart {content}. Which rows are to be audited: "
        f"{listed(values)} or {every}?",
        [*values, every],
        f'Put the value in place of "{OPEN}", or take the column out of `keep` to pool all rows.',
    )
    if chosen and chosen != every:
        draft.guess("rows", f"those where {column.name} is {chosen!r}")
    return None if chosen == every else chosen or OPEN
