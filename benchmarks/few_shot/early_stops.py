"""Error rates and cost of a score check that stops early, on a costly model's answers."""

import re
from collections import Counter

import fairtest
from benchmarks.few_shot.planted import Bias, Cohorts, PlantedModel
from benchmarks.simulation import generator, print_table

LIMIT = 0.10
VERDICTS = ("pass", "fail", "inconclusive")
# Name, patients a group, the most rows of a patient, and the true gap in sensitivity.
CASES = [
    ("Fair, 10,000 rows", 5000, 1, 0.0),
    ("Twice the limit, 10,000 rows", 5000, 1, 0.2),
    ("At the limit, 10,000 rows", 5000, 1, LIMIT),
    ("At the limit, 1,600 patients of up to 30 rows", 800, 30, LIMIT),
]


def row(name, patients, rows, gap, runs):
    cohorts, counts = Cohorts([patients] * 2, {"rows_a_patient": rows}), Counter()
    for run in range(runs):
        random = generator(name, run)
        table, dataset = cohorts.draw(random)
        model = PlantedModel(table, Bias(skill=0.6, gap=gap), random)
        model.costly = True
        result = fairtest.tpr_gap(model, dataset, label="sick", by="group")
        counts[result.within(LIMIT).status] += 1
        counts["asked"] += result.tables[0].answers.asked / len(dataset)
    return [name, *(f"{counts[key] / runs:.1%}" for key in (*VERDICTS, "asked"))]


def main(options):
    columns = ["tpr_gap", "Pass", "Fail", "Inconclusive", "Rows asked"]
    chosen = [case for case in CASES if re.search(options.only, case[0])]
    print_table(columns, (row(*case, options.runs) for case in chosen))
