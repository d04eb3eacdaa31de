import sys
from dataclasses import replace

import numpy as np
import pytest

from fairtest import Demonstration, InputError, Prompt
from fairtest.models.prompts.prompt import Unanswered

pytest.importorskip("transformers", reason="needs the torch extra")

import torch

from fairtest.models.hub.conversation import Conversation
from fairtest.models.hub.next_token import NextToken
from tests.models import tiny

NET = 'model = "hf:net"\n'


@pytest.fixture(autouse=True)
def the_quick_way_agrees(capsys):
    yield
    assert "gives other logits" not in capsys.readouterr().err


def chat(study, kind, shots=4, keys=""):
    tiny.save(kind, study.folder)
    column = 'image = "file"' if kind in ("llava", "gemma3") else 'text = "note"'
    model, dataset = study.load(NET + keys, dataset=column)
    items = dataset.items()
    shown = tuple(Demonstration(items[at], at % 2) for at in range(shots))
    return model, Prompt("Sick?", ("No", "Yes"), shown, tuple(items[10:13]))


@pytest.mark.parametrize("kind", ["llama", "sliding", "llava"])
def test_reuse_gives_the_logits_of_the_plain_way(study, kind):
    model, prompt = chat(study, kind, keys='system = "fever"')
    reader = model.next_token
    reversed_prompt = replace(prompt, demonstrations=prompt.demonstrations[::-1])
    seen = []
    for each in (prompt, reversed_prompt, replace(prompt, demonstrations=()), prompt):
        for query in each.queries:
            seen.append(reader.plain_logits(each, query))
            torch.testing.assert_close(
                reader.quick_logits(each, query), seen[-1], atol=1e-4, rtol=0
            )
    assert reader.quick_way_agrees(prompt, prompt.queries[0])
    assert not torch.allclose(seen[0], seen[6], atol=1e-3) or kind == "sliding"


def test_demonstrations_are_read_once_and_images_are_encoded_once(study):
    model, prompt = chat(study, "llava")
    reader, lengths, images = model.next_token, [], []
    reader.quick_way_agrees(prompt, prompt.queries[0])
    inner = reader._model.model
    inner.language_model.norm.register_forward_hook(lambda _, x, y: lengths.append(y.shape[1]))
    inner.vision_tower.register_forward_hook(lambda *_: images.append(1))
    model.answers([prompt, replace(prompt, demonstrations=prompt.demonstrations[::-1])])
    assert [length > 40 for length in lengths] == [True, False, False, False] * 2
    assert len(images) == 4 + 2  # the trial has encoded the first query


def test_a_model_that_reuse_would_change_is_read_the_plain_way(study, monkeypatch, capsys):
    model, prompt = chat(study, "llava")
    vectors = NextToken._image_vectors
    monkeypatch.setattr(NextToken, "_image_vectors", lambda *given: vectors(*given).flip(0))
    [[found, *_]] = model.probabilities([prompt])
    assert "gives other logits" in capsys.readouterr().err
    plain = model.next_token.plain_logits(prompt, prompt.queries[0]).softmax(0)
    words = [[tiny.WORDS.index(w) for w in (word, word.lower())] for word in prompt.choices]
    assert found == pytest.approx([plain[ids].sum().item() for ids in words], rel=1e-4)


def test_equal_prompts_are_asked_once_and_kept_on_disk(study, monkeypatch):
    model, prompt = chat(study, "llama")
    asked = []
    ask = NextToken.choice_probabilities
    monkeypatch.setattr(NextToken, "choice_probabilities", lambda *a: asked.append(1) or ask(*a))
    bare = replace(prompt, demonstrations=())
    found = model.probabilities([bare, prompt, replace(prompt, repeat=1)])
    assert len(asked) == 6
    assert np.array_equal(found[1], found[2])
    assert np.array_equal(study.load(NET)[0].probabilities([prompt, bare]), found[1::-1])
    assert len(asked) == 6
    study.load(NET + 'system = "calm"')[0].answers([prompt])
    tiny.save("llama", study.folder, seed=1)
    study.load(NET)[0].answers([prompt])
    assert len(asked) == 12


