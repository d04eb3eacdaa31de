"""Makes one table of the files that were given, and keeps track of what became of its columns."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fairtest.cli.init import columns as col
from fairtest.cli.init.writer import OPEN, Draft
from fairtest.config.dataset import DatasetConfig, Join
from fairtest.core.errors import InputError
from fairtest.core.phrases import counted, listed
from fairtest.data.column import InputColumn
from fairtest.data.patients import looks_like_patient
from fairtest.data.selection import SOURCE, joined, stacked
from fairtest.data.spelling import words
from fairtest.data.tables import InputTable, read_table

MODE = re.compile(r"(?i)(?:pca?|pca[ _-]?mode|mode|principal[ _-]?component)[ _-]?(\d+)")
FEATURE = re.compile(r"(?i)((?:emb|embed|embedding|feat|feature|dim|z)[ _.-]?)\d+")
FEWEST_FEATURES = 4
NONE = "none"
LEAST_SHARE_JOINED = 0.5


@dataclass(frozen=True, eq=False)
class Part:
    """A file that adds columns to the main table."""

    join: Join
    names: dict[str, str]
    """Its columns' names in the whole table, with their own. They differ if another has them."""


class Study:
    """All the files' columns side by side. A column leaves `free` once its role is settled."""

    def __init__(self, draft: Draft, table: InputTable, parts: list[Part]) -> None:
        patient = next(filter(looks_like_patient, table.names), None)
        self.draft, self.table, self.parts = draft, replace(table, patient=patient), parts
        self._read_apart: set[str] = set()
        """Outputs that a model reads from a file of its own."""
        columns = self.table.columns()
        self.features = [column for column in columns if FEATURE.fullmatch(column.name)]
        self.features *= len(self.features) >= FEWEST_FEATURES
        columns = [
            column for column in columns if not (self.features and FEATURE.fullmatch(column.name))
        ]
        self.lists = [column for column in columns if column.holds_lists]
        self.free = [c for c in columns if not (c.holds_lists or c.holds_objects)]
        self.take(self.table.column(p.join.id) for p in parts if p.join.id in p.names)
        self.people = len(table)
        self.patients = self._taken(lambda column: looks_like_patient(column.name))
        self.images = self._taken(col.has_files)
        self.modes = self._taken(lambda c: bool(MODE.fullmatch(c.name)) and c.is_numeric)
        self.modes.sort(key=lambda column: int(MODE.sub(r"\1", column.name)))
        self.texts = self._taken(lambda c: not c.is_numeric and col.has_prose(c))

    def take(self, columns: Iterable[InputColumn]) -> None:
        taken = {column.name for column in columns}
        self.free = [column for column in self.free if column.name not in taken]
        self.lists = [column for column in self.lists if column.name not in taken]

    def ask(self, question: str, suspects: list[str], how: str, under: Sequence[str] = ()) -> str:
        """A column's name, NONE, or OPEN. An open question goes `under` that table, with `how`."""
        question += f" Perhaps {listed(suspects, 20)}." * bool(suspects)
        if chosen := self.draft.choose(question, [*(column.name for column in self.free), NONE]):
            return chosen
        if under:
            self.draft.table(*under)
        self.draft.leave_open(question, f'Put it in place of "{OPEN}". {how}')
        return OPEN

    def file_words(self, column: InputColumn) -> list[str]:
        """Those of its file's name, if other files have a column of that name too."""
        part = self._part_of(column)
        own = part and part.names[column.name]
        is_shared = any(own in other.names.values() for other in self.parts if other is not part)
        return words(Path(part.join.table).stem) if part and is_shared else []

    def locate(self, outputs: list[InputColumn]) -> Callable[[InputColumn], str]:
        """Points a model to the one other file that has its outputs. Returns their names there."""
        part, *others = {self._part_of(column) for column in outputs}
        if others or part is None:
            return lambda column: column.name
        on, id = part.join.on, part.join.id
        self._read_apart.update(column.name for column in outputs)
        self.draft.set("table", part.join.table)
        self.draft.set("id", on if on == id else f"{on}={id}")
        return lambda column: part.names[column.name]

    def draft_joins(self) -> None:
        """All files but those that only gave a model its outputs."""
        idle = self._read_apart | {column.name for column in self.free + self.lists}
        idle = (idle | {p.join.id for p in self.parts}) - {p.join.on for p in self.parts}
        joins = [
            part.join.model_dump()
            for part in self.parts
            if part.names.keys() - idle or not part.names.keys() & self._read_apart
        ]
        if joins:
            self.draft.set("join", joins if joins[1:] else joins[0])

    def _part_of(self, column: InputColumn) -> Part | None:
        return next((part for part in self.parts if column.name in part.names), None)

    def _taken(self, test: Callable[[InputColumn], bool]) -> list[InputColumn]:
        found = list(filter(test, self.free))
        self.take(found)
        return found


