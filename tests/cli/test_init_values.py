"""What `init` finds by a column's values, whatever its name. All tables are synthetic."""

import tomllib

import numpy as np
import pandas as pd
import pytest

import fairtest
from fairtest.cli.init.draft import draft_config

ROWS = 1200
RNG = np.random.default_rng(0)
WHO = RNG.permutation(np.arange(ROWS) // 20)
SEX = RNG.choice(["F", "M"], 60)[WHO]
SICK = (RNG.random(ROWS) < 0.3) * 1
SCORE = (1 / (1 + np.exp(1 - 1.5 * SICK - RNG.normal(size=ROWS)))).round(4)
CUT = (SCORE > 0.5) * 1
CUT_BY_SEX = (np.where(SEX == "F", 0.7, 0.35) < SCORE) * 1
USUAL = {"sex": SEX, "y_true": SICK, "y_prob": SCORE}


@pytest.fixture
def init(tmp_path):
    """Drafts a config from files of these columns; gives the draft and the config's tables."""

    def run(columns=None, replies=(), **files):
        files = files or {"table": columns}
        paths, left = [tmp_path / f"{name}.csv" for name in files], list(replies)
        for path, each in zip(paths, files.values(), strict=True):
            pd.DataFrame(each).to_csv(path, index=False)
        draft = draft_config(tmp_path, paths[0], lambda _: left.pop(0) if left else "", paths[1:])
        (tmp_path / "fairtest.toml").write_text(draft.text, "utf-8")
        return draft, tomllib.loads(draft.text)

    return run


def tprs(folder, model="candidate"):
    dataset = fairtest.load_dataset(folder / "fairtest.toml")
    gap = fairtest.tpr_gap(model, dataset, label=dataset.labels[0], by="sex")
    return [group["tpr"] for group in gap.groups.values()]


def found_by_sex(flagged):
    return pytest.approx([flagged[(SICK == 1) & (sex == SEX)].mean() for sex in "FM"])


@pytest.mark.parametrize(
    ("name", "cells", "flagged", "replies"),
    [
        ("y_pred", CUT_BY_SEX, CUT_BY_SEX, []),
        ("alert", CUT, CUT, []),
        ("triage", np.where(CUT, "admit", "home"), CUT, []),
        ("alert", CUT_BY_SEX, CUT_BY_SEX, ["alert"]),
        ("prediction", np.where(CUT_BY_SEX, "ill", "well"), CUT_BY_SEX, ["prediction"]),
        ("test_result", CUT_BY_SEX, CUT_BY_SEX, ["test_result"]),
        ("class", CUT_BY_SEX, CUT_BY_SEX, ["class"]),
    ],
)
def test_the_shipped_decisions_are_judged(init, tmp_path, name, cells, flagged, replies):
    draft, _ = init(USUAL | {name: cells})
    assert len(draft.questions) == len(replies)
    draft, config = init(USUAL | {name: cells}, replies)
    assert config["models"] == {
        "candidate": {"scores": {"y_true": "y_prob"}, "decisions": {"y_true": name}}
    }
    assert tprs(tmp_path) == found_by_sex(flagged)


@pytest.mark.parametrize("cells", [CUT, CUT_BY_SEX])
def test_a_decision_is_not_taken_for_the_truth(init, cells):
    _, config = init({"sex": SEX, "sepsis": SICK, "alert": cells, "score": SCORE})
    assert "alert" not in config["labels"]


def test_a_decision_that_is_called_label_is_asked_about(init, tmp_path):
    columns = {"sex": SEX, "sepsis": SICK, "label": CUT, "score": SCORE}
    assert "holds the truth" in init(columns)[0].questions[0]
    init(columns, ["sepsis"])
    assert tprs(tmp_path) == found_by_sex(CUT)


def test_the_decisions_are_drafted_while_the_truth_is_asked_for(init):
    _, config = init({"sex": SEX, "pred": CUT, "prob": SCORE})
    assert config["models"]["candidate"] == {
        "scores": {"finding": "prob"},
        "decisions": {"finding": "pred"},
    }


def test_decisions_under_a_model_s_name_are_no_group(init):
    draft, config = init({"sex": SEX, "label": SICK, "xgb": CUT})
    assert "Perhaps xgb" in draft.questions[0]
    assert config["dataset"]["groups"] == ["sex"]


@pytest.mark.parametrize("odd", ["indeterminate", -1, ""])
def test_decisions_with_some_odd_cells_are_not_passed_over(init, odd):
    cells = [odd] * 30 + [*CUT_BY_SEX[30:]]
    assert "In column 'y_pred' of table.csv, 30 rows" in init(USUAL | {"y_pred": cells})[0].problem
    assert "Perhaps alert" in init(USUAL | {"alert": cells})[0].questions[0]


def test_each_model_has_its_own_decisions(init):
    outputs = {"a_prob": SCORE, "b_prob": SCORE**2, "b_pred": CUT, "a_pred": CUT_BY_SEX}
    _, config = init({"sex": SEX, "label": SICK} | outputs)
    assert {name: model["decisions"] for name, model in config["models"].items()} == {
        "a": {"label": "a_pred"},
        "b": {"label": "b_pred"},
    }


def test_a_finding_too_rare_to_tell_is_not_chosen(init):
    rare = (np.sort(SCORE)[-2] <= SCORE) * 1
    draft, config = init({"sex": SEX, "hernia": rare, "effusion": SICK, "score": SCORE})
    assert (list(config["labels"]), draft.questions) == (["effusion"], [])


def test_columns_of_few_values_are_groups(init):
    traits = {
        "raceeth": RNG.choice(["NHW", "NHB", "H"], ROWS),
        "payer": RNG.choice([a + b for a in "MBC" for b in "CDEFG"], ROWS),
        "skintype": RNG.integers(1, 7, ROWS),
        "smoker": RNG.integers(0, 2, ROWS),
        "deprivation_index": RNG.integers(1, 6, ROWS),
    }
    draft, config = init(USUAL | traits)
    assert (config["dataset"]["groups"], draft.questions) == (["sex", *traits], [])


def test_no_column_is_passed_over_in_silence(init):
    others = {
        "band": np.digitize(SCORE, [0.3, 0.6]),
        "summary": np.where(SICK, "ill", RNG.choice(["well", "other"], ROWS)),
        "geschlecht": np.where(SEX == "F", "w", "m"),
        "weight": RNG.normal(80, 9, ROWS),
    } | {f"has_{n}": (RNG.random(ROWS) < 0.2) * 1 for n in "abcd"}
    draft, config = init(USUAL | others)
    assert (config["dataset"]["groups"], draft.questions) == (["sex"], [])
    unused = " ".join(guess for guess in draft.guesses if guess.startswith("unused"))
    assert [name for name in others if name not in unused] == []


def test_a_sound_age_goes_before_a_broken_one(init):
    years = RNG.integers(20, 90, ROWS)
    ages = {"age": ["Y", *(f"{n:03d}Y" for n in years[1:])], "age_years": [None, *years[1:]]}
    draft, config = init(USUAL | ages)
    assert (config["dataset"]["groups"], draft.problem) == (["sex", "age_years"], None)


@pytest.mark.parametrize(
    "columns",
    [
        {"patient_nbr": WHO * 9137, "encounter": np.arange(ROWS)},
        {"USUBJID": [f"01-701-{who}" for who in WHO]},
        {"eid": WHO + 1_000_000, "visit": WHO * 2 + np.arange(ROWS) % 2},
        {"x": WHO},
        {"file": [f"scans/{who:05d}_{row}.png" for row, who in enumerate(WHO)]},
        {"file": [f"scans/k{who}/{row}.dcm" for row, who in enumerate(WHO)]},
        {"slice": [f"c-{who}-{row}" for row, who in enumerate(WHO)]},
    ],
    ids=" ".join,
)
def test_an_id_within_which_sex_never_changes_is_the_patient(init, tmp_path, columns):
    draft, _ = init(USUAL | columns)
    assert (draft.questions, draft.problem) == ([], None)
    assert fairtest.load_dataset(tmp_path / "fairtest.toml").info.patients == 60


@pytest.mark.parametrize(
    ("cells", "is_asked"),
    [
        (np.arange(ROWS) // 40, True),
        (RNG.integers(0, 400, ROWS) + 5_000_000, True),
        ([f"K{n}" for n in RNG.integers(0, 400, ROWS)], True),
        (RNG.poisson(70, ROWS), False),
        ([f"2024-03-{n:02d}" for n in RNG.integers(1, 29, ROWS)], False),
    ],
)
def test_another_column_that_repeats_like_an_id_is_asked_about(init, cells, is_asked):
    draft, config = init(USUAL | {"x": cells})
    assert ["names the patient" in question for question in draft.questions] == [True] * is_asked
    assert config["dataset"]["groups"] == ["sex"]


@pytest.mark.parametrize(
    "columns",
    [
        {"time_days": RNG.integers(1, 900, ROWS), "event": SICK, "risk_score": SCORE},
        {"os_months": RNG.exponential(20, ROWS), "died": SICK, "risk": SCORE},
        {"t": RNG.exponential(20, ROWS) / (1 + 3 * SICK), "relapse": SICK, "score": SCORE},
        {"time": SCORE * 900, "status": SICK, "predicted_time": SCORE * 800},
    ],
    ids=" ".join,
)
def test_a_time_to_an_event_is_asked_about(init, tmp_path, columns):
    draft, _ = init({"sex": SEX} | columns)
    assert "censored times are not supported" in draft.questions[0]
    with pytest.raises(fairtest.InputError, match="not answered"):
        fairtest.load_dataset(tmp_path / "fairtest.toml")
    draft, _ = init({"sex": SEX} | columns, ["yes", "50"])
    assert (draft.questions, draft.problem) == ([], None)


def test_the_same_blank_rows_of_many_labels_are_one_question(init):
    columns = {"sex": SEX}
    for name in "abcdefghijk":
        columns |= {f"f{name}": [None] * 4 + [*SICK[4:]], f"score_f{name}": SCORE}
    assert len(init(columns)[0].questions) == 1
    draft, config = init(columns, ["exclude"])
    assert (draft.questions, draft.problem) == ([], None)
    assert [label["exclude"] for label in config["labels"].values()] == [[""]] * 11


@pytest.mark.parametrize("name", ["{}", "dice_{}", "{} DSC"])
def test_each_organ_s_dice_is_a_metric_under_one_question(init, name):
    organs = ["liver", "spleen", "pancreas"]
    columns = {"sex": SEX} | {name.format(o): [None, *RNG.beta(9, 2, ROWS - 1)] for o in organs}
    assert len(init(columns)[0].questions) == 2
    draft, config = init(columns, ["exclude", "0.03"])
    assert (draft.questions, draft.problem) == ([], None)
    assert config["limits"] == {f"dice_{organ}_gap": 0.03 for organ in organs}


PATHS = np.array([f"{row}.png" for row in range(ROWS)])
FILES = {
    "truth": {"path": PATHS, "who": [f"P{who}" for who in WHO], "effusion": SICK},
    "scores": {"image": PATHS[::-1], "pred": CUT[::-1]},
    "people": pd.DataFrame({"id": [f"P{who}" for who in WHO], "sex": SEX}).drop_duplicates(),
}


@pytest.mark.parametrize("order", ["truth scores people", "people scores truth"])
def test_files_with_shared_ids_are_joined(init, tmp_path, order):
    draft, config = init(**{name: FILES[name] for name in order.split()})
    assert (draft.questions, draft.problem) == ([], None)
    assert tprs(tmp_path) == found_by_sex(CUT)
    if order.startswith("truth"):
        assert config["dataset"]["join"] == {"table": "people.csv", "id": "id", "on": "who"}
        assert config["models"]["candidate"]["table"] == "scores.csv"


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(("file", "cells"), [("submission", SCORE), ("preds", CUT)])
def test_outputs_may_have_the_name_of_their_truth(init, tmp_path, file, cells, step):
    files = {
        "test": {"path": PATHS, "effusion": SICK},
        file: {"path": PATHS, "effusion": cells},
        "people": {"path": PATHS, "sex": SEX},
    }
    draft, _ = init(replies=["0.5"], **dict([*files.items()][::step]))
    assert (draft.questions, draft.problem) == ([], None)
    assert tprs(tmp_path) == found_by_sex(CUT)


def test_a_copy_of_the_truth_beside_the_scores_is_no_output(init):
    scored = {"path": PATHS, "label": SICK, "score": SCORE}
    _, config = init(meta={"path": PATHS, "label": SICK, "sex": SEX}, predictions=scored)
    assert [*config["models"]] == ["candidate"]
    assert "decisions" not in config["models"]["candidate"]


def test_the_names_of_a_few_patients_are_not_drafted_as_groups(init):
    who = np.arange(ROWS) % 8
    names = np.array([f"{letter}owalski" for letter in "KLMNPRST"])[who]
    draft, config = init(USUAL | {"sex": np.where(who % 2, "F", "M"), "x": names})
    assert "names the patient" in draft.questions[0]
    assert config["dataset"]["groups"] == ["sex"]


def test_each_file_of_outputs_is_a_model(init, tmp_path):
    init(**FILES, rival={"image": PATHS, "pred": CUT_BY_SEX})
    assert tprs(tmp_path, "scores") == found_by_sex(CUT)
    assert tprs(tmp_path, "rival") == found_by_sex(CUT_BY_SEX)


def test_the_rows_are_those_that_were_scored(init):
    metadata = {"path": PATHS, "sex": SEX, "effusion": SICK}
    draft, config = init(all=metadata, test={"path": PATHS[:300], "score": SCORE[:300]})
    assert (config["dataset"]["table"], draft.problem) == ("test.csv", None)


def test_nested_json_is_drafted(tmp_path):
    rows = zip(SEX, SICK, SCORE, strict=True)
    table = pd.DataFrame({"who": {"sex": s}, "label": y, "out": {"score": p}} for s, y, p in rows)
    table.to_json(tmp_path / "log.jsonl", orient="records", lines=True)
    draft = draft_config(tmp_path, tmp_path / "log.jsonl", lambda _: "")
    assert (draft.questions, draft.problem) == ([], None)
    assert 'scores = { label = "out.score" }' in draft.text


def test_a_small_study_is_offered_floors(init):
    assert "worst_tpr and worst_specificity" in init(USUAL)[0].requests[-1]
    assert init(USUAL, ["", "0.8 0.6"])[1]["limits"] == {"worst_tpr": 0.8, "worst_specificity": 0.6}
    assert "worst_tpr" not in init({name: np.tile(v, 2) for name, v in USUAL.items()})[0].text


@pytest.mark.parametrize("column", ["sex", "y_true", "y_prob", "model"])
def test_a_stray_cell_is_not_printed(init, column):
    columns = USUAL | ({"model": np.resize(["a", "b"], ROWS)} if column == "model" else {})
    draft, _ = init(columns | {column: ["Error reading MRN770005.dcm", *columns[column][1:]]})
    said = " ".join([*draft.guesses, *draft.questions, draft.problem or "", draft.text])
    assert "MRN" not in said
    assert "data row 1" in said


def test_a_truth_in_its_own_words_is_found_and_is_one_question(init, tmp_path):
    income = np.array(["<=50K", ">50K"])
    columns = {"sex": SEX, "income": income[SICK], "prediction": income[CUT], "prob": SCORE}
    assert len(init(columns)[0].questions) == 1
    init(columns, ["negative", "positive"])
    assert tprs(tmp_path) == found_by_sex(CUT)


def test_each_finding_gets_the_decisions_that_its_scores_were_cut_to(init):
    columns = {"sex": SEX, "Edema": SICK, "prob_Edema": SCORE, "bi_Edema": CUT}
    columns |= {name.replace("Edema", "Mass"): columns[name][::-1] for name in [*columns][1:]}
    decisions = init(columns)[1]["models"]["candidate"]["decisions"]
    assert decisions == {"edema": "bi_Edema", "mass": "bi_Mass"}


@pytest.mark.parametrize(("name", "has_heads"), [("emb_{}", True), ("PC{}", False)])
def test_a_model_without_scores_gets_heads_or_says_why_not(init, name, has_heads):
    embeddings = {name.format(n): RNG.normal(size=ROWS) for n in range(1, 5)}
    draft, config = init({"sex": SEX, "effusion": SICK} | embeddings)
    assert (draft.questions, draft.problem) == ([], None)
    assert ("heads" in config["models"]["candidate"], "rules" in config) == (
        has_heads,
        not has_heads,
    )
