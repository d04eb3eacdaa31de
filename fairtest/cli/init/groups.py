"""Drafts the attributes to compare: any column of few values that nothing else explains."""

import numpy as np
from numpy.typing import NDArray

from fairtest.cli.init import columns as col
from fairtest.cli.init.columns import said
from fairtest.cli.init.subjects import Subjects
from fairtest.cli.init.tables import NONE, Study
from fairtest.cli.init.writer import OPEN, Draft
from fairtest.core.errors import InputError
from fairtest.core.phrases import counted, listed
from fairtest.data import groups
from fairtest.data.column import InputColumn
from fairtest.data.groups import MOST_GROUPS, is_continuous

USUAL_AGE_BANDS = [40, 60]
SMALL_SHARE = 0.05
FEWEST_PATIENTS_A_GROUP = 20
MOST_FLAGS = 3
"""More columns of yes and no than this are rather findings than traits."""


def draft_groups(draft: Draft, study: Study, subjects: Subjects) -> None:
    draft.table("dataset")
    chosen: list[InputColumn] = []
    flags: list[InputColumn] = []
    # Of two that say the same, "race" before "race_label", and a sound age before a broken one.
    for column in sorted((c for c in study.free if _may_be_group(c, study.people)), key=_rank):
        if reason := _why_not(column, chosen, subjects):
            draft.unused([column], reason)
            study.take([column])
        else:
            is_flag = None not in map(col.side_of, col.values_of(column) - {"-1"})
            may_be_truth = (is_flag or said(column) & col.TRUTH) and not col.is_known_group(column)
            (flags if may_be_truth else chosen).append(column)
    has_subject = subjects.truths or subjects.metrics or subjects.has_no_truth
    if has_subject and len(flags) <= MOST_FLAGS and all(map(_is_trait, flags)):
        chosen += flags
    chosen = [column for column in study.free if column in chosen]
    draft.comment('The attributes to compare. "a*b" is the intersection of two.')
    if not chosen:
        how = "If they are in another file, or each group has a file, give init all the files."
        name = study.ask("Which column holds the groups?", [c.name for c in flags], how)
        chosen = [] if name in (OPEN, NONE) else [study.table.column(name)]
    draft.unused(
        [c for c in flags if c not in chosen], "to audit these, add to `groups` or [labels]"
    )
    study.take(chosen + flags)
    draft.set("groups", [column.name for column in chosen] or [OPEN])
    if bands := {column.name: _bands(column) for column in chosen if is_continuous(column)}:
        draft.comment("Where to cut a column of numbers. An edge belongs to the band above it.")
        draft.set("bands", bands)
    for column in chosen:
        draft.guess("group", f"{column.name}: {_sizes(column) or 'some cells are no numbers'}")
    if blank := {column.name: ["missing"] for column in chosen if column.texts.iloc[0] == ""}:
        draft.comment('Blanks form the group "missing". To leave it out, and have it counted:')
        draft.suggest("exclude", blank)


def _may_be_group(column: InputColumn, people: int) -> bool:
    if col.is_known_group(column):
        return True
    is_bookkeeping = said(column) & col.BOOKKEEPING - {"id", "index"}
    if col.is_output(column) or is_bookkeeping or col.has_dates(column):
        return False
    most = min(MOST_GROUPS, people // FEWEST_PATIENTS_A_GROUP)
    is_few = len(column.texts) <= min(col.FEW, len(column.codes) // 2)
    is_words = len(column.texts) <= most and not is_continuous(column)
    return len(column.texts) > 1 and (is_few or is_words)


def _rank(column: InputColumn) -> tuple[bool, bool, int, bool]:
    return not col.is_known_group(column), not _sizes(column), len(said(column)), column.is_numeric


def _is_trait(flag: InputColumn) -> bool:
    """A finding is often rare, uncertain or not mentioned."""
    is_common = flag.counts[flag.texts != ""].min() >= SMALL_SHARE * len(flag.codes)
    return is_common and len(col.values_of(flag)) == 2 and not said(flag) & col.TRUTH


def _why_not(column: InputColumn, chosen: list[InputColumn], subjects: Subjects) -> str | None:
    """The reason against comparing its groups, if there is one."""
    if len(column.texts) == 1:
        return "one value only, so nothing to compare"
    if len(column.texts) > MOST_GROUPS and not is_continuous(column):
        return f"{len(column.texts):,} values, and the limit is {MOST_GROUPS} groups; `merge` them"
    is_known, is_age = col.is_known_group(column), bool(said(column) & col.AGE)
    for other in chosen:
        is_same = col.tells(column.codes, other.codes) == 1 == col.tells(other.codes, column.codes)
        is_band = not is_known and is_continuous(other) and col.restates(column, other.measurements)
        if (is_same and not is_continuous(column)) or is_band or (is_age and said(other) & col.AGE):
            return f"it seems to repeat the group {other.name}"
    for truth in subjects.truths:
        if truth.kind == "number":
            # Beside a bone age, the chronological one is a trait of the patient.
            both_ages = is_age and bool(said(truth.column) & col.AGE)
            both_ages = both_ages and "chronological" not in said(column)
            follows = both_ages or col.restates(column, truth.column.measurements)
        else:
            is_binary = truth.kind == "binary" and col.is_yes_or_no(truth.column)
            true = (col.sides_in(truth.column) == 1) * 1 if is_binary else truth.column.codes
            follows = not is_known and _follows(column, true)
        if follows:
            return f"it follows from the truth {truth.column.name}, so is no group"
    for pair in [] if is_known else subjects.pairs:
        if col.restates(column, pair.values):
            return f"it follows from the output {pair.title}, so is no group"
    return None


def _follows(column: InputColumn, classes: NDArray[np.intp]) -> bool:
    """Whether either tells the other, or one side of a flag never has the finding."""
    if max(col.tells(column.codes, classes), col.tells(classes, column.codes)) > 0.9:
        return True
    if len(column.texts) != 2 or not col.is_yes_or_no(column) or not np.isin(classes, (0, 1)).all():
        return False
    counts = np.bincount(2 * column.codes + classes, minlength=4).reshape(2, 2)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(classes)
    return bool((expected[counts == 0] >= 10).any())


def _sizes(column: InputColumn) -> str:
    """Empty if the column cannot be read as groups."""
    try:
        edges = _bands(column) if is_continuous(column) else None
        found = groups.read_groups(column.name, column, bands=edges)[0]
    except InputError:
        return ""
    names = found.groups if edges else groups.anonymous(found, column, ())
    sizes = zip(names, np.bincount(found.codes), strict=True)
    return listed([f"{group} ({counted(size, 'row')})" for group, size in sizes])


def _bands(column: InputColumn) -> list[float]:
    """The usual age bands if each holds enough rows, else thirds; none for a site's codes."""
    if said(column) & col.PLACE:
        return []
    numbers = col.finite(column)
    usual = np.bincount(np.searchsorted(USUAL_AGE_BANDS, numbers, side="right"), minlength=3)
    if said(column) & col.AGE and usual.min() >= SMALL_SHARE * len(numbers):
        return list(USUAL_AGE_BANDS)
    return groups.thirds(column)
