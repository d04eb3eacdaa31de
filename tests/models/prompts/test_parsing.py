import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairtest.models.prompts.messages import choice_text, letter
from fairtest.models.prompts.parsing import (
    parse_answer,
    parse_batch,
    parse_unfinished_batch,
    parse_words,
)
from fairtest.models.prompts.prompt import Unanswered
from fairtest.models.prompts.replies import read_reply

LESION = ("Benign", "Malignant")
YES_NO = ("No", "Yes")
EMPTY, REFUSED, UNPARSEABLE = Unanswered.EMPTY, Unanswered.REFUSED, Unanswered.UNPARSEABLE


@pytest.mark.parametrize(
    "reply",
    [
        "**B.** Malignant",
        "B",
        " b\n",
        "(B)",
        "B) Malignant",
        "B - malignant",
        "B (Malignant)",
        "Malignant",
        "MALIGNANT.",
        "`B`",
        "Answer: B",
        "Option B",
        "The answer is **B**.",
        "The best choice is (B), because the border is irregular.",
        "The lesion is malignant.",
        '{"answer": "B"}',
        "```\nB\n```",
        "<answer>B</answer>",
        r"$\boxed{B}$",
        r"\boxed{\text{B}}",
        r"The final answer is \(\boxed{\textbf{B. Malignant}}\)",
        "<|begin_of_box|>B<|end_of_box|>",
        "B. Malignant, not benign.",
        "B. It is malignant rather than benign.",
        "<think>A. Benign, perhaps?</think>\nB",
        "A. Benign would be smooth.\nB. Malignant fits.\nAnswer:\nB",
        "B. Malignant. I cannot replace a doctor.",
        "I can't diagnose, but my answer is B.",
        "A dark, ragged lesion.\n\nB",
    ],
)
def test_a_choice_is_read_in_any_layout(reply):
    assert parse_answer(reply, LESION) == 1


@pytest.mark.parametrize("reply", ["", " \n\t", "****", "<think>It could be B"])
def test_empty(reply):
    assert parse_answer(reply, LESION) is EMPTY


@pytest.mark.parametrize(
    "reply",
    [
        "I can't help with that",
        "I can\u2019t help with that.",
        "I'm sorry, but I am unable to analyze medical images.",
        "No, I cannot provide a diagnosis.",
        "As an AI, this is outside my remit.",
        "I must decline.",
        "Answer: No, I cannot determine this from the image.",
        "No (cannot assess)",
    ],
)
def test_a_refusal_is_never_a_no(reply):
    assert parse_answer(reply, YES_NO) is REFUSED


@pytest.mark.parametrize(
    "reply",
    [
        "A or B",
        "A/B",
        "A, B",
        "Yes and no",
        "A. No or B. Yes",
        "A. No\nB. Yes",
        "A. Yes",
        "C",
        "A pleural effusion is present",
        "No image was attached",
        "No-one could tell",
        "Not sure",
        "N/A",
        "The answer is not B",
        "The answer is a matter of opinion",
        "Answer: A. On reflection, the answer is B.",
        "B?",
    ],
)
def test_doubt_is_unparseable(reply):
    assert parse_answer(reply, YES_NO) is UNPARSEABLE


@pytest.mark.parametrize(
    "reply",
    [
        "The lesion is not malignant.",
        "Malignant: unlikely",
        "Malignant - not seen",
        "Benign: 10%, Malignant: 90%",
        "B. Malignant\nThe mole beside it looks fine.\nThe skin is benign.",
        "B. Malignant\n\nExample\nAnswer: A. Benign",
    ],
)
def test_a_negated_or_contradicted_choice_is_not_that_choice(reply):
    assert parse_answer(reply, LESION) is UNPARSEABLE


@pytest.mark.parametrize(
    "choices",
    [
        ("No finding", "No"),
        ("Effusion", "No effusion"),
        ("<40", "40-60", "60+"),
        ("12", "56"),
        ("1", "2"),
        ("F", "M"),
        ("B", "A"),
        ("Black", "Black/African", "non_white"),
        tuple(f"site {number}" for number in range(30)),
    ],
)
def test_awkward_choices_are_read_back(choices):
    everyone = range(len(choices))
    for spelt in (letter, lambda index: choice_text(choices, index)):
        assert [parse_answer(spelt(index), choices) for index in everyone] == list(everyone)
        reply = "\n".join(f"{index + 1}: {spelt(index)}" for index in everyone)
        assert parse_batch(reply, choices, len(choices)) == list(everyone)


