"""Declines: their error rates, a loss that must be found, and a retrain that must not be blocked.

Needs FAIRTEST_REFERENCE_DATA. A retrain is simulated: CheXNet's logit plus noise of its own, half
of it shared by a patient's rows. Two retrains are equally good in every group.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import logit, ndtr, ndtri

import fairtest
from benchmarks.cohorts import Cohort, chexnet, dataset_of, long_tail, redrawn
from benchmarks.simulation import COLUMNS, Scenario, generator, print_table, simulate
from fairtest.config import make_config
from fairtest.data import build_dataset

MARGIN, LOSS, RETRAIN_NOISE = 0.02, 0.06, 0.3
METRICS = ("tpr", "fpr", "auc")
LABELS = ("effusion", "pneumothorax")
ATTRIBUTES = 34
"""With two labels and three metrics, 204 findings."""


def retrained(
    score: np.ndarray, patient: np.ndarray, noise: float, rng: np.random.Generator
) -> np.ndarray:
    shared, own = rng.normal(size=(2, len(score)))
    return score + noise * (shared[patient] + own) / np.sqrt(2)


def paired(cohort: Cohort, loss: float, noise: float, rng: np.random.Generator) -> list:
    """The first group's TPR falls by `loss`. Retraining keeps the scores' means and spread."""
    table = cohort.table(rng)
    group, disease = table["group"].to_numpy(), table["disease"].to_numpy()
    mean = np.where(disease, ndtri(cohort.tpr)[group], ndtri(cohort.fpr)[group])
    spread = retrained(table["score"] - mean, table["patient"], noise, rng) / np.hypot(1, noise)
    mean[disease & (group == 0)] = ndtri(cohort.tpr[0] - loss)
    dataset = cohort.dataset(table.assign(new=mean + spread), rng)
    return [
        fairtest.decline("new", "score", dataset, metric=metric, label="disease", by="group")
        for metric in METRICS
    ]


def scenario(name: str, cohort: Cohort, loss: float, noise: float = RETRAIN_NOISE) -> Scenario:
    auc = ndtr((ndtri(cohort.tpr[0] - np.array([0, loss])) - ndtri(cohort.fpr[0])) / np.sqrt(2))
    truth = {"tpr_decline": loss, "fpr_decline": 0, "auc_decline": auc[0] - auc[1]}
    return Scenario(name, partial(paired, cohort, loss, noise), truth, MARGIN)


TWO = Cohort(3000, [0.8, 0.8], [0.2, 0.2])
SCENARIOS = [
    scenario("3,000 rows, 2 groups", TWO, LOSS),
    scenario("3,000 rows, 6 groups, no loss", Cohort(3000, [0.8] * 6, [0.2] * 6), 0),
    scenario("200 rows, 2 groups", replace(TWO, rows=200), LOSS),
    scenario("600 rows, nearly the same model", replace(TWO, rows=600), MARGIN, noise=0.02),
    scenario("3,000 rows, 1 to 100 a patient", replace(TWO, rows_per_patient=long_tail), LOSS),
]


@cache
def shift_for_loss() -> float:
    """How far the logits of women with effusion must fall for their TPR to fall by LOSS."""
    table = chexnet()
    score, sick = logit(table["score_effusion"]), table["effusion"] == 1

    def flagged(rows: pd.Series, threshold: float) -> float:
        return ndtr((score[rows] - threshold) / RETRAIN_NOISE).mean()

    threshold = brentq(lambda at: flagged(~sick, at) - 0.2, -10, 10)
    women = sick & (table["sex"] == "F")
    before = flagged(women, threshold)
    return brentq(lambda shift: before - flagged(women, threshold + shift) - LOSS, 0, 5)


def loss_on_chexnet(patients: int, rng: np.random.Generator) -> fairtest.Result:
    names = {"sex": "group", "effusion": "disease", "score_effusion": "score"}
    table = redrawn(chexnet()[["patient", *names]].rename(columns=names), patients, rng)
    old, new = (
        retrained(logit(table["score"]), table["patient"], RETRAIN_NOISE, rng) for _ in "ab"
    )
    new -= shift_for_loss() * ((table["group"] == "F") & (table["disease"] == 1))
    dataset = dataset_of(table.assign(old=old, new=new), rng)
    return fairtest.decline("new", "old", dataset, metric="tpr", label="disease", by="group")


def audit_of_a_retrain(patients: int, rng: np.random.Generator) -> list[float]:
    """The p-value of each decline that fails. Beside sex and view, the groups are random."""
    table = redrawn(chexnet(), patients, rng)
    patient = table["patient"].to_numpy()
    columns = {
        f"random{n}": rng.integers(2 + n % 3, size=patients)[patient] for n in range(ATTRIBUTES - 2)
    }
    attributes = ["sex", "view", *columns]
    for label in LABELS:
        for model in ("old", "new"):
            score = logit(table[f"score_{label}"].to_numpy())
            columns[f"{model}_{label}"] = retrained(score, patient, RETRAIN_NOISE, rng)
    config = {"dataset": {"patient": "patient"}, "statistics": {"resamples": 250}}
    dataset = build_dataset(make_config(config), table.assign(**columns))
    results = (
        fairtest.decline(f"new_{label}", f"old_{label}", dataset, metric=metric, label=label, by=by)
        for label in LABELS
        for by in attributes
        for metric in METRICS
    )
    return [result.p_beyond(MARGIN) for result in results if result.is_clearly_beyond(MARGIN)]


def on_chexnet(runs: int, audits: int) -> Iterator[list[str]]:
    findings = len(LABELS) * ATTRIBUTES * len(METRICS)
    results = [loss_on_chexnet(6187, generator("loss", run)) for run in range(runs)]
    p = np.array([r.p_beyond(MARGIN) if r.is_clearly_beyond(MARGIN) else 1 for r in results])
    shares = [np.mean(p < 1), *(np.mean(p <= 0.05 / family) for family in (18, findings))]
    yield [f"A loss of {LOSS} in women's effusion TPR", str(runs), *(f"{x:.0%}" for x in shares)]
    for patients in (1000, 6187) if audits else ():
        fails = [audit_of_a_retrain(patients, generator("retrain", run)) for run in range(audits)]
        p = np.array([min(each, default=1) for each in fails])
        shares = [f"{np.mean(p < 1):.0%}", "", f"{np.mean(p <= 0.05 / findings):.0%}"]
        yield [f"An equally good retrain, {patients:,} patients", str(audits), *shares]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--audits", type=int, default=30)
    options = parser.parse_args()
    heavy = Scenario("1,000 CheXNet patients", partial(loss_on_chexnet, 1000), LOSS, MARGIN)
    found = (rates for each in (*SCENARIOS, heavy) for rates in simulate(each, options.runs))
    print_table(COLUMNS, (rates.row() for rates in found))
    print()
    columns = ["CheXNet", "Runs", "Any decline fails", "Blocked among 18", "Blocked among 204"]
    print_table(columns, on_chexnet(options.runs, options.audits))


if __name__ == "__main__":
    main()
