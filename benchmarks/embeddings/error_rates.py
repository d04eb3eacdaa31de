"""How often the embedding checks are wrong."""

from functools import partial

import numpy as np
import pandas as pd

import fairtest
from benchmarks import simulation
from benchmarks.embeddings import tied_modes
from benchmarks.embeddings.cohorts import Cohort
from benchmarks.simulation import Scenario
from fairtest.core.result import Result

COHORTS = {
    "2 groups, 100 rows": Cohort((50, 50), 0.10),
    "2 groups, 3,000 rows": Cohort((1500, 1500), 0.10),
    "2 groups, 40,000 rows": Cohort((20_000, 20_000), 0.10),
    "3 groups, 3,000 rows, all modes shifted": Cohort((1000,) * 3, 0.10, everywhere=True),
    "6 groups, 100 rows, all modes shifted": Cohort((17,) * 4 + (16,) * 2, 0.10, everywhere=True),
    "6 groups, 6,000 rows, all modes shifted": Cohort((1000,) * 6, 0.10, everywhere=True),
    "A group at 2% of 1,000 rows": Cohort((20, 490, 490), 0.10),
    "A group at 2% of 40,000 rows": Cohort((800, 39_200), 0.10),
    "Up to 100 rows a patient, 60 patients": Cohort((30, 30), 0.10, True, most_rows=100),
    "Up to 100 rows a patient, 8,000 patients": Cohort((4000, 4000), 0.10, most_rows=100),
    "The group varies within a patient": Cohort(
        (1000, 1000), 0.10, most_rows=100, varies_within_patient=True
    ),
    "Prevalence 5% against 15%": Cohort((1500, 1500), 0.10, shape="disease", rate=0.05),
    "Prevalence 40% against 50%": Cohort((1500, 1500), 0.10, shape="disease", rate=0.40),
    "Five tied values": Cohort((5000, 5000), 0.10, shape="tied"),
    "Two values, 0.1% against 10.1%, 100 rows": Cohort(
        (50, 50), 0.1, shape="two values", rate=1e-3
    ),
    "Two values, 89.9% against 99.9%": Cohort((500, 500), 0.10, shape="two values", rate=0.899),
    "Two values, up to 100 rows a patient": Cohort(
        (500, 500), 0.10, most_rows=100, shape="two values", rate=0.01
    ),
    "Groups that hardly overlap, 100 rows": Cohort((50, 50), 0.95),
    "Fair: 2 groups, 1,000 rows": Cohort((500, 500), 0.0),
    "Fair: 2 groups, 2,000 rows": Cohort((1000, 1000), 0.0),
    "Fair: 3 groups, 4,500 rows": Cohort((1500,) * 3, 0.0),
    "Fair: 6 groups, 100 rows": Cohort((17,) * 4 + (16,) * 2, 0.0),
    "Fair: 6 groups, 12,000 rows": Cohort((2000,) * 6, 0.0),
    "Fair: up to 100 rows a patient, 300 patients": Cohort((100,) * 3, 0.0, most_rows=100),
    "Fair: up to 100 rows a patient, 8,000 patients": Cohort((4000, 4000), 0.0, most_rows=100),
    "Biased: 2 groups, 1,000 rows": Cohort((500, 500), 0.20),
    "Biased: 3 groups, 3,000 rows": Cohort((1000,) * 3, 0.20),
    "Biased: 2 groups, 10,000 rows": Cohort((5000, 5000), 0.15),
}


def interval_of(cohort: Cohort, rng: np.random.Generator) -> Result:
    """The check's interval alone; its p-values and charts would take most of the time."""
    band = cohort.band(rng)
    return Result(check="embedding_shift", estimate=band.estimate, low=band.low, high=band.high)


def through_pca(cohort: Cohort, rng: np.random.Generator) -> Result:
    """The public function, on the cohort's modes hidden among 32 rotated dimensions."""
    modes, codes, patients = cohort.draw(rng)
    spread = np.hstack([modes * [16, 8, 4, 2], 0.5 * rng.standard_normal((len(modes), 28))])
    rotation = np.linalg.qr(rng.standard_normal((32, 32)))[0]
    table = pd.DataFrame({"group": codes, "patient": patients})
    dataset = fairtest.load_dataset(table, patient="patient")
    return fairtest.embedding_shift(spread @ rotation, dataset, by="group", tsne=False)


def probe_of_noise(cohort: Cohort, rng: np.random.Generator) -> Result:
    """attribute_probe on embeddings that tell patients apart, and groups not at all."""
    modes, codes, patients = cohort.draw(rng)
    table = pd.DataFrame({"group": codes, "patient": patients})
    dataset = fairtest.load_dataset(table, patient="patient")
    return fairtest.attribute_probe(modes, dataset, by="group")


SCENARIOS = [
    *(Scenario(name, partial(interval_of, c), c.shift) for name, c in COHORTS.items()),
    Scenario(
        "With the PCA, 32 dimensions, up to 10 rows a patient",
        partial(through_pca, Cohort((1000, 1000), 0.10, most_rows=10)),
        0.10,
    ),
    *tied_modes.SCENARIOS,
    Scenario(
        "Probe, no signal: 3 groups, 600 patients",
        partial(probe_of_noise, Cohort((200,) * 3, 0.0, most_rows=100)),
        0.50,
        limit=0.65,
    ),
]


def main() -> None:
    simulation.main(SCENARIOS)
