"""A backbone that is trained whole on the training rows: the baseline of Glocker et al. 2023."""

from dataclasses import astuple
from typing import Any

from fairtest.config import Config
from fairtest.config.models import ModelConfig, Training
from fairtest.core.cache import content_key, subfolder
from fairtest.core.errors import InputError
from fairtest.core.model_info import ModelInfo
from fairtest.core.notes import Note
from fairtest.core.stored import Cell
from fairtest.data import Dataset, item_digest
from fairtest.models.base import Embeddings, Run, Scores
from fairtest.models.batched import Input
from fairtest.models.by_label import deployed
from fairtest.models.device import memory_advice
from fairtest.models.heads.network_files import NetworkFiles, Progress
from fairtest.models.heads.targets import (
    Targets,
    read_label,
    require_learnable,
    targets_of,
    thin_validation,
    truths,
)
from fairtest.models.hub.backbone import Backbone
from fairtest.models.hub.checkpoint import Checkpoint
from fairtest.models.hub.encoder import HubEncoder

NETWORKS_FOLDER = "networks-v1"
# Raise it when a change to fine_tuning.py changes the weights.
RECIPE = 1


class EndToEnd(HubEncoder):
    """Its embedding is the input of its last layer. It is judged on the test rows alone."""

    kind = "network trained end to end"

    def __init__(
        self, name: str, checkpoint: Checkpoint, keys: ModelConfig, config: Config, run: Run
    ) -> None:
        super().__init__(name, checkpoint, keys, config, run)
        self._settings = keys.train or Training()
        self._run_id = run.id
        self._split: tuple[Dataset, Dataset] | None = None
        self._chosen: Progress | None = None

    def audited_rows(self, dataset: Dataset) -> Dataset:
        training, validation, test = super().audited_rows(dataset).training_split()
        self._split = training, validation
        return test

    def scores(self, dataset: Dataset, label: str) -> Scores:
        require_learnable(self.name, label, *self._rows)
        targets = targets_of(self._rows[0], label)
        found = self._outputs_of(dataset, targets)
        outputs = read_label(targets, found.matrix[found.rows, : _width(targets)], label)
        return deployed(self.name, self.keys, dataset, label, outputs)

    def embeddings(self, dataset: Dataset) -> Embeddings:
        targets = targets_of(self._rows[0])
        if not targets:
            raise InputError(f"The model {self.name!r} has nothing to learn. Add a label.")
        found = self._outputs_of(dataset, targets)
        return Embeddings(found.matrix[:, _width(targets) :], found.rows)

    @property
    def info(self) -> ModelInfo:
        info = super().info
        notes: list[Note] = ["fairtest trained this network, on patients who are not audited."]
        settings: dict[str, Cell] = {"learning rate": self._settings.learning_rate}
        versions, days = [*info.versions], [info.reused_from]
        if self._split:
            notes += thin_validation(self._split[1])
            settings["training rows"], settings["validation rows"] = map(len, self._split)
        if chosen := self._chosen:
            versions = [f"{versions[0]}, trained to {chosen.weights[:12]}"]
            settings |= {"epochs": chosen.best_epoch, "validation loss": round(chosen.best_loss, 4)}
            days += [chosen.day if chosen.run != self._run_id else None]
            if chosen.best_epoch == self._settings.epochs:
                notes.append("Its last epoch, the most that `epochs` allows, was its best.")
        return info.model_copy(
            update={
                "versions": versions,
                "reused_from": min(filter(None, days), default=None),
                "settings": info.settings | settings,
                "notes": [*info.notes, *map(str, notes)],
            }
        )

    @property
    def _rows(self) -> tuple[Dataset, Dataset]:
        if self._split is None:
            raise InputError(f"{self.name!r} scores only the rows that audited_rows() gave.")
        return self._split

    def _outputs_of(self, dataset: Dataset, targets: Targets) -> Embeddings:
        """For each row, the last layer's outputs and then its inputs."""
        files, chosen = self._rows[0].remember((self, targets), lambda: self._train(targets))
        self._chosen, weights = chosen, files.path(chosen.weights)
        network: list[Any] = []

        def forward(inputs: list[Input]) -> Any:
            from fairtest.models.heads.fine_tuning import Network

            with memory_advice(self.name):
                if not network:
                    network.append(Network.restored(self._new_backbone(), weights))
                return network[0].outputs_and_features(inputs)

        return self.features(dataset, f"The weights {chosen.weights}", forward)

    def _new_backbone(self) -> Backbone:
        return Backbone(self.name, self.checkpoint, self._image_options, self._loader)

    def _train(self, targets: Targets) -> tuple[NetworkFiles, Progress]:
        config = self._rows[0].config
        seed, sets, contents = config.statistics.seed, [], list[object]()
        for rows in self._rows:
            order = rows.shuffled_rows(seed)
            items, truth = rows.items(order), truths(targets, rows)[order]
            sets.append((items, truth))
            contents += [[*map(item_digest, items)], truth]
        how = [self._pin(), RECIPE, self._settings.model_dump(), self.keys.batch, seed]
        key = content_key(how, [*map(astuple, targets)], *contents)
        files = NetworkFiles(subfolder(config.cache, NETWORKS_FOLDER) / key, self._run_id)
        with files.lock:
            progress = files.progress()
            if progress is None or not progress.is_over(self._settings):
                from fairtest.models.heads.fine_tuning import FineTuning

                with memory_advice(self.name):
                    tuning = FineTuning(self._new_backbone(), targets, sets, self.keys.batch, seed)
                    progress = tuning.run(self._settings, files, self.name)
        return files, progress


def _width(targets: Targets) -> int:
    return sum(target.width for target in targets)
