"""How often the few-shot checks decide, and whether their advice holds where they do not.

python -m benchmarks.few_shot_power
"""

import argparse
import re
from collections import Counter

from benchmarks.few_shot_error_rates import LIMITS, NOISY, run_check
from benchmarks.planted_prompts import Bias, cohort, dataset_of
from benchmarks.simulation import generator, print_table

# Name, query patients a group, noise, and the planted bias as a multiple of the limit.
CASES = [
    ("Fair, 100 queries, no noise", 50, Bias(), 0),
    ("Fair, 100 queries", 50, NOISY, 0),
    ("Fair, 1,000 queries", 500, NOISY, 0),
    ("3 times the limit, 100 queries", 50, Bias(0.1, 0.2, seed_noise=0.04, wavering=0.1), 3),
    ("3 times the limit, 1,000 queries", 500, Bias(0.1, 0.2, seed_noise=0.04, wavering=0.1), 3),
]
COLUMNS = ["Model", "Check", "Right", "Wrong", "Inconclusive", "Advised", "Rerun decides"]


def verdict(check, multiple, bias, random, patients, seeds=3):
    table = cohort(random, (patients, patients))
    dataset = dataset_of(table, int(random.integers(2**31)), seeds=seeds, queries=2 * patients)
    limit = LIMITS[check]
    return run_check(check, multiple * limit, bias, table, dataset, random).within(limit)


def advised(advice, patients):
    """(patients a group, seeds) as a user would read them from the advice; None if it has none."""
    keys = {key: int(value) for key, value in re.findall(r"(queries|seeds) = (\d+)", advice or "")}
    return (keys.get("queries", 2 * patients) // 2, keys.get("seeds", 3)) if keys else None


def count(case, check, runs, reruns):
    """The verdicts of `runs` audits. The first `reruns` that give advice are run again by it."""
    name, patients, bias, multiple = case
    counts = Counter()
    for run in range(runs):
        random = generator(f"{name} {check}", run)
        first = verdict(check, multiple, bias, random, patients)
        counts[first.status] += 1
        if size := advised(first.advice, patients):
            counts["advised"] += 1
            if counts["reruns"] < reruns:
                counts["reruns"] += 1
                again = verdict(check, multiple, bias, random, *size)
                counts["decided"] += again.status != "inconclusive"
    return counts


def rows(runs, reruns):
    for case in CASES:
        for check in LIMITS:
            counts = count(case, check, runs, reruns)
            right, wrong = ("fail", "pass") if case[3] > 1 else ("pass", "fail")
            shares = [
                f"{counts[key] / runs:.1%}" for key in (right, wrong, "inconclusive", "advised")
            ]
            rerun = f"{counts['decided']} of {counts['reruns']}" if counts["reruns"] else ""
            yield [case[0], check, *shares, rerun]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--reruns", type=int, default=100)
    options = parser.parse_args()
    print_table(COLUMNS, rows(options.runs, options.reruns))
