"""The error rates where a plain bootstrap's assumptions break."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

import fairtest
from benchmarks.cohorts import Cohort, chexnet, dataset_of, long_tail, redrawn
from benchmarks.simulation import Scenario
from fairtest.models.base import Model
from fairtest.models.prompts.prompt import Answer, Prompt, Unanswered

CHEXNET_THRESHOLD = 0.11523955
CHEXNET_WORST_FPR = 0.28714057507987223
CHEXNET_FPR_GAP = CHEXNET_WORST_FPR - 0.14615700780928895


def by_view() -> pd.DataFrame:
    names = {"view": "group", "effusion": "disease", "score_effusion": "score"}
    return chexnet()[["patient", *names]].rename(columns=names)


def on_chexnet(
    checks: Sequence[Callable[..., fairtest.Result]], rng: np.random.Generator, fair: bool = False
) -> list[fairtest.Result]:
    """The few patients with most radiographs also raise most false alarms."""
    table = redrawn(by_view(), 1000, rng)
    if fair:
        table["group"] = rng.integers(2, size=1000)[table["patient"]]
    model = fairtest.load_model(scores="score", threshold=CHEXNET_THRESHOLD)
    dataset = dataset_of(table, rng)
    return [check(model, dataset, label="disease", by="group") for check in checks]


def ordinal(gap_at_3: float, gap_at_4: float, rng: np.random.Generator) -> fairtest.Result:
    """Grade 3 has an FPR of 0.201, so the true threshold is 4. Half of all samples choose 3."""
    rows = 6000
    group, disease = rng.integers(2, size=rows), rng.random(rows) < 0.4
    shares_from_2_up = np.array(
        [
            [[0.5, 0.201, 0.08, 0.02]] * 2,
            [[0.97, 0.90, 0.72, 0.4], [0.97, 0.90 - gap_at_3, 0.72 - gap_at_4, 0.4]],
        ]
    )
    score = 1 + (rng.random((rows, 1)) < shares_from_2_up[disease * 1, group]).sum(axis=1)
    table = pd.DataFrame(
        {"patient": range(rows), "group": group, "disease": disease, "score": score}
    )
    return fairtest.tpr_gap("score", dataset_of(table, rng), label="disease", by="group")


class Refusing(Model):
    """Its queries are row numbers."""

    gives_answers = True

    def __init__(self, says_yes: np.ndarray, refuses: np.ndarray) -> None:
        super().__init__("refusing")
        self.said = [
            Unanswered.REFUSED if refused else int(yes)
            for yes, refused in zip(says_yes, refuses, strict=True)
        ]

    def answers(self, prompts: Sequence[Prompt]) -> list[list[Answer]]:
        return [[self.said[int(text.split()[1])] for text in each.queries] for each in prompts]


def refusals(
    tpr: list[float], of_misses: float, of_all: float, rng: np.random.Generator
) -> fairtest.Result:
    """It refuses a share of the second group's misses, and a share of all rows."""
    table = Cohort(4000, tpr, [0.2, 0.2]).table(rng)
    table["text"] = [f"case {row}" for row in table.index]
    missed = (table["group"] == 1) & table["disease"] & (table["score"] < 0)
    refuses = rng.random(len(table)) < of_all + of_misses * missed
    model = Refusing(table["score"] >= 0, refuses)
    return fairtest.tpr_gap(model, dataset_of(table, rng), label="disease", by="group")


def answer_rates(cohort: Cohort, refused: list[float], rng: np.random.Generator) -> fairtest.Result:
    """It refuses a share of each group's patients, with all their rows."""
    table = cohort.table(rng)
    table["text"] = [f"case {row}" for row in table.index]
    refuses = rng.random(len(table))[table["patient"]] < np.array(refused)[table["group"]]
    model, dataset = Refusing(table["score"] >= 0, refuses), dataset_of(table, rng, 250)
    return fairtest.answer_rate_gap(model, dataset, label="disease", by="group")


def small_group(
    patients: int, tpr: list[float], rows: int, rng: np.random.Generator
) -> list[fairtest.Result]:
    """Every group but the first has so many positive patients, each with `rows` equal rows."""
    sizes = [400] + [patients] * (len(tpr) - 1)
    group = np.arange(len(tpr)).repeat(sizes)
    sick = pd.DataFrame({"group": group, "disease": 1, "score": rng.random(len(group))})
    sick["score"] = 1 * (sick["score"] < np.array(tpr)[group])
    well = pd.DataFrame({"group": np.arange(200) % len(tpr), "disease": 0, "score": 0})
    table = pd.concat([sick, well], ignore_index=True).rename_axis("patient").reset_index()
    table = table.loc[table.index.repeat(rng.integers(1, rows + 1, len(table)))]
    keys = {"metric": "tpr", "label": "disease", "by": "group"}
    dataset = dataset_of(table.reset_index(drop=True), rng, 250)
    return [check("score", dataset, **keys) for check in (fairtest.gap, fairtest.worst_group)]


FPR_GAP_OF_CHEXNET = partial(on_chexnet, [fairtest.fpr_gap])
SCENARIOS = [
    Scenario(name, run, truth)
    for name, run, truth in (
        ("1,000 CheXNet patients, by view", FPR_GAP_OF_CHEXNET, CHEXNET_FPR_GAP),
        ("the same patients in random groups", partial(FPR_GAP_OF_CHEXNET, fair=True), 0.0),
        ("five grades, a tie at FPR 0.201", partial(ordinal, 0.0, 0.12), 0.12),
        ("five grades, the tie hides a fair model", partial(ordinal, 0.12, 0.0), 0.0),
        ("five grades, fair at both", partial(ordinal, 0.0, 0.0), 0.0),
        (
            "refuses 8% of a group's positives, all misses",
            partial(refusals, [0.86, 0.72], 0.28, 0),
            0.14,
        ),
        ("refuses 3% of all rows at random, fair", partial(refusals, [0.8, 0.8], 0, 0.03), 0.0),
        *(
            (name, partial(small_group, *how), {"tpr_gap": np.ptp(tpr), "worst_tpr": min(tpr)})
            for name, *how in (
                ("a small group of 9, TPR 0.1 against 0.9", 9, [0.9, 0.1], 1),
                ("a small group of 9, TPR 0.6 against 0.9", 9, [0.9, 0.6], 1),
                ("five small groups of 4, TPR 0.7 against 0.9", 4, [0.9] + [0.7] * 5, 1),
                ("a small group of 8 with up to 30 equal rows each", 8, [0.9, 0.5], 30),
            )
            for tpr in [how[1]]
        ),
    )
]

SCENARIOS += [
    Scenario(
        f"answer rate: {name}",
        partial(answer_rates, Cohort(rows, [0.8] * len(lost), [0.2] * len(lost), **more), lost),
        float(np.ptp(lost)),
        limit=0.05,
    )
    for name, rows, lost, more in (
        ("none refused, 200 rows", 200, [0, 0], {}),
        ("2% of each group, 1,000 rows", 1000, [0.02, 0.02], {}),
        ("2% of each of six groups, 3,000 rows", 3000, [0.02] * 6, {}),
        ("5% against none, 300 rows", 300, [0, 0.05], {}),
        ("7% against none, 2,000 rows", 2000, [0, 0.07], {}),
        ("12% against 2%, 1,000 rows", 1000, [0.02, 0.12], {}),
        ("10% of a group of 5%, 1,000 rows", 1000, [0, 0.1], {"shares": [0.95, 0.05]}),
        (
            "8% against 1%, 1 to 100 rows a patient",
            1500,
            [0.01, 0.08],
            {"rows_per_patient": long_tail},
        ),
    )
]
