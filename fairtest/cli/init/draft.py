"""Drafts fairtest.toml from tables. What their values cannot tell is asked, never assumed."""

import tomllib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from fairtest.cli.init import columns as col
from fairtest.cli.init.groups import draft_groups
from fairtest.cli.init.labels import draft_labels
from fairtest.cli.init.models import draft_models
from fairtest.cli.init.patients import draft_patient
from fairtest.cli.init.per_case import named_metrics
from fairtest.cli.init.rows import draft_rows
from fairtest.cli.init.subjects import Subjects, find_subjects
from fairtest.cli.init.tables import Study, read_study, relative
from fairtest.cli.init.writer import Draft, names_of
from fairtest.config import make_config
from fairtest.core.check import CHECKS
from fairtest.core.errors import InputError
from fairtest.core.metrics.per_case import is_overlap
from fairtest.data import build_dataset
from fairtest.data.column import InputColumn
from fairtest.models.stored import StoredModel

SMALL_STUDY = 500
"""With fewer rows than this of a label's rarer class, a gap of 0.10 can seldom be ruled out."""
FLOORS = ("worst_tpr", "worst_specificity")


def draft_config(
    folder: Path, path: Path, ask: Callable[[str], str], more: Sequence[Path] = ()
) -> Draft:
    """The config for the table at `path` and any `more`, to be saved in `folder`."""
    draft = Draft(ask)
    draft.table("dataset")
    study = read_study(draft, folder, [path, *more])
    metrics = named_metrics(study.free)
    study.take(metric.column for metric in metrics)
    draft_rows(draft, study, has_metrics=bool(metrics))
    draft_patient(draft, study)
    _items(draft, study, [path.parent, folder])
    subjects = find_subjects(draft, study, metrics)
    draft_labels(draft, study, subjects)
    draft_models(draft, study, subjects)
    draft_groups(draft, study, subjects)
    study.draft_joins()
    _limits(draft, subjects)
    study.take(study.table.column(part.join.on or "") for part in study.parts)
    rest = [*study.lists, *(column for column in study.free if len(column.texts) > 1)]
    draft.unused([c for c in rest if col.is_output(c)], "to audit these, add them under [models]")
    draft.unused([c for c in rest if not col.is_output(c)], "no role found")
    if not draft.questions:
        draft.problem = _problem(draft, folder)
    return draft


def _problem(draft: Draft, folder: Path) -> str | None:
    """What the audit would stop at, found by reading the data as it will."""
    try:
        config = make_config(tomllib.loads(draft.text), folder)
        dataset = build_dataset(config)
        for name, keys in config.models.items():
            model = StoredModel(name, keys)
            for outputs in (keys.scores, keys.decisions):
                for label in outputs if isinstance(outputs, Mapping) else ():
                    model.scores(dataset, label)
            for metric in keys.per_case:
                model.per_case(dataset, metric)
    except InputError as error:
        return str(error)
    return None


def _items(draft: Draft, study: Study, folders: list[Path]) -> None:
    if study.images:
        places = [*folders, *(folder / "images" for folder in folders), folders[0].parent]
        found = ((c, place) for c in study.images for place in places if _holds(place, c))
        column, place = next(found, (study.images[0], None))
        draft.comment("Images are read only for a model that fairtest runs.")
        draft.set("image", column.name)
        if place is None:
            draft.suggest("image_folder", "images")
        elif place not in folders:
            draft.set("image_folder", relative(place, folders[-1]))
        lost = "" if place else " (files not found: to run a model on them, set image_folder)"
        draft.guess("image", column.name + lost)
    elif study.texts:
        draft.comment("This text is sent to any model that fairtest runs, hosted ones included.")
        draft.set("text", study.texts[0].name)
        draft.guess("text", study.texts[0].name)


def _holds(folder: Path, column: InputColumn) -> bool:
    sample = column.texts.iloc[:: len(column.texts) // 20 + 1].str.replace("\\", "/")
    with suppress(OSError):
        return any((folder / name).is_file() for name in sample)
    return False


def _limits(draft: Draft, subjects: Subjects) -> None:
    draft.table("limits")
    kinds = {truth.kind for truth in subjects.truths}
    if not (kinds or subjects.metrics or subjects.has_no_truth):
        kinds = {"classes" if subjects.unpaired[1:] else "binary"}
    draft.comment("The largest gaps that you accept. Those behind a # are the defaults.")
    for check in CHECKS.values():
        is_planned = check.form == "gap" and kinds & set(check.limit_is_for or check.label_kinds)
        if is_planned and check.limit is not None:
            draft.suggest(check.name, check.limit)
    # A metric in the data's own unit has no default limit.
    if numbers := [truth.column for truth in subjects.truths if truth.kind == "number"]:
        what = f"the mean error in {names_of(numbers)}"
        _limit(draft, ["mae_gap", "mean_error_gap"], what, numbers)
    by_kind = defaultdict(list)
    for metric in subjects.metrics:
        by_kind[metric.name.partition("_")[0]].append(metric)
    for kind, metrics in by_kind.items():
        columns = [metric.column for metric in metrics]
        checks, what = [f"{m.name}_gap" for m in metrics], f"the mean of {names_of(columns)}"
        _limit(draft, checks, what, [] if is_overlap(kind) else columns)
    if subjects.has_no_truth and subjects.unpaired:
        _limit(draft, ["selection_rate_gap"], "the share of rows that are flagged", [])
    sides = [t.sides_in(t.column) for t in subjects.truths if t.kind == "binary"]
    if any(min((side == 1).sum(), (side != 1).sum()) < SMALL_STUDY for side in sides):
        _floors(draft)


def _limit(draft: Draft, checks: list[str], what: str, columns: list[InputColumn]) -> None:
    """One for all `checks`: in the unit of `columns`, or else as a share."""
    unit, span = "on a scale of 0 to 1", 1.0
    if columns:
        values = np.concatenate([col.finite(column) for column in columns])
        unit = f"in its own unit (its values run from {values.min():.3g} to {values.max():.3g})"
        span = float(values.max() - min(values.min(), 0))
    limit = draft.number(f"How much may {what} differ between two groups, {unit}?", (0, span))
    for check in checks:
        draft.set(check, limit)


def _floors(draft: Draft) -> None:
    why = "This study is small, and a gap can be closed by serving everyone worse."
    question = "What are the lowest sensitivity and specificity that you accept in any group?"
    given = draft.numbers(f"{why} {question} Give two numbers, such as 0.8 0.7.", {2}, (0, 1))
    draft.comment(f"{why} The lowest sensitivity and specificity that you accept in any group:")
    for check, floor in zip(FLOORS, given or (0.7, 0.7), strict=True):
        (draft.set if given else draft.suggest)(check, floor)
    if not given:
        draft.requests.append(f"{why} {question} Set {' and '.join(FLOORS)} under [limits].")
