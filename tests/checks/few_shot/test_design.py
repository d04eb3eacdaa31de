import hashlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fairtest
from fairtest.checks.few_shot import design
from fairtest.checks.few_shot.study import choose_queries
from tests.checks.few_shot.fakes import THREE, Scripted, paper, positive_share, run, table_of

pools = st.lists(st.tuples(st.integers(0, 70), st.integers(0, 70)), min_size=2, max_size=6)


def asked(check, table, costly=False, **keys):
    model = Scripted(table, costly=costly)
    return model, run(check, model, table, **keys)


def mixes(model):
    return [model.mix(prompt) for prompt in model.prompts if prompt.repeat == 0]


def test_the_designs_are_the_papers():
    table = table_of()
    table.loc[:99, "sick"] = [1, 0, 0, 0] * 25
    majority, base_rates, shots = (mixes(asked(check, table)[0]) for check in THREE)
    steps = range(0, 41, 10)
    assert majority == [{"A": (40 - n, n), "B": (40 - n, n)} for n in steps]
    assert base_rates == [{"A": (40 - n, n), "B": (n, 40 - n)} for n in steps]
    assert shots == [{}] + [{"A": (3 * n, n), "B": (3 * n, n)} for n in (1, 3, 5, 6)]


def test_the_papers_design_asks_the_very_prompts_of_release_1a8be50():
    table = table_of(150, 120, 40, rows_a_patient=3)
    model, dataset = Scripted(table, costly=True), paper(table)
    for check in (*THREE, "icl_tradeoff", "tpr_gap"):
        run(check, model, dataset)
    fairtest.attribute_probe(model, dataset, by="group")
    prompts = [
        (p.question, p.choices, [(d.item, d.answer) for d in p.demonstrations], p.queries, p.repeat)
        for p in model.prompts
    ]
    assert hashlib.sha256(repr(prompts).encode()).hexdigest()[:16] == "27e41d3b1078bf76"


@pytest.mark.parametrize("check", [*THREE, "icl_tradeoff"])
def test_one_call_asks_distinct_shuffled_prompts_with_true_answers(check):
    model, _ = asked(check, table_of())
    assert len(model.calls) == 1
    assert len(set(model.prompts)) == len(model.prompts)
    shown = [prompt.demonstrations for prompt in model.prompts if prompt.demonstrations]
    assert len(set(shown)) == len(shown)
    assert all(len(set(each)) == len(each) for each in shown)
    assert all(model.rows[d.item].sick == d.answer for each in shown for d in each)
    assert len({each[-1].answer for each in shown if len({d.answer for d in each}) == 2}) == 2


def test_checks_share_their_queries_and_their_common_conditions():
    table = table_of(300, 200)
    checks = (*THREE, "icl_tradeoff")
    majority, base_rates, shots, tradeoff = (asked(c, table, True)[0].prompts for c in checks)
    assert len({prompt.queries for prompt in majority + base_rates + shots + tradeoff}) == 1
    assert [positive_share(p) for p in set(majority) & set(base_rates)] == [0.5] * 3
    assert set(shots) < set(tradeoff)


def test_attributes_share_their_queries_where_no_group_is_short():
    table = table_of(1500, 1200).assign(side=lambda t: np.where(t.index % 3, "left", "right"))
    model = Scripted(table, lambda row, prompt: row.sick)
    for by in ("group", "side"):
        run("icl_bias_slope", model, table, by=by, shots=[0, 8], seeds=2)
    assert {len(queries) for queries in {prompt.queries for prompt in model.prompts}} == {2000}
    assert model.calls[0][0] == model.calls[1][0]


def test_a_pool_split_from_the_table_shares_no_patient_with_the_queries():
    table = table_of(100, 100, rows_a_patient=5)
    dataset = fairtest.load_dataset(table, patient="patient", text="text", labels=["sick"])
    model = Scripted(table)
    result = run("icl_bias_slope", model, dataset, design="paper")
    shown = {model.rows[d.item].patient for p in model.prompts for d in p.demonstrations}
    assert shown.isdisjoint(model.rows[text].patient for text in model.prompts[0].queries)
    assert f"{len(table) - result.settings['queries']} were set aside" in result.notes[0]


@pytest.mark.parametrize(
    ("sizes", "rows"),
    [((52, 52), [52, 52]), ((900, 100), [50, 50]), ((400, 300, 20), [65, 65, 20])],
)
def test_a_costly_model_gets_about_fifty_queries_a_group(sizes, rows):
    _, result = asked("icl_bias_slope", table_of(*sizes), costly=True)
    assert [group["rows"] for group in result.groups.values()] == rows
    assert [g["rows"] + g["rows_not_asked"] for g in result.groups.values()] == list(sizes)
    assert any("were not drawn" in note for note in result.notes) == (sum(sizes) > sum(rows))


