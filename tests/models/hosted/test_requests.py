"""What goes over the wire."""

import json
from dataclasses import replace
from io import BytesIO
from threading import Barrier

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from fairtest.core.errors import InputError, ModelError
from fairtest.data import Picture, PictureWithText
from fairtest.models.base import Run
from fairtest.models.hosted import images
from fairtest.models.hosted.google import Gemini
from fairtest.models.prompts.messages import batch_parts, demonstration_parts, query_parts
from fairtest.models.prompts.prompt import Demonstration, Prompt
from tests.models.hosted.conftest import each_provider, each_sdk, on
from tests.models.hosted.planted import level, lines, parities, parity_prompt, shade

on_anthropic = on("anthropic")
on_gemini = on("gemini")


def noise(seed, shape):
    return Picture(np.random.default_rng(seed).integers(0, 256, shape, dtype=np.uint8))


def asking(*items):
    return Prompt("Odd?", ("No", "Yes"), (), items)


def test_a_prompt_interleaves_text_and_pictures():
    prompt = parity_prompt(queries=2)
    prefix = demonstration_parts(prompt)
    assert prefix[1::2] == [shade(255), shade(254)]
    assert prefix[2].startswith("\nQuestion: Odd?\nChoices: A. No  B. Yes\nAnswer: B. Yes\n")
    assert prefix[-1].endswith("Answer: A. No\n\n")
    assert batch_parts(prompt, prompt.queries)[:4] == [
        "Case 1\n",
        shade(0),
        "\n\nCase 2\n",
        shade(1),
    ]
    assert query_parts(prompt, "note") == [
        'Case\nText: """note"""\nQuestion: Odd?\nChoices: A. No  B. Yes\nAnswer:'
    ]


@each_provider
@pytest.mark.parametrize("item", [shade, str], ids=["images", "texts"])
def test_images_and_texts_are_answered_in_batches(server, hosted, item):
    assert hosted(batch=4).answers([parity_prompt(10, item=item)]) == [parities(10)]
    assert sorted(len(seen.queries) for seen in server.requests) == [2, 4, 4]
    for seen in server.requests:
        assert [(level(shown), answer) for shown, answer in seen.demonstrations] == [
            (255, 1),
            (254, 0),
        ]


def test_a_batch_of_one_is_laid_out_like_a_demonstration(server, hosted):
    server.model = lambda seen: "B. Yes"
    assert hosted(batch=1).answers([parity_prompt(1)]) == [[1]]
    assert server.requests[0].parts[-1].endswith("B. Yes\nAnswer:")


@each_sdk
def test_the_config_reaches_the_request_and_the_results(server, hosted):
    model = hosted(system="You read films.", options={"top_p": 0.25}, max_tokens=777)
    model.answers([parity_prompt()])
    sent = json.dumps(server.requests[0].body)
    assert all(value in sent for value in ["You read films.", ": 0.25", ": 777"])
    recorded = {"system": "You read films.", "top_p": 0.25, "max_tokens": 777, "batch": 6}
    assert recorded.items() <= model.info.settings.items()


@pytest.mark.parametrize(
    ("server", "name", "temperature", "seed"),
    [
        ("openai", "gpt-4o", 0, 0),
        ("gemini", "gemini-1.5-pro", 0, 0),
        ("gemini", "gemini-3.1-pro-preview", "not sent", 0),
        ("gemini", "gemini-flash-latest", "not sent", 0),
        ("anthropic", "claude-3-5-sonnet-20241022", 0, "not sent"),
        ("anthropic", "claude-opus-4-20250514", 0, "not sent"),
        ("anthropic", "claude-sonnet-5-5", "not sent", "not sent"),
    ],
    indirect=["server"],
)
def test_temperature_and_seed_are_sent_where_they_exist(server, hosted, name, temperature, seed):
    server.version = name
    model = hosted(model=name)
    model.answers([parity_prompt()])
    (seen,) = server.requests
    assert name in seen.path or seen.body["model"] == name
    for where in (seen.body.get("generationConfig", seen.body), model.info.settings):
        assert where.get("temperature", "not sent") == temperature
        assert where.get("seed", "not sent") == seed


@on_gemini
@pytest.mark.parametrize(
    ("asked", "answered", "recorded"),
    [
        ("gemini-3.8-flash", "gemini-3.8-flash", "0.5, but ignored"),
        ("gemini-3.1-pro", "gemini-3.1-pro", 0.5),
        ("gemini-2.5-pro", "gemini-3.8-flash", "0.5, but ignored"),
    ],
)
def test_a_temperature_that_is_ignored_is_recorded_so(server, hosted, asked, answered, recorded):
    server.version = answered
    model = hosted(model=asked, options={"temperature": 0.5})
    model.answers([parity_prompt(1)])
    assert model.info.settings["temperature"] == recorded


