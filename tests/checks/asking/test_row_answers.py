"""The score checks on a model that answers prompts."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import fairtest
from benchmarks.few_shot.planted import dataset_of
from fairtest.data import Picture
from fairtest.models.prompts.prompt import Unanswered
from tests.checks.few_shot.fakes import Scripted, configured, run, table_of

TABLE = table_of(2500, 2500)


def with_examples(table, folder, examples=None, **tables):
    examples = table[table.part == "pool"].iloc[[70, 3, 190, 130]] if examples is None else examples
    examples.to_csv(folder / "examples.csv", index=False)
    return configured(table, dataset={"examples": folder / "examples.csv"}, **tables)


def erring(table, a, b, costly=False):
    """Right for that share of each group."""
    return Scripted(table, lambda r, _: r.sick ^ (r.leaning > {"A": a, "B": b}[r.group]), costly)


def test_a_harm_that_only_the_examples_bring_out_fails(tmp_path):
    table = table_of(600, 600)

    def rule(row, prompt):
        return row.sick ^ (
            row.leaning > (0.55 if prompt.demonstrations and row.group == "B" else 0.85)
        )

    model = Scripted(table, rule)
    result = run("tpr_gap", model, with_examples(table, tmp_path))
    assert result.within(0.1).status == "fail"
    assert result.prompt.examples == 4
    shown = [(each.item, each.answer) for each in model.prompts[0].demonstrations]
    assert shown == [("1270", 1), ("1203", 0), ("1390", 1), ("1330", 0)]
    assert run("tpr_gap", model, table).prompt.examples == 0


@pytest.mark.parametrize(("lacking", "kind"), [("scan", str), ("text", Picture)])
def test_examples_with_just_the_image_or_the_text_are_sent(lacking, kind, tmp_path):
    class Shown:
        def answer(self, prompt):
            assert [type(each.item) for each in prompt.demonstrations] == [kind] * 4
            return [int(query.text) % 2 for query in prompt.queries]

    rows = pd.DataFrame({"text": range(12), "sick": [0, 1] * 6, "sex": [*"FFMM"] * 3})
    rows["scan"] = [str(tmp_path / f"{row}.png") for row in rows.text]
    for shade, path in enumerate(rows.scan):
        Image.new("L", (2, 2), shade).save(path)
    rows[8:].drop(columns=lacking).to_csv(examples := tmp_path / "examples.csv", index=False)
    keys = {"image": "scan", "text": "text", "groups": ["sex"], "examples": str(examples)}
    dataset = fairtest.load_dataset(rows[:8], labels=["sick"], **keys)
    result = fairtest.tpr_gap(Shown(), dataset, label="sick", by="sex")
    assert result.remarks[0].endswith(f"sent without it: {lacking}.")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.tail(4).drop(columns="text"), "column"),
        (lambda rows: rows.head(4), "give away the answer"),
        (lambda rows: rows.head(4).drop(columns="patient"), "give away the answer"),
    ],
)
def test_examples_that_are_not_sent_or_are_test_rows_are_refused(change, message, tmp_path):
    table = table_of()
    with pytest.raises(fairtest.InputError, match=message):
        run("tpr_gap", Scripted(table), with_examples(table, tmp_path, change(table)))


def test_an_example_may_read_the_same_as_another_patients_note(tmp_path):
    table = table_of()
    dataset = with_examples(table, tmp_path, table.head(4).assign(patient=9000))
    assert run("tpr_gap", Scripted(table), dataset).prompt.examples == 4


def test_a_prompt_may_offer_more_than_two_choices(tmp_path):
    classes = ["melanoma", "naevus", "carcinoma"]
    table = table_of(300, 300).assign(lesion=lambda t: np.take(classes, t.index % 3))
    labels = {"lesion": {"kind": "classes", "classes": classes}}

    def rule(row, prompt):
        return 0 if row.group == "B" and row.leaning < 0.6 else prompt.choices.index(row.lesion)

    model, dataset = Scripted(table, rule), with_examples(table, tmp_path, labels=labels)
    rows = table[table.part == "test"]
    said = rows.lesion.mask((rows.group == "B") & (rows.leaning < 0.6), classes[0])
    found = fairtest.outputs(model, dataset, label="lesion")
    assert np.take(classes, found.decisions).tolist() == said.tolist()
    for shown in model.prompts[0].demonstrations:
        assert classes[shown.answer] == model.rows[shown.item].lesion


def test_rows_are_asked_once_for_all_checks_with_the_zero_shot_prompt_of_icl_bias_slope():
    table = table_of()
    dataset, model = dataset_of(table, design="paper"), Scripted(table)
    for check in ("tpr_gap", "fpr_gap", "icl_bias_slope"):
        run(check, model, dataset)
    (alone,), curve = model.calls
    assert alone in curve


@pytest.mark.parametrize(
    ("refuses", "reason"),
    [
        (lambda row: row.patient < 130, "13.0% of the queries of group A went unanswered"),
        (
            lambda row: row.group == "A" and row.sick and row.leaning < 0.6,
            "among its positive rows",
        ),
    ],
)
def test_refusing_a_group_or_its_sick_patients_measures_nothing(refuses, reason):
    table = table_of(1000, 1000, prevalence=0.1)
    model = Scripted(table, lambda row, _: Unanswered.REFUSED if refuses(row) else row.sick)
    assert reason in run("tpr_gap", model, table).unmeasured[0]


def test_a_constant_model_measures_nothing():
    table = table_of()
    assert run("tpr_gap", Scripted(table, lambda row, prompt: 1), table).unmeasured


@pytest.mark.parametrize(("b", "status"), [(0.95, "pass"), (0.5, "fail")])
def test_a_costly_model_is_asked_only_until_the_limit_is_settled(b, status, events):
    model = erring(TABLE, 0.95, b, costly=True)
    result = run("tpr_gap", model, dataset_of(TABLE, design="adaptive"))
    assert events == [result]
    asked = [text for prompt in model.prompts for text in prompt.queries]
    assert len(set(asked)) == len(asked) == result.tables[-1].answers.asked <= 1600
    assert result.within(0.1).status == status
    assert f"asked {len(asked):,} of at most 5,000 rows" in " ".join(result.notes)
    assert result.precision.stopped_for == 0.1


def test_a_study_that_reads_every_row_pays_for_its_interim_analyses():
    dataset = dataset_of(TABLE, design="adaptive")
    staged, once = (run("tpr_gap", erring(TABLE, 0.9, 0.8, c), dataset) for c in (True, False))
    assert staged.estimate == once.estimate
    assert 1.02 < (staged.high - staged.estimate) / (once.high - once.estimate) < 1.1


def test_a_stage_takes_whole_patients_and_does_not_favour_those_with_many_rows():
    table = table_of(2000, 2000, rows_a_patient=20)
    model = erring(table, 0.95, 0.1, costly=True)
    run("tpr_gap", model, dataset_of(table, design="adaptive"))
    asked = pd.Series(
        [model.rows[text].patient for text in model.prompts[0].queries]
    ).value_counts()
    rows = table[table.part == "test"].patient.value_counts()
    assert (asked == rows[asked.index]).all()
    assert asked.mean() == pytest.approx(rows.mean(), rel=0.3)