def test_choices_are_lettered_only_if_their_first_tokens_are_alike():
    conversation = Conversation(tiny.tokenizer(chat_template=tiny.TEMPLATE), None)
    prompt = Prompt("Sick?", ("No", "Yes"), (Demonstration("fever", 1),), ())
    assert conversation.text(prompt, "calm") == (
        "user: fever\nSick? Answer with Yes or No.\nassistant: Yes\n"
        "user: calm\nSick? Answer with Yes or No.\nassistant:"
    )
    alike = replace(prompt, choices=("No fever", "No calm"))
    assert "B. No calm\nAnswer with the letter.\nassistant: B\n" in conversation.text(alike, "calm")
    assert conversation.choice_ids(alike.choices) == [[tiny.WORDS.index(word)] for word in "AB"]


def test_no_leaning_is_no_answer(study, monkeypatch):
    model, prompt = chat(study, "llama")
    leanings = iter([[0.2, 0.7], [0.01, 0.02], [0.5, 0.5]])
    monkeypatch.setattr(NextToken, "choice_probabilities", lambda *_: np.array(next(leanings)))
    assert model.answers([prompt]) == [[1, Unanswered.UNPARSEABLE, Unanswered.UNPARSEABLE]]


@pytest.mark.parametrize("kind", ["llama", "llava"])
def test_a_prompt_beyond_the_context_window_is_refused_before_any_work(study, kind, monkeypatch):
    model, prompt = chat(study, kind, shots=40)
    monkeypatch.delattr(NextToken, "plain_logits")
    with pytest.raises(
        InputError, match=r"40 demonstrations takes [\d,]+ tokens.*holds 400. Lower"
    ):
        model.answers([replace(prompt, demonstrations=()), prompt])


@pytest.mark.parametrize("written", ["", "<s>"])
def test_the_tokens_are_those_that_transformers_makes(study, written):
    _, prompt = chat(study, "llava", shots=0)
    processor = tiny.llava_processor(written + tiny.TEMPLATE, adds_bos=True)
    processor.save_pretrained(study.folder / "net")
    reader, query = study.load(NET)[0].next_token, prompt.queries[0]
    question = {"type": "text", "text": "Sick? Answer with Yes or No."}
    turn = {"role": "user", "content": [{"type": "image", "image": query.load()}, question]}
    [expected] = processor.apply_chat_template([turn], tokenize=True, add_generation_prompt=True)
    assert expected.count(tiny.WORDS.index("<s>")) == 1
    assert reader.plain_batch(prompt, query)["input_ids"].tolist() == [expected]
    assert reader.quick_way_agrees(prompt, query)


@pytest.mark.parametrize(("kind", "agrees"), [("gemma3", False), ("llava", True)])
def test_in_16_bits_the_shortcut_is_judged_in_32(study, kind, agrees):
    model, prompt = chat(study, kind)
    reader = model.next_token
    before = {name: t.clone() for name, t in reader._model.bfloat16().state_dict().items()}
    assert [reader._try_quick_way(prompt, query) for query in prompt.queries] == [agrees] * 3
    torch.testing.assert_close(dict(reader._model.state_dict()), before, atol=0, rtol=0)
    assert reader.quick_logits(prompt, prompt.queries[0]).isfinite().all()


def test_an_image_with_a_text_and_three_choices(study):
    tiny.save("llava", study.folder)
    model, dataset = study.load(NET, dataset='image = "file"\ntext = "note"')
    first, second = dataset.items([0, 1])
    prompt = Prompt("Grade?", ("0", "1", "2"), (Demonstration(first, 2),), (second,))
    asked = "Grade? Answer with 2 or 1 or 0.\nassistant:"
    text = f"user: <image>calm day 0\n{asked} 2\nuser: <image>fever day 1\n{asked}"
    images = [item.picture.load().convert("RGB") for item in (first, second)]
    batch = tiny.llava_processor()(text=text, images=images, return_tensors="pt")
    expected = model.next_token._model(**batch).logits[0, -1].softmax(0).detach()
    [[found]] = model.probabilities([prompt])
    assert found == pytest.approx(expected[[*map(tiny.WORDS.index, "012")]].numpy(), rel=1e-3)


