"""Drafts which files make up the table: one, one for each group, or one with its metadata."""

from collections.abc import Sequence
from pathlib import Path

from fairtest.cli.init import guess
from fairtest.cli.init.writer import Draft
from fairtest.config.dataset import DatasetConfig, Join
from fairtest.core.errors import InputError
from fairtest.core.phrases import counted
from fairtest.data.column import InputColumn
from fairtest.data.selection import SOURCE, joined, stacked
from fairtest.data.tables import InputTable, read_table

LEAST_SHARE_JOINED = 0.5
FEWEST_IDS = 13


def draft_table(draft: Draft, folder: Path, paths: Sequence[Path]) -> InputTable:
    """Files with the first one's columns follow it. A last one with others is joined."""
    tables = [read_table(path) for path in paths]
    other = tables.pop() if set(tables[-1].names) != set(tables[0].names) else None
    table = stacked(tables) if tables[1:] else tables[0]
    files = [relative(path, folder) for path in paths[: len(tables)]]
    draft.set("table", files if files[1:] else files[0])
    draft.guess("table", f"{table.name}: {counted(len(table), 'row')}")
    if files[1:]:
        draft.comment(f"The column {SOURCE} holds what tells these paths apart.")
    if other is None:
        return table
    on, id = _shared_ids(table, other)
    join = Join(table=relative(paths[-1], folder), id=id.name, on=on.name)
    draft.set("join", join.model_dump())
    draft.guess("join", f"{other.name}: where its {id.name} is the row's {on.name}")
    return joined(table, other, join, DatasetConfig())


def relative(path: Path, folder: Path) -> str:
    path, folder = path.absolute(), folder.absolute()
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def _shared_ids(table: InputTable, other: InputTable) -> tuple[InputColumn, InputColumn]:
    """Whole numbers match by chance, so their columns must have the same name."""
    options = [
        (on, id)
        for id in _possible_ids(other)
        if len(id.texts) == len(other)
        for on in _possible_ids(table)
        if (not id.is_numeric or other.find(on.name) == id.name)
        and on.texts.isin(id.texts).mean() > LEAST_SHARE_JOINED
    ]
    if not options:
        raise InputError(
            f"{table.name} and {other.name} have neither the same columns nor the same ids. Run "
            "`fairtest init` on the first alone, and add the other with `join` under [dataset]."
        )
    return max(options, key=lambda pair: len(pair[0].texts))


def _possible_ids(table: InputTable) -> list[InputColumn]:
    columns = (table.column(name) for name in table.names if name not in table.repeated)
    return [
        column
        for column in columns
        if not column.holds_objects
        and len(column.texts) >= FEWEST_IDS
        and not guess.may_be_score(column)
    ]
