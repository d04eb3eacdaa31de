"""Stacking and joining tables, and choosing rows by their values."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fairtest.config.dataset import DatasetConfig, Join, Value
from fairtest.core.dataset_info import LeftOut
from fairtest.core.errors import InputError
from fairtest.core.notes import Fact, Unmatched
from fairtest.core.phrases import listed
from fairtest.data.column import MOST_VALUES_LISTED, TEXT, as_text
from fairtest.data.ids import look_up, read_ids
from fairtest.data.patients import looks_like_id
from fairtest.data.spelling import fits, unmatched
from fairtest.data.tables import InputTable, frame_table

SOURCE = "source_file"


def stacked(tables: Sequence[InputTable]) -> InputTable:
    """One after another, as where each group has a file. The column SOURCE tells them apart."""
    first, sources = tables[0], _own_parts([str(table.path) for table in tables])
    if len(set(sources)) < len(sources) or first.find(SOURCE):
        raise InputError(f"List each `table` once, and have no column {SOURCE!r} in any.")
    for table, source in zip(tables, sources, strict=True):
        if odd := sorted(set(table.names) ^ set(first.names)):
            raise InputError(
                f"Only one of {first.name} ({sources[0]}) and {table.name} ({source}) has "
                f"{listed(odd)}. Give them the same columns or, to add columns, use `join`."
            )
    frame = pd.concat([table.frame for table in tables], ignore_index=True)
    frame[SOURCE] = pd.array(np.repeat(sources, [len(table) for table in tables]), dtype=TEXT)
    return replace(
        frame_table(frame, f"the {len(tables)} tables in turn"),
        path=first.path,
        notes=tuple(dict.fromkeys(note for table in tables for note in table.notes)),
        repeated=frozenset().union(*(table.repeated for table in tables)),
        commas_likely=any(table.commas_likely for table in tables),
    )


def _own_parts(paths: list[str]) -> list[str]:
    """What tells each path from the others: F in results/F/heart.csv."""
    parts = [re.findall(r"[^\W_]+|.", path) for path in paths]
    for end in (0, -1):
        while min(map(len, parts)) > 1 and len({each[end] for each in parts}) == 1:
            for each in parts:
                each.pop(end)
    return ["".join(each) for each in parts]


def joined(table: InputTable, other: InputTable, join: Join, keys: DatasetConfig) -> InputTable:
    """`table` with the columns of `other` that it lacks. Rows without a partner get blanks."""
    on = table.column(join.on or keys.patient or "")
    ids = read_ids(on, None if join.on else keys.patient_pattern)
    other = other.take(np.flatnonzero(other.column(join.id).where(bool)))
    other_ids = read_ids(other.column(join.id))
    partners = look_up(ids, other_ids)
    if (partners < 0).all():
        raise InputError(
            f"No id in {on} is in {other_ids.column}. Check `join` under [dataset]; if a cell "
            "holds more than the id, `patient_pattern` takes the id out of it."
        )
    added = [name for name in other.names if table.find(name) is None]
    last = look_up(other_ids, other_ids)
    used = np.isin(last, partners)
    columns = {}
    for name in added:
        cells = as_text(other.frame[name]).array
        differing = used & np.asarray(cells != cells.take(last), dtype=bool)
        if differing.any():
            raise InputError(
                f"In {other.name}, {other_ids.column.rows(differing)} repeat the id of a later "
                f"row with another value of {name!r}. Keep one row for each id."
            )
        columns[name] = cells.take(partners, allow_fill=True, fill_value="")
    notes = list(other.notes)
    if alone := int((partners < 0).sum()):
        notes.append(Fact("Rows that got blanks, since the joined table lacks them", alone))
    if shared := [name for name in other.names if name not in [*added, other_ids.column.name]]:
        notes.append(Fact("In both joined tables, and read from the main one", tuple(shared)))
    rows_there = np.zeros(table.source_size, np.intp)
    rows_there[table.source_rows] = table.source_rows if alone else other.source_rows[partners]
    origin = f"{other.name}, as joined to the rows of {table.name}" if alone else other.name
    return replace(
        table,
        shadowed=table.shadowed | {table.find(name) or name: other.name for name in shared},
        origins=table.origins | dict.fromkeys(added, (origin, rows_there)),
        frame=pd.concat([table.frame, pd.DataFrame(columns, index=table.frame.index)], axis=1),
        notes=(*table.notes, *notes),
        repeated=table.repeated | (other.repeated & set(added)),
    )


def kept(
    table: InputTable, column: str, values: Sequence[Value], key: str, keys: DatasetConfig
) -> tuple[InputTable, list[LeftOut]]:
    """The rows whose cell is one of `values`, as the config's `key` asks; and the others' count."""
    cells = table.column(column)
    rows = np.flatnonzero(cells.where(lambda text: fits(text, values)))
    if not len(rows):
        raise InputError(
            f"`{key}` under [dataset] leaves no row: it asks for {list(values)} in {cells}, "
            f"which holds {cells.listing()}."
        )
    wanted = " or ".join(str(value) or "blank" for value in values)
    idle = unmatched(values, cells.texts.iloc[np.unique(cells.codes[rows])])
    shown: tuple[Value, ...] | int = tuple(idle)
    # Ids and paths must stay out of the report.
    private = [table.find(name) for name in (keys.patient, *keys.images, keys.text) if name]
    if cells.name in private or looks_like_id(column) or len(cells.texts) > MOST_VALUES_LISTED:
        wanted, shown = "among the values to keep", len(idle)
    if idle:
        table = replace(table, notes=(*table.notes, Unmatched(column, key, shown)))
    if len(rows) == len(table):
        return table, []
    reason = f"{column} is not {wanted}"
    return table.take(rows), [LeftOut(reason=reason, rows=len(table) - len(rows))]
