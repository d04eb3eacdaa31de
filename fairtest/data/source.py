"""A table with the config applied to it. Datasets are selections of its rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtest.config import Config
from fairtest.config.dataset import LabelConfig
from fairtest.core.errors import InputError, unknown
from fairtest.core.notes import About, Fact, Note
from fairtest.data import groups
from fairtest.data.column import TEXT, InputColumn
from fairtest.data.groups import Attribute
from fairtest.data.ids import Ids, read_ids
from fairtest.data.items import Items, ViewItems
from fairtest.data.labels import Label, from_one_hot, read_label
from fairtest.data.patients import evident_patients, looks_like_patient, number_patients
from fairtest.data.picture import Scale
from fairtest.data.spelling import NO_VALUE
from fairtest.data.tables import InputTable

T = TypeVar("T")


class Source:
    """Reads each label and attribute once, for all the datasets that share the table."""

    def __init__(
        self, config: Config, table: InputTable, *, synthetic: bool, test: "Source | None" = None
    ) -> None:
        self.config = config
        keys = config.dataset
        patient = keys.patient or (test.table.patient if test else _evident(config, table))
        found = table.find(patient) if patient else None
        if found != table.patient:
            table = replace(table, patient=found, patient_pattern=keys.patient_pattern)
        self.table: InputTable = table
        self.synthetic = synthetic
        self.test = test
        """For demonstrations and the like: the test rows, whose group codes they take."""
        self.scale: Scale = test.scale if test else Scale()
        self.as_read = self
        """Itself, or the source whose texts `with_texts` replaced."""
        self.notes = list(table.notes)
        self.labels: dict[str, Label] = {}
        self.attributes: dict[str, Attribute] = {}
        self.exclusions: dict[str, NDArray[np.bool_]] = {}
        """Rows that some checks leave out, by reason."""

    def __repr__(self) -> str:
        return "<source of rows>"

    def note(self, *notes: Note) -> None:
        self.notes += [note for note in notes if note not in self.notes]

    def with_texts(self, rows: NDArray[np.intp], texts: Sequence[str]) -> "Source":
        """A copy with other texts in `rows`, and the same patients, order and groups."""
        column = self.table.column(self.config.dataset.text or "")
        cells = column.text_of(np.arange(len(self.table)))
        cells[rows] = texts
        frame = self.table.frame.assign(**{column.name: pd.array(cells, dtype=TEXT)})
        edited = Source(
            self.config, replace(self.table, frame=frame), synthetic=self.synthetic, test=self.test
        )
        edited.as_read, edited.patients, edited.ranks = self.as_read, self.patients, self.ranks
        if self.config.dataset.image:
            edited.items = self.items
        return edited

    @cached_property
    def ids(self) -> Ids | None:
        """The patients' ids, if the table has them."""
        keys = self.config.dataset
        if not self.table.patient:
            return None
        ids = read_ids(self.table.column(self.table.patient), keys.patient_pattern)
        if not keys.patient:
            self.note(Fact("The column that was taken to name each patient", self.table.patient))
        if ids.mixed_decimals:
            self.note("Patient ids that differ only by a decimal zero were taken as one patient.")
        return ids

    @cached_property
    def items(self) -> Items | ViewItems | None:
        keys = self.config.dataset
        names = keys.images or [name for name in [keys.text] if name]
        if not names or not all(map(self._expects, names)):
            return None
        folders = self._image_folders() if keys.image else None
        columns = {
            name: Items(self.table.column(name), folders, self.scale, is_view=len(names) > 1)
            for name in names
        }
        if len(names) == 1:
            return columns[names[0]]
        views = ViewItems(columns)
        for name, present in views.present.items():
            if absent := int((~present).sum()):
                self.note(About(name, Fact("Rows that lack this view", absent, len(present))))
        return views

    @cached_property
    def texts(self) -> Items | None:
        keys = self.config.dataset
        if not keys.text or self.items is None:
            return None
        if isinstance(self.items, Items) and not keys.image:
            return self.items
        return Items(self.table.column(keys.text), None)

    @cached_property
    def patients(self) -> NDArray[np.intp] | None:
        """Per row, a patient's number. None if nothing says that two rows belong together."""
        patients, notes = number_patients(self.table, self.ids, self.items)
        self.note(*notes)
        return patients

    @cached_property
    def ranks(self) -> NDArray[np.intp]:
        """Per row, its place in an order that content alone decides.

        Numbers go before text, so that renaming groups or rescaling scores seldom changes it.
        """
        ranks = self.patients if self.patients is not None else np.zeros(len(self.table), np.intp)
        if self.items and not _all_differ(ranks):
            ranks = groups.joint_codes([ranks, self.items.codes])
        if not _all_differ(ranks):
            usable = sorted(set(self.table.names) - self.table.repeated, key=str.casefold)
            columns = [self.table.column(name) for name in usable]
            # Lazily, since one column of scores is nearly always enough.
            for column in (c for first in (True, False) for c in columns if c.is_numeric == first):
                if not column.holds_objects:
                    ranks = groups.joint_codes([ranks, _sort_key(column)])
                if _all_differ(ranks):
                    break
        return ranks if _all_differ(ranks) else np.argsort(np.argsort(ranks, kind="stable"))

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The table, with a text file's columns of numbers as numbers."""
        frame = self.table.frame
        if self.table.path is None:
            return frame
        typed = {
            name: _typed(self.table.column(name))
            for name in self.table.names
            if name not in self.table.repeated
        }
        return pd.DataFrame(typed, index=frame.index)

    @property
    def configured_labels(self) -> list[str]:
        """The config's labels; beside the test rows, those that the table has."""
        return [
            name
            for name, keys in self.config.labels.items()
            if all(map(self._expects, _label_columns(name, keys)))
        ]

    @property
    def configured_attributes(self) -> list[str]:
        """The config's groups; beside the test rows, those that the table has."""
        return [
            name
            for name in dict.fromkeys(self.config.dataset.groups)
            if all(self._expects(part.strip()) for part in name.split("*"))
        ]

    def label(self, name: str) -> Label:
        _refuse_non_name(name, "label", 'label="effusion"')
        if name not in self.labels:
            self.labels[name] = self._read_label(name)
        return self.labels[name]

    def attribute(self, name: str) -> Attribute:
        _refuse_non_name(name, "by", 'by="sex", or by="sex*race" for an intersection')
        if name not in self.attributes:
            self.attributes[name] = self._read_attribute(name)
        return self.attributes[name]

    def _expects(self, column: str) -> bool:
        return self.test is None or self.table.find(column) is not None

    def _read_label(self, name: str) -> Label:
        configured = self.config.labels
        if name not in configured and self.table.find(name) is None:
            raise unknown("label", name, dict.fromkeys([*configured, *self.table.names]))
        keys = configured.get(name, LabelConfig())
        shown = self.config.dataset
        medium = "text" if shown.text and not shown.image else "image"
        like = self.test.label(name) if self.test and keys.kind != "binary" else None
        columns = [self.table.column(each) for each in _label_columns(name, keys)]
        is_one_hot = columns[1:] or columns[0].holds_one_hot_lists
        column = from_one_hot(columns) if is_one_hot else columns[0]
        label = read_label(name, column, keys, medium, like)
        if not label.known.all():
            blank = column.texts.str.lower().isin(NO_VALUE).to_numpy(bool)[column.codes]
            label = replace(label, blanks=blank & ~label.known)
        values = ", ".join(repr(value) if value != "" else "blank" for value in keys.exclude)
        self._exclude(f"{name} is {values} (for checks of that label)", ~label.known)
        return label

    def _read_attribute(self, name: str) -> Attribute:
        keys = self.config.dataset
        if "*" in name and self.table.find(name) is None:
            parts = [self.attribute(part.strip()) for part in name.split("*")]
            joint = groups.intersection(name, parts)
            return self._coded_as_test(joint, joint.groups) if self.test else joint
        column = self.table.column(name)
        images = [(each, "images") for each in keys.images]
        for header, content in [(keys.patient, "ids"), *images, (keys.text, "free text")]:
            if header and self.table.find(header) == column.name:
                raise groups.identifier_error(name, content)
        if looks_like_patient(column.name):
            raise groups.identifier_error(name, "ids")
        bands, merge = self._setting(keys.bands, column), self._setting(keys.merge, column)
        if self.test and bands is None:
            bands = []  # the test rows have shown that these are codes
        exclude = self._setting(keys.exclude, column) or []
        found, notes = groups.read_groups(name, column, bands=bands, merge=merge, exclude=exclude)
        people = len(self.ids.texts) if self.ids else len(self.table)
        if not self.test and len(found.groups) > max(groups.MOST_NUMERIC_GROUPS, 0.8 * people):
            raise groups.identifier_error(name, "another value for nearly every patient, like ids")
        self.note(*notes)
        if not self.test:
            self.note(*groups.unmatched_notes(found, column, merge or {}, exclude))
        shown = found.groups if bands else groups.anonymous(found, column, merge or {})
        self._exclude(f"their {name} is excluded (for checks by {name})", found.codes < 0)
        kept = groups.without(found, exclude)
        for code, group in enumerate(found.groups):
            if group not in kept.groups:
                reason = f"the group {shown[code]!r} is excluded (for checks by {name})"
                self._exclude(reason, found.codes == code)
        named = tuple(shown[found.groups.index(group)] for group in kept.groups)
        return self._coded_as_test(kept, named) if self.test else replace(kept, groups=named)

    def _coded_as_test(self, own: Attribute, shown: Sequence[str]) -> Attribute:
        assert self.test
        known = self.test.attribute(own.name).groups
        coded = groups.recoded(own, known)
        if own.groups and (coded.codes < 0).all():
            raise InputError(
                f"{self.table.name} has the groups {', '.join(shown)} of {own.name!r}, and "
                f"the test rows have {', '.join(known)}. Spell them alike, or use `merge`."
            )
        strangers = (coded.codes < 0) & (own.codes >= 0)
        self._exclude(f"no test row is in their group (for checks by {own.name})", strangers)
        return coded

    def _exclude(self, reason: str, rows: NDArray[np.bool_]) -> None:
        if rows.any():
            self.exclusions[reason] = rows

    def _setting(self, settings: Mapping[str, T], column: InputColumn) -> T | None:
        found = (value for name, value in settings.items() if self.table.find(name) == column.name)
        return next(found, None)

    def _image_folders(self) -> list[Path]:
        if folder := self.config.dataset.image_folder:
            return [self.config.path(folder)]
        return [*([self.table.path.parent] if self.table.path else []), self.config.folder]


