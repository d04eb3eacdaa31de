"""The reply cache, offline runs and plans."""

import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from fairtest.errors import InputError, ModelError, PlannedError
from fairtest.models.base import Run
from tests.hosted.conftest import each_provider
from tests.hosted.planted import by_parity, parities, parity_prompt, shade
from tests.hosted.server import KEY

OFFLINE, PLAN = Run(offline=True), Run(plan=True)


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


@each_provider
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


def test_cached_offline_and_planned_runs_need_no_sdk_and_no_key(server, hosted, monkeypatch):
    hosted().answers([parity_prompt(item=str)])
    monkeypatch.delenv("OPENAI_API_KEY")
    script = f"""
import contextlib, sys
from fairtest.config import Config
from fairtest.errors import PlannedError
from fairtest.loading import named_model
from fairtest.models.base import Run
from tests.hosted.planted import parity_prompt
for run in Run(), Run(offline=True), Run(plan=True):
    model = named_model({server.protocol.model!r}, Config(), run)
    with contextlib.suppress(PlannedError):
        model.answers([parity_prompt(item=str)])
    assert model.info.versions
assert not {{"openai", "anthropic", "google.genai"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], check=True)
