"""How embedding_shift grows with width and groups.

The embeddings are synthetic. Each peak of memory is that of a process of its own.
"""

import resource
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from multiprocessing import get_context
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import fairtest
from benchmarks.embeddings.speed import fill, seconds
from benchmarks.simulation import print_table

ROWS, NARROW, WIDE = 10_000, 768, 6144
MOST_TIME, MOST_MEMORY = 5, 2


def time_of(
    rows: int,
    width: int,
    groups: int = 2,
    rows_a_patient: int = 1,
    tsne: bool = False,
    fall: float = 1,
) -> float:
    """The check and its verdict, with nothing cached."""
    place = np.arange(rows)
    sites = np.random.default_rng(0).permutation([f"site {code}" for code in place % groups])
    table = pd.DataFrame({"patient": place // rows_a_patient, "site": sites})
    matrix = fill(np.empty((rows, width), np.float32), fall)
    with TemporaryDirectory() as folder, chdir(folder):
        dataset = fairtest.load_dataset(table, patient="patient")
        return seconds(
            lambda: fairtest.embedding_shift(matrix, dataset, by="site", tsne=tsne).within(0.10)
        )


def peak_of(groups: int, rows_a_patient: int) -> int:
    time_of(2 * ROWS, NARROW, groups, rows_a_patient)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def memory_ratio(rows_a_patient: int) -> float:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        few, many = pool.map(peak_of, [10, 100], [rows_a_patient] * 2)
    return many / few


def main() -> None:
    # First, since a new process starts from its parent's peak.
    apart, shared = memory_ratio(1), memory_ratio(2)
    time_of(300, NARROW, tsne=True)  # pays for the imports
    narrow, wide = (time_of(ROWS, width, tsne=True) for width in (NARROW, WIDE))
    bare, bare_wide = (min(time_of(ROWS, width) for _ in range(2)) for width in (NARROW, WIDE))
    flat, flat_wide = (time_of(ROWS, width, tsne=True, fall=0) for width in (NARROW, WIDE))
    ratios = {
        f"Time, {ROWS:,} rows: {WIDE:,} wide against {NARROW}": wide / narrow,
        "The same, without the t-SNE": bare_wide / bare,
        "The first, on pure noise: all modes are tied": flat_wide / flat,
        "Time, 20,000 by 7,680 against the first": time_of(20_000, 7680, tsne=True) / narrow,
        "Peak memory, 100 groups against 10": apart,
        "The same, if each patient is in two groups": shared,
    }
    print_table(["Work", "Ratio"], ([name, f"{ratio:.1f}"] for name, ratio in ratios.items()))
    print(f"\n{ROWS:,} rows, {NARROW} wide: {narrow:.2f} s; {bare:.2f} s without the t-SNE.")
    if wide / narrow > MOST_TIME or max(apart, shared) > MOST_MEMORY:
        raise SystemExit("A target was missed.")
