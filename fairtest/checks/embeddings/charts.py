"""The pictures of an embedding shift. No verdict rests on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version

import numpy as np
import scipy

from fairtest.checks.embeddings.modes import EmbeddingModes
from fairtest.config import Config
from fairtest.core.cache import Arrays, content_key
from fairtest.core.charts import Chart, Series
from fairtest.data import Attribute
from fairtest.models.output_cache import OutputCache
from fairtest.stats.pca import Floats, Rows
from fairtest.stats.sampling import balanced_sample, shuffled_by_content

POINTS = 600
FEWEST_FOR_TSNE = 20
TSNE_ITERATIONS = 500
DENSITY_POINTS = 48


@dataclass(frozen=True, repr=False)
class PlottedRows:
    """The rows that are drawn as points, and their places in the t-SNE if there is one."""

    rows: Rows
    tsne: Floats | None


def rows_to_plot(
    modes: EmbeddingModes,
    partitions: Sequence[Attribute],
    config: Config,
    *,
    tsne: bool,
) -> PlottedRows:
    """One sample for all of a model's charts, in which the groups of `partitions` take turns."""
    seed, codes = config.statistics.seed, [partition.codes for partition in partitions]
    order = shuffled_by_content(np.column_stack([*codes, modes.values]), seed)
    rows = balanced_sample(order, codes, POINTS)
    if not tsne or modes.size < 2:
        return PlottedRows(rows, None)
    points = modes.project(max(modes.main_modes, 2), rows)
    if len(np.unique(points, axis=0)) < FEWEST_FOR_TSNE:
        return PlottedRows(rows, None)
    recipe = ["t-SNE", version("scikit-learn"), TSNE_ITERATIONS, seed]
    cache = OutputCache(config.cache, "t-SNE", None, lambda: recipe)
    return PlottedRows(
        rows, cache.arrays(content_key(points), lambda: _tsne(points, seed))["places"]
    )


def _tsne(points: Floats, seed: int) -> Arrays:
    from sklearn.manifold import TSNE

    perplexity = min(30, (len(points) - 1) / 3)
    fit = TSNE(perplexity=perplexity, max_iter=TSNE_ITERATIONS, angle=0.8, random_state=seed)
    return {"places": fit.fit_transform(points / points.std()).astype(np.float64)}


def charts_of(
    partition: Attribute, modes: Floats, plotted: PlottedRows, section: str
) -> list[Chart]:
    """Each group's distribution on each mode, and scatters of the modes and the t-SNE."""
    names = [f"Mode {number + 1}" for number in range(modes.shape[1])]
    drawn = Attribute(partition.name, partition.groups, partition.codes[plotted.rows])
    charts = [_densities(name, modes[:, i], partition) for i, name in enumerate(names)]
    for i in range(0, len(names) - 1, 2):
        title = f"PCA, modes {i + 1} and {i + 2}"
        charts.append(_scatter(title, names[i : i + 2], modes[plotted.rows, i : i + 2], drawn))
    if plotted.tsne is not None and (drawn.codes >= 0).any():
        axes = ["t-SNE axis 1", "t-SNE axis 2"]
        charts.append(_scatter("t-SNE", axes, plotted.tsne, drawn))
        charts += [_densities(name, plotted.tsne[:, i], drawn) for i, name in enumerate(axes)]
    return [chart.model_copy(update={"section": section}) for chart in charts if chart.series]


def _scatter(title: str, axes: list[str], places: Floats, partition: Attribute) -> Chart:
    series = []
    for name, rows in _members(partition):
        x, y = places[rows[np.lexsort(places[rows].T)]].T
        series.append(Series(name=name, x=_short(x), y=_short(y)))
    return Chart(kind="scatter", title=title, x_label=axes[0], y_label=axes[1], series=series)


def _densities(axis: str, values: Floats, partition: Attribute) -> Chart:
    """Smoothed histograms, each of its own group alone, so that a group's size does not show."""
    groups = [(name, np.sort(values[rows])) for name, rows in _members(partition)]
    tails = np.array([np.quantile(own, [0.005, 0.995]) for _, own in groups])
    low, high = tails.min(), tails.max()
    margin = 0.05 * (high - low or max(abs(low), 1))
    edges = np.linspace(low - margin, high + margin, DENSITY_POINTS + 1)
    width = edges[1] - edges[0]
    series = []
    for name, own in groups:
        bandwidth = np.clip(own.std() * len(own) ** -0.2 / width, 0.5, DENSITY_POINTS / 8)
        histogram = np.histogram(own, edges)[0] / (len(own) * width)
        density = scipy.ndimage.gaussian_filter1d(histogram, bandwidth, mode="constant")
        series.append(Series(name=name, x=_short(edges[1:] - width / 2), y=_short(density)))
    return Chart(kind="curve", title=axis, x_label=axis, y_label="Density", series=series)


def _members(partition: Attribute) -> list[tuple[str, Rows]]:
    members = (np.flatnonzero(partition.codes == code) for code in range(len(partition.groups)))
    return [(name, rows) for name, rows in zip(partition.groups, members, strict=True) if len(rows)]


def _short(values: Floats) -> list[float | None]:
    """To four digits of the values' range, whatever its scale."""
    reach = float(np.ptp(values) or np.abs(values).max() or 1)
    digits = 3 - int(np.floor(np.log10(reach)))
    return [round(value, digits) for value in values.tolist()]
