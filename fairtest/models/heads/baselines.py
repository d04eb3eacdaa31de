"""What heads are shown beside: another model on their test rows, or a head on the raw input."""

from typing import Any

import numpy as np
from PIL import Image

from fairtest.config import Config
from fairtest.config.models import ModelConfig
from fairtest.data import Dataset
from fairtest.details import ModelInfo
from fairtest.models.base import Embeddings, Model, Run, Scores
from fairtest.models.batched import BatchedModel, Input
from fairtest.models.heads.head import Head
from fairtest.models.output_cache import OutputCache

SIDE = 16
WORD_BUCKETS = 1024


class OnTestRows(Model):
    """A model's scores on the rows that heads are judged on."""

    reference = True

    def __init__(self, name: str, model: Model) -> None:
        super().__init__(name)
        self._model = model

    def audited_rows(self, dataset: Dataset) -> Dataset:
        return self._model.audited_rows(dataset).training_split()[2]

    def scores(self, dataset: Dataset, label: str) -> Scores:
        return self._model.scores(dataset, label)

    @property
    def info(self) -> ModelInfo:
        info = self._model.info
        notes = [*info.notes, f"A baseline: {self._model.name} on the test rows of the heads."]
        return info.model_copy(update={"name": self.name, "notes": notes, "reference": True})


class RawInputBaseline(Head):
    """The linear head without an encoder: what the encoder's features have to beat."""

    reference = True

    def __init__(self, name: str, config: Config, run: Run) -> None:
        super().__init__(name, _RawInput(config, run), "linear")
        self.kind = f"baseline: {self.kind}"


class _RawInput(BatchedModel):
    def __init__(self, config: Config, run: Run) -> None:
        name = "word counts" if config.dataset.text else f"{SIDE} by {SIDE} pixels"
        super().__init__(name, ModelConfig(batch=256), run)
        self._cache_folder = config.cache

    def cache(self, task: str) -> OutputCache:
        return OutputCache.lasting(self._cache_folder, task, SIDE, WORD_BUCKETS)

    def embeddings(self, dataset: Dataset) -> Embeddings:
        return self.outputs(dataset, "The raw input", _raw_features)


def _raw_features(inputs: list[Input]) -> Any:
    if images := [given for given in inputs if not isinstance(given, str)]:
        small = (image.resize((SIDE, SIDE), Image.Resampling.BOX) for image in images)
        return [np.asarray(image.convert("RGB")).ravel() for image in small]
    from sklearn.feature_extraction.text import HashingVectorizer

    return HashingVectorizer(n_features=WORD_BUCKETS, dtype=np.float32).transform(inputs).toarray()
