import sys
import tomllib

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from fairtest.config import make_config
from fairtest.loading import dataset_of, named_model
from fairtest.models.base import Run

ROWS = 120
CONFIG = """
[dataset]
table = "table.csv"
patient = "patient"
groups = ["sex"]
{dataset}
[labels.sick]
[labels.old]
exclude = [-1]
"""


class Study:
    """A folder with a synthetic table and its images, in which the sick are brighter."""

    def __init__(self, folder):
        self.folder = folder
        rng = np.random.default_rng(0)
        sick = np.arange(ROWS) % 2
        self.table = pd.DataFrame(
            {
                "patient": np.arange(ROWS) // 2,
                "file": [f"{row}.png" for row in range(ROWS)],
                "note": [f"{'fever' if s else 'calm'} day {row}" for row, s in enumerate(sick)],
                "sex": np.where(np.arange(ROWS) // 2 % 2, "F", "M"),
                "sick": sick,
                "old": rng.choice([0, 1, -1], ROWS),
                "score": (sick + rng.normal(size=ROWS)).round(5),
                "e1": (sick + rng.normal(size=ROWS) / 4).round(5),
                "e2": rng.normal(size=ROWS).round(5),
            }
        )
        self.pixels = (rng.integers(0, 150, (ROWS, 8, 8)) + 60 * sick[:, None, None]).astype("u1")
        for file, pixels in zip(self.table.file, self.pixels, strict=True):
            Image.fromarray(pixels).save(folder / file)
        self.table.to_csv(folder / "table.csv", index=False)

    def config(self, models="", dataset='image = "file"'):
        return make_config(tomllib.loads(CONFIG.format(dataset=dataset) + models), self.folder)

    def dataset(self, dataset='image = "file"'):
        return dataset_of(self.config("", dataset))

    def load(self, keys, name="m", dataset='image = "file"', run=None):
        """The model with these keys in [models.m], and the dataset, as a fresh run sees them."""
        config = self.config(f"[models.m]\n{keys}", dataset)
        return named_model(name, config, run or Run()), dataset_of(config)

    def write_module(self, source):
        (self.folder / "mine.py").write_text(source)
        sys.modules.pop("mine", None)


@pytest.fixture
def study(tmp_path, empty_cache, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield Study(tmp_path)
    sys.modules.pop("mine", None)
