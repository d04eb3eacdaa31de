"""What `fairtest plan` promises, against audits that follow it.

Run: python -m benchmarks.plan bounds | kinds | sizes | cost
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import tomlkit
from scipy.special import expit, ndtri

import fairtest
from benchmarks.cohorts import chexnet_file
from benchmarks.simulation import generator, print_table, simulation_error
from fairtest.cli.plan_rules import planned_rules, write_rules
from fairtest.cli.planning import study_plan
from fairtest.config import Config, make_config, read_config
from fairtest.config.requirement import requirement_of
from fairtest.core.check import CHECKS
from fairtest.core.measurement import Scope
from fairtest.data import build_dataset
from fairtest.gate.judging import finding_of
from fairtest.gate.plan import blank_results, plan_of
from fairtest.gate.power.study_plan import StudyPlan
from fairtest.stats.power import POWER

ROOT = Path(__file__).parents[1]
# About those of CheXNet's patients.
SHARES = {"sex": [0.46, 0.54], "age": [0.34, 0.44, 0.22], "view": [0.25, 0.75]}
Rows = Iterator[tuple[list[str], bool]]
"""Each row of a table, and whether it meets its aim."""


def settings(labels: Sequence[str], groups: Sequence[str], **more: Any) -> dict[str, Any]:
    """The tables of a config, with the default limits."""
    return {
        "dataset": {"patient": "patient_id", "groups": list(groups)},
        "labels": {label: {} for label in labels},
        "models": {"candidate": {"scores": {label: f"score_{label}" for label in labels}}},
    } | more


def chexnet(
    rng: np.random.Generator,
    patients: int,
    shares: Mapping[str, Sequence[float]] = SHARES,
    *,
    replace: bool = False,
) -> pd.DataFrame:
    """So many of CheXNet's patients, with all their rows, each put in groups at random."""
    table, starts, sizes = _chexnet()
    chosen = rng.choice(len(sizes), patients, replace=replace)
    patient = np.repeat(np.arange(patients), sizes[chosen])
    nth = np.arange(len(patient)) - np.searchsorted(patient, patient)
    rows = table.iloc[starts[chosen][patient] + nth].reset_index(drop=True)
    groups = {name: codes[patient] for name, codes in _groups(rng, patients, shares).items()}
    return rows.assign(patient_id=patient, **groups)


def synthetic(
    rng: np.random.Generator,
    patients: int,
    prevalences: Mapping[str, float],
    shares: Mapping[str, Sequence[float]] = SHARES,
) -> pd.DataFrame:
    """One row a patient, with unrelated labels."""
    labels = {name: (rng.random(patients) < rate).astype(int) for name, rate in prevalences.items()}
    table = {"patient_id": np.arange(patients), **_groups(rng, patients, shares), **labels}
    return rescored(rng, pd.DataFrame(table), list(prevalences))


def rescored(rng: np.random.Generator, table: pd.DataFrame, labels: Sequence[str]) -> pd.DataFrame:
    """With new normal scores, whose sensitivity and specificity are 0.8 at a threshold of 0.5."""
    means = ndtri(0.8) * (2 * table[list(labels)].to_numpy() - 1)
    scores = expit(means + rng.standard_normal(means.shape))
    new = pd.DataFrame(scores, table.index, [f"score_{label}" for label in labels])
    return table.drop(columns=new.columns, errors="ignore").join(new)


def _groups(
    rng: np.random.Generator, patients: int, shares: Mapping[str, Sequence[float]]
) -> dict[str, np.ndarray]:
    return {
        name: rng.choice(list("ABCDEFGH"[: len(each)]), patients, p=each)
        for name, each in shares.items()
    }


@cache
def _chexnet() -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    table = pd.read_csv(chexnet_file())
    table = table.sort_values(["patient_id", "image"])
    _, starts, sizes = np.unique(table["patient_id"], return_index=True, return_counts=True)
    return table.filter(regex="effusion|pneumothorax"), starts, sizes


