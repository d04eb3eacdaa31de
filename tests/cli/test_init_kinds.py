"""Synthetic tables, laid out as published multi-class, regression and Dice results are."""

import tomllib

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.special import softmax

import fairtest
from fairtest.cli import init as scaffold
from fairtest.cli.init.draft import draft_config
from fairtest.data import read_outputs

ROWS = 600
RNG = np.random.default_rng(0)
SEX = RNG.choice(["female", "male"], ROWS)
LESIONS = np.array(["MEL", "NV", "BCC", "AKIEC", "DF"])
TRUE = RNG.choice(5, ROWS, p=[0.2, 0.45, 0.15, 0.1, 0.1])
LOGITS = RNG.normal(size=(ROWS, 5)) + 2 * np.eye(5)[TRUE]
CHANCES = softmax(LOGITS, axis=1)
CALLED = LOGITS.argmax(axis=1)
RIVAL = softmax(RNG.normal(size=(ROWS, 5)) + 2 * np.eye(5)[TRUE], axis=1)
STAGES = np.array(["No_DR", "Mild", "Moderate", "Severe", "Proliferate_DR"])
BANDS = np.array(["<3", "3-9", "10-39", "40-70", "over 70"])
VOXELS = np.arange(ROWS) * 7
CUTS = np.array([f"({low}, {low + 5}]" for low in range(0, 25, 5)])
GRADED = TRUE + RNG.normal(0, 0.6, ROWS)
NEAREST = GRADED.round().clip(0, 4).astype(int)
AGE = RNG.integers(20, 85, ROWS)
GUESSED = (AGE + RNG.normal(0, 5, ROWS)).round(2)
DICE = RNG.beta(9, 1, ROWS).round(4)
MANY = RNG.integers(0, 114, ROWS)
MANY_CALLED = np.where(RNG.random(ROWS) < 0.3, MANY, RNG.integers(0, 114, ROWS))
TOP = {f"p{n + 1}": np.sort(CHANCES)[:, ::-1][:, n] for n in range(5)}


def spread(pattern, matrix, names=range(5)):
    return {pattern.format(name): matrix[:, place] for place, name in enumerate(names)}


def drafted(folder, columns, replies=()):
    pd.DataFrame({"sex": SEX} | columns).to_csv(folder / "table.csv", index=False)
    left = list(replies)
    draft = draft_config(folder, folder / "table.csv", lambda _: left.pop(0) if left else "")
    (folder / "fairtest.toml").write_text(draft.text, "utf-8")
    return draft, tomllib.loads(draft.text)


def read(folder):
    """The one label, and what the one model said of it."""
    dataset = fairtest.load_dataset(folder / "fairtest.toml")
    (name,), (model,) = dataset.labels, dataset.config.models.values()
    source = (model.scores or model.decisions)[name]
    return dataset, dataset.label(name), read_outputs(dataset, source, name).values


