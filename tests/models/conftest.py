import io
import sys
import tomllib
from functools import cache

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from fairtest.config import make_config
from fairtest.models import families
from fairtest.models.base import Run
from fairtest.models.loading import dataset_of, named_model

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
KINDS = """
[labels.grade]
kind = "grades"
[labels.lesion]
kind = "classes"
[labels.size]
kind = "number"
[labels.severe]
column = "grade"
positive = [1, 2]
negative = [0]
"""


@cache
def png(pixels):
    file = io.BytesIO()
    Image.frombytes("L", (8, 8), pixels).save(file, "PNG")
    return file.getvalue()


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
        grade = sick + (self.table.e1 > 1)
        self.table = self.table.assign(
            grade=grade, lesion=np.array(["nv", "bcc", "mel"])[grade], size=50 + 20 * self.table.e1
        )
        self.pixels = (rng.integers(0, 150, (ROWS, 8, 8)) + 60 * sick[:, None, None]).astype("u1")
        for file, pixels in zip(self.table.file, self.pixels, strict=True):
            (folder / file).write_bytes(png(pixels.tobytes()))
        self.table.to_csv(folder / "table.csv", index=False)

    def config(self, models="", dataset='image = "file"'):
        return make_config(tomllib.loads(CONFIG.format(dataset=dataset) + models), self.folder)

    def dataset(self, dataset='image = "file"', kinds=False):
        return dataset_of(self.config(KINDS if kinds else "", dataset))

    def load(self, keys, name="m", dataset='image = "file"', run=None, kinds=False):
        """The model with these keys in [models.m], and the dataset, as a fresh run sees them."""
        config = self.config(f"[models.m]\n{keys}\n{KINDS if kinds else ''}", dataset)
        families._loaded.clear()
        return named_model(name, config, run or Run()), dataset_of(config)

    def save(self):
        self.table.to_csv(self.folder / "table.csv", index=False)

    def write_module(self, source):
        (self.folder / "mine.py").write_text(source)
        sys.modules.pop("mine", None)


@pytest.fixture
def study(tmp_path, empty_cache, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield Study(tmp_path)
    sys.modules.pop("mine", None)
