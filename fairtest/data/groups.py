"""A column of demographics, read as groups."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtest.config.dataset import Value
from fairtest.core.errors import InputError
from fairtest.core.notes import Merged, Note, Unmatched
from fairtest.core.phrases import counted
from fairtest.data.column import DICOM_AGE, TEXT, InputColumn
from fairtest.data.spelling import NO_VALUE, fits, natural_order, spelling, toml_key, unmatched

MISSING = "missing"
MOST_GROUPS = 100
MOST_COMPARISONS = 10_000
MOST_NUMERIC_GROUPS = 12
MOST_VALUES_MERGED = 10_000

FILE_NAME = r"(?i)\.(?:png|jpe?g|tiff?|dcm|dicom|bmp|webp|npy|nii|nii\.gz)$"


@dataclass(frozen=True, repr=False, eq=False)
class Attribute:
    name: str
    groups: tuple[str, ...]
    """Spelt as in the file and sorted, bands by value, with "missing" last."""
    codes: NDArray[np.intp]
    """Per row: an index into `groups`, or -1 where the config excludes it."""

    def __repr__(self) -> str:
        return f"<attribute {self.name}: {counted(len(self.groups), 'group')}>"


def read_groups(
    name: str,
    column: InputColumn,
    *,
    bands: Sequence[float] | None = None,
    merge: Mapping[str, Sequence[Value]] | None = None,
    exclude: Sequence[Value] = (),
) -> tuple[Attribute, list[Note]]:
    """The column's groups, and notes on what was merged. `bands=[]` takes numbers as codes.

    With bands, rows whose cell is in `exclude` are marked -1. Groups are left to `without`.
    """
    if column.texts.str.contains(FILE_NAME).mean() > 0.5:
        raise identifier_error(name, "file names")
    if bands:
        return _banded(name, column, bands, merge or {}, exclude), []
    if bands is None and not merge and is_continuous(column):
        raise InputError(
            f"The {column} holds {len(column.texts):,} different numbers, too many for groups. "
            f"Under [dataset], add: {bands_line(name, column)}. If the numbers are codes, give "
            "the column an empty list of bands."
        )
    if len(column.texts) > MOST_VALUES_MERGED:
        raise _too_many(name, len(column.texts))
    texts = column.texts.tolist()
    merged = [_tidy(_merged(text, merge or {})) or MISSING for text in texts]
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for text, count in zip(merged, column.counts.tolist(), strict=True):
        spellings[_key(text)][text] += count
    usual = {key: counts.most_common(1)[0][0] for key, counts in spellings.items()}
    usual[MISSING] = MISSING
    names = [usual[_key(text)] for text in merged]
    groups = tuple(sorted(set(names), key=lambda group: (group == MISSING, natural_order(group))))
    if len(groups) > MOST_GROUPS:
        raise _too_many(name, len(groups))
    codes = np.array([groups.index(group) for group in names], dtype=np.intp)
    found = Attribute(name, groups, codes[column.codes])
    varied = [key for key, counts in spellings.items() if len(counts) > 1]
    notes: list[Note] = [
        Merged(name, usual[key], list(spellings[key]), are_spellings=True)
        for key in varied
        if usual[key] in anonymous(found, column, merge or {})
    ]
    for group in merge or {}:
        sources = [at for at, text in enumerate(texts) if merged[at] == group != text]
        if sources:
            shown = [column.shown[at] if texts[at] else "blanks" for at in sources]
            notes.append(Merged(name, group, shown))
    return found, notes


def anonymous(found: Attribute, column: InputColumn, named: Collection[str]) -> tuple[str, ...]:
    """The groups as a report may give them. Those that the config has `named` are no secret."""
    shown = zip(found.groups, column.anonymous(found.groups, found.codes), strict=True)
    return tuple(group if group in named else name for group, name in shown)


def without(attribute: Attribute, patterns: Sequence[Value]) -> Attribute:
    """The attribute with the rows of some groups marked -1."""
    return recoded(attribute, [group for group in attribute.groups if not _is(group, patterns)])


def unmatched_notes(
    found: Attribute,
    column: InputColumn,
    merge: Mapping[str, Sequence[Value]],
    exclude: Sequence[Value],
) -> list[Note]:
    """Notes on values of the config that have no effect, which may be slips of the pen."""
    patterns = [pattern for patterns in merge.values() for pattern in patterns]
    dropped = np.unique(column.codes[found.codes < 0])
    idle = {
        "merge": unmatched(patterns, column.texts),
        "exclude": [
            value
            for value in unmatched(exclude, column.texts.iloc[dropped])
            if not any(_is(group, [value]) for group in found.groups)
        ],
    }
    return [Unmatched(found.name, key, tuple(values)) for key, values in idle.items() if values]


def recoded(attribute: Attribute, groups: Sequence[str]) -> Attribute:
    """The attribute with `groups` for its own. Rows of any other group are marked -1."""
    places = {_key(group): place for place, group in enumerate(groups)}
    codes = np.array([*(places.get(_key(group), -1) for group in attribute.groups), -1])
    return Attribute(attribute.name, tuple(groups), codes[attribute.codes])


def intersection(name: str, parts: Sequence[Attribute]) -> Attribute:
    """A group for each combination that occurs. A row that any part excludes is excluded."""
    combinations = np.column_stack([part.codes for part in parts])
    included = (combinations >= 0).all(axis=1)
    keys = joint_codes(list(combinations[included].T))
    _, first = np.unique(keys, return_index=True)
    if len(first) > MOST_GROUPS:
        raise _too_many(name, len(first))
    members = [
        [part.groups[code] for part, code in zip(parts, codes, strict=True)]
        for codes in combinations[included][first]
    ]
    groups = tuple(" & ".join(names) for names in members)
    if len(set(map(_key, groups))) < len(groups):  # a value holds " & " itself
        groups = tuple(" & ".join(map(repr, names)) for names in members)
    codes = np.full(len(combinations), -1, dtype=np.intp)
    codes[included] = keys
    return Attribute(name, groups, codes)


def joint_codes(keys: Sequence[NDArray[np.integer]]) -> NDArray[np.intp]:
    """Dense codes of the keys taken together, in their order. No key is below -1."""
    joint = np.zeros(len(keys[0]), dtype=np.intp)
    for key in keys:
        joint = joint * (int(key.max(initial=0)) + 2) + key + 1
        if joint.max(initial=0) <= 2 * len(joint):  # Counting is quicker than sorting.
            joint = (np.cumsum(np.bincount(joint) > 0) - 1)[joint]
        else:
            joint = np.unique(joint, return_inverse=True)[1]
    return joint


def is_continuous(column: InputColumn) -> bool:
    """Whether the column holds measurements, such as age, and so needs bands."""
    texts = column.texts
    numbers = int(texts.str.fullmatch(rf"-?(?:0|[1-9]\d*)(?:[.,]\d+)?|{DICOM_AGE}").sum())
    many = numbers > MOST_NUMERIC_GROUPS or numbers > max(6, len(column.codes) // 2)
    return many and numbers > 0.8 * len(texts)


def bands_line(name: str, column: InputColumn) -> str:
    """A line of config that cuts the column into thirds, at round numbers."""
    return f"bands = {{ {toml_key(name)} = {thirds(column)} }}"


def thirds(column: InputColumn) -> list[float]:
    """The roundest edges that cut the column about into thirds."""
    numbers = column.measurements[np.isfinite(column.measurements)]
    exact = np.quantile(numbers, [1 / 3, 2 / 3], method="higher")
    for digits in range(2, 18):
        edges = np.array([float(f"{edge:.{digits}g}") for edge in exact])
        moved = (numbers[:, None] < edges) != (numbers[:, None] < exact)
        if moved.mean(axis=0).max() < 0.1:
            break
    return [int(edge) if edge.is_integer() else edge for edge in sorted(set(edges.tolist()))]


def identifier_error(name: str, content: str) -> InputError:
    return InputError(
        f"{name!r} cannot be a group: it holds {content}, which would be printed in the report. "
        "Leave this column out."
    )


def _banded(
    name: str,
    column: InputColumn,
    edges: Sequence[float],
    merge: Mapping[str, Sequence[Value]],
    exclude: Sequence[Value],
) -> Attribute:
    shown = [f"{edge:g}" for edge in edges]
    if len(set(shown)) < len(shown) or any("e+" in s and float(s) not in edges for s in shown):
        shown = [np.format_float_positional(edge, trim="-") for edge in edges]
    names = [f"under {shown[0]}", *(f"{low} to under {high}" for low, high in pairwise(shown))]
    names += [f"{shown[-1]} and over", MISSING]
    values = [value for value in exclude if not any(_is(band, [value]) for band in names)]
    used = np.ones(len(column.codes), dtype=bool)
    if values:
        used = ~column.where(lambda text: fits(text, values))
    if merge:
        texts = pd.Series([_merged(text, merge) for text in column.texts], dtype=TEXT)
        column = replace(column, cells=texts.iloc[column.codes])
    unread = ~np.isfinite(column.measurements)
    if unread.any():
        odd = used & unread & ~column.texts.str.lower().isin(NO_VALUE).to_numpy(bool)[column.codes]
        if odd.any():
            raise InputError(
                f"The {column} has bands, but no number in {column.rows(odd)}. Correct or empty "
                f'these cells, or translate them: merge = {{ "{name}" = {{ 90 = ["90+"] }} }}.'
            )
    codes = np.where(
        unread, len(names) - 1, np.searchsorted(edges, column.measurements, side="right")
    )
    present = np.unique(codes[used])
    codes = np.where(used, np.searchsorted(present, codes), -1)
    if len(present) > MOST_GROUPS:
        raise _too_many(name, len(present))
    return Attribute(name, tuple(names[band] for band in present), codes)


def _is(group: str, patterns: Sequence[Value]) -> bool:
    return fits(group, patterns) or (group == MISSING and "" in patterns)


def _merged(text: str, merge: Mapping[str, Sequence[Value]]) -> str:
    return next((group for group, patterns in merge.items() if fits(text, patterns)), text)


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _key(group: str) -> str:
    """What all spellings of a group share."""
    return re.sub(r"(?<=[^\W\d])\.$", "", spelling(group))


def _too_many(name: str, count: int) -> InputError:
    return InputError(
        f"{name!r} has {count:,} groups, and the limit is {MOST_GROUPS}. Under [dataset], "
        "combine them with `merge` or `bands`, or leave the column out."
    )
