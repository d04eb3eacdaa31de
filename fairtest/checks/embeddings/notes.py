"""What a reviewer should know about the modes behind an embedding shift."""

import numpy as np

from fairtest.checks.embeddings.charts import POINTS, PlottedRows
from fairtest.checks.embeddings.modes import VARIANCE_KEPT, EmbeddingModes
from fairtest.config.embedding import EmbeddingShiftConfig
from fairtest.core.charts import Table
from fairtest.core.stored import Cell
from fairtest.data import Attribute
from fairtest.stats.pca import Floats, ruled_by_outliers
from fairtest.stats.shift_band import Band

NOTED_WIDENING = 0.005


def pca_facts(modes: EmbeddingModes) -> dict[str, Cell]:
    if not modes.components:
        return {}
    facts: dict[str, Cell] = {"dimensions": len(modes.components.mean)}
    if main_modes := modes.components.modes_for(VARIANCE_KEPT):
        facts["modes_with_99_percent_of_variance"] = main_modes
    return facts


def variance_tables(modes: EmbeddingModes) -> list[Table]:
    if not modes.components:
        return []
    shares = modes.components.shares[: modes.compared]
    rows: list[list[Cell]] = [
        [mode + 1, round(shares[mode], 4), round(shares[: mode + 1].sum(), 4)]
        for mode in range(len(shares))
    ]
    columns = ["Mode", "Share of the variance", "With the modes before it"]
    return [Table(title="Variance explained", columns=columns, shares=columns[1:], rows=rows)]


def notes_on(
    modes: EmbeddingModes,
    options: EmbeddingShiftConfig,
    contrast: Attribute | None,
    plotted: PlottedRows,
) -> list[str]:
    values = modes.values
    notes = {
        "The modes were computed elsewhere, so their share of the variance is unknown.": (
            not modes.components
        ),
        f"{options.modes} modes were asked for, but the embeddings have {values.shape[1]}.": (
            values.shape[1] < options.modes
        ),
        "There is no disease contrast: it needs a label with positive and negative rows, or "
        "`contrast` under [embedding_shift].": not contrast,
        f"The scatters{'' if plotted.tsne is None else ' and the t-SNE'} show {POINTS} of the "
        "rows, chosen so that small groups are seen. The statistics use all rows.": (
            len(values) > POINTS
        ),
        "There is no t-SNE: it needs two modes and more distinct embeddings.": (
            options.tsne and plotted.tsne is None
        ),
    }
    return [note for note, applies in notes.items() if applies]


def notes_on_ties(band: Band) -> list[str]:
    if band.high - band.high_on_fitted_modes < NOTED_WIDENING:
        return []
    mode = int(band.highs.max(axis=0).argmax()) + 1
    return [
        f"This sample cannot tell mode {mode} exactly from the modes of similar variance, and a "
        "shift may be spread over them. Allowing for that raises the interval's upper end from "
        f"{band.high_on_fitted_modes:.3f} to {band.high:.3f}. attribute_probe looks at all modes."
    ]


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
