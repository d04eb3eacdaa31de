"""A linear probe for an attribute on all of an embedding's dimensions, fitted once a dataset."""

from dataclasses import dataclass

import numpy as np

from fairtest.checks.embeddings.modes import EmbeddingModes
from fairtest.data import Attribute, Dataset
from fairtest.stats.intervals import Estimates, Interval, largest
from fairtest.stats.pca import Rows
from fairtest.stats.probe import CHANCE, probe_aucs
from fairtest.stats.sampling import balanced_sample, numbered_by_content, shuffled_by_content

MOST_ROWS = 3000
MODES_TO_ORDER_BY = 4


@dataclass(frozen=True, repr=False)
class LinearProbe:
    patients: dict[str, int]
    """Those of each group that was probed."""
    aucs: Estimates
    """Each of these groups against the others."""

    @property
    def largest(self) -> Interval:
        return Interval(*np.clip(largest(self.aucs), CHANCE, 1).tolist())

    @property
    def best_read(self) -> str:
        """Two groups share one AUC, so there it is the first."""
        names = list(self.patients)
        return names[0 if len(names) == 2 else self.aucs.value.argmax()]


def linear_probe(
    modes: EmbeddingModes, dataset: Dataset, attribute: Attribute
) -> LinearProbe | None:
    """None unless two groups have enough patients."""
    return dataset.remember(
        (modes, "probe", attribute.name), lambda: _fitted(modes, dataset, attribute)
    )


def _fitted(modes: EmbeddingModes, dataset: Dataset, attribute: Attribute) -> LinearProbe | None:
    statistics = dataset.config.statistics
    rows = _one_row_a_patient_and_group(dataset, modes, attribute)
    large = np.bincount(attribute.codes[rows]) >= statistics.min_patients
    if large.sum() < 2:
        return None
    rows = balanced_sample(rows[large[attribute.codes[rows]]], [attribute.codes], MOST_ROWS)
    probed, codes, counts = np.unique(
        attribute.codes[rows], return_inverse=True, return_counts=True
    )
    aucs = probe_aucs(
        np.asarray(modes.embeddings.matrix[modes.embeddings.rows[rows]], dtype=np.float64),
        codes,
        dataset.patients[rows],
        resamples=statistics.resamples,
        seed=statistics.seed,
    )
    names = [attribute.groups[code] for code in probed]
    return LinearProbe(dict(zip(names, counts.tolist(), strict=True)), aucs)


def _one_row_a_patient_and_group(
    dataset: Dataset, modes: EmbeddingModes, attribute: Attribute
) -> Rows:
    """Shuffled. With one row each, no patient outweighs the others in the fit or in the AUC."""
    identity = [dataset.patients] if dataset.has_patients else []
    content = np.column_stack([*identity, modes.values])
    keys = np.column_stack([numbered_by_content(attribute.codes, content), content])
    order = shuffled_by_content(keys, dataset.config.statistics.seed)
    order = order[attribute.codes[order] >= 0]
    cells = dataset.patients[order] * len(attribute.groups) + attribute.codes[order]
    return order[np.sort(np.unique(cells, return_index=True)[1])]
