"""Scores, embeddings or PCA modes that were computed elsewhere."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtest.cache import content_key
from fairtest.config import Config
from fairtest.config.models import ModelArguments, ModelConfig
from fairtest.config.section import parse
from fairtest.data import Dataset, read_embeddings, read_scores
from fairtest.details import ModelInfo
from fairtest.errors import InputError
from fairtest.models.base import CaseFigures, Embeddings, Model, Scores
from fairtest.models.by_label import deployed, scores_for

OUTPUT_KEYS = ("scores", "threshold", "per_case", "embeddings", "modes", "table", "id")
HEAD_KEYS = ("heads", "training_embeddings", "validation_embeddings")


class StoredModel(Model):
    kind = "stored outputs"

    def __init__(self, name: str, keys: ModelConfig) -> None:
        super().__init__(name)
        _refuse_misfits(name, keys)
        self.keys = keys
        self._versions: list[str] = []

    def audited_rows(self, dataset: Dataset) -> Dataset:
        # Every check starts here, so each gets the same version whichever ran before it.
        if self.keys.scores is not None:
            self._versions = [dataset.remember((self, "version"), lambda: self._version(dataset))]
        return dataset

    def scores(self, dataset: Dataset, label: str) -> Scores:
        source = scores_for(self.name, self.keys, dataset, label)
        if source is None:
            return super().scores(dataset, label)
        return deployed(self.name, self.keys, dataset, label, Scores(self._read(dataset, source)))

    def per_case(self, dataset: Dataset, name: str) -> CaseFigures:
        if name not in self.keys.per_case:
            return super().per_case(dataset, name)
        figure = self.keys.per_case[name]
        return CaseFigures(self._read(dataset, figure.column), figure.higher_is_better)

    def embeddings(self, dataset: Dataset) -> Embeddings:
        keys = self.keys
        source = keys.embeddings if keys.modes is None else keys.modes
        if source is None:
            return super().embeddings(dataset)
        matrix, rows = dataset.remember(
            (self, "embeddings"),
            lambda: read_embeddings(dataset, source, table=keys.table, id=keys.id),
        )
        return Embeddings(matrix, rows, projected=keys.modes is not None)

    def training_sources(self, config: Config) -> tuple[Model, Model]:
        """Where heads get the embeddings of their training rows and of their validation rows."""
        keys, tables = self.keys, config.dataset
        in_a_file = isinstance(keys.embeddings, str) and config.path(keys.embeddings).is_file()
        by_position = keys.id is None and (in_a_file or keys.table is not None)
        sources: dict[str, Model] = {}
        for part in ("training", "validation"):
            key = f"{part}_embeddings"
            file, own_table = getattr(keys, key), getattr(tables, part)
            if file and not own_table:
                raise InputError(
                    f"The model {self.name!r} has `{key}`, but [dataset] has no `{part}` table "
                    "for them. Add the table, or remove the key."
                )
            if own_table and by_position and not file:
                raise InputError(
                    f"The embeddings of the model {self.name!r} follow the rows of the test table, "
                    f'so its heads have none for the {part} table. Add {key} = "FILE", or `id` '
                    "if the one file holds all rows with their ids."
                )
            own = ModelConfig(embeddings=file, id=keys.id)
            sources[part] = StoredModel(self.name, own) if file else self
        return sources["training"], sources[
            "validation" if tables.has("validation") else "training"
        ]

    @property
    def info(self) -> ModelInfo:
        return ModelInfo(name=self.name, kind=self.kind, versions=self._versions)

    def _read(self, dataset: Dataset, source: Any) -> NDArray[np.float64]:
        # The keys keep an array alive, so its id stays its own.
        return dataset.remember(
            (self, "scores", source if isinstance(source, str) else id(source)),
            lambda: read_scores(dataset, source, table=self.keys.table, id=self.keys.id),
        )

    def _version(self, dataset: Dataset) -> str:
        columns = [np.sort(self._read(dataset, source)) for source in _score_sources(self.keys)]
        return f"scores {content_key(*columns)[:12]}"


def stored_model(name: str, **keys: Any) -> StoredModel:
    """A model from the keys of [models.NAME], where arrays and pandas objects are welcome too."""
    given = {key: value for key, value in keys.items() if value is not None}
    arguments = parse(ModelArguments, given, "the arguments")
    if arguments.model is not None:
        raise InputError("Give the model's name as the first argument: load_model(NAME).")
    arguments.allow_only(OUTPUT_KEYS, name, "a set of stored outputs")
    return StoredModel(name, arguments)


def _score_sources(keys: ModelConfig) -> list[Any]:
    if isinstance(keys.scores, Mapping):
        return [keys.scores[label] for label in sorted(keys.scores)]
    return [] if keys.scores is None else [keys.scores]


def _refuse_misfits(name: str, keys: ModelConfig) -> None:
    keys.allow_only((*OUTPUT_KEYS, *HEAD_KEYS), name, "a set of stored outputs")
    scores = _score_sources(keys)
    misfits = {
        "has nothing to audit. Give it `scores`, `per_case`, `embeddings` or `modes` that "
        "were computed elsewhere, or a `model` to run": (
            not scores and not keys.per_case and keys.embeddings is None and keys.modes is None
        ),
        "has a number in `scores`. Name the column of scores, in quotes": any(
            isinstance(source, int | float) for source in scores
        ),
        "has both `embeddings` and `modes`. Keep `modes` only if its columns are PCA modes "
        "already": keys.embeddings is not None and keys.modes is not None,
        "has a `threshold` but no `scores` to apply it to. Add the scores": (
            keys.threshold is not None and not scores
        ),
        "has `heads` but no `embeddings` to train them on. Add the embeddings": (
            bool(keys.heads) and keys.embeddings is None
        ),
        "has embeddings for training but no heads to train. Add `heads = true`": (
            not keys.heads and bool(keys.training_embeddings or keys.validation_embeddings)
        ),
    }
    for problem, found in misfits.items():
        if found:
            raise InputError(f"The model {name!r} {problem}.")
