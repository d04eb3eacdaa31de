"""What allowing for nearly tied modes gains and costs.

The truth is the shift on the population's first four modes. Each draw is judged with the
allowance, and without it, as if the sample's modes were the true ones.
"""

import argparse
from functools import partial

import numpy as np

from benchmarks.embeddings.cohorts import MODES, Spectrum, falling
from benchmarks.simulation import Scenario, generator, print_table, simulation_error
from fairtest.checks.embeddings.modes import EmbeddingModes
from fairtest.config import StatisticsConfig
from fairtest.core.result import Result
from fairtest.models.base import Embeddings
from fairtest.stats.distributions import distributions
from fairtest.stats.shift_band import Band, shift_band

LIMIT = 0.10
DEFAULTS = StatisticsConfig().model_dump(include={"seed", "resamples", "min_patients"})
SPECTRA = {
    "Mode 4, later modes 3% apart": Spectrum(falling(0.03), 0.15),
    "3% apart, 1,000 patients a group": Spectrum(falling(0.03), 0.15, patients=1000),
    "3% apart, up to 100 rows a patient": Spectrum(falling(0.03), 0.15, most_rows=100),
    "3% apart, a shift in spread": Spectrum(falling(0.03), 0.15, shape="spread"),
    "3% apart, a mode of two values": Spectrum(falling(0.03), 0.15, shape="two values"),
    "Mode 4, later modes 10% apart": Spectrum(falling(0.10), 0.15),
    "Mode 2, all modes 1% apart": Spectrum(falling(0.01, start=1), 0.15, mode=2),
    "Mode 4, 3% above 60 equal modes": Spectrum((8, 4, 2, 1.03) + (1,) * 60, 0.15),
    **{
        f"Mode 4, 3% above {count} equal modes": Spectrum((8, 4, 2, 1.03) + (1,) * count, 0.15)
        for count in (80, 124, 252)
    },
    "Mode 4, 60% above 252 equal modes": Spectrum((8, 4, 2.5, 1.6) + (1,) * 252, 0.15),
    "Mode 4, twice 252 equal modes": Spectrum((8, 4, 3, 2) + (1,) * 252, 0.15),
    "Fair: mode 4 twice 252 equal modes": Spectrum((8, 4, 3, 2) + (1,) * 252, 0),
    "Fair: 256 modes, variance 1/k": Spectrum(tuple(1 / np.arange(1, 257)), 0),
    "Fair: modes 30% apart, 1,000 patients a group": Spectrum(falling(0.3), 0, patients=1000),
    "Fair: modes 3% apart, 1,000 patients a group": Spectrum(falling(0.03), 0, patients=1000),
    "Fair: modes 3% apart": Spectrum(falling(0.03), 0),
    "Fair: 64 equal modes": Spectrum((1,) * 64, 0),
}


def band_of(spectrum: Spectrum, rng: np.random.Generator) -> Band:
    """What embedding_shift computes for one draw, without its p-values and charts."""
    matrix, codes, patients = spectrum.draw(rng)
    modes = EmbeddingModes(Embeddings(matrix, np.arange(len(matrix))), patients, MODES)
    groups = distributions(modes.values, codes, patients)
    hidden = modes.hidden_shifts(groups, codes)
    return shift_band(groups, hidden=hidden, **DEFAULTS)


def interval_of(spectrum: Spectrum, rng: np.random.Generator) -> Result:
    band = band_of(spectrum, rng)
    return Result(check="embedding_shift", estimate=band.estimate, low=band.low, high=band.high)


SCENARIOS = [
    Scenario(f"Tied modes. {name}", partial(interval_of, s), s.shift) for name, s in SPECTRA.items()
]


def row(name: str, spectrum: Spectrum, runs: int) -> list[str]:
    bands = (band_of(spectrum, generator(name, run)) for run in range(runs))
    low, without, high = np.array([(b.low, b.high_on_fitted_modes, b.high) for b in bands]).T
    truth = spectrum.shift
    verdicts = (without <= LIMIT, high <= LIMIT, without <= truth, high <= truth, low > truth)
    return [name, f"{truth:.2f}", *(f"{verdict.mean():.1%}" for verdict in verdicts)]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=200)
    runs = parser.parse_args().runs
    columns = ["Pass at 0.10, without", "With", "Wrong pass, without", "With", "Wrong fail"]
    rows = (row(name, spectrum, runs) for name, spectrum in SPECTRA.items())
    print_table(["Scenario", "Truth", *columns], rows)
    print(f"\n{runs:,} runs a scenario: 5% is known to within {simulation_error(runs):.1%}.")