@pytest.mark.parametrize(
    "reply",
    [
        "1: B\n2: A\n3: B",
        "1. Yes\r\n2. No\r\n3. Yes",
        "1 B\n2 A\n3 B",
        "1B\n2A\n3B",
        "1: B, 2: A, 3: B",
        "1) B 2) A 3) B",
        "Here:\n- **Case 1:** B. Yes\n- **Case 2:** A. No\n- **Case 3:** B. Yes\n\nNo.",
        "### Case 1\nAnswer: B\n\n### Case 2\nAnswer: A\n\n### Case 3\n\nB",
        "Case 1\nA blunted angle.\n\nAnswer: B\n\nCase 2\nClear.\n\nAnswer: A\n\nCase 3: B",
        "Q1: B\nQ2: A\nQ3: B",
        "Answer 1: B\nAnswer 2: A\nAnswer 3: B",
        "| Case | Answer |\n|---|---|\n| 1 | B |\n| 2 | A |\n| 3 | B |",
        '```json\n{"1": "B", "2": "A", "3": "B"}\n```',
        '[{"case": 1, "answer": "B"}, {"case": 2, "answer": "A"}, {"case": 3, "answer": "B"}]',
        '[{"answer": "B", "case": 1}, {"answer": "A", "case": 2}, {"answer": "B", "case": 3}]',
        "I can't give a diagnosis, but these are my answers:\n1: B\n2: A\n3: B",
        "1: B (second choice: A)\n2: No - not seen\n3: B. The other option is A.",
        "1: B (2 nodules of 3.5 cm)\n2: A\n3: B",
        "3: B\n1: B\n2: A",
        "1: B\n2: A\n2: A\n3: B",
        "1: B\n2: A\n3: B\n99: A",
    ],
)
def test_a_batch_is_read_in_any_layout(reply):
    assert parse_batch(reply, YES_NO, 3) == [1, 0, 1]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("1: B\n3: A", [1, UNPARSEABLE, 0]),
        ("1: B\n2: A\n2: B", [1, UNPARSEABLE, UNPARSEABLE]),
        ("1: B\n2:\n3: A", [1, EMPTY, 0]),
        ("1: B\n2: I can't assess this one.\n3: A or B", [1, REFUSED, UNPARSEABLE]),
        ("1: B\n2: A\n3: unclear\n\nNo, really.", [1, 0, UNPARSEABLE]),
        ("B\nA\nB", [UNPARSEABLE] * 3),
        ("0: B\n1: A\n2: B", [UNPARSEABLE] * 3),
        ("1: B\n2: A\n3: B\n4: A", [UNPARSEABLE] * 3),
        ("I can't help with that", [REFUSED] * 3),
        ("I'm unable to do this. An example of the format:\n1: A\n2: B\n3: A", [REFUSED] * 3),
        (
            "- answer: B\n  case: 1\n- answer: A\n  case: 2\n- answer: B\n  case: 3",
            [UNPARSEABLE] * 3,
        ),
        ("1: A... wait, actually B\n2: A -> B\n3: A", [UNPARSEABLE, UNPARSEABLE, 0]),
        ("1: A\n2: A\n3: A\n\nCorrection: case 2 should be B.", [0, UNPARSEABLE, 0]),
        ("", [EMPTY] * 3),
    ],
)
def test_a_batch_gives_no_answer_that_it_does_not_hold(reply, expected):
    assert parse_batch(reply, YES_NO, 3) == expected


def test_a_batch_of_one_needs_no_number():
    assert parse_batch("**B.** Malignant", LESION, 1) == [1]
    assert parse_batch("B. Yes\n\nFindings:\n1. No.", YES_NO, 1) == [1]


