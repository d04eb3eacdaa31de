"""`fairtest mend` on CheXNet's patients, redrawn so that the truth is known.

python -m benchmarks.mending {greens,view,speed} [--runs N]
"""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit

import fairtest
from benchmarks.cohorts import chexnet, chexnet_file, redrawn
from benchmarks.monitoring import AUDIT, FAIRTEST, cpu_seconds, grouped, main
from benchmarks.simulation import generator, print_table
from fairtest.config import make_config
from fairtest.data import Dataset, build_dataset
from fairtest.gate.mending.thresholds import search
from fairtest.gate.results import Finding
from fairtest.models.loading import as_model

LIMIT, THRESHOLD = 0.10, -2.04
GAPS = ("youden_gap", "tpr_gap", "fpr_gap")


@cache
def population() -> pd.DataFrame:
    table = chexnet()
    return table.assign(score=logit(table["score_effusion"]))[["patient", "effusion", "score"]]


@cache
def scores_of(positive: bool) -> np.ndarray:
    return np.sort(population().query(f"effusion == {positive}")["score"])


def dataset_of(table: pd.DataFrame, by: str, threshold: object, seed: int = 0) -> Dataset:
    split = {"column": "part", "test": "test", "validation": "validation"}
    config = {
        "dataset": {"patient": "patient", "groups": [by]}
        | ({"split": split} if "part" in table else {}),
        "labels": {"effusion": {}},
        "models": {"m": {"scores": "score", "threshold": threshold}},
        "statistics": {"resamples": 500, "seed": seed},
    }
    return build_dataset(make_config(config), table)


def findings_of(dataset: Dataset, by: str, checks: tuple[str, ...]) -> list[Finding]:
    results = [getattr(fairtest, check)("m", dataset, label="effusion", by=by) for check in checks]
    return [
        Finding(**result.model_dump(), limit=LIMIT, form="gap", state=s, blocks=s != "pass")
        for result in results
        for s in [result.within(LIMIT).status]
    ]


@dataclass(frozen=True)
class Scenario:
    """The first group's logits are 1 too low, and `lost` of its positives score as negatives."""

    groups: int
    patients: int
    lost: float = 0.0
    checks: tuple[str, ...] = GAPS
    validation: int = 0

    def run(self, run: int) -> tuple[bool, bool]:
        """Whether the gate is green after a mend, and whether that is wrong."""
        rng = generator(str(self), run)
        table = redrawn(population(), self.patients + self.validation, rng)
        table["group"] = grouped(table, [1 / self.groups] * self.groups, rng)
        first = table["group"] == 0
        lost = first & (table["effusion"] == 1) & (rng.random(len(table)) < self.lost)
        table.loc[lost, "score"] = rng.choice(scores_of(False), lost.sum())
        table["score"] -= first
        if self.validation:
            table["part"] = np.where(table["patient"] < self.patients, "test", "validation")
        dataset = dataset_of(table, "group", THRESHOLD, run)
        before = findings_of(dataset, "group", self.checks)
        for proposal in search(as_model("m", dataset), dataset, before)[0]:
            after = findings_of(
                dataset_of(table, "group", proposal.value, run), "group", self.checks
            )
            if not any(each.blocks for each in after):
                return True, self.true_gap(proposal.value) > LIMIT
        return False, False

    def true_gap(self, value: float | dict) -> float:
        at = np.array(
            [value[str(g)] if isinstance(value, dict) else value for g in range(self.groups)]
        )
        at[0] += 1
        fpr, tpr = (1 - s.searchsorted(at) / len(s) for s in map(scores_of, (False, True)))
        tpr[0] += self.lost * (fpr[0] - tpr[0])
        rates = dict(zip(GAPS, (tpr - fpr, tpr, fpr), strict=True))
        return max(np.ptp(rates[check]) for check in self.checks)


