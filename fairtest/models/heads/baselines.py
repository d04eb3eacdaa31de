"""What heads are shown beside: another model on their test rows, or a head on the raw input."""

from typing import Any

import numpy as np
from PIL import Image

from fairtest.config import Config
from fairtest.config.models import ModelConfig
from fairtest.core.errors import InputError, NotApplicableError
from fairtest.core.model_info import ModelInfo
from fairtest.data import Dataset
from fairtest.models.base import CaseValues, Embeddings, Model, Run, Scores
from fairtest.models.batched import BatchedModel, Input, image_of, views_of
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

    def validation_scores(self, dataset: Dataset, label: str) -> tuple[Dataset, Scores]:
        return self._model.validation_scores(dataset, label)

    def per_case(self, dataset: Dataset, name: str) -> CaseValues:
        return self._model.per_case(dataset, name)

    def reads_text(self, dataset: Dataset) -> bool:
        return self._model.reads_text(dataset)

    @property
    def info(self) -> ModelInfo:
        info = self._model.info
        notes = [*info.notes, "A baseline: the model itself, on the test rows of its heads."]
        return info.model_copy(update={"name": self.name, "notes": notes, "reference": True})


class RawInputBaseline(Head):
    """The linear head without an encoder: what the encoder's features have to beat."""

    reference = True

    def __init__(self, name: str, config: Config, run: Run) -> None:
        super().__init__(name, _RawInput(config, run), "linear", config, run)
        self.kind = f"baseline: {self.kind}"

    def scores(self, dataset: Dataset, label: str) -> Scores:
        try:
            dataset.items()
        except InputError:  # volumes, say, which the encoder reads by their paths
            raise NotApplicableError("the inputs cannot be read as pictures") from None
        return super().scores(dataset, label)


class _RawInput(BatchedModel):
    def __init__(self, config: Config, run: Run) -> None:
        name = f"{SIDE} by {SIDE} pixels" if config.dataset.image else "word counts"
        super().__init__(name, ModelConfig(batch=256), run, OutputCache(config.cache, name, run.id))

    def reads_text(self, dataset: Dataset) -> bool:
        return super().reads_text(dataset) and not dataset.config.dataset.image

    def embeddings(self, dataset: Dataset) -> Embeddings:
        return self.features(dataset, "The raw input", _raw_features)


def _pixels(image: Image.Image) -> Any:
    small = image.resize((SIDE, SIDE), Image.Resampling.BOX)
    return np.asarray(small.convert("RGB")).ravel().astype(np.float32)


def _raw_features(inputs: list[Input]) -> Any:
    cases = [[image for image in map(image_of, views_of(each)) if image] for each in inputs]
    if cases[0]:
        return [np.mean([*map(_pixels, images)], axis=0) for images in cases]
    from sklearn.feature_extraction.text import HashingVectorizer

    return HashingVectorizer(n_features=WORD_BUCKETS, dtype=np.float32).transform(inputs).toarray()