def two_releases(rng: np.random.Generator, table: pd.DataFrame) -> pd.DataFrame:
    """With an equally good earlier release, and four modes of an embedding."""
    shared, own = rng.standard_normal(len(table)), rng.standard_normal((2, len(table)))
    new, old = 0.84 * (2 * table["disease"].to_numpy() - 1) + 0.98 * shared + 0.2 * own
    modes = {f"mode{number}": rng.standard_normal(len(table)) for number in range(4)}
    return table.assign(score_disease=new, before=old, **modes)


def other_kinds(rng: np.random.Generator, table: pd.DataFrame) -> pd.DataFrame:
    """With a label of three classes, an age that is estimated, and a skewed Dice for each case."""
    count, lesion = len(table), table["patient_id"] % 5 // 2
    mistaken = (lesion + rng.integers(1, 3, count)) % 3
    return table.assign(
        lesion=lesion.map("class{}".format),
        score_lesion=lesion.where(rng.random(count) < 0.85, mistaken).map("class{}".format),
        years=20.0 + table["patient_id"] % 60,
        score_years=lambda rows: rows["years"] + 4 * rng.standard_t(5, count),
        dice=rng.beta(9, 1, count),
    )


def planned(tables: Mapping[str, Any], table: pd.DataFrame) -> tuple[Config, StudyPlan]:
    """The config as it is read again after the plan has written its rules."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "fairtest.toml")
        path.write_text(tomlkit.dumps(tables))
        config = read_config(path)
        plan = study_plan(config, table=table)
        write_rules(path, config.rules, planned_rules(plan, config, config.models))
        return read_config(path), plan


def blocking(config: Config, table: pd.DataFrame, scopes: Sequence[Scope]) -> Iterator[bool]:
    """Whether each finding blocks, by the gate's own function."""
    dataset = build_dataset(config, table)
    results = blank_results(config, plan_of(config, list(config.models)))
    for scope in scopes:
        check, required = CHECKS[scope.check], requirement_of(config, scope)
        keys = {axis: getattr(scope, axis) for axis in check.per if axis != "model"}
        result = check.run(*filter(None, (scope.model, scope.previous)), dataset, **keys)
        yield finding_of(result, required.limit, required, results).blocks


CHEXNET = settings(["effusion", "pneumothorax"], list(SHARES))
CUT = Scope("tpr_gap", "candidate", "effusion", "sex")
AIMS = {1000: 0.75, 2000: 0.90, 6187: 0.98}


def with_cut(rng: np.random.Generator, table: pd.DataFrame, cut: float) -> pd.DataFrame:
    """The model misses, at random, so many more of one sex's effusions."""
    everyone = _chexnet()[0]
    threshold = everyone.score_effusion[everyone.effusion == 0].quantile(0.8)
    sensitivity = np.mean(everyone.score_effusion[everyone.effusion == 1] >= threshold)
    missed = (table.sex == "A") & (table.effusion == 1)
    missed &= rng.random(len(table)) < cut / sensitivity
    return table.assign(score_effusion=table.score_effusion.mask(missed, 0.0))


def bounds(runs: int) -> Rows:
    """CheXNet's patients in random groups, with 18 findings."""
    yield (
        [
            "Patients",
            "Promised",
            "A fair model passes",
            "A later cut of 0.20 is blocked",
            "The same, if it was there at planning",
            "A gap at its bound passes",
            "Widest bound",
        ],
        True,
    )
    for patients, aim in AIMS.items():
        found = []
        for run in range(runs):
            rng = generator(f"bounds {patients}", run)
            table = chexnet(rng, patients)
            config, plan = planned(CHEXNET, table)
            scopes = sorted(plan.study.estimates, key=lambda each: each[2:] != CUT[2:])
            required = requirement_of(config, CUT)
            at_bound = with_cut(rng, table, required.up_to or required.limit)
            biased = with_cut(rng, table, 0.2)
            found.append(
                (
                    plan.proposed.power(),
                    not any(blocking(config, table, scopes)),
                    any(blocking(config, biased, scopes)),
                    any(blocking(planned(CHEXNET, biased)[0], biased, scopes)),
                    not any(blocking(config, at_bound, [CUT])),
                    max(rule.up_to for rule in config.rules if rule.up_to < 1),
                )
            )
        *shares, _ = _, passes, later, at_once, wrong, _ = np.mean(found, axis=0)
        cells = [*(f"{share:.0%}" for share in shares), f"{np.median(found, axis=0)[-1]:.2f}"]
        meets = (
            passes >= POWER
            and min(later, at_once) >= aim
            and wrong <= 0.05 + simulation_error(runs)
        )
        yield [f"{patients:,}", *cells], meets


