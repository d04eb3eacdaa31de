"""How youden_gap's time and memory grow with the rows. Each size runs in a process of its own."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import fairtest
from benchmarks.cohorts import long_tail, one_row, study_sized_table
from benchmarks.simulation import print_table

SIZES = (10_000, 100_000, 1_000_000)
MOST_TIME_FOR_TENFOLD = 15
MOST_MEGABYTES = 1000


def write(path: Path, rows: int, with_patients: bool) -> None:
    study_sized_table(rows, long_tail if with_patients else one_row).to_csv(path, index=False)


def audit(path: Path, with_patients: bool) -> tuple[float, float]:
    """CPU seconds from the CSV file to two results, and the process's peak megabytes."""
    # Imports are no part of the time.
    fairtest.youden_gap("score", study_sized_table(500), label="disease", by="sex")
    start = time.process_time()
    patient = "patient" if with_patients else None
    data = fairtest.load_dataset(path, patient=patient, groups=["race", "sex"], labels=["disease"])
    for by in data.attributes:
        fairtest.youden_gap("score", data, label="disease", by=by)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.process_time() - start, peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def main() -> None:
    rows, missed = [], False
    fresh = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with TemporaryDirectory() as folder, fresh:
        path = Path(folder, "predictions.csv")
        for with_patients in (True, False):
            before = None
            for size in SIZES:
                fresh.submit(write, path, size, with_patients).result()
                seconds, megabytes = fresh.submit(audit, path, with_patients).result()
                growth = seconds / before if before else 0
                missed |= growth > MOST_TIME_FOR_TENFOLD or megabytes > MOST_MEGABYTES
                values = [f"{seconds:.2f}", f"{growth:.1f}" if before else "", f"{megabytes:.0f}"]
                rows.append([f"{size:,}", "3" if with_patients else "1", *values])
                before = seconds
    print_table(["Rows", "Rows a patient", "Seconds", "Times the size before", "Peak MB"], rows)
    if missed:
        raise SystemExit("Over 15 times the time for ten times the rows, or over 1 GB.")
