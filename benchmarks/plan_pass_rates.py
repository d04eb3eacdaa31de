"""How often a fair model passes after `fairtest plan --write`, and how well that was forecast.

Each run draws a table, writes the plan's rules into its config, reads that config again, and judges
every finding as the gate does. Run: python -m benchmarks.plan_pass_rates
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import tomlkit

import fairtest
from benchmarks.plan_cohorts import SHARES, chexnet, rescored, settings, synthetic
from benchmarks.simulation import generator, print_table, simulation_error
from fairtest.cli.planning import plan_for, write_rules
from fairtest.config import Config, read_config
from fairtest.core.check import CHECKS
from fairtest.core.measurement import Scope
from fairtest.data import Dataset, build_dataset
from fairtest.gate.judging import blank_results, judge_alone
from fairtest.gate.multiplicity import confirmed
from fairtest.gate.power.findings import forecast_of
from fairtest.gate.results import Finding
from fairtest.plugin.findings import RulesForTest

PROMISE, TOLERANCE = 0.80, 0.10
COLUMNS = ["Fair model", "Audits", "Certified", "Passes with no rules", "Forecast", "Passes"]
COLUMNS += ["Worst miss for one finding"]

Draw = Callable[[np.random.Generator], pd.DataFrame]


@dataclass(frozen=True)
class Case:
    name: str
    config: Mapping[str, Any]
    draw: Draw
    plans: int
    rescore: Callable[[np.random.Generator, pd.DataFrame], pd.DataFrame] | None = None
    audits: int = 1
    """For each plan: of as many models, which `rescore` draws, on the table that was planned."""


@dataclass(frozen=True)
class Figures:
    audits: int
    findings: int
    certified: float
    unplanned: float
    forecast: float
    passed: float
    worst_miss: float

    def row(self) -> list[str]:
        shares = [f"{share:.0%}" for share in (self.unplanned, self.forecast, self.passed)]
        certified = f"{self.certified:.1f} of {self.findings}"
        return [f"{self.audits}", certified, *shares, f"{100 * self.worst_miss:.0f} points"]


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


CHEXNET = settings(["effusion", "pneumothorax"], list(SHARES))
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
CASES = [
    Case("CheXNet, 2,000 patients", CHEXNET, lambda rng: chexnet(rng, 2000), 150),
    Case("CheXNet, 6,187 patients", CHEXNET, lambda rng: chexnet(rng, 6187), 150),
    Case(
        "Synthetic, 14 labels, 20,000 patients",
        settings(list(FOURTEEN), list(SHARES)),
        lambda rng: synthetic(rng, 20_000, FOURTEEN),
        plans=5,
        rescore=lambda rng, table: rescored(rng, table, list(FOURTEEN)),
        audits=20,
    ),
    Case(
        "Synthetic, floors, declines and embeddings, 3,000 patients",
        MIXED,
        lambda rng: two_releases(rng, synthetic(rng, 3000, {"disease": 0.4})),
        plans=4,
        rescore=two_releases,
        audits=25,
    ),
    Case(
        "Synthetic, classes, a number and Dice, 3,000 patients",
        KINDS,
        lambda rng: other_kinds(rng, synthetic(rng, 3000, {"disease": 0.4})),
        plans=100,
    ),
    # Harder for a floor: each later release has a mean of its own.
    Case(
        "The same, on later releases",
        KINDS,
        lambda rng: other_kinds(rng, synthetic(rng, 3000, {"disease": 0.4})),
        plans=25,
        rescore=other_kinds,
        audits=8,
    ),
]


def measure(case: Case, share: float = 1.0) -> Figures:
    """With that `share` of the case's plans."""
    certified, unplanned, forecasts, passed = [], [], [], []
    misses = defaultdict(list)
    for run in range(max(round(case.plans * share), 1)):
        rng = generator(case.name, run)
        table = case.draw(rng)
        with TemporaryDirectory() as folder:
            path = Path(folder, "fairtest.toml")
            path.write_text(tomlkit.dumps(case.config))
            config = read_config(path)
            plan = plan_for(config, [])
            forecast = forecast_of(config, plan, table=table)
            write_rules(path, forecast, plan)
            config = read_config(path)
        roles = {each.scope: each.role for each in plan_for(config, []).findings}
        chances = {each.finding.scope: each.chance for each in forecast.outlooks}
        certified.append(sum(roles[scope] == "certify" for scope in chances))
        for _ in range(case.audits):
            findings = audit(
                config, case.rescore(rng, table) if case.rescore else table, [*chances]
            )
            forecasts.append(forecast.chance(roles))
            passed.append(not any(each.blocks for each in findings))
            by_default = (each for each in findings if each.form != "decline")
            unplanned.append(all(each.verdict == "pass" for each in by_default))
            for each in findings:
                misses[each.scope].append(chances[each.scope] - (each.verdict == "pass"))
    means = (float(np.mean(each)) for each in (certified, unplanned, forecasts, passed))
    worst_miss = max(abs(float(np.mean(each))) for each in misses.values())
    return Figures(len(passed), len(misses), *means, worst_miss)


def audit(config: Config, table: pd.DataFrame, scopes: Sequence[Scope]) -> list[Finding]:
    dataset, results = build_dataset(config, table), blank_results(config, plan_for(config, []))
    findings = []
    for scope in scopes:
        verdict = _result(dataset, scope).model_copy(update={"advise": None})
        finding = RulesForTest(config, "", scope).finding_of(
            verdict.within(config.limits[scope.check])
        )
        findings.append(judge_alone(finding, results, None))
    return confirmed(findings)


def _result(dataset: Dataset, scope: Scope) -> fairtest.Result:
    check = CHECKS[scope.check]
    if check.form is None:
        return getattr(fairtest, check.name)(scope.model, dataset, by=scope.by)
    keys = {"metric": check.metric, "label": scope.label, "by": scope.by}
    if check.form == "decline":
        return fairtest.decline(scope.model, dataset.config.gate.previous, dataset, **keys)
    measured = fairtest.gap if check.form == "gap" else fairtest.worst_group
    return measured(scope.model, dataset, **keys)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--share", type=float, default=1.0, help="of the usual number of runs")
    parser.add_argument("--only", default="", help="run the cases whose name holds this text")
    options, broken = parser.parse_args(), []

    def rows() -> Iterator[list[str]]:
        for case in (each for each in CASES if options.only in each.name):
            found = measure(case, options.share)
            is_rare = found.passed < PROMISE - simulation_error(found.audits, PROMISE)
            if is_rare or abs(found.forecast - found.passed) > TOLERANCE:
                broken.append(case.name)
            yield [case.name, *found.row()]

    print_table(COLUMNS, rows())
    if broken:
        raise SystemExit(f"Under 80%, or over 10 points from the forecast: {'; '.join(broken)}")


if __name__ == "__main__":
    main()
