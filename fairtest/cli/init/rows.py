"""Drafts which rows are audited. Pooled with other rows, a biased model's can pass."""

import numpy as np

from fairtest.cli.init import columns as col
from fairtest.cli.init.columns import any_of
from fairtest.cli.init.tables import Study
from fairtest.cli.init.writer import OPEN, Draft
from fairtest.core.phrases import listed
from fairtest.data.column import InputColumn
from fairtest.data.groups import MOST_GROUPS, joint_codes
from fairtest.data.patients import looks_like_id
from fairtest.data.spelling import words

PARTS = {
    "test": any_of("test testing holdout heldout"),
    "training": any_of("train training"),
    "validation": any_of("val valid validate validation dev tune tuning"),
}
SPLITS = any_of("split fold partition subset").union(*PARTS.values())
MODELS = any_of("model classifier algorithm method arch backbone checkpoint version run seed epoch")
STRUCTURES = any_of("structure organ region roi anatomy tissue mask label class")
FINDINGS = any_of("finding task pathology disease condition abnormality class label target")
FILLER = any_of("name id type no number is in set data dataset cv k strat")


def draft_rows(draft: Draft, study: Study, *, has_metrics: bool) -> None:
    """Sets `split` or `keep`."""
    keep: dict[str, list[str]] = {}
    split = None
    for column in [c for c in study.free if 1 < len(c.texts) <= MOST_GROUPS]:
        values = [text for text in column.anonymous([*column.texts], column.codes) if text]
        parts = {key: [v for v in values if set(words(v)) & said] for key, said in PARTS.items()}
        parts = {key: found for key, found in parts.items() if found}
        is_plain = sum(map(len, parts.values())) == len(column.texts)
        if is_plain and not split and len(test := parts.get("test", [])) == 1:
            split = {"column": column.name} | (parts if "training" in parts else {"test": test})
            draft.set("split", split)
            draft.guess("split", f"{column.name}: {column.listing()}; only {test[0]!r} is audited")
        elif content := _mixture(column, set(parts), study, has_metrics):
            every = "every row" if "all" in values else "all"
            chosen = draft.choose(
                f"{column.name} seems to tell apart {content}. Which rows are to be audited: "
                f"{listed(values)} or {every}?",
                [*values, every],
                f'Put the value in place of "{OPEN}", or take the column out to pool all rows.',
            )
            keep |= {column.name: [chosen or OPEN]} if chosen != every else {}
        else:
            continue
        study.take([column])
    if keep:
        draft.set("keep", keep)


def _mixture(column: InputColumn, parts: set[str], study: Study, has_metrics: bool) -> str | None:
    """What the column seems to tell apart, if that should not be pooled."""
    said = {word for word in col.said(column) if not word.isdigit()} - FILLER or {""}
    # A lone "test" is as likely a laboratory's.
    if len(parts) > 1 or "training" in parts or (said <= SPLITS and column.name.lower() != "test"):
        return "test rows and other rows"
    if col.is_known_group(column) or col.is_yes_or_no(column) or col.is_output(column):
        return None
    if said <= MODELS or (has_metrics and said <= STRUCTURES):
        return "several models" if said <= MODELS else "several structures"
    others = [other for other in study.free if other is not column]
    # A label such as y_true is then of that finding, and no mere summary of the column.
    for label in filter(col.is_yes_or_no, others) if said <= FINDINGS else ():
        is_plain = col.is_possible_label(label) and not col.topic(label)
        if is_plain and joint_codes([column.codes, label.codes]).max() >= len(column.texts):
            return "several findings"
    # The same cases may come once for each of its values.
    traits = [c for c in others if col.is_known_group(c) or looks_like_id(c.name)]
    traits += [*filter(col.is_possible_label, others), *study.patients, *study.images]
    if not traits or np.ptp(column.counts):
        return None
    cases = joint_codes([trait.codes for trait in traits])
    blocks = cases[np.lexsort((cases, column.codes))].reshape(len(column.texts), -1)
    is_stacked = cases.max() >= col.FEW and (blocks == blocks[0]).all()
    return "several models or findings" if is_stacked else None