@dataclass(frozen=True)
class Case:
    name: str
    config: Mapping[str, Any]
    draw: Callable[[np.random.Generator], pd.DataFrame]
    rescore: Callable[[np.random.Generator, pd.DataFrame], pd.DataFrame]
    """Another fair model, on the table that was planned."""
    plans: int
    audits: int


class PassRates(NamedTuple):
    promised: float
    passed: float


def pass_rates(case: Case) -> PassRates:
    found = []
    for run in range(case.plans):
        rng = generator(case.name, run)
        table = case.draw(rng)
        config, plan = planned(case.config, table)
        for _ in range(case.audits):
            blocks = blocking(config, case.rescore(rng, table), [*plan.study.estimates])
            found.append((plan.proposed.power(), not any(blocks)))
    return PassRates(*np.mean(found, axis=0))


# From the commonest finding of a chest radiograph to the rarest.
FOURTEEN = {f"label{n}": rate for n, rate in enumerate(np.geomspace(0.2, 0.005, 14))}
MIXED = settings(
    ["disease"],
    ["sex", "age"],
    models={
        "candidate": {"scores": "score_disease", "modes": [f"mode{n}" for n in range(4)]},
        "v1": {"scores": "before"},
    },
    limits={"worst_specificity": 0.7, "worst_auc": 0.82, "ppv_gap": 0.1},
    performance={"target_tpr": 0.8},
    gate={"previous": "v1", "regression_margin": 0.04},
)
KINDS = settings([], ["sex", "age"]) | {
    "labels": {"lesion": {"kind": "classes"}, "years": {"kind": "number"}},
    "models": {
        "candidate": {
            "scores": {"lesion": "score_lesion", "years": "score_years"},
            "per_case": {"dice": "dice"},
        }
    },
    "limits": {"mae_gap": 0.5, "worst_mean_error": 0.5, "dice_gap": 0.015, "worst_dice": 0.89},
}