def read_study(draft: Draft, folder: Path, paths: Sequence[Path]) -> Study:
    """The main table is the first whose rows the other files cover. Its like are stacked on it."""
    tables = {relative(path, folder): read_table(path) for path in paths}
    # Of two columns with one name the first is kept, which must be the truth.
    last = [file for file in tables if any(_predicted(tables[file], t) for t in tables.values())]
    tables = dict(sorted(tables.items(), key=lambda each: each[0] in last))
    for first in tables.values():
        alike = [
            file
            for file, table in tables.items()
            if set(table.names) == set(first.names)
            and not (_predicted(table, first) or _predicted(first, table))
        ]
        main = stacked([tables[file] for file in alike]) if alike[1:] else first
        table, parts = _joined(main, {f: t for f, t in tables.items() if f not in alike})
        if len(alike) + len(parts) < len(tables):
            continue
        draft.set("table", alike if alike[1:] else alike[0])
        draft.guess("table", f"{table.name}: {counted(len(table), 'row')}")
        if alike[1:]:
            draft.comment(f"The column {SOURCE} holds what tells these paths apart.")
        for join in (part.join for part in parts):
            draft.guess("join", f"{join.table}: where its {join.id} is the row's {join.on}")
        return Study(draft, table, parts)
    raise InputError(
        f"{listed([path.name for path in paths])} have neither the same columns nor the same ids. "
        "Run `fairtest init` on one alone, and add the others with `join` under [dataset]."
    )


def relative(path: Path, folder: Path) -> str:
    path, folder = path.absolute(), folder.absolute()
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def _joined(table: InputTable, others: dict[str, InputTable]) -> tuple[InputTable, list[Part]]:
    """With each file that shares ids with it, or with a file that was joined before."""
    for file, other in others.items():
        if not _predicted(table, other) and (ids := _shared_ids(table, other)):
            join = Join(table=file, on=ids[0].name, id=ids[1].name)
            # A second model's outputs often have the first one's names.
            again = [c.name for c in other.columns() if table.find(c.name) and col.is_output(c)]
            renamed = {name: f"{Path(file).stem} {name}" for name in again}
            renamed |= {n: f"{Path(file).stem} {n} output" for n in _predicted(other, table)}
            other = replace(other, frame=other.frame.rename(columns=renamed))
            own = {new: old for old, new in renamed.items()}
            part = Part(join, {n: own.get(n, n) for n in other.names if not table.find(n)})
            rest = {name: each for name, each in others.items() if name != file}
            table, parts = _joined(joined(table, other, join, DatasetConfig()), rest)
            return table, [part, *parts]
    return table, []


def _predicted(outputs: InputTable, truths: InputTable) -> list[str]:
    """The columns of one file that predict those of the same name in another."""
    if outputs is truths:
        return []
    columns = [c for c in outputs.columns() if not (c.holds_objects or c.holds_lists)]
    pairs = [(c, truths.column(c.name)) for c in columns if truths.find(c.name)]
    pairs = [(c, true) for c, true in pairs if col.is_possible_label(true)]
    # Only their file's name tells decisions from a copy of the truth.
    ours, theirs = ({*words(Path(table.name).stem)} & col.OUTPUT for table in (outputs, truths))
    if ours and not theirs and not any(col.is_output(c) or col.has_fractions(c) for c in columns):
        return [column.name for column, _ in pairs]
    return [c.name for c, true in pairs if col.has_fractions(c) and not col.has_fractions(true)]


def _shared_ids(table: InputTable, other: InputTable) -> tuple[InputColumn, InputColumn] | None:
    """Whole numbers match by chance, so their columns must be named alike."""

    def ids(each: InputTable) -> list[InputColumn]:
        plain = (c for c in each.columns() if not (c.holds_objects or FEATURE.fullmatch(c.name)))
        return [c for c in plain if len(c.texts) > col.FEW and not col.has_fractions(c)]

    options = [
        (on, id)
        for id in ids(other)
        if len(id.texts) == len(other) or looks_like_patient(id.name)
        for on in ids(table)
        if not id.is_numeric
        or other.find(on.name) == id.name
        or (looks_like_patient(on.name) and looks_like_patient(id.name))
        if on.texts.isin(id.texts).mean() > LEAST_SHARE_JOINED
    ]
    return max(options, key=lambda pair: len(pair[0].texts), default=None)
