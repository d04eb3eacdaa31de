import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import fairtest
from fairtest import Demonstration, InputError, NotApplicableError, Prompt
from fairtest.icl.prompt import Unanswered
from fairtest.models.base import Run

from .conftest import CONFIG, ROWS

BRIGHTNESS = """
import pathlib
import numpy as np

LOG = pathlib.Path(__file__).with_name("seen.log")
OFFSET = 0

class Brightness:
    def __init__(self, gain=1, version=None):
        self.gain, self.version = gain, version

    def score(self, inputs, label):
        with LOG.open("a") as log:
            log.write("x" * len(inputs))
        return [self.gain * np.mean(image) + OFFSET for image in inputs]
"""
FACTORY = 'model = "python:mine:Brightness"\n'


def inputs_seen(study):
    log = study.folder / "seen.log"
    seen = len(log.read_text()) if log.exists() else 0
    log.unlink(missing_ok=True)
    return seen


def scores(study, keys="", run=None):
    model, dataset = study.load(FACTORY + keys, run=run)
    return model.scores(dataset, "sick").values


def prompt(queries=3, **changes):
    shown = (Demonstration("a", 1),)
    return Prompt("Sick?", ("No", "Yes"), shown, tuple(map(str, range(queries))), **changes)


def test_a_factory_beside_the_config_takes_options(study):
    study.write_module(BRIGHTNESS)
    found = scores(study, "options = {gain = 2}\nbatch = 7")
    assert found == pytest.approx(2 * study.pixels.mean(axis=(1, 2)))


def test_an_object_without_a_version_is_shared_within_a_run_only(study):
    study.write_module(BRIGHTNESS)
    for run, expected in [("1", ROWS), ("1", 0), ("2", ROWS)]:
        scores(study, run=Run(run))
        assert inputs_seen(study) == expected


def test_an_object_with_a_version_is_cached_until_it_changes(study):
    study.write_module(BRIGHTNESS)
    for version, expected in [(1, ROWS), (1, 2), (2, ROWS)]:
        scores(study, f"options = {{version = {version}}}")
        assert inputs_seen(study) == expected
    study.write_module(BRIGHTNESS.replace("self.gain *", "-self.gain *"))
    assert (scores(study, "options = {version = 2}") < 0).all()


def test_a_forgotten_version_is_caught_by_the_spot_check(study):
    study.write_module(BRIGHTNESS)
    before = scores(study, "options = {version = 1}")
    sys.modules["mine"].OFFSET = 3
    assert scores(study, "options = {version = 1}") == pytest.approx(before + 3)


def test_an_object_that_its_owner_changes_is_asked_again(study):
    source = SimpleNamespace(score=lambda inputs, label: [source.value] * len(inputs))
    model, dataset = fairtest.load_model(source), study.dataset()
    for source.value in (1, 2):
        assert set(model.scores(dataset, "sick").values) == {source.value}


def test_a_changed_image_is_read_again(study):
    study.write_module(BRIGHTNESS)
    scores(study, "options = {version = 1}")
    (study.folder / "0.png").write_bytes((study.folder / "1.png").read_bytes())
    found = scores(study, "options = {version = 1}")
    assert found[0] == found[1]


def test_texts_are_embedded(study):
    model = fairtest.load_model(SimpleNamespace(embed=lambda texts: [[len(t), 1] for t in texts]))
    dataset = study.dataset('text = "note"')
    found = model.embeddings(dataset)
    assert list(found.matrix[found.rows, 0]) == list(study.table.note.str.len())
    with pytest.raises(NotApplicableError):
        model.scores(dataset, "sick")


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (lambda n: [0.5] * (n - 1), r"shape \(49,\) for 50 inputs"),
        (lambda n: [np.nan] + [0.5] * (n - 1), r"NaN or infinity for 1 .*row"),
        (lambda n: ["0.5"] * n, "not an array of numbers"),
        (lambda n: [None] * n, "not an array of numbers"),
        (lambda n: None, "NoneType"),
        (lambda n: np.ones((n, 2)), "2 numbers for each input"),
        (lambda n: np.ones((n, n)), "20 numbers for one input and 50 for another"),
    ],
)
def test_wrong_scores_are_refused(study, returned, message):
    model = fairtest.load_model(SimpleNamespace(score=lambda inputs, label: returned(len(inputs))))
    with pytest.raises(InputError, match=message) as error:
        model.scores(study.dataset(), "sick")
    assert ".png" not in str(error.value)


