"""How often the few-shot checks decide, and at what cost."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from benchmarks.few_shot.error_rates import LIMITS, NOISY, TRADEOFF, run_check
from benchmarks.few_shot.planted import Bias, Cohorts
from benchmarks.simulation import generator, print_table


class Case(NamedTuple):
    name: str
    patients: int
    """Query patients a group."""
    bias: Bias
    multiples: tuple[float, ...] = (0, 0, 0)
    """Each check's planted bias, as a multiple of its limit."""
    limits: dict[str, float] = LIMITS


STEADY = Case("Fair, 100 queries, ignores the demonstrations", 50, Bias())
F1_LOSS = {TRADEOFF: 0.10}
GROWTH = {"icl_bias_slope": 0.10}
HUMP = replace(NOISY, course=((0, 0), (8, 1), (24, 1), (48, 0)))
SWAYED = replace(NOISY, base=0.1, skill=0.2)
CASES = {
    "paper": [
        STEADY,
        Case("Fair, 100 queries", 50, NOISY),
        Case("Fair, 1,000 queries", 500, NOISY),
        Case("3 times the limit, 100 queries", 50, SWAYED, (3, 3, 3)),
        Case("3 times the limit, 1,000 queries", 500, SWAYED, (3, 3, 3)),
        Case("Fair, 600 queries", 300, replace(NOISY, skill=0.6), limits=F1_LOSS),
    ],
    "adaptive": [
        Case("Fair, 1,600 patients", 800, NOISY),
        Case("Biased, 1,600 patients", 800, NOISY, (2, 2, 3)),
        Case("Fair, 104 patients", 52, NOISY),
        Case("Biased, 104 patients", 52, NOISY, (2, 2, 3)),
        Case("Fair, 1,600 patients", 800, replace(NOISY, skill=0.6), limits=F1_LOSS),
        Case("A gap of 0.23 at 8 to 24 shots only, 1,600 patients", 800, HUMP, (2.3,), GROWTH),
        STEADY,
    ],
}
COLUMNS = ["Model", "Check", "Right", "Wrong", "Inconclusive", "Mean answers"]


def count(case, check, design, runs):
    """The verdicts of `runs` audits, and the answers that they took."""
    counts, limit = Counter(), case.limits[check]
    truth = case.multiples[list(case.limits).index(check)] * limit
    keys = {"queries": 2 * case.patients} if design == "paper" else {}
    cohorts = Cohorts([case.patients] * 2, design=design, limits=case.limits, **keys)
    for run in range(runs):
        random = generator(f"{case.name} {check}", run)
        result = run_check(check, truth, case.bias, *cohorts.draw(random), random)
        counts[result.within(limit).status] += 1
        counts["answers"] += result.tables[0].answers.asked
    return counts


def rows(options):
    for case in (each for each in CASES[options.design] if re.search(options.only, each.name)):
        for check in (each for each in case.limits if options.check in each):
            counts = count(case, check, options.design, options.runs)
            right, wrong = ("fail", "pass") if any(case.multiples) else ("pass", "fail")
            shares = [f"{counts[key] / options.runs:.1%}" for key in (right, wrong, "inconclusive")]
            yield [case.name, check, *shares, f"{counts['answers'] / options.runs:,.0f}"]


def main(options):
    print_table(COLUMNS, rows(options))
