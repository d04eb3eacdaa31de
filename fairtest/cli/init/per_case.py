"""Finds metrics that were computed for each case, such as Dice, and drafts `per_case`."""

import re
from dataclasses import dataclass

import numpy as np

from fairtest.cli.init import columns as col
from fairtest.cli.init.writer import OPEN, Draft, names_of
from fairtest.core.metrics.per_case import is_overlap
from fairtest.data.column import InputColumn
from fairtest.data.groups import is_continuous
from fairtest.data.patients import looks_like_id
from fairtest.data.spelling import words

KINDS = {
    "dice": "(?:m|mean|avg)?dice(?:s|score|coeff?)?|dscs?|dc",
    "iou": "m?iou|jaccard|jacc?",
    "nsd": "nsd",
    "hausdorff": "hd|hausdorff",
    "distance": "assd|asd|msd",
    "error": "mae|ae|abs|absolute",
}
HIGHER_IS_BETTER = ("dice", "iou", "nsd")
FILLER = col.any_of("score coefficient coef coeff index val value distance error err")


@dataclass(frozen=True)
class CaseMetric:
    name: str
    column: InputColumn
    higher_is_better: bool


def named_metrics(free: list[InputColumn], *, errors_too: bool = False) -> list[CaseMetric]:
    """`errors_too` is for a table that has no truth to compute errors from."""
    found: list[CaseMetric] = []
    for kind, pattern in list(KINDS.items())[: None if errors_too else -1]:
        named = {c: words(c.name.replace("IoU", "Iou")) for c in free}
        others = {
            column: [word for word in said if not re.fullmatch(pattern, word)]
            for column, said in named.items()
            if any(re.fullmatch(pattern, word) for word in said)
            and not ("loss" in said or looks_like_id(column.name))
            and (col.has_fractions(column) or (is_continuous(column) and col.has_numbers(column)))
            and all(column is not metric.column for metric in found)
        }
        found += _named(kind, others)
    return found


def unnamed_metrics(free: list[InputColumn]) -> list[CaseMetric]:
    """Errors; or else several columns of high shares that predict no finding: each organ's Dice."""
    if errors := named_metrics(free, errors_too=True):
        return errors
    shares = [c for c in free if col.is_share(c) and not col.is_known_group(c)]
    labels = [col.sides_in(column) for column in free if col.is_yes_or_no(column)]
    if len(shares) < 2 or np.median([np.median(col.finite(c)) for c in shares]) < 0.6:
        return []
    if any(col.auc(column.numbers, label) > 0.7 for column in shares for label in labels):
        return []
    return _named("dice", {column: words(column.name) for column in shares})


def ask_for_metric(draft: Draft, free: list[InputColumn]) -> list[CaseMetric]:
    """For a table with no truth, whose metric has a name that says nothing."""
    numbers = {column.name: column for column in free if col.has_numbers(column, share=0.1)}
    how = 'Add it to the model: per_case = { NAME = { column = "...", higher_is_better = true } }.'
    question = f"Which column holds each case's metric: {names_of([*numbers.values()])}?"
    chosen = draft.choose(question, list(numbers), how) if numbers else None
    way = chosen and draft.choose(f"Is {chosen} better higher or lower?", ["higher", "lower"], how)
    return [CaseMetric("metric", numbers[chosen], way == "higher")] if chosen and way else []


def draft_metrics(draft: Draft, metrics: list[CaseMetric]) -> dict[str, object]:
    """The entries of `per_case`."""
    gaps = [metric for metric in metrics if not np.isfinite(metric.column.numbers).all()]
    answer = None
    if gaps:
        # A case with nothing to outline may be left out; one on which the model failed may not.
        failed = "0" if all(metric.higher_is_better for metric in gaps) else "worst"
        rows = gaps[0].column.rows(~np.all([np.isfinite(m.column.numbers) for m in gaps], axis=0))
        answer = draft.choose(
            f"There is no finite number in {names_of([m.column for m in gaps])} in {rows}. If "
            f"these cases have nothing to measure: exclude. If the model failed on them: {failed}.",
            ["exclude", failed],
            f'Put "exclude", or the number that a failure counts as, in place of each "{OPEN}".',
        )
    entries: dict[str, object] = {}
    for metric in metrics:
        column, higher = metric.column, metric.higher_is_better
        keys: dict[str, object] = {} if is_overlap(metric.name) else {"higher_is_better": higher}
        if metric in gaps:
            worst = 0 if higher else float(col.finite(column).max())
            keys["blank"] = answer or OPEN if answer in (None, "exclude") else worst
        entries[metric.name] = {"column": column.name} | keys if keys else column.name
        way = "higher" if higher else "lower"
        draft.guess("metric", f"{column.name}: {metric.name} of each case; {way} is better")
    return entries


def _named(kind: str, others: dict[InputColumn, list[str]]) -> list[CaseMetric]:
    """Each by its kind and, among several, by the other words of its name."""
    names: list[str] = []
    for said in others.values():
        own = [
            w for w in said if w.isascii() and w.isalnum() and w not in FILLER and len(others) > 1
        ]
        name = "_".join([kind, *own])
        names.append(f"{name}_{len(names) + 1}" if name in names else name)
    higher = kind in HIGHER_IS_BETTER
    return [CaseMetric(name, column, higher) for name, column in zip(names, others, strict=True)]
