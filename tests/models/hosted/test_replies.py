"""Non-answers, asking again, and the record of what answered."""

import json

import pytest

from fairtest.core.errors import ModelError
from fairtest.core.model_info import Usage
from fairtest.models.base import Run
from fairtest.models.prompts.prompt import Prompt, Unanswered
from tests.models.hosted.conftest import each_sdk
from tests.models.hosted.planted import by_parity, level, lines, parities, parity_prompt


@each_sdk
@pytest.mark.parametrize(
    ("said", "reason"),
    [
        (("", "refused"), Unanswered.REFUSED),
        ("I can't help with that", Unanswered.REFUSED),
        (("", "blocked"), Unanswered.BLOCKED),
        (("", "truncated"), Unanswered.TRUNCATED),
        ("", Unanswered.EMPTY),
        ("A or B", Unanswered.UNPARSEABLE),
    ],
)
def test_non_answers_are_told_apart_and_replayed(server, hosted, said, reason):
    server.model = lambda seen: said
    for _ in ("sent", "from the cache"):
        assert hosted().answers([parity_prompt(1)]) == [[reason]]
        assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("server", "message", "code"),
    [
        ("openai", "No", "image_content_policy_violation"),
        ("openai", "No", "cyber_policy"),
        ("azure", "No", "content_filter"),
        ("anthropic", "Output blocked by content filtering policy", None),
        ("bedrock", "Output blocked by content filtering policy", None),
    ],
    indirect=["server"],
)
def test_an_error_that_cites_a_content_policy_is_a_block(server, hosted, message, code):
    server.fault = lambda seen: server.protocol.error(400, message, code)
    assert hosted().answers([parity_prompt(1)]) == [[Unanswered.BLOCKED]]


@pytest.mark.parametrize(
    ("server", "usual", "other"),
    [
        ("anthropic", "end_turn", "schema_enforcement_failed"),
        ("anthropic", "end_turn", "pause_turn"),
        ("gemini", "STOP", "MALFORMED_RESPONSE"),
        ("gemini", "STOP", "OTHER"),
        ("openai", "stop", "tool_calls"),
    ],
    indirect=["server"],
)
def test_a_reply_that_ends_for_another_reason_is_no_answer(server, hosted, usual, other):
    body = json.dumps(server.protocol.reply("1: B", "finished", server.version))
    server.fault = lambda seen: (200, body.replace(f'"{usual}"', f'"{other}"').encode())
    assert hosted().answers([parity_prompt(1)]) == [[Unanswered.UNPARSEABLE]]


def long_note(number):
    return f"{number} " + "word " * 600


@pytest.mark.parametrize(
    ("context", "prompts"),
    [
        (4096, [parity_prompt(20, shots=60)]),
        (2047, [parity_prompt(20, shots=60)]),
        (3000, [parity_prompt(2, shots=40), parity_prompt(2, shots=80)]),
        (2500, [parity_prompt(2, shots=8, item=long_note)]),
    ],
    ids=["a power of two", "one under it", "the same for two lengths", "fewer than the words"],
)
def test_a_prompt_that_the_server_cut_has_no_answers(server, hosted, context, prompts):
    server.model = lambda seen: lines([1] * len(seen.queries))
    server.prompt_tokens = lambda seen: context
    keys = {"model": "openai:llava", "version": "1"}
    for run in (Run(), Run(offline=True)):
        model = hosted(run, **keys)
        assert {each for row in model.answers(prompts) for each in row} == {Unanswered.CUT}
        assert f"that it read: {context:,}." in " ".join(model.info.notes)
        assert len(server.requests) == len(prompts)

    server.prompt_tokens = lambda seen: 10_000 + 67 * len(seen.demonstrations)
    assert {each for row in hosted(**keys).answers(prompts) for each in row} == {1}


def test_a_cut_that_shows_only_in_a_later_check_stops_the_audit(server, hosted):
    server.prompt_tokens = lambda seen: 3000
    model = hosted(model="openai:llava")
    model.answers([parity_prompt(2, shots=40)])
    with pytest.raises(ModelError, match=r"Earlier answers .* do not count.* it read: 3,000"):
        model.answers([parity_prompt(2, shots=80)])


