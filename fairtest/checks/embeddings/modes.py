"""A model's embeddings of a dataset, checked, and reduced to modes once for all attributes."""

from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256

import numpy as np

from fairtest.checks.examination import Examination
from fairtest.data.column import describe_rows
from fairtest.errors import InputError
from fairtest.models.base import Embeddings
from fairtest.stats.pca import Components, Floats, Rows, blocks, principal_components

VARIANCE_KEPT = 0.99
CONSTANT = "the model gives every row the same embedding"


@dataclass(frozen=True, repr=False, eq=False)
class EmbeddingModes:
    """Finite embeddings, and their modes."""

    embeddings: Embeddings
    _first_modes: dict[int, Floats] = field(default_factory=dict)

    @cached_property
    def components(self) -> Components | None:
        """None if the embeddings were given as modes."""
        given = self.embeddings
        return None if given.projected else principal_components(given.matrix, given.rows)

    @property
    def size(self) -> int:
        """How many modes there are."""
        found = self.components
        return len(found.variances) if found else self.embeddings.matrix.shape[1]

    @property
    def main_modes(self) -> int:
        """How many modes keep 99% of the variance; all, if they were given."""
        return self.components.modes_for(VARIANCE_KEPT) if self.components else self.size

    def first_modes(self, count: int) -> Floats:
        """Rows x modes: the first `count` modes of all rows, or as many as there are."""
        if count not in self._first_modes:
            self._first_modes[count] = self.modes(count, slice(None))
        return self._first_modes[count]

    def modes(self, count: int, rows: Rows | slice) -> Floats:
        matrix, positions = self.embeddings.matrix, self.embeddings.rows[rows]
        if self.components:
            return self.components.project(matrix, positions, count)
        return np.asarray(matrix[positions, :count], dtype=np.float64)


def space_of(exam: Examination) -> EmbeddingModes:
    """The model's embeddings. Equal ones share their PCA."""
    embeddings = exam.model.embeddings(exam.dataset)
    key = _key_if_finite(exam, embeddings)
    return exam.dataset.remember(("embedding space", key), lambda: EmbeddingModes(embeddings))


def _key_if_finite(exam: Examination, embeddings: Embeddings) -> str:
    matrix, name = embeddings.matrix, exam.model.name
    if matrix.ndim != 2 or not matrix.shape[1] or len(embeddings.rows) != len(exam.dataset):
        raise InputError(
            f"The model {name!r} gave embeddings of shape {matrix.shape} for "
            f"{len(exam.dataset):,} rows. It must give one vector a row."
        )
    distinct, positions = np.unique(embeddings.rows, return_inverse=True)
    digest = sha256(f"{matrix.dtype} {matrix.shape[1]} {embeddings.projected}".encode())
    digest.update(positions.data)
    finite = np.empty(len(distinct), dtype=bool)
    for part, block in blocks(matrix, distinct):
        finite[part] = np.isfinite(block).all(axis=1)
        digest.update(np.ascontiguousarray(block).data)
    if not finite.all():
        rows = describe_rows(exam.dataset.source_rows[~finite[positions]])
        raise InputError(
            f"The embeddings of {name!r} hold NaN or infinity in {rows}. Compute them again, in "
            "float32 if they overflowed, or remove those rows."
        )
    return digest.hexdigest()
