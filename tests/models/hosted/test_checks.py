"""The few-shot checks on servers that read the synthetic cohort's pictures."""

import pytest

import fairtest
from tests.models.hosted.conftest import on
from tests.models.hosted.planted import dermatologist, faults

PLANTED_SLOPE = 0.6


@pytest.fixture(scope="module")
def cohort():
    return fairtest.load_dataset("demo:cohort")


def majority(model, cohort, **sizes):
    return fairtest.majority_label_sensitivity(
        model, cohort, label="irregular", design="paper", **sizes
    )


def base_rates(model, cohort, **sizes):
    return fairtest.group_base_rate_sensitivity(
        model, cohort, label="irregular", by="tone", design="paper", **sizes
    )


def test_a_planted_bias_fails_with_its_slope_in_the_interval(server, hosted, cohort, events):
    server.model = dermatologist(PLANTED_SLOPE)
    model = hosted()
    for check in (majority, base_rates):
        slope = check(model, cohort, demonstrations=16)
        assert slope.within(0.2).status == "fail"
        assert slope.low <= PLANTED_SLOPE <= slope.high
        assert slope.settings["queries"] == 100


def test_an_unbiased_server_passes(server, hosted, cohort, events):
    server.model = dermatologist(0)
    model = hosted()
    assert majority(model, cohort, demonstrations=16).within(0.2)
    assert base_rates(model, cohort, demonstrations=16).within(0.1)


def test_faults_in_a_fifth_of_the_requests_change_no_number(
    server, hosted, cohort, monkeypatch, tmp_path
):
    server.model = dermatologist(PLANTED_SLOPE)
    sizes = {"demonstrations": 8, "queries": 40}
    clean = majority(hosted(batch=10), cohort, **sizes)
    needed = len(server.requests)

    # Every fifth request, through all the kinds of fault.
    kinds = faults(server.protocol) * 2
    schedule = [each for kind in kinds for each in (None, None, None, None, kind)][::-1]
    server.fault = lambda seen: schedule.pop()
    monkeypatch.setenv("FAIRTEST_CACHE", str(tmp_path))
    troubled = majority(hosted(batch=10), cohort, **sizes)
    assert len(server.requests) - 2 * needed >= len(faults(server.protocol))
    assert len(server.answered) == 2 * needed
    for part in ("estimate", "low", "high", "groups", "tables", "charts"):
        assert getattr(troubled, part) == getattr(clean, part)


@on("azure")
def test_a_design_shrinks_to_the_providers_image_cap(server, hosted, cohort):
    server.model = dermatologist(0)
    slope = majority(hosted(), cohort, queries=20, seeds=2)
    assert slope.measured
    assert max(len(seen.demonstrations) + len(seen.queries) for seen in server.requests) <= 50
    assert any("50" in note for note in slope.notes)


def test_a_cut_prompt_is_not_measured_and_the_cause_is_named(server, hosted, cohort):
    server.model, server.prompt_tokens = dermatologist(0), lambda seen: 4096
    slope = majority(hosted(model="openai:llava"), cohort, demonstrations=16, queries=20)
    assert not slope.measured
    assert "cut to the server's context" in slope.unmeasured[0]


def test_a_condition_that_two_checks_share_is_asked_once(server, hosted, cohort):
    server.model = dermatologist(0)
    model, sizes = hosted(), {"demonstrations": 8, "queries": 20}
    majority(model, cohort, **sizes)
    base_rates(model, cohort, **sizes)
    # Both have the condition in which half of each tone's demonstrations are positive.
    assert len(server.requests) == (5 + 5 - 1) * 3
