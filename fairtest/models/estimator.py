"""A fitted scikit-learn classifier or regressor."""

from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from fairtest.config import Config
from fairtest.config.models import ModelConfig
from fairtest.data import Dataset, read_embeddings
from fairtest.errors import InputError, unknown
from fairtest.models.base import Run, Scores
from fairtest.models.batched import checked
from fairtest.models.by_label import deployed, scores_for
from fairtest.models.user_object import PythonModel

METHODS = ("predict_proba", "decision_function", "predict")
KEYS = ("scores", "threshold", "embeddings", "table", "id", "options", "batch")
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

    def scores(self, dataset: Dataset, label: str) -> Scores:
        wanted = scores_for(self.name, self.keys, dataset, label)
        outputs = self._predictions(dataset).astype(np.float64)
        classes = self._classes(outputs.shape[1])
        at = self._class_for(wanted, classes, label)
        if len(classes) == 2 and outputs.shape[1] == 1:  # a margin in favour of the second class
            return deployed(
                self.name,
                self.keys,
                dataset,
                label,
                Scores(outputs[:, 0] if at else -outputs[:, 0]),
            )
        return deployed(self.name, self.keys, dataset, label, Scores(outputs[:, at]))

    def _classes(self, width: int) -> list[Any]:
        """The classes of a classifier with one target; else the numbers of the outputs."""
        classes = getattr(self.source, "classes_", None)
        if self._method == "predict" or not isinstance(classes, np.ndarray) or classes.ndim != 1:
            return [str(at) for at in range(width)]
        if len(classes) < 2:
            raise InputError(f"The estimator {self.name!r} was fitted on one class only.")
        # With several targets, some estimators number them in classes_ as if they were classes.
        last = self.source[-1] if isinstance(self.source, Pipeline) else self.source
        several = getattr(last, "multilabel_", False) or (
            getattr(last, "out_activation_", None) == "logistic" and last.n_outputs_ > 1
        )
        return [str(at) for at in range(width)] if several else list(classes.tolist())

    def _class_for(self, wanted: Any, classes: list[Any], label: str) -> int:
        if wanted is None and (len(classes) == 1 or classes in ([0, 1], [-1, 1])):
            return len(classes) - 1
        wanted = label if wanted is None else wanted
        for at, name in enumerate(classes):
            if wanted == name or str(wanted) == str(name):
                return at
        error = unknown("class", str(wanted), map(str, classes), f"the estimator {self.name!r}")
        raise InputError(
            f'{error} Name the one that scores this label with scores = {{ "{label}" = "CLASS" }}.'
        )

    def _predictions(self, dataset: Dataset) -> Any:
        keys, origin = self.keys, f"{self._method}() of the model {self.name!r}"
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
            returned = np.concatenate([self._predict(matrix[block]) for block in blocks])
        elif columns is not None:
            for column in columns:
                if column not in dataset.frame.columns:
                    where = f"the table, which the estimator {self.name!r} was fitted on"
                    raise unknown("column", column, map(str, dataset.frame.columns), where)
            returned = self._predict(dataset.frame[list(columns)])
        elif width is not None or not dataset.has_items:
            raise InputError(
                f"The estimator {self.name!r} does not name the columns it was fitted on. Give "
                'its input as embeddings = ["COLUMN", ...] or embeddings = "FILE.npy".'
            )
        else:
            found = self.outputs(dataset, f"{self._method}()", self._predict)
            return found.matrix[found.rows]
        return checked(returned, origin, dataset.source_rows)

    def _predict(self, inputs: Any) -> Any:
        returned = getattr(self.source, self._method)(inputs)
        if self._method == "predict_proba" and isinstance(returned, list):  # one array a target
            return np.column_stack([target[:, -1] for target in returned])
        return returned
