"""From a config to a validated Dataset."""

import os
from dataclasses import replace
from math import comb

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from fairtest.config import Config
from fairtest.core.dataset_info import LeftOut
from fairtest.core.errors import InputError
from fairtest.core.notes import Fact, Note, OtherRows
from fairtest.core.phrases import counted
from fairtest.data.column import describe_rows
from fairtest.data.dataset import Dataset
from fairtest.data.groups import MOST_COMPARISONS
from fairtest.data.selection import joined, kept, stacked
from fairtest.data.source import Source
from fairtest.data.tables import InputTable, read_table

PARTS = ("demonstrations", "training", "validation", "examples")


def build_dataset(
    config: Config, table: pd.DataFrame | InputTable | None = None, *, synthetic: bool = False
) -> Dataset:
    """The config's dataset, with all but its images checked.

    `table` stands in for [dataset] table; its image column may hold paths, PIL images, arrays
    or Pictures.
    """
    keys = config.dataset
    if table is None and keys.table is None:
        raise InputError(
            'The config names no table. Under [dataset], add table = "FILE", or draft a config '
            "with `fairtest init FILE`."
        )
    if table is None and isinstance(keys.table, list):
        main = stacked([read_table(config.path(path)) for path in keys.table])
    else:
        main = read_table(config.path(str(keys.table)) if table is None else table)
    other = _joined_tables(config)
    test = _selected(config, main, other, "test", synthetic=synthetic)
    pa.default_memory_pool().release_unused()  # the parser's scratch space
    _validate(test)
    parts = {}
    for part in filter(keys.has, PARTS):
        path = getattr(keys, part)
        rows = read_table(config.path(path)) if path else main
        parts[part] = _selected(config, rows, other, part, synthetic=synthetic, test=test._source)
        if part != "examples":
            parts[part] = _apart(parts[part], test, part)
    notes = tuple[Note, ...](_account(part, rows, test) for part, rows in parts.items())
    if "validation" in parts and "training" in parts:
        notes += _validation_notes(parts["validation"], parts["training"])
    pa.default_memory_pool().release_unused()  # else Arrow holds on to its scratch space
    dataset = replace(test, _parts=parts, _notes=notes)
    return dataset._resampled(keys.resample) if keys.resample else dataset


def read_examples(
    dataset: Dataset, source: str | os.PathLike[str] | pd.DataFrame, *, apart: bool = False
) -> Dataset:
    """Other rows, read by the dataset's config and with its group codes.

    With `apart` they are held to the rules for demonstrations: no patient of the test rows.
    """
    config, test = dataset.config, dataset._source
    other, table = _joined_tables(config), read_table(source)
    part = "pool" if apart else "examples"
    rows = _selected(config, table, other, part, synthetic=test.synthetic, test=test)
    if apart and config.dataset.patient:
        table.column(config.dataset.patient)
    return _apart(rows, dataset, "examples") if apart else rows


def _joined_tables(config: Config) -> list[InputTable]:
    return [read_table(config.path(join.table)) for join in config.dataset.join]


def _selected(
    config: Config,
    table: InputTable,
    others: list[InputTable],
    part: str,
    *,
    synthetic: bool,
    test: Source | None = None,
) -> Dataset:
    """The rows of a table that are for `part`, joined and filtered."""
    keys = config.dataset
    left_out: list[LeftOut] = []
    if keys.patient:
        table = replace(
            table, patient=table.find(keys.patient), patient_pattern=keys.patient_pattern
        )
    if keys.split and (values := getattr(keys.split, part, None)):
        table, unused = kept(table, keys.split.column, values, f"split.{part}", keys)
        left_out += unused if part == "test" else []
    # Production examples often come with fewer columns than the test rows.
    lenient = part in ("examples", "pool")
    for join, other in zip(keys.join, others, strict=True):
        if not lenient or table.find(join.on or keys.patient or ""):
            table = joined(table, other, join, keys)
    # A prompt ships with all its examples.
    for column, values in keys.keep.items() if part != "examples" else ():
        if not lenient or table.find(column):
            table, unused = kept(table, column, values, "keep", keys)
            left_out += unused
    if lenient and keys.image and keys.text and test and not table.foreign_to(test.table):
        # With no column that could be the absent one under another name, they have only one.
        named = {"image": keys.images, "text": [keys.text]}
        absent = {key: None for key in named if not any(map(table.find, named[key]))}
        config = config.model_copy(update={"dataset": keys.model_copy(update=absent)})
    source = Source(config, table, synthetic=synthetic, test=test)
    # Heads may be trained on stored embeddings, so training rows need no images.
    shown = (*keys.images, keys.text) if part in ("test", "demonstrations") else ()
    for column in filter(None, () if lenient else (keys.patient, *shown)):
        table.column(column)
    return Dataset(source, np.arange(len(table)), tuple(left_out))