TPR = ("tpr_gap",)
SCENARIOS = [
    Scenario(2, 6187),
    Scenario(3, 9000),
    Scenario(6, 18000),
    Scenario(2, 6187, lost=0.2),
    Scenario(3, 12000, lost=0.15),
    Scenario(6, 24000, lost=0.1),
    Scenario(2, 2000, checks=TPR),
    Scenario(4, 7000, checks=TPR),
    Scenario(6, 12000, checks=TPR),
    Scenario(2, 6187, validation=3000),
    Scenario(2, 6187, lost=0.2, validation=3000),
]


def greens(runs: int) -> None:
    def rows() -> Iterator[list[str]]:
        for each in SCENARIOS:
            green, wrong = np.mean([each.run(run) for run in range(runs)], axis=0)
            chosen_on = f"{each.validation:,} others" if each.validation else "the same"
            gaps = "TPR" if each.checks == TPR else "all three"
            cells = [str(each.groups), f"{each.patients:,}", chosen_on, gaps, f"{each.lost:.0%}"]
            yield [*cells, f"{green:.1%}", f"{wrong:.1%}"]

    columns = ["Groups", "Patients", "Tuned on", "Gaps", "Positives lost", "Green", "Wrong green"]
    print_table(columns, rows())


def view(_: int) -> None:
    """Effusion by view, which fairlearn's ThresholdOptimizer equalises and `mend` declines to."""
    from fairlearn.postprocessing import ThresholdOptimizer
    from sklearn.linear_model import LogisticRegression

    table = chexnet().assign(score=lambda rows: logit(rows["score_effusion"]))
    dataset = dataset_of(table, "view", THRESHOLD)
    before = findings_of(dataset, "view", GAPS)
    proposals, obstacles = search(as_model("m", dataset), dataset, before)
    causes = {each.diagnosis.cause for each in before}
    print(f"mend: {len(proposals)} proposals; {obstacles[0].cause} thresholds; cause {causes}\n")

    x, y, groups = table[["score"]], table["effusion"], table["view"]
    optimizer = ThresholdOptimizer(
        estimator=LogisticRegression(),
        constraints="equalized_odds",
        objective="balanced_accuracy_score",
    ).fit(x, y, sensitive_features=groups)
    first, second = (
        optimizer.predict(x, sensitive_features=groups, random_state=n) for n in (0, 1)
    )
    table = table.assign(
        before=table["score"] >= THRESHOLD, after=first == 1, twice=first != second
    )

    def rows() -> Iterator[list[str]]:
        for name, own in table.groupby("view"):
            negative, positive = (own[own["effusion"] == kind] for kind in (0, 1))
            missed = [f"{(~positive[when]).sum():,}" for when in ("before", "after")]
            alarms = [f"{negative[when].sum():,}" for when in ("before", "after")]
            j = [f"{positive[w].mean() - negative[w].mean():.2f}" for w in ("before", "after")]
            yield [name, *map(" to ".join, (missed, alarms, j)), f"{own['twice'].mean():.0%}"]

    columns = ["ThresholdOptimizer", "Missed", "False alarms", "Youden J", "Differs if asked twice"]
    print_table(columns, rows())


def speed(_: int) -> None:
    def rows(folder: Path) -> Iterator[list[str]]:
        for groups in (["sex", "age"], ["sex", "age", "view"]):
            (folder / "fairtest.toml").write_text(
                f"[dataset]\ntable = '{chexnet_file()}'\npatient = 'patient_id'\n"
                f"groups = {groups}\nbands = {{ age = [40, 60] }}\n"
                "[labels.effusion]\n[models.m]\nscores = 'score_effusion'\n"
            )
            audit, ours = cpu_seconds(folder, *AUDIT), cpu_seconds(folder, *FAIRTEST, "mend")
            yield [", ".join(groups), f"{audit:.1f}", f"{ours:.1f}", f"{ours / audit:.1f}"]

    with tempfile.TemporaryDirectory() as folder:
        cpu_seconds(Path(folder), *FAIRTEST, "init")
        print_table(["CheXNet by", "Audit, CPU seconds", "Mend", "Ratio"], rows(Path(folder)))


if __name__ == "__main__":
    main(greens, view, speed)
