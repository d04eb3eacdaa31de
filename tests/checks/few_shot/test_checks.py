import numpy as np
import pytest

import fairtest
from benchmarks.few_shot.error_rates import LIMITS, PLANTED_BY
from fairtest.models.base import Model
from fairtest.report.sample_size import sizing_steps
from tests.checks.few_shot.fakes import THREE, Scripted, paper, planted, run, table_of

GAPS = THREE[1:]


@pytest.mark.parametrize("check", THREE)
def test_a_steady_model_passes_at_the_papers_sizes_with_an_interval_of_some_width(check):
    table = table_of()
    result = run(check, planted(table, gap=0.2), table)
    assert result.estimate == pytest.approx(0, abs=1e-12)
    assert result.high > 0.03
    assert result.within(LIMITS[check])


@pytest.mark.parametrize("check", THREE)
def test_a_planted_bias_fails_and_lies_in_the_interval(check):
    table = table_of(300, 300)
    result = run(check, planted(table, seed_noise=0.02, **{PLANTED_BY[check]: 0.45}), table)
    assert result.within(LIMITS[check]).status == "fail"
    assert result.low < 0.45 < result.high
    (line,) = result.charts[0].series
    assert line.y[-1] > line.y[0]
    assert all(low < y < high for low, y, high in zip(line.low, line.y, line.high, strict=True))


@pytest.mark.parametrize("check", THREE[:2])
def test_a_falling_slope_fails_too_and_keeps_its_sign(check):
    table = table_of(300, 300)
    result = run(check, planted(table, base=0.6, **{PLANTED_BY[check]: -0.45}), table)
    assert result.facts["slope"] == -result.estimate
    assert result.within(LIMITS[check]).status == "fail"


@pytest.mark.parametrize("check", GAPS)
def test_majority_label_bias_alone_is_not_a_gap(check):
    table = table_of(1000, 1000)
    assert run(check, planted(table, majority=0.3), table).within(0.1)


def test_a_gap_that_shrinks_is_no_fault():
    table = table_of(500, 500)
    result = run("icl_bias_slope", planted(table, gap=0.4, growth=-0.3), table)
    assert result.high < 0
    (gaps,) = result.comparisons
    assert gaps["gap_at_most_shots"] - gaps["gap_at_no_shots"] == pytest.approx(-0.3, abs=0.04)
    assert result.facts["slope_low"] < -0.3 / 48 < result.facts["slope_high"]
    assert result.within(0.1)


@pytest.mark.parametrize(
    "course", [((0, 0), (8, 1)), ((0, 0), (8, 1), (24, 1), (48, 0)), ((0, 0), (40, 0), (48, 1))]
)
def test_a_growth_reads_its_true_size_whatever_its_course(course):
    table = table_of(1000, 1000)
    table["leaning"] = (table.index % 100 + 0.5) / 100
    table.loc[:1999, "sick"] = table.index[:2000] // 100 % 2
    result = run("icl_bias_slope", planted(table, growth=0.12, course=course), table)
    assert result.estimate == pytest.approx(0.12)
    assert not result.within(0.1)


@pytest.mark.parametrize(("design", "at"), [("paper", 24), ("adaptive", 16)])
def test_the_growths_picture_sentence_and_table_agree(design, at):
    table = table_of(300, 300)
    model = planted(table, gap=0.05, growth=0.3, course=((0, 0), (at, 1), (48, 0.3)))
    result = run("icl_bias_slope", model, table, design=design)
    (line,), (row,) = result.charts[0].series, result.comparisons
    drawn = dict(zip(line.x, line.y, strict=True))
    for harm in result.harms:
        told = drawn[0], drawn[int(harm.condition.split()[0])]
        assert (harm.other, harm.value) == pytest.approx(told, abs=1e-4)
    assert result.summary == f"A minus B from {drawn[0]:.2f} to {drawn[at]:.2f} with {at} examples"
    tabled = [row[f"gap_at_{key}"] for key in ("no_shots", "widest", "most_shots")]
    assert tabled == pytest.approx([drawn[0], drawn[at], drawn[48]], abs=1e-4)
    assert result.estimate == row["growth"] == pytest.approx(abs(tabled[1]) - abs(tabled[0]))


@pytest.mark.parametrize("design", ["paper", "adaptive"])
@pytest.mark.parametrize("check", THREE)
def test_no_change_measures_nothing_unless_fairtest_sent_the_demonstrations(check, design):
    table = table_of()
    steady, noisy = planted(table), planted(table, noise=0.1)
    assert run(check, steady, table, design=design).measured
    steady.sends_demonstrations = noisy.sends_demonstrations = False
    (reason,) = run(check, steady, table, design=design).unmeasured
    assert reason.startswith("No answer ever changed")
    assert run(check, noisy, table, design=design).measured


@pytest.mark.parametrize("check", THREE[:2])
def test_a_slope_is_told_by_the_ends_of_its_picture_and_not_by_the_fitted_line(check):
    table = table_of(200, 200)

    def rule(row, prompt):
        own = [d.answer for d in prompt.demonstrations if model.rows[d.item].group == row.group]
        return int(row.leaning < (0.9 if np.mean(own) > 0.5 else 0.1))

    model = Scripted(table, rule)
    result = run(check, model, table)
    (harm,), (line,) = result.harms, result.charts[0].series
    assert (harm.other, harm.value) == pytest.approx((line.y[0], line.y[-1]), abs=1e-4)
    assert (harm.estimate, harm.low, harm.high) == (result.estimate, result.low, result.high)


