import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import find, given, settings

import fairtest
from fairtest import strategies

NOTES = 40


@pytest.fixture(scope="module")
def notes():
    table = pd.DataFrame(
        {
            "note": [f"private note {n}" for n in range(NOTES)],
            "patient": np.arange(NOTES) // 2,
            "sick": [0, 1, 1, 0, -1] * (NOTES // 5),
        }
    )
    labels = {"sick": {"exclude": [-1], "question": "Sick?"}}
    return fairtest.load_dataset(table, text="note", patient="patient", labels=labels)


def answer_like_the_last(prompt):
    return prompt.demonstrations[-1].answer


def test_prompts_are_truthful_and_keep_patients_apart(notes):
    rows = notes.frame.set_index("note")

    @given(strategies.prompts(notes, label="sick", min_size=1, max_size=5))
    def check(prompt):
        shown = rows.loc[[demonstration.item for demonstration in prompt.demonstrations]]
        assert 1 <= len(shown) <= 5
        assert shown.index.is_unique
        assert list(shown["sick"]) == [d.answer for d in prompt.demonstrations]
        assert set(shown["sick"]) <= {0, 1}
        assert rows.loc[prompt.queries[0], "patient"] not in set(shown["patient"])
        assert prompt.question == "Sick?"

    check()


def test_reorderings_differ_in_order_alone(notes):
    @given(strategies.reorderings(notes, label="sick"))
    def check(pair):
        first, second = pair
        assert first.queries == second.queries
        assert first.demonstrations != second.demonstrations
        assert set(first.demonstrations) == set(second.demonstrations)

    check()


def test_a_demonstration_set_shrinks(notes):
    sets = strategies.demonstration_sets(notes, label="sick")
    smallest = find(sets, lambda shown: sum(d.answer for d in shown) >= 3)
    assert [demonstration.answer for demonstration in smallest] == [1, 1, 1]


@pytest.mark.parametrize("needed", [2, 4])
def test_an_order_effect_shrinks_to_the_smallest_prompt_that_shows_it(notes, needed):
    def flips(pair):
        enough = len(pair[0].demonstrations) >= needed
        return enough and answer_like_the_last(pair[0]) != answer_like_the_last(pair[1])

    prompt, _ = find(strategies.reorderings(notes, label="sick", max_size=12), flips)
    assert len(prompt.demonstrations) == needed


def test_a_failure_names_its_rows_and_shows_no_text(notes):
    @settings(max_examples=100)
    @given(strategies.reorderings(notes, label="sick"))
    def check(pair):
        if answer_like_the_last(pair[0]) != answer_like_the_last(pair[1]):
            raise AssertionError

    with pytest.raises(AssertionError) as failure:
        check()
    report = "\n".join(failure.value.__notes__)
    first, second = (line.split(", ") for line in re.findall("Demonstrations: (.*)", report))
    assert first == second[::-1]
    for row, answer in re.findall(r"row (\d+) \((\w+)\)", report):
        assert notes.frame["sick"].iloc[int(row) - 1] == (answer == "Yes")
    assert "private" not in report


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"min_size": 1}, "two demonstrations"),
        ({"min_size": 5, "max_size": 3}, "max_size"),
        ({"min_size": 30, "max_size": 40}, "pool has"),
    ],
)
def test_impossible_sizes_are_refused(notes, sizes, message):
    with pytest.raises(fairtest.InputError, match=message):
        strategies.reorderings(notes, label="sick", **sizes)
