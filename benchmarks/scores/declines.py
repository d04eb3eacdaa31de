"""Declines: their error rates, a loss that must be found, and a retrain that must not be blocked.

Needs FAIRTEST_REFERENCE_DATA. A retrain is simulated: CheXNet's logit plus noise of its own, half
of it shared by a patient's rows. Two retrains are equally good in every group.
`--only gate` runs just the audits of 204 declines, which are judged as the gate judges them.
"""

from dataclasses import replace
from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import logit, ndtr, ndtri

import fairtest
from benchmarks.cohorts import Cohort, chexnet, dataset_of, long_tail, redrawn
from benchmarks.simulation import Scenario, generator, print_table, report
from fairtest.config import make_config
from fairtest.config.requirement import requirement_of
from fairtest.core.check import CHECKS
from fairtest.data import build_dataset
from fairtest.gate.judging import finding_of
from fairtest.gate.plan import plan_of
from fairtest.gate.results import Planned, Results

MARGIN, LOSS, RETRAIN_NOISE = 0.02, 0.06, 0.3
LOSSES, MOST_BLOCKED = (0.04, 0.06, 0.10, 0.20), 0.10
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
def shift_for(loss: float) -> float:
    """How far the logits of women with effusion must fall for their TPR to fall by `loss`."""
    table = chexnet()
    score, sick = logit(table["score_effusion"]), table["effusion"] == 1

    def flagged(rows: pd.Series, threshold: float) -> float:
        return ndtr((score[rows] - threshold) / RETRAIN_NOISE).mean()

    threshold = brentq(lambda at: flagged(~sick, at) - 0.2, -10, 10)
    women = sick & (table["sex"] == "F")
    before = flagged(women, threshold)
    return brentq(lambda shift: before - flagged(women, threshold + shift) - loss, 0, 5)


def loss_on_chexnet(patients: int, rng: np.random.Generator) -> fairtest.Result:
    names = {"sex": "group", "effusion": "disease", "score_effusion": "score"}
    table = redrawn(chexnet()[["patient", *names]].rename(columns=names), patients, rng)
    old, new = (
        retrained(logit(table["score"]), table["patient"], RETRAIN_NOISE, rng) for _ in "ab"
    )
    new -= shift_for(LOSS) * ((table["group"] == "F") & (table["disease"] == 1))
    dataset = dataset_of(table.assign(old=old, new=new), rng)
    return fairtest.decline("new", "old", dataset, metric="tpr", label="disease", by="group")


def audit(patients: int, rng: np.random.Generator) -> list[bool]:
    """Whether the gate blocks an equally good retrain; and, for each of LOSSES in women's effusion
    TPR, whether that one finding blocks. Beside sex and view, the groups are random."""
    table = redrawn(chexnet(), patients, rng)
    patient = table["patient"].to_numpy()
    columns = {
        f"random{n}": rng.integers(2 + n % 3, size=patients)[patient] for n in range(ATTRIBUTES - 2)
    }
    attributes = ["sex", "view", *columns]
    for label, model in product(LABELS, ("old", "new")):
        score = logit(table[f"score_{label}"].to_numpy())
        columns[f"{model}_{label}"] = retrained(score, patient, RETRAIN_NOISE, rng)
    sick_women = ((table["sex"] == "F") & (table["effusion"] == 1)).to_numpy()
    for loss in LOSSES:
        columns[f"lost {loss}"] = columns["new_effusion"] - shift_for(loss) * sick_women
    config = make_config(
        {
            "dataset": {"patient": "patient", "groups": attributes},
            "labels": {label: {} for label in LABELS},
            "models": {m: {"scores": {n: f"{m}_{n}" for n in LABELS}} for m in ("old", "new")},
            "gate": {"previous": "old"},
            "statistics": {"resamples": 250},
        }
    )
    dataset = build_dataset(config, table.assign(**columns))
    plan = plan_of(config, ["old", "new"])
    declines = [each for each in plan.findings if each.form == "decline"]
    assert len(declines) == len(LABELS) * ATTRIBUTES * len(METRICS)

    def blocks(planned: Planned, scores: str | None = None) -> bool:
        new, old = (f"{model}_{planned.label}" for model in ("new", "old"))
        run = CHECKS[planned.check].run
        found = run(scores or new, old, dataset, label=planned.label, by=planned.by)
        requirement = requirement_of(config, planned.scope)
        if found.insufficient:  # `fairtest plan --write` gives it up_to = 1.
            requirement = requirement.model_copy(update={"up_to": 1.0, "no_claim": True})
        return finding_of(found, planned.limit, requirement, Results(plan=plan)).blocks

    (target,) = (
        f for f in declines if (f.check, f.label, f.by) == ("tpr_decline", "effusion", "sex")
    )
    return [any(map(blocks, declines)), *(blocks(target, f"lost {loss}") for loss in LOSSES)]


def main(runs: int, only: str) -> None:
    real = Scenario("1,000 CheXNet patients", partial(loss_on_chexnet, 1000), LOSS, MARGIN)
    if only != "gate":
        report([*SCENARIOS, real], runs, only)
    if only not in "gate":
        return
    blocked = {
        patients: np.mean([audit(patients, generator("retrain", run)) for run in range(runs)], 0)
        for patients in (1000, 6187)
    }
    print_table(
        ["Blocked among 204 declines", "A retrain", *(f"A loss of {loss}" for loss in LOSSES)],
        ([f"{n:,} patients", *(f"{x:.0%}" for x in shares)] for n, shares in blocked.items()),
    )
    if max(shares[0] for shares in blocked.values()) > MOST_BLOCKED:
        raise SystemExit("An equally good retrain was blocked too often.")
