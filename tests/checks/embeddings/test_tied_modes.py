import numpy as np
import pandas as pd
import pytest

import fairtest
from benchmarks.embeddings.cohorts import Spectrum, falling
from benchmarks.embeddings.tied_modes import SPECTRA, band_of
from tests.checks.embeddings.cohorts import shift_of


def audit(spectrum, seed, key="embeddings"):
    matrix, codes, patients = spectrum.draw(np.random.default_rng(seed))
    table = pd.DataFrame({"group": codes, "patient": patients})
    return shift_of(table, fairtest.load_model(**{key: matrix}), keys={"patient": "patient"})


def bands_of(spectrum, runs):
    return [band_of(spectrum, np.random.default_rng(seed)) for seed in range(runs)]


@pytest.mark.parametrize("name", ["Mode 4, later modes 3% apart", "3% apart, a shift in spread"])
def test_a_shift_that_is_spread_over_tied_modes_does_not_pass(name):
    bands = bands_of(SPECTRA[name], runs=20)
    assert np.mean([band.high_on_fitted_modes < 0.15 for band in bands]) > 0.25
    assert np.mean([band.high < 0.15 for band in bands]) <= 0.05
    assert min(band.high for band in bands) > 0.10


def test_the_check_makes_the_allowance_and_says_so():
    spectrum = SPECTRA["Mode 4, 3% above 60 equal modes"]
    shift = audit(spectrum, seed=0)
    assert shift.high == band_of(spectrum, np.random.default_rng(0)).high
    assert shift.within(0.10).status == "inconclusive"
    assert "not for lack of patients" in shift.within(0.10).advice
    assert "modes of similar variance" in shift.notes[-1]


def test_a_fair_model_with_tied_modes_is_told_to_add_patients():
    verdict = audit(Spectrum((1,) * 64, 0, patients=300), seed=0).within(0.10)
    assert verdict.advice.startswith("Audit about")


@pytest.mark.parametrize("equal", [124, 252])
@pytest.mark.parametrize("rows", [1, 20])
def test_no_pass_where_the_tie_runs_past_the_search(equal, rows):
    shift = audit(Spectrum((8, 4, 2, 1.03) + (1,) * equal, 0.15, most_rows=rows), seed=0)
    assert shift.high == 1
    assert "past the 64th" in shift.caveats[0]
    assert not shift.within(1.0)


@pytest.mark.parametrize("name", ["mode 4 twice 252 equal modes", "256 modes, variance 1/k"])
def test_many_later_modes_do_not_stop_a_pass(name):
    assert audit(SPECTRA[f"Fair: {name}"], seed=0).within(0.10)


def test_a_fair_model_with_tied_modes_still_passes():
    assert np.mean([b.high <= 0.10 for b in bands_of(SPECTRA["Fair: modes 3% apart"], 10)]) >= 0.9


def test_a_shift_on_a_mode_well_past_those_compared_adds_little():
    shift = audit(Spectrum(falling(0.5, dimensions=8), 0.5, mode=8), seed=0)
    assert shift.within(0.10)


def test_modes_that_were_given_are_taken_as_they_are():
    assert audit(Spectrum((1,) * 5, 0.5, mode=5), seed=0, key="modes").within(0.10)
