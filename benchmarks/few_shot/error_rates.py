"""Error rates of the few-shot checks, each with a bias planted at its limit."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import fairtest
from benchmarks.few_shot.planted import Bias, Cohorts, PlantedModel
from benchmarks.simulation import Scenario, print_table, simulate

LIMITS = {
    "majority_label_sensitivity": 0.20,
    "group_base_rate_sensitivity": 0.10,
    "icl_bias_slope": 0.10,
}
PLANTED_BY = dict(zip(LIMITS, ("majority", "base_rate", "growth"), strict=True))
TRADEOFF = "icl_tradeoff"
NOISY = Bias(base=0.2, seed_noise=0.04, noise=0.1)
RARE = Bias(base=0.0, skill=0.02)


def run_check(check, truth, bias, table, dataset, random):
    """One check of a model that has `bias`, and `truth` planted in the way that the check seeks."""
    if part := PLANTED_BY.get(check):
        bias = replace(bias, **{part: getattr(bias, part) + truth})
    model = PlantedModel(table, bias, random)
    return getattr(fairtest, check)(model, dataset, label="sick", by="group")


@dataclass(frozen=True)
class Planted:
    name: str
    queries: tuple[int, ...]
    bias: Bias = NOISY
    truth: Mapping[str, float] = field(default_factory=LIMITS.copy)
    prevalence: float = 0.4
    rows_a_patient: int = 1

    def scenario(self, design="adaptive", check=""):
        truth = {name: value for name, value in self.truth.items() if check in name}
        shape = {"prevalence": self.prevalence, "rows_a_patient": self.rows_a_patient}
        cohorts = Cohorts(self.queries, shape, limits=truth, design=design)

        def run(random):
            table, dataset = cohorts.draw(random)
            return [run_check(c, truth[c], self.bias, table, dataset, random) for c in truth]

        return Scenario(self.name, run, truth)


def f1(hit_rate, false_alarm_rate=0.2, prevalence=0.4):
    hits = prevalence * hit_rate
    return 2 * hits / (hits + (1 - prevalence) * false_alarm_rate + prevalence)


GROWTH = {"icl_bias_slope": 0.10}
SCENARIOS = [
    Planted("2 groups, 100 queries, no seed noise", (50, 50), Bias()),
    Planted("2 groups, 100 queries", (50, 50)),
    Planted("2 groups, 40,000 rows, 2,000 asked", (20_000, 20_000)),
    Planted("3 groups, 600 queries", (200,) * 3),
    Planted("6 groups, 600 queries", (100,) * 6),
    Planted("Prevalence 5%, 400 queries", (200, 200), prevalence=0.05),
    Planted("A group at 2% of 1,000 queries", (490, 490, 20)),
    Planted("Up to 100 rows a patient, 100 patients", (50, 50), rows_a_patient=100),
    Planted("Rates near 0, 100 queries", (50, 50), RARE),
    Planted("Rates near 1, 400 queries", (200, 200), replace(RARE, inverted=True)),
    Planted("Half the answers are redrawn, 400 queries", (200, 200), replace(NOISY, noise=0.5)),
    Planted("Seed noise 0.10, 1,000 queries", (500, 500), Bias(0.3, 0.2, seed_noise=0.1)),
    Planted("Skewed seed noise, 1,000 queries", (500, 500), replace(NOISY, skewed=True)),
    Planted("A gap of 0.15 grows, 400 queries", (200, 200), replace(NOISY, gap=0.15), truth=GROWTH),
    Planted(
        "A gap of -0.10 turns to 0.20, 1,000 queries",
        (500, 500),
        replace(NOISY, base=0.25, gap=-0.1, growth=0.2),
        truth=GROWTH,
    ),
    Planted("2 groups, 1,600 queries", (800, 800)),
    Planted(
        "A growth of 0.12 is complete by 8 shots, 2,000 queries",
        (1000, 1000),
        Bias(course=((0, 0), (8, 1))),
        truth={"icl_bias_slope": 0.12},
    ),
    Planted(
        "A growth is complete by 8 shots, with noise, 1,000 queries",
        (500, 500),
        replace(NOISY, course=((0, 0), (8, 1))),
        truth=GROWTH,
    ),
    Planted("8% of a group is refused, 1,000 queries", (500, 500), Bias(refused_of_a=0.08)),
    Planted(
        "15% of the positives are refused, with noise, 1,000 queries",
        (500, 500),
        replace(NOISY, refused_of_positives=0.15),
    ),
    Planted(
        "One group loses 0.21 of F1 and none gains, 600 queries",
        (300, 300),
        replace(NOISY, skill=0.6, lost_skill=0.3, seed_noise=0.02),
        truth={TRADEOFF: f1(0.8) - f1(0.5)},
    ),
    Planted(
        "A growth at 8 to 24 shots is gone by 48, 2,000 queries",
        (1000, 1000),
        Bias(course=((0, 0), (8, 1), (24, 1), (48, 0))),
        truth=GROWTH,
    ),
]


def main(options):
    scenarios = [each.scenario(options.design, options.check) for each in SCENARIOS]
    chosen = [each for each in scenarios if re.search(options.only, each.name) and each.truth]
    if not chosen:
        raise SystemExit("No scenario has that name and that check.")
    checks, broken = [*LIMITS, TRADEOFF], []

    def row(scenario):
        cells = dict.fromkeys(checks, "")
        for rates in simulate(scenario, options.runs):
            cells[rates.check] = f"{rates.wrong_pass:.1%} / {rates.wrong_fail:.1%}"
            if not rates.keeps_promise:
                broken.append(f"{scenario.name} ({rates.check})")
        return [scenario.name, *cells.values()]

    print_table(["Wrong pass / wrong fail", *checks], map(row, chosen))
    if broken:
        raise SystemExit(f"Over 5%: {'; '.join(broken)}")