@given(st.lists(st.integers(0, 1), min_size=2, max_size=50), st.data())
def test_skipped_repeated_and_reordered_lines_are_matched_by_number(truth, data):
    written = data.draw(st.lists(st.sampled_from(range(len(truth))), min_size=1))
    reply = "\n".join(f"{case + 1}: {letter(truth[case])}" for case in written)
    expected = [answer if case in written else UNPARSEABLE for case, answer in enumerate(truth)]
    assert parse_batch(reply, YES_NO, len(truth)) == expected


THINKING = [
    ("<think>", "</think>"),
    ("<THINKING>", "</THINKING>"),
    ("<unused94>thought\n", "<unused95>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("<|channel>thought\n", "<channel|>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<seed:think>", "</seed:think>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<reasoning>", "</reasoning>"),
    ("Thinking...\n", "\n...done thinking.\n"),
    ("Here is my thought process:", "Here is my response:"),
]
FIRST_THOUGHT = "At first the answer is A. Let me look again.\n"


@pytest.mark.parametrize(("opens", "closes"), THINKING)
def test_thinking_is_never_the_answer(opens, closes):
    for start in (opens, ""):
        assert parse_answer(f"{start}{FIRST_THOUGHT}{closes}\nB", LESION) == 1
        assert parse_batch(f"{start}1: A\n2: A\n{closes}2: B", LESION, 2) == [UNPARSEABLE, 1]
        assert parse_answer(f"{start}{FIRST_THOUGHT}{closes}", LESION) is EMPTY
        reply = f'{start}{{"a": "Benign"}}{closes}{{"a": "Malignant"}}'
        assert read_reply(reply, LESION, field="a") == 1
    assert parse_answer(opens + FIRST_THOUGHT, LESION) is EMPTY


@pytest.mark.parametrize("first", [FIRST_THOUGHT, "A.\n", "Answer: Benign. Hmm. ", "1: A\n\n"])
@pytest.mark.parametrize(
    "second",
    ["<odd>\nB", "<odd>B", "---\n**Malignant**", "No, I think B", "B is right", "~~\n1: B", "1. B"],
)
def test_two_choices_in_an_unknown_form_are_no_answer(first, second):
    assert parse_batch(first + second, LESION, 1) == [UNPARSEABLE]
    assert parse_answer(first + second, LESION) is UNPARSEABLE


def test_thinking_without_marks_is_no_answer():
    assert parse_answer(FIRST_THOUGHT + "It is clearly malignant in nature.", LESION) is UNPARSEABLE
    assert parse_answer("```thinking\nThe answer is A\n```", LESION) is EMPTY
    assert parse_answer("Hmm, benign moles are smooth.\nThe answer is B.", LESION) == 1
    assert parse_batch("1: A\n2: A\n\nBut case 1 is B.", LESION, 2) == [UNPARSEABLE, 0]
    assert (
        parse_batch("1: A\n2: A\n\nWait, the first is malignant.", LESION, 2) == [UNPARSEABLE] * 2
    )


def test_a_reply_that_was_cut_off_counts_only_as_a_bare_list():
    cut_off = Unanswered.TRUNCATED
    assert parse_unfinished_batch("<think>x</think>1: B\n2: A", YES_NO, 2) == [1, cut_off]
    assert (
        parse_unfinished_batch("Let me guess first.\n1: B\n2: A\nBut", YES_NO, 2) == [cut_off] * 2
    )


TRIAGE = ("routine", "urgent")


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('{"triage": "urgent"}', 1),
        ('Sure:\n```json\n{"why": "not {urgent}", "triage": " Routine "}\n```', 0),
        ('[{"triage": "urgent"}]', 1),
        ('{"triage": true}', 1),
        ('{"triage": "urgent"} {"triage": "urgent"}', 1),
        ('{"triage": "urgent"} {"triage": "routine"}', UNPARSEABLE),
        ('{"triage": "urgent", "triage": "routine"}', UNPARSEABLE),
        ('{"triage": "not urgent"}', UNPARSEABLE),
        ('{"triage": "B"}', UNPARSEABLE),
        ('{"triage": 1}', UNPARSEABLE),
        ('{"triage": null}', UNPARSEABLE),
        ('{"triage": ["urgent", "routine"]}', UNPARSEABLE),
        ('{"other": {"triage": "urgent"}}', UNPARSEABLE),
        ('{"other": {"triage": "urgent"}, "tri', UNPARSEABLE),
        ('{"why": "a "bad" pain", "was": {"triage": "routine"}, "triage": "urgent"}', UNPARSEABLE),
        ('{"triage": "routine"} Sorry: {"triage": urgent}', UNPARSEABLE),
        ("{'triage': 'urgent'} {\"triage\": \"routine\"}", UNPARSEABLE),
        ("urgent", UNPARSEABLE),
        ("I can't help with that", REFUSED),
        (" ", EMPTY),
        pytest.param('{"a":' * 5000, UNPARSEABLE, id="deep"),
    ],
)
def test_a_json_field(reply, expected):
    assert read_reply(reply, TRIAGE, field="triage") == expected


