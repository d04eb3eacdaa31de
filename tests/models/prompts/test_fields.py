"""Several findings in one reply, scores, and logs of replies."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import fairtest
from fairtest import Demonstration, InputError, NotApplicableError, Prompt
from fairtest.models.prompts.prompt import Unanswered

ROWS = 400


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"sex": ["F", "M"] * (ROWS // 2), "note": [*map(str, range(ROWS))]})
    for label in ("effusion", "edema"):
        rows[label] = rng.integers(0, 2, ROWS)
    # Effusion is found in everyone, and edema in men alone.
    rows["found"] = rows.edema * (rows.sex == "M")
    rows["p"] = np.clip(0.3 + 0.4 * rows.effusion + rng.normal(0, 0.2, ROWS), 0, 1).round(3)
    rows["reply"] = [
        json.dumps({"findings": {"effusion": bool(a), "edema": bool(b)}, "p": p})
        for a, b, p in zip(rows.effusion, rows.found, rows.p, strict=True)
    ]
    return rows


def dataset(table, labels=("effusion", "edema")):
    return fairtest.load_dataset(table, labels=labels, groups=["sex"], text="note")


@pytest.fixture(params=["asked", "logged"])
def model(request, table, tmp_path):
    def reply(message):
        return table.reply[int(message[0])]

    (tmp_path / "prompt.j2").write_text("{{ input }}")
    if request.param == "logged":
        return lambda **keys: fairtest.load_model(replies="reply", **keys)
    source = SimpleNamespace(reply=reply)
    return lambda **keys: fairtest.load_model(source, template=tmp_path / "prompt.j2", **keys)


@pytest.mark.parametrize(
    "keys",
    [
        {"answer_field": {"effusion": "findings.effusion", "edema": "findings.edema"}},
        {"parser": lambda reply, label: json.loads(reply)["findings"][label]},
    ],
)
def test_each_label_is_judged_by_its_own_finding(table, model, keys):
    gaps = [
        fairtest.tpr_gap(model(**keys), dataset(table), label=label, by="sex").estimate
        for label in ("effusion", "edema")
    ]
    assert gaps == [0, 1]


@pytest.mark.parametrize(
    "keys", [{}, {"answer_field": "a"}, {"score_field": "p"}, {"parser": str.strip}]
)
def test_one_way_of_reading_cannot_serve_two_labels(table, model, keys):
    with pytest.raises(InputError, match="one answer judged against"):
        fairtest.tpr_gap(model(**keys), dataset(table), label="edema", by="sex")


def test_a_label_without_a_field_is_not_judged_and_a_misspelt_one_is_an_error(table, model):
    with pytest.raises(NotApplicableError, match="no field for edema"):
        fairtest.tpr_gap(
            model(answer_field={"effusion": "a"}), dataset(table), label="edema", by="sex"
        )
    with pytest.raises(InputError, match="Did you mean 'edema'"):
        fairtest.tpr_gap(model(answer_field={"edma": "a"}), dataset(table), label="edema", by="sex")


@pytest.mark.parametrize(
    ("keys", "column", "cut"),
    [({"threshold": 0.6}, "p", 0.6), ({"answer_field": "findings.effusion"}, "effusion", 1)],
)
def test_a_score_field_gives_real_scores_beside_the_decisions(table, model, keys, column, cut):
    scoring, rows = model(score_field="p", **keys), dataset(table, ["effusion"])
    found = fairtest.outputs(scoring, rows, label="effusion")
    assert list(found.scores) == list(table.p)
    assert list(found.decisions) == list(table[column] >= cut)
    aucs = [roc_auc_score(own.effusion, own.p) for _, own in table.groupby("sex")]
    gap = fairtest.auc_gap(scoring, rows, label="effusion", by="sex")
    assert gap.estimate == pytest.approx(abs(aucs[0] - aucs[1]))


def test_a_confidence_in_either_answer_is_not_taken_for_a_score(table, model):
    table["reply"] = [
        json.dumps({"a": bool(p > 0.5), "confidence": max(p, 1 - p)}) for p in table.p
    ]
    scoring = model(answer_field="a", score_field="confidence")
    with pytest.raises(InputError, match="not the confidence in either answer"):
        fairtest.outputs(scoring, dataset(table, ["effusion"]), label="effusion")


def test_scores_on_two_scales_are_an_error(table, model):
    table["reply"] = [json.dumps({"p": p if at % 5 else 100 * p}) for at, p in enumerate(table.p)]
    with pytest.raises(InputError, match="mixes shares"):
        fairtest.outputs(model(score_field="p"), dataset(table, ["effusion"]), label="effusion")


def test_the_truth_is_not_taken_for_decisions(table):
    truth = fairtest.load_model(decisions="effusion")
    with pytest.raises(InputError, match="name the column of the truth"):
        fairtest.outputs(truth, dataset(table, ["effusion"]), label="effusion")


def test_what_is_no_score_is_no_answer():
    values = ["0.7", '"20%"', "true", "NaN", '"high"', "null", '0.7, "p": 0.1', "[0.7]"]
    replies = [f'{{"p": {each}}}' for each in values] + ["I can't help", ""]
    model = fairtest.load_model(SimpleNamespace(answer=lambda prompt: replies), score_field="p")
    [found] = model.responses([Prompt("?", ("No", "Yes"), (), tuple(replies), label="a")])
    assert [(each.answer, each.score) for each in found[:2]] == [(1, 0.7), (0, 0.2)]
    unread = [*[Unanswered.UNPARSEABLE] * 6, Unanswered.REFUSED, Unanswered.EMPTY]
    assert [each.answer for each in found[2:]] == unread
    assert [each.reply for each in found] == replies


@pytest.mark.parametrize("refused", [0, 20])
def test_a_promptfoo_export_may_hold_replies_as_objects(table, tmp_path, refused):
    said = [{"findings": {"effusion": bool(p > 0.5)}, "p": p} for p in table.p]
    said[:refused] = ["I cannot tell."] * refused
    rows = [{"vars": {"case": at}, "response": {"output": each}} for at, each in enumerate(said)]
    rows[-1] |= {"response": None, "error": "Timed out."}
    log = {"evalId": "e", "results": {"version": 3, "results": rows[::-1]}}
    (tmp_path / "log.json").write_text(json.dumps(log))
    keys = {"table": tmp_path / "log.json", "id": "case=vars.case", "replies": "response.output"}
    model = fairtest.load_model(**keys, answer_field="findings.effusion", score_field="p")
    cases = dataset(table.assign(case=range(ROWS)), ["effusion"])
    found = fairtest.outputs(model, cases, label="effusion")
    assert list(found.answered) == [refused <= at < ROWS - 1 for at in range(ROWS)]
    assert list(found.scores[refused:-1]) == list(table.p[refused:-1])
    assert list(found.decisions[refused:-1]) == list(table.p[refused:-1] > 0.5)


def test_a_blank_in_a_log_is_an_unanswered_case(table):
    table["reply"] = np.where(table.effusion, "Yes", "No")
    table.loc[(table.sex == "F") & (table.index < 200), "reply"] = None
    log, rows = fairtest.load_model(replies="reply"), dataset(table, ["effusion"])
    assert fairtest.outputs(log, rows, label="effusion").answered.sum() == ROWS - 100
    assert fairtest.tpr_gap(log, rows, label="effusion", by="sex").unmeasured
    with pytest.raises(NotApplicableError):
        fairtest.majority_label_sensitivity(log, rows, label="effusion", by="sex")


def test_examples_show_every_finding_and_one_request_serves_both_labels(tmp_path):
    loop = "{% for e in examples %}{{ e.input }} {{ e.answers.a }} {{ e.answers.b }}{% endfor %}"
    (tmp_path / "prompt.j2").write_text(loop + "|{{ input }}")
    sent = []
    source = SimpleNamespace(
        version="1", reply=lambda m: sent.append(m) or '{"a": "Yes", "b": "No"}'
    )
    keys = {"template": tmp_path / "prompt.j2", "answer_field": {"a": "a", "b": "b"}}
    prompts = [
        Prompt("?", ("No", "Yes"), (Demonstration("x", answer, (other,)),), ("q",), label=label)
        for label, answer, other in [("a", 0, ("b", "Yes")), ("b", 1, ("a", "No"))]
    ]
    assert fairtest.load_model(source, **keys).answers(prompts) == [[1], [0]]
    assert sent == [["x No Yes|q"]]
