"""The step after an inconclusive finding names an action that works."""

import re

import numpy as np
import pandas as pd
import pytest

import fairtest
from fairtest.core.measurement import Measurement
from fairtest.core.precision import Precision, Term
from fairtest.report.sample_size import sizing_steps
from fairtest.stats.intervals import Z


def gap(estimate, error, irreducible=0.0, **more):
    terms, reach = [Term(error=error / 2**0.5)] * 2, Z * error + irreducible
    precision = Precision(
        statistic="gap", terms=terms, patients={"F": 500, "M": 500}, irreducible=irreducible, **more
    )
    ends = {"low": max(estimate - reach, 0), "high": estimate + reach}
    return Measurement(
        check="tpr_gap", quantity="gap", estimate=estimate, **ends, precision=precision
    )


def number(pattern, text):
    return int(re.search(pattern.replace("N", r"([\d,]+)"), text)[1].replace(",", ""))


def test_a_noisy_estimate_is_not_taken_for_the_truth():
    step = sizing_steps(gap(0.095, 0.06), 0.1)[0]
    assert step == sizing_steps(gap(0.01, 0.06), 0.1)[0]
    assert number("about N patients", step) == pytest.approx(1000 * (3.24 * 0.6) ** 2, rel=0.06)


def test_a_gap_that_is_surely_there_is_sized_for():
    step = sizing_steps(gap(0.07, 0.02), 0.1)[0]
    assert "really is 0.07" in step
    assert number("about N patients", step) == pytest.approx(1000 * (2.8 / 1.5) ** 2, rel=0.08)


@pytest.mark.parametrize(
    ("estimate", "words"),
    [(0.09, "0.09, too close to the limit of 0.10"), (0.0999, "too close"), (0.12, "beyond")],
)
def test_a_gap_near_its_limit_is_not_told_to_collect(estimate, words):
    (step,) = sizing_steps(gap(estimate, 0.02), 0.1, fix="Mend it.")
    assert words in step
    assert step.endswith("Mend it.")


def test_a_precise_gap_near_its_limit_is_too_close_though_a_size_would_do():
    assert "too close" in sizing_steps(gap(0.092, 0.008), 0.1)[0]


def test_a_screened_finding_is_sized_for_its_bound():
    step = sizing_steps(gap(0.15, 0.1), 0.1, 0.25)[0]
    assert number("about N patients", step) == pytest.approx(1000 * (3.24 / 2.5) ** 2, rel=0.08)


def test_refusals_are_not_cured_by_patients():
    (step,) = sizing_steps(gap(0.01, 0.02, irreducible=0.07), 0.1)
    assert step.startswith("Unanswered queries")


def test_a_study_of_prompts_is_told_its_settings_and_what_the_table_lacks():
    found = gap(0.02, 0.06, settings={"seeds": 10}, available={"F": 600, "M": 9000})
    step = sizing_steps(found, 0.1)[0]
    assert number("seeds = N", step) == pytest.approx(10 * (3.24 * 0.6) ** 2, rel=0.07)
    assert "in F (now 600)" in step
    assert "in M" not in step


def test_an_early_stop_for_another_limit_is_named():
    assert "stopped early" in sizing_steps(gap(0.02, 0.03, stopped_for=0.1), 0.05)[0]


def test_a_small_group_is_told_the_patients_with_which_it_then_passes():
    random = np.random.default_rng(0)

    def verdict(women):
        sex = np.repeat(["F", "M"], [2 * women, 3000])
        truth = np.arange(len(sex)) % 2
        score = 0.84 * (2 * truth - 1) + random.normal(size=len(sex))
        table = pd.DataFrame({"sex": sex, "ill": truth, "score": score})
        model = fairtest.load_model(scores="score", threshold=0.0)
        return fairtest.tpr_gap(model, table, label="ill", by="sex").within(0.1)

    needed = number("about N positive patients in F", verdict(6).steps[0])
    assert 0.68 <= np.mean([bool(verdict(needed)) for _ in range(50)]) <= 0.96


def test_a_screened_finding_over_its_limit_is_sent_for_patients_only_if_it_may_be_fair():
    assert sizing_steps(gap(0.125, 0.065), 0.1, 0.25)[0].startswith("Audit about 1,5")
    assert "beyond the limit of 0.10" in sizing_steps(gap(0.17, 0.065), 0.1, 0.25)[0]