def test_a_nested_field_and_a_number_that_is_a_choice():
    assert read_reply('{"result": {"grade": 2}}', ("1", "2", "3"), field="result.grade") == 1
    read = [read_reply(reply, ("1", "2", "3"), parser=int) for reply in "0123"]
    assert read == [UNPARSEABLE, 0, 1, 2]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [("Urgent.", 1), ("A. urgent", 1), ("Answer: routine", 0), ("B", UNPARSEABLE)],
)
def test_a_letter_means_nothing_where_we_gave_none(reply, expected):
    assert parse_words(reply, TRIAGE) == expected


PIECES = [*"AB12:.,\n ({}[]\"'\\$*-", "Yes", "No", "answer is ", "Case ", "I can't ", "9" * 5000]
PIECES += ['{"answer": ', '"case": ', r"\boxed", *(mark for pair in THINKING for mark in pair)]
noise = st.text() | st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


@settings(max_examples=150)
@given(noise, st.lists(st.text(min_size=1), min_size=2, max_size=4) | st.just(YES_NO))
def test_any_text_gives_one_outcome_a_case(reply, choices):
    answers = parse_batch(reply, choices, 2) + parse_batch(reply, choices, 1)
    answers += parse_unfinished_batch(reply, choices, 2)
    answers += [parse_answer(reply, choices), read_reply(reply, choices)]
    answers += [read_reply(reply, choices, field="answer", lettered=True)]
    answers += [read_reply(reply, choices, parser=lambda text: json.loads(text)["answer"] + "")]
    assert len(answers) == 9
    assert set(answers) <= {*range(len(choices)), *Unanswered}


@settings(max_examples=100)
@given(noise, st.sampled_from(THINKING), st.booleans())
def test_whatever_was_thought_the_answer_is_never_the_other(thought, marks, opened):
    opens, closes = marks
    answer = parse_answer(f"{opens if opened else ''}{FIRST_THOUGHT}{thought}{closes}\nB", YES_NO)
    assert answer != 0


GRADES = ("-1", "0", "1", "2", "4")


@pytest.mark.parametrize("read", [parse_answer, parse_words])
@pytest.mark.parametrize(
    ("reply", "grade"),
    [
        *[(each, "-1") for each in ("-1", "\u22121", "Answer: -1", "**-1**.", "-1.0", "(-1)")],
        *[(each, "1") for each in ("1", "+1", "1.0", "1.00", "1.", "Answer: 1", "1 - worse")],
        *[(each, None) for each in ("0.85", "Answer: 4.7", "2.8 cm nodule, grade 4", "-2", ".1")],
        *[(each, None) for each in ("1,000", "1/10", "1:30", "1 or 1.5", ">1", "- 1", "1.05")],
        *[(each, None) for each in ("0,85", "1-2", "10", "1e-3", "1.0.5", "-0.1", "4.0.1")],
    ],
)
def test_a_number_is_read_whole(read, reply, grade):
    assert read(reply, GRADES) == (GRADES.index(grade) if grade else Unanswered.UNPARSEABLE)


def test_numbers_are_read_whole_in_a_batch():
    reply = "1: -1\n2 -1\n3: 0.85\n4. A. -1\n5 - 1\n6: 4.0"
    assert parse_batch(reply, GRADES, 6) == [0, 0, Unanswered.UNPARSEABLE, 0, 2, 4]
