"""Whether embedding_shift's advice holds: `python -m benchmarks.embedding_advice`.

Each inconclusive audit is run again on fresh data with the advised number of patients.
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.embedding_cohorts import Cohort
from benchmarks.simulation import generator, print_table
from fairtest.stats.shift_advice import patients_to_settle
from fairtest.stats.shift_band import Band

LIMIT = 0.10
COHORTS = {
    "Fair: 2 groups of 100": Cohort((100, 100), 0.0),
    "Fair: 3 groups of 500": Cohort((500,) * 3, 0.0),
    "Fair: a group of 60 beside one of 3,000": Cohort((60, 3000), 0.0),
    "Fair: 2 groups of 1,000, up to 100 rows a patient": Cohort((1000, 1000), 0.0, most_rows=100),
    "Shift 0.05: 2 groups of 1,000": Cohort((1000, 1000), 0.05),
    "Shift 0.15: 2 groups of 1,000": Cohort((1000, 1000), 0.15),
    "Shift 0.20: 3 groups of 200": Cohort((200,) * 3, 0.20),
}


@dataclass
class Reruns:
    inconclusive: int
    advised_sizes: list[int]
    decided: int

    @property
    def share_decided(self) -> float:
        return self.decided / len(self.advised_sizes)


def decides(band: Band) -> bool:
    return band.high <= LIMIT or band.low > LIMIT


def follow_advice(name: str, runs: int) -> Reruns:
    cohort, reruns = COHORTS[name], Reruns(0, [], 0)
    for run in range(runs):
        rng = generator(name, run)
        first = cohort.band(rng)
        if decides(first):
            continue
        reruns.inconclusive += 1
        if size := patients_to_settle(first, LIMIT):
            grown = replace(cohort, patients=tuple(max(size, n) for n in cohort.patients))
            reruns.advised_sizes.append(size)
            reruns.decided += decides(grown.band(rng))
    return reruns


def row(name: str, runs: int) -> list[str]:
    reruns = follow_advice(name, runs)
    counts = (reruns.inconclusive, len(reruns.advised_sizes), np.median(reruns.advised_sizes))
    return [name, *(f"{count:,.0f}" for count in counts), f"{reruns.share_decided:.0%}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=200)
    runs = parser.parse_args().runs
    columns = ["Scenario", "Inconclusive", "Given a number", "Median size", "Reruns that decide"]
    print_table(columns, (row(name, runs) for name in COHORTS))
