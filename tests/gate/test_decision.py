"""Waivers, coverage and merging, on planted findings."""

from datetime import datetime

import pytest

from fairtest.core.check import CHECKS
from fairtest.core.dataset_info import DatasetInfo
from fairtest.core.model_info import ModelInfo, Usage
from fairtest.gate.merging import merge, total_usage
from fairtest.gate.provenance import command_line
from fairtest.gate.results import CollectedTest, Inapplicable, RunInfo
from tests.gate.planted import audit, result, waiver


def test_the_worst_finding_comes_first():
    results = audit(*(result(x, by=str(x)) for x in (0.02, 0.11, 0.2, 0.4)))
    assert [finding.estimate for finding in results.checks] == [0.4, 0.2, 0.11, 0.02]


def test_a_waiver_holds_through_its_last_day_and_stays_in_sight():
    results = audit(result(0.3), config=waiver(0))
    assert results.gate == "passed"
    assert results.checks[0].verdict == "fail"
    assert "Waived until" in results.warnings[0]


@pytest.mark.parametrize("estimate", [0.3, 0.02])
def test_an_expired_waiver_blocks(estimate):
    assert "expired on" in audit(result(estimate), config=waiver(-1)).reasons[-1]


def test_a_waiver_that_matches_nothing_is_reported():
    results = audit(result(0.02), config=waiver(9, by="race"))
    assert results.gate == "passed"
    assert "matches no finding" in results.warnings[0]


def test_a_waiver_covers_one_finding_only():
    both = result(0.3), result(0.3, by="race")
    assert [f.blocks for f in audit(*both, config=waiver(9, by="race")).checks] == [True, False]
    results = audit(*both, config=waiver(9))
    assert all(finding.blocks and not finding.waiver for finding in results.checks)
    assert "more than one finding" in results.reasons[-1]


def test_one_check_on_two_sets_of_rows_is_two_findings():
    sites = [result(0.3, dataset_info=DatasetInfo(fingerprint=s, rows=1, patients=1)) for s in "ab"]
    assert audit(*sites, config=waiver(9)).waivers[0].state == "ambiguous"
    assert audit(sites[0], config=waiver(9, test="tes")).gate == "passed"
    assert audit(sites[0], config=waiver(9, test="other")).gate == "blocked"


def test_a_limit_that_judged_nothing_blocks():
    config = {"limits": {"auc_gap": 0.01}}
    assert "plans auc_gap, which no test judged" in audit(result(0.02), config=config).reasons[0]
    refusal = Inapplicable(check="auc_gap", model="m", reason="it says only yes or no")
    (reason,) = audit(result(0.02), config=config, not_applicable=[refusal]).reasons
    assert "judged nothing: it says only yes or no." in reason


def test_a_finding_that_is_recorded_twice_counts_once():
    results = audit(result(0.3), result(0.3), config=waiver(9))
    assert (len(results.checks), results.gate) == (1, "passed")


def test_one_runs_waiver_does_not_cover_anothers_finding():
    waived = audit(result(0.02, by="age"), config=waiver(9, by="sex"))
    assert merge([waived, audit(result(0.3))]).gate == "blocked"


def test_what_was_not_measured_cannot_be_waived():
    assert audit(result(0.02, unmeasured=["Constant."]), config=waiver(9)).gate == "blocked"


def test_a_model_that_took_no_check_blocks_a_whole_run():
    refusals = [Inapplicable(check=c, model="idle", reason="no") for c in CHECKS]
    assert "on idle" in audit(result(0.02), not_applicable=refusals).reasons[0]


def test_a_reference_model_is_shown_and_never_judged():
    info = ModelInfo(name="pixels", kind="head", reference=True)
    reference = result(0.5, model="pixels", model_info=info)
    assert audit(result(0.02), reference, models=[info]).gate == "passed"
    assert audit(reference, models=[info]).reasons[0].startswith("No verdict")


def test_an_encoder_and_its_heads_meet_a_requirement_together():
    refusal = Inapplicable(check="youden_gap", model="enc", by="sex", reason="no scores")
    settings = {"config": {"gate": {"require": ["youden_gap"]}}, "not_applicable": [refusal]}
    assert audit(result(0.02, model="enc+linear"), **settings).gate == "passed"
    assert audit(result(0.02, model="other"), **settings).gate == "blocked"


def test_merging_keeps_each_runs_policy_and_never_outvotes_trouble():
    tolerant = audit(result(0.1, 0.15), config={"gate": {"inconclusive": "warn"}})
    assert merge([audit(result(0.02, by="race")), tolerant]).gate == "passed"
    assert merge([tolerant, audit(result(0.1, by="race"))]).gate == "blocked"
    runs = [
        audit(result(0.02), tests=[CollectedTest(id="t", outcome=outcome)])
        for outcome in ("finished", "error")
    ]
    assert merge(runs).gate == "blocked"


def test_shards_that_saw_other_weights_do_not_merge():
    def shard(number, version):
        run = RunInfo(started=datetime.now(), shard=f"{number}/2", versions={"m": [version]})
        models = [ModelInfo(name="m", kind="encoder", versions=[version])]
        return audit(result(0.02, by=str(number)), runs=[run], models=models)

    assert merge([shard(1, "a"), shard(2, "a")]).gate == "passed"
    assert [p.kind for p in merge([shard(1, "a"), shard(2, "b")]).problems] == ["model changed"]


def test_merging_one_result_changes_nothing():
    results = audit(result(0.3), result(0.1, by="race"), config=waiver(9, by="sex"))
    assert merge([results, results]) == results


def test_an_unknown_price_stays_unknown_and_two_versions_block():
    usage = total_usage(
        [Usage(model="m", requests=1, cost=1), Usage(model="m", requests=2, cost=None)]
    )
    assert (usage[0].requests, usage[0].cost) == (3, None)
    models = [ModelInfo(name="m", kind="hosted", versions=["a", "b"])]
    assert "More than one version" in audit(result(0.02), usage=usage, models=models).reasons[0]


def test_the_recorded_command_holds_no_secret(monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-from-environment")
    arguments = ["pytest", str(tmp_path / "suites"), "--api-key", "a1", "--token=b2"]
    arguments += ["-k", "sk-from-environment", "--url=https://me:c3@host/"]
    assert command_line(["--config=/home/me/a.toml"], tmp_path) == "--config=.../a.toml"
    assert command_line(arguments, tmp_path) == (
        "pytest suites --api-key HIDDEN --token=HIDDEN -k HIDDEN --url=https://HIDDEN@host/"
    )
