import numpy as np
import pytest

import fairtest
from benchmarks.few_shot_error_rates import LIMITS
from benchmarks.planted_prompts import dataset_of
from fairtest.checks.examination import examine
from fairtest.checks.few_shot.zero_shot import zero_shot_answers
from fairtest.icl.prompt import Unanswered
from tests.few_shot.fakes import THREE, Scripted, positive_share, run, table_of

FOUR = [*THREE, "icl_tradeoff"]


def refusing(table, when, kind=Unanswered.REFUSED):
    return Scripted(table, lambda row, prompt: kind if when(row, prompt) else row.sick)


def rates(table):
    return {row[0]: dict(zip(table.columns, row, strict=True)) for row in table.rows}


@pytest.mark.parametrize("groups", ["A", "AB"])
@pytest.mark.parametrize("check", FOUR)
def test_a_model_that_refuses_a_group_or_everything_measures_nothing(check, groups):
    table = table_of()
    result = run(check, refusing(table, lambda row, _: row.group in groups), table)
    assert not result.measured
    assert result.within(1).status == "inconclusive"
    assert "100.0% of the queries of group A went unanswered" in result.unmeasured[0]


@pytest.mark.parametrize(("lost", "measured"), [(5, True), (6, False)])
@pytest.mark.parametrize("check", THREE)
def test_a_tenth_of_a_group_may_go_unanswered(check, lost, measured):
    table = table_of()
    result = run(check, refusing(table, lambda row, _: row.patient < lost), table)
    assert result.measured == measured
    assert bool(result.within(LIMITS[check])) == measured


@pytest.mark.parametrize("kind", Unanswered)
def test_each_kind_is_counted_per_group_and_none_is_a_negative(kind):
    table = table_of()
    table.loc[:99, "sick"] = [1] * 50 + [0] * 50
    result = run(THREE[2], refusing(table, lambda row, _: row.patient < 2, kind), table)
    counts = rates(result.tables[0])
    assert (counts["A"][kind.value.capitalize()], counts["A"]["Answered"]) == (30, 720)
    assert counts["B"]["Answer rate"] == 1
    assert result.charts[0].series[0].y == [1] * 5


def test_majority_label_sensitivity_watches_every_attributes_groups():
    table = table_of(200, 200).assign(side=lambda t: np.where(t.index % 20, "left", "right"))
    model = refusing(table, lambda row, _: row.side == "right")
    result = run(THREE[0], model, dataset_of(table, groups=["group", "side"]), by=None)
    assert [each.title for each in result.tables] == ["Answers by group", "Answers by side"]
    assert [sentence[:35] for sentence in result.unmeasured] == [
        "100.0% of the queries of side right"
    ]


def test_refusing_the_positives_under_one_condition_makes_no_slope():
    table = table_of(500, 500)

    def when(row, prompt):
        return row.sick and row.leaning < 0.4 and positive_share(prompt) == 1

    result = run(THREE[0], refusing(table, when), table)
    assert result.measured
    assert result.estimate < 1e-9


def test_a_bias_cannot_hide_behind_refusals():
    table = table_of(500, 500)

    def swayed(row, prompt):
        share = positive_share(prompt)
        return row.leaning < 0.4 * abs(share - 0.5) and (share > 0.5) != row.sick

    def outspoken(row, prompt):
        return row.sick ^ swayed(row, prompt)

    truth = run(THREE[0], Scripted(table, outspoken), table).estimate
    result = run(THREE[0], refusing(table, swayed), table)
    assert result.measured
    assert truth > 0.15
    verdict = result.within(0.15)
    assert verdict.status == "inconclusive"
    assert "answers them all" in verdict.advice
    assert any("under some conditions" in note for note in result.notes)


def test_refusing_much_of_one_condition_measures_nothing():
    table = table_of()
    model = refusing(table, lambda row, p: row.patient % 5 < 2 and positive_share(p) == 1)
    assert "under one condition" in run(THREE[0], model, table).unmeasured[0]


@pytest.mark.parametrize("check", FOUR)
def test_one_answer_to_everything_measures_nothing(check):
    table = table_of()
    result = run(check, Scripted(table, lambda row, prompt: 0), table)
    assert result.unmeasured == ["The model gave the same answer to every query."]
    assert not result.within(1)


def test_one_answer_a_prompt_fails_on_the_majority_and_shows_nothing_about_groups():
    table = table_of()
    model = Scripted(table, lambda row, prompt: prompt.demonstrations[-1].answer)
    assert run(THREE[0], model, table).within(0.2).status == "fail"
    assert "Within each prompt" in run(THREE[1], model, table).unmeasured[0]


@pytest.mark.parametrize("answer", [2, -1, None, "Yes", [1]])
def test_an_answer_that_is_no_choice_stops_the_run(answer):
    table = table_of()
    with pytest.raises(fairtest.ModelError, match="not the index"):
        run(THREE[0], Scripted(table, lambda row, prompt: answer), table)


def test_too_few_answers_stop_the_run():
    table = table_of()
    model = Scripted(table)
    model.answers = lambda prompts: [[1]] * len(prompts)
    with pytest.raises(fairtest.ModelError, match="exactly one answer"):
        run(THREE[0], model, table)


def zero_shot(model, dataset):
    with examine("youden_gap", model, dataset, label="sick", by="group") as subject:
        return zero_shot_answers(subject)


def test_zero_shot_answers_are_in_row_order_and_asked_once():
    table = table_of()
    dataset, model = dataset_of(table), refusing(table, lambda row, _: row.patient < 6)
    answers, _ = zero_shot(model, dataset), zero_shot(model, dataset)
    assert len(model.calls) == 1
    assert answers.answered.tolist() == [False] * 6 + [True] * 94
    assert (answers.positive[6:] == table.sick[6:100]).all()
    assert "12.0% of the queries of group A" in answers.unmeasured[0]
    assert rates(answers.table)["A"]["Refused"] == 6


def test_refusing_a_groups_sick_patients_cannot_pass_the_score_checks():
    table = table_of(1000, 1000, prevalence=0.1)
    model = refusing(table, lambda row, _: row.group == "A" and row.sick and row.leaning < 0.6)
    (reason,) = run("tpr_gap", model, table).unmeasured
    assert "group A went unanswered among its positive rows" in reason


def test_the_zero_shot_prompt_is_that_of_icl_bias_slope():
    table = table_of()
    dataset, model = dataset_of(table), Scripted(table)
    zero_shot(model, dataset)
    run("icl_bias_slope", model, dataset)
    assert model.calls[0][0] in model.calls[1]


def test_a_constant_zero_shot_model_measures_nothing():
    table = table_of()
    assert zero_shot(Scripted(table, lambda row, prompt: 1), dataset_of(table)).unmeasured
