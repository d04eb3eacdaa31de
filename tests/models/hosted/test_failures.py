"""Retries, and the failures that stop a run."""

import json
import logging
import re
import signal
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from itertools import count
from threading import Event, main_thread

import pytest

from fairtest.core.errors import InputError, ModelError
from fairtest.models.base import Run
from fairtest.models.hosted import retry
from fairtest.models.hosted.failures import from_status
from fairtest.models.prompts.messages import query_parts
from fairtest.models.prompts.prompt import Unanswered
from tests.models.hosted.conftest import each_provider, each_sdk, on
from tests.models.hosted.planted import faults, level, parities, parity_prompt
from tests.models.hosted.server import CUT, DROP, KEY, TRICKLE


def stopped(model, prompt=None):
    """The message that stops a run: one paragraph, with no SDK's traceback behind it."""
    with pytest.raises(ModelError) as raised:
        model.answers([prompt or parity_prompt(40)])
    assert raised.value.__suppress_context__ or raised.value.__context__ is None
    assert "\n" not in str(raised.value)
    assert KEY not in str(raised.value)
    return str(raised.value)


@each_provider
def test_every_passing_fault_is_retried_by_one_policy(server, hosted):
    remaining = faults(server.protocol)
    tries = len(remaining) + 1
    server.fault = lambda seen: remaining.pop() if remaining else None
    model = hosted(shared={"retries": tries - 1})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(retry, "LONGEST_DELAY", 0.001)
        assert model.answers([parity_prompt()]) == [parities()]
    assert len(server.requests) == tries
    assert len({seen.digest for seen in server.requests}) == 1


@each_sdk
def test_the_sdks_own_retries_are_off(server, hosted):
    server.fault = lambda seen: server.protocol.error(server.protocol.overloaded, "Busy")
    assert hosted(shared={"retries": 1}).answers([parity_prompt(1)]) == [[Unanswered.FAILED]]
    assert len(server.requests) == 2


@each_sdk
def test_a_request_that_hangs_is_given_up_after_three_timeouts(server, hosted):
    release = Event()
    server.fault = lambda seen: release.wait(30) and DROP
    assert hosted(shared={"timeout": 0.3}).answers([parity_prompt(1)]) == [[Unanswered.FAILED]]
    release.set()
    assert len(server.requests) == 3


@each_sdk
def test_retry_after_is_honoured(server, hosted):
    times = []
    limited = (*server.protocol.error(429, "Slow down"), {"retry-after": "0.3"})
    server.fault = lambda seen: times.append(time.monotonic()) or (len(times) == 1 and limited)
    hosted().answers([parity_prompt()])
    assert times[1] - times[0] >= 0.3


def test_the_wait_is_read_in_each_form():
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=100), usegmt=True)
    assert from_status(429, {}, {"retry-after": date}).retry_after == pytest.approx(100, abs=10)
    assert from_status(429, {"details": [{"retryDelay": "7s"}]}, {}).retry_after == 7
    assert from_status(429, {}, {"retry-after": "soon"}).retry_after is None


def test_delays_double_up_to_a_cap(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_DELAY", 0.5)
    for failures, most in [(1, 0.5), (2, 1), (5, 8), (100, 30)]:
        assert most / 2 <= retry.delay(failures, None) <= most
    assert retry.delay(1, 3600) == 60


def test_a_rate_limit_that_lets_others_through_loses_no_answer(server, hosted):
    def starve_the_first(seen):
        if level(seen.queries[0]) == 0 and (answered := len(server.answered)) < 11:
            while len(server.answered) < min(answered + 2, 11):
                time.sleep(0.005)
            return server.protocol.error(429, "Slow down")
        return None

    server.fault, server.latency = starve_the_first, 0.03
    model = hosted(batch=1, shared={"retries": 1, "concurrency": 2})
    assert model.answers([parity_prompt(12)]) == [parities(12)]


def test_a_failed_request_is_no_answer_and_is_not_cached(server, hosted):
    server.fault = lambda seen: DROP if level(seen.queries[0]) == 0 else None
    assert hosted(batch=2).answers([parity_prompt(4)]) == [[Unanswered.FAILED] * 2 + [0, 1]]
    server.fault = lambda seen: None
    server.requests.clear()
    assert hosted(batch=2).answers([parity_prompt(4)]) == [parities(4)]
    assert len(server.requests) == 1


def test_one_answer_and_nine_failed_requests_show_the_answer_rate(server, hosted, events):
    numbers = count()
    server.fault = lambda seen: next(numbers) and server.protocol.error(500, "Down")
    message = stopped(hosted(batch=1, shared={"concurrency": 1}), parity_prompt(10))
    assert 'HTTP 500 ("Down"). 1 of 10 requests were answered (10%)' in message
    assert [usage.requests for usage in events] == [1]


@each_sdk
def test_a_service_that_is_down_stops_the_run_early(server, hosted):
    server.fault = lambda seen: DROP
    message = stopped(hosted(batch=1, shared={"retries": 2}), parity_prompt(200))
    assert "a refused or dropped connection" in message
    assert len(server.requests) <= (8 + 2) * 3


@each_provider
def test_a_bad_key_stops_at_once_and_is_not_echoed(server, hosted):
    server.key = "another"
    message = stopped(hosted(batch=1))
    assert "did not accept the credentials" in message
    assert server.protocol.key_variable in message
    assert len(server.requests) <= 8


@each_sdk
def test_a_missing_key_names_its_variable(server, hosted, monkeypatch):
    monkeypatch.delenv(server.protocol.key_variable)
    assert server.protocol.key_variable in stopped(hosted())
    assert not server.requests


@on("vertex")
def test_vertex_without_credentials_says_what_to_set(server, hosted, monkeypatch):
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "some-project")
    monkeypatch.setenv("GOOGLE_CLOUD_LOCATION", "us-central1")
    server.key = "another"
    assert "GOOGLE_APPLICATION_CREDENTIALS" in stopped(hosted())


