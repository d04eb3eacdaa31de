"""Whatever a server sends, the outcome is answers or one clear error."""

import json
from copy import deepcopy
from itertools import count

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from fairtest.core.errors import ModelError
from fairtest.models.hosted import retry
from fairtest.models.hosted.failures import from_status
from fairtest.models.prompts.prompt import Unanswered
from tests.models.hosted.conftest import each_sdk
from tests.models.hosted.planted import parity_prompt

AWKWARD = [None, "", "\ud800", "\0", "x" * 5000, -1, 0.5, 2**63, 10**400, float("nan"), [], {}]
values = st.recursive(
    st.sampled_from(AWKWARD) | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["error", "message", "text", "type"]), inner, max_size=2)
    ),
    max_leaves=3,
)
DATE_PIECES = ["Fri,", "25", "Dec", "2026", "0", "9" * 30, "20:00:00", "1:" + "9" * 30, "GMT"]
DATE_PIECES += ["+0100", "-0000", "+" + "9" * 30, "1.5", "-1", "1e9", "nan", "\u0663", ":", ","]
waits = st.text() | st.lists(st.sampled_from(DATE_PIECES), max_size=7).map(" ".join)
repeats = count()
sharing_a_server = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def places(node):
    """Each (container, key) in a JSON value."""
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from places(node[key])


def ask(server, hosted, status, body):
    server.fault = lambda seen: (status, body)
    model = hosted(shared={"retries": 0, "reasks": 0, "budget": 1e30})
    try:
        ((answer,),) = model.answers([parity_prompt(1, 0, next(repeats), str)])
    except ModelError as error:
        shown = str(error)
    else:
        assert answer in (0, 1, *Unanswered)
        shown = model.info.model_dump_json()
    assert len(shown.encode()) < 2000


@each_sdk
@sharing_a_server
@given(data=st.data(), value=st.sampled_from(AWKWARD) | values, status=st.sampled_from([200, 400]))
def test_a_body_with_any_part_replaced(server, hosted, data, value, status):
    reply = server.protocol.reply("1: B", "finished", server.version)
    whole = [deepcopy(reply if status == 200 else server.protocol.error(status, "No")[1])]
    found = list(places(whole))
    container, key = found[data.draw(st.integers(0, len(found) - 1))]
    container[key] = value
    ask(server, hosted, status, json.dumps(whole[0]).encode())


@pytest.mark.parametrize(
    ("usual", "odd"), [("1000", str(2**63)), ("001", r"\ud800"), ("001", "x" * 5000)], ids=count()
)
def test_a_count_or_version_that_cannot_be_stored(server, hosted, usual, odd):
    body = json.dumps(server.protocol.reply("1: B", "finished", server.version))
    ask(server, hosted, 200, body.replace(usual, odd).encode())


@each_sdk
@settings(sharing_a_server, max_examples=settings().max_examples // 3)
@given(status=st.sampled_from([200, 302, 400, 404, 429, 500]), body=st.binary())
@example(status=400, body=b"[" * 900 + b"]" * 900)
@example(status=400, body=b"[" * 5000)
def test_any_bytes(server, hosted, status, body):
    ask(server, hosted, status, body)


@given(st.integers(400, 599), values, waits)
@example(429, None, f"25 Dec {'9' * 30} 20:00:00 GMT")
@example(429, None, "9" * 5000)
def test_any_retry_after_header_gives_a_bounded_wait(status, body, header):
    wait = from_status(status, body, {"retry-after": header}).retry_after
    assert 0 < retry.delay(1, wait) <= retry.LONGEST_RETRY_AFTER
