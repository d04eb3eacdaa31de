"""Whether embedding_shift's required sample size holds.

The total that inconclusive audits advise is compared with the total at which new samples pass 4
times in 5. The first audits and the new samples come from one synthetic population.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd

import fairtest
from benchmarks.embeddings.cohorts import Spectrum, falling
from benchmarks.embeddings.tied_modes import LIMIT, band_of
from benchmarks.simulation import generator, print_table
from fairtest.stats.power import POWER

PILOTS = 15
APART, TIED = falling(0.5, dimensions=8), falling(0.03)
SPECTRA = {
    "Fair": Spectrum(APART, 0, patients=300),
    "Fair, up to 100 rows a patient": Spectrum(APART, 0, patients=1000, most_rows=100),
    "Fair, modes 3% apart": Spectrum(TIED, 0, patients=300),
    "Fair, 64 equal modes": Spectrum((1,) * 64, 0, patients=600),
    "At half the limit": Spectrum(APART, LIMIT / 2, mode=1, patients=300),
}


def audit(spectrum: Spectrum, rng: np.random.Generator) -> fairtest.Result:
    matrix, codes, patients = spectrum.draw(rng)
    table = pd.DataFrame({"group": codes, "patient": patients})
    dataset = fairtest.load_dataset(table, patient="patient")
    return fairtest.embedding_shift(matrix, dataset, by="group", tsne=False)


def advised(name: str) -> list[int]:
    spectrum, totals = SPECTRA[name], []
    for run in range(PILOTS):
        shift = audit(spectrum, generator(name, run))
        if shift.within(LIMIT).status == "inconclusive" and shift.precision:
            needed = shift.precision.required_sample(LIMIT, spectrum.shift / LIMIT)
            totals += [needed.total] if needed else []
    return totals


def really_needed(name: str, guess: float, runs: int) -> float:
    """The upper bound nears the truth as the root of the size, which corrects each guess."""
    truth = SPECTRA[name].shift
    for count in (runs // 4, runs):
        grown = replace(SPECTRA[name], patients=round(guess / 2))
        highs = [band_of(grown, generator(f"{name} {count}", run)).high for run in range(count)]
        guess *= float((np.quantile(highs, POWER) - truth) / (LIMIT - truth)) ** 2
    return guess


def row(name: str, runs: int) -> list[str]:
    totals = advised(name)
    median = float(np.median(totals))
    needed = really_needed(name, median, runs)
    counts = (2 * SPECTRA[name].patients, round(needed, -2), median)
    ends = " to ".join(f"{total / needed:.2f}" for total in (min(totals), max(totals)))
    return [name, *(f"{count:,.0f}" for count in counts), f"{median / needed:.2f}", ends]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=200)
    runs = parser.parse_args().runs
    columns = ["Model", "Patients now", "Really needed", "Advised, median", "Ratio", "Range"]
    print_table(columns, (row(name, runs) for name in SPECTRA))
