"""Finds figures that were computed for each case, such as Dice, and names them."""

import re
from dataclasses import dataclass

from fairtest.cli.init import guess
from fairtest.cli.init.guess import Roles
from fairtest.cli.init.writer import Draft
from fairtest.core.metrics.per_case import is_overlap
from fairtest.core.phrases import listed
from fairtest.data.column import InputColumn
from fairtest.data.groups import is_continuous
from fairtest.data.patients import looks_like_id
from fairtest.data.tables import InputTable

OVERLAPS = {
    "dice": "(m|mean|avg)?dice(s|score|coeff?)?|dscs?|dc",
    "iou": "m?iou|jaccard|jacc?",
    "nsd": "nsd",
}
DISTANCES = {"hausdorff": "hd|hausdorff", "distance": "assd|asd|msd"}
ERRORS = {"error": "mae|ae|abs|absolute"}
FILLER_WORDS = guess.any_of("score coefficient coef coeff index val value distance error err u io")


@dataclass(frozen=True)
class Figure:
    name: str
    column: InputColumn
    higher_is_better: bool
    is_share: bool
    """Whether it is a Dice or an IoU, which the config knows by name."""


def case_figures(roles: Roles, *, errors_too: bool) -> list[Figure]:
    """Overlaps first. `errors_too` is for a table that has no truth to compute errors from."""
    figures: list[Figure] = []
    for kinds in (OVERLAPS, DISTANCES, ERRORS if errors_too else {}):
        for kind, pattern in kinds.items():
            said = {c: guess.words(re.sub("IoU", "Iou", c.name)) for c in roles.candidates}
            columns = [
                column
                for column, words in said.items()
                if any(re.fullmatch(pattern, word) for word in words)
                and "loss" not in words
                and guess.holds_numbers(column, share=0.1)
                and (guess.may_be_score(column) or is_continuous(column))
                and not looks_like_id(column.name)
                and all(column is not figure.column for figure in figures)
            ]
            for column in columns:
                rest = [w for w in said[column] if not re.fullmatch(pattern, w) and w.isascii()]
                rest = [word for word in rest if word not in FILLER_WORDS] if columns[1:] else []
                name = "_".join([kind, *rest])
                name += f"_{len(figures) + 1}" * any(name == figure.name for figure in figures)
                figures.append(Figure(name, column, kinds is OVERLAPS, is_overlap(name)))
    return figures


def ask_for_figure(draft: Draft, table: InputTable, roles: Roles) -> list[Figure]:
    """For a table with no truth, whose figure has a name that says nothing."""
    names = [column.name for column in roles.candidates if guess.holds_numbers(column, share=0.1)]
    how = 'Add it to the model: per_case = { NAME = { column = "...", higher_is_better = true } }.'
    chosen = names and draft.choose(
        f"Which column holds each case's figure: {listed(names)}?", names, how
    )
    way = chosen and draft.choose(f"Is {chosen} better higher or lower?", ["higher", "lower"], how)
    if not chosen or not way:
        return []
    return [Figure("figure", table.column(chosen), way == "higher", is_share=False)]
