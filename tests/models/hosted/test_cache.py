"""The reply cache, offline runs and plans."""

import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import date
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from threading import Semaphore

import pytest

from fairtest.core.errors import InputError, ModelError, PlannedError
from fairtest.models.base import Run
from fairtest.models.hosted.reply_cache import finish_run
from fairtest.models.prompts.prompt import Prompt, Unanswered
from tests.models.hosted.conftest import each_sdk
from tests.models.hosted.planted import by_parity, lines, parities, parity_prompt, shade
from tests.models.hosted.server import KEY, TRICKLE

OFFLINE, PLAN = Run(offline=True), Run(plan=True)
LONG_AGO = date(2026, 3, 1)


@pytest.fixture
def database(empty_cache):
    return empty_cache / "hosted" / "replies.sqlite3"


def test_what_can_change_a_reply_is_in_the_key(server, hosted):
    prompt = parity_prompt(2)
    prompts = [
        prompt,
        replace(prompt, repeat=1),
        replace(prompt, question="Even?"),
        replace(prompt, choices=("Even", "Odd")),
        replace(prompt, queries=(shade(0), shade(3))),
        replace(prompt, demonstrations=prompt.demonstrations[::-1]),
    ]
    hosted().answers(prompts)
    changes = [
        {"model": "gpt-6-luna"},
        {"base_url": f"{server.url}/other"},
        {"system": "Be brief."},
        {"options": {"temperature": 1}},
        {"version": "2"},
        {"max_tokens": 100},
        {"image_size": 16},
    ]
    for keys in changes:
        hosted(**keys).answers([prompt])
    assert len(server.requests) == len(prompts) + len(changes)


def test_what_cannot_change_a_reply_is_not(server, hosted, monkeypatch):
    hosted().answers([parity_prompt(), parity_prompt()])
    monkeypatch.setenv("OPENAI_API_KEY", "a-new-key")
    model = hosted(
        base_url=server.url.replace("//", "//user:password@") + "/",
        price={"input": 1, "output": 1},
        options={"prompt_caching": False},
        shared={"timeout": 5, "retries": 0, "concurrency": 1, "budget": 0},
    )
    assert model.answers([parity_prompt()]) == [parities()]
    assert len(server.requests) == 1


def test_the_cache_holds_no_key_prompt_or_image(server, hosted, empty_cache):
    server.model = lambda seen: f"{by_parity(seen)}\n\nThanks, {KEY}."
    hosted().answers([parity_prompt()])
    stored = b"".join(path.read_bytes() for path in empty_cache.rglob("*") if path.is_file())
    assert b"1: A" in stored
    assert not [data for data in (KEY.encode(), b"Odd?", b"PNG", b"iVBOR") if data in stored]


def test_two_workers_do_not_pay_for_the_same_request(server, hosted, events):
    server.latency = 0.1
    models = [hosted(batch=1), hosted(batch=1)]
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda model: model.answers([parity_prompt(12)]), models))
    assert answers == [[parities(12)]] * 2
    assert len(server.requests) == sum(usage.requests for usage in events) == 12


def test_a_stored_version_1_cache_keeps_opening(hosted, database):
    """Fails too if the wording or the keys change, which would make users pay again."""
    database.parent.mkdir()
    shutil.copy(Path(__file__).with_name("replies-v1.sqlite3"), database)
    model = hosted(OFFLINE, base_url="http://127.0.0.1:8000/v1")
    assert model.answers([parity_prompt(), parity_prompt(item=str)]) == [parities()] * 2
    assert model.info.versions == ["gpt-6.2-sol-001"]
    assert model.info.reused_from
    assert database.read_bytes() == Path(__file__).with_name("replies-v1.sqlite3").read_bytes()


def test_a_newer_cache_is_refused_and_left_alone(server, hosted, database):
    hosted().answers([parity_prompt()])
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA user_version = 3")
    before = database.read_bytes()
    with pytest.raises(InputError, match=r"format 3, from a newer fairtest.*Upgrade"):
        hosted().answers([parity_prompt(repeat=1)])
    assert (database.read_bytes(), len(server.requests)) == (before, 1)


def test_a_damaged_cache_is_named(server, hosted, database):
    database.parent.mkdir()
    database.write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match=r"replies\.sqlite3.*move it away"):
        hosted().answers([parity_prompt()])
    assert not server.requests


def test_offline_replays_every_asking_and_stops_at_a_missing_reply(server, hosted, monkeypatch):
    server.model = lambda seen: by_parity(seen).partition("\n")[0]
    online = hosted().answers([parity_prompt()])
    server.requests.clear()
    monkeypatch.delenv("OPENAI_API_KEY")
    assert hosted(OFFLINE).answers([parity_prompt()]) == online
    with pytest.raises(ModelError, match=r"no reply to 1 of .* 2 requests.*Run once without it"):
        hosted(OFFLINE).answers([parity_prompt(), parity_prompt(repeat=1)])
    assert not server.requests


