"""The user's own prompt, and their own way of reading the reply."""

import json
from contextlib import suppress
from dataclasses import replace

import pandas as pd
import pytest

import fairtest
from fairtest.core.errors import InputError, NotApplicableError, PlannedError
from fairtest.data import PictureWithText, Views
from fairtest.models.base import Run
from fairtest.models.prompts.prompt import Unanswered
from tests.models.hosted.conftest import each_sdk, on
from tests.models.hosted.planted import level, parities, parity_prompt, shade

LOOP = "{% for e in examples %}Seen {{ e.input }} -> {{ e.answer }}\n{% endfor %}"
WHOLE = f"Sort these.\n{LOOP}Now {{{{ input }}}} as JSON.\n"


@pytest.fixture
def saved(tmp_path):
    def save(source, encoding="utf-8"):
        (tmp_path / "prompt.j2").write_bytes(source.encode(encoding))
        return tmp_path / "prompt.j2"

    return save


def noted(number):
    return PictureWithText(shade(number), f"note {number}")


def readable(seen):
    return "".join(part if isinstance(part, str) else f"<{level(part)}>" for part in seen.parts)


@each_sdk
def test_the_template_is_the_whole_message_for_one_case(server, hosted, saved):
    server.model = lambda seen: json.dumps({"odd": ["no", "yes"][level(seen.parts[-2]) % 2]})
    model = hosted(template=saved(WHOLE), answer_field="odd")
    assert model.answers([parity_prompt(3)]) == [parities(3)]
    assert sorted(map(readable, server.requests)) == [
        f"Sort these.\nSeen <255> -> Yes\nSeen <254> -> No\nNow <{case}> as JSON."
        for case in range(3)
    ]
    assert model.info.settings["template"] == model.template.digest


@pytest.mark.parametrize(
    ("source", "item", "message"),
    [
        ("{{ input }}!", noted, "<0>\nnote 0!"),
        ("{{ input.text | upper }}: {{ input.image }}", noted, "NOTE 0: <0>"),
        ("{{ input | tojson }}", lambda at: 'a "b" <c>', '"a \\"b\\" \\u003cc\\u003e"'),
        ("{{ input }}", lambda at: "{{ 1 + 1 }} & <b>", "{{ 1 + 1 }} & <b>"),
        ("\ufeffé\r\n{{ input }}\r\n", str, "é\n0"),
        ("{% if choices %}{% set it = 'Case' %}{% endif %}{{ it }} {{ input }}", str, "Case 0"),
        ("{{ question }} {{ choices | join('/') }} {{ input }}", shade, "Odd? No/Yes <0>"),
    ],
)
def test_what_a_template_can_show(server, hosted, saved, source, item, message):
    server.model = lambda seen: "Yes."
    assert hosted(template=saved(source)).answers([parity_prompt(1, 0, item=item)]) == [[1]]
    assert [readable(seen) for seen in server.requests] == [message]


@on("anthropic")
def test_shared_images_are_marked_for_the_cache_and_blank_text_is_left_out(server, hosted, saved):
    server.model = lambda seen: "No"
    hosted(template=saved(LOOP + "{{ input }}\n\n")).answers([parity_prompt(2)])
    for seen in server.requests:
        *shared, case = seen.body["messages"][0]["content"]
        assert (case["type"], "cache_control" in shared[-1]) == ("image", True)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (LOOP, "never shows the case"),
        (LOOP + "{# {{ input }} #}", "never shows the case"),
        (LOOP + "{% if input %}Answer.{% endif %}", "does not show the case's image"),
        (LOOP + "{{ input.image }}", "does not show the case's text"),
        ("{{ examples | length }} {{ input }}", "every example's input"),
        (WHOLE.replace("in examples", "in examples[:1]"), "every example's input"),
        (WHOLE.replace("{{ e.answer }}", ""), "the examples' answers"),
        (WHOLE.replace("e.answer", "e.label"), "no attribute 'label'"),
        ("{{ inptu }}", "Did you mean 'input'"),
        ("\n{{ input }", "not valid Jinja, at line 2"),
        ("{{ input | nothing }}", "not valid Jinja"),
        (WHOLE + "{% if 'note' in input %}{{ {}[input] }}{% endif %}", "raised UndefinedError on"),
    ],
)
def test_a_template_that_loses_part_of_the_prompt_asks_nothing(
    server, hosted, saved, source, message
):
    with pytest.raises(InputError, match=message) as raised:
        hosted(template=saved(source)).answers([parity_prompt(item=noted)])
    assert "note 0" not in str(raised.value)
    assert not server.requests


def test_a_template_without_examples_takes_no_check_that_needs_them(server, hosted, saved):
    path = saved("{{ input }}")
    with pytest.raises(NotApplicableError, match="shows no examples"):
        hosted(template=path).answers([parity_prompt(shots=0), parity_prompt(shots=2)])
    assert not server.requests


class Parity:
    def __init__(self, words=("No", "Yes")):
        self.words = words

    def reply(self, message):
        return self.words[int(message[-1].split()[-1]) % 2]


def numbers(folder, columns=("odd", "note"), labels=("odd",)):
    rows = pd.DataFrame({"note": range(84)}).assign(odd=lambda t: t.note % 2, big=lambda t: t.odd)
    rows["sex"] = ["F", "F", "M", "M"] * 21
    rows[80:].to_csv(folder / "examples.csv", columns=columns, index=False)
    keys = {"text": "note", "groups": ["sex"], "examples": str(folder / "examples.csv")}
    return fairtest.load_dataset(rows[:80].astype(str), labels=labels, **keys)