@pytest.mark.parametrize("an_image", [16, 64, 256, 576])
def test_cheap_images_are_not_taken_for_a_cut(server, hosted, an_image):
    server.prompt_tokens = lambda seen: 31 + (an_image + 24) * len(seen.parts[1::2])
    prompts = [parity_prompt(10, shots) for shots in (0, 20, 40, 80)]
    assert hosted(model="openai:llava").answers(prompts) == [parities(10)] * 4


def test_only_the_unanswered_are_asked_again(server, hosted):
    server.model = lambda seen: (
        "5: A\n1: A\n2: B\n2: A\n6: B" if len(seen.queries) == 6 else by_parity(seen)
    )
    assert hosted().answers([parity_prompt(6)]) == [parities(6)]
    assert [level(query) for query in server.requests[1].queries] == [1, 2, 3]
    assert len(server.requests) == 2


@pytest.mark.parametrize("reasks", [0, 3])
def test_asking_again_is_bounded(server, hosted, reasks):
    server.model = lambda seen: "1: A\n2: unclear" if len(seen.queries) == 2 else "unclear"
    answers = hosted(shared={"reasks": reasks}).answers([parity_prompt(2)])
    assert answers == [[0, Unanswered.UNPARSEABLE]]
    assert len(server.requests) == 1 + reasks


def test_a_truncated_reply_keeps_its_whole_lines(server, hosted):
    server.model = lambda seen: ("1: A\n2: B\n3: B", "truncated")
    answers = hosted(shared={"reasks": 0}).answers([parity_prompt(4)])
    assert answers == [[0, 1, Unanswered.TRUNCATED, Unanswered.TRUNCATED]]


def test_one_blocked_image_does_not_take_its_batch_along(server, hosted):
    server.model = lambda seen: (
        ("", "blocked") if 5 in map(level, seen.queries) else by_parity(seen)
    )
    expected = parities(16)
    expected[5] = Unanswered.BLOCKED
    assert hosted().answers([parity_prompt(16)]) == [expected]
    assert len(server.requests) == 1 + 4 + 4


@each_sdk
def test_usage_counts_cached_and_thinking_tokens(server, hosted, events):
    hosted(batch=3, price={"input": 2, "output": 10}).answers([parity_prompt()])
    hosted(batch=3).answers([parity_prompt()])
    assert events == [
        Usage(model="candidate", requests=2, input_tokens=2000, output_tokens=200, cost=0.006),
        Usage(model="candidate", cached_requests=2),
    ]


@each_sdk
def test_a_version_that_changes_stops_the_run_even_from_the_cache(server, hosted):
    first, name = hosted(), server.protocol.model
    first.answers([parity_prompt()])
    assert (first.info.versions, first.info.notes) == ([f"{name}-001"], [])
    server.version = f"{name}-002"
    with pytest.raises(ModelError, match=f"changed in mid-audit.*{name}-001 and {name}-002"):
        hosted().answers([parity_prompt(), parity_prompt(repeat=1)])


@pytest.mark.parametrize("other", ["gpt-6-luna", "gpt-6.2-sol-mini-2026-07-18"])
def test_a_model_that_the_provider_put_in_its_place_is_called_out(server, hosted, other):
    server.version = other
    model = hosted()
    model.answers([parity_prompt()])
    assert model.info.notes == [f"Another model answered than the one that was asked for: {other}."]


@pytest.mark.parametrize("filler", ["word ", "\u80f8\u6c34", "pneumomediastinum "])
def test_a_prompt_cut_to_half_the_context_has_no_answer(server, hosted, filler):
    """As Ollama does it: a shorter prompt is read whole, and so counts more."""
    texts = [filler * (size // len(filler.encode())) for size in (12_000, 20_000)]
    server.model = lambda seen: "Yes"
    server.prompt_tokens = lambda seen: 2050 if len(seen.queries[0]) == len(texts[1]) else 3000
    prompt = Prompt("Odd?", ("No", "Yes"), (), tuple(texts))
    assert hosted(model="openai:llama", batch=1).answers([prompt]) == [[1, Unanswered.CUT]]


def test_a_count_far_under_what_the_text_must_take_is_a_cut(server, hosted):
    server.model, server.prompt_tokens = lambda seen: "Yes", lambda seen: 2502
    prompt = Prompt("Odd?", ("No", "Yes"), (), ("12.5,mg/dL;" * 1000,))
    assert hosted(model="openai:llama").answers([prompt]) == [[Unanswered.CUT]]
