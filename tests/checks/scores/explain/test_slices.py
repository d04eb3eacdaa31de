from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fairtest
from benchmarks.scores.explanations import SLICES, shares_of, slice_run
from tests.checks.few_shot.fakes import Scripted
from tests.checks.scores.explain.samples import cohort
from tests.checks.scores.samples import dataset

OVER = ["group", "sex", "site"]


def search(table, over=OVER, **more):
    data = table if isinstance(table, fairtest.Dataset) else dataset(table)
    return fairtest.worst_slice("score", data, label="disease", over=over, **more)


def planted(rows=3000):
    table = cohort(rows)
    table["score"] = 2 * table.disease + np.random.default_rng(1).normal(size=rows)
    table.loc[(table.sex == "F") & (table.site == "west") & (table.disease == 1), "score"] -= 1
    return table


@settings(max_examples=6)
@given(st.integers(0, 1000), st.sampled_from([("tpr", 1, -1), ("fpr", 0, 1)]))
def test_it_agrees_with_a_search_by_hand(seed, case):
    (metric, truth, sign), table = case, cohort(500, seed)
    found = search(table, metric=metric)
    rows = table[table.disease == truth].assign(said=lambda t: t.score >= found.facts["threshold"])
    shortfalls = [
        sign * (part.said.mean() - rows.said.mean())
        for columns in (*combinations(OVER, 1), *combinations(OVER, 2))
        for _, part in rows.groupby(list(columns))
        if len(part) >= 30
    ]
    assert found.estimate == pytest.approx(max(shortfalls))
    assert found.facts["slices_searched"] == len(shortfalls)
    assert bool(found.remarks) == (len(shortfalls) < 23)


@pytest.mark.parametrize("metric", ["tpr", "youden_j", "auc"])
def test_a_planted_slice_is_named(metric):
    found = search(planted(), metric=metric)
    assert found.facts["slice"] == "sex = F & site = west"
    assert (found.within(0.03).status, found.within(0.5).status) == ("fail", "pass")


def test_fair_models_seldom_get_a_slice():
    assert shares_of(slice_run, SLICES[1], 20)["Wrong fail"] <= 0.05


def test_the_order_of_the_rows_does_not_matter():
    table = planted().drop(columns="patient").round({"score": 1})
    one, other = search(table), search(table.sample(frac=1, random_state=0))
    assert (one.estimate, one.low, one.high) == (other.estimate, other.low, other.high)


def test_thirty_rows_of_a_few_patients_are_no_slice():
    table = planted()
    table.loc[:199, ["patient", "site", "disease", "score"]] = [1, "St Elsewhere", 1, -9.0]
    assert "Elsewhere" not in search(table).model_dump_json()


@pytest.mark.parametrize("table", [cohort(60), cohort().assign(score=1.0)], ids=["few", "constant"])
def test_a_search_of_nothing_cannot_pass(table):
    found = search(table)
    assert found.unmeasured
    assert found.facts["slice"] is None
    assert not found.within(1)


@pytest.mark.parametrize(
    ("over", "message"),
    [(["patient"], "holds ids"), (["note"], "300 groups"), (["age"], "bands"), ([], "1 to 20")],
)
def test_ids_text_and_measurements_are_refused(over, message):
    table = cohort(300).assign(note=[f"Mrs Smith, visit {n}" for n in range(300)])
    with pytest.raises(fairtest.InputError, match=message) as raised:
        search(table, over)
    assert "Smith" not in str(raised.value)


def test_a_value_that_needs_no_label():
    table = cohort(600)
    table["dice"] = np.random.default_rng(1).uniform(0.7, 1, 600) - 0.2 * (table.site == "west")
    model = fairtest.load_model(per_case={"dice": "dice"})
    found = fairtest.worst_slice(model, dataset(table), metric="dice", over="site")
    assert found.facts["slice"] == "site = west"
    assert found.estimate == pytest.approx(
        table.dice.mean() - table.dice[table.site == "west"].mean()
    )


def test_the_adaptive_design_asks_until_a_small_slice_is_judged():
    row = np.arange(20_000)
    table = pd.DataFrame({"disease": row % 2, "text": [f"note {r}" for r in row]})
    table["site"] = np.where(row < 242, "rural", np.where(row % 4 < 2, "east", "west"))
    model = Scripted(table, lambda case, _: int(case.disease and case.site != "rural"), costly=True)
    sections = {"limits": {"worst_slice": 0.1}, "few_shot": {"design": "adaptive"}}
    data = dataset(table, sections=sections, text="text")
    found = fairtest.worst_slice(model, data, label="disease", over=["site"])
    assert (found.facts["slice"], found.within(0.1).status) == ("site = rural", "fail")


def test_missing_answers_in_one_slice_widen_the_bound_even_if_both_classes_lose_alike():
    row = np.arange(2400)
    table = cohort(len(row)).assign(
        disease=row % 2, site=np.where(row // 2 % 2, "west", "east"), note=[f"n {r}" for r in row]
    )
    is_refused = (table.site == "west") & (row // 4 % 100 >= 91)

    class Model:
        def answer(self, prompt):
            rows = [int(query.split()[1]) for query in prompt.queries]
            return [None if is_refused[r] else int(r % 2 ^ (r // 4 % 50 == 0)) for r in rows]

    data = fairtest.load_dataset(table, labels=["disease"], groups=["site"], text="note")
    found = fairtest.worst_slice(Model(), data, label="disease")
    assert found.high > 0.08
    assert not any("spread evenly" in remark for remark in found.remarks)
