"""Several images a case."""

import numpy as np
import pandas as pd
import pytest

import fairtest
from fairtest import InputError
from fairtest.data import item_digest, parts_of

VIEWS = ["file", "side"]
COLUMNS = f"image = {VIEWS}"


@pytest.fixture(autouse=True)
def two_views(study):
    """Sixty cases, of which every third has no side view and the second no front view."""
    files = study.table.file.to_numpy()
    study.table = study.table[:60].assign(side=np.where(np.arange(60) % 3, files[60:], ""))
    study.table.loc[1, "file"] = "NA"
    study.save()


def brightness(study):
    means = study.pixels.mean(axis=(1, 2)).reshape(2, 60).T.copy()
    means[::3, 1] = means[1, 0] = np.nan
    return means


class Brightness:
    def embed(self, inputs):
        return [[-1 if view is None else np.mean(view) for view in case] for case in inputs]


def embedded(model, dataset):
    found = model.embeddings(dataset)
    return found.matrix[found.rows]


@pytest.mark.parametrize("in_memory", [False, True])
def test_an_object_gets_each_view_in_its_place(study, in_memory):
    dataset = study.dataset(COLUMNS)
    if in_memory:
        table = pd.DataFrame([list(item.pictures.values()) for item in dataset.items()])
        table = table.map(lambda picture: picture and picture.load()).set_axis(VIEWS, axis=1)
        dataset = fairtest.load_dataset(table, image=VIEWS)
    found = embedded(fairtest.load_model(Brightness()), dataset)
    assert found == pytest.approx(np.nan_to_num(brightness(study), nan=-1))
    assert "For side: Rows that lack this view: 20 of 60." in dataset.info.notes


def test_paths_and_texts_come_with_the_views(study):
    seen = {}

    class Reader:
        takes_paths = True

        def score(self, inputs, label):
            seen.update({text: [path and path.name for path in paths] for paths, text in inputs})
            return [len(text) for _, text in inputs]

    dataset = study.dataset(COLUMNS + '\ntext = "note"')
    fairtest.load_model(Reader()).scores(dataset, "sick")
    assert [seen[note] for note in study.table.note[:3]] == [
        ["0.png", None],
        [None, "61.png"],
        ["2.png", "62.png"],
    ]
    assert [len(parts_of(item)) for item in dataset.items()[:3]] == [2, 2, 3]


def test_the_same_image_in_another_view_is_another_input_and_the_same_patient(study):
    table = pd.DataFrame({"file": ["0.png", "", "1.png", "2.png"], "side": ["", "0.png", "", ""]})
    dataset = fairtest.load_dataset(table, image=VIEWS, image_folder=study.folder)
    assert len({item_digest(item) for item in dataset.items()}) == len({*dataset.items()}) == 4
    assert list(dataset.patients) == [0, 0, 1, 2]


def test_an_image_that_is_a_demonstrations_other_view_is_an_overlap_and_a_blank_is_not(study):
    pool = study.table[:2].assign(patient=[900, 901], file=["90.png", "93.png"], side="")
    pool.to_csv(study.folder / "pool.csv", index=False)
    study.dataset(COLUMNS + '\ndemonstrations = "pool.csv"')
    pool.assign(side=["", "2.png"]).to_csv(study.folder / "pool.csv", index=False)
    with pytest.raises(InputError, match="1 patient in common"):
        study.dataset(COLUMNS + '\ndemonstrations = "pool.csv"')


def test_bad_views_and_cases_without_any_are_listed_at_once(study):
    study.table.loc[3, "file"] = ""
    study.table.loc[4, "side"] = "lost.png"
    study.save()
    with pytest.raises(InputError, match=r"'side'.*row 5\), the file is missing.*blank.*row 4\)"):
        study.dataset(COLUMNS).items()


@pytest.mark.parametrize("kind", ["vit", "classifier"])
def test_a_checkpoint_gives_the_mean_over_a_cases_views(study, kind):
    pytest.importorskip("transformers", reason="needs the torch extra")
    from tests.models import tiny

    tiny.save(kind, study.folder)
    model, dataset = study.load('model = "hf:net"', dataset=COLUMNS)
    table = pd.DataFrame({"file": [f"{row}.png" for row in range(120)]})
    alone = embedded(model, fairtest.load_dataset(table, image="file", image_folder=study.folder))
    alone = np.where(np.isnan(brightness(study).T)[..., None], np.nan, alone.reshape(2, 60, -1))
    assert embedded(model, dataset) == pytest.approx(np.nanmean(alone, axis=0), abs=1e-4)
    assert "mean of its views" in model.info.notes[0]


def test_a_torch_module_needs_its_own_way_to_join_them(study):
    torch = pytest.importorskip("torch", reason="needs the torch extra")
    with pytest.raises(InputError, match="turns one list into a tensor"):
        fairtest.load_model(torch.nn.Identity()).scores(study.dataset(COLUMNS), "sick")
