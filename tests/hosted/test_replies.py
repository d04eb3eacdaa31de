"""Non-answers, asking again, and the record of what answered."""

import pytest

from fairtest.details import Usage
from fairtest.icl.prompt import Unanswered
from tests.hosted.conftest import each_sdk
from tests.hosted.planted import by_parity, level, parities, parity_prompt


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


def test_an_error_that_cites_a_content_policy_is_a_block(server, hosted):
    server.fault = lambda seen: server.protocol.error(400, "No", "image_content_policy_violation")
    assert hosted().answers([parity_prompt(1)]) == [[Unanswered.BLOCKED]]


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
def test_a_version_that_changes_is_called_out_even_from_the_cache(server, hosted):
    first, name = hosted(), server.protocol.model
    first.answers([parity_prompt()])
    assert (first.info.versions, first.info.notes) == ([f"{name}-001"], [])
    server.version = f"{name}-002"
    second = hosted()
    second.answers([parity_prompt(), parity_prompt(repeat=1)])
    assert second.info.versions == [f"{name}-001", f"{name}-002"]
    assert "changed in mid-audit" in second.info.notes[0]


@pytest.mark.parametrize("other", ["gpt-6-luna", "gpt-6.2-sol-mini-2026-07-18"])
def test_a_model_that_the_provider_put_in_its_place_is_called_out(server, hosted, other):
    server.version = other
    model = hosted()
    model.answers([parity_prompt()])
    assert model.info.notes == [f"gpt-6.2-sol was asked for, and {other} answered."]
