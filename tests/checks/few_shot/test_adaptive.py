import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fairtest
from benchmarks.few_shot.error_rates import LIMITS, PLANTED_BY
from benchmarks.few_shot.planted import dataset_of
from fairtest.checks.few_shot.study import assign_blocks
from fairtest.models.prompts.prompt import Unanswered
from fairtest.report.sample_size import sizing_steps
from tests.checks.few_shot.fakes import THREE, Scripted, configured, planted, run, table_of

NOISE = {"base": 0.2, "seed_noise": 0.04, "noise": 0.1}
TABLE = table_of(800, 800)


@pytest.fixture(scope="module")
def adaptive():
    return dataset_of(TABLE)


def swayed_by_the_last(row, prompt):
    return int(row.leaning < 0.3 + 0.2 * sum(d.answer for d in prompt.demonstrations[-1:]))


@pytest.mark.parametrize("check", THREE)
def test_a_noisy_model_gets_its_verdict_before_the_last_stage(check, adaptive):
    fair = run(check, planted(TABLE, **NOISE), adaptive)
    biased = run(check, planted(TABLE, **NOISE, **{PLANTED_BY[check]: 0.45}), adaptive)
    assert [each.within(LIMITS[check]).status for each in (fair, biased)] == ["pass", "fail"]
    assert max(fair.facts["blocks"], biased.facts["blocks"]) < 32
    assert biased.low < 0.45 < biased.high
    assert "was settled" in fair.notes[-2]


def test_blocks_show_the_extremes_with_new_demonstrations_to_new_patients(adaptive):
    model = Scripted(TABLE)
    result = run(THREE[1], model, adaptive)
    first, last = model.prompts[:6], model.prompts[6:]
    assert [model.mix(p) for p in first] == [{"A": (40, 0), "B": (0, 40)}] * 6
    assert [model.mix(p) for p in last] == [{"A": (0, 40), "B": (40, 0)}] * 6
    assert [p.queries for p in first] == [p.queries for p in last]
    assert len({p.demonstrations for p in model.prompts}) == 12
    assert len({text for p in first for text in p.queries}) == 300
    assert result.facts["answers"] == 600
    assert result.groups["A"] | {"rows": 150, "rows_not_asked": 650} == result.groups["A"]


@given(st.lists(st.integers(0, 3), min_size=1, max_size=120), st.integers(1, 30))
def test_a_block_has_no_row_twice_and_no_row_returns_before_all_are_asked(codes, each):
    codes = np.array(codes)
    positions, blocks = assign_blocks(codes, each, 7)
    assert len(set(zip(positions, blocks, strict=True))) == len(positions)
    for group in set(codes):
        times = np.bincount(positions, minlength=len(codes))[codes == group]
        assert times.sum() == 7 * min(each, len(times))
        assert np.ptp(times) <= 1


def test_a_stricter_limit_asks_the_same_prompts_and_then_more():
    models = [Scripted(TABLE, swayed_by_the_last) for _ in range(2)]
    for model, limit in zip(models, (0.5, 0.15), strict=True):
        run(THREE[0], model, dataset_of(TABLE, design="adaptive", limits={THREE[0]: limit}))
    lax, strict = (model.calls for model in models)
    assert lax == strict[: len(lax)] != strict


def test_the_order_of_the_rows_changes_nothing():
    table = table_of(150, 150, rows_a_patient=4)
    first, second = (
        run(THREE[2], Scripted(table, swayed_by_the_last), rows, design="adaptive").model_dump()
        for rows in (table, table.sample(frac=1, random_state=0))
    )
    assert first == second


def test_the_later_stages_are_announced_before_any_is_asked():
    model, announced = Scripted(TABLE, swayed_by_the_last), []
    model.may_ask = lambda prompts: announced.extend([] if model.calls else prompts)
    run("icl_tradeoff", model, TABLE, design="adaptive")
    assert len(model.calls) == 5
    assert set(announced) == set(model.prompts) - set(model.calls[0])


def test_a_verdict_against_another_limit_says_why_the_study_stopped(adaptive):
    verdict = run(THREE[1], planted(TABLE, **NOISE), adaptive).within(0.03)
    assert verdict.status == "inconclusive"
    assert "stopped early for the config's limit, 0.10" in sizing_steps(verdict.result, 0.03)[0]


