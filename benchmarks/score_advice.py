"""Whether the advice on an inconclusive youden_gap holds.

Each inconclusive audit is run again on a new sample of the advised size. The new sample comes from
the true population, not from the first one's estimate.
"""

import argparse
import re
from collections import Counter
from dataclasses import replace

import numpy as np

from benchmarks.cohorts import Cohort, long_tail
from benchmarks.score_error_rates import FAIR, SIX, THREE, TWO
from benchmarks.simulation import generator, print_table
from fairtest.stats.advice import NO_PRACTICAL_SAMPLE

LIMIT = 0.10

COHORTS = {
    "600 rows, 2 groups": Cohort(600, **TWO),
    "1,500 rows, 3 groups, fair": Cohort(1500, **FAIR),
    "2,000 rows, 2 groups, a small gap": Cohort(2000, tpr=[0.80, 0.75], fpr=[0.2, 0.2]),
    "2,000 rows, the worst of 3 groups at 5%": Cohort(2000, **THREE, shares=[0.475, 0.475, 0.05]),
    "1,500 rows, 6 groups": Cohort(1500, **SIX),
    "2,000 rows, 2 groups, 1 to 100 rows a patient": Cohort(
        2000, **TWO, rows_per_patient=long_tail
    ),
    "1,000 rows, 2 groups, a gap near the limit": Cohort(1000, tpr=[0.80, 0.67], fpr=[0.2, 0.2]),
}


def follow_advice(name: str, cohort: Cohort, runs: int) -> Counter[str]:
    """How the audits ended: decided at once, "no sample", or "settled" or "unsettled" later."""
    cohort, outcomes = replace(cohort, resamples=500), Counter[str]()
    for run in range(runs):
        rng = generator(name, run)
        (first,) = cohort.check(["youden_gap"], rng)
        verdict = first.within(LIMIT)
        if verdict.status != "inconclusive":
            outcomes["decided"] += 1
        elif verdict.advice == NO_PRACTICAL_SAMPLE:
            outcomes["no sample"] += 1
        else:
            advised = re.findall(r'([\d,]+) (?:more patients )?in "(\d)"', verdict.advice or "")
            more = {group: int(count.replace(",", "")) for count, group in advised}
            rows = np.array(
                [
                    group["rows"] * (1 + more.get(key, 0) / group["patients"])
                    for key, group in first.groups.items()
                ]
            )
            larger = replace(cohort, rows=round(rows.sum()), shares=rows / rows.sum())
            (second,) = larger.check(["youden_gap"], rng)
            settled = second.model_copy(update={"advise": None}).within(LIMIT).status
            outcomes["unsettled" if settled == "inconclusive" else "settled"] += 1
    return outcomes


def row(name: str, truth: str, outcomes: Counter[str]) -> list[str]:
    reruns = outcomes["settled"] + outcomes["unsettled"]
    settled = f"{outcomes['settled'] / reruns:.0%}" if reruns else ""
    return [name, truth, f"{outcomes['no sample']:,}", f"{reruns:,}", settled]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=100)
    runs = parser.parse_args().runs
    found = {name: follow_advice(name, cohort, runs) for name, cohort in COHORTS.items()}
    rows = [row(name, f"{COHORTS[name].truth['youden_gap']:.2f}", found[name]) for name in found]
    rows.append(row("All", "", sum(found.values(), Counter())))
    print_table(["Scenario", "Truth", "No practical sample", "Reruns", "Reruns that decide"], rows)


if __name__ == "__main__":
    main()
