"""A fitted scikit-learn classifier or regressor."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from fairtest.config import Config
from fairtest.config.models import ModelConfig
from fairtest.core.errors import InputError, unknown
from fairtest.data import Dataset, Label, read_embeddings
from fairtest.models.base import Run, Scores
from fairtest.models.batched import checked
from fairtest.models.by_label import deployed, picked_outputs, positive_classes, scores_for
from fairtest.models.estimator_input import fitted_columns
from fairtest.models.user_object import COMMON_KEYS, PythonModel

METHODS = ("predict_proba", "decision_function", "predict")
KEYS = ("scores", "threshold", "embeddings", "table", "id", *COMMON_KEYS)
BLOCK_ROWS = 10_000
ROWS_TRIED_ALONE = 4


class Estimator(PythonModel):
    """Its input is `embeddings`, else the columns it was fitted on, else the texts or images."""

    kind = "scikit-learn estimator"

    def __init__(
        self, name: str, source: Any, keys: ModelConfig, config: Config, run: Run | None
    ) -> None:
        super().__init__(name, source, keys, config, run)
        keys.allow_only(KEYS, name, "a scikit-learn estimator")
        try:
            check_is_fitted(source)
        except NotFittedError:
            raise InputError(f"The estimator {name!r} is not fitted. Call fit() first.") from None
        self._final = _final_step(source)
        self._has_threshold = isinstance(
            self._final, FixedThresholdClassifier | TunedThresholdClassifierCV
        )
        # A threshold is on the scale of its own method.
        own = [self._final.response_method] if self._has_threshold else []
        method = next((each for each in (*own, *METHODS) if hasattr(source, each)), None)
        if method is None:
            raise InputError(
                f"The estimator {name!r} predicts nothing: it has no {' or '.join(METHODS)}. "
                "End its pipeline with a classifier."
            )
        self._method = method

    def reads_text(self, dataset: Dataset) -> bool:
        numeric = self.keys.embeddings is not None or hasattr(self.source, "n_features_in_")
        return not numeric and super().reads_text(dataset)

    def scores(self, dataset: Dataset, label: str) -> Scores:
        wanted = scores_for(self.name, self.keys, dataset, label)
        truth, method, classes = dataset.label(label), self._method, self._classes
        if truth.kind == "number" or (truth.kind != "binary" and method != "predict_proba"):
            method = "predict"
        matrix = self._predictions(dataset, method)
        decided = matrix if method == "predict" else None
        if decided is None and hasattr(self.source, "predict"):
            decided = self._predictions(dataset, "predict")
        # With several targets, some estimators number them in classes_ as if they were classes.
        if decided is not None and decided.shape[1] > 1 and (classes or self._target_classes):
            if isinstance(wanted, list):
                raise InputError(
                    f"The estimator {self.name!r} has several targets. In its `scores`, give the "
                    f"number of one for {label!r}."
                )
            targets = list(range(decided.shape[1]))
            target = self._position(label if wanted is None else wanted, targets, label)
            matrix, classes = self._of_target(matrix, target, len(targets))
            decided, wanted = decided[:, [target]], None
        if method == "predict" and classes and truth.kind == "binary" and decided is not None:
            matrix = (decided == np.array(classes, decided.dtype)).astype(np.float64)
        elif method == "predict":
            classes = None
        elif classes and len(classes) == 2 and matrix.shape[1] == 1:  # for the second class
            matrix = np.column_stack([(method == "predict_proba") - matrix, matrix])
        picked = self._picked(wanted, truth, classes, matrix.shape[1])
        outputs = picked_outputs(dataset, label, matrix, picked, classes and [*map(str, classes)])
        found = deployed(self.name, self.keys, dataset, label, outputs)
        if method == "predict" and classes:
            return replace(found, decided=True)
        if decided is None or len(classes or ()) != 2 or not isinstance(picked, int):
            return found
        positive = decided[:, 0] == np.array(classes, decided.dtype)[picked]
        is_plain = not self._has_threshold and np.array_equal(positive, matrix.argmax(1) == picked)
        if is_plain or found.threshold is not None or found.group_thresholds:
            return found
        return self._as_it_decides(found, positive)

    def _as_it_decides(self, found: Scores, positive: NDArray[np.bool_]) -> Scores:
        """With the threshold that gives predict()'s decisions or, failing that, with those."""
        if self._has_threshold:
            middle = 0.5 if self._method == "predict_proba" else 0.0
            own: Any = getattr(
                self._final, "best_threshold_", getattr(self._final, "threshold", None)
            )
            own = middle if isinstance(own, str) else float(own)  # "auto"
            # Its threshold may be for the class that is negative here.
            for threshold in (own, float(np.nextafter(2 * middle - own, np.inf))):
                if np.array_equal(np.asarray(found.flagged(threshold)), positive):
                    return replace(found, threshold=threshold)
        return replace(found, decisions=positive.astype(np.float64))

    @property
    def _classes(self) -> list[Any] | None:
        classes = getattr(self.source, "classes_", None)
        if not isinstance(classes, np.ndarray) or classes.ndim != 1:
            return None
        if len(classes) < 2:
            raise InputError(f"The estimator {self.name!r} was fitted on one class only.")
        return list(classes.tolist())

    @property
    def _target_classes(self) -> list[list[Any]]:
        """Where it keeps the classes of each of several targets."""
        classes = getattr(self.source, "classes_", None)
        is_nested = isinstance(classes, list) and all(np.ndim(each) == 1 for each in classes)
        return [np.asarray(each).tolist() for each in classes or ()] if is_nested else []

    def _of_target(
        self, matrix: NDArray[Any], target: int, count: int
    ) -> tuple[NDArray[Any], list[Any]]:
        """One target's columns, and its classes."""
        classes = self._target_classes or [[0, 1]] * count
        if matrix.shape[1] == count:
            return matrix[:, [target]], classes[target]
        start = sum(map(len, classes[:target]))
        return matrix[:, start : start + len(classes[target])], classes[target]

    def _picked(
        self, wanted: Any, label: Label, classes: list[Any] | None, width: int
    ) -> int | list[int] | None:
        if wanted is None and (width == 1 or (classes and label.kind != "binary")):
            return None
        if wanted is None and classes and label.name not in classes:
            if sides := positive_classes(label, list(map(str, classes))):
                return sides if sides[1:] else sides[0]
            if classes in ([0, 1], [-1, 1]):  # it was fitted on a recoded label
                return 1
        names = classes or [str(at) for at in range(width)]
        if isinstance(wanted, list) or (classes and label.kind != "binary"):
            several = wanted if isinstance(wanted, list) else [wanted]
            return [self._position(each, names, label.name) for each in several]
        return self._position(label.name if wanted is None else wanted, names, label.name)

    def _position(self, wanted: Any, classes: list[Any], label: str) -> int:
        for at, name in enumerate(classes):
            if wanted == name or str(wanted) == str(name):
                return at
        error = unknown("class", str(wanted), map(str, classes), f"the estimator {self.name!r}")
        raise InputError(
            f'{error} Name the one that scores this label with scores = {{ "{label}" = "CLASS" }}.'
        )

    def _predictions(self, dataset: Dataset, method: str) -> NDArray[Any]:
        keys, origin = self.keys, f"{method}() of the model {self.name!r}"
        predict = partial(self._predict, method)
        width = getattr(self.source, "n_features_in_", None)
        if keys.embeddings is not None:
            matrix, rows = read_embeddings(dataset, keys.embeddings, table=keys.table, id=keys.id)
            if width not in (None, matrix.shape[1]):
                raise InputError(
                    f"The estimator {self.name!r} was fitted on {width} features, and its "
                    f"`embeddings` have {matrix.shape[1]}. Give it the ones it was fitted on."
                )
            inputs: Any = matrix
        elif hasattr(self.source, "feature_names_in_"):
            inputs, rows = self._columns(dataset).iloc, np.arange(len(dataset))
        elif width is not None or not dataset.has_items:
            raise InputError(
                f"The estimator {self.name!r} does not name the columns it was fitted on. Give "
                'its input as embeddings = ["COLUMN", ...] or embeddings = "FILE.npy".'
            )
        else:
            return self.predictions(dataset, f"{method}()", predict)

        def ask(blocks: list[NDArray[np.intp]]) -> NDArray[Any]:
            returned = np.concatenate([predict(inputs[rows[block]]) for block in blocks])
            return checked(returned, origin, dataset.source_rows[np.hstack(blocks)], words=True)

        found = ask(np.split(np.arange(len(rows)), range(BLOCK_ROWS, len(rows), BLOCK_ROWS)))
        if method == self._method and found.dtype.kind == "f":
            tried = dataset.shuffled_rows(0)[:ROWS_TRIED_ALONE]
            if np.abs(ask([*tried[:, None]]) - found[tried]).max() > 1e-3 * found.std() + 1e-6:
                raise InputError(
                    f"{origin} gives a row another output alone than among others, so the audit "
                    "would not be of the model in use. Make each step transform a row by itself, "
                    "with what it learnt in fit(), and draw nothing at random."
                )
        return found

    def _columns(self, dataset: Dataset) -> Any:
        columns = partial(fitted_columns, self.name, self.source, dataset)
        return dataset.remember((self, "columns"), columns) if self.run else columns()

    def _predict(self, method: str, inputs: Any) -> Any:
        with self.calling(f"{method}()"):
            returned = getattr(self.source, method)(inputs)
        if method == "predict_proba" and isinstance(returned, list):  # one array a target
            return np.hstack(returned)
        return returned.toarray() if hasattr(returned, "toarray") else returned  # sparse targets


def _final_step(estimator: Any) -> Any:
    """What makes the decisions, inside pipelines, searches and frozen estimators."""
    if isinstance(estimator, Pipeline):
        return _final_step(estimator[-1])
    if isinstance(estimator, FrozenEstimator):
        return _final_step(estimator.estimator)
    best = getattr(estimator, "best_estimator_", None)
    return estimator if best is None else _final_step(best)
