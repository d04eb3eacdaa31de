"""A fitted scikit-learn classifier or regressor."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from fairtest.config import Config
from fairtest.config.models import ModelConfig
from fairtest.core.errors import InputError, unknown
from fairtest.data import Dataset, Label, read_embeddings
from fairtest.models.base import Run, Scores
from fairtest.models.batched import checked
from fairtest.models.by_label import deployed, picked_outputs, positive_classes, scores_for
from fairtest.models.user_object import COMMON_KEYS, PythonModel

METHODS = ("predict_proba", "decision_function", "predict")
KEYS = ("scores", "threshold", "embeddings", "table", "id", *COMMON_KEYS)
BLOCK_ROWS = 10_000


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
        method = next((method for method in METHODS if hasattr(source, method)), None)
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
        truth, method = dataset.label(label), self._method
        if truth.kind == "number" or (truth.kind != "binary" and not self._gives_probabilities):
            method = "predict"
        matrix = self._predictions(dataset, method)
        named = None if method == "predict" else self._classes
        if named and len(named) == 2 and matrix.shape[1] == 1:  # a margin for the second class
            matrix = np.column_stack([-matrix, matrix])
        picked = self._picked(wanted, truth, named, matrix.shape[1])
        outputs = picked_outputs(dataset, label, matrix, picked, named and list(map(str, named)))
        return deployed(self.name, self.keys, dataset, label, outputs)

    @property
    def _gives_probabilities(self) -> bool:
        return self._method == "predict_proba" and self._classes is not None

    @property
    def _classes(self) -> list[Any] | None:
        """Those of a classifier with one target."""
        classes = getattr(self.source, "classes_", None)
        if not isinstance(classes, np.ndarray) or classes.ndim != 1:
            return None
        if len(classes) < 2:
            raise InputError(f"The estimator {self.name!r} was fitted on one class only.")
        # With several targets, some estimators number them in classes_ as if they were classes.
        last = self.source[-1] if isinstance(self.source, Pipeline) else self.source
        several = getattr(last, "multilabel_", False) or (
            getattr(last, "out_activation_", None) == "logistic" and last.n_outputs_ > 1
        )
        return None if several else list(classes.tolist())

    def _picked(
        self, wanted: Any, label: Label, classes: list[Any] | None, width: int
    ) -> int | list[int] | None:
        if wanted is None and (width == 1 or (classes and label.kind != "binary")):
            return None
        if wanted is None and classes in ([0, 1], [-1, 1]):
            return 1
        if wanted is None and classes and label.name not in classes:
            sides = positive_classes(label, list(map(str, classes)))
            if sides:
                return sides if sides[1:] else sides[0]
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

    def _predictions(self, dataset: Dataset, method: str) -> Any:
        keys, origin = self.keys, f"{method}() of the model {self.name!r}"
        predict = partial(self._predict, method)
        columns = getattr(self.source, "feature_names_in_", None)
        width = getattr(self.source, "n_features_in_", None)
        if keys.embeddings is not None:
            matrix, rows = read_embeddings(dataset, keys.embeddings, table=keys.table, id=keys.id)
            if width not in (None, matrix.shape[1]):
                raise InputError(
                    f"The estimator {self.name!r} was fitted on {width} features, and its "
                    f"`embeddings` have {matrix.shape[1]}. Give it the ones it was fitted on."
                )
            blocks = np.split(rows, range(BLOCK_ROWS, len(rows), BLOCK_ROWS))
            returned = np.concatenate([predict(matrix[block]) for block in blocks])
        elif columns is not None:
            for column in columns:
                if column not in dataset.frame.columns:
                    where = f"the table, which the estimator {self.name!r} was fitted on"
                    raise unknown("column", column, map(str, dataset.frame.columns), where)
            returned = predict(dataset.frame[list(columns)])
        elif width is not None or not dataset.has_items:
            raise InputError(
                f"The estimator {self.name!r} does not name the columns it was fitted on. Give "
                'its input as embeddings = ["COLUMN", ...] or embeddings = "FILE.npy".'
            )
        else:
            return self.predictions(dataset, f"{method}()", predict)
        return checked(returned, origin, dataset.source_rows, words=True)

    def _predict(self, method: str, inputs: Any) -> Any:
        with self.calling(f"{method}()"):
            returned = getattr(self.source, method)(inputs)
        if method == "predict_proba" and isinstance(returned, list):  # one array a target
            return np.column_stack([target[:, -1] for target in returned])
        return returned