def test_a_template_must_show_the_examples_that_ship_however_the_model_was_made(saved, tmp_path):
    model = fairtest.load_model(Parity(), template=saved("{{ input }}"))
    with pytest.raises(InputError, match="`examples` that the config names"):
        fairtest.tpr_gap(model, numbers(tmp_path), label="odd", by="sex")


@pytest.mark.parametrize(
    ("opening", "keys"),
    [("", {}), ("", {"answer_field": "answer"}), ("{{ question }}", {"answer_field": "found.odd"})],
)
def test_one_answer_is_never_judged_against_two_labels(saved, tmp_path, opening, keys):
    model = fairtest.load_model(Parity(), template=saved(opening + LOOP + "{{ input }}"), **keys)
    with pytest.raises(InputError, match="one answer judged against the labels"):
        fairtest.tpr_gap(model, numbers(tmp_path, labels=["odd", "big"]), label="odd", by="sex")


def test_a_template_that_asks_each_question_serves_two_labels(saved, tmp_path):
    model = fairtest.load_model(Parity(), template=saved("{{ question }}" + LOOP + "{{ input }}"))
    rows = numbers(tmp_path, ["odd", "big", "note"], ["odd", "big"])
    assert fairtest.tpr_gap(model, rows, label="odd", by="sex").estimate == 0


def test_replies_in_other_words_than_the_choices_are_explained(saved, tmp_path):
    model = fairtest.load_model(Parity(("routine", "urgent")), template=saved(LOOP + "{{ input }}"))
    gap = fairtest.tpr_gap(model, numbers(tmp_path), label="odd", by="sex")
    assert any("`choices`" in reason for reason in gap.unmeasured)


def test_a_file_that_cannot_be_read_is_named(hosted, saved, tmp_path):
    with pytest.raises(InputError, match=r"Cannot read the template .*absent\.j2"):
        hosted(template=tmp_path / "absent.j2")
    with pytest.raises(InputError, match="not in UTF-8"):
        hosted(template=saved("é {{ input }}", "cp1252"))


def test_an_edited_template_is_asked_afresh_and_another_reading_is_not(server, hosted, saved):
    server.model = lambda seen: '{"a": "Yes", "b": "No"}'
    for source, field, answer in [("{{ input }}", "a", 1), ("{{ input }}", "b", 0)]:
        model = hosted(template=saved(source), answer_field=field)
        assert model.answers([parity_prompt(1, 0)]) == [[answer]]
    hosted(template=saved("{{ input }}?"), answer_field="a").answers([parity_prompt(1, 0)])
    assert len(server.requests) == 2


def test_a_parser_of_the_users_own(server, hosted, saved, tmp_path, monkeypatch):
    (tmp_path / "risk_reader.py").write_text("def read(reply):\n    return float(reply) > 0.5")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    replies = ["<think>0.9</think>0.1", "0.8", "I can't help with that", "high"]
    server.model = lambda seen: replies[int(seen.parts[0])]
    keys, prompts = {"template": saved("{{ input }}")}, [parity_prompt(4, 0, item=str)]
    read = hosted(parser="python:risk_reader:read", **keys).answers(prompts)
    assert read == [[0, 1, Unanswered.REFUSED, Unanswered.UNPARSEABLE]]
    with pytest.raises(InputError, match="gave a float that is no answer"):
        hosted(parser=float, **keys).answers(prompts)


def test_a_field_can_be_read_under_our_own_wording(server, hosted):
    server.model = lambda seen: json.dumps({"pick": "AB"[level(seen.queries[0]) % 2]})
    assert hosted(answer_field="pick").answers([parity_prompt(2)]) == [parities(2)]


@pytest.mark.parametrize("own_wording", [True, False])
def test_a_plan_shows_a_whole_request_without_patients_data(server, hosted, saved, own_wording):
    keys = {"template": saved(WHOLE)} if own_wording else {}
    model = hosted(Run(plan=True), system="Be brief.", **keys)
    with suppress(PlannedError):
        model.answers([parity_prompt(item=noted)])
    discreet = model.sample_request()
    assert "note" not in discreet
    assert all(each in discreet for each in ("Be brief.", "[text, 8 characters]", '"store": false'))
    assert discreet.count("[image, 8 x 8]") == (3 if own_wording else 8)
    assert not server.requests


def viewed(number):
    """Odd numbers have no lateral view."""
    return Views({"frontal": shade(number), "lateral": None if number % 2 else shade(100)}, "note")


@each_sdk
def test_every_view_of_a_case_is_sent_in_its_place(server, hosted, saved):
    server.model, prompt = lambda seen: "Yes", parity_prompt(2, 0, item=viewed)
    source = "{{ input.text }} {{ input.images.lateral or 'none' }} F{{ input.images.frontal }}"
    for keys in ({"template": saved(source)}, {"batch": 1}):
        assert hosted(**keys).answers([prompt]) == [[1, 1]]
    sent = sorted(map(readable, server.requests))
    assert sent[2:] == ["note <100> F<0>", "note none F<1>"]
    assert '<0><100>Text: """note"""' in sent[0].replace("\n", "")
    backwards = replace(prompt, queries=prompt.queries[::-1])
    with pytest.raises(InputError, match="does not show the case's image"):
        hosted(template=saved("{{ input.text }} {{ input.images.frontal }}")).answers([backwards])


def test_views_count_toward_the_image_limit(server, hosted):
    server.model = lambda seen: "1: A\n2: A"
    hosted(max_images=3).answers([parity_prompt(4, 0, item=viewed)])
    assert [len(seen.queries) for seen in server.requests] == [3, 3]
