import json
import tomllib

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

import fairtest
from fairtest.cli import init as scaffold
from fairtest.cli import main as cli
from fairtest.cli.init.draft import draft_config

ROWS = 120
RNG = np.random.default_rng(0)
TRUTH = np.resize([0, 0, 1], ROWS)
SCORE = (TRUTH + 2 * RNG.random(ROWS)) / 3
SEX = np.resize(["F", "M"], ROWS)
USUAL = {"sex": SEX, "effusion": TRUTH, "score": SCORE}


@pytest.fixture
def init(tmp_path):
    """Runs init on a table of these columns; gives the config's tables and what was printed."""

    def run(columns, **saving):
        pd.DataFrame(columns).to_csv(tmp_path / "table.csv", **saving)
        printed = "\n".join(scaffold.init(tmp_path, tmp_path / "table.csv"))
        return tomllib.loads((tmp_path / "fairtest.toml").read_text("utf-8")), printed

    return run


@pytest.fixture
def replies(monkeypatch):
    """What a user at a terminal will type."""
    typed = []
    monkeypatch.setattr(scaffold, "_on_terminal", lambda: True)
    monkeypatch.setattr("builtins.input", lambda prompt: typed.pop(0) if typed else "")
    return typed


def audit(folder):
    dataset = fairtest.load_dataset(folder / "fairtest.toml")
    model = next(iter(dataset.config.models))
    return fairtest.youden_gap(model, dataset, label=dataset.labels[0], by=dataset.attributes[0])


def test_chexnet_gives_the_reference_values_with_no_editing(reference_data, pytester):
    table = reference_data / "nih-chest-xray/chexnet_predictions.csv"
    assert cli.main(["init", str(table)]) == 0
    assert pytester.runpytest_inprocess("suites/").ret == 1
    results = json.loads((pytester.path / "fairtest-report/results.json").read_text())
    found = {(c["check"], c["label"], c["by"]): c for c in results["checks"]}
    sex, view = (found["youden_gap", "effusion", by] for by in ("sex", "view"))
    j = {group: row["youden_j"] for group, row in (sex["groups"] | view["groups"]).items()}
    assert j == pytest.approx({"F": 0.6309, "M": 0.6073, "AP": 0.5151, "PA": 0.6864}, abs=5e-5)
    assert (sex["estimate"], view["estimate"]) == pytest.approx((0.0237, 0.1712), abs=5e-5)
    assert sex["facts"]["threshold"] == pytest.approx(0.11523955)
    assert view["verdict"] == "fail"


def test_the_chexpert_sample_gives_the_reference_value_once_answered(
    reference_data, tmp_path, replies
):
    replies += ["negative"] * 3
    scaffold.init(tmp_path, reference_data / "chexpert-samples/chexpert-model.embeddings.csv")
    dataset = fairtest.load_dataset(tmp_path / "fairtest.toml")
    assert dataset.attributes == ("race", "sex", "age", "AP/PA")
    assert dataset.config.models["candidate"].modes == [f"PCA Mode {n}" for n in (1, 2, 3, 4)]
    gap = fairtest.youden_gap("candidate", dataset, label="pleural_effusion", by="race")
    assert gap.estimate == pytest.approx(0.1218, abs=5e-5)


@pytest.mark.parametrize(
    ("table", "labels", "groups"),
    [
        ("nih-chest-xray/manifest.csv", "effusion pneumothorax any_finding", "sex age view"),
        ("biasicl-splits/ddi_test_metadata.csv", "malignant", "skin_tone"),
    ],
)
def test_a_manifest_needs_only_a_model(reference_data, tmp_path, table, labels, groups):
    assert scaffold.init(tmp_path, reference_data / table)[-1].endswith("--model=NAME")
    dataset = fairtest.load_dataset(tmp_path / "fairtest.toml")
    assert (" ".join(dataset.labels), " ".join(dataset.attributes)) == (labels, groups)
    assert dataset.has_items