WORDS, ONE_HOT = {"dx": LESIONS[TRUE]}, np.eye(5)[TRUE]
CLASSES = {
    "softmax under the classes' names": {
        "lesion": LESIONS[TRUE],
        "predicted_lesion": LESIONS[CALLED],
    }
    | spread("{}", CHANCES, LESIONS),
    "with a prefix": {"dx": np.char.lower(LESIONS[TRUE])} | spread("prob_{}", CHANCES, LESIONS),
    "with a suffix, rounded": WORDS | spread("{}_score", CHANCES.round(2), LESIONS),
    "percentages": WORDS | spread("{}", 100 * CHANCES, LESIONS),
    "logits under the classes' names": WORDS | spread("{}", LOGITS, LESIONS),
    "numbered logits": {"target": TRUE} | spread("logit_{}", LOGITS),
    "numbered from one": {"label": TRUE + 1} | spread("p{}", CHANCES),
    "bare numbers": {"y": TRUE} | spread("{}", CHANCES),
    "numbered outputs, true words": WORDS | spread("prob_{}", CHANCES),
    "named outputs, true numbers": {"label": TRUE} | spread("{}", CHANCES, LESIONS),
    "one-hot truth": spread("{}", ONE_HOT, LESIONS)
    | {"UNK": 0.0}
    | spread("pred_{}", CHANCES, LESIONS),
    "softmax, logits and one-hot targets": spread("class_{}", CHANCES)
    | spread("logit_{}", LOGITS)
    | spread("target_{}", ONE_HOT),
    "a list in a cell": {"label": TRUE, "pred": CALLED, "probs": list(map(str, CHANCES.tolist()))},
    "an array in a cell": WORDS | {"output": list(map(str, LOGITS))},
    "predicted words": {"true_label": LESIONS[TRUE], "predicted_label": LESIONS[CALLED]},
    "predicted numbers": {"y_true": TRUE, "y_pred": CALLED, "confidence": CHANCES.max(axis=1)},
    "printed tensors": {
        "label": [f"tensor({true})" for true in TRUE],
        "pred": [f"tensor([{called}], device='cuda:0')" for called in CALLED],
    },
    "predicted numbers, true words": WORDS | {"prediction": CALLED},
    "predicted words, true numbers": {"label": TRUE, "prediction": LESIONS[CALLED]},
    "a one-hot list": {"label": list(map(str, ONE_HOT)), "probs": list(map(str, CHANCES))},
    "true numbers from 1, predicted from 0": {"label": TRUE + 1, "pred": CALLED},
    "the truth twice": WORDS | {"label": TRUE, "pred": CALLED, "correct": TRUE == CALLED},
    "the likeliest classes": {"label": TRUE, "prediction": CALLED, "d1": CALLED} | TOP,
}


@pytest.mark.parametrize("layout", CLASSES)
def test_a_multi_class_table_is_one_label_and_one_model(tmp_path, layout):
    draft, _ = drafted(tmp_path, CLASSES[layout])
    assert (draft.questions, draft.doubts, draft.problem) == ([], [], None)
    dataset, label, said = read(tmp_path)
    assert (label.kind, dataset.attributes) == ("classes", ("sex",))
    called = said.argmax(axis=1) if said.ndim > 1 else said
    assert (called == label.codes).mean() == pytest.approx((TRUE == CALLED).mean(), abs=0.01)


def test_fitzpatrick17k_s_layout_has_114_classes(tmp_path):
    columns = {"label": MANY, "fitzpatrick": RNG.integers(1, 7, ROWS), "prediction": MANY_CALLED}
    draft, _ = drafted(tmp_path, columns | {"prediction_probability": DICE, "d1": MANY_CALLED})
    assert (draft.questions, draft.problem) == ([], None)
    dataset, label, said = read(tmp_path)
    assert (label.kind, dataset.attributes) == ("classes", ("sex", "fitzpatrick"))
    assert (said == label.codes).sum() == (MANY == MANY_CALLED).sum()


def test_a_class_that_no_row_has_and_a_row_without_a_class_are_drafted(tmp_path):
    truth = np.where(TRUE == 4, "", LESIONS[TRUE])
    drafted(tmp_path, {"dx": truth} | spread("{}", CHANCES, LESIONS))
    _, label, said = read(tmp_path)
    assert (len(label.classes), label.known.sum()) == (5, (TRUE < 4).sum())
    assert (said.argmax(axis=1) == label.codes).sum() == ((TRUE == CALLED) & (TRUE < 4)).sum()


def test_a_column_of_zeros_beside_a_softmax_is_no_class(tmp_path):
    _, config = drafted(tmp_path, {"y": TRUE, "rank": 0} | spread("p{}", CHANCES) | {"flag": 0})
    assert config["models"]["candidate"]["scores"] == {"y": [f"p{n}" for n in range(5)]}


@pytest.mark.parametrize("others", [{}, {"label": TRUE == 0}])
@pytest.mark.parametrize("pattern", ["{}", "prob_{}"])
def test_a_softmax_without_its_truth_is_one_model_and_a_question(tmp_path, pattern, others):
    softmax = spread(pattern, CHANCES, LESIONS)
    draft, config = drafted(tmp_path, softmax | others)
    assert "Which column holds the truth" in draft.questions[0]
    assert config["models"] == {"candidate": {"scores": {"finding": list(softmax)}}}