@each_provider
def test_an_exhausted_quota_is_not_retried(server, hosted):
    server.fault = lambda seen: server.protocol.quota()
    assert "quota or credit is used up" in stopped(hosted(batch=1))
    assert len(server.requests) <= 8


@pytest.mark.parametrize(
    ("server", "name"),
    [
        ("openai", "gpt-4o-2024-05-13"),
        ("anthropic", "claude-3-5-sonnet-20241022"),
        ("gemini", "gemini-1.5-pro"),
        ("vertex", "vertex:gemini-1.5-pro"),
    ],
    indirect=["server"],
)
def test_a_retired_model_lists_what_is_offered_and_takes_none(server, hosted, name):
    server.fault = lambda seen: server.protocol.error(404, "Not found")
    message, name = stopped(hosted(model=name)), name.removeprefix("vertex:")
    assert f"{name} is unknown or retired" in message
    assert message.endswith("The provider offers: listed-one, listed-two.")
    (seen,) = server.requests
    assert name in seen.path or seen.body["model"] == name


@on("gemini")
def test_an_option_that_only_vertex_takes_is_not_retried(server, hosted):
    assert "audio_timestamp" in stopped(hosted(options={"audio_timestamp": True}))
    assert not server.requests


def test_a_servers_message_is_quoted_without_secrets_or_data(server, hosted):
    url = server.url.replace("//", "//someone:hunter2-secret@")
    echo = f"Too long\nfor {KEY}, sk-ab***yz, hunter2-secret at {url}: "
    echo += json.dumps(query_parts(parity_prompt(), "Jane Roe, 54"))
    server.key, server.fault = None, lambda seen: server.protocol.error(400, echo)
    model = hosted(base_url=url)
    shown = stopped(model) + model.info.model_dump_json()
    assert "Too long for" in shown
    assert not [secret for secret in ("sk-ab", "hunter2", "someone", "Jane") if secret in shown]


@pytest.mark.parametrize("template", [False, True])
@pytest.mark.parametrize("status", [400, 500])
@pytest.mark.parametrize(
    "echo", ["Roe, MRN 4471123, has", "ROE", "4471", json.dumps("Zoë\nRoe"), "张伟", "%20Roe%20"]
)
def test_a_note_that_the_server_quotes_is_not_shown(
    server, hosted, tmp_path, echo, status, template
):
    (tmp_path / "prompt.j2").write_text("Note: {{ input }}")
    keys = {"template": tmp_path / "prompt.j2"} if template else {"batch": 1}
    server.fault = lambda seen: server.protocol.error(status, f"Bad input near '{echo}'")
    prompt = parity_prompt(shots=0, item=lambda at: f"张伟, Zoë\nRoe, MRN 4471123, has fever {at}")
    message = stopped(hosted(shared={"retries": 0, "concurrency": 1}, **keys), prompt)
    assert "Bad input near" in message
    assert not re.search("roe|4471|zo|张", message, re.IGNORECASE)


def test_a_base_url_with_a_query_is_refused(server, hosted):
    with pytest.raises(InputError, match="has a query"):
        hosted(base_url=f"{server.url}?deployment=old")


def test_connections_cut_in_mid_reply_count_against_the_budget(server, hosted):
    server.fault = lambda seen: CUT
    model = hosted(shared={"budget": 1}, max_tokens=40, price={"input": 1000, "output": 1000})
    assert "budget" in stopped(model)
    assert 0 < len(server.requests) < 8


