"""The speed and memory of embedding_shift.

Each timing starts from a newly loaded dataset, so nothing is remembered from the one before.
`--million FOLDER` measures memory instead, on a 5.5 GB file that it writes there and deletes.
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.decomposition import PCA

import fairtest
from benchmarks.simulation import print_table

ROWS, DIMENSIONS = 38_240, 1376
MILLION = 1_000_000
BLOCK = 10_000


def synthetic_table(rows: int) -> pd.DataFrame:
    """About three rows a patient, and groups as uneven as those of CheXpert's test set."""
    rng = np.random.default_rng(0)
    patient = rng.integers(rows // 3, size=rows)
    race = rng.choice(["White", "Asian", "Black"], rows, p=[0.78, 0.15, 0.07])[patient]
    sex = rng.choice(["Female", "Male"], rows)[patient]
    return pd.DataFrame(
        {"patient": patient, "race": race, "sex": sex, "effusion": rng.random(rows) < 0.4}
    )


def fill(matrix: NDArray[np.float32], fall: float = 1) -> NDArray[np.float32]:
    """Synthetic embeddings whose variance falls off with the dimension, as real ones' does."""
    rng = np.random.default_rng(0)
    spread = (1 / np.arange(1, matrix.shape[1] + 1) ** fall).astype(np.float32)
    for start in range(0, len(matrix), BLOCK):
        block = matrix[start : start + BLOCK]
        block[:] = rng.standard_normal(block.shape, np.float32) * spread
    return matrix


def audit(table: pd.DataFrame, embeddings: object) -> None:
    """Race and sex with the disease contrast: PCA, tests, intervals and charts."""
    dataset = fairtest.load_dataset(
        table, patient="patient", groups=["race", "sex"], labels=["effusion"]
    )
    model = fairtest.load_model(embeddings=embeddings)
    for by in dataset.attributes:
        fairtest.embedding_shift(model, dataset, by=by, tsne=False)


def seconds(work: Callable[[], object]) -> float:
    """Of processor time, summed over threads."""
    start = time.process_time()
    work()
    return time.process_time() - start


def compare_speed() -> bool:
    table, large_table = synthetic_table(ROWS), synthetic_table(10 * ROWS)
    large = fill(np.empty((10 * ROWS, DIMENSIONS), np.float32))
    matrix = large[:ROWS]
    audit(synthetic_table(300), matrix[:300])  # pays for the imports
    ours = min(seconds(lambda: audit(table, matrix)) for _ in range(2))
    peer = min(seconds(lambda: PCA(0.99).fit(matrix)) for _ in range(2))
    tenfold = seconds(lambda: audit(large_table, large))
    timings = {
        f"embedding_shift, {ROWS:,} rows": ours,
        f"scikit-learn's PCA(0.99) alone, {ROWS:,} rows": peer,
        f"embedding_shift, {10 * ROWS:,} rows": tenfold,
    }
    print_table(
        ["Work", "Seconds", "Ratio to the first"],
        ([name, f"{taken:.1f}", f"{taken / ours:.1f}"] for name, taken in timings.items()),
    )
    return ours < peer and tenfold <= 15 * ours


def measure_memory(folder: Path) -> bool:
    with TemporaryDirectory(dir=folder) as scratch:
        file = Path(scratch) / "embeddings.npy"
        fill(np.lib.format.open_memmap(file, "w+", np.float32, (MILLION, DIMENSIONS)))
        tracemalloc.start()
        taken = seconds(lambda: audit(synthetic_table(MILLION), str(file)))
        gigabytes = tracemalloc.get_traced_memory()[1] / 1e9
    print(f"{MILLION:,} x {DIMENSIONS:,}: at most {gigabytes:.2f} GB allocated, {taken:.0f} s.")
    return gigabytes < 2


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--million", type=Path, metavar="FOLDER")
    scratch_folder = parser.parse_args().million
    if not (measure_memory(scratch_folder) if scratch_folder else compare_speed()):
        raise SystemExit("A target was missed.")
