"""Models that answer prompts and give no scores."""

import pytest

import fairtest
from fairtest.icl.prompt import Unanswered
from fairtest.models.base import Model
from tests.scores.samples import dataset, predictions, run

TABLE = predictions(2000)
TABLE["note"] = [f"case {row}" for row in TABLE.index]
SAYS_YES = TABLE.score > 0.4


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


def test_a_model_with_neither_scores_nor_answers_does_not_apply():
    with pytest.raises(fairtest.NotApplicableError) as caught:
        run(fairtest.tpr_gap, TABLE, Model("encoder"))
    assert caught.value.check == "tpr_gap"
