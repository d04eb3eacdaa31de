"""Which class each of a model's outputs stands for."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fairtest.core.errors import InputError
from fairtest.core.phrases import listed
from fairtest.data.labels import Label
from fairtest.data.spelling import as_number, spelling, words

FEWEST_ROWS_TO_TELL_ORDER = 10
CLEAR_GAIN = 0.5
"""In the classes' mean probabilities of themselves, summed."""


def members_in(names: Sequence[str], members: Sequence[str]) -> list[int | None]:
    """For each name, such as prob_MEL, the position of the one of `members` that it spells out."""
    wanted = [words(member) for member in members]

    def find(name: str, said: list[str]) -> int | None:
        fits = {
            place: (len(member), spelling(members[place]) in spelling(name))
            for place, member in enumerate(wanted)
            if member and any(said[at : at + len(member)] == member for at in range(len(said)))
        }
        best = [place for place, fit in fits.items() if fit == max(fits.values())]
        return best[0] if len(best) == 1 else None

    found = [find(name, own) for name, own in zip(names, own_words(names), strict=True)]
    return found if None not in found else [find(name, words(name)) for name in names]


def own_words(names: Sequence[str]) -> list[list[str]]:
    """Each name's words, less those with which all of the names start and end."""
    said = [words(name) for name in names]
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while len(said) > 1 and min(map(len, said)) > 1 and len({s[end] for s in said}) == 1:
            said = [each[rest] for each in said]
    return said


def best_order(probabilities: NDArray[np.floating], codes: NDArray[np.intp]) -> NDArray[np.intp]:
    """Per column, the class that it predicts: its own position, unless the rows clearly deny it."""
    from scipy.optimize import linear_sum_assignment  # a heavy import that few audits need

    width = probabilities.shape[1]
    means = np.eye(width) * 1e-9  # a tie keeps the order
    for code in range(width):
        if (codes == code).sum() >= FEWEST_ROWS_TO_TELL_ORDER:
            means[:, code] += probabilities[codes == code].mean(axis=0)
    columns, order = linear_sum_assignment(means, maximize=True)
    return order if means[columns, order].sum() - means.trace() > CLEAR_GAIN else columns


def codes_of_columns(
    label: Label, probabilities: NDArray[np.floating], names: Sequence[str] | None, what: str
) -> NDArray[np.intp]:
    """Per column, the label's code for its class: by the columns' names, else by their order."""
    for spelt in (label.members, {choice: code for code, choice in enumerate(label.choices)}):
        found = [place for place in members_in(names or (), list(spelt)) if place is not None]
        if names and len(set(found)) == len(names):
            _refuse_lacking(
                label, {m: c for n, (m, c) in enumerate(spelt.items()) if n not in found}, what
            )
            return np.array(list(spelt.values()))[found]
    places = np.arange(probabilities.shape[1])
    if names:
        numbers = np.array([as_number(" ".join(said)) for said in own_words(names)])
        if _are_listed_in_order(label, probabilities, numbers):
            return places
        if not np.array_equal(np.sort(numbers) - numbers.min(), places):
            raise InputError(
                f"In {what}, {listed(names)} do not each name a class of the label "
                f"{label.name!r}, which has {label.listing}. Put a class in each "
                "name, add any that no row has to the label's `classes`, or give the classes' "
                "other names as its `choices`."
            )
        places = (numbers - numbers.min()).astype(np.intp)
    return _by_position(label, probabilities[:, np.argsort(places)], what)[places]


def codes_of_predictions(
    label: Label, texts: Sequence[str], rows: NDArray[np.intp], what: str
) -> NDArray[np.intp]:
    """Per row, the code of the class that `texts[rows]` names, or -1."""
    if label.kind != "binary":
        # First, since a model's 0, 1 and 2 may be the label's 1, 2 and 3.
        choices = {spelling(choice): code for code, choice in enumerate(label.choices)}
        codes = np.array([choices.get(spelling(text), -1) for text in texts])[rows]
        if (codes[label.known] >= 0).all() and choices.keys() != {*map(spelling, label.members)}:
            return codes
    codes = np.array([-1 if code is None else code for code in map(label.code_of, texts)])[rows]
    if label.kind == "binary" or (codes[label.known] >= 0).all():
        return codes
    places = np.array([as_number(text) for text in texts])[rows]
    in_words = np.isnan([as_number(member) for member in label.members]).all()
    if not in_words or not np.isin(places[label.known], range(len(label.classes))).all():
        return codes
    chosen = places[:, None] == np.arange(len(label.classes))
    by_place = _by_position(label, chosen.astype(np.float32), what)
    return np.where(chosen.any(axis=1), by_place[chosen.argmax(axis=1)], -1)


def _are_listed_in_order(
    label: Label, probabilities: NDArray[np.floating], numbers: NDArray[np.float64]
) -> bool:
    """Whether columns in words stand for a label's numbers, each of them borne out by the rows."""
    in_numbers = np.isfinite([as_number(name) for name in label.classes]).all()
    if not in_numbers or np.isfinite(numbers).any() or len(numbers) != len(label.classes):
        return False
    own = label.codes[label.known, None] == np.arange(len(numbers))
    means = probabilities[label.known].T @ own / own.sum(axis=0).clip(min=1)
    return bool((means.argmax(axis=1) == np.arange(len(numbers))).all())


def _refuse_lacking(label: Label, lacking: dict[str, int], what: str) -> None:
    needed = [1] if label.kind == "binary" else np.unique(label.codes[label.known])
    if absent := [member for member, code in lacking.items() if code in needed]:
        shown = listed([label.shown(member) for member in absent])
        raise InputError(
            f"In {what}, there is no column for the class {shown} of the label "
            f"{label.name!r}. Add it, or put the class in the label's `exclude`."
        )


def _by_position(label: Label, probabilities: NDArray[np.floating], what: str) -> NDArray[np.intp]:
    width = probabilities.shape[1]
    audited = {member: code for member, code in label.members.items() if code >= 0}
    members = next((each for each in (label.members, audited) if len(each) == width), None)
    if members is None and label.kind == "binary" and width == 2:
        return np.arange(2)
    if members is None:
        raise InputError(
            f"In {what}, there are {width} numbers a row, and the label {label.name!r} has "
            f"{len(audited)} classes: {label.listing}. Give the label all of the model's, "
            "in the model's order: classes = [...]."
        )
    codes = np.array(list(members.values()))
    if list(map(spelling, members)) == list(map(str, range(width))):
        return codes
    pooled = probabilities @ (codes[:, None] == np.arange(len(label.classes)))
    order = best_order(pooled, label.codes)
    if (order != np.arange(len(order))).any():
        raise InputError(
            f"In {what}, the classes of the label {label.name!r} are numbered, and the rows show "
            f"that their order is not {label.listing}. Give the label the model's order, "
            "as classes = [...], or save the outputs under the classes' names."
        )
    return codes
