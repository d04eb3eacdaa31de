"""A head on an encoder's features, audited as a model of its own."""

from importlib.metadata import version

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from fairtest.cache import Arrays, computed_once, content_key
from fairtest.data import Dataset
from fairtest.details import Cell, ModelInfo
from fairtest.errors import InputError, NotApplicableError
from fairtest.models.base import Embeddings, Model, Scores
from fairtest.models.device import require_torch
from fairtest.models.stored import StoredModel
from fairtest.progress import progress

HIDDEN_LAYERS = {"linear": 0, "mlp-3": 3, "mlp-5": 5}
# Raise it when a change to training.py changes the weights.
RECIPE = 1
BLOCK_ROWS = 4096
FEWEST_TO_CHOOSE_ON = 30


class Head(Model):
    def __init__(self, name: str, encoder: Model, shape: str) -> None:
        super().__init__(name)
        require_torch(f"The head {name}")
        self.kind = f"{shape} head on {encoder.name}"
        self._encoder = encoder
        self._hidden_layers = HIDDEN_LAYERS[shape]
        self._split: tuple[Dataset, Dataset] | None = None
        self._choice: dict[str, Cell] = {}

    def audited_rows(self, dataset: Dataset) -> Dataset:
        training, validation, test = dataset.training_split()
        self._split = training, validation
        return test

    def scores(self, dataset: Dataset, label: str) -> Scores:
        if self._split is None:
            raise RuntimeError("A head scores only the rows that audited_rows() gave.")
        training, validation = self._split
        for part, rows in (("training", training), ("validation", validation)):
            self._require_both_classes(part, rows, label)
        labels = tuple(sorted({*dataset.labels, label}))
        weights = training.remember(
            (self, labels), lambda: self._train(training, validation, labels)
        )
        self._choice = {
            "learning rate": weights["learning_rate"].item(),
            "epochs": weights["epoch"].item(),
            "validation loss": round(weights["loss"].item(), 4),
        }
        found = dataset.remember(
            (self, labels), lambda: _predict(weights, self._features(self._encoder, dataset))
        )
        return Scores(found[:, labels.index(label)])

    def embeddings(self, dataset: Dataset) -> Embeddings:
        raise NotApplicableError("a head's features are audited under its encoder's name")

    @property
    def info(self) -> ModelInfo:
        settings: dict[str, Cell] = {}
        notes = ["fairtest trained this head, on patients who are not among the audited rows."]
        if self._split:
            notes += _thin_validation(self._split[1])
            settings = {
                "training rows": len(self._split[0]),
                "validation rows": len(self._split[1]),
            }
        stored = isinstance(self._encoder, StoredModel)
        return ModelInfo(
            name=self.name,
            kind=self.kind,
            reference=self.reference,
            versions=[] if stored else self._encoder.info.versions,
            settings=settings | self._choice,
            notes=notes,
        )

    def _require_both_classes(self, part: str, rows: Dataset, label: str) -> None:
        truth = rows.label(label).truth
        for value, kind in ((1, "positive"), (0, "negative")):
            if not (truth == value).any():
                raise InputError(
                    f"The head {self.name!r} cannot learn {label!r}: none of its {len(rows):,} "
                    f"{part} rows is {kind}. Add rows, or set heads = false for the encoder."
                )

    def _features(self, encoder: Model, rows: Dataset) -> Embeddings:
        try:
            return encoder.embeddings(rows)
        except NotApplicableError as error:
            raise InputError(f"{self.name!r} has no features to train on: {error}.") from None

    def _train(self, training: Dataset, validation: Dataset, labels: tuple[str, ...]) -> Arrays:
        config = training.config
        seed = config.statistics.seed
        sources = self._encoder, self._encoder
        if isinstance(self._encoder, StoredModel):
            sources = self._encoder.training_sources(config)
        sets = []
        for rows, source in zip((training, validation), sources, strict=True):
            found, order = self._features(source, rows), rows.shuffled_rows(seed)
            features = np.asarray(found.matrix[found.rows[order]], np.float32)
            sets.append((features, np.column_stack([rows.label(n).truth[order] for n in labels])))
        _require_same_width(sets[0][0], sets[1][0])

        def train() -> Arrays:
            from fairtest.models.heads.training import PROGRESS_STEPS, train_head

            with progress(f"Training {self.name}", PROGRESS_STEPS) as advance:
                return train_head(sets[0], sets[1], self._hidden_layers, seed, advance)

        key = content_key(
            "head", RECIPE, version("torch"), self._hidden_layers, seed, *sum(sets, ())
        )
        return computed_once(config.cache, key, train)


def _thin_validation(validation: Dataset) -> list[str]:
    """Say so if the head was chosen on too few rows to tell a good epoch from a lucky one."""
    truths = [validation.label(label).truth for label in validation.labels]
    rarer = sum(min(np.sum(truth == 0), np.sum(truth == 1)) for truth in truths)
    if not truths or rarer >= FEWEST_TO_CHOOSE_ON:
        return []
    return [
        f"Its validation rows hold only {rarer} cases of the rarer answer, so its learning rate "
        "and epochs were chosen largely by chance, and it may be undertrained."
    ]


def _predict(weights: Arrays, features: Embeddings) -> NDArray[np.float64]:
    """Probabilities, a column a label. In NumPy, so that a trained head needs no torch."""
    _require_same_width(weights["weight0"], features.matrix)
    distinct, rows = np.unique(features.rows, return_inverse=True)
    layers = sum(name.startswith("weight") for name in weights)
    blocks = []
    for block in np.split(distinct, range(BLOCK_ROWS, len(distinct), BLOCK_ROWS)):
        values = (features.matrix[block] - weights["mean"]) / weights["scale"]
        for at in range(layers):
            values = np.maximum(values, 0) if at else values
            values = values @ weights[f"weight{at}"].T + weights[f"bias{at}"]
        blocks.append(expit(values))
    return np.concatenate(blocks)[rows]


def _require_same_width(training: NDArray[np.floating], other: NDArray[np.floating]) -> None:
    if training.shape[1] != other.shape[1]:
        raise InputError(
            f"The embeddings of the training rows have {training.shape[1]} columns, and those of "
            f"other rows {other.shape[1]}. Take them all from the same encoder."
        )
