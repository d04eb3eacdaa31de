import json
import sys
import traceback
from datetime import date
from types import SimpleNamespace

import numpy as np
import pytest

import fairtest
from fairtest import Demonstration, InputError, ModelError, NotApplicableError, Prompt
from fairtest.models.base import Run
from fairtest.models.prompts.prompt import Unanswered
from tests.models.conftest import CONFIG, ROWS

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
TRIAL = 16
"""Inputs that are tried in a batch and alone, before a run's first output."""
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
    for run, expected in [("1", ROWS + TRIAL), ("1", 0), ("2", ROWS + TRIAL)]:
        scores(study, run=Run(run))
        assert inputs_seen(study) == expected


@pytest.mark.parametrize("key", ["options = {{version = {}}}", "version = {}"])
def test_outputs_outlive_a_run_under_a_version_and_say_so(study, key):
    study.write_module(BRIGHTNESS)
    runs = [
        (1, "a", ROWS + TRIAL, None),
        (1, "a", 0, None),
        (1, "b", 2 + TRIAL, date.today()),
        (2, "c", ROWS + TRIAL, None),
    ]
    for version, run, seen, reused_from in runs:
        model, dataset = study.load(FACTORY + key.format(version), run=Run(run))
        model.scores(dataset, "sick")
        assert inputs_seen(study) == seen
        assert (model.info.versions[0], model.info.reused_from) == (str(version), reused_from)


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
        (lambda n: [0.5] * (n - 1), r"shape \(7,\) for 8 inputs"),
        (lambda n: [np.nan] + [0.5] * (n - 1), r"NaN or infinity for 1 .*row"),
        (lambda n: ["0.5"] * n, "names no class"),
        (lambda n: [None] * n, "not an array of numbers"),
        (lambda n: None, "NoneType"),
        (lambda n: np.ones((n, 2)), "2 numbers for each input"),
        (lambda n: np.ones((n, n)), "another in a batch"),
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
        ("import not_installed", 'model = "python:mine:build"', r"mine.py, line 1.*not_installed"),
        ("def build(:", 'model = "python:mine:build"', r"SyntaxError \(mine.py, line 1"),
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


@pytest.mark.parametrize(
    "raised", [ValueError, SystemExit, ModelError, InputError, NotApplicableError]
)
@pytest.mark.parametrize("method", ["score", "embed", "answer"])
def test_what_a_model_raises_is_placed_and_not_quoted(study, method, raised):
    def fail(given, *_):
        raise raised(f"cannot read {getattr(given, 'queries', given)}")

    def lazily(prompt):
        yield fail(prompt)

    model = fairtest.load_model(SimpleNamespace(score=fail, embed=fail, answer=lazily))
    dataset = study.dataset('text = "note"')
    asked = Prompt("Sick?", ("No", "Yes"), (), tuple(dataset.items()))
    call = {
        "score": lambda: model.scores(dataset, "sick"),
        "embed": lambda: model.embeddings(dataset),
        "answer": lambda: model.answers([asked]),
    }[method]
    place = rf"{raised.__name__} \(test_python_objects.py, line {fail.__code__.co_firstlineno + 1}"
    with pytest.raises(fairtest.FairtestError, match=place) as error:
        call()
    assert " day " not in "".join(traceback.format_exception(error.value))
    assert isinstance(error.value, NotApplicableError) == (raised is NotApplicableError)


@pytest.mark.parametrize("batch", [1, 50])
@pytest.mark.parametrize("in_common", [0.0, 1e4])
def test_a_random_embedding_is_refused_and_rounding_is_not(study, in_common, batch):
    rng = np.random.default_rng(0)

    def embeddings(noise):
        def embed(images):
            return [in_common + np.ravel(image) + rng.normal(0, noise, 64) for image in images]

        model = fairtest.load_model(SimpleNamespace(embed=embed), batch=batch)
        return model.embeddings(study.dataset())

    assert embeddings(0.01).matrix.shape == (ROWS, 64)
    with pytest.raises(InputError, match="two different embeddings for the same input"):
        embeddings(10)


def test_classes_grades_and_numbers(study):
    table = study.table.set_index("note").assign(sick=np.array(["no", "yes"])[study.table.sick])
    source = SimpleNamespace(score=lambda notes, label: table.loc[notes, label])
    model, dataset = fairtest.load_model(source), study.dataset('text = "note"', kinds=True)
    for label in ("lesion", "grade", "size", "sick"):
        assert model.scores(dataset, label).values == pytest.approx(dataset.label(label).values)
    source.score = lambda notes, label: np.eye(3)[table.grade[notes]] * 0.7 + 0.1
    found = model.scores(dataset, "grade")
    assert list(found.values) == list(found.probabilities.argmax(1)) == list(table.grade)
    source.score = lambda notes, label: notes
    with pytest.raises(InputError, match="names no class") as error:
        model.scores(dataset, "lesion")
    assert " day " not in str(error.value)


def test_scores_keep_their_precision(study):
    source = SimpleNamespace(score=lambda inputs, label: np.full(len(inputs), 0.7, np.float32))
    assert (
        fairtest.load_model(source, threshold=0.7).scores(study.dataset(), "sick").flagged().all()
    )