def test_a_settled_pair_is_not_asked_again():
    table = table_of(400, 400, 400)

    def rule(row, prompt):
        return swayed_by_the_last(row, prompt) if row.group == "C" else row.sick

    model = Scripted(table, rule)
    run(THREE[1], model, table, design="adaptive")
    assert [sorted({"".join(model.mix(p)) for p in call}) for call in model.calls[:2]] == [
        ["AB", "AC", "BC"],
        ["AC", "BC"],
    ]


def test_it_gives_up_where_the_patients_cannot_decide():
    table = table_of(20, 20)
    verdict = run(THREE[2], planted(table), table, design="adaptive").within(0.1)
    assert (verdict.status, verdict.result.facts["blocks"]) == ("inconclusive", 6)
    assert "would not be settled by more" in verdict.result.notes[-2]
    assert "Add to the table" in sizing_steps(verdict.result, 0.1)[0]


def test_it_does_not_pass_on_fewer_patients_than_the_config_asks_for():
    dataset = configured(TABLE, statistics={"min_patients": 300}, few_shot={"design": "adaptive"})
    result = run(THREE[1], planted(TABLE), dataset)
    assert result.within(0.1)
    assert result.groups["A"]["patients"] >= 300


@pytest.mark.parametrize(("up_to", "blocks"), [(1, {6}), (0.12, {10, 15, 22}), (None, {32})])
def test_a_screened_study_does_not_give_up_before_it_meets_its_bound(up_to, blocks):
    table = table_of(20, 20)
    rule = {"role": "screen", "why": "A test.", "up_to": up_to}
    dataset = configured(table, rules=[rule], limits={THREE[1]: 0.02})
    result = run(THREE[1], planted(table, base=0.3, seed_noise=0.1, noise=0.2), dataset)
    assert result.facts["blocks"] in blocks
    assert result.low <= 0.02 < result.high <= (up_to or 1)


def test_being_within_its_bound_does_not_end_a_study_that_can_still_fail():
    dataset = configured(TABLE, rules=[{"role": "screen", "why": "A test.", "up_to": 0.5}])
    result = run(THREE[1], planted(TABLE, **NOISE, base_rate=0.15), dataset)
    assert result.facts["blocks"] > 6
    assert result.low > 0.1


def test_a_gap_that_opens_between_the_extremes_fails(adaptive):
    model = planted(TABLE, **NOISE, growth=0.23, course=((0, 0), (8, 1), (24, 1), (48, 0)))
    result = run(THREE[2], model, adaptive)
    assert result.within(0.1).status == "fail"
    assert result.harms[0].condition == "16 examples"


def test_shots_that_are_listed_are_all_asked_and_each_only_until_it_is_settled(adaptive):
    def rule(row, prompt):
        return swayed_by_the_last(row, prompt) if len(prompt.demonstrations) == 8 else sick(row)

    def sick(row):
        return int(row.leaning < 0.3)

    model = Scripted(TABLE, rule)
    run(THREE[2], model, adaptive, shots=[0, 4, 8, 40])
    asked = [{len(prompt.demonstrations) for prompt in call} for call in model.calls]
    assert asked[:2] == [{0, 4, 8, 40}, {0, 8}]


def test_a_model_that_refuses_is_not_asked_past_the_first_stage(adaptive):
    model = Scripted(TABLE, lambda row, prompt: Unanswered.REFUSED)
    assert not run(THREE[2], model, adaptive).measured
    assert len(model.calls) == 1


@pytest.mark.parametrize(
    ("design", "check", "shown"),
    [("adaptive", 0, 40), ("adaptive", 2, 40), ("paper", 1, 40), ("paper", 2, 48)],
)
def test_the_design_shrinks_to_a_providers_image_limit_and_says_so(design, check, shown):
    table = table_of()
    table["image"] = [np.array([[n // 256, n % 256]], np.uint8) for n in table.index]
    dataset = configured(table, dataset={"image": "image", "text": None})
    model = Scripted(table)
    model.answers = lambda prompts: [
        model.calls.append([p]) or [n % 2 for n in range(len(p.queries))] for p in prompts
    ]
    model.image_limit = 50
    result = run(THREE[check], model, dataset, design=design)
    assert max(len(prompt.demonstrations) for prompt in model.prompts) == shown
    assert any("holds 50 images" in note for note in result.notes) == (shown == 40)


def test_an_unknown_design_is_refused():
    with pytest.raises(fairtest.InputError, match="'paper' or 'adaptive'"):
        run(THREE[0], planted(TABLE), table_of(), design="quick")
