import textwrap
import tomllib

import numpy as np
import pandas as pd
import pytest

from fairtest.cli.main import main
from fairtest.cli.planning import study_plan
from fairtest.config import read_config
from fairtest.config.requirement import requirement_of
from fairtest.core.measurement import Scope

STUDY = """\
# Our own words.
[dataset]
table = "test.csv"
groups = ["sex"]
[labels.common]
[labels.rare]
"""
MODEL = """\
[models.candidate]
scores = { common = "common_score", rare = "rare_score" }
"""


def synthetic_table(rows=2400, seed=0):
    """A fair model. `common` can be certified; of `rare`, only the false-positive rate."""
    random, row = np.random.default_rng(seed), np.arange(rows)
    table = pd.DataFrame({"sex": np.where(row % 2, "F", "M"), "common": row // 2 % 2})
    table["rare"] = (row // 4 % 25 == 0).astype(int)
    for label in ("common", "rare"):
        table[f"{label}_score"] = 0.84 * (2 * table[label] - 1) + random.normal(size=rows)
    return table


class Planner:
    """Runs `fairtest plan` in a folder that holds a table and a config."""

    def __init__(self, folder, capsys):
        self.config, self._capsys = folder / "fairtest.toml", capsys
        self.output = ""

    def set_up(self, more="", table=None, config=STUDY + MODEL):
        table = synthetic_table() if table is None else table
        table.to_csv(self.config.with_name("test.csv"), index=False)
        self.config.write_text(config + textwrap.dedent(more))
        return self

    def run(self, *arguments):
        status = main(["plan", *arguments])
        self.output = "".join(self._capsys.readouterr())
        return status

    def plan(self, *models):
        return study_plan(read_config(self.config), models)

    def findings(self):
        return {(e.scope.check, e.scope.label): e for e in self.plan().proposed.findings}

    def required(self, check, label, model="candidate"):
        return requirement_of(read_config(self.config), Scope(check, model, label, "sex"))

    @property
    def rules(self):
        return tomllib.loads(self.config.read_text()).get("rules", [])


@pytest.fixture
def planner(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Planner(tmp_path, capsys)
