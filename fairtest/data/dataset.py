"""The rows of an audit, validated."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtest.config import Config
from fairtest.config.dataset import Resample
from fairtest.core.dataset_info import DatasetInfo, LeftOut
from fairtest.core.errors import InputError
from fairtest.core.notes import Note
from fairtest.core.phrases import listed
from fairtest.data.column import InputColumn
from fairtest.data.groups import Attribute, joint_codes
from fairtest.data.labels import NO_LABEL, Label, no_label
from fairtest.data.picture import Item, Picture, PictureWithText, Views
from fairtest.data.sampling import (
    balance_note,
    balanced_rows,
    first_per_patient,
    matchable_rows,
    split_by_patient,
)
from fairtest.data.source import Source
from fairtest.data.spelling import means
from fairtest.data.summary import cohort_table, fingerprint

T = TypeVar("T")

DEMONSTRATION_SHARE = 0.5
TRAINING_SHARES = (0.6, 0.1, 0.3)  # as in Glocker et al. 2023


@dataclass(frozen=True, repr=False, eq=False)
class Dataset:
    """Validated rows. Its repr shows counts only."""

    _source: Source
    _rows: NDArray[np.intp]
    _left_out: tuple[LeftOut, ...] = ()
    _notes: tuple[Note, ...] = ()
    _parts: dict[str, "Dataset"] = field(default_factory=dict)
    """The demonstrations, training, validation and examples that the config sets aside."""
    _before_resampling: "Dataset | None" = None
    _taken_from: "Dataset | None" = None
    repeat: int = 0
    """Tells apart rows that are otherwise the same, so that a model really scores each."""
    _remembered: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<dataset of {len(self):,} rows>"

    @property
    def config(self) -> Config:
        return self._source.config

    @property
    def whole(self) -> "Dataset":
        """The dataset as it was loaded, of which this one may be a part."""
        return self if self._taken_from is None else self._taken_from

    @property
    def labels(self) -> tuple[str, ...]:
        """The configured labels."""
        return tuple(self.config.labels)

    @property
    def attributes(self) -> tuple[str, ...]:
        """The configured groups."""
        return tuple(dict.fromkeys(self.config.dataset.groups))

    @cached_property
    def has_patients(self) -> bool:
        """False if each row is its own patient. `patients` then follows the order of the rows."""
        return self._source.patients is not None or np.bincount(self._rows).max(initial=0) > 1

    @cached_property
    def patients(self) -> NDArray[np.intp]:
        """Per row, its patient: 0, 1, ... in the order of the ids, not of the rows."""
        if not self.has_patients:
            return np.arange(len(self))
        known = self._source.patients
        numbers = self._source.ranks if known is None else known
        return joint_codes([numbers[self._rows]])

    @property
    def has_items(self) -> bool:
        """Whether there is an image or a text column."""
        return self._source.items is not None

    @cached_property
    def source_rows(self) -> NDArray[np.intp]:
        """Per row, its position in the table as read, before any filter."""
        return self._source.table.source_rows[self._rows]

    @property
    def source_size(self) -> int:
        """The rows of the table as read."""
        return self._source.table.source_size

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The rows, for estimators and your own checks."""
        return self._source.frame.iloc[self._rows]

    def label(self, name: str) -> Label:
        """A configured label, or any column of 0 and 1, true and false, or yes and no."""
        if isinstance(name, str) and name == NO_LABEL:  # a Series gets its error below
            return no_label(len(self))
        whole = self._source.label(name)
        return self.remember(whole, lambda: whole.take(self._rows))

    def attribute(self, name: str) -> Attribute:
        """A configured attribute, any column, or an intersection a*b. Raises for one group only."""
        whole = self._source.attribute(name)
        if len(whole.groups) < 2:
            found = f"only one group, {whole.groups[0]!r}" if whole.groups else "no group"
            raise InputError(
                f"{name!r} has {found} in {self._source.table.name}, so there is nothing to "
                "compare. Add rows of other groups, or leave this column out."
            )
        return self.remember(whole, lambda: replace(whole, codes=whole.codes[self._rows]))

    def matches(self, column: str, value: object) -> NDArray[np.bool_]:
        """Rows whose cell is `value`, however spelt. Raises, listing the values, if none is."""
        cells = self._source.table.column(column)
        found = cells.where(lambda text: means(text, str(value)))
        if not found.any():
            raise InputError(f"No cell in {cells} is {value!r}. It holds {cells.listing()}.")
        return found[self._rows]

    def numbers(self, column: str) -> NDArray[np.float64]:
        """A column of finite numbers. Raises with the count and the rows otherwise."""
        return self._source.table.column(column).finite(self._rows)

    def column(self, name: str) -> InputColumn:
        """Any column of the table, cut to these rows."""
        whole = self._source.table.column(name)
        cells, rows = whole.cells.iloc[self._rows], whole.source_rows[self._rows]
        return InputColumn(whole.name, cells, whole.table, rows, whole.facts.take(self._rows))

    def items(self, rows: Sequence[int] | NDArray[np.intp] | None = None) -> list[Item]:
        """Pictures, texts or both. The first call checks all and lists the bad rows at once."""
        items, keys = self._source.items, self.config.dataset
        table, wanted = self._source.table, filter(None, [*keys.images, keys.text])
        if absent := [name for name in wanted if not table.find(name)]:
            raise InputError(
                f"The rows of {table.name} cannot be shown to a model, since it has no column "
                f"{absent[0]!r} as the test rows have. Add it, or rename one of its own: "
                f"{listed(table.names)}."
            )
        if items is None:
            raise InputError(
                f"This model needs images or text, and {self._source.table.name} has no column "
                'set for them. Under [dataset], add image = "COLUMN" or text = "COLUMN".'
            )
        self.remember("items checked", lambda: items.check(self._rows))
        shown: Sequence[Item] = items.get(self._chosen(rows))
        if not items.are_images or self._source.texts is None:
            return [*shown]
        pairs = zip(shown, self.texts(rows), strict=True)
        return [
            replace(each, text=text)
            if isinstance(each, Views)
            else PictureWithText(cast(Picture, each), text)
            for each, text in pairs
        ]

    def texts(self, rows: Sequence[int] | NDArray[np.intp] | None = None) -> list[str]:
        """The text column, without a look at the images; [] if there is none."""
        texts = self._source.texts
        if texts is None:
            return []
        self.remember("texts checked", lambda: texts.check(self._rows))
        return list(map(str, texts.get(self._chosen(rows))))

    def paths(
        self, rows: Sequence[int] | NDArray[np.intp] | None = None
    ) -> list[Path] | list[list[Path | None]]:
        """Each row's file or folder, or one for each view. They must exist, and are not opened."""
        items = self._source.items
        if items is None or not items.are_images or items.in_memory:
            raise InputError(
                f"This model needs file paths, and {self._source.table.name} has no column set "
                'for them. Under [dataset], add image = "COLUMN".'
            )
        self.remember("paths checked", lambda: items.check_paths(self._rows))
        return items.paths(self._chosen(rows))

    def _chosen(self, rows: Sequence[int] | NDArray[np.intp] | None) -> NDArray[np.intp]:
        return self._rows if rows is None else self._rows[np.asarray(rows, np.intp)]

    def take(self, rows: NDArray[np.intp], reason: str) -> "Dataset":
        """Some rows, repeats allowed. Groups keep their codes; the rest is counted in `info`."""
        rows = np.asarray(rows)
        chosen = self._rows[rows if rows.dtype == bool else rows.astype(np.intp)]
        lost = np.count_nonzero(np.bincount(self._rows)) - np.count_nonzero(np.bincount(chosen))
        left_out = (*self._left_out, LeftOut(reason=reason, rows=lost)) if lost else self._left_out
        return replace(
            self, _rows=chosen, _left_out=left_out, _before_resampling=None, _taken_from=self.whole
        )

    def with_texts(self, texts: Sequence[str]) -> "Dataset":
        """The same rows with other texts. Rows that are set aside for training keep theirs."""
        source = self._source.with_texts(self._rows, texts)
        before = self._before_resampling and replace(self._before_resampling, _source=source)
        return replace(self, _source=source, _before_resampling=before)

    def shuffled_rows(self, seed: int) -> NDArray[np.intp]:
        """All row positions in a seeded order that follows content, not the table's row order."""
        return np.random.default_rng(seed).permutation(self._by_content)

    @cached_property
    def _by_content(self) -> NDArray[np.intp]:
        # Position breaks the ties of repeated rows: that is quicker than a stable sort.
        rows = len(self._rows)
        return np.argsort(self._source.ranks[self._rows] * rows + np.arange(rows))

    def few_shot_split(self) -> "tuple[Dataset, Dataset]":
        """(demonstration pool, query rows), with no patient in both and the same group codes.

        The configured demonstrations and this dataset, else a seeded split by patient.
        """
        if "demonstrations" in self._parts:
            return self._parts["demonstrations"], self
        shares = {"demonstrations": DEMONSTRATION_SHARE, "queries": 1 - DEMONSTRATION_SHARE}
        pool, queries = self.remember("few-shot split", lambda: self._split(shares))
        return pool, queries

    def training_split(self) -> "tuple[Dataset, Dataset, Dataset]":
        """(training, validation, test): the configured rows, else a seeded split by patient."""
        if "validation" in self._parts and "training" in self._parts:
            return self._parts["training"], self._parts["validation"], self
        shares = dict(zip(("training", "validation", "test"), TRAINING_SHARES, strict=True))
        if given := self._parts.get("training"):
            del shares["test"]
            training, validation = given.remember("halves", lambda: given._split(shares))
            return training, validation, self
        if "validation" in self._parts:
            del shares["validation"]
            training, test = self.remember("training split", lambda: self._split(shares))
            return training, self._parts["validation"], test
        training, validation, test = self.remember("training split", lambda: self._split(shares))
        return training, validation, test

    def validation(self) -> "Dataset | None":
        """The validation rows that the config sets aside, with the same group codes."""
        return self._parts["validation"] if self.config.dataset.has("validation") else None

    def examples(self) -> "Dataset | None":
        """The few-shot examples used in production, if configured, with the same group codes."""
        return self._parts.get("examples")

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """`compute()`, once per dataset and key, in memory."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        value: T = self._remembered[key]
        return value

    @property
    def info(self) -> DatasetInfo:
        """What the report says about these rows."""
        source = self._source
        # A column that a check names for itself can add notes and exclusions later.
        return self.remember(("info", len(source.notes), len(source.exclusions)), self._describe)

    def _describe(self) -> DatasetInfo:
        source, rows, patients = self._source, self._rows, self.patients
        cohort = self.remember("cohort", lambda: cohort_table(source, rows, patients))
        excluded = [
            LeftOut(reason=reason, rows=count)
            for reason, mask in source.exclusions.items()
            if (count := int(mask[rows].sum()))
        ]
        return DatasetInfo(
            fingerprint=self.remember("fingerprint", lambda: fingerprint(source, rows)),
            synthetic=source.synthetic,
            rows=len(self),
            patients=int(patients.max(initial=-1)) + 1,
            cohort=cohort,
            left_out=[*self._left_out, *excluded],
            notes=[*source.notes, *self._notes],
        )

    def _split(self, shares: dict[str, float]) -> "list[Dataset]":
        """One dataset per share. The last is the one that is judged, so it alone is resampled."""
        whole = self._before_resampling or self
        source = whole._source
        traits: list[NDArray[np.integer]] = [
            *(source.label(name).strata for name in source.configured_labels),
            *(source.attribute(name).codes for name in source.configured_attributes),
        ]
        part_of = split_by_patient(
            whole.patients,
            [trait[whole._rows] for trait in traits],
            whole.shuffled_rows(self.config.statistics.seed),
            list(shares.values()),
            self.config.statistics.seed,
        )
        others = list(shares)[:-1]
        reasons = [f"not among the rows for {name}" for name in others]
        reasons.append(f"set aside for {' and '.join(others)}")
        parts = [whole.take(np.flatnonzero(part_of == n), why) for n, why in enumerate(reasons)]
        parts[:-1] = [replace(part, _source=source.as_read) for part in parts[:-1]]
        if self._before_resampling and self.config.dataset.resample:
            parts[-1] = parts[-1]._resampled(self.config.dataset.resample)
        parts = [replace(part, _taken_from=self.whole) for part in parts]
        # Splitting the judged rows again must give the same rows, not fewer.
        parts[-1] = replace(parts[-1], _parts=self._parts | dict(zip(others, parts, strict=False)))
        return parts

    def _resampled(self, plan: Resample) -> "Dataset":
        seed, rows, notes = self.config.statistics.seed, self, []
        if plan.one_per_patient:
            firsts = first_per_patient(self.patients, self.shuffled_rows(seed))
            rows = self.take(np.sort(firsts), "one row was drawn for each patient")
        if plan.by:
            groups = rows.attribute(plan.by)
            traits = [
                rows.label(name).strata if name in self.labels else rows.attribute(name).codes
                for name in plan.match
            ]
            matchable = matchable_rows(groups, traits, plan.match)
            rows = rows.take(matchable, f"excluded, or without a match in every group of {plan.by}")
            drawn = balanced_rows(
                groups.codes[matchable],
                [trait[matchable] for trait in traits],
                rows.shuffled_rows(seed),
                plan.rows,
            )
            rows = rows.take(drawn, f"not drawn when the groups of {plan.by} were balanced")
            notes.append(balance_note(groups, plan.match, drawn))
        return replace(
            rows, _notes=(*self._notes, *notes), _before_resampling=self, _taken_from=None
        )
