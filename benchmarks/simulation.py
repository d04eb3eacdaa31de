"""Runs a check many times on synthetic data with a known truth, and counts its verdicts.

Each result is judged twice. With the limit put at the truth, any pass or fail is wrong for a
truth a hair to the other side: that is the worst case for both error rates. At the scenario's
own limit, the share of right verdicts is the power.
"""

import argparse
import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from fairtest.core.result import Result

PROMISE = 0.05
COLUMNS = ["Scenario", "Check", "Truth", "Wrong pass", "Wrong fail", "Power", "Inconclusive"]


@dataclass(frozen=True)
class Scenario:
    """`run` draws one data set and checks it. With several results, `truth` is by check."""

    name: str
    run: Callable[[np.random.Generator], Result | Sequence[Result]]
    truth: float | Mapping[str, float]
    limit: float = 0.10


@dataclass
class Rates:
    """The verdicts of one check in one scenario."""

    scenario: str
    check: str
    truth: float
    right: str | None
    """The right verdict at the scenario's limit; None if the truth is at the limit."""
    at_truth: Counter[str] = field(default_factory=Counter)
    at_limit: Counter[str] = field(default_factory=Counter)

    @property
    def runs(self) -> int:
        return self.at_truth.total()

    @property
    def wrong_pass(self) -> float:
        return self.at_truth["pass"] / self.runs

    @property
    def wrong_fail(self) -> float:
        return self.at_truth["fail"] / self.runs

    @property
    def power(self) -> float | None:
        return self.at_limit[self.right] / self.runs if self.right else None

    @property
    def inconclusive(self) -> float:
        return self.at_limit["inconclusive"] / self.runs

    @property
    def keeps_promise(self) -> bool:
        """Whether both error rates are at most 5%, within the simulation's own error."""
        return max(self.wrong_pass, self.wrong_fail) <= PROMISE + simulation_error(self.runs)

    def row(self) -> list[str]:
        shares = (self.wrong_pass, self.wrong_fail, self.power, self.inconclusive)
        cells = ["" if share is None else f"{share:.1%}" for share in shares]
        return [self.scenario, self.check, f"{self.truth:.2f}", *cells]


def simulation_error(runs: int, rate: float = PROMISE) -> float:
    """Two standard errors of a share that is estimated from so many runs."""
    return 2 * math.sqrt(rate * (1 - rate) / runs)


def generator(name: str, run: int) -> np.random.Generator:
    """Seeded by name and run, so that a short simulation is the start of the long one."""
    return np.random.default_rng([zlib.crc32(name.encode()), run])


def simulate(scenario: Scenario, runs: int) -> list[Rates]:
    """The rates of each check that the scenario runs."""
    results = defaultdict(list)
    for run in range(runs):
        found = scenario.run(generator(scenario.name, run))
        for result in [found] if isinstance(found, Result) else found:
            results[result.check].append(result)
    return [_judge(scenario, check, found) for check, found in results.items()]


def _judge(scenario: Scenario, check: str, results: list[Result]) -> Rates:
    truth = scenario.truth[check] if isinstance(scenario.truth, Mapping) else scenario.truth
    right = "fail" if results[0].is_beyond(truth, scenario.limit) else "pass"
    at_the_limit = abs(truth - scenario.limit) < 0.005
    return Rates(
        scenario.name,
        check,
        truth,
        None if at_the_limit else right,
        Counter(result.within(truth).status for result in results),
        Counter(result.within(scenario.limit).status for result in results),
    )


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """As Markdown, each row as soon as it is known."""
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)


def main(scenarios: Sequence[Scenario], runs: int = 1000) -> None:
    """The command line of a simulation."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=runs)
    parser.add_argument("--only", default="", help="run the scenarios whose name holds this text")
    report(scenarios, **vars(parser.parse_args()))


def report(scenarios: Sequence[Scenario], runs: int, only: str = "") -> None:
    """Print the rates of the scenarios whose name holds `only`. Exits 1 if one is over 5%."""
    chosen = [scenario for scenario in scenarios if only in scenario.name]
    if not chosen:
        raise SystemExit(f"No scenario's name holds {only!r}.")
    broken = []

    def rows() -> Iterable[list[str]]:
        for scenario in chosen:
            for rates in simulate(scenario, runs):
                if not rates.keeps_promise:
                    broken.append(f"{rates.scenario} ({rates.check})")
                yield rates.row()

    print_table(COLUMNS, rows())
    error = simulation_error(runs)
    print(f"\n{runs:,} runs a scenario: a rate of 5% is known to within {error:.1%}.")
    if broken:
        raise SystemExit(f"Over 5%: {'; '.join(broken)}")