def test_one_class_of_a_softmax_goes_with_the_finding_that_it_names(tmp_path):
    _, config = drafted(tmp_path, {"mel": TRUE == 0} | spread("prob_{}", CHANCES, LESIONS))
    assert config["models"] == {"candidate": {"scores": {"mel": "prob_MEL"}}}


def test_two_softmaxes_are_two_models(tmp_path):
    both = spread("resnet_{}", CHANCES, LESIONS) | spread("vit_{}", RIVAL, LESIONS)
    _, config = drafted(tmp_path, WORDS | both)
    assert {name: model["scores"]["dx"] for name, model in config["models"].items()} == {
        name: [f"{name}_{lesion}" for lesion in LESIONS] for name in ("resnet", "vit")
    }


@pytest.mark.parametrize(
    "columns",
    [
        {"level": TRUE, "pred": NEAREST},
        {"diagnosis": TRUE, "prediction": NEAREST},
        {"grade": TRUE + 1, "pred": NEAREST},
        {"tissueden": np.array([*"ABCDE"])[TRUE], "pred": np.array([*"ABCDE"])[NEAREST]},
        {"age": BANDS[TRUE], "pred_age": np.char.replace(BANDS, "over 70", "70+")[NEAREST]},
        {"age": CUTS[TRUE], "pred_age": CUTS[NEAREST]},
        {"kl_grade": TRUE, "output": GRADED},
        {"label": STAGES[TRUE], "predicted": STAGES[NEAREST]},
        {"label": STAGES[TRUE], "predicted": NEAREST},
        {"grade": STAGES[TRUE]} | spread("p_{}", np.eye(5)[NEAREST] * 0.5 + 0.1, STAGES),
    ],
)
def test_grades_keep_their_order(tmp_path, columns):
    draft, _ = drafted(tmp_path, columns)
    assert (draft.questions, draft.doubts, draft.problem) == ([], [], None)
    _, label, said = read(tmp_path)
    assert label.kind == "grades"
    assert label.codes.tolist() == TRUE.tolist()
    assert (said.argmax(axis=1) if said.ndim > 1 else said).tolist() == NEAREST.tolist()


