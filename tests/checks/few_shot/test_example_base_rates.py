import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

import fairtest
from fairtest import draw_examples


def people(start=0, **groups):
    """A patient a row; each group is (positives, negatives)."""
    rows = [(g, y) for g, counts in groups.items() for y in np.repeat([1, 0], counts)]
    table = pd.DataFrame(rows, columns=["group", "sick"])
    return table.assign(patient=start + table.index, sex=np.resize(["F", "M"], len(table)))


def population(table, **keys):
    keys = {"patient": "patient", "groups": ["group"], "labels": ["sick"]} | keys
    return fairtest.load_dataset(table, **keys)


def check(examples, dataset, by="group"):
    return fairtest.example_base_rates(examples, dataset, label="sick", by=by)


@pytest.fixture(scope="module")
def town():
    return population(people(a=(250, 750), b=(500, 500)), groups=["group", "sex"])


@pytest.fixture(scope="module")
def pool():
    return people(start=10_000, a=(60, 60), b=(60, 60))


def test_matching_examples_pass(town):
    result = check(people(a=(1, 3), b=(2, 2)), town)
    assert result.estimate == 0
    assert result.within(0.1)


def test_a_right_overall_rate_does_not_hide_wrong_group_rates(town):
    result = check(people(a=(2, 2), b=(1, 3)), town)
    assert result.estimate == 0.25
    assert result.within(0.1).status == "fail"
    assert result.groups["b"]["difference"] == -0.25


def test_right_group_rates_do_not_hide_a_wrong_overall_rate():
    dataset = population(people(a=(100, 900), b=(900, 100)))
    result = check(people(a=(1, 9), b=(81, 9)), dataset)
    assert result.estimate == pytest.approx(0.32)
    assert "all groups" in result.summary
    assert result.within(0.1).status == "fail"


def test_the_population_s_interval_is_wilson_s(town):
    figures = check(people(a=(1, 3), b=(2, 2)), town).groups["a"]
    wilson = binomtest(250, 1000).proportion_ci(method="wilson")
    found = figures["population_rate_low"], figures["population_rate_high"]
    assert found == pytest.approx(wilson, abs=0.003)


def test_a_small_population_is_inconclusive_however_often_its_rows_repeat():
    table, examples = people(a=(10, 10), b=(10, 10)), people(a=(2, 2), b=(2, 2))
    once, often = (check(examples, population(pd.concat([table] * n))) for n in (1, 30))
    assert often.high == pytest.approx(once.high)
    verdict = often.within(0.1)
    assert verdict.status == "inconclusive"
    assert often.precision.required_sample(0.1).groups["a"] > 20


def test_row_order_does_not_matter_without_patient_ids():
    table = people(a=(20, 50), b=(30, 30)).drop(columns="patient")
    first, second = (
        check(table.head(75), population(rows, patient=None)) for rows in (table, table[::-1])
    )
    assert (first.low, first.high) == (second.low, second.high)


def test_a_group_without_examples_is_named_and_cannot_pass():
    result = check(people(a=(2, 2)), population(people(a=(500, 500), b=(500, 500))))
    assert result.caveats == ["Groups that have no examples: b."]
    assert result.groups["b"]["example_rate"] is None
    assert result.within(0.1).status == "inconclusive"


def test_a_tiny_group_is_named():
    result = check(people(a=(2, 2), b=(2, 2)), population(people(a=(500, 500), b=(2, 2))))
    assert "b has too few patients" in result.caveats[0]


def test_examples_of_an_unknown_group_are_counted(town):
    assert check(people(a=(1, 3), b=(2, 2), c=(1, 1)), town).notes[0].endswith(": 2.")


def test_a_path_a_frame_and_a_dataset_agree(town, tmp_path):
    examples = people(b=(2, 2), a=(2, 3))
    examples.drop(columns="patient").to_csv(tmp_path / "examples.csv")
    forms = [examples, tmp_path / "examples.csv", population(examples)]
    assert [check(form, town).estimate for form in forms] == pytest.approx([0.15] * 3)


def test_no_examples_do_not_apply(town):
    with pytest.raises(fairtest.NotApplicableError, match="examples"):
        check(town.examples(), town)


@settings(max_examples=max(8, settings().max_examples // 3))
@given(size=st.integers(16, 100), seed=st.integers(0, 99))
def test_drawn_examples_pass_for_every_attribute(town, pool, size, seed):
    drawn = draw_examples(town, label="sick", size=size, pool=pool, seed=seed)
    assert len(drawn) == drawn["patient"].nunique() == size
    for by in ("group", "sex"):
        target = town.frame.groupby(by)["sick"].mean()
        assert (drawn.groupby(by)["sick"].mean() - target).abs().max() <= 0.05 + 1e-9
        assert check(drawn, town, by).within(0.1)


def test_the_draw_follows_the_seed_and_not_the_pool_s_order(town, pool):
    first, again, other = (
        list(draw_examples(town, label="sick", size=16, pool=rows, seed=seed)["patient"])
        for rows, seed in [(pool, 1), (pool[::-1], 1), (pool, 2)]
    )
    assert first == again != other


def test_the_draw_keeps_the_population_s_make_up(pool):
    dataset = population(people(a=(150, 150), b=(50, 50)))
    drawn = draw_examples(dataset, label="sick", by="group", size=16, pool=pool)
    assert drawn.value_counts(["group", "sick"]).sort_index().tolist() == [6, 6, 2, 2]


def test_the_configured_demonstrations_are_the_default_pool(pool, tmp_path):
    pool.to_csv(tmp_path / "pool.csv", index=False)
    dataset = population(people(a=(50, 50), b=(50, 50)), demonstrations=tmp_path / "pool.csv")
    assert draw_examples(dataset, label="sick", size=8)["patient"].min() >= 10_000


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"pool": None}, "not in the test rows"),
        ({"pool": people(a=(9, 9), b=(9, 9))}, "36 patients in common"),
        ({"pool": people(start=5000, a=(9, 9))}, "no row of group b"),
        ({"pool": people(start=5000, a=(9, 9), b=(0, 9))}, "b needs 50% positive and has 0"),
        ({"size": 3}, "No 3 examples"),
        ({"size": 0}, "1 or more"),
    ],
)
def test_a_draw_that_cannot_match_is_refused(town, pool, keys, message):
    with pytest.raises(fairtest.InputError, match=message):
        draw_examples(town, label="sick", **{"size": 16, "pool": pool} | keys)


def test_skewed_examples_block_the_gate(project):
    people(a=(250, 750), b=(500, 500)).to_csv(project.path / "test.csv")
    people(a=(4, 0), b=(2, 2)).to_csv(project.path / "examples.csv")
    project.makefile(
        ".toml",
        fairtest="""
        [dataset]
        table = "test.csv"
        examples = "examples.csv"
        groups = ["group"]
        [labels.sick]
        """,
    )
    run = project.runpytest_inprocess("suites/", "-k", "example_base_rates")
    assert run.ret == 1, run.stderr.str()
    (found,) = json.loads((project.path / "fairtest-report/results.json").read_text())["checks"]
    assert (found["verdict"], found["estimate"]) == ("fail", 0.75)
