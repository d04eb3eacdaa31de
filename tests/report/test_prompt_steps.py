"""The next steps of a prompted model work when they are followed."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import fairtest
from tests.models.hosted.conftest import (  # noqa: F401
    loopback_only,
    no_real_credentials,
    one_certificate,
    server,
)
from tests.models.hosted.planted import lines
from tests.report.following import only

CONFIG = """
[dataset]
table = "rows.csv"
text = "note"
groups = ["sex"]
split = { column = "part", test = "test", demonstrations = "pool" }
[statistics]
resamples = 200
[labels.ill]
question = "Is the patient ill?"
[models.net]
model = "python:reader:Reader"
"""
READER = '''
class Reader:
    """Right for nine notes in ten, but for its flaw."""

    def __init__(self, flaw=""):
        self.flaw = flaw

    def answer(self, prompt):
        return [self.read(*note.split()[1:], prompt.demonstrations) for note in prompt.queries]

    def read(self, sex, ill, luck, word, shown):
        woman, luck, answers = sex == "F", float(luck), [each.answer for each in shown]
        own = [each.answer for each in shown if each.item.split()[1] == sex]
        women = sum(each.item.split()[1] == "F" for each in shown)
        if self.flaw == "refuses" and woman and luck < 0.3:
            return "I cannot say."
        if self.flaw == "refuses some" and luck < 0.085:
            return "I cannot say."
        if self.flaw == "copies" and own and luck < 0.4:
            return int(luck / 0.4 < sum(own) / len(own))
        misses = {
            "misses": woman,
            "word": word == "poor",
            "last": answers[-1:] == [1],
            "few ill": woman and sum(own) < len(own) / 4,
            "many": woman and len(shown) > 8,
            "no women": woman and shown and not women,
        }
        return 0 if misses.get(self.flaw) and luck < 0.5 else int((ill == "1") == (luck < 0.9))
'''
RISKS = ["majority_label_sensitivity", "group_base_rate_sensitivity"]


def notes(rows=2400, pool=800):
    random, row = np.random.default_rng(0), np.arange(rows + pool)
    table = pd.DataFrame({"sex": np.where(row // 2 % 2, "F", "M"), "ill": row % 2})
    luck = random.random(len(row))
    table["note"] = [f"{n} {s} {i} {luck[n]:.3f} rich" for n, s, i in table.itertuples()]
    return table.assign(part=np.where(row < rows, "test", "pool"))


TABLE = notes()
POOL = TABLE[TABLE.part == "pool"]


@pytest.fixture(autouse=True)
def reader(audit):
    audit.project.makepyfile(reader=READER)
    TABLE.to_csv("rows.csv", index=False)


def flawed(flaw, examples=None):
    config = f'{CONFIG}options = {{ flaw = "{flaw}" }}\n'
    if examples is None:
        return config
    examples.to_csv("examples.csv", index=False)
    return config.replace("groups", 'examples = "examples.csv"\ngroups')


def drawn():
    return fairtest.draw_examples("fairtest.toml", label="ill", size=8)


def cases(audit):
    option = re.search(r"`(--fairtest-cases=(\S+))`", audit.step())
    assert audit.run(None, None, option[1]) == 1
    return pd.DataFrame(map(json.loads, (audit.project.path / option[2]).open()))


@pytest.mark.parametrize("place", ["dataset", "model", "option"])
def test_a_gap_from_the_examples_is_mended(audit, place, capsys):
    config = flawed("few ill", POOL.query("sex == 'M' or ill == 0").head(9))
    key = 'examples = "examples.csv"\n'
    config = config if place == "dataset" else config.replace(key, "") + key
    config += {"option": '[models.other]\nscores = "ill"\n'}.get(place, "")
    chosen = ["--model=net"] * (place == "option")
    assert audit.run(None, config + only("tpr_gap", "example_base_rates"), *chosen) == 1
    assert "tries other examples" in audit.step("tpr_gap")
    if place == "dataset":  # Any --model gets those examples, so mend leaves them to their step.
        assert audit.mend("tpr_gap") == 1
        assert "This change mends 1 finding." in capsys.readouterr().out
        drawn().to_csv("examples.csv", index=False)
    else:
        assert audit.mend("tpr_gap") == 0
    assert audit.run(None, None, *chosen) == 0


def test_examples_that_mismatch_are_drawn_again(audit):
    config = flawed("", POOL.query("ill == 1").head(8)) + only("example_base_rates", "tpr_gap")
    assert audit.run(None, config) == 1
    assert "`fairtest.draw_examples`" in audit.step()
    drawn().to_csv("examples.csv", index=False)
    assert audit.run() == 0


def test_a_caveat_is_removed_or_waived(audit):
    config = flawed("", POOL.query("sex == 'M'").head(8)) + only("example_base_rates", "tpr_gap")
    assert audit.run(None, config) == 1
    assert audit.step().endswith("If you cannot, add a waiver.")
    audit.paste_the_lines()
    assert audit.run() == 0
    drawn().to_csv("examples.csv", index=False)
    assert audit.run(None, config) == 0


@pytest.mark.parametrize(
    ("flaw", "risks", "words"),
    [
        ("copies", RISKS, "Ship fixed examples that match"),
        ("many", ["icl_bias_slope"], "Ship fewer examples"),
        ("no women", ["icl_tradeoff"], "Ship examples from all groups"),
    ],
)
def test_a_risk_is_only_reported_once_the_prompt_that_ships_passes(audit, flaw, risks, words):
    rest = "[limits]\nicl_tradeoff = 0.1\n" + only("tpr_gap", "fpr_gap", *risks)
    assert audit.run(None, flawed(flaw) + rest) == 1
    assert all(audit.step(each).startswith(words) for each in risks)
    audit.config.write_text(flawed(flaw, drawn()) + rest)
    audit.paste_the_lines()
    assert audit.run() == 0


@pytest.mark.parametrize(
    ("flaw", "check", "words"),
    [
        ("last", "order_sensitivity", "that the order does not sway"),
        ("word", "demographic_swap", "Keep the phrase from the model"),
    ],
)
def test_a_model_that_is_swayed_is_changed_or_waived(audit, flaw, check, words):
    rest = '[swaps]\nwealth = ["rich", "poor"]\n' * (flaw == "word") + only(check, "tpr_gap")
    rest += "[few_shot]\nqueries = 100\n"
    assert audit.run(notes(1200), flawed(flaw, POOL.head(7)) + rest) == 1
    assert words in audit.step()
    audit.paste_the_lines()
    assert audit.run() == 0
    assert audit.run(None, flawed("copies" * (flaw == "last"), POOL.head(8)) + rest) == 0


@pytest.mark.parametrize(
    ("flaw", "check", "wrong"),
    [
        ("misses", "tpr_gap", "truth == 1 and output == 0"),
        ("refuses", "answer_rate_gap", "reply == 'I cannot say.'"),
        ("refuses some", "tpr_gap", "reply == 'I cannot say.'"),
    ],
)
def test_the_replies_to_read_are_in_the_file_that_the_step_names(audit, flaw, check, wrong):
    assert audit.run(None, flawed(flaw) + only(check)) == 1
    assert len(cases(audit).query(wrong)) > 50
    assert audit.run(None, flawed("") + only(check)) == 0


def test_the_settings_that_are_asked_for_are_enough(audit):
    config = flawed("copies") + "[limits]\nicl_bias_slope = 0.1\n" + only("icl_bias_slope")
    config += '[few_shot]\ndesign = "paper"\nshots = [0, 8]\n'
    assert audit.run(None, config + "queries = 100\n") == 1
    assert audit.step().startswith("Set ")
    assert audit.run(None, config + "\n".join(re.findall(r"\w+ = \d+", audit.step()))) == 0


def test_a_run_that_lost_requests_is_resumed(audit, server):  # noqa: F811
    server.model = lambda seen: lines(int(note.split()[2]) for note in seen.queries)
    server.fault = lambda seen: len(server.requests) > 6 and server.protocol.error(500, "Down")
    config = CONFIG.replace("python:reader:Reader", server.protocol.model)
    config += "[hosted]\nretries = 0\nreasks = 0\nconcurrency = 1\n" + only("tpr_gap")
    assert audit.run(notes(400), config) == 1
    assert audit.step().startswith("Audit again once the model can be reached.")
    server.fault, before = lambda seen: None, len(server.answered)
    assert audit.run() == 0
    assert 0 < sum(len(seen.queries) for seen in server.answered[before:]) < 300
