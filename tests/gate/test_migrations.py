"""Results of each released format open whole, and are judged as they would be today."""

import json
from pathlib import Path

import pytest

from fairtest import InputError
from fairtest.gate.loading import read_results
from fairtest.gate.merging import merge
from fairtest.gate.results import Results

STORED = Path(__file__).parents[1] / "report"
KEPT = ("estimate", "low", "high", "limit", "verdict", "groups", "notes", "caveats", "settings")


def stored(version):
    return json.loads((STORED / f"results-format-{version}.json").read_text())


def opened(values, folder):
    (folder / "results.json").write_text(json.dumps(values))
    return merge([read_results(folder)])


@pytest.mark.parametrize("version", [1, 2])
def test_every_finding_keeps_its_values_and_its_outcome(version, tmp_path):
    then = stored(version)
    for finding in then["checks"]:
        finding["test"] = finding.get("test") or "suites/"  # which the sample's waiver names
    now = opened(then, tmp_path)
    findings = {(each.check, each.model): each.model_dump() for each in now.checks}
    for old in then["checks"]:
        new = findings[old["check"], old["model"]]
        assert {key: new[key] for key in KEPT if key in old} == {
            k: old[k] for k in KEPT if k in old
        }
        assert old.get("facts", {}).items() <= new["facts"].items()
        assert new["blocks"] == old.get("blocks", False)
    assert now.gate == then["gate"]
    assert Results.model_validate_json(now.model_dump_json()) == now


def test_a_regression_becomes_a_decline(tmp_path):
    (decline,) = (each for each in opened(stored(1), tmp_path).checks if each.form == "decline")
    assert (decline.estimate, decline.low, decline.high) == pytest.approx((0.13, 0.07, 0.19))
    assert decline.state == "fail"


def test_the_previous_release_and_each_groups_value_are_typed(tmp_path):
    results = opened(stored(2), tmp_path)
    assert results.candidates == ["v2"]
    gap = next(f for f in results.checks if (f.check, f.model) == ("tpr_gap", "v2"))
    assert {value.group: value.estimate for value in gap.values} == {"F": 0.87, "M": 0.61}


def test_a_screened_fail_that_was_let_through_now_blocks(tmp_path):
    finding = {"check": "tpr_gap", "estimate": 0.287, "low": 0.146, "high": 0.422, "limit": 0.1}
    finding |= {"role": "screen", "verdict": "inconclusive", "p": 0.004, "blocks": False}
    results = opened({"format": 2, "gate": "passed", "checks": [finding]}, tmp_path)
    assert (results.gate, results.checks[0].state) == ("blocked", "fail")


@pytest.mark.parametrize("checks", [None, [1], [{"estimate": 1}], [{"check": "a", "change": 1}]])
def test_a_damaged_file_is_refused(checks, tmp_path):
    with pytest.raises(InputError, match="does not follow format 1"):
        opened({"format": 1, "gate": "passed", "checks": checks}, tmp_path)