def _evident(config: Config, table: InputTable) -> str | None:
    keys = config.dataset
    has_parts = any(map(keys.has, ("demonstrations", "training", "validation")))
    return evident_patients(table, has_images=bool(keys.image), repeats=not has_parts)


def _label_columns(name: str, keys: LabelConfig) -> list[str]:
    return keys.column if isinstance(keys.column, list) else [keys.column or name]


def _refuse_non_name(name: object, argument: str, example: str) -> None:
    if not isinstance(name, str):
        raise InputError(
            f"`{argument}` is the name of one column of the table, not a {type(name).__name__}. "
            f"Write {example}."
        )


def _all_differ(codes: NDArray[np.intp]) -> bool:
    return bool(codes.max() + 1 == len(codes))


def _sort_key(column: InputColumn) -> NDArray[np.intp]:
    return np.unique(column.numbers, return_inverse=True)[1] if column.is_numeric else column.codes


def _typed(column: InputColumn) -> "pd.Series[float] | NDArray[np.float64] | NDArray[np.int64]":
    if column.cells.dtype != TEXT or not column.is_numeric:
        return column.cells
    numbers = column.numbers
    if (np.abs(numbers) >= 2**53).any():
        return column.cells  # long ids would lose digits
    return numbers.astype(np.int64) if (numbers == np.round(numbers)).all() else numbers
