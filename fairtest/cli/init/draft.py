"""Drafts fairtest.toml from a table. What the table cannot tell is asked, never assumed."""

import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from fairtest.cli.init import guess
from fairtest.cli.init.guess import Roles
from fairtest.cli.init.outputs import draft_models
from fairtest.cli.init.rows import draft_rows
from fairtest.cli.init.subjects import Subjects, draft_labels, take_subjects
from fairtest.cli.init.tables import draft_table, relative
from fairtest.cli.init.writer import OPEN, Draft
from fairtest.config import make_config
from fairtest.core.check import CHECKS
from fairtest.core.errors import InputError
from fairtest.core.phrases import counted, listed
from fairtest.data import build_dataset, read_outputs, read_scores
from fairtest.data.column import InputColumn
from fairtest.data.groups import MOST_GROUPS, is_continuous, read_groups, thirds
from fairtest.data.items import Items
from fairtest.data.tables import InputTable

USUAL_AGE_BANDS = [40, 60]
SMALLEST_BAND = 0.05
NO_PATIENT = "none"


def draft_config(
    folder: Path, path: Path, ask: Callable[[str], str], more: Sequence[Path] = ()
) -> Draft:
    """The config for the table at `path` and any `more`, to be saved in `folder`."""
    draft = Draft(ask)
    draft.comment("Drafted by `fairtest init`. Paths are relative to this file.")
    draft.table("dataset")
    table = draft_table(draft, folder, [path, *more])
    roles = guess.guess_roles(table)
    subjects = take_subjects(draft, roles)
    draft_rows(draft, roles, has_figures=bool(subjects.figures))
    _patient(draft, table, roles)
    _items(draft, roles, [path.parent, folder])
    _groups(draft, table, roles)
    draft_labels(draft, table, roles, subjects)
    draft_models(draft, table, roles, subjects)
    _policy(draft, subjects)
    if not draft.questions:
        draft.problem = _problem(draft, folder)
    return draft


def _problem(draft: Draft, folder: Path) -> str | None:
    """What the audit would stop at, found by reading the data as it will."""
    try:
        config = make_config(tomllib.loads(draft.text), folder)
        dataset = build_dataset(config)
        for model in config.models.values():
            for label, source in model.scores.items() if isinstance(model.scores, dict) else ():
                read_outputs(dataset, source, label)
            for figure in model.per_case.values():
                read_scores(dataset, figure.column, blanks=figure.blank is not None)
    except InputError as error:
        return str(error)
    return None


def _patient(draft: Draft, table: InputTable, roles: Roles) -> None:
    draft.comment("Rows of one patient are alike, so the intervals count patients, not rows.")
    in_paths = {column.name: guess.patient_pattern(column) for column in roles.images}
    name = next((name for name, pattern in in_paths.items() if pattern), None)
    # Without patients, the images of one lesion are what belongs together.
    lesions = [c for c in roles.rest if guess.words(c.name) == ["lesion", "id"] and not name]
    if roles.patients or lesions:
        column = (roles.patients or lesions)[0]
        draft.set("patient", column.name)
        draft.guess("patient", f"{column.name}: {counted(len(column.texts), 'patient')}")
    elif name:
        draft.set("patient", name)
        draft.set("patient_pattern", in_paths[name])
        draft.guess("patient", f"the part of {name} that matches {in_paths[name]}")
    elif suspects := [column.name for column in roles.rest if guess.may_be_patient(column)]:
        chosen = draft.choose(
            f"Which column names the patient: {listed(suspects)} or {NO_PATIENT}?",
            [*table.names, NO_PATIENT],
            f'Put it in place of "{OPEN}", or delete the line if each row is another patient.',
        )
        if chosen != NO_PATIENT:
            draft.set("patient", chosen or OPEN)
    else:
        draft.suggest("patient", "COLUMN")
        draft.guess("patient", "none found, so each row counts as another patient")


def _items(draft: Draft, roles: Roles, folders: list[Path]) -> None:
    if roles.images:
        found = [(c, where) for c in roles.images if (where := _image_folder(c, folders))]
        column, where = found[0] if found else (roles.images[0], None)
        draft.comment("Images are read only for a model that fairtest runs.")
        draft.set("image", column.name)
        if where is None:
            draft.suggest("image_folder", "images")
        elif where not in folders:
            draft.set("image_folder", relative(where, folders[-1]))
        lost = "" if where else " (files not found: to run a model on them, set image_folder)"
        draft.guess("image", column.name + lost)
    elif roles.texts:
        draft.comment("This text is sent to any model that fairtest runs, hosted ones included.")
        draft.set("text", roles.texts[0].name)
        draft.guess("text", roles.texts[0].name)


def _image_folder(column: InputColumn, folders: list[Path]) -> Path | None:
    """Where the paths start: beside the table or the config, in images/, or a level up."""
    candidates = [*folders, *(folder / "images" for folder in folders), folders[0].parent]
    return next((folder for folder in candidates if _holds(folder, column)), None)


