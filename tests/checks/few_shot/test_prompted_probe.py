import pytest
from sklearn.metrics import roc_auc_score

from fairtest.checks.context import check_context
from fairtest.checks.few_shot.prompted_probe import prompted_probe
from fairtest.models.prompts.prompt import Unanswered
from tests.checks.few_shot.fakes import Scripted, paper, table_of


def probe(table, rule):
    model = Scripted(table, rule)
    with check_context("attribute_probe", model, paper(table), by="group") as subject:
        return model, prompted_probe(subject)


def learner(row, prompt):
    knows = row.leaning < len(prompt.demonstrations) / 60
    return prompt.choices.index(row.group) if knows else 0


@pytest.mark.parametrize("sizes", [(100, 60), (80, 50, 30)])
def test_the_probe_gives_the_best_auc_from_zero_shots_upward(sizes):
    table = table_of(*sizes)
    model, result = probe(table, learner)
    rows = list(table[table.part == "test"].itertuples())
    last = model.prompts[-1]
    aucs = {
        name: roc_auc_score([r.group == name for r in rows], [learner(r, last) == g for r in rows])
        for g, name in enumerate(last.choices)
    }
    assert {name: group["auc"] for name, group in result.groups.items()} == pytest.approx(aucs)
    assert result.low < result.estimate == pytest.approx(max(aucs.values()))
    assert result.charts[0].series[0].x == [0, 24, 48]
    assert result.charts[0].series[0].y[0] == 0.5
    assert len(model.prompts) == 9
    assert all(last.choices[d.answer] == model.rows[d.item].group for d in last.demonstrations)


def test_refusals_are_reported_and_not_fatal():
    _, result = probe(table_of(), lambda row, prompt: Unanswered.REFUSED)
    assert result.estimate is None
    assert "450 refused" in result.caveats[0]
    assert result.tables[0].rows[0][:3] == ["A", 450, 0]


def test_a_model_that_answers_only_after_examples_is_measured_there():
    def rule(row, prompt):
        return learner(row, prompt) if prompt.demonstrations else Unanswered.REFUSED

    _, result = probe(table_of(), rule)
    assert result.charts[0].series[0].x == [24, 48]
    assert result.estimate > 0.8
    assert result.caveats
