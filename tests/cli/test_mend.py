import tomllib
from datetime import date

import numpy as np
import pandas as pd
import pytest

from fairtest.cli.main import main
from fairtest.config import make_config
from fairtest.core.tuning import Proposal
from fairtest.gate.loading import read_results
from fairtest.gate.mending.editing import edited

CONFIG = """\
# The release's audit.
[statistics]
resamples = 200

[dataset]
table = "rows.csv"
groups = ["sex"]

[labels.effusion]

[models.m]
scores = "score"  # logits
threshold = 1.0
"""


def write(project, offset=0.0, separation=2.0, config=CONFIG):
    """Women's scores are lower by `offset`, and their classes `separation` apart."""
    rng, rows = np.random.default_rng(0), 12_000
    women, truth = rng.random((2, rows)) < 0.5
    score = rng.normal(size=rows) + truth * np.where(women, separation, 2) - offset * women
    table = pd.DataFrame({"sex": np.where(women, "F", "M"), "effusion": 1 * truth, "score": score})
    table["part"] = rng.choice(["test", "tuning"], rows)
    table.to_csv(project.path / "rows.csv", index=False)
    (project.path / "fairtest.toml").write_text(config)
    return table


def test_an_offset_is_mended_and_the_next_report_says_so(project, capsys):
    table = write(project, offset=1)
    assert main(["mend", "--write"]) == 0
    said, text = capsys.readouterr().out, (project.path / "fairtest.toml").read_text()
    thresholds = tomllib.loads(text)["models"]["m"]["threshold"]
    assert thresholds["M"] - thresholds["F"] == pytest.approx(1, abs=0.3)
    assert set(CONFIG.splitlines()) - set(text.splitlines()) == {"threshold = 1.0"}
    sick = table.query("sex == 'F' and effusion == 1")["score"]
    assert f"{(sick < 1).sum():,} -> {(sick < thresholds['F']).sum():,} of {len(sick):,}" in said
    assert "may not be lawful" in said
    assert not [*project.path.glob(".fairtest-mend*"), *project.path.glob("fairtest-report")]

    assert project.runpytest_inprocess("suites").ret == 0
    (tuned,) = read_results("fairtest-report").tuned
    assert (tuned.model, tuned.key, tuned.rows) == ("m", "threshold", "test")
    assert "fairtest mend" in (project.path / "fairtest-report/summary.md").read_text()


def test_a_difference_in_ranking_is_beyond_thresholds(project, capsys):
    write(project, separation=1)
    assert main(["mend", "--write"]) == 1
    assert "beyond thresholds: the model ranks cases worse in F" in capsys.readouterr().out
    assert (project.path / "fairtest.toml").read_text() == CONFIG


def test_nothing_is_written_while_another_test_blocks(project, capsys):
    split = 'split = { column = "part", test = "test", validation = "tuning" }\ngroups'
    config = CONFIG.replace("groups", split)
    write(project, offset=1, config=config)
    own = "import pytest\n@pytest.mark.fairness\ndef test_own():\n    assert False\n"
    (project.path / "suites/test_own.py").write_text(own)
    assert main(["mend", "--write"]) == 1
    said = capsys.readouterr().out
    assert "chosen on the validation rows" in said
    assert "The gate still blocks" in said
    assert (project.path / "fairtest.toml").read_text() == config


BY_SEX = {"by": "sex", 'F "x"': 0.1, "M": 0.2}


@pytest.mark.parametrize(
    ("keys", "other"),
    [
        ("", None),
        ("threshold = 0.5 # deployed", 0.5),
        ("threshold = { a = 0.4, b = 0.5 }", 0.5),
        ("threshold.a = 0.4\nthreshold.b = 0.5", 0.5),
        ("[models.m.threshold]\na = 0.4\nb = 0.5", 0.5),
        ('threshold = { by = "sex", F = 0.3 }', {"by": "sex", "F": 0.3}),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_edit_leaves_other_labels_their_thresholds(keys, other, newline):
    text = f'[labels.a]\n[labels.b]\n[models.m]\nscores = "s"\n{keys}\n[gate] # policy'
    text, proposal = (
        text.replace("\n", newline),
        Proposal("m", "threshold", BY_SEX, "test", "", "a"),
    )
    for _ in range(2):
        text = edited(text, make_config(tomllib.loads(text)), [proposal], date(2025, 1, 1))
    found = tomllib.loads(text)
    assert found["models"]["m"]["threshold"] == {"a": BY_SEX} | ({"b": other} if other else {})
    assert len(found["tuned"]) == 1
    assert "# policy" in text
    assert text.count("\n") == text.count(newline)
