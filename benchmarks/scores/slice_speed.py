"""What the explanations cost, as ratios to one gap check in the same run. Times are CPU seconds."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import fairtest
from benchmarks.cohorts import chexnet_file
from benchmarks.simulation import print_table
from fairtest.stats.resampling import _kept_tiles

MOST_TIMES_A_GAP = 5


def seconds(table: pd.DataFrame, work: Callable[[fairtest.Dataset], object], **keys) -> float:
    """The best of five, each on a new dataset whose columns are read already."""
    times = []
    for _ in range(5):
        data = fairtest.load_dataset(table, **keys)
        assert data.info.rows
        _kept_tiles.cache_clear()
        start = time.process_time()
        work(data)
        times.append(time.process_time() - start)
    return min(times)


def on_chexnet() -> float:
    """Three real columns make too few slices, so three are drawn at random for each patient."""
    table, rng = pd.read_csv(chexnet_file()), np.random.default_rng(0)
    for name, count in {"site": 5, "scanner": 4, "ward": 4}.items():
        table[name] = rng.integers(count, size=table["patient_id"].max() + 1)[table["patient_id"]]
    over = ["sex", "view", "age", "site", "scanner", "ward"]
    keys = {"patient": "patient_id", "groups": over, "bands": {"age": [30, 45, 55, 65]}}
    timed = partial(seconds, table, labels=["effusion"], **keys)
    gap = partial(fairtest.tpr_gap, "score_effusion", label="effusion", by="view")
    search = partial(fairtest.worst_slice, "score_effusion", label="effusion", over=over)
    slices = search(fairtest.load_dataset(table, **keys)).facts["slices_searched"]
    times = {
        "tpr_gap": timed(gap),
        "adjusted for sex and age": timed(partial(gap, adjust_for=["sex", "age"])),
        f"worst_slice, {slices} slices": (searching := timed(search)),
        "worst_slice of the FPR": timed(partial(search, metric="fpr")),
    }
    show("CheXNet", times)
    return searching / times["tpr_gap"]


def show(title: str, times: dict[str, float]) -> None:
    rows = [[name, f"{t:.3f}", f"{t / times['tpr_gap']:.1f}"] for name, t in times.items()]
    print_table([title, "Seconds", "Times one gap"], rows)
    print()


def main() -> None:
    if on_chexnet() > MOST_TIMES_A_GAP:
        raise SystemExit(f"worst_slice took over {MOST_TIMES_A_GAP} times one gap check.")