def _holds(folder: Path, column: InputColumn) -> bool:
    names = Items(column, [folder]).keys
    try:
        return any((folder / name).is_file() for name in names.iloc[:: len(names) // 20 + 1])
    except OSError:
        return False


def _groups(draft: Draft, table: InputTable, roles: Roles) -> None:
    columns = roles.groups
    others = [column.name for column in roles.rest if guess.may_be_group(column)]
    draft.comment('The attributes to compare. "a*b" is the intersection of two.')
    if not columns:
        perhaps = f" Perhaps {listed(others)}." if others else ""
        chosen = draft.choose(
            f"Which column holds the groups to compare?{perhaps}",
            [column.name for column in roles.candidates],
            f'Put one or more in place of "{OPEN}". If they are in another file, or each group '
            "has a file, delete this config and give `fairtest init` all the files.",
        )
        columns = [table.column(chosen)] if chosen else []
    elif others:
        draft.comment(f"Others that could be: {listed(others)}.")
    draft.set("groups", [column.name for column in columns] or [OPEN])
    bands = {column.name: _bands(column) for column in columns if is_continuous(column)}
    if bands:
        draft.comment("Where to cut a column of numbers. An edge belongs to the band above it.")
        draft.set("bands", bands)
    for column in columns:
        draft.guess("group", f"{column.name}: {_group_sizes(column, bands.get(column.name))}")
    for column in roles.rest:
        if guess.is_named_as_group(column) and column not in columns:
            draft.guess("unused", f"{column.name}: {_why_no_group(column)}")
    if blank := {column.name: ["missing"] for column in columns if column.texts.iloc[0] == ""}:
        draft.comment('Blanks form the group "missing". To leave it out, and have it counted:')
        draft.suggest("exclude", blank)


def _why_no_group(column: InputColumn) -> str:
    if len(column.texts) == 1:
        return "one value only, so nothing to compare"
    if len(column.texts) > MOST_GROUPS and not is_continuous(column):
        return (
            f"{len(column.texts):,} values, and the limit is {MOST_GROUPS} groups: "
            "to audit it, combine them with `merge`"
        )
    return "it seems to repeat another group"


def _group_sizes(column: InputColumn, edges: list[float] | None) -> str:
    try:
        attribute = read_groups(column.name, column, bands=edges)[0]
    except InputError as error:
        return str(error)
    sizes = zip(attribute.groups, np.bincount(attribute.codes), strict=True)
    return listed([f"{group} ({counted(size, 'row')})" for group, size in sizes])


def _bands(column: InputColumn) -> list[float]:
    """The usual age bands if each holds enough rows, else thirds; none for a site's codes."""
    if guess.PLACE_WORDS & set(guess.words(column.name)):
        return []
    numbers = column.measurements[np.isfinite(column.measurements)]
    usual = np.bincount(np.searchsorted(USUAL_AGE_BANDS, numbers, side="right"), minlength=3)
    if guess.is_age(column) and usual.min() >= SMALLEST_BAND * len(numbers):
        return list(USUAL_AGE_BANDS)
    return thirds(column)


def _policy(draft: Draft, subjects: Subjects) -> None:
    draft.table("limits")
    kinds = {truth.kind for truth in subjects.truths}
    if not (kinds or subjects.figures or subjects.has_no_truth):
        kinds = {"classes" if subjects.unpaired[1:] else "binary"}
    defaults = {
        check.name: check.limit
        for check in CHECKS.values()
        if check.form == "gap" and kinds & set(check.limit_is_for or check.label_kinds)
    }
    draft.comment("The largest gaps that you accept. Those behind a # are the defaults.")
    for name, limit in (defaults | {"embedding_shift": CHECKS["embedding_shift"].limit}).items():
        if limit is not None:
            draft.suggest(name, limit)
    # A metric in the data's own unit has no default limit.
    if numbers := [truth.column for truth in subjects.truths if truth.kind == "number"]:
        what = f"the mean error in {listed([column.name for column in numbers])}"
        _limit(draft, ["mae_gap", "mean_error_gap"], what, numbers[0])
    for figure in subjects.figures:
        column = None if figure.is_share else figure.column
        _limit(draft, [f"{figure.name}_gap"], f"the mean of {figure.column.name}", column)
    if subjects.has_no_truth and subjects.unpaired:
        _limit(draft, ["selection_rate_gap"], "the share of rows that are flagged", None)
    draft.table("gate")
    draft.comment('When the data is too little to tell: "block", "warn" or "estimate".')
    draft.suggest("inconclusive", "block")
    draft.table("few_shot")
    draft.comment(
        'For a model that takes prompts. "adaptive" stops asking once there is a verdict.'
    )
    draft.set("design", "adaptive")


def _limit(draft: Draft, checks: list[str], what: str, column: InputColumn | None) -> None:
    """In the unit of `column`, or else as a share."""
    unit, span = "on a scale of 0 to 1", 1.0
    if column:
        values = column.measurements[np.isfinite(column.measurements)]
        unit = f"in its own unit (its values run from {values.min():.3g} to {values.max():.3g})"
        span = float(values.max() - min(values.min(), 0))
    question = f"How much may {what} differ between two groups, {unit}?"
    given = draft.numbers(question, {1}, (0, span))
    if not given:
        draft.leave_open(question, f'Put a number, without quotes, in place of "{OPEN}".')
    for check in checks:
        draft.set(check, given[0] if given else OPEN)
