"""A head on an encoder's features, audited as a model of its own."""

from dataclasses import astuple
from importlib.metadata import version

import numpy as np
from numpy.typing import NDArray

from fairtest.config import Config
from fairtest.config.models import ModelConfig
from fairtest.core.cache import Arrays, content_key
from fairtest.core.errors import InputError, NotApplicableError
from fairtest.core.model_info import ModelInfo
from fairtest.core.notes import Fact, Note
from fairtest.core.progress import progress
from fairtest.core.stored import Cell
from fairtest.data import Dataset
from fairtest.models.base import Embeddings, Model, Run, Scores
from fairtest.models.by_label import deployed
from fairtest.models.device import require_torch
from fairtest.models.heads.targets import (
    Targets,
    balancing_weights,
    read_label,
    require_learnable,
    targets_of,
    thin_validation,
    truths,
)
from fairtest.models.names import keys_of
from fairtest.models.output_cache import OutputCache
from fairtest.models.stored import StoredModel

HIDDEN_LAYERS = {"linear": 0, "mlp-3": 3, "mlp-5": 5}
# Raise it when a change to training.py changes the weights.
RECIPE = 2
BLOCK_ROWS = 4096


class Head(Model):
    def __init__(self, name: str, encoder: Model, shape: str, config: Config, run: Run) -> None:
        super().__init__(name)
        require_torch(f"The head {name}")
        self.kind = f"{shape} head on {encoder.name}"
        self.encoder = encoder
        self._hidden_layers = HIDDEN_LAYERS[shape]
        self.balance_by = None if self.reference else keys_of(encoder.name, config).balance_by
        self._split: tuple[Dataset, Dataset] | None = None
        self._choice: dict[str, Cell] = {}
        # Its weights go by the content of its rows, and last as long as their features do.
        self._cache = OutputCache(
            config.cache, name, run.id, lambda: "head" if encoder.pinned else None
        )

    def audited_rows(self, dataset: Dataset) -> Dataset:
        training, validation, test = self.encoder.audited_rows(dataset).training_split()
        self._split = training, validation
        return test

    def reads_text(self, dataset: Dataset) -> bool:
        return self.encoder.reads_text(dataset)

    def scores(self, dataset: Dataset, label: str) -> Scores:
        if self._split is None:
            raise InputError(f"{self.name!r} scores only the rows that audited_rows() gave.")
        training, validation = self._split
        require_learnable(self.name, label, training, validation)
        targets = targets_of(training, label)
        weights = training.remember(
            (self, "weights", targets), lambda: self._train(training, validation, targets)
        )
        self._choice = {
            "learning rate": weights["learning_rate"].item(),
            "epochs": weights["epoch"].item(),
            "validation loss": round(weights["loss"].item(), 4),
        }
        source = self._sources(dataset.config)[1] if dataset is validation else self.encoder
        found = dataset.remember(
            (self, targets), lambda: _predict(weights, self._features(source, dataset))
        )
        return deployed(self.name, ModelConfig(), dataset, label, read_label(targets, found, label))

    def embeddings(self, dataset: Dataset) -> Embeddings:
        raise NotApplicableError("a head's features are audited under its encoder's name")

    @property
    def info(self) -> ModelInfo:
        settings: dict[str, Cell] = {}
        notes: list[Note] = ["fairtest trained this head, on patients who are not audited."]
        if self._split:
            notes += thin_validation(self._split[1])
            settings = {
                "training rows": len(self._split[0]),
                "validation rows": len(self._split[1]),
            }
        if self.balance_by:
            settings["balanced by"] = self.balance_by
            words = "Its training and validation rows were weighted to balance the labels. Groups"
            notes.append(Fact(words, self.balance_by, advice="The test rows were not."))
        encoder = self.encoder.info
        return ModelInfo(
            name=self.name,
            kind=self.kind,
            reference=self.reference,
            versions=encoder.versions,
            reused_from=min(
                filter(None, (encoder.reused_from, self._cache.reused_from)), default=None
            ),
            settings=settings | self._choice,
            notes=notes,
        )

    def _sources(self, config: Config) -> tuple[Model, Model]:
        """What gives the features of the training rows, and those of the validation rows."""
        if isinstance(self.encoder, StoredModel):
            return self.encoder.training_sources(config)
        return self.encoder, self.encoder

    def _features(self, encoder: Model, rows: Dataset) -> Embeddings:
        try:
            return encoder.embeddings(rows)
        except NotApplicableError as error:
            raise InputError(f"{self.name!r} has no features to train on: {error}.") from None

    def _train(self, training: Dataset, validation: Dataset, targets: Targets) -> Arrays:
        config = training.config
        seed = config.statistics.seed
        sources = self._sources(config)
        sets = []
        for rows, source in zip((training, validation), sources, strict=True):
            found, order = self._features(source, rows), rows.shuffled_rows(seed)
            features = np.asarray(found.matrix[found.rows[order]], np.float32)
            known = [truths(targets, rows)]
            known += [balancing_weights(targets, rows, self.balance_by)] if self.balance_by else []
            sets.append((features, *(each[order] for each in known)))
        _require_same_width(sets[0][0], sets[1][0])

        def train() -> Arrays:
            from fairtest.models.heads.training import PROGRESS_STEPS, train_head

            with progress(f"Training {self.name}", PROGRESS_STEPS) as advance:
                return train_head(sets[0], sets[1], targets, self._hidden_layers, seed, advance)

        how = [RECIPE, version("torch"), self._hidden_layers, seed, [*map(astuple, targets)]]
        return self._cache.arrays(content_key(how, *sum(sets, ())), train)


def _predict(weights: Arrays, features: Embeddings) -> NDArray[np.float64]:
    """The last layer's outputs. In NumPy, so that a trained head needs no torch."""
    _require_same_width(weights["weight0"], features.matrix)
    distinct, rows = np.unique(features.rows, return_inverse=True)
    layers = sum(name.startswith("weight") for name in weights)
    blocks = []
    for block in np.split(distinct, range(BLOCK_ROWS, len(distinct), BLOCK_ROWS)):
        values = (features.matrix[block] - weights["mean"]) / weights["scale"]
        for at in range(layers):
            values = np.maximum(values, 0) if at else values
            values = values @ weights[f"weight{at}"].T + weights[f"bias{at}"]
        blocks.append(values)
    return np.concatenate(blocks)[rows]


def _require_same_width(training: NDArray[np.floating], other: NDArray[np.floating]) -> None:
    if training.shape[1] != other.shape[1]:
        raise InputError(
            f"The embeddings of the training rows have {training.shape[1]} columns, and those of "
            f"other rows {other.shape[1]}. Take them all from the same encoder."
        )
