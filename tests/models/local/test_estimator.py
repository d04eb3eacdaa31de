import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import fairtest
from fairtest import InputError

COLUMNS = ["e2", "e1"]


def scores(study, estimator, dataset='image = "file"', **keys):
    return fairtest.load_model(estimator, **keys).scores(study.dataset(dataset), "sick").values


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [
        (LogisticRegression(), lambda fitted, x: fitted.predict_proba(x)[:, 1]),
        (LinearSVC(), lambda fitted, x: fitted.decision_function(x)),
        (LinearRegression(), lambda fitted, x: fitted.predict(x)),
    ],
)
def test_it_reads_the_columns_it_was_fitted_on(study, estimator, expected):
    x = study.table[COLUMNS]
    estimator.fit(x, study.table.sick)
    assert scores(study, estimator) == pytest.approx(expected(estimator, x))


def test_it_reads_embeddings(study):
    x = study.table[COLUMNS].to_numpy()
    estimator = LogisticRegression().fit(x, study.table.sick)
    assert scores(study, estimator, embeddings=x) == pytest.approx(estimator.predict_proba(x)[:, 1])
    with pytest.raises(InputError, match="does not name the columns"):
        scores(study, estimator)
    with pytest.raises(InputError, match="fitted on 2 features"):
        scores(study, estimator, embeddings=x[:, :1])


def test_a_pipeline_reads_texts(study):
    notes = study.table.note
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression()).fit(notes, study.table.sick)
    found = scores(study, pipeline, 'text = "note"')
    assert found == pytest.approx(pipeline.predict_proba(notes)[:, 1])


@pytest.mark.parametrize("kind", [LogisticRegression, LinearSVC])
def test_named_classes_are_never_guessed(study, kind):
    estimator = kind().fit(study.table[COLUMNS], np.where(study.table.sick, "ill", "well"))
    with pytest.raises(InputError, match="Valid choices: ill, well"):
        scores(study, estimator)
    assert np.corrcoef(scores(study, estimator, scores="ill"), study.table.sick)[0, 1] > 0.7


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        RandomForestClassifier(5, random_state=0),
        OneVsRestClassifier(LogisticRegression()),
        MLPClassifier((8,), solver="lbfgs", max_iter=30, random_state=0),
    ],
)
def test_two_targets_are_not_taken_for_two_classes(study, estimator):
    estimator.fit(study.table[COLUMNS], np.column_stack([study.table.sick, study.table.e2 > 0]))
    with pytest.raises(InputError, match="Valid choices: 0, 1"):
        scores(study, estimator)
    assert np.corrcoef(scores(study, estimator, scores={"sick": 0}), study.table.sick)[0, 1] > 0.7


@pytest.mark.parametrize(
    ("estimator", "label"),
    [
        (LogisticRegression(), "lesion"),
        (LinearSVC(), "lesion"),
        (LogisticRegression(), "grade"),
        (LinearRegression(), "size"),
    ],
)
def test_classes_grades_and_numbers_are_its_own_predictions(study, estimator, label):
    x, dataset = study.table[COLUMNS], study.dataset(kinds=True)
    expected = estimator.fit(x, study.table[label]).predict(x)
    found = fairtest.load_model(estimator).scores(dataset, label)
    if label == "size":
        assert found.values == pytest.approx(expected)
    else:
        assert list(np.array(dataset.label(label).classes)[found.values]) == [*map(str, expected)]
    assert (found.probabilities is not None) == hasattr(estimator, "predict_proba")


@pytest.mark.parametrize("keys", [{}, {"scores": {"severe": [1, 2]}}])
def test_a_binary_label_sums_its_classes(study, keys):
    x = study.table[COLUMNS]
    estimator = LogisticRegression().fit(x, study.table.grade)
    found = fairtest.load_model(estimator, **keys).scores(study.dataset(kinds=True), "severe")
    assert found.values == pytest.approx(1 - estimator.predict_proba(x)[:, 0])


def test_what_it_raises_is_not_quoted(study):
    estimator = LogisticRegression().fit(
        study.table[["e1"]].set_axis(["note"], axis=1), study.table.sick
    )
    with pytest.raises(fairtest.ModelError, match="raised ValueError") as error:
        scores(study, estimator)
    assert " day " not in str(error.value)


def test_unusable_estimators(study):
    with pytest.raises(InputError, match="not fitted"):
        fairtest.load_model(LogisticRegression())
    with pytest.raises(InputError, match="predicts nothing"):
        fairtest.load_model(PCA().fit(study.table[COLUMNS]))
    other = study.table[["e1"]].rename(columns={"e1": "e_1"})
    with pytest.raises(InputError, match="Did you mean 'e1'"):
        scores(study, LogisticRegression().fit(other, study.table.sick))
