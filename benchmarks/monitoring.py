"""`fairtest monitor` on CheXNet's patients, redrawn at 1,500 rows a month for 36 months.

python -m benchmarks.monitoring {false-alarms,delay,flag-rates,speed} [--runs N]

Groups are assigned to patients at random. A row is flagged if its score's rank within its class is
under the rate that its groups should have, so the truth is exact and a patient's rows still agree.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import fairtest
from benchmarks.cohorts import chexnet, redrawn
from benchmarks.simulation import generator, print_table
from fairtest.config import make_config
from fairtest.core.metrics import METRICS
from fairtest.data import build_dataset
from fairtest.gate.monitor.production import Production
from fairtest.gate.monitor.results import Monitoring
from fairtest.gate.monitor.run import monitored
from fairtest.gate.results import Finding, Results
from fairtest.stats.resampling import Resamples
from fairtest.stats.score_tallies import Cases
from fairtest.stats.windows import RESAMPLES, window_tallies

MONTHS, ROWS, LIMIT, JUMP_AT = 36, 1500, 0.10, 12
LABELS = ("effusion", "pneumothorax")
RATES = {"tpr": 0.82, "fpr": 0.20}
COHORTS = [(0.5, "spread"), (0.15, "spread"), (0.5, "close")]
TODAY = date(2025, 1, 1)


@cache
def population() -> pd.DataFrame:
    table = chexnet()
    for label in LABELS:
        by_class = table.groupby(label)[f"score_{label}"]
        table[f"rank_{label}"] = by_class.rank(ascending=False, pct=True)
    return table.drop(columns=["sex", "age", "view"])


def visits(rng: np.random.Generator, returns: str = "spread", rows: int = ROWS) -> pd.DataFrame:
    """A patient's rows are `spread` over all months, or `close`: within a few of each other."""
    span, table = MONTHS + 24, population()
    patients = round(rows * span * table["patient"].nunique() / len(table))
    if returns == "spread":
        table = redrawn(table, patients * MONTHS // span, rng)
        return table.assign(month=rng.integers(MONTHS, size=len(table)))
    table = redrawn(table, patients, rng)
    middle = rng.uniform(-12, span - 12, patients)[table["patient"]]
    month = np.floor(middle + rng.normal(0, 3, len(table))).astype(int)
    return table.assign(month=month)[(month >= 0) & (month < MONTHS)].reset_index(drop=True)


def grouped(table: pd.DataFrame, shares: list[float], rng: np.random.Generator) -> np.ndarray:
    return rng.choice(len(shares), table["patient"].max() + 1, p=shares)[table["patient"]]


def flag(table: pd.DataFrame, label: str, tpr: object, fpr: object) -> None:
    table[f"flag_{label}"] = 1 * (table[f"rank_{label}"] <= np.where(table[label], tpr, fpr))


def config_of(labels: tuple[str, ...], groups: list[str], only: str | None, seed: int) -> dict:
    others = [check for check in ("youden_gap", "tpr_gap", "fpr_gap") if check != only]
    return {
        "dataset": {"patient": "patient", "groups": groups},
        "labels": {label: {} for label in labels},
        "models": {"m": {"scores": {label: f"flag_{label}" for label in labels}, "threshold": 0.5}},
        "statistics": {"resamples": RESAMPLES, "seed": seed},
        "rules": [{"check": others, "role": "off", "why": "One finding."}] if only else [],
        "monitor": {"date": "month", "horizon": MONTHS},
    }


def monitor(table: pd.DataFrame, config: dict, reference: Results | None = None) -> Monitoring:
    dataset = build_dataset(make_config(config), table)
    periods = [str(month) for month in range(table["month"].max() + 1)]
    production = Production(dataset, table["month"].to_numpy(), periods, 0)
    return monitored(production, ["m"], reference, TODAY)


def one_finding(run: int, metric: str, share: float, returns: str, gap: float, since: int) -> list:
    """The looks that alarm: of the monitor, the gate on each month, and the gate on all so far."""
    rng = generator(f"{metric} {share} {returns} {gap}", run)
    table = visits(rng, returns)
    table["group"] = grouped(table, [1 - share, share], rng)
    harm = gap * table["group"] * (table["month"] >= since) * (-1 if metric == "tpr" else 1)
    flag(table, "effusion", **RATES | {metric: RATES[metric] + harm})
    (found,) = monitor(table, config_of(LABELS[:1], ["group"], f"{metric}_gap", run)).findings
    ours = {look for alarm in found.alarms for look in range(alarm.since, alarm.until + 1)}

    truth, flagged, patients, groups, month = (
        table[column].to_numpy()
        for column in ("effusion", "flag_effusion", "patient", "group", "month")
    )
    resamples = Resamples(patients.max() + 1, RESAMPLES, run)
    cases = Cases(truth == 1, flagged, patients, groups, 2, resamples)
    tallies = window_tallies(cases, flagged == 1, month, MONTHS, (1, MONTHS))
    rates, first = METRICS[metric].estimates(tallies), np.arange(0, MONTHS * 4, 2)
    low, high = (rates.take(first) - rates.take(first + 1)).bounds()
    enough = tallies.sizes(METRICS[metric].needs[0]).patients.reshape(-1, 2).min(axis=1) >= 10
    fails = ((np.maximum(low, -high) > LIMIT) & enough).reshape(MONTHS, 2)
    return [ours, *(set(np.flatnonzero(each)) for each in fails.T)]


def eighteen_findings(run: int, returns: str) -> bool:
    """Three groups put the gaps in TPR, FPR and J all at the limit, for each of 3 attributes."""
    rng, groups = generator("eighteen", run), ["a", "b", "c"]
    table, tpr, fpr = visits(rng, returns), 0.88, 0.35
    for by in groups:
        table[by] = grouped(table, [0.5, 0.35, 0.15], rng)
        tpr, fpr = tpr - LIMIT * (table[by] > 0), fpr - LIMIT * (table[by] == 1)
    for label in LABELS:
        flag(table, label, tpr, fpr)
    found = monitor(table, config_of(LABELS, groups, None, run)).findings
    assert len(found) == 18
    return any(each.alarms for each in found)


def compared(first: str, runs: int, gap: float, since: int, summary: Callable, more=()) -> None:
    def rows() -> Iterator[list[str]]:
        for metric, (share, returns) in product(RATES, COHORTS):
            found = [one_finding(run, metric, share, returns, gap, since) for run in range(runs)]
            yield [metric.upper(), f"{share:.0%}", returns, *map(summary, zip(*found, strict=True))]
        yield from more

    columns = [first, "Group", "Returns", "Monitor", "Gate on each month", "Gate on all so far"]
    print_table(columns, rows())


def false_alarms(runs: int) -> None:
    def share(alarms: Iterable) -> str:
        return f"{np.mean([*map(bool, alarms)]):.1%}"

    eighteen = (
        ["18 findings", "15%", each, share(eighteen_findings(n, each) for n in range(runs)), "", ""]
        for each in ("spread", "close")
    )
    compared("At the limit", runs, LIMIT, 0, share, eighteen)


def delay(runs: int) -> None:
    def median(alarms: tuple[set, ...]) -> str:
        firsts = [min((a for a in each if a >= JUMP_AT), default=np.inf) for each in alarms]
        months = np.median(firsts) - JUMP_AT + 1
        return f"{months:g}" if np.isfinite(months) else f"over {MONTHS - JUMP_AT}"

    compared("Months to find 0.2", runs, 0.2, JUMP_AT, median)


def flag_rates(runs: int) -> None:
    """How often some quarter's look reports a change, against a release of 6,187 patients."""

    def is_reported(run: int, rise: float) -> bool:
        rng, config = generator("flag rates", run), config_of(LABELS[:1], ["group"], None, run)
        release, table = redrawn(population(), 6187, rng), visits(rng)
        for each, more in ((release, 0), (table, rise)):
            each["group"] = grouped(each, [0.85, 0.15], rng)
            flag(each, "effusion", RATES["tpr"], RATES["fpr"] + more * each["group"])
        audited = build_dataset(make_config(config), release)
        result = fairtest.tpr_gap("m", audited, label="effusion", by="group")
        reference = Results(checks=[Finding(**result.model_dump())])
        looks = [3] if rise else range(3, MONTHS + 1, 3)
        found = (monitor(table[table["month"] < look], config, reference) for look in looks)
        return any(each.flag_rates[0].changes for each in found)

    names = {0: "None, at any of 12 looks", 0.2: "A group of 15% gains 0.2 of FPR, after 3 months"}
    shares = {rise: np.mean([is_reported(run, rise) for run in range(runs)]) for rise in names}
    print_table(["Change", "Reported"], ([names[r], f"{shares[r]:.1%}"] for r in names))


def cpu_seconds(folder: Path, *command: str) -> float:
    before = sum(os.times()[2:4])
    done = subprocess.run([sys.executable, *command], cwd=folder, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    return sum(os.times()[2:4]) - before


FAIRTEST = ("-c", "import sys; from fairtest.cli.main import main; sys.exit(main())")
AUDIT = ("-m", "pytest", "suites")


def speed(_: int) -> None:
    rng = generator("speed", 0)
    table = visits(rng, rows=1_000_000 // MONTHS)
    table["sex"], table["race"] = (
        grouped(table, [0.5] * 2, rng),
        grouped(table, [0.6, 0.25, 0.15], rng),
    )
    days = np.datetime64("2022-01") + table.pop("month").to_numpy()
    table["date"] = days.astype("M8[D]") + rng.integers(28, size=len(table))
    config = (
        '[dataset]\ntable = "rows.csv"\npatient = "patient"\ngroups = ["sex", "race"]\n'
        '[labels.effusion]\n[models.m]\nscores = "score_effusion"\nthreshold = 0.115\n'
        '[monitor]\ndate = "date"\n'
    )

    def rows(folder: Path) -> Iterator[list[str]]:
        for name, more in (("Default gaps", ""), ("And an AUC floor", "[limits]\nworst_auc = 0.7")):
            (folder / "fairtest.toml").write_text(config + more)
            audit, ours = cpu_seconds(folder, *AUDIT), cpu_seconds(folder, *FAIRTEST, "monitor")
            yield [name, f"{audit:.1f}", f"{ours:.1f}", f"{ours / audit:.1f}"]

    with tempfile.TemporaryDirectory() as folder:
        cpu_seconds(Path(folder), *FAIRTEST, "init")
        table.to_csv(Path(folder, "rows.csv"), index=False)
        columns = [f"{len(table):,} rows", "Audit, CPU seconds", "Monitor", "Ratio"]
        print_table(columns, rows(Path(folder)))


def main(*commands) -> None:
    named = {each.__name__.replace("_", "-"): each for each in commands}
    parser = argparse.ArgumentParser()
    parser.add_argument("command", choices=named)
    parser.add_argument("--runs", type=int, default=200)
    options = parser.parse_args()
    named[options.command](options.runs)


if __name__ == "__main__":
    main(false_alarms, delay, flag_rates, speed)