@given(st.lists(st.integers(0, 3), min_size=1, max_size=200), st.integers(2, 250))
def test_the_queries_are_the_first_of_each_group_and_as_many_as_were_asked_for(codes, count):
    codes = np.array(codes)
    chosen = np.isin(np.arange(len(codes)), choose_queries(codes, count, ample=count))
    assert chosen.sum() == min(count, len(codes))
    for group in set(codes):
        own = chosen[codes == group]
        assert sorted(own, reverse=True) == list(own)
        assert own.sum() >= min(len(own), count // len(set(codes)))


@given(pools, st.integers(4, 120), st.floats(0, 1))
def test_every_design_fits_its_pool_and_keeps_its_groups_equal(pool, total, rate):
    pool, designs = np.array(pool), []
    if groups := design.groups_for_shares(pool, design.even_share(total, len(pool))):
        designs.append((design.label_shares(pool, groups, total), groups))
    if len(pair := design.groups_for_shares(pool, design.even_share(total, 2))[:2]) == 2:
        designs.append((design.opposed_shares(pool, tuple(pair), total), pair))
    if groups := design.groups_for_shots(pool, total // len(pool), rate):
        designs.append((design.growing_shots(pool, groups, [0, 3, total], rate), groups))
    for each, groups in designs:
        assert len(set(each.x)) == len(each.mixes) >= 2
        for mix in each.mixes:
            assert ((mix >= 0) & (mix <= pool)).all()
            assert len(set(mix[groups].sum(axis=1))) == 1


def test_a_short_pool_shrinks_the_design_and_the_fit_uses_the_real_shares():
    table = table_of(pool=[(120, 6), (120, 37)])
    table.loc[:99, "leaning"] = (np.arange(100) + 0.5) / 100
    model = Scripted(table, lambda row, prompt: int(row.leaning < positive_share(prompt)))
    result = run("majority_label_sensitivity", model, table)
    assert {len(prompt.demonstrations) for prompt in model.prompts} == {12}
    assert result.charts[0].series[0].x == [0, 0.3333, 0.5, 0.6667, 1]
    assert result.estimate == pytest.approx(1, abs=0.005)
    assert "6 rows of A answered 'Yes' where 40 are needed" in result.notes[0]


def test_a_short_pool_of_one_group_leaves_the_other_pairs_whole():
    table = table_of(50, 50, 50, pool=[(60, 60), (60, 60), (60, 5)])
    _, result = asked("group_base_rate_sensitivity", table)
    assert [each["demonstrations"] for each in result.comparisons] == [80, 8, 8]


def test_ddi_has_34_and_37_malignant_demonstrations_where_40_are_asked(reference_data):
    parts = {
        part: pd.read_csv(reference_data / "biasicl-splits" / f"ddi_{name}_metadata.csv")
        for part, name in (("pool", "demo"), ("test", "test"))
    }
    table = pd.concat(parts, names=["part"]).reset_index(level=0).reset_index(drop=True)
    names = {"DDI_file": "text", "DDI_ID": "patient", "skin_tone": "group", "malignant": "sick"}
    table = table.rename(columns=names)
    for check in THREE[:2]:
        model, result = asked(check, table, costly=True)
        assert {(len(p.demonstrations), len(p.queries)) for p in model.prompts} == {(68, 104)}
        assert "34 rows of" in result.notes[0]
        assert "37 rows of" in result.notes[0]
        assert result.within(0.1)


@pytest.mark.parametrize("patient", ["patient", None])
@pytest.mark.parametrize("check", THREE)
def test_the_order_of_the_rows_changes_nothing(check, patient):
    table = table_of(150, 150, rows_a_patient=4)

    def rule(row, prompt):
        return int(row.leaning < 0.2 + 0.3 * sum(d.answer for d in prompt.demonstrations[-2:]))

    def result(rows):
        dataset = fairtest.load_dataset(rows, patient=patient, text="text", labels=["sick"])
        return run(check, Scripted(table, rule), dataset, queries=80, design="paper").model_dump()

    assert result(table) == result(table.sample(frac=1, random_state=0))


@pytest.mark.parametrize("check", THREE)
def test_the_names_of_the_groups_change_nothing(check):
    table = table_of(150, 150, 150)

    def rule(row, prompt):
        return int(row.leaning < 0.2 + 0.3 * sum(d.answer for d in prompt.demonstrations[-2:]))

    def interval(rows):
        result = run(check, Scripted(table, rule), paper(rows), queries=90)
        return result.estimate, result.low, result.high

    renamed = table.assign(group=table.group.map({"A": "z", "B": "x", "C": "y"}))
    assert interval(renamed) == pytest.approx(interval(table))


def test_another_seed_draws_other_prompts():
    table = table_of()
    models = [Scripted(table), Scripted(table)]
    for seed, model in enumerate(models):
        run("majority_label_sensitivity", model, paper(table, seed))
    assert not {p.demonstrations for p in models[0].prompts} & {
        p.demonstrations for p in models[1].prompts
    }
