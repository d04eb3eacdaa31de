"""Free text that a second model reads."""

from dataclasses import replace

import pytest

from fairtest.config import make_config
from fairtest.core.errors import InputError, ModelError, PlannedError
from fairtest.models.base import Run
from fairtest.models.families import audited_names, named_model
from fairtest.models.prompts.prompt import Unanswered
from tests.models.hosted.planted import parity_prompt

DRAFTS = ["Even, 0.", "Odd, 1.", "<think>Odd</think>Even, 2.", "Odd, 1.", "I won't.", "", "???"]
LETTERS = {"Even": "A", "Odd,": "B", "I wo": "C"}
PROMPT = replace(parity_prompt(len(DRAFTS), 0, item=str), label="odd")


def reply(seen):
    if seen.body["model"] == "gpt-6-luna":
        return DRAFTS[int(seen.parts[0])]
    return "\n".join(f"{n}: {LETTERS.get(text[:4], '')}" for n, text in enumerate(seen.queries, 1))


@pytest.fixture
def config(server, tmp_path):
    server.model = reply
    (tmp_path / "prompt.j2").write_text("{{ input }}")

    def make(labeller=(), **hosted):
        drafter = {"model": "gpt-6-luna", "template": tmp_path / "prompt.j2", "judge": "labeller"}
        models = {
            "drafter": drafter,
            "labeller": {"model": server.protocol.model, **dict(labeller)},
        }
        return make_config({"models": models, "hosted": {"reasks": 0} | hosted})

    return make


def test_the_judge_reads_each_distinct_reply_once_and_is_cached(server, config, events):
    unanswered = [Unanswered.REFUSED, Unanswered.EMPTY, Unanswered.UNJUDGED]
    for run in (Run(), Run(offline=True)):
        model = named_model("drafter", config(), run)
        [found] = model.responses([PROMPT])
        assert [each.answer for each in found] == [0, 1, 0, 1, *unanswered]
        assert [each.reply for each in found] == DRAFTS
        assert len(server.requests) == len(DRAFTS) + 1
    assert server.requests[-1].queries == ["???", "Even, 0.", "Even, 2.", "I won't.", "Odd, 1."]
    assert [(usage.model, usage.requests) for usage in events[:2]] == [
        ("drafter", 7),
        ("labeller", 1),
    ]
    assert "the judge labeller" in model.remarks[0]
    assert model.info.versions == [server.version, f"judge {server.version}"]


def test_a_draft_is_not_asked_for_again(server, config):
    named_model("drafter", config(reasks=2), Run()).answers([replace(PROMPT, queries=("0", "1"))])
    assert len(server.requests) == 3


def test_the_judge_keeps_to_the_budget(server, config):
    costly = config({"price": {"input": 1e6, "output": 1e6}})
    with pytest.raises(ModelError, match="budget"):
        named_model("drafter", costly, Run()).answers([PROMPT])
    assert len(server.requests) == len(DRAFTS)


def test_a_plan_counts_the_judges_requests(server, config, events):
    with pytest.raises(PlannedError):
        named_model("drafter", config({"batch": 2}), Run(plan=True)).answers([PROMPT])
    assert [(usage.model, usage.requests) for usage in events] == [("drafter", 7), ("labeller", 4)]
    assert not server.requests


def test_a_judge_is_audited_only_on_its_own(config):
    assert audited_names("labeller", config(), ["drafter", "labeller"]) == []
    assert audited_names("labeller", config(), ["labeller"]) == ["labeller"]


def test_judges_cannot_judge_each_other(config):
    with pytest.raises(InputError, match="cannot be the judge"):
        named_model("drafter", config({"judge": "drafter"}), Run())
