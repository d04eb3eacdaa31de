import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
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
        GridSearchCV(MLPClassifier((8,), solver="lbfgs", max_iter=30, random_state=0), {}, cv=2),
        RidgeClassifier(),
        MultiOutputClassifier(LogisticRegression()),
        ClassifierChain(LogisticRegression()),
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


def encoding(wrap=lambda pipeline: pipeline):
    one_hot = make_pipeline(
        SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
    )
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["smoker", "region"]),
        (one_hot, ["ward"]),
        (SimpleImputer(), ["dose"]),
    )
    return wrap(make_pipeline(columns, LogisticRegression()))


def typed_columns(study, **reading):
    rng, sick = np.random.default_rng(0), study.table.sick.to_numpy()
    choices = {"smoker": ["False", "True"], "ward": ["01", "02"], "region": ["EU", "NA"]}
    for column, values in (choices | {"dose": ["1.5", "NA", "3"]}).items():
        study.table[column] = np.array(values)[(sick + (rng.random(len(sick)) < 0.3)) % len(values)]
    study.save()
    return pd.read_csv(study.folder / "table.csv", **reading)[[*choices, "dose"]]


@pytest.mark.parametrize(
    "reading",
    [{}, {"dtype": {"ward": str}}, {"keep_default_na": False, "na_values": {"dose": "NA"}}],
)
def test_columns_have_the_types_that_it_was_fitted_on(study, reading):
    x = typed_columns(study, **reading)
    pipeline = encoding().fit(x, study.table.sick)
    assert scores(study, pipeline) == pytest.approx(pipeline.predict_proba(x)[:, 1])


@pytest.mark.parametrize(
    "wrap", [lambda e: e, lambda e: GridSearchCV(e, {}), lambda e: CalibratedClassifierCV(e, cv=2)]
)
@pytest.mark.parametrize("column", ["smoker", "ward"])
def test_a_column_that_its_encoder_never_saw_is_an_error(study, wrap, column):
    x = typed_columns(study)
    x[column] = np.where(study.table.sick, "p", "q")
    with pytest.raises(InputError, match=f"No value of '{column}' in table.csv"):
        scores(study, encoding(wrap).fit(x, study.table.sick))


class OwnRule(LogisticRegression):
    def predict(self, x):
        return (self.predict_proba(x)[:, 1] > 0.1).astype(int)


def fixed(threshold, **keys):
    return FixedThresholdClassifier(LogisticRegression(), threshold=threshold, **keys)


@pytest.mark.parametrize(
    ("estimator", "threshold"),
    [
        (fixed(0.2), 0.2),
        (fixed("auto"), 0.5),
        (fixed(0.2, pos_label=0), 0.8),
        (fixed(-1, response_method="decision_function"), -1),
        (make_pipeline(StandardScaler(), fixed(0.2)), 0.2),
        (GridSearchCV(fixed(0.5), {"threshold": [0.2]}), 0.2),
        (OwnRule(), None),
    ],
)
def test_its_own_threshold_is_the_deployed_one(study, estimator, threshold):
    x = study.table[COLUMNS]
    for model in (estimator.fit(x, study.table.sick), FrozenEstimator(estimator)):
        found = fairtest.load_model(model).scores(study.dataset(), "sick")
        assert found.threshold == pytest.approx(threshold)
        assert np.array_equal(found.flagged(), estimator.predict(x))
    assert (
        fairtest.load_model(model, threshold=0.7).scores(study.dataset(), "sick").threshold == 0.7
    )


@pytest.mark.parametrize("positive", [0, 1])
def test_a_tuned_threshold_is_the_deployed_one(study, positive):
    x, scorer = study.table[COLUMNS], make_scorer(f1_score, pos_label=positive)
    tuned = TunedThresholdClassifierCV(LogisticRegression(), scoring=scorer, cv=2, thresholds=8)
    found = fairtest.load_model(tuned.fit(x, study.table.sick)).scores(study.dataset(), "sick")
    own = tuned.best_threshold_
    assert found.threshold == pytest.approx(own if positive else 1 - own)
    assert np.array_equal(found.flagged(), tuned.predict(x))


class OnlyDecides(LogisticRegression):
    def __getattribute__(self, name):
        if name in ("predict_proba", "decision_function"):
            raise AttributeError(name)
        return super().__getattribute__(name)

    def predict(self, x):
        return (x.e1 > 0.5).to_numpy(int)


@pytest.mark.parametrize("estimator", [LogisticRegression(), LinearSVC(), OnlyDecides()])
def test_the_label_says_which_class_is_positive(study, estimator):
    labels = {"well": {"column": "sick", "positive": [0], "negative": [1]}}
    dataset = fairtest.load_dataset(study.folder / "table.csv", labels=labels)
    model = fairtest.load_model(estimator.fit(study.table[COLUMNS], study.table.sick))
    assert np.corrcoef(model.scores(dataset, "well").values, study.table.sick)[0, 1] < -0.7


def test_an_output_that_follows_the_batch_is_refused(study):
    centred = make_pipeline(FunctionTransformer(lambda x: x - x.mean()), LogisticRegression())
    with pytest.raises(InputError, match="alone than among others"):
        scores(study, centred.fit(study.table[COLUMNS], study.table.sick))
