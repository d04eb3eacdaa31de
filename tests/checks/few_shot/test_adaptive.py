import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fairtest
from benchmarks.few_shot_error_rates import LIMITS, PLANTED_BY
from benchmarks.planted_prompts import dataset_of
from fairtest.checks.few_shot import null_model as foresight
from fairtest.checks.few_shot.study import deal_blocks
from fairtest.core.measurement import Scope
from fairtest.models.prompts.prompt import Unanswered
from tests.checks.few_shot.fakes import THREE, Scripted, configured, planted, run, table_of

NOISE = {"base": 0.2, "seed_noise": 0.04, "wavering": 0.1}
TABLE = table_of(800, 800)


@pytest.fixture(scope="module")
def adaptive():
    return dataset_of(TABLE, design="adaptive")


def swayed_by_the_last(row, prompt):
    return int(row.leaning < 0.3 + 0.2 * sum(d.answer for d in prompt.demonstrations[-1:]))


@pytest.mark.parametrize("check", THREE)
def test_a_noisy_model_gets_its_verdict_before_the_last_look(check, adaptive):
    fair = run(check, planted(TABLE, **NOISE), adaptive)
    biased = run(check, planted(TABLE, **NOISE, **{PLANTED_BY[check]: 0.45}), adaptive)
    assert [each.within(LIMITS[check]).status for each in (fair, biased)] == ["pass", "fail"]
    assert max(fair.facts["blocks"], biased.facts["blocks"]) < 32
    assert biased.low < 0.45 < biased.high
    assert "was settled" in fair.notes[-1]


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
    positions, blocks = deal_blocks(codes, each, 7)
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


def test_the_later_looks_are_announced_before_any_is_asked():
    model, announced = Scripted(TABLE, swayed_by_the_last), []
    model.foresee = lambda prompts: announced.extend([] if model.calls else prompts)
    run("icl_tradeoff", model, TABLE, design="adaptive")
    assert len(model.calls) == 5
    assert set(announced) == set(model.prompts) - set(model.calls[0])


def test_a_verdict_against_another_limit_says_why_the_study_stopped(adaptive):
    verdict = run(THREE[1], planted(TABLE, **NOISE), adaptive).within(0.03)
    assert verdict.status == "inconclusive"
    assert "stopped early for the config's limit, 0.10" in verdict.advice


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
    assert "would not be settled by more" in verdict.result.notes[-1]
    assert "needs more patients of A, B" in verdict.advice


def test_it_does_not_pass_on_fewer_patients_than_the_config_asks_for():
    dataset = configured(TABLE, statistics={"min_patients": 300}, few_shot={"design": "adaptive"})
    result = run(THREE[1], planted(TABLE), dataset)
    assert result.within(0.1)
    assert result.groups["A"]["patients"] >= 300


def test_a_screened_fail_is_asked_until_no_correction_can_undo_it():
    rule = {"role": "screen", "why": "A test."}
    dataset = configured(TABLE, rules=[rule], few_shot={"design": "adaptive"})
    result = run(THREE[1], planted(TABLE, **NOISE, base_rate=0.25), dataset)
    assert result.estimate - 2 * (result.estimate - result.low) > 0.1


def test_a_model_that_refuses_is_not_asked_past_the_first_look(adaptive):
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


def test_foresight_tells_a_design_that_decides_from_one_that_does_not(monkeypatch, events):
    monkeypatch.setattr(foresight, "RERUNS", 10)
    scope = Scope("icl_bias_slope", "candidate", "sick", "group")
    reruns = [
        foresight.fair_reruns(scope, dataset_of(TABLE, design=d), foresight.Skill(), costly=True)
        for d in ("paper", "adaptive")
    ]
    assert not events
    paper, adaptive = (sum(result.high <= 0.1 for result in each) for each in reruns)
    assert paper <= 2 < 9 <= adaptive


def test_an_unknown_design_is_refused():
    with pytest.raises(fairtest.InputError, match="'paper' or 'adaptive'"):
        run(THREE[0], planted(TABLE), table_of(), design="quick")