def kinds(runs: int) -> Rows:
    """Each plan is followed by ten later releases, all fair."""
    yield ["Synthetic fair model", "Promised", "Passes"], True

    def common(rng: np.random.Generator) -> pd.DataFrame:
        return synthetic(rng, 3000, {"disease": 0.4})

    cases = {
        "14 labels, 5,000 patients": (
            settings(list(FOURTEEN), ["sex"]),
            lambda rng: synthetic(rng, 5000, FOURTEEN),
            lambda rng, table: rescored(rng, table, list(FOURTEEN)),
        ),
        "Floors, declines and embeddings, 3,000 patients": (
            MIXED,
            lambda rng: two_releases(rng, common(rng)),
            two_releases,
        ),
        "Classes, a number and Dice, 3,000 patients": (
            KINDS,
            lambda rng: other_kinds(rng, common(rng)),
            other_kinds,
        ),
    }
    for name, parts in cases.items():
        rates = pass_rates(Case(name, *parts, plans=max(runs // 10, 1), audits=10))
        meets = rates.passed >= POWER - simulation_error(runs, POWER)
        yield [name, *(f"{share:.0%}" for share in rates)], meets


def sizes(runs: int) -> Rows:
    """New samples of the size that a first audit advises."""
    yield ["Fair model", "Patients now", "The plan asks", "The report asks", "Then passes"], True

    def real(shares: list[float]) -> Callable[..., pd.DataFrame]:
        return lambda rng, count: chexnet(rng, count, {"group": shares}, replace=True)

    def made_up(shares: list[float]) -> Callable[..., pd.DataFrame]:
        return lambda rng, count: synthetic(rng, count, {"disease": 0.1}, {"group": shares})

    cases = [
        ("CheXNet, pneumothorax TPR, 2 groups", "tpr", "pneumothorax", 6187, real(SHARES["sex"])),
        ("CheXNet, effusion J, 3 groups", "youden_j", "effusion", 2000, real(SHARES["age"])),
        ("Synthetic, J, 2 groups", "youden_j", "disease", 3000, made_up([0.5, 0.5])),
        (
            "Synthetic, J, groups of 70%, 20% and 10%",
            "youden_j",
            "disease",
            3000,
            made_up([0.7, 0.2, 0.1]),
        ),
    ]
    for name, metric, label, patients, draw in cases:
        config, totals, passes = make_config(settings([label], ["group"])), [], []
        keys = {"metric": metric, "label": label, "by": "group"}
        for run in range(max(runs // 10, 1)):
            rng = generator(name, run)
            table = draw(rng, patients)
            first = fairtest.gap("candidate", build_dataset(config, table), **keys)
            expected = study_plan(config, table=table).study.estimates[first.scope]
            totals.append([each.precision.required_sample(0.1).total for each in (expected, first)])
            for _ in range(10):
                larger = build_dataset(config, draw(rng, totals[-1][1]))
                passes.append(bool(fairtest.gap("candidate", larger, **keys).within(0.1)))
        counts = [f"{count:,.0f}" for count in (patients, *np.median(totals, axis=0))]
        meets = np.mean(passes) >= POWER - simulation_error(runs, POWER)
        yield [name, *counts, f"{np.mean(passes):.0%}"], meets


def cost(_runs: int) -> Rows:
    """The processor time and the peak memory of each command, in a process of its own."""
    yield ["Table", "Plan", "Audit", "Time", "Memory"], True
    cases = {"2 million rows": (2_000_000, 1, SHARES)}
    cases["100 labels by 10 attributes"] = (5000, 100, {f"a{n}": SHARES["age"] for n in range(10)})
    commands = (
        ["-c", "from fairtest.cli.main import main; main(['plan', '--write'])"],
        ["-m", "pytest", "-q", "suites"],
    )
    for name, (rows, count, shares) in cases.items():
        labels = {f"label{n}": 0.2 for n in range(count)}
        tables = settings(list(labels), list(shares))
        tables["dataset"]["table"] = "test.parquet"
        with TemporaryDirectory() as folder:
            synthetic(generator(name, 0), rows, labels, shares).to_parquet(f"{folder}/test.parquet")
            Path(folder, "fairtest.toml").write_text(tomlkit.dumps(tables))
            for starter in ("suites", "fixtures"):
                shutil.copytree(ROOT / starter, Path(folder, starter))
            shutil.copy(ROOT / "conftest.py", folder)
            used = np.array([_used([sys.executable, *each], folder) for each in commands])
            results = json.loads(Path(folder, "fairtest-report", "results.json").read_text())
            assert len(results["checks"]) == 3 * count * len(shares), "The audit is not whole."
        ratios = used[0] / used[1]
        cells = [f"{seconds:.0f} s, {peak / 1024:,.0f} MB" for seconds, peak in used]
        yield [name, *cells, *(f"{ratio:.2f}" for ratio in ratios)], ratios.max() <= 2


def _used(command: list[str], folder: str) -> tuple[float, float]:
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    usage = os.wait4(child.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss


def main() -> None:
    tables = {each.__name__: each for each in (bounds, kinds, sizes, cost)}
    parser = argparse.ArgumentParser()
    parser.add_argument("table", choices=tables)
    parser.add_argument("--runs", type=int, default=100)
    options, missed = parser.parse_args(), []
    rows = tables[options.table](options.runs)

    def cells() -> Iterator[list[str]]:
        for row, meets in rows:
            missed.extend([] if meets else row[:1])
            yield row

    print_table(next(rows)[0], cells())
    if missed:
        raise SystemExit(f"Short of its aim: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