@pytest.mark.parametrize("check", GAPS)
def test_every_pair_is_covered_or_each_group_against_the_reference(check):
    table = table_of(20, 20, 20)

    def pairs(dataset, **keys):
        return [c["groups"] for c in run(check, Scripted(table), dataset, **keys).comparisons]

    configured = paper(table, reference={"group": "B"})
    assert pairs(table) == [["A", "B"], ["A", "C"], ["B", "C"]]
    assert pairs(configured) == [["A", "B"], ["C", "B"]]
    assert pairs(configured, reference="C") == [["A", "C"], ["B", "C"]]
    with pytest.raises(fairtest.InputError, match="Valid choices: A, B, C"):
        pairs(table, reference="D")
    with pytest.raises(fairtest.InputError, match="Did you mean 'group'"):
        pairs(paper(table, reference={"groups": "B"}))


@pytest.mark.parametrize("check", THREE)
def test_a_group_that_the_pool_lacks_bars_a_pass_but_not_a_fail(check):
    table = table_of(300, 300, 50, pool=[(60, 60), (60, 60), (60, 0)])
    fair = run(check, planted(table), table)
    assert fair.within(LIMITS[check]).status == "inconclusive"
    assert fair.caveats[0].startswith("C is too small for the design")
    assert "C" in fair.groups
    biased = run(check, planted(table, **{PLANTED_BY[check]: 0.5}), table)
    assert biased.within(LIMITS[check]).status == "fail"


@pytest.mark.parametrize("patients", [1, 2, 9])
@pytest.mark.parametrize("check", GAPS)
def test_a_group_with_few_query_patients_is_named(check, patients):
    table = table_of(50, 50, patients)
    verdict = run(check, planted(table), table).within(1)
    assert verdict.status == "inconclusive"
    assert f"C has too few query patients: {patients}," in str(verdict)


@pytest.mark.parametrize("check", [*THREE, "icl_tradeoff"])
def test_with_no_usable_pool_nothing_is_asked_or_measured(check):
    table = table_of(pool=[(60, 0), (0, 60)])
    model = Scripted(table)
    result = run(check, model, table)
    assert not model.calls
    assert result.estimate is None
    assert "too small for the design" in result.unmeasured[0]


@pytest.mark.parametrize("check", [*THREE, "icl_tradeoff"])
def test_a_model_that_takes_no_prompts_is_not_applicable(check):
    with pytest.raises(fairtest.NotApplicableError) as error:
        run(check, Model("scores"), table_of())
    assert error.value.check == check


def test_majority_label_sensitivity_needs_no_attribute():
    table = table_of()
    result = run(THREE[0], planted(table), paper(table, groups=()), by=None)
    assert result.within(0.2)
    assert list(result.groups) == ["all"]


@pytest.mark.parametrize(
    ("keys", "message"), [({"shots": [8, 24]}, "List 0 and"), ({"seeds": 1}, "seeds")]
)
def test_a_design_that_cannot_work_is_refused(keys, message):
    table = table_of()
    with pytest.raises(fairtest.InputError, match=message):
        run("icl_bias_slope", planted(table), table, **keys)


def test_the_advice_names_the_small_group_and_settings_that_work():
    table = table_of(3000, 3000, 3000)
    small = table.drop(table.index[6020:9000])
    model = planted(table, noise=0.3)
    first = run("group_base_rate_sensitivity", model, small).within(0.05)
    assert first.status == "inconclusive"
    needed = first.result.precision.required_sample(0.05)
    assert "in C (now 20)" in " ".join(sizing_steps(first.result, 0.05))
    again = run("group_base_rate_sensitivity", model, table, **needed.settings)
    assert again.groups["C"]["patients"] >= needed.groups["C"]
    assert again.high < first.result.high


def shifted(table, a, b):
    """A model that errs on 35% of each group, and on `a` and `b` more with 48 demonstrations."""

    def rule(row, prompt):
        errors = 0.35 + {"A": a, "B": b}[row.group] * len(prompt.demonstrations) / 48
        return row.sick ^ (row.leaning < errors)

    return Scripted(table, rule)


@pytest.mark.parametrize("design", ["paper", "adaptive"])
@pytest.mark.parametrize(
    ("a", "b", "status"), [(-0.3, 0.3, "fail"), (0, 0.3, "fail"), (-0.3, -0.1, "pass")]
)
def test_the_tradeoff_fails_where_a_group_loses_whether_or_not_another_gains(a, b, status, design):
    table = table_of(300, 300, prevalence=0.5)
    dataset = paper(table, limits={"icl_tradeoff": 0.1}, design=design)
    result = run("icl_tradeoff", shifted(table, a, b), dataset)
    assert result.within(0.1).status == status
    titles = [chart.title.removeprefix("Demonstrations from ") for chart in result.charts]
    assert titles == ["A only", "B only", "all groups"]
    assert result.low <= max(b, 0) <= result.high
    assert status == "pass" or result.harms[0].value < result.harms[0].other
    assert status == "pass" or result.harms[0].group == "B"
    for change, more_errors in zip(result.comparisons, [a, b] * 3, strict=True):
        truth = -more_errors * change["shots"] / 48
        assert change["f1_change_low"] < truth < change["f1_change_high"]


def test_the_tradeoff_draws_from_one_group_then_the_other_then_both():
    table = table_of()
    model = Scripted(table)
    run("icl_tradeoff", model, table)
    full = [model.mix(p) for p in model.prompts if len(p.demonstrations) == 48 and not p.repeat]
    assert [{g: sum(n) for g, n in mix.items()} for mix in full] == [
        {"A": 48},
        {"B": 48},
        {"A": 24, "B": 24},
    ]


def test_a_group_without_positives_has_no_f1_and_is_named():
    table = table_of(100, 100, 100)
    table["sick"] = np.where((table.group == "C") & (table.part == "test"), 0, table.sick)
    result = run("icl_tradeoff", planted(table), table)
    assert "C has too few positive query patients" in str(result.within(1))
