"""What the report says about a dataset: its cohort table and its fingerprint."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtest.core.cache import content_key
from fairtest.core.charts import Table
from fairtest.core.stored import Cell
from fairtest.data.source import Source


def cohort_table(source: Source, rows: NDArray[np.intp], patients: NDArray[np.intp]) -> Table:
    """Rows, patients and positive rows, overall and for each group."""
    labels = [source.label(name) for name in source.configured_labels]
    positives = {label.name: label.truth[rows] == 1 for label in labels if label.kind == "binary"}

    def counts(chosen: NDArray[np.bool_]) -> list[Cell]:
        people = int(np.count_nonzero(np.bincount(patients[chosen])))
        return [int(chosen.sum()), people, *(int(p[chosen].sum()) for p in positives.values())]

    lines: list[list[Cell]] = [["All", "", *counts(np.ones(len(rows), dtype=bool))]]
    for name in source.configured_attributes:
        attribute = source.attribute(name)
        codes = attribute.codes[rows]
        lines += [[name, group, *counts(codes == n)] for n, group in enumerate(attribute.groups)]
    columns = ["Attribute", "Group", "Rows", "Patients", *(f"Positive: {n}" for n in positives)]
    return Table(title="Cohort", columns=columns, rows=lines)


def fingerprint(source: Source, rows: NDArray[np.intp]) -> str:
    """A hash of who is in the rows, with which labels and groups, in any order.

    Scores are left out, so that two releases audited on the same cohort share a fingerprint.
    """
    labels = [source.label(name) for name in sorted(source.configured_labels)]
    hashes: list[NDArray[Any]] = [
        pd.util.hash_array(label.values) if label.kind == "number" else label.values
        for label in labels
    ]
    for name in sorted(source.configured_attributes):
        attribute = source.attribute(name)
        hashes.append(_hashed([*attribute.groups, ""])[attribute.codes])
    if not hashes:
        hashes = _plain_columns(source)
    if source.ids and source.config.dataset.patient:
        hashes.append(_hashed(source.ids.texts)[source.ids.codes])
    if source.items:
        hashes.append(_hashed(source.items.keys)[source.items.codes])
    combined = np.zeros(len(rows), dtype=np.uint64)
    for column in hashes:
        combined = pd.util.hash_array(combined * np.uint64(3) + column[rows].astype(np.uint64))
    return content_key(np.sort(combined))[:16]


def _plain_columns(source: Source) -> list[NDArray[np.uint64]]:
    """With nothing configured, all columns but those of fractions, which may be scores."""
    table, hashes = source.table, []
    for column in map(table.column, sorted(set(table.names) - table.repeated)):
        if column.is_numeric:
            numbers = np.nan_to_num(column.numbers, nan=-1)
            if (numbers == np.round(numbers)).all():
                hashes.append(pd.util.hash_array(numbers))
        elif not column.holds_objects:
            hashes.append(_hashed(column.texts)[column.codes])
    return hashes


def _hashed(texts: Any) -> NDArray[np.uint64]:
    # In blocks, since a million Python strings at once take 100 MB.
    blocks = (np.asarray(texts[n : n + 50_000], dtype=object) for n in range(0, len(texts), 50_000))
    return np.concatenate([pd.util.hash_array(block, categorize=False) for block in blocks])