@each_sdk
def test_a_plan_counts_what_is_neither_cached_nor_counted(server, hosted, events):
    hosted(batch=2).answers([parity_prompt()])
    calls = [[parity_prompt(repeat=repeat) for repeat in repeats] for repeats in ([0, 1], [1, 2])]
    planner = hosted(PLAN, batch=2)
    for prompts in calls:
        with pytest.raises(PlannedError):
            planner.answers(prompts)
    assert len(server.requests) == 3
    model = hosted(batch=2)
    for prompts in calls:
        model.answers(prompts)
    counts = [(usage.requests, usage.cached_requests) for usage in events[1:]]
    assert counts == [(3, 3), (3, 0)] * 2
    assert all(usage.cost > 0 and usage.input_tokens > 0 for usage in events)


def audit(hosted, database, *, finishes=True, **keys):
    """One run as the plugin makes it: its answers, and the date of the replies that it reused."""
    run = Run(ends_itself=True)
    model = hosted(run, **keys)
    (answers,) = model.answers([parity_prompt()])
    if finishes:
        finish_run(database.parents[1], run.id)
    return answers, model.info.reused_from


def date_replies(database, day):
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE replies SET received = ?", (f"{day} 12:00:00",))


def test_new_weights_behind_the_same_name_are_asked_afresh(server, hosted, database, events):
    assert audit(hosted, database) == (parities(), None)
    assert hosted(OFFLINE).answers([parity_prompt()]) == [parities()]
    with pytest.raises(PlannedError):
        hosted(PLAN).answers([parity_prompt()])
    assert events[-1].requests == 1

    server.model = lambda seen: lines([1] * 6)
    assert audit(hosted, database) == ([1] * 6, None)
    assert hosted(OFFLINE).answers([parity_prompt()]) == [[1] * 6]


def test_an_unfinished_runs_replies_serve_until_a_run_finishes(server, hosted, database):
    audit(hosted, database, finishes=False)
    date_replies(database, LONG_AGO)
    audit(hosted, database, model="gpt-6-luna")  # another model's run ends nothing of this one's
    server.requests.clear()
    assert audit(hosted, database, finishes=False) == (parities(), LONG_AGO)
    assert audit(hosted, database) == (parities(), LONG_AGO)
    assert len(server.requests) == 2  # each run checks that the model is the same
    assert audit(hosted, database) == (parities(), None)


def test_replies_last_under_a_version_and_for_that_version_alone(server, hosted, database):
    audit(hosted, database, version=7)
    date_replies(database, LONG_AGO)
    server.model = lambda seen: lines([1] * 6)
    for _ in range(2):
        assert audit(hosted, database, version="7") == (parities(), LONG_AGO)
    assert audit(hosted, database, version="8") == audit(hosted, database) == ([1] * 6, None)


def test_a_released_cache_answers_as_an_unfinished_runs_does(server, hosted, database):
    audit(hosted, database)
    with closing(sqlite3.connect(database)) as connection:
        for column in ("prompt_tokens", "paid_by", "ends_with", "retired"):
            connection.execute(f"ALTER TABLE replies DROP {column}")
        connection.execute("PRAGMA user_version = 1")
    date_replies(database, LONG_AGO)
    assert audit(hosted, database) == (parities(), LONG_AGO)
    assert len(server.requests) == 2
    assert audit(hosted, database) == (parities(), None)


def test_offline_leaves_unanswered_what_the_recorded_run_did_not_ask_again(server, hosted):
    server.model = lambda seen: "1: A\n2: unclear"
    recorded = hosted(shared={"reasks": 0}).answers([parity_prompt(2)])
    assert hosted(OFFLINE).answers([parity_prompt(2)]) == recorded == [[0, Unanswered.UNPARSEABLE]]


@each_sdk
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_killed_run_resumes_and_pays_twice_only_for_a_sample(server, hosted):
    def ask(prompt):
        return hosted(Run(ends_itself=True), {"concurrency": 2}, batch=1).answers([prompt])

    ask(parity_prompt(1, repeat=1))  # imports the SDK, which the fork then need not
    server.answered.clear()
    arrivals, stuck = count(), Semaphore(0)
    server.fault = lambda seen: next(arrivals) >= 4 and (stuck.release() or TRICKLE)
    run = get_context("fork").Process(target=ask, args=[parity_prompt(10)])
    run.start()
    # Once both threads hang, each has stored its earlier replies and holds a claim.
    hung = [stuck.acquire(timeout=60) for _ in range(2)]
    run.kill()
    run.join()
    assert all(hung)

    server.fault = lambda seen: None
    assert ask(parity_prompt(10)) == [parities(10)]
    assert len({seen.digest for seen in server.answered}) == len(server.answered) - 1 == 10


def test_a_script_replays_without_the_sdk_and_its_exit_ends_the_run(server, hosted):
    prompt = Prompt("Odd?", ("No", "Yes"), (), ("1",))
    hosted().answers([prompt])
    script = f"""
import contextlib, sys
from fairtest.config import Config
from fairtest.core.errors import PlannedError
from fairtest.models.base import Run
from fairtest.models.families import named_model
from fairtest.models.prompts.prompt import Prompt
for run in Run(offline=True), Run(plan=True), Run():
    assert not {{"openai", "anthropic", "google.genai"}} & set(sys.modules)
    model = named_model({server.protocol.model!r}, Config(), run)
    with contextlib.suppress(PlannedError):
        model.answers([Prompt("Odd?", ("No", "Yes"), (), ("1",))])
    assert model.info.reused_from
"""
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[3], check=True)
    server.model = lambda seen: "1: A"
    assert hosted().answers([prompt]) == [[0]]
