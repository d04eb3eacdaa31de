"""Prices and the budget. The servers report 1,000 input and 100 output tokens a request."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from fairtest.core.errors import ModelError, PlannedError
from fairtest.models.base import Run
from fairtest.models.hosted.budget import Budget, OverBudgetError
from tests.models.hosted.planted import parities, parity_prompt

A_DOLLAR_A_REQUEST = {"price": {"input": 0, "output": 10_000}, "max_tokens": 100, "batch": 1}


def test_a_listed_price_gives_cached_tokens_their_discount(hosted, events):
    hosted(model="gpt-4o").answers([parity_prompt()])
    assert events[0].cost == pytest.approx((600 * 2.5 + 400 * 1.25 + 100 * 10) / 1e6)


def test_a_check_that_cannot_be_afforded_is_not_started(server, hosted):
    with pytest.raises(ModelError, match=r"budget of \$2\.00: \$0\.00 is spent.*Raise budget"):
        hosted(shared={"budget": 2}, **A_DOLLAR_A_REQUEST).answers([parity_prompt(100)])
    assert not server.requests


def test_replies_that_cost_more_than_planned_stop_within_the_budget(server, hosted, events):
    with pytest.raises(ModelError, match=r"\$5\.00 is spent"):
        hosted(shared={"budget": 5.5}, **A_DOLLAR_A_REQUEST).answers([parity_prompt(8)])
    assert (len(server.requests), events[0].cost) == (5, 5)

    next_run = hosted(shared={"budget": 5.5}, **A_DOLLAR_A_REQUEST)
    assert next_run.answers([parity_prompt(8)]) == [parities(8)]
    assert len(server.requests) == 8


def test_the_workers_and_models_of_a_run_share_the_budget(server, hosted):
    run, server.latency = Run(), 0.05
    names = ["gpt-6-luna", "gpt-4o"]
    models = [hosted(run, {"budget": 6}, model=name, **A_DOLLAR_A_REQUEST) for name in names]
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(model.answers, [parity_prompt(5)]) for model in models]
    assert any(isinstance(call.exception(), ModelError) for call in calls)
    assert len(server.requests) == 6


def test_money_that_is_only_set_aside_slows_a_run_and_does_not_stop_it(server, hosted):
    model = hosted(shared={"budget": 14}, **A_DOLLAR_A_REQUEST | {"max_tokens": 1000})
    assert model.answers([parity_prompt(4)]) == [parities(4)]
    assert server.most_under_way == 1


def test_a_killed_workers_reservation_is_not_waited_for_forever(empty_cache):
    (empty_cache / "hosted").mkdir()
    budget = Budget(empty_cache, "run", dollars=1, timeout=0.05)
    assert budget.spent() == 0
    budget.reserve(0.8, Event())
    with pytest.raises(OverBudgetError):
        budget.reserve(0.8, Event())


def test_an_unknown_price_is_said_to_be_unknown_and_still_held_to_the_budget(hosted, events):
    with pytest.raises(PlannedError):
        hosted(Run(plan=True), model="gpt-99").answers([parity_prompt()])
    assert (events[0].requests, events[0].cost) == (1, None)
    with pytest.raises(ModelError, match="price of gpt-99 is unknown, so the budget counts it at"):
        hosted(model="gpt-99", shared={"budget": 0.001}).answers([parity_prompt()])


@pytest.mark.parametrize(
    ("server", "unknown", "dear"),
    [("openai", "gpt-99", "gpt-6-astra"), ("anthropic", "claude-new-99", "claude-fable-5-1")],
    indirect=["server"],
)
def test_an_unknown_price_counts_for_no_less_than_a_dear_one(server, hosted, events, unknown, dear):
    with pytest.raises(PlannedError):
        hosted(Run(plan=True), model=dear).answers([parity_prompt()])
    with pytest.raises(ModelError, match="budget"):
        hosted(model=unknown, shared={"budget": 0.99 * events[0].cost}).answers([parity_prompt()])
    assert not server.requests


def test_the_budget_holds_over_the_rounds_of_a_check(server, hosted):
    model = hosted(shared={"budget": 5}, **A_DOLLAR_A_REQUEST)
    for repeat in range(2):
        model.answers([parity_prompt(2, repeat=repeat)])
    with pytest.raises(ModelError, match="budget"):
        model.answers([parity_prompt(2, repeat=2)])
    assert len(server.requests) == 5


def test_a_plan_gives_the_least_and_the_most_and_counts_nothing_twice(server, hosted, events):
    rounds = [parity_prompt(2, repeat=repeat) for repeat in range(4)]
    hosted(**A_DOLLAR_A_REQUEST).answers(rounds[3:])
    events.clear()
    planner = hosted(Run(plan=True), **A_DOLLAR_A_REQUEST)
    for first in (0, 1):
        planner.may_ask(iter(rounds[first + 1 :]))
        with pytest.raises(PlannedError):
            planner.answers([rounds[first]])
    least, most, least_cost, most_cost = (
        sum(getattr(usage, name) for usage in events)
        for name in ("requests", "most_requests", "cost", "most_cost")
    )
    assert (least, most, len(server.requests)) == (4, 6, 2)
    assert most_cost == pytest.approx(1.5 * least_cost)


def test_a_server_of_ones_own_is_not_charged_for(hosted, events):
    model = hosted(model="openai:llava", shared={"budget": 0})
    assert model.answers([parity_prompt()]) == [parities()]
    assert events[0].cost is None
    assert "price of llava is unknown, so the budget does not limit it" in model.info.notes[0]