@pytest.mark.parametrize(
    ("columns", "scores"),
    [
        ({"y_true": TRUTH, "y_pred": TRUTH, "y_prob": SCORE}, {"candidate": {"y_true": "y_prob"}}),
        ({"label": TRUTH, "p0": 1 - SCORE, "p1": SCORE}, {"candidate": {"label": "p1"}}),
        (
            {"label": TRUTH, "smoker": TRUTH[::-1], "logit": SCORE},
            {"candidate": {"label": "logit"}},
        ),
        (
            {"Mass": TRUTH, "Lung Mass": TRUTH, "predLungMass": SCORE, "pred_edema": SCORE},
            {"candidate": {"lung_mass": "predLungMass"}},
        ),
        (
            {"ill": TRUTH, "score_old": SCORE, "score_new": SCORE},
            {"old": {"ill": "score_old"}, "new": {"ill": "score_new"}},
        ),
    ],
)
def test_scores_find_their_labels(init, tmp_path, columns, scores):
    config, _ = init({"sex": SEX} | columns)
    assert {name: model["scores"] for name, model in config["models"].items()} == scores
    assert audit(tmp_path).measured


def test_a_score_without_a_name_goes_with_the_one_label_that_it_predicts(init):
    config, printed = init({"edema": TRUTH[::-1]} | USUAL)
    assert config["models"]["candidate"]["scores"] == {"effusion": "score"}
    assert "unused   edema" in printed


def test_the_deployed_threshold_is_asked_for_and_stops_nothing(init, tmp_path):
    _, printed = init(USUAL)
    assert "At which threshold is the model candidate deployed?" in printed
    assert "fairtest plan" in printed
    assert audit(tmp_path).measured


@pytest.mark.parametrize(
    ("typed", "threshold"), [(["50", ".4"], 0.4), (["0.3, 0.6"], {"effusion": 0.3, "edema": 0.6})]
)
def test_a_terminal_gives_the_threshold(init, replies, typed, threshold):
    replies += typed
    scores = {"score_effusion": SCORE, "score_edema": SCORE}
    config, printed = init({"sex": SEX, "effusion": TRUTH, "edema": TRUTH} | scores)
    assert config["models"]["candidate"]["threshold"] == threshold
    assert "deployed?" not in printed


def test_decisions_are_judged_as_they_stand(init):
    config, _ = init({"sex": SEX, "label": TRUTH, "prediction": SCORE.round()})
    assert config["models"]["candidate"] == {"decisions": {"label": "prediction"}}


