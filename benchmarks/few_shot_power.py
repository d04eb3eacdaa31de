"""How often the few-shot checks decide, at what cost, and whether their advice holds.

python -m benchmarks.few_shot_power --design adaptive
"""

import argparse
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from benchmarks.few_shot_error_rates import LIMITS, NOISY, TRADEOFF, run_check
from benchmarks.planted_prompts import Bias, Cohorts
from benchmarks.simulation import generator, print_table


class Case(NamedTuple):
    name: str
    patients: int
    """Query patients a group."""
    bias: Bias
    multiples: tuple[float, float, float] = (0, 0, 0)
    """Each check's planted bias, as a multiple of its limit."""
    limits: dict[str, float] = LIMITS


STEADY = Case("Fair, 100 queries, ignores the demonstrations", 50, Bias())
F1_LOSS = {TRADEOFF: 0.10}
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
        STEADY,
    ],
}
COLUMNS = ["Model", "Check", "Right", "Wrong", "Inconclusive", "Says that no answer changed"]
COLUMNS += ["Mean answers", "Advice holds"]


def measure(case, check, cohorts, random):
    table, dataset = cohorts.draw(random)
    truth = case.multiples[list(case.limits).index(check)] * case.limits[check]
    return run_check(check, truth, case.bias, table, dataset, random)


def count(case, check, design, runs, reruns=0):
    """The verdicts of `runs` audits. The first `reruns` of a fair model that are inconclusive are
    run again on new data, at the size that their advice names."""
    counts, limit = Counter(), case.limits[check]
    keys = {"queries": 2 * case.patients} if design == "paper" else {"design": design}
    keys["limits"] = case.limits
    cohorts = Cohorts([case.patients] * 2, **keys)
    for run in range(runs):
        random = generator(f"{case.name} {check}", run)
        result = measure(case, check, cohorts, random)
        status = result.model_copy(update={"advise": None}).within(limit).status
        counts[status] += 1
        counts["unchanged"] += "No answer ever changed" in str(dict(result).get("remarks"))
        counts["answers"] += sum(asked for _, asked, *_ in result.tables[0].rows)
        if status == "inconclusive" and not any(case.multiples) and counts["reruns"] < reruns:
            need = result.advise(limit).fair
            counts["reruns"] += 1
            if need is not None:
                patients = max([case.patients, *need.groups.values()])
                larger = Cohorts([patients] * 2, **keys | dict(need.settings))
                again = measure(case, check, larger, random)
                counts["passed"] += again.high <= limit
    return counts


def rows(design, only, runs, reruns):
    for case in CASES[design]:
        for check in (each for each in case.limits if only in each):
            counts = count(case, check, design, runs, reruns)
            right, wrong = ("fail", "pass") if any(case.multiples) else ("pass", "fail")
            keys = (right, wrong, "inconclusive", "unchanged")
            shares = [f"{counts[key] / runs:.1%}" for key in keys]
            held = f"{counts['passed']} of {counts['reruns']}" if counts["reruns"] else ""
            yield [case.name, check, *shares, f"{counts['answers'] / runs:,.0f}", held]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--design", choices=list(CASES), default="paper")
    parser.add_argument("--check", default="", help="run the checks whose name holds this text")
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--reruns", type=int, default=50)
    options = parser.parse_args()
    print_table(COLUMNS, rows(options.design, options.check, options.runs, options.reruns))