def test_every_form_of_answer():
    replies = [0, True, np.int64(1), np.False_, "**B.** Yes", None, "I can't help", "A or B"]
    model = fairtest.load_model(SimpleNamespace(answer=lambda prompt: replies))
    unanswered = [Unanswered.EMPTY, Unanswered.REFUSED, Unanswered.UNPARSEABLE]
    assert model.gives_answers
    assert model.answers([prompt(len(replies))]) == [[0, 1, 1, 0, 1, *unanswered]]


def test_equal_prompts_are_asked_once_but_repeats_are_asked_again():
    asked = []
    model = fairtest.load_model(SimpleNamespace(answer=lambda p: asked.append(p) or [1, 0, 1]))
    assert len(model.answers([prompt(), prompt(), prompt(repeat=1)])) == 3
    assert len(asked) == 2


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        ([1, 0], "2 answers for 3"),
        ("Yes", "a str for 3"),
        ([0, 1, 2], "gave 2 as an answer"),
        ([0, 1, -1], "gave -1 as an answer"),
        ([0, 1, 0.7], "gave 0.7 as an answer"),
    ],
)
def test_wrong_answers_are_refused(returned, message):
    with pytest.raises(InputError, match=message):
        fairtest.load_model(SimpleNamespace(answer=lambda prompt: returned)).answers([prompt()])


@pytest.mark.parametrize(
    ("source", "keys", "message"),
    [
        ("", 'model = "python:mine"', "not of the form"),
        ("", 'model = "python:nets/mine.py:build"', "not of the form"),
        ("", 'model = "python:no.such:build"', "no module 'no.such'"),
        ("def build(): ...", 'model = "python:mine:bild"', "Did you mean 'build'"),
        ("import not_installed", 'model = "python:mine:build"', r"not_installed.*mine.py, line 1"),
        ("def build(:", 'model = "python:mine:build"', "SyntaxError"),
        ("def build():\n 1 / 0", 'model = "python:mine:build"', r"ZeroDivisionError.*line 2"),
        ("def build(): exit(0)", 'model = "python:mine:build"', "SystemExit"),
        ("def build(): ...", 'model = "python:mine:build"', "NoneType.*score"),
        ("build = 3", 'model = "python:mine:build"', "not a function"),
        (BRIGHTNESS, FACTORY + "options = {gian = 2}", "gian"),
        (BRIGHTNESS, FACTORY + "heads = true", "cannot take 'heads'"),
        (BRIGHTNESS, FACTORY + 'scores = "score"', "cannot take 'scores'"),
    ],
)
def test_a_wrong_factory_is_one_paragraph(study, source, keys, message):
    study.write_module(source)
    with pytest.raises(InputError, match=message) as error:
        study.load(keys)
    assert "\n" not in str(error.value)


def test_xdist_workers_share_one_inference(study, project):
    pytest.importorskip("xdist")
    study.write_module(BRIGHTNESS)
    config = study.folder / "fairtest.toml"
    config.write_text(CONFIG.format(dataset='image = "file"'))
    options = [f"--fairtest-config={config}", "--model=python:mine:Brightness", "-k", "gap"]
    project.runpytest_subprocess("suites", "-n", "2", *options)
    checks = json.loads((project.path / "fairtest-report/results.json").read_text())["checks"]
    assert len(checks) == 6
    assert inputs_seen(study) == 2 * ROWS  # once for each label
