"""Finds figures that were computed for each case, such as Dice, and names them."""

import re
from dataclasses import dataclass

from fairtest.data.column import InputColumn
from fairtest.metrics.per_case import is_overlap
from fairtest.scaffold import guess
from fairtest.scaffold.guess import Roles

OVERLAPS = {"dice": "dice|dices|dicescore|dsc|dc|mdice", "iou": "m?iou|jaccard|jacc?", "nsd": "nsd"}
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
                and guess.may_be_score(column)
                and all(column is not figure.column for figure in figures)
            ]
            for column in columns:
                rest = [w for w in said[column] if not re.fullmatch(pattern, w) and w.isascii()]
                rest = [word for word in rest if word not in FILLER_WORDS] if columns[1:] else []
                name = "_".join([kind, *rest])
                name += f"_{len(figures) + 1}" * any(name == figure.name for figure in figures)
                figures.append(Figure(name, column, kinds is OVERLAPS, is_overlap(name)))
    return figures