@on("openai", "azure")
def test_the_provider_is_told_not_to_store_unless_it_rejects_the_word(server, hosted):
    hosted().answers([parity_prompt(1)])
    assert server.requests[0].body["store"] is False

    server.fault = lambda seen: server.protocol.error(400, "The image could not be restored")
    with pytest.raises(ModelError):
        hosted().answers([parity_prompt(2)])
    assert server.requests[-1].body["store"] is False

    unknown = server.protocol.error(400, "Unrecognized request argument supplied: store")
    server.fault = lambda seen: unknown if "store" in seen.body else None
    assert hosted().answers([parity_prompt(2)]) == [parities(2)]


def test_ones_own_server_may_reject_store_without_naming_it(server, hosted):
    server.fault = lambda seen: "store" in seen.body and server.protocol.error(422, "Bad request")
    model = hosted(model="openai:llava", batch=1, shared={"concurrency": 1})
    assert model.answers([parity_prompt(2)]) == [parities(2)]
    assert [seen.body.get("store") for seen in server.requests] == [False, None, None]


def test_an_image_with_a_text_and_three_choices(server, hosted):
    server.model = lambda seen: "1: C\n2: low"
    rows = [PictureWithText(shade(at), f"note {at}") for at in range(3)]
    prompt = Prompt("Grade?", ("low", "mid", "high"), (Demonstration(rows[2], 1),), tuple(rows[:2]))
    assert hosted().answers([prompt]) == [[2, 0]]
    parts = server.requests[0].parts
    assert [level(image) for image in parts[1:3:2] + parts[4::2]] == [2, 0, 1]
    assert parts[5].startswith('\nText: """note 0"""\n\nCase 2')


@pytest.mark.parametrize("place", ["query", "demonstration", "with a text"])
def test_dicom_with_burned_in_text_is_sent_only_if_allowed(server, hosted, tmp_path, place):
    pydicom = pytest.importorskip("pydicom")
    scan = pydicom.Dataset()
    scan.set_pixel_data(np.arange(64, dtype=np.uint8).reshape(8, 8), "MONOCHROME2", 8)
    scan.BurnedInAnnotation, scan.SOPClassUID = "YES", pydicom.uid.SecondaryCaptureImageStorage
    scan.save_as(tmp_path / "jane-roe.dcm", enforce_file_format=True)
    marked = Picture(tmp_path / "jane-roe.dcm")
    prompt = {
        "query": asking(shade(0), marked),
        "demonstration": replace(asking(shade(0)), demonstrations=(Demonstration(marked, 1),)),
        "with a text": asking(PictureWithText(marked, "note")),
    }[place]
    with pytest.raises(InputError, match=r"BurnedInAnnotation.*allow_burned_in_text") as raised:
        hosted(batch=1).answers([prompt])
    assert "jane" not in str(raised.value)
    assert not server.requests
    sent = hosted(allow_burned_in_text=True).answers([prompt])
    assert hosted(Run(offline=True)).answers([prompt]) == sent


def refuse_temperature(server):
    rejection = server.protocol.error(400, "Unsupported value: 'temperature' cannot be 0")
    server.fault = lambda seen: rejection if "temperature" in seen.body else None


def test_a_default_that_the_model_does_not_take_is_dropped_and_recorded(server, hosted):
    refuse_temperature(server)
    for _ in ("sent", "from the cache"):
        model = hosted(batch=2, shared={"concurrency": 1})
        assert model.answers([parity_prompt()]) == [parities()]
        assert (model.info.settings["temperature"], model.info.settings["seed"]) == ("not sent", 0)
        assert len(server.requests) == 1 + 3


def test_an_option_of_the_config_is_never_dropped(server, hosted):
    refuse_temperature(server)
    with pytest.raises(ModelError, match=r"rejected a request.*Unsupported value: 'temperature'"):
        hosted(options={"temperature": 0.5}).answers([parity_prompt()])


def test_false_leaves_a_default_out(server, hosted):
    hosted(options={"seed": False, "store": False}).answers([parity_prompt()])
    body = server.requests[0].body
    assert "seed" not in body
    assert body["store"] is False


@on_anthropic
def test_batches_fit_the_image_limit(server, hosted):
    assert hosted().answers([parity_prompt(50, shots=80)]) == [parities(50)]
    assert sorted(len(seen.queries) for seen in server.requests) == [10, 20, 20]


@on_gemini
def test_batches_fit_the_byte_limit(server, hosted, monkeypatch):
    monkeypatch.setattr(Gemini, "max_bytes", 2_000_000)
    server.model = lambda seen: lines([0] * len(seen.queries))
    pictures = [noise(seed, (128, 128, 3)) for seed in range(40)]
    assert hosted().answers([asking(*pictures)]) == [[0] * 40]
    small, large = sorted(seen.size for seen in server.requests)
    assert 1_900_000 < large < 2_000_000 < small + large


def test_demonstrations_that_leave_no_room_are_an_error(server, hosted):
    with pytest.raises(InputError, match=r"4 demonstrations .* 4 images.* \[few_shot\]"):
        hosted(max_images=4).answers([parity_prompt(shots=4)])
    assert not server.requests