def test_a_reply_in_parts_is_read(server, hosted):
    server.model = lambda seen: ([{"type": "text", "text": "1: B"}], "finished")
    assert hosted().answers([parity_prompt(queries=1)]) == [[1]]


def test_setting_reasks_asks_again_after_a_run_with_no_answer(server, hosted):
    mended, server.model = server.model, lambda seen: ""
    assert hosted().answers([parity_prompt(queries=1)]) == [[Unanswered.EMPTY]]
    server.model = mended
    assert hosted(shared={"reasks": 3}).answers([parity_prompt(queries=1)]) == [[0]]


@each_sdk
def test_the_timeout_is_a_deadline_for_a_reply_that_trickles(server, hosted):
    server.fault = lambda seen: TRICKLE
    model = hosted(shared={"timeout": 0.3, "retries": 0})
    assert model.answers([parity_prompt(1)]) == [[Unanswered.FAILED]]


@pytest.fixture
def ctrl_c_interrupts():
    """A job that a shell starts in the background ignores SIGINT, and so would this test."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c_interrupts")
@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_says_what_it_waits_for_and_a_second_gives_it_up(server, hosted, capsys, presses):
    def press(seen):
        for _ in range(presses):
            time.sleep(0.2)
            signal.pthread_kill(main_thread().ident, signal.SIGINT)
        time.sleep(0.1)
        return TRICKLE if presses == 2 else None

    server.fault = press
    with pytest.raises(KeyboardInterrupt):
        hosted(batch=1, shared={"concurrency": 1}).answers([parity_prompt(3)])
    assert "Waiting up to 300 s for the requests under way (1)" in capsys.readouterr().err
    server.fault = lambda seen: None
    assert hosted(batch=1).answers([parity_prompt(3)]) == [parities(3)]
    assert len(server.requests) == 3 + (presses - 1)


@pytest.mark.parametrize("status", [413, 429])
def test_a_request_that_is_too_large_is_halved_and_replays(server, hosted, status):
    too_large = server.protocol.error(status, "Request too large for gpt on tokens per min (TPM)")
    server.fault = lambda seen: too_large if len(seen.queries) > 2 else None
    for run in (Run(), Run(offline=True)):
        assert hosted(run, {"reasks": 0}).answers([parity_prompt(8)]) == [parities(8)]
        assert sorted(len(seen.queries) for seen in server.requests) == [2, 2, 2, 2, 4, 4, 8]

    server.fault = lambda seen: too_large
    assert "lower its batch" in stopped(hosted(), parity_prompt(2, repeat=1))


@on("gemini")
def test_a_spending_cap_is_not_retried(server, hosted):
    server.fault = lambda seen: server.protocol.error(429, "Exceeded its monthly spending cap.")
    assert "used up" in stopped(hosted())
    assert len(server.requests) == 1


@on("gemini")
def test_a_disabled_account_stops_the_run_and_is_not_the_models_answer(server, hosted):
    server.fault = lambda seen: (200, {"candidates": [{"finishReason": "PUP_LIMITED_DISABLED"}]})
    assert "limited or disabled" in stopped(hosted(version="1"), parity_prompt())
    server.fault = lambda seen: None
    assert hosted(version="1").answers([parity_prompt()]) == [parities()]
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("server", "said"),
    [
        ("openai", "context_length_exceeded"),
        ("openai", "This model's maximum context length is 4096 tokens."),
        ("openai", "the request exceeds the available context size, try increasing it"),
        ("anthropic", "prompt is too long: 210000 tokens > 200000 maximum"),
        ("bedrock", "Input is too long for requested model."),
        ("gemini", "The input token count (1200000) exceeds the maximum number of tokens allowed"),
    ],
    indirect=["server"],
)
def test_a_request_that_is_too_long_is_halved(server, hosted, said):
    server.fault = lambda seen: len(seen.queries) > 2 and server.protocol.error(400, said)
    assert hosted().answers([parity_prompt(8)]) == [parities(8)]
    assert [len(seen.queries) for seen in server.answered] == [2] * 4


@each_provider
def test_nothing_of_a_request_is_logged(server, hosted, caplog):
    caplog.set_level(logging.DEBUG)
    for sdk in ("openai", "anthropic", "google_genai"):
        caplog.set_level(logging.DEBUG, sdk)
    hosted().answers([parity_prompt(1, item=lambda number: f"77000{number}")])
    logging.getLogger("mine").debug("afterwards")
    assert "77000" not in caplog.text
    assert "afterwards" in caplog.text
