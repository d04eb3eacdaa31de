"""A resumed run checks that it still has the model of the run that it resumes."""

from operator import eq

import numpy as np
import pytest

from fairtest.core.errors import ModelError
from fairtest.models.base import Run
from fairtest.models.hosted.spot_check import has_changed
from tests.models.hosted.planted import by_parity, level, lines, parities, parity_prompt


@pytest.fixture
def ask(server, hosted):
    """Asks 40 requests of 5 cases in a new run, after a run whose quota ended at 36."""

    def ask():
        model = hosted(Run(ends_itself=True), {"concurrency": 1}, batch=5)
        return model.answers([parity_prompt(200, item=str)])[0]

    quota = server.protocol.error(429, "insufficient_quota")
    server.fault = lambda seen: len(server.answered) >= 36 and quota
    with pytest.raises(ModelError, match="quota"):
        ask()
    server.fault = lambda seen: None
    server.answered.clear()
    return ask


def test_the_same_model_pays_for_the_rest_and_a_sample(server, ask):
    assert ask() == parities(200)
    assert len(server.answered) == 4 + 9


def test_other_weights_stop_the_run_and_are_then_asked_afresh(server, ask):
    server.model = lambda seen: lines(level(each) % 10 in (1, 3, 5, 7) for each in seen.queries)
    with pytest.raises(ModelError, match="no longer answers as it did"):
        ask()
    assert ask() == [number % 10 in (1, 3, 5, 7) for number in range(200)]


def test_another_version_stops_the_run_though_it_answers_alike(server, ask):
    server.model, server.version = by_parity, "gpt-6.2-sol-002"
    with pytest.raises(ModelError, match="changed in mid-audit"):
        ask()
    assert ask() == parities(200)


@pytest.mark.parametrize(
    ("noise", "change", "least", "most"),
    [(0, 0, 0, 0), (0, 0.02, 0.95, 1), (0.01, 0, 0, 0.1), (0.02, 0.1, 0.95, 1), (0.1, 0, 0.99, 1)],
)
def test_noise_is_told_from_a_change(noise, change, least, most):
    rng = np.random.default_rng(0)

    def is_stopped():
        changed = rng.random(200) < change
        return has_changed(rng.random(200) < noise, lambda: changed ^ (rng.random(200) < noise), eq)

    assert least <= np.mean([is_stopped() for _ in range(300)]) <= most
