import numpy as np
import pytest

import fairtest
from benchmarks.few_shot.error_rates import PLANTED_BY
from fairtest.models.prompts.prompt import Unanswered
from fairtest.report.sample_size import sizing_steps
from tests.checks.few_shot.fakes import (
    THREE,
    Scripted,
    paper,
    planted,
    positive_share,
    run,
    table_of,
)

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


@pytest.mark.parametrize("design", ["paper", "adaptive"])
@pytest.mark.parametrize("check", THREE[1:])
@pytest.mark.parametrize("refused", [{"refused_of_a": 0.07}, {"refused_of_positives": 0.15}])
def test_refusals_of_one_group_or_class_widen_the_interval_to_the_truth(refused, check, design):
    table = table_of(800, 800)
    model = planted(table, **refused, **{PLANTED_BY[check]: 0.12})
    result = run(check, model, table, design=design)
    assert result.estimate < 0.1 < 0.12 < result.high
    assert "fall unevenly" in result.remarks[-1]


@pytest.mark.parametrize("design", ["paper", "adaptive"])
def test_answers_that_are_lost_at_random_widen_nothing_and_the_decision_says_so(design):
    table, random = table_of(300, 300), np.random.default_rng(0)
    model = refusing(table, lambda row, prompt: random.random() < 0.06, Unanswered.FAILED)
    result = run(THREE[2], model, table, design=design)
    assert result.within(0.1)
    assert "spread evenly" in result.remarks[-1]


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
    result = run(THREE[0], model, paper(table, groups=["group", "side"]), by=None)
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
    assert sizing_steps(result, 0.15)[0].startswith("Unanswered queries")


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