def _validate(dataset: Dataset) -> None:
    source, keys = dataset._source, dataset.config.dataset
    for column in (*keys.bands, *keys.merge, *keys.exclude):
        source.table.column(column)
    for name in dataset.labels:
        dataset.label(name)
    pairs = sum(comb(len(dataset.attribute(name).groups), 2) for name in dataset.attributes)
    if pairs > MOST_COMPARISONS:
        raise InputError(
            f"The attributes in `groups` make {pairs:,} pairs of groups to compare, and the limit "
            f"is {MOST_COMPARISONS:,}. Audit fewer attributes, or combine groups with `merge`."
        )
    _ = dataset.patients


def _apart(rows: Dataset, test: Dataset, part: str) -> Dataset:
    """`rows` checked, and without a patient of the test rows."""
    for name in rows._source.configured_labels:
        rows.label(name)
    for name in rows._source.configured_attributes:
        rows.attribute(name)
    shared = _shared_rows(rows._source, test._source)
    if not shared.any():
        return rows
    people = np.unique(rows.patients[shared])
    shared = np.isin(rows.patients, people)
    table = rows._source.table
    if test.config.dataset.overlap == "error" or shared.all():
        fix = "Split the data by patient"
        if not shared.all():
            fix += ', or add overlap = "drop" under [dataset] to leave these rows out'
        raise InputError(
            f"The test rows have {counted(len(people), 'patient')} in common with `{part}`, so "
            f"a model would be judged on what it was shown. In {table.name}, that is "
            f"{describe_rows(table.source_rows[shared])}. {fix}."
        )
    others = rows.take(np.flatnonzero(~shared), "their patient is among the test rows")
    return replace(others, _taken_from=None)


def _account(part: str, rows: Dataset, test: Dataset) -> OtherRows:
    info = rows.info
    notes = [note for note in info.notes if note not in test.info.notes]
    if part != "examples" and not rows._source.ids:
        notes.insert(0, "With no patient column, each image counts as another patient.")
    return OtherRows(part, info.rows, [(out.reason, out.rows) for out in info.left_out], notes)


def _validation_notes(validation: Dataset, training: Dataset) -> tuple[Note, ...]:
    """Only a note: such patients make for a worse head, but the test rows still judge it fairly."""
    shared = _shared_rows(validation._source, training._source)[validation._rows]
    if not shared.any():
        return ()
    words = "Patients that the training and validation rows have in common"
    people = len(np.unique(validation.patients[shared]))
    return (Fact(words, people, advice="The test rows are not affected."),)


def _shared_rows(own: Source, test: Source) -> NDArray[np.bool_]:
    """Rows whose patient or image is in `test` too. In doubt, as for 012 and 12, it is."""
    shared = np.zeros(len(own.table), dtype=bool)
    if own.table.source_index is test.table.source_index or (
        own.table.path and own.table.path == test.table.path
    ):
        shared |= np.isin(own.table.source_rows, test.table.source_rows)
    if own.ids and test.ids:
        shared |= own.ids.loose.isin(test.ids.loose).to_numpy(dtype=bool)[own.ids.codes]
    if own.items and test.items and own.items.are_images:
        shared |= own.items.also_in(test.items)
    return shared
