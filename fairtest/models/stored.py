"""Scores, embeddings or PCA modes that were computed elsewhere."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from fairtest.config import Config
from fairtest.config.models import ModelConfig, for_label, model_arguments
from fairtest.core.errors import InputError, NotApplicableError
from fairtest.core.model_info import ModelInfo
from fairtest.data import (
    Dataset,
    StoredOutputs,
    read_decisions,
    read_embeddings,
    read_outputs,
    read_scores,
)
from fairtest.data.per_case import read_per_case
from fairtest.data.spelling import toml_key
from fairtest.models.base import CaseValues, Embeddings, Model, Scores
from fairtest.models.by_label import deployed, scores_for

OUTPUT_KEYS = (
    "scores",
    "decisions",
    "threshold",
    "per_case",
    "embeddings",
    "modes",
    "table",
    "id",
    "version",
)
HEAD_KEYS = ("heads", "balance_by", "training_embeddings", "validation_embeddings")
BLOCK_ROWS = 1024


class StoredModel(Model):
    kind = "stored outputs"

    def __init__(self, name: str, keys: ModelConfig) -> None:
        super().__init__(name)
        _refuse_misfits(name, keys)
        self.keys = keys
        self._hash: str | None = None

    @property
    def pinned(self) -> bool:
        return True

    def audited_rows(self, dataset: Dataset) -> Dataset:
        # Every check starts here, so each gets the same version whichever ran before it.
        whole = dataset.whole
        self._hash = whole.remember((self, "hash"), lambda: self._hash_of(whole))
        return dataset

    def scores(self, dataset: Dataset, label: str) -> Scores:
        keys = self.keys
        if keys.scores is None and keys.decisions is None:
            return super().scores(dataset, label)
        decided = self._decisions(dataset, label)
        if decided is None:
            if keys.scores is None:
                raise NotApplicableError(f"the model gives no decisions for {label}")
            return deployed(self.name, keys, dataset, label, self._read(dataset, label))
        if for_label(keys.threshold, label) is not None:
            raise InputError(
                f"The model {self.name!r} has both `decisions` and a `threshold` for {label!r}. "
                "Keep the one that says what it ships."
            )
        if for_label(keys.scores, label) is None:
            return deployed(self.name, keys, dataset, label, decided)
        found = deployed(self.name, keys, dataset, label, self._read(dataset, label))
        if dataset.label(label).kind == "binary":
            return replace(found, decisions=decided.values)
        return replace(found, values=decided.values)

    def validation_scores(self, dataset: Dataset, label: str) -> tuple[Dataset, Scores]:
        if dataset.config.dataset.validation and self.keys.table is not None and not self.keys.id:
            raise InputError(
                f"Without `id`, the `table` of the model {self.name!r} follows the test rows, so "
                "it has no scores for the validation table. Put both in it, and set `id`."
            )
        return super().validation_scores(dataset, label)

    def per_case(self, dataset: Dataset, name: str) -> CaseValues:
        if name not in self.keys.per_case:
            return super().per_case(dataset, name)
        keys, column = self.keys, self.keys.per_case[name]
        values, notes = dataset.remember(
            (self, "per case", name),
            lambda: read_per_case(dataset, name, column, table=keys.table, id=keys.id),
        )
        return CaseValues(values, column.higher_is_better, notes)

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
        versions = [*filter(None, [self.keys.version, self._hash])]
        return ModelInfo(name=self.name, kind=self.kind, versions=versions)

    def _read(self, dataset: Dataset, label: str) -> StoredOutputs:
        keys, source = self.keys, scores_for(self.name, self.keys, dataset, label)
        return dataset.remember(
            (self, "scores", label),
            lambda: read_outputs(dataset, source, label, table=keys.table, id=keys.id),
        )

    def _decisions(self, dataset: Dataset, label: str) -> StoredOutputs | None:
        keys = self.keys
        if (source := for_label(keys.decisions, label)) is None:
            return None
        if not isinstance(keys.decisions, Mapping) and len(dataset.labels) > 1:
            raise InputError(
                f"The model {self.name!r} has one column of `decisions` for several labels. Say "
                f'whose it is: decisions = {{ {toml_key(label)} = "COLUMN" }}.'
            )
        configured = dataset.config.labels.get(label)
        truth = (configured and configured.column) or label
        if keys.table is None and str(source).casefold() == str(truth).casefold():
            raise InputError(
                f"The `decisions` of the model {self.name!r} name the column of the truth, "
                f"{source!r}. Name the column of what the model decided."
            )
        return dataset.remember(
            (self, "decisions", label),
            lambda: read_decisions(dataset, source, label, table=keys.table, id=keys.id),
        )

    def _hash_of(self, dataset: Dataset) -> str:
        """Of every output and the row that has it, whatever the order of the table."""
        keys, order, digest = self.keys, dataset.shuffled_rows(0), hashlib.sha256()
        # What cannot be read is an error of the check that needs it.
        unread = suppress(InputError, NotApplicableError)
        if keys.scores is not None:
            labels = keys.scores if isinstance(keys.scores, Mapping) else dataset.labels
            for label in sorted(labels):
                with unread:
                    digest.update(self._read(dataset, label).values[order].tobytes())
            if not labels:
                with unread:
                    values = read_scores(dataset, keys.scores, table=keys.table, id=keys.id)
                    digest.update(values[order].tobytes())
        for label in sorted(
            keys.decisions if isinstance(keys.decisions, Mapping) else dataset.labels
        ):
            with unread:
                if decided := self._decisions(dataset, label):
                    digest.update(decided.values[order].tobytes())
        for name in sorted(keys.per_case):
            with unread:
                digest.update(self.per_case(dataset, name).values[order].tobytes())
        with unread:
            found = self.embeddings(dataset)
            for rows in np.array_split(found.rows[order], 1 + len(order) // BLOCK_ROWS):
                digest.update(np.ascontiguousarray(found.matrix[rows]).data)
        return f"outputs {digest.hexdigest()[:12]}"


def stored_model(name: str, **keys: Any) -> StoredModel:
    """A model from the keys of [models.NAME], where arrays and pandas objects are welcome too."""
    arguments = model_arguments(keys)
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
        "has nothing to audit. Give it `scores`, `decisions`, `per_case`, `embeddings` or "
        "`modes` that were computed elsewhere, or a `model` to run": (
            not (scores or keys.per_case)
            and all(key is None for key in (keys.decisions, keys.embeddings, keys.modes))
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
