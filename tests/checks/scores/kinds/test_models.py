"""Models that are run, and prompts with more than two choices."""

import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

import fairtest
from fairtest.models.prompts.prompt import Unanswered
from tests.checks.few_shot.fakes import Scripted
from tests.checks.scores.kinds.samples import LESIONS, by_group, cases, dataset


def prompted(table, rule, metric):
    table = table.assign(text=[f"case {row}" for row in range(len(table))])
    data = dataset(table, dataset={"patient": "patient", "text": "text"})
    return fairtest.gap(Scripted(table, rule), data, metric=metric, label="lesion", by="group")


def test_a_scikit_learn_classifier():
    table = cases(300, right=0.6)
    model = LogisticRegression().fit(table[LESIONS], table["lesion"])
    found = fairtest.gap(
        model, dataset(table), metric="balanced_accuracy", label="lesion", by="group"
    )
    assert by_group(found, "balanced_accuracy") == pytest.approx(
        {
            name: balanced_accuracy_score(rows["lesion"], model.predict(rows[LESIONS]))
            for name, rows in table.groupby("group")
        }
    )


def test_a_prompt_with_three_choices():
    table = cases(300)
    found = prompted(table, lambda row, _: LESIONS.index(row.called), "accuracy")
    right = (table["called"] == table["lesion"]).groupby(table["group"]).mean()
    assert by_group(found, "accuracy") == pytest.approx(dict(right))


@pytest.mark.parametrize("metric", ["accuracy", "tpr", "fpr"])
def test_answers_withheld_from_one_group_could_all_have_been_wrong(metric):
    table = cases(1500)
    withheld = (table["group"] == "b") & (table["score"] < 0.06)

    def answer(row, _):
        return Unanswered.REFUSED if withheld[row.Index] else LESIONS.index(row.called)

    some = prompted(table, answer, metric)
    without = fairtest.gap(
        "called", dataset(table[~withheld]), metric=metric, label="lesion", by="group"
    )
    assert some.estimate == pytest.approx(without.estimate)
    assert some.high > without.high + 0.02
    assert any("unevenly" in remark for remark in some.remarks)
