import json
import re
from pathlib import Path

import pytest

import fairtest
from fairtest.cli.main import main
from fairtest.gate.results import Finding, Results
from tests.cli.test_monitor import production

RELEASED = sorted(Path(__file__).parent.parent.glob("*/results-format-*.json"))


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def store(name, table, threshold):
    model = fairtest.load_model(name=name, scores="score", threshold=threshold)
    result = fairtest.tpr_gap(model, table.replace({"F": "<i>F"}), label="effusion", by="sex")
    finding = Finding(**result.model_dump(), limit=0.1)
    results = Results(checks=[finding], datasets=[result.dataset_info])
    Path(f"{name}.json").write_text(results.model_dump_json())
    return f"{result.groups['<i>F']['tpr']:.3f}"


def test_a_group_is_one_line_over_models_of_other_names(capsys):
    table = production(months=3)
    first, second = store("v1", table, 0.5), store("v2", table, 0.6)
    third = store("v3", production(months=4), 0.6)
    assert main(["history", "v1.json", "v2.json", "v3.json"]) == 0
    said = capsys.readouterr().out
    assert re.search(rf"TPR\), <i>F +{first} .* {second} .* {third} ", said)
    assert "v2: threshold changed from 0.5 to 0.6" in said
    assert re.findall(r"(v\d): the data changed", said) == ["v3"]
    page = Path("fairtest-report/history.html").read_text()
    assert "<svg" in page
    assert "<i>F" not in page


def test_results_of_released_formats_are_read(capsys):
    assert len(RELEASED) >= 2
    assert main(["history", *map(str, RELEASED)]) == 0
    said = capsys.readouterr().out
    for path in RELEASED:
        gap = next(f for f in json.loads(path.read_text())["checks"] if f["check"] == "tpr_gap")
        for cells in gap["groups"].values():
            assert f"{cells['tpr']:.3f}" in said
