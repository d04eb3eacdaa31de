"""Two-sample Kolmogorov-Smirnov p-values, with rows and with patients as the unit."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.special import kolmogorov

from fairtest.stats.distributions import Distributions, Floats


def p_by_rows(groups: Distributions) -> Floats:
    """Pairs x modes: SciPy's two-sided test, which takes every row as independent."""
    from scipy.stats import ks_2samp

    p_values = np.empty_like(groups.statistics)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "ks_2samp: Exact calculation unsuccessful")
        for pair, mode in np.ndindex(p_values.shape):
            a, b = groups.pairs[pair]
            p_values[pair, mode] = ks_2samp(groups.values[a][mode], groups.values[b][mode]).pvalue
    return p_values


def p_by_patients(groups: Distributions, by_rows: Floats) -> Floats:
    """Pairs x modes: the same test at the sample size that the patients are worth.

    The rows are divided by the design effect (Rao and Scott, 1981): the variance of the difference
    between the curves with patients as the unit, over that with rows, both under the hypothesis of
    no difference. Nothing is resampled, so a p-value can be as small as the evidence makes it.
    """
    if not groups.clustered:
        return by_rows
    sizes = np.array([values.shape[1] for values in groups.values])
    rows = sizes[groups.pairs.T][:, :, None, None]
    curves = groups.curves[groups.pairs.T]
    pooled = (rows * curves).sum(axis=0) / rows.sum(axis=0)
    of_rows = ((curves * (1 - curves) + (curves - pooled) ** 2) / rows).sum(axis=(0, 3))
    of_patients = groups.variance_of_difference(pooled, pooled).sum(axis=2)
    effect = np.divide(of_patients, of_rows, out=np.ones_like(of_rows), where=of_rows > 0)
    root = 1 / np.sqrt((1 / rows).sum(axis=(0, 3)) * np.maximum(effect, 1))
    return np.asarray(np.maximum(kolmogorov(root * groups.statistics), by_rows))


def adjusted_together(p_values: Sequence[Floats]) -> list[Floats]:
    """Benjamini-Yekutieli adjustment of several arrays as one family."""
    from scipy.stats import false_discovery_control

    family = np.concatenate([part.ravel() for part in p_values])
    adjusted = np.atleast_1d(false_discovery_control(family, method="by"))
    parts = np.split(adjusted, np.cumsum([part.size for part in p_values])[:-1])
    return [flat.reshape(part.shape) for flat, part in zip(parts, p_values, strict=True)]
