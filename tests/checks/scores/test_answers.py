"""Models that answer prompts and give no scores."""

import pytest

import fairtest
from fairtest.models.base import Model, Scores
from fairtest.models.prompts.prompt import Unanswered
from tests.checks.scores import samples
from tests.checks.scores.samples import dataset, predictions, run

TABLE = predictions(2000)
TABLE["note"] = [f"case {row}" for row in TABLE.index]
SAYS_YES = TABLE.score > 0.4
ANSWERS_FROM_ITS_NOTE = """
class Model:
    def answer(self, prompt):
        return [{"1": 1, "0": 0}.get(text.split()[1]) for text in prompt.queries]
"""


class Answering(Model):
    gives_answers = True

    def __init__(self, answer):
        super().__init__("answering")
        self.answer = answer

    def answers(self, prompts):
        return [[self.answer(int(text.split()[1])) for text in each.queries] for each in prompts]


def audit(answer, check=fairtest.youden_gap):
    return run(check, dataset(TABLE, text="note"), Answering(answer))


def refusing(rows):
    return lambda row: Unanswered.REFUSED if rows[row] else int(SAYS_YES[row])


def test_unanswered_rows_are_counted_and_are_not_negatives():
    refused = TABLE.index % 20 == 0
    result = audit(refusing(refused))
    as_column = run(fairtest.youden_gap, TABLE.assign(score=SAYS_YES * 1)[~refused])
    assert result.estimate == as_column.estimate
    assert "did not answer: 100." in result.notes[0]
    assert result.tables
    assert result.within(0.2)
    assert "spread evenly" in result.remarks[0]


@pytest.mark.parametrize("check", [fairtest.youden_gap, fairtest.calibration_gap])
@pytest.mark.parametrize("answer", [lambda row: 1, lambda row: Unanswered.FAILED])
def test_one_answer_or_none_is_unmeasured(check, answer):
    result = audit(answer, check)
    assert result.unmeasured
    assert result.estimate is None


@pytest.mark.parametrize("share", [0.3, 1])
def test_refusing_one_group_is_unmeasured(share):
    result = audit(refusing((TABLE.group == "b") & (TABLE.index < share * len(TABLE))))
    assert "b" in result.groups
    assert result.unmeasured
    assert not result.within(1)


def test_refusing_one_group_more_is_a_finding_of_its_own():
    refused = (TABLE.group == "b") & (TABLE.index % 5 == 0)
    found = audit(refusing(refused), fairtest.answer_rate_gap)
    assert found.estimate == pytest.approx(refused[TABLE.group == "b"].mean())
    assert (found.within(0.05).status, found.harms[0].group) == ("fail", "b")
    assert audit(refusing(TABLE.index % 50 == 0), fairtest.answer_rate_gap).within(0.05)
    assert audit(lambda row: 1, fairtest.answer_rate_gap).within(0.05)
    assert audit(lambda row: Unanswered.REFUSED, fairtest.answer_rate_gap).unmeasured
    with pytest.raises(fairtest.NotApplicableError, match="cannot refuse"):
        run(fairtest.answer_rate_gap, TABLE)


def test_the_answer_rate_gates_by_default_where_a_model_can_refuse(project):
    project.makepyfile(mine=ANSWERS_FROM_ITS_NOTE)
    table = hiding_misses().assign(
        note=lambda t: t.note.mask(t.index.isin(range(2000, 2200)), "x y")
    )
    config = 'text = "note"\n[models.m]\nmodel = "python:mine:Model"\n[models.s]\nscores = "score"'
    _, found = samples.audit(project, table, config, "-k", "answer_rate", "--fairtest-partial")
    assert {key: each["state"] for key, each in found.items()} == {("answer_rate_gap", "m"): "fail"}


def test_replies_with_a_score_give_its_auc_calibration_and_threshold():
    refused = TABLE.index % 25 == 0

    class Scoring(Answering):
        def scores_from(self, dataset, label, responses):
            return Scores(TABLE.score.mask(refused, 0.5).to_numpy())

    data, model = dataset(TABLE, text="note"), Scoring(refusing(refused))
    for check in (fairtest.auc_gap, fairtest.calibration_gap, fairtest.tpr_gap):
        found, stored = run(check, data, model), run(check, TABLE[~refused])
        assert found.estimate == pytest.approx(stored.estimate, abs=0.003)
        assert found.facts["threshold"] == stored.facts["threshold"]
        assert found.measured


def test_a_model_with_neither_scores_nor_answers_does_not_apply():
    with pytest.raises(fairtest.NotApplicableError) as caught:
        run(fairtest.tpr_gap, TABLE, Model("encoder"))
    assert caught.value.check == "tpr_gap"


def hiding_misses():
    """In b the model misses 0.14 more of the positives, and refuses 9% of them: all misses."""
    table = samples.repeated(
        a={(0, 0): 800, (0, 1): 200, (1, 0): 140, (1, 1): 860},
        b={(0, 0): 800, (0, 1): 200, (1, 0): 190, (1, 1): 720, (1, -1): 90},
    )
    return table.assign(
        patient=table.index, note=[f"{n} {said}" for n, said in table.score.items()]
    )


def test_refusals_that_fall_on_one_group_widen_the_interval_to_what_they_could_hide():
    model = Answering(lambda said: Unanswered.REFUSED if said < 0 else said)
    data = dataset(hiding_misses(), text="note")
    gap = run(fairtest.tpr_gap, data, model)
    assert gap.estimate == pytest.approx(0.86 - 720 / 910)
    assert gap.low < 0.86 - 0.81
    assert 0.14 < gap.high < 0.18
    assert run(fairtest.worst_group, data, model, metric="tpr").low < 0.72
    assert run(fairtest.fpr_gap, data, model).within(0.05)
    previous = fairtest.load_model(scores=hiding_misses().score.abs())
    loss = fairtest.decline(model, previous, data, metric="tpr", label="disease", by="group")
    assert loss.high > 0.09


def test_the_terminal_says_that_refusals_widened_the_interval(project):
    project.makepyfile(mine=ANSWERS_FROM_ITS_NOTE)
    config = 'text = "note"\n[models.m]\nmodel = "python:mine:Model"'
    ran, found = samples.audit(project, hiding_misses(), config, "-k", "gap")
    assert found["tpr_gap", "m"]["blocks"]
    ran.stdout.fnmatch_lines(["*no answer on 90 rows*unevenly*widened*"])
