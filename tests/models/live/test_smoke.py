"""Opt-in: one small prompt to each model that you name, with your keys and at your cost.

FAIRTEST_LIVE_MODELS="gpt-6-luna claude-haiku-4-5 gemini-3.5-flash-lite" pytest tests/live
"""

import os

import pytest
from PIL import Image

import fairtest
from fairtest.data import Picture
from fairtest.models.prompts.prompt import Demonstration, Prompt

MODELS = os.environ.get("FAIRTEST_LIVE_MODELS", "").split()


def square(colour):
    return Picture(Image.new("RGB", (64, 64), colour))


@pytest.mark.skipif(not MODELS, reason="set FAIRTEST_LIVE_MODELS to call a live service")
@pytest.mark.parametrize("name", MODELS or [None])
def test_a_live_model_tells_red_from_blue(name, empty_cache, events):
    shown = (Demonstration(square("navy"), 0), Demonstration(square("crimson"), 1))
    queries = tuple(map(square, ["red", "blue", "darkred"]))
    model = fairtest.load_model(name)
    assert model.answers([Prompt("Is it red?", ("No", "Yes"), shown, queries)]) == [[1, 0, 1]]
    assert model.info.versions
    assert events[0].input_tokens > 0
