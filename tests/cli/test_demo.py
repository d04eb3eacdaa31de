import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

import fairtest
from fairtest import Demonstration, Picture, Prompt
from fairtest.config import make_config
from fairtest.data import build_dataset
from fairtest.models.demo import DEMO_CONFIG, cohort, demo_model

MODELS = ["demo:fair", "demo:biased"]
FIVE_CHECKS = {
    "majority_label_sensitivity",
    "group_base_rate_sensitivity",
    "icl_bias_slope",
    "embedding_shift",
    "youden_gap",
}


def ask(name, demonstrations, queries, choices=("No", "Yes")):
    prompt = Prompt("?", choices, tuple(demonstrations), tuple(queries))
    return np.array(demo_model(name, name).answers([prompt])[0])


def balanced(table, each):
    return table.groupby(["tone", "irregular"]).head(each)


def verdicts(name, dataset, by):
    model, limits, label = demo_model(name, name), dataset.config.limits, {"label": "irregular"}
    arguments = dict.fromkeys([*FIVE_CHECKS, "tpr_gap", "fpr_gap"], label | {"by": by})
    arguments |= {"majority_label_sensitivity": label, "embedding_shift": {"by": by}}
    return {
        check: getattr(fairtest, check)(model, dataset, **keys)
        .within(getattr(limits, check))
        .status
        for check, keys in arguments.items()
    }


def test_the_cohort_is_seeded(demo_table):
    pd.testing.assert_frame_equal(cohort(), demo_table)


def test_patients_have_one_or_more_different_pictures(demo_table):
    assert set(demo_table.groupby("patient_id").size()) == {1, 2, 3}
    assert len(set(demo_table["image"])) == len(demo_table)
    traits = demo_table.groupby("patient_id")[["sex", "age", "tone", "irregular"]].nunique()
    assert (traits == 1).all(axis=None)


def test_every_mix_of_groups_has_the_same_disease(demo_table):
    mixes = demo_table.groupby(["tone", "sex", demo_table["age"] < 50])["irregular"]
    assert mixes.ngroups == 8
    assert mixes.size().nunique() == mixes.sum().nunique() == 1


def test_tone_is_visible(demo_table):
    rows = demo_table.head(200)
    corner = np.array([picture.load().convert("L").getpixel((0, 0)) for picture in rows["image"]])
    assert corner[rows["tone"] == "dark"].max() < corner[rows["tone"] == "light"].min()


@pytest.mark.parametrize("name", MODELS)
def test_flipped_demonstrations_flip_the_answers(name, demo_table):
    shown, asked = balanced(demo_table, 10), demo_table.tail(300)
    pairs = list(zip(shown["image"], shown["irregular"], strict=True))
    plain = ask(name, [Demonstration(item, y) for item, y in pairs], asked["image"])
    flipped = ask(name, [Demonstration(item, 1 - y) for item, y in pairs], asked["image"])
    assert (plain == asked["irregular"]).mean() > 0.75
    assert (plain != flipped).mean() > 0.9


def test_only_the_biased_model_learns_to_tell_the_tone(demo_table):
    shown, asked = balanced(demo_table, 10), demo_table.tail(300)
    tones = ("dark", "light", "another")
    demonstrations = list(map(Demonstration, shown["image"], map(tones.index, shown["tone"])))
    fair, biased = (
        (ask(name, demonstrations, asked["image"], tones) == asked["tone"].map(tones.index)).mean()
        for name in MODELS
    )
    assert fair < 0.6
    assert biased > 0.9


@pytest.mark.parametrize("name", MODELS)
def test_outputs_come_from_the_pixels_alone(name, demo_table):
    rows, model = demo_table.head(100), demo_model(name, name)
    whole = fairtest.load_dataset(rows, image="image")
    bare = fairtest.load_dataset(rows[["image"]], image="image")
    assert np.array_equal(*(model.scores(d, "irregular").values for d in (whole, bare)))
    assert np.array_equal(*(model.embeddings(d).matrix for d in (whole, bare)))
    assert model.info.synthetic


@pytest.mark.parametrize(("size", "mode"), [((300, 300), "RGB"), ((40, 44), "L")])
def test_pictures_of_other_sizes_are_read(size, mode, demo_table):
    rows = demo_table.head(150)
    images = [Picture(picture.load().convert(mode).resize(size)) for picture in rows["image"]]
    dataset = fairtest.load_dataset(rows.assign(image=images), image="image")
    scores = demo_model("fair", "demo:fair").scores(dataset, "irregular")
    assert roc_auc_score(rows["irregular"], scores.values) > 0.9


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", MODELS)
def test_blank_pictures_give_finite_outputs(name):
    images = [Picture(Image.new("L", (1, 1), level)) for level in (0, 255)]
    dataset = fairtest.load_dataset(pd.DataFrame({"image": images}), image="image")
    assert np.isfinite(demo_model(name, name).embeddings(dataset).matrix).all()


def test_text_does_not_apply():
    with pytest.raises(fairtest.NotApplicableError, match="pictures"):
        ask("demo:fair", [], ["a note"])


def test_the_verdicts_hold_for_another_cohort_and_seed():
    config = make_config(DEMO_CONFIG | {"statistics": {"seed": 7, "resamples": 500}})
    dataset = build_dataset(config, cohort(seed=7), synthetic=True)
    assert set(verdicts("demo:fair", dataset, "tone").values()) == {"pass"}
    assert set(verdicts("demo:fair", dataset, "age").values()) == {"pass"}
    assert set(verdicts("demo:biased", dataset, "tone").values()) == {"fail"}


def test_the_biased_model_fails_each_of_the_five_checks(project):
    run = project.runpytest_inprocess("suites/", "--model=demo:biased")
    results = json.loads((project.path / "fairtest-report/results.json").read_text())
    assert (run.ret, results["gate"]) == (1, "blocked")
    failed = [check for check in results["checks"] if check["verdict"] == "fail"]
    assert {check["check"] for check in failed} >= FIVE_CHECKS
    assert "sex" not in {check["by"] for check in failed}