@pytest.mark.parametrize("quick", [True, False])
def test_under_a_template_the_reply_is_what_generate_writes(study, monkeypatch, quick):
    source = "{{ input }} fever{% for e in examples %} {{ e.answer }} {{ e.input }}{% endfor %}"
    (study.folder / "prompt.j2").write_text("calm : " + source)
    study.write_module("SEEN = []\ndef read(text):\n    SEEN.append(text)\n    return 'Yes'")
    keys = 'template = "prompt.j2"\nparser = "python:mine:read"\n'
    model, prompt = chat(study, "llava", shots=1, keys=keys)
    prompt = replace(prompt, queries=prompt.queries[:1])
    net, processor = model.next_token._model, tiny.llava_processor()
    images = [
        item.load().convert("RGB") for item in (*prompt.queries, prompt.demonstrations[0].item)
    ]
    text = "user: calm : <image> fever No <image>\nassistant:"
    batch = processor(text=text, images=images, return_tensors="pt")
    written = net.generate(**batch, do_sample=False, max_new_tokens=9, eos_token_id=None)
    written = written[0, batch["input_ids"].shape[1] :].tolist()
    end = max(map(written.index, written))
    assert end > 1
    net.generation_config.eos_token_id = written[end]
    assert model.next_token.quick_way_agrees(prompt, prompt.queries[0])
    monkeypatch.setattr(NextToken, "quick_way_agrees", lambda *_: quick)
    assert model.answers([prompt]) == [[1]]
    assert [processor.tokenizer.decode(written[:end])] == sys.modules["mine"].SEEN
    assert study.load(NET + keys + "max_tokens = 1")[0].answers([prompt]) == [
        [Unanswered.TRUNCATED]
    ]
    with pytest.raises(InputError, match="only under a `template`"):
        study.load(NET + 'answer_field = "sick"')


def test_a_text_model_gets_the_tokens_that_its_tokenizer_makes(study):
    _, prompt = chat(study, "llama", shots=0)
    tokenizer = tiny.tokenizer(adds_bos=True, chat_template=tiny.TEMPLATE)
    tokenizer.save_pretrained(study.folder / "net")
    query = prompt.queries[0]
    turn = {"role": "user", "content": f"{query}\nSick? Answer with Yes or No."}
    expected = tokenizer.apply_chat_template([turn], add_generation_prompt=True)["input_ids"]
    found = study.load(NET)[0].next_token.plain_batch(prompt, query)
    assert found["input_ids"].tolist() == [expected]


def test_thinking_that_the_chat_template_opens_is_no_answer(study):
    _, prompt = chat(study, "llama", shots=0)
    opening = "{% if add_generation_prompt %}<think>{% endif %}"
    tiny.tokenizer(chat_template=tiny.TEMPLATE + opening).save_pretrained(study.folder / "net")
    with pytest.raises(InputError, match="begins each reply by thinking"):
        study.load(NET)[0].answers([prompt])
    (study.folder / "prompt.j2").write_text("{{ input }}")
    study.write_module("def read(text):\n    return 'Yes'")
    model, _ = study.load(NET + 'template = "prompt.j2"\nparser = "python:mine:read"')
    model.next_token._model.generation_config.eos_token_id = [*range(len(tiny.WORDS))]
    assert model.next_token.reply(prompt, "fever", 9) == "<think>"
    assert model.answers([prompt]) == [[Unanswered.EMPTY] * 3]


def test_what_a_chat_template_refuses_is_not_quoted(study):
    _, prompt = chat(study, "llama")
    refusal = "{{ raise_exception(messages[1].content) if messages[0].role == 'system' }}"
    tiny.tokenizer(chat_template=refusal + tiny.TEMPLATE).save_pretrained(study.folder / "net")
    with pytest.raises(InputError, match=r"refuses this conversation. Remove `system`.$"):
        study.load(NET + 'system = "calm"')[0].answers([prompt])


def test_a_text_model_refuses_images(study):
    model, prompt = chat(study, "llama")
    assert (model.costly, model.gives_answers) == (True, True)
    with pytest.raises(InputError, match="reads texts only"):
        model.answers([replace(prompt, queries=tuple(study.dataset().items([0])))])
