"""Small synthetic tables with embeddings."""

import numpy as np
import pandas as pd

import fairtest


def cohort(sizes, *, shift=0.0, dimensions=6, seed=0):
    """A table and embeddings, one row a patient. The first group is shifted on the first mode."""
    rng = np.random.default_rng(seed)
    group = np.repeat(list(sizes), list(sizes.values()))
    table = pd.DataFrame({"patient": np.arange(len(group)), "group": group})
    table["ill"] = rng.integers(2, size=len(table))
    matrix = rng.standard_normal((len(table), dimensions))
    matrix[group == group[0], 0] += shift
    return table, matrix * 0.7 ** np.arange(dimensions)


def shift_of(table, matrix, *, by="group", keys=None, **options):
    dataset = fairtest.load_dataset(table, **(keys or {}))
    return fairtest.embedding_shift(matrix, dataset, by=by, **({"tsne": False} | options))


def interval(result):
    return result.estimate, result.low, result.high
