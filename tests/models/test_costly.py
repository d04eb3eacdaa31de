"""A costly python: model is called as a hosted one is."""

import sys
from itertools import count
from threading import Barrier
from types import ModuleType, SimpleNamespace

import pandas as pd
import pytest

import fairtest
from fairtest import ModelError, Prompt
from fairtest.config import make_config
from fairtest.core import progress
from fairtest.models.base import Run
from fairtest.models.families import named_model
from fairtest.models.hosted import retry
from fairtest.models.hosted.reply_cache import finish_run

PROMPT = Prompt("Odd?", ("No", "Yes"), (), tuple(map(str, range(80))))
PARITIES = [number % 2 for number in range(80)]


@pytest.fixture
def endpoint(monkeypatch, empty_cache):
    """`ask` is a new run of a client of `call`, two queries at a time."""
    monkeypatch.setattr(retry, "FIRST_DELAY", 0.001)
    endpoint = SimpleNamespace(calls=0, call=lambda queries: [int(each) % 2 for each in queries])

    def call(queries):
        answers = endpoint.call(queries)
        endpoint.calls += 1
        return answers

    def model(run, **hosted):
        models = {"m": {"model": "python:client:build", "batch": 2}}
        return named_model("m", make_config({"models": models, "hosted": hosted}), run)

    module = ModuleType("client")
    module.build = lambda: SimpleNamespace(
        costly=True, answer=lambda prompt: call(prompt.queries), score=lambda texts, _: call(texts)
    )
    monkeypatch.setitem(sys.modules, "client", module)
    endpoint.model = model
    endpoint.ask = lambda run=None, **hosted: model(run or Run(ends_itself=True), **hosted).answers(
        [PROMPT]
    )[0]
    return endpoint


def test_calls_run_side_by_side(endpoint):
    together, call = Barrier(4, timeout=30), endpoint.call
    endpoint.call = lambda queries: [together.wait(), call(queries)][1]
    assert endpoint.ask(concurrency=4, retries=0) == PARITIES


def test_failed_calls_are_retried(endpoint):
    seen, call = set(), endpoint.call

    def flaky(queries):
        if tuple(queries) not in seen:
            seen.add(tuple(queries))
            raise ConnectionError
        return call(queries)

    endpoint.call = flaky
    assert endpoint.ask(retries=1) == PARITIES
    table = pd.DataFrame({"note": [f"1{each}" for each in PROMPT.queries], "odd": PARITIES})
    rows = fairtest.load_dataset(table, labels=["odd"], text="note")
    model = endpoint.model(Run(ends_itself=True), retries=1)
    assert list(model.scores(rows, "odd").values) == PARITIES


@pytest.fixture
def interrupted(endpoint):
    """A run that has stopped after 36 of its 40 calls."""
    call = endpoint.call
    endpoint.call = lambda queries: call(queries) if endpoint.calls < 36 else 1 / 0
    with pytest.raises(ModelError, match="ZeroDivisionError"):
        endpoint.ask(concurrency=1, retries=1)
    endpoint.call, endpoint.calls = call, 0


def test_a_run_resumes_until_one_finishes(endpoint, interrupted, empty_cache):
    run = Run(ends_itself=True)
    assert (endpoint.ask(run, concurrency=1), endpoint.calls) == (PARITIES, 4 + 9)
    finish_run(empty_cache, run.id)
    assert (endpoint.ask(concurrency=1), endpoint.calls) == (PARITIES, 4 + 9 + 40)


def test_an_offline_run_makes_no_call(endpoint, interrupted):
    offline = Run(offline=True, ends_itself=True)
    with pytest.raises(ModelError, match="offline calls none"):
        endpoint.ask(offline)
    assert endpoint.calls == 0
    endpoint.ask()
    endpoint.calls = 0
    assert (endpoint.ask(offline), endpoint.calls) == (PARITIES, 0)


def test_another_model_behind_the_endpoint_is_asked_afresh(endpoint, interrupted):
    endpoint.call = lambda queries: [1] * len(queries)
    assert endpoint.ask() == [1] * 80


def test_a_long_run_writes_a_line_now_and_then(monkeypatch, capsys):
    clock = SimpleNamespace(monotonic=count(step=20).__next__)
    monkeypatch.setattr(progress, "time", clock)
    monkeypatch.setattr(progress, "terminal", None)
    monkeypatch.setattr(progress, "_LINES", progress._Lines())
    with progress.progress("Asking m", 10) as advance:
        for _ in range(4):
            advance(1)
    assert capsys.readouterr().err.split("\n")[1::2] == [
        "fairtest: Asking m: 1 of 10, about 3 min left",
        "fairtest: Asking m: 3 of 10, about 2 min left",
    ]
