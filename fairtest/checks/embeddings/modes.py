"""A model's embeddings of a dataset, checked, and reduced to modes once for all attributes."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.context import CheckContext
from fairtest.core.errors import InputError
from fairtest.core.insufficient import InsufficientSample
from fairtest.core.notes import Fact, Note
from fairtest.data import Attribute, Dataset
from fairtest.data.column import describe_rows
from fairtest.models.base import Embeddings
from fairtest.stats.distributions import Distributions
from fairtest.stats.pca import (
    Components,
    Floats,
    Rows,
    blocks,
    principal_components,
    ruled_by_outliers,
)
from fairtest.stats.tied_modes import MODES_SEARCHED, Ties, hidden_shifts, ties_of

VARIANCE_KEPT = 0.99
CONSTANT = "The model gives every row the same embedding."
CORRUPT = (
    "At most 1% of the rows make up over 90% of the variance of some modes, and can hide a shift "
    "among the rest. Those modes"
)
FIND_THE_CORRUPT = "Look for failed or corrupt embeddings."
TIED_PAST_THE_SEARCH = (
    f"The first modes are tied in variance with modes past the {MODES_SEARCHED}th, where a shift "
    "would go unseen. Give the embeddings as they are before any whitening, or add patients, or "
    "waive this finding and set a limit for attribute_probe, which reads all dimensions."
)


@dataclass(frozen=True, repr=False)
class GroupSizes:
    patients: dict[str, int]
    total: int
    """A patient who is in two groups counts once."""
    insufficient: list[InsufficientSample]

    @classmethod
    def of(cls, dataset: Dataset, attribute: Attribute) -> Self:
        needed = dataset.config.statistics.min_patients
        patients = {
            name: len(np.unique(dataset.patients[attribute.codes == code]))
            for code, name in enumerate(attribute.groups)
        }
        insufficient = [
            InsufficientSample(group=name, patients=count, needed=needed)
            for name, count in patients.items()
            if count < needed
        ]
        return cls(patients, len(np.unique(dataset.patients[attribute.codes >= 0])), insufficient)


@dataclass(frozen=True, repr=False, eq=False)
class EmbeddingModes:
    """Finite embeddings, and their modes."""

    embeddings: Embeddings
    patients: Rows
    compared: int
    """How many modes are asked for."""

    @cached_property
    def components(self) -> Components | None:
        """None if the embeddings were given as modes."""
        given = self.embeddings
        if given.projected:
            return None
        return principal_components(given.matrix, given.rows, self.compared)

    @property
    def size(self) -> int:
        """How many modes there are."""
        found = self.components
        return len(found.variances) if found else self.embeddings.matrix.shape[1]

    @property
    def main_modes(self) -> int:
        """How many modes keep 99% of the variance; all that there are, if that is unknown."""
        return (self.components and self.components.modes_for(VARIANCE_KEPT)) or self.size

    @property
    def values(self) -> Floats:
        """Rows x the modes that are asked for, or as many as there are."""
        return self._searched[:, : self.compared]

    @cached_property
    def ties(self) -> Ties | None:
        """None for modes that were given, which are taken as the true ones."""
        if not self.components:
            return None
        return ties_of(self._searched, self.patients, self.compared, self.components.total_variance)

    @property
    def is_constant(self) -> bool:
        return not np.ptp(self.values, axis=0).any()

    @property
    def unmeasured(self) -> list[Note]:
        """Why no shift on these modes can be relied on."""
        varies = np.ptp(self.values, axis=0) > 0
        return self._corrupt if self._ruled_by_outliers[varies].all() else []

    @property
    def caveats(self) -> list[Note]:
        """Why a shift may be there and not show on these modes."""
        is_tied = self.ties and self.ties.past_the_search.any()
        # Each mode that a few wild rows take up pushes a true one out of those compared.
        return [
            *[TIED_PAST_THE_SEARCH] * bool(is_tied),
            *([] if self.unmeasured else self._corrupt),
        ]

    @property
    def _corrupt(self) -> list[Note]:
        modes = [str(mode + 1) for mode in np.flatnonzero(self._ruled_by_outliers)]
        return [Fact(CORRUPT, modes, advice=FIND_THE_CORRUPT)] if modes else []

    @cached_property
    def _ruled_by_outliers(self) -> NDArray[np.bool_]:
        return ruled_by_outliers(self.values)

    def hidden_shifts(self, groups: Distributions, codes: Rows) -> Floats | float:
        """What nearly tied modes may hide."""
        if not self.ties:
            return 0.0
        return hidden_shifts(groups, self._searched, codes, self.patients, self.ties)

    @cached_property
    def _searched(self) -> Floats:
        return self.project(MODES_SEARCHED if self.components else self.compared, slice(None))

    def project(self, count: int, rows: Rows | slice) -> Floats:
        """These rows on the first `count` modes."""
        matrix, positions = self.embeddings.matrix, self.embeddings.rows[rows]
        if self.components:
            return self.components.project(matrix, positions, count)
        return np.asarray(matrix[positions, :count], dtype=np.float64)


def modes_of(context: CheckContext, count: int) -> EmbeddingModes:
    """The first `count` modes of the model's embeddings. Equal embeddings share their PCA."""
    dataset, embeddings = context.dataset, context.model.embeddings(context.dataset)
    key = ("embedding modes", count, _key_if_finite(context, embeddings))
    return dataset.remember(key, lambda: EmbeddingModes(embeddings, dataset.patients, count))


def _key_if_finite(context: CheckContext, embeddings: Embeddings) -> str:
    matrix, name = embeddings.matrix, context.model.name
    if matrix.ndim != 2 or not matrix.shape[1] or len(embeddings.rows) != len(context.dataset):
        raise InputError(
            f"The model {name!r} gave embeddings of shape {matrix.shape} for "
            f"{len(context.dataset):,} rows. It must give one vector a row."
        )
    distinct, positions = np.unique(embeddings.rows, return_inverse=True)
    digest = sha256(f"{matrix.dtype} {matrix.shape[1]} {embeddings.projected}".encode())
    digest.update(positions.data)
    finite = np.empty(len(distinct), dtype=bool)
    for part, block in blocks(matrix, distinct):
        finite[part] = np.isfinite(block).all(axis=1)
        digest.update(np.ascontiguousarray(block).data)
    if not finite.all():
        rows = describe_rows(context.dataset.source_rows[~finite[positions]])
        raise InputError(
            f"The embeddings of {name!r} hold NaN or infinity in {rows}. Compute them again, in "
            "float32 if they overflowed, or remove those rows."
        )
    return digest.hexdigest()
