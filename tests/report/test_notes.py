"""Typed notes, and their wording."""

import json

import pytest

from fairtest import Result
from fairtest.core.insufficient import InsufficientSample, TooSmall
from fairtest.core.notes import About, Change, Fact, TypedNote, UnusableDecisions, Values

SHORT = InsufficientSample(group="a", kind="positive", patients=3, needed=10)
EXAMPLES = {
    "About": ("a", Fact("Rows", 1)),
    "AbsentClasses": ("grade", "grade", ["3"]),
    "Assumed": ((0.8, 0.9),),
    "BlanksCounted": ("Dice", 0.0, 3),
    "Change": (["a"], 0.5, 0.4),
    "ChosenExamples": ("edema", 4, 2, "in alternating order", 9, 120),
    "EarlyStop": (4, 9, "blocks", "settled", 0.1),
    "Fact": ("Rows", 1),
    "Flipped": ("positive", "yes", {"woman": 0.1, "man": 0.2}),
    "Gone": ("a", None),
    "ImageLimit": (20, 32, 19),
    "Merged": ("race", "Other", ["a", "b"]),
    "MissedTarget": (False, 0.2, 0.1),
    "MissingAnswers": ("v2", "edema", 5, 0.01, "sex", ["a"]),
    "MissingValues": ("blank", "v2", "Dice", {"a": (1, 9)}),
    "NoInterval": ("AUC", "a"),
    "NoSkill": ("AUC", 0.5),
    "NotProbabilities": ((-3.0, 4.0),),
    "OffScale": ((0.0, 1.0), (120.0, 40.0)),
    "OtherRows": ("training", 9, [("excluded", 1)], []),
    "Resampled": ("sex", 9, [], 2, 3),
    "RowsAsked": (9, 5, {"were not drawn": 4}),
    "ShortPool": ({("a", "yes"): (1, 4)}, ["a", "b"], 4),
    "SmallPool": ("a", 3, 1),
    "SmallSlices": ("none left", 10, ["all"]),
    "Thresholds": ("edema", 0.4),
    "TiedModes": (4, 0.1, 0.2),
    "TooManyUnanswered": ("sex", "a", {"refused": 5}, 20, 0.1),
    "TooSmall": ([SHORT],),
    "UnansweredQueries": (0.01, 0.0),
    "UnderFloor": ("AUC", 0.7, True),
    "UnevenLabels": ("edema", {"a": 0.4, "b": 0.1}),
    "UnknownPrice": ("gpt-next", (2.0, 8.0)),
    "Unmatched": ("race", "merge", 2),
    "UnusableDecisions": ("no row", "deployed", 0.0, 0.0, (0.0, 0.2)),
    "Values": ({"a": 0.5},),
    "Weighted": ("sex",),
}


@pytest.mark.parametrize("kind", TypedNote.__subclasses__(), ids=lambda kind: kind.__name__)
def test_every_kind_of_note_has_a_wording(kind):
    note = kind(*EXAMPLES[kind.__name__])
    assert str(note).strip()
    assert "None" not in str(note)


@pytest.mark.parametrize(
    ("note", "text"),
    [
        (
            Fact("Rows left out", 1200, 30000, "Label them."),
            "Rows left out: 1,200 of 30,000. Label them.",
        ),
        (Fact("Groups that have no examples", ["a", "b"]), "Groups that have no examples: a, b."),
        (
            About("v1", "It is constant.", "the previous model"),
            "For the previous model, v1: It is constant.",
        ),
        (Fact("Share", 0.004), "Share: 0.004."),
        (Fact("Grades", (1, 2)), "Grades: 1, 2."),
        (Values({"PA": 0.691, "AP": 0.52}), "PA 0.69, AP 0.52"),
        (Change(["a"], -0.001, 0.4, "class NV"), "for class NV, a from 0.00 to 0.40"),
        (TooSmall([SHORT]), "a has too few positive patients: 3, where 10 are needed."),
        (
            UnusableDecisions("no row", "target_fpr", 0.0, 0.0, (0.0, 1.0)),
            "The threshold flags no row. If many rows share one score, raise target_fpr.",
        ),
    ],
)
def test_wording(note, text):
    assert str(note) == text


def test_a_result_stores_the_wording():
    result = Result(check="own", estimate=0, low=0, high=0, notes=[Fact("Rows", 3), "Fixed."])
    assert result.notes == json.loads(result.model_dump_json())["notes"] == ["Rows: 3.", "Fixed."]
