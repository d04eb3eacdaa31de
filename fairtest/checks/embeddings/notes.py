"""What a reviewer should know about the modes behind an embedding shift."""

import numpy as np

from fairtest.checks.embeddings.charts import POINTS, PlottedRows
from fairtest.checks.embeddings.modes import EmbeddingModes
from fairtest.config.embedding import EmbeddingShiftConfig
from fairtest.data import Attribute
from fairtest.details import Cell, Table
from fairtest.stats.pca import Floats, ruled_by_outliers


def pca_facts(space: EmbeddingModes) -> dict[str, Cell]:
    if not space.components:
        return {}
    dimensions = len(space.components.mean)
    return {"dimensions": dimensions, "modes_with_99_percent_of_variance": space.main_modes}


def variance_tables(space: EmbeddingModes, modes: int) -> list[Table]:
    if not space.components:
        return []
    shares = space.components.shares[:modes]
    rows: list[list[Cell]] = [
        [mode + 1, round(shares[mode], 4), round(shares[: mode + 1].sum(), 4)]
        for mode in range(modes)
    ]
    columns = ["Mode", "Share of the variance", "With the modes before it"]
    return [Table(title="Variance explained", columns=columns, shares=columns[1:], rows=rows)]


def notes_on(
    space: EmbeddingModes,
    values: Floats,
    options: EmbeddingShiftConfig,
    contrast: Attribute | None,
    sample: PlottedRows,
) -> list[str]:
    notes = {
        "The modes were computed elsewhere, so their share of the variance is unknown.": (
            not space.components
        ),
        f"{options.modes} modes were asked for, but the embeddings have {values.shape[1]}.": (
            values.shape[1] < options.modes
        ),
        "There is no disease contrast: it needs a label with positive and negative rows, or "
        "`contrast` under [embedding_shift].": not contrast,
        f"The scatters{'' if sample.tsne is None else ' and the t-SNE'} show {POINTS} of the rows, "
        "chosen so that small groups are seen. The statistics use all rows.": len(values) > POINTS,
        "There is no t-SNE: it needs two modes and more distinct embeddings.": (
            options.tsne and sample.tsne is None
        ),
    }
    return [note for note, applies in notes.items() if applies]


def outlier_findings(values: Floats) -> tuple[list[str], list[str]]:
    """Notes, and reasons why nothing was measured: a few wild rows can take up every mode."""
    ruled = ruled_by_outliers(values)
    if ruled[np.ptp(values, axis=0) > 0].all():
        return [], [
            "at most 1% of the rows make up over 90% of each mode's variance, so the modes say "
            "little about the rest; look for failed or corrupt embeddings"
        ]
    return [
        f"At most 1% of the rows make up over 90% of the variance of mode {mode + 1}. "
        "Look for failed or corrupt embeddings."
        for mode in np.flatnonzero(ruled)
    ], []