NUMBERS = [
    {"age": AGE, "predicted_age": GUESSED, "age_gap": GUESSED - AGE, "age_group": AGE // 20},
    {"brain_age": GUESSED, "chronological_age": AGE, "diagnosis": RNG.choice(["CN", "AD"], ROWS)},
    {"faceage": GUESSED, "age": AGE},
    {"id": np.arange(ROWS), "boneage": AGE, "pred": GUESSED},
    {"Age": AGE, "Prediction": GUESSED, "abs_error": abs(GUESSED - AGE)},
    {"y_true": AGE, "y_pred": GUESSED, "age": AGE, "group": AGE // 30},
    {"age": AGE, "pred_age": GUESSED.round().astype(int)},
    {"EF": AGE, "EF_pred": GUESSED, "EDV": 2 * AGE + 40},
    {"target": AGE, "prediction": [f"[{age}]" for age in GUESSED]},
    {"age": AGE, "score": GUESSED},
    {"true_age": AGE, "resnet": GUESSED},
]


@pytest.mark.parametrize("columns", NUMBERS, ids=lambda columns: " ".join(columns))
def test_a_regression_s_truth_is_no_group_and_its_limit_is_asked_for(tmp_path, columns):
    draft, _ = drafted(tmp_path, columns)
    assert len(draft.questions) == 1
    with pytest.raises(fairtest.InputError, match=r"limits\.mae_gap"):
        read(tmp_path)
    draft, config = drafted(tmp_path, columns, ["soon", "1.5"])
    assert (draft.questions, draft.doubts, draft.problem) == ([], [], None)
    assert config["limits"] == {"mae_gap": 1.5, "mean_error_gap": 1.5}
    dataset, label, said = read(tmp_path)
    assert (label.kind, dataset.attributes) == ("number", ("sex",))
    assert label.numbers.tolist() == AGE.tolist()
    assert said == pytest.approx(GUESSED, abs=0.5)


@pytest.mark.parametrize(
    ("columns", "metrics"),
    [
        ({"dice_score": DICE}, {"dice": "dice_score"}),
        ({"DSC": DICE, "IoU": DICE / (2 - DICE)}, {"dice": "DSC", "iou": "IoU"}),
        (
            {"Dice Lungs": DICE, "Dice Heart": DICE[::-1], "smoker": TRUE % 2},
            {"dice_lungs": "Dice Lungs", "dice_heart": "Dice Heart"},
        ),
        ({"Dice (%)": 100 * DICE}, {"dice": "Dice (%)"}),
        (
            {"meandice": (100 * DICE).round(), "n_ref": VOXELS, "n_pred": VOXELS + AGE},
            {"dice": "meandice"},
        ),
        ({"HD95": 9 / DICE}, {"hausdorff": {"column": "HD95", "higher_is_better": False}}),
    ],
)
def test_metrics_for_each_case_need_no_label(tmp_path, columns, metrics):
    draft, config = drafted(tmp_path, columns, ["0.05"] * 2)
    assert (draft.questions, draft.problem) == ([], None)
    assert "labels" not in config
    assert config["models"] == {"candidate": {"per_case": metrics}}


@pytest.mark.parametrize(("reply", "blank"), [("", "ANSWER ME"), ("ex", "exclude"), ("0", 0)])
def test_a_case_without_its_metric_is_asked_about(tmp_path, reply, blank):
    draft, config = drafted(tmp_path, {"dice": [None, *DICE[1:]]}, [reply, "0.02"])
    assert config["models"]["candidate"]["per_case"]["dice"]["blank"] == blank
    assert (len(draft.questions), draft.problem) == (not reply, None)


@pytest.mark.parametrize("output", ["y_hat", "predicted bone age"])
def test_a_bone_age_is_not_judged_against_the_chronological_one(tmp_path, output):
    columns = {"chronological_age": AGE + 10 * LOGITS[:, 0], "bone_age": AGE, output: GUESSED}
    _, config = drafted(tmp_path, columns)
    assert list(config["labels"]) == ["bone_age"]
    assert config["dataset"]["groups"] == ["sex", "chronological_age"]


def test_a_predicted_race_leaves_race_a_group_unless_it_is_the_only_subject(tmp_path):
    race = {"race": TRUE, "race_pred": CALLED}
    _, config = drafted(tmp_path, race | {"age": AGE, "age_pred": GUESSED})
    assert (list(config["labels"]), config["dataset"]["groups"]) == (["age"], ["sex", "race"])
    _, config = drafted(tmp_path, race)
    assert (list(config["labels"]), config["dataset"]["groups"]) == (["race"], ["sex"])


@pytest.mark.parametrize("name", ["structure", "label"])
def test_several_structures_are_not_pooled_unasked(tmp_path, name):
    draft, _ = drafted(tmp_path, {name: np.array(["LV", "RV", "MYO"])[TRUE % 3], "dice": DICE})
    assert "several structures" in draft.questions[0]


@pytest.mark.parametrize(
    ("columns", "replies", "metric"),
    [
        ({"mean": DICE}, ["none", "mean", "higher", "0.02"], "metric"),
        ({"score": DICE}, ["none", "0.90001", "0.1"], "selection_rate"),
        ({"prediction": DICE > 0.9}, ["none", "0.1"], "selection_rate"),
    ],
)
def test_the_user_may_say_that_there_is_no_truth(tmp_path, columns, replies, metric):
    draft, config = drafted(tmp_path, columns, replies)
    assert (draft.questions, draft.problem, list(config["limits"])) == ([], None, [f"{metric}_gap"])
    gap = fairtest.gap("candidate", tmp_path / "fairtest.toml", metric=metric, by="sex")
    means = pd.Series(DICE if metric == "metric" else DICE > 0.9).groupby(SEX).mean()
    assert gap.estimate == pytest.approx(np.ptp(means))


def test_a_truth_that_the_user_names_may_be_classes(tmp_path):
    columns = {"answer": LESIONS[TRUE], "reply": LESIONS[CALLED]}
    drafted(tmp_path, columns, ["answer", "reply"])
    _, label, said = read(tmp_path)
    assert (said == label.codes).sum() == (TRUE == CALLED).sum()


def test_a_file_for_each_group_is_one_table(tmp_path):
    paths = [tmp_path / sex / "heart.csv" for sex in ("female", "male")]
    for path in paths:
        path.parent.mkdir()
        pd.DataFrame({"Dice Heart": DICE[path.parent.name == SEX]}).to_csv(path, index=False)
    draft = draft_config(tmp_path, paths[0], lambda _: "0.02", paths[1:])
    (tmp_path / "fairtest.toml").write_text(draft.text, "utf-8")
    gap = fairtest.gap("candidate", tmp_path / "fairtest.toml", metric="dice", by="source_file")
    means = {group: metrics["dice"] for group, metrics in gap.groups.items()}
    assert means == pytest.approx(pd.Series(DICE).groupby(SEX).mean().to_dict())
    paths[1].write_text("Dice Lungs\n0.9\n0.8\n", "utf-8")
    with pytest.raises(fairtest.InputError, match=r"Only one of .* Dice Heart"):
        fairtest.load_dataset(tmp_path / "fairtest.toml")


def test_predictions_are_joined_to_their_metadata(tmp_path):
    images = {"image": [f"{row}.jpg" for row in range(ROWS)]}
    paths = tmp_path / "said.csv", tmp_path / "meta.csv"
    pd.DataFrame(images | spread("{}", CHANCES, LESIONS)).to_csv(paths[0])
    pd.DataFrame(images | WORDS | {"estimated_ita": GUESSED})[::-1].to_csv(paths[1])
    scaffold.init(tmp_path, *paths)
    dataset, label, said = read(tmp_path)
    assert dataset.attributes == ("estimated_ita",)
    assert (said.argmax(axis=1) == label.codes).sum() == (TRUE == CALLED).sum()


@pytest.mark.parametrize("band", ["({}, {}]", "[{},{})", "[{}-{}]"])
def test_bands_in_brackets_are_groups_and_no_lists(tmp_path, band):
    bands = [band.format(low, low + 20) for low in AGE // 20 * 20]
    _, config = drafted(tmp_path, {"age_group": bands, "dice": DICE})
    assert config["dataset"]["groups"] == ["sex", "age_group"]


def test_an_exact_age_is_a_group_beside_another_measurement(tmp_path):
    _, config = drafted(tmp_path, {"EF": AGE, "EF_pred": GUESSED, "age": 50 + 9 * LOGITS[:, 0]})
    assert config["dataset"]["groups"] == ["sex", "age"]


def test_a_manifest_of_classes_needs_only_a_model(tmp_path):
    files = {"image": [f"{row}.jpg" for row in range(ROWS)], "lesion_id": np.arange(ROWS) // 2}
    draft, config = drafted(tmp_path, files | WORDS | {"dx_type": LESIONS[CALLED]})
    assert (draft.questions, draft.problem) == ([], None)
    assert (config["labels"], config["dataset"]["patient"]) == (
        {"dx": {"kind": "classes"}},
        "lesion_id",
    )


SICK = TRUE == 0
TUMOURS = np.array(["benign", "malignant"])


@pytest.mark.parametrize(
    "outputs",
    [
        {"prediction": TUMOURS[(CALLED == 0) * 1]},
        {"score": TUMOURS[(CALLED == 0) * 1]},
        {"prob_malignant": CHANCES[:, 0], "prob_benign": 1 - CHANCES[:, 0]},
        {"probs": [f"[{1 - p:.4f}, {p:.4f}]" for p in CHANCES[:, 0]]},
    ],
)
def test_two_classes_in_words_are_a_binary_label(tmp_path, outputs):
    draft, _ = drafted(tmp_path, {"diagnosis": TUMOURS[SICK * 1]} | outputs)
    assert (draft.questions, draft.doubts, draft.problem) == ([], [], None)
    _, label, said = read(tmp_path)
    assert label.truth.tolist() == SICK.tolist()
    assert said[SICK].mean() > said[~SICK].mean() + 0.3


def test_two_logits_are_read_together(tmp_path):
    drafted(tmp_path, {"label": SICK} | spread("logit_{}", LOGITS[:, [1, 0]], range(2)))
    assert read(tmp_path)[2] == pytest.approx(softmax(LOGITS[:, :2], axis=1)[:, 0])


def test_findings_that_occur_together_stay_binary(tmp_path):
    truths = (RNG.random((ROWS, 5)) < 0.3) * 1
    scores = spread("logit_{}", truths + RNG.normal(size=(ROWS, 5)))
    _, config = drafted(tmp_path, spread("target_{}", truths) | scores | {"site": TRUE, "age": AGE})
    assert config["models"]["candidate"]["scores"] == {
        f"target_{n}": f"logit_{n}" for n in range(5)
    }


@pytest.mark.parametrize("file", ["nih_calib_chexbert.csv", "nih_calib_padchest.csv"])
def test_the_score_of_a_real_model_is_in_its_list(reference_data, tmp_path, file):
    draft = draft_config(tmp_path, reference_data / "two-models" / file, lambda _: "")
    assert (draft.questions, draft.problem) == ([], None)
    scores = tomllib.loads(draft.text)["models"]["candidate"]["scores"]
    assert scores == {"cardiomegaly": "class_probs"}


@pytest.mark.parametrize(
    "columns",
    [
        {"effusion": SICK, "score": RNG.permutation(CHANCES[:, 0])},
        {"effusion": SICK, "score_effusion": 1 - CHANCES[:, 0]},
        WORDS | spread("{}", RNG.permutation(CHANCES), LESIONS),
        {"label": TRUE, "pred": RNG.permutation(CALLED)},
        {"age": AGE, "predicted_age": RNG.permutation(GUESSED)},
        {"age": AGE, "predicted_age": 12 * GUESSED},
    ],
)
def test_a_column_that_does_not_predict_its_label_is_warned_of(tmp_path, columns):
    pd.DataFrame({"sex": SEX} | columns).to_csv(tmp_path / "table.csv")
    printed = "\n".join(scaffold.init(tmp_path, tmp_path / "table.csv"))
    assert "does not predict" in printed.partition("Warning")[2]
    assert "# WARNING" in (tmp_path / "fairtest.toml").read_text("utf-8")


HEADERS = "sex age label pred score prob_0 prob_1 prob_2 dice hd level pred_age split id probs a b"
CELLS = [
    *(["0", "1"], ["0", "1", "2"], ["a", "b", "c"], ["F", "M", ""], ["0.2", "0.5", "0.3"], [""]),
    *(["1,5", "2.5"], ["inf", "1e999", "0.5"], ["1e300", "-1e300", "0.5"], ["[0.1, 0.9]", "[1]"]),
    *(["[0.1, 0.2, 0.7]", "[3, 2, 1]", ""], ["train", "test"], ["mild", "severe", "none"]),
    *(list(map(str, range(40))), [str(n / 7) for n in range(40)], ["NA", "0.7"], ["058Y", "006M"]),
]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.dictionaries(
        st.sampled_from(HEADERS.split()) | st.text(min_size=1, max_size=4),
        st.sampled_from(CELLS),
        min_size=1,
        max_size=7,
    ),
    st.sampled_from([1, 3, 90]),
    st.lists(st.sampled_from([*HEADERS.split(), "", "0.5", "pos", "neg"]), max_size=6),
)
def test_any_table_and_any_replies_give_a_draft_or_a_clear_error(tmp_path, columns, rows, replies):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.choice(cells, rows) for name, cells in columns.items()})
    table.to_csv(tmp_path / "table.csv", index=False)
    left = list(replies)
    try:
        draft = draft_config(tmp_path, tmp_path / "table.csv", lambda _: left.pop() if left else "")
    except fairtest.InputError as error:
        assert "table.csv" in str(error)  # noqa: PT017
    else:
        assert tomllib.loads(draft.text)["dataset"]["table"] == "table.csv"