@pytest.mark.parametrize(
    ("size", "sent_size", "kind"), [((2000, 1000), (512, 256), "JPEG"), ((90, 60), (90, 60), "PNG")]
)
@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_only_pixels_are_sent(server, hosted, tmp_path, size, sent_size, kind, suffix):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[0x010E] = "patient-4711"
    text.add_text("Name", "patient-4711")
    path = tmp_path / f"patient-4711{suffix}"
    Image.new("RGB", size, "teal").save(path, exif=exif, pnginfo=text, comment="patient-4711")
    server.model = lambda seen: "A"
    hosted().answers([asking(Picture(path))])
    (seen,) = server.requests
    image = Image.open(BytesIO(seen.queries[0]))
    assert (image.size, image.format) == (sent_size, kind)
    assert np.allclose(image.getpixel((5, 5)), (0, 128, 128), atol=3)
    assert b"patient-4711" not in seen.queries[0] + json.dumps(seen.body).encode()


def test_a_picture_is_encoded_once(hosted, monkeypatch):
    encoded, encode = [], images.encode
    monkeypatch.setattr(images, "encode", lambda *args: encoded.append(args) or encode(*args))
    model = hosted(batch=2)
    for repeat in range(2):
        model.answers([parity_prompt(6, shots=2, repeat=repeat)])
    assert len(encoded) == 8


@pytest.mark.parametrize(
    ("server", "marker"),
    [("openai", "prompt_cache_breakpoint"), ("anthropic", "cache_control")],
    indirect=["server"],
)
def test_shared_demonstrations_are_marked_for_the_providers_cache(server, hosted, marker):
    hosted(batch=3).answers([parity_prompt(6, shots=2), parity_prompt(3, shots=4)])
    for seen in server.requests:
        marked = [part["text"] for part in seen.body["messages"][0]["content"] if marker in part]
        # Writing to the cache costs extra, so demonstrations that are sent once are not marked.
        assert len(marked) == (len(seen.demonstrations) == 2)
        assert all(text.endswith("Answer: A. No\n\n") for text in marked)


def test_each_prompts_first_request_goes_before_any_second(server, hosted):
    prompts = [parity_prompt(6, shots=2), parity_prompt(6, shots=4)]
    hosted(batch=3, shared={"concurrency": 1}).answers(prompts)
    assert [len(seen.demonstrations) for seen in server.requests] == [2, 4, 2, 4]


def test_requests_go_side_by_side_up_to_the_limit(server, hosted):
    three = Barrier(3)
    server.fault, server.latency = lambda seen: three.wait(30) and None, 0.05
    hosted(batch=1, shared={"concurrency": 3}).answers([parity_prompt(6)])
    assert server.most_under_way == 3


@pytest.mark.parametrize("name", ["llava:7b", "gpt-oss:20b"])
def test_ones_own_server_needs_no_key_and_gets_a_plain_request(server, hosted, monkeypatch, name):
    monkeypatch.delenv("OPENAI_API_KEY")
    server.key = None
    model = hosted(model=f"openai:{name}", base_url=server.url)
    assert model.answers([parity_prompt(item=str)]) == [parities()]
    body = server.requests[0].body
    assert set(body) == {"model", "messages", "temperature", "seed", "max_tokens", "store"}
    assert body["model"] == name
    assert isinstance(body["messages"][0]["content"], str)


@each_provider
def test_the_config_can_name_the_server_and_the_keys_variable(server, hosted, monkeypatch):
    monkeypatch.setenv(server.protocol.url_variable, f"{server.url}/not-this")
    monkeypatch.setenv("GATEWAY_KEY", "another-key\n")
    server.key = "another-key"
    model = hosted(base_url=server.url, api_key_env="GATEWAY_KEY")
    assert model.answers([parity_prompt()]) == [parities()]
    assert "not-this" not in server.requests[0].path


@on("vertex")
def test_the_sdks_switch_sends_gemini_to_vertex(server, hosted, monkeypatch):
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", server.url)
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
    hosted(model="gemini-3.8-flash").answers([parity_prompt()])
    assert "/publishers/google/models/gemini-3.8-flash:" in server.requests[0].path


@on_gemini
@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"options": {"thinking": "low"}}, "does not take these options .*: thinking"),
        ({"options": {"max_tokens": 5}}, "Set max_tokens beside it"),
        ({"options": {"http_options": {}}}, "Use base_url and api_key_env"),
        ({"base_url": "localhost:8000"}, "is not a URL"),
        ({"api_key_env": "sk-pasted-here"}, "api_key_env"),
        ({"threshold": 0.5}, "cannot take 'threshold'"),
        ({"version": 1.10}, "Put it in quotes"),
        ({"answer_field": "a", "parser": "python:json:loads"}, "not both"),
        ({"parser": "python:json:nothing"}, "Unknown function 'nothing'"),
        ({"model": "google:"}, "cut short"),
    ],
)
def test_a_mistake_in_the_config_is_named(server, hosted, keys, message):
    with pytest.raises(InputError, match=message) as raised:
        hosted(**keys).answers([parity_prompt()])
    assert "sk-pasted" not in str(raised.value)
    assert not server.requests