@pytest.mark.parametrize(("ages", "edges"), [((18, 90), [40, 60]), ((0, 18), [6, 12])])
def test_age_bands_suit_the_ages(init, ages, edges):
    age = np.linspace(*ages, ROWS, endpoint=False).astype(int)
    config, _ = init(USUAL | {"Patient Age": age, "age_group": age // 10})
    assert config["dataset"]["groups"] == ["sex", "Patient Age"]
    assert config["dataset"]["bands"] == {"Patient Age": edges}
    assert "patient" not in config["dataset"]


def test_images_and_their_patients_are_found(init, tmp_path):
    files = [f"patient{row // 2}_{row}.png" for row in range(ROWS)]
    (tmp_path / "images").mkdir()
    for name in files:
        Image.new("L", (4, 4)).save(tmp_path / "images" / name)
    _, printed = init({"file": files, "sex": SEX, "effusion": TRUTH})
    dataset = fairtest.load_dataset(tmp_path / "fairtest.toml")
    assert (len(dataset.items()), dataset.info.patients) == (ROWS, ROWS / 2)
    assert ".png" not in printed + (tmp_path / "fairtest.toml").read_text()


def test_notes_are_found(init):
    notes = [f"Seen on day {day}, doing well" for day in range(ROWS)]
    assert init({"Note": notes, "sex": SEX, "sick": TRUTH})[0]["dataset"]["text"] == "Note"


@pytest.mark.parametrize("others", [{}, {"emb_model": "v2"}])
def test_embedding_columns_are_found(init, tmp_path, others):
    init(USUAL | {f"emb_{n}": RNG.random(ROWS) for n in range(6)} | others)
    dataset = fairtest.load_dataset(tmp_path / "fairtest.toml")
    assert (
        fairtest.models.loading.as_model("candidate", dataset).embeddings(dataset).matrix.shape[1]
        == 6
    )


UNKNOWNS = {
    "minus one": (USUAL | {"effusion": np.resize([0, -1, 1], ROWS)}, "-1", ["negative"]),
    "a blank": (USUAL | {"effusion": np.resize(["0", "", "1"], ROWS)}, "a blank", ["exclude"]),
    "classes": ({"sex": SEX, "label": TRUTH + 1, "score": SCORE}, "is 1 pos", ["neg", "pos"]),
    "words": (
        {"sex": SEX, "diagnosis": np.take(["nevus", "melanoma"], TRUTH), "score": SCORE},
        "'melanoma'",
        ["positive", "negative"],
    ),
    "label": (USUAL | {"edema": TRUTH}, "effusion (AUC 0.83), edema", ["effusion"]),
    "groups": (
        {"bmi": RNG.normal(25, 4, ROWS), "ill": TRUTH, "score": SCORE},
        "groups",
        ["", "bmi"],
    ),
    "patient": (USUAL | {"case_id": np.arange(ROWS) // 2}, "case_id", ["case_id"]),
    "scores": ({"sex": SEX, "effusion": TRUTH, "resnet": SCORE}, "resnet", ["resnet"]),
    "no test": (USUAL | {"set": np.repeat(["train", "val"], 60)}, "train, val or all", ["val"]),
    "flag": (USUAL | {"is_train": np.repeat([1, 0], 60)}, "is_train", ["0"]),
    "folds": (USUAL | {"fold": np.arange(ROWS) % 5}, "fold", ["all"]),
    "models": (USUAL | {"model": np.repeat(["old", "new"], 60)}, "several models", ["new"]),
    "findings": (
        {"sex": SEX, "finding": np.repeat(["mass", "edema"], 60), "label": TRUTH, "score": SCORE},
        "several findings",
        ["mass"],
    ),
    "stacked": (
        USUAL | {"patient": np.arange(ROWS) % 60, "vendor": np.repeat(["acme", "zeta"], 60)},
        "vendor",
        ["zeta"],
    ),
}


@pytest.mark.parametrize("unknown", UNKNOWNS)
def test_an_open_question_is_printed_and_stops_the_audit(init, tmp_path, unknown):
    columns, mention, _ = UNKNOWNS[unknown]
    _, printed = init(columns)
    assert mention in printed.partition("QUESTION")[2]
    assert "# QUESTION" in (tmp_path / "fairtest.toml").read_text()
    with pytest.raises(fairtest.InputError):
        audit(tmp_path)


@pytest.mark.parametrize("unknown", UNKNOWNS)
def test_a_terminal_is_asked(init, tmp_path, replies, unknown):
    columns, _, answers = UNKNOWNS[unknown]
    replies += ["a slip", *answers]
    _, printed = init(columns)
    assert not replies
    assert "QUESTION" not in printed + (tmp_path / "fairtest.toml").read_text()
    assert audit(tmp_path).groups.popitem()[1]["auc"] > 0.7


def test_a_question_can_be_put_off(init, replies):
    replies.append("")
    assert "QUESTION" in init(UNKNOWNS["minus one"][0])[1]


def test_a_fault_in_the_data_is_told_at_once(init):
    _, printed = init(USUAL | {"score": [None, *SCORE[1:]]})
    assert "data row 1" in printed.partition("until you mend this")[2]


def test_a_spreadsheet_s_export_with_odd_headers_works(init, tmp_path):
    columns = {'Sexe "déclaré"': SEX, "épanch.\npleural": TRUTH, "prob. \\ 'v1.2'": SCORE}
    config, _ = init(columns, sep=";", decimal=",", encoding="cp1252")
    assert list(config["labels"]) == ["épanch_pleural"]
    assert audit(tmp_path).measured


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.sampled_from("\"'\\.#=[]{}*?\n\t\x7f é性😀$"), min_size=1, max_size=6))
def test_any_header_gives_a_working_config(tmp_path, odd):
    table = pd.DataFrame({f"sex{odd}": SEX, f"ill{odd}": TRUTH, f"{odd} score": SCORE})
    table.to_parquet(tmp_path / "table.parquet")
    draft = draft_config(tmp_path, tmp_path / "table.parquet", lambda question: "")
    assert (draft.questions, draft.problem) == ([], None)


def test_dicom_ages_and_decisions_in_words_are_drafted(init, tmp_path):
    ages = [f"{18 + row % 72:03d}Y" for row in range(ROWS)]
    config, _ = init({"sex": SEX, "age": ages, "ill": TRUTH, "predicted": SCORE > 0.5})
    assert config["dataset"]["bands"] == {"age": [40, 60]}
    assert config["models"]["candidate"] == {"decisions": {"ill": "predicted"}}
    assert audit(tmp_path).measured


@pytest.mark.parametrize("name", ["split", "group"])
@pytest.mark.parametrize("others", [("train", "valid"), ("Val", "Val")])
def test_only_the_test_rows_of_a_split_are_audited(init, tmp_path, name, others):
    _, printed = init(USUAL | {name: np.repeat([*others, "test"], 40)})
    dataset = fairtest.load_dataset(tmp_path / "fairtest.toml")
    assert (dataset.source_rows.tolist(), dataset.attributes) == ([*range(80, 120)], ("sex",))
    assert "only 'test' is audited" in printed


def test_the_answer_chooses_the_rows(init, replies):
    replies.append("new")
    assert init(UNKNOWNS["models"][0])[0]["dataset"]["keep"] == {"model": ["new"]}


def test_columns_that_only_describe_the_rows_raise_no_question(init):
    others = {
        "scanner_model": np.repeat(["a", "b"], 60),
        "model": "v2",
        "split": "test",
        "disease": np.where(TRUTH, "effusion", np.resize(["none", "other"], ROWS)),
    }
    config, printed = init({"sex": SEX, "label": TRUTH, "score": SCORE} | others)
    assert "QUESTION" not in printed
    assert not {"keep", "split"} & set(config["dataset"])


@pytest.mark.parametrize(
    ("name", "values", "chosen"),
    [
        ("confidence", np.maximum(SCORE, 1 - SCORE), "prediction"),
        ("score", np.maximum(SCORE, 1 - SCORE), "prediction"),
        ("confidence", SCORE, "confidence"),
    ],
)
def test_the_confidence_in_the_predicted_class_is_no_score(init, name, values, chosen):
    config, _ = init({"sex": SEX, "ill": TRUTH, "prediction": (SCORE > 0.5) * 1, name: values})
    model = config["models"]["candidate"]
    assert model.get("scores", model["decisions"]) == {"ill": chosen}


@pytest.mark.parametrize("others", [{}, {"prediction": np.where(SCORE > 0.5, "ill", "well")}])
def test_such_a_confidence_without_a_decision_is_asked_about(init, others):
    _, printed = init({"sex": SEX, "ill": TRUTH, "confidence": 0.5 + abs(SCORE - 0.5)} | others)
    assert "the model's scores" in printed.partition("QUESTION")[2]


def test_a_group_that_is_left_out_is_named_with_the_reason(init):
    _, printed = init(USUAL | {"hospital": [f"H{row}" for row in range(ROWS)], "sex_code": SEX})
    assert "hospital: 120 values, and the limit is 100" in printed
    assert "sex_code: it seems to repeat" in printed