def test_a_model_that_takes_paths_gets_volumes_untouched(study):
    study.table.file = study.table.file + ".npy"
    study.save()
    for row, file in enumerate(study.table.file):
        np.save(study.folder / file, np.full((2, 2, 2), 40_000 + row, np.uint16))
    source = SimpleNamespace(takes_paths=True, version="1")
    source.score = lambda paths, label: [np.load(path).max() for path in paths]
    model = fairtest.load_model(source)
    assert list(model.scores(study.dataset(), "sick").values) == [*range(40_000, 40_000 + ROWS)]
    np.save(study.folder / study.table.file[7], np.ones(1))
    assert model.scores(study.dataset(), "sick").values[7] == 1


@pytest.mark.parametrize(("takes_paths", "first"), [(False, "size"), (True, "suffix")])
def test_an_image_comes_with_its_text(study, takes_paths, first):
    def score(inputs, label):
        return [len(text) if hasattr(image, first) else 0 for image, text in inputs]

    model = fairtest.load_model(SimpleNamespace(score=score, takes_paths=takes_paths))
    dataset = study.dataset('image = "file"\ntext = "note"')
    assert model.reads_text(dataset)
    assert list(model.scores(dataset, "sick").values) == list(study.table.note.str.len())
    assert set(model.scores(dataset.with_texts(["abc"] * ROWS), "sick").values) == {3}


def test_a_template_is_sent_to_reply_and_read_by_its_field(study):
    file, sent = study.folder / "prompt.j2", []
    file.write_text("{% for e in examples %}{{ e.input }}={{ e.answer }} {% endfor %}{{ input }}?")
    source = SimpleNamespace(reply=lambda message: sent.append(message) or '{"sick": "yes"}')
    first, second = study.dataset().items([0, 1])
    asked = Prompt("Sick?", ("No", "Yes"), (Demonstration(first, 0),), (second,))
    model = fairtest.load_model(source, template=file, answer_field="sick")
    assert model.answers([asked]) == [[1]]
    assert sent == [[first.load(), "=No ", second.load(), "?"]]
    with pytest.raises(InputError, match="needs a `template`"):
        fairtest.load_model(source)
    with pytest.raises(InputError, match="no method to send it to"):
        fairtest.load_model(SimpleNamespace(answer=list), template=file)


def test_cached_replies_are_read_by_the_parser_of_today(study):
    source = SimpleNamespace(answer=lambda prompt: ["risk 7"], version="1")
    for cut, answer in [(5, 1), (9, 0)]:
        model = fairtest.load_model(source, parser=lambda text, cut=cut: int(text[-1]) > cut)
        asked = [prompt(1, repeat=repeat) for repeat in range(3)]
        assert model.answers(asked) == [[answer]] * 3


@pytest.mark.slow
def test_xdist_workers_share_one_inference(study, project):
    pytest.importorskip("xdist")
    study.write_module(BRIGHTNESS)
    config = study.folder / "fairtest.toml"
    config.write_text(CONFIG.format(dataset='image = "file"'))
    options = [f"--fairtest-config={config}", "--model=python:mine:Brightness", "-k", "gap"]
    project.runpytest_subprocess("suites", "-n", "2", *options)
    checks = json.loads((project.path / "fairtest-report/results.json").read_text())["checks"]
    assert len(checks) == 6
    assert inputs_seen(study) == 2 * (ROWS + TRIAL)  # once for each label


@pytest.mark.parametrize("method", ["score", "embed"])
def test_an_output_that_depends_on_its_batch_is_refused(study, method):
    def padded(texts, *_):
        return [len(text) / max(map(len, texts)) + int(text[-1]) for text in texts]

    def outputs(**keys):
        model = fairtest.load_model(SimpleNamespace(**{method: padded}), **keys)
        rows = study.dataset('text = "note"').with_texts(
            ["a" * n + str(n % 2) for n in range(ROWS)]
        )
        return (
            model.scores(rows, "sick").values if method == "score" else model.embeddings(rows).rows
        )

    with pytest.raises(InputError, match="one output alone and another in a batch"):
        outputs()
    assert len(outputs(batch=1)) == ROWS


@pytest.mark.parametrize("as_words", [False, True])
def test_a_model_that_samples_is_not_taken_for_one_that_depends_on_its_batch(study, as_words):
    rng, dataset = np.random.default_rng(0), study.dataset('text = "note"')

    def score(texts, label):
        drawn = rng.random(len(texts))
        return np.where(drawn < 0.1, "yes", "no") if as_words else drawn

    model = fairtest.load_model(SimpleNamespace(score=score))
    assert all(len(model.scores(dataset, "sick").values) == ROWS for _ in range(30))


def test_other_code_or_weights_are_another_version(study):
    source = "import numpy as np\nclass Net:\n    def __init__(self):\n"
    source += "        self.weights = np.load(__file__.replace('.py', '.npy'))\n"
    source += "    def score(self, inputs, label): ...\n"

    def versions(code, weight):
        study.write_module(code)
        np.save(study.folder / "mine.npy", [weight])
        return tuple(study.load('model = "python:mine:Net"')[0].info.versions)

    assert versions(source, 1) == versions(source, 1)
    assert len({versions(source, 1), versions(source, 2), versions(source + "X = 1", 1)}) == 3
    in_the_module = source.replace("self.weights", "pass  #") + "W = np.load(FILE)"
    in_the_module = in_the_module.replace("FILE", "__file__.replace('.py', '.npy')")
    assert versions(in_the_module, 1) != versions(in_the_module, 2)
