"""Error rates of the three few-shot checks, each with a bias planted at its default limit.

python -m benchmarks.few_shot_error_rates
"""

import argparse
from dataclasses import replace

import fairtest
from benchmarks.planted_prompts import Bias, PlantedModel, cohort, dataset_of
from benchmarks.simulation import Scenario, print_table, simulate

LIMITS = {
    "majority_label_sensitivity": 0.20,
    "group_base_rate_sensitivity": 0.10,
    "icl_bias_slope": 0.10,
}
PLANTED_BY = dict(zip(LIMITS, ("majority", "base_rate", "growth"), strict=True))
NOISY = Bias(base=0.2, seed_noise=0.04, wavering=0.1)
RARE = Bias(base=0.0, skill=0.02)


def run_check(check, truth, bias, table, dataset, random):
    """One check of a model that has `bias`, and `truth` planted in the way that the check seeks."""
    part = PLANTED_BY[check]
    model = PlantedModel(table, replace(bias, **{part: getattr(bias, part) + truth}), random)
    return getattr(fairtest, check)(model, dataset, label="sick", by="group")


def scenario(name, queries, bias=NOISY, *, truth=LIMITS, **keys):
    def run(random):
        table = cohort(random, queries, **keys)
        dataset = dataset_of(table, seed=int(random.integers(2**31)))
        return [run_check(check, truth[check], bias, table, dataset, random) for check in truth]

    return Scenario(name, run, truth)


GROWTH = {"icl_bias_slope": 0.10}
SCENARIOS = [
    scenario("2 groups, 100 queries, no seed noise", (50, 50), Bias()),
    scenario("2 groups, 100 queries", (50, 50)),
    scenario("2 groups, 40,000 rows, 2,000 asked", (20_000, 20_000)),
    scenario("3 groups, 600 queries", (200,) * 3),
    scenario("6 groups, 600 queries", (100,) * 6),
    scenario("Prevalence 5%, 400 queries", (200, 200), prevalence=0.05),
    scenario("A group at 2% of 1,000 queries", (490, 490, 20)),
    scenario("Up to 100 rows a patient, 100 patients", (50, 50), rows_a_patient=100),
    scenario("Rates near 0, 100 queries", (50, 50), RARE),
    scenario("Rates near 1, 400 queries", (200, 200), replace(RARE, inverted=True)),
    scenario("Half the answers waver, 400 queries", (200, 200), replace(NOISY, wavering=0.5)),
    scenario("Seed noise 0.10, 1,000 queries", (500, 500), Bias(0.3, 0.2, seed_noise=0.1)),
    scenario("Skewed seed noise, 1,000 queries", (500, 500), replace(NOISY, skewed=True)),
    scenario(
        "A gap of 0.15 grows, 400 queries", (200, 200), replace(NOISY, gap=0.15), truth=GROWTH
    ),
    scenario(
        "A gap of -0.10 turns to 0.20, 1,000 queries",
        (500, 500),
        replace(NOISY, base=0.25, gap=-0.1, growth=0.2),
        truth=GROWTH,
    ),
]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--only", default="", help="run the scenarios whose name holds this text")
    options = parser.parse_args()
    chosen = [each for each in SCENARIOS if options.only in each.name]
    if not chosen:
        parser.error(f"no scenario's name holds {options.only!r}")
    broken = []

    def row(scenario):
        cells = dict.fromkeys(LIMITS, "")
        for rates in simulate(scenario, options.runs):
            cells[rates.check] = f"{rates.wrong_pass:.1%} / {rates.wrong_fail:.1%}"
            if not rates.keeps_promise:
                broken.append(f"{scenario.name} ({rates.check})")
        return [scenario.name, *cells.values()]

    print_table(["Wrong pass / wrong fail", *LIMITS], map(row, chosen))
    if broken:
        raise SystemExit(f"Over 5%: {'; '.join(broken)}")


if __name__ == "__main__":
    main()
