"""Encoders and classifiers of images or texts."""

from contextlib import ExitStack, suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from fairtest.config import Config
from fairtest.config.models import ModelConfig
from fairtest.core.errors import InputError, NotApplicableError, unknown
from fairtest.core.model_info import ModelInfo
from fairtest.core.notes import Fact, Note
from fairtest.data import Dataset, Label
from fairtest.models.base import Embeddings, Run, Scores
from fairtest.models.batched import BatchedModel, Input
from fairtest.models.by_label import deployed, picked_outputs, positive_classes, scores_for
from fairtest.models.device import memory_advice
from fairtest.models.hub.backbone import Backbone
from fairtest.models.hub.checkpoint import Checkpoint
from fairtest.models.output_cache import OutputCache

# Raise it when a change to this file or to backbone.py changes the outputs.
RECIPE = 4
SOFTMAX, SIGMOIDS = "single_label_classification", "multi_label_classification"
PROBLEM_TYPES = (SOFTMAX, SIGMOIDS, "regression")


class HubEncoder(BatchedModel):
    kind = "Hugging Face encoder"
    _activation = ""
    """How its last scores became probabilities."""

    def __init__(
        self, name: str, checkpoint: Checkpoint, keys: ModelConfig, config: Config, run: Run
    ) -> None:
        super().__init__(name, keys, run, OutputCache(config.cache, name, run.id, self._pin))
        self.checkpoint = checkpoint
        self.backbone = Backbone(name, checkpoint, self._image_options, self._loader)
        self._columns = config.dataset

    def audited_rows(self, dataset: Dataset) -> Dataset:
        self.checkpoint.require_unchanged()
        return dataset

    def reads_text(self, dataset: Dataset) -> bool:
        columns = dataset.config.dataset
        return bool(columns.text) and not (columns.image and self.checkpoint.reads_images)

    def scores(self, dataset: Dataset, label: str) -> Scores:
        raise NotApplicableError("an encoder gives no scores")

    def embeddings(self, dataset: Dataset) -> Embeddings:
        return self.features(dataset, "The encoder", self._forward)

    @property
    def info(self) -> ModelInfo:
        notes, columns = list[Note](), self._columns
        if columns.text and columns.image:
            read = "image" if self.checkpoint.reads_images else "text"
            notes.append(Fact("Of each row's image and text, the model reads only one", read))
        if columns.text and not (columns.image and self.checkpoint.reads_images):
            notes.append("A text longer than the model's limit is cut at that limit.")
        if len(columns.images) > 1 and self.checkpoint.reads_images:
            notes.append("The model reads each view alone, and a case gets the mean of its views.")
        if self._activation:
            notes.append(Fact("The activation that gives its probabilities", self._activation))
        return ModelInfo(
            name=self.name,
            kind=self.kind,
            versions=[self.checkpoint.version],
            reused_from=self.cache.reused_from,
            settings={key: str(value) for key, value in self.keys.options.items()},
            notes=notes,
        )

    @property
    def _loader(self) -> str:
        return self.checkpoint.encoder_loader

    @property
    def _image_options(self) -> dict[str, Any]:
        return {key: value for key, value in self.keys.options.items() if key != "problem_type"}

    @property
    def _problem_type(self) -> str | None:
        given = self.keys.options.get("problem_type", self.checkpoint.config.get("problem_type"))
        if given is not None and given not in PROBLEM_TYPES:
            raise unknown("problem_type", str(given), PROBLEM_TYPES, f"the model {self.name!r}")
        return given

    def _pin(self) -> object:
        return [self.checkpoint.identity, self._image_options, RECIPE]

    def _forward(self, inputs: list[Input]) -> Any:
        import torch

        with torch.no_grad(), memory_advice(self.name):
            return self.backbone.over_views(self._run, inputs)

    def _run(self, batch: Any) -> Any:
        return self.backbone.pooled(batch)


class HubClassifier(HubEncoder):
    """Its embedding is the input of its last layer. With `heads` it serves as an encoder only."""

    kind = "Hugging Face classifier"

    def scores(self, dataset: Dataset, label: str) -> Scores:
        if self.keys.heads is not None:
            return super().scores(dataset, label)
        truth, problem = dataset.label(label), self._problem_type
        # As in transformers, a lone output that was trained on a number is a regression.
        raw = problem == "regression" or (len(self._classes) == 1 and truth.kind != "binary")
        picked = self._picked(dataset, truth, raw)
        found = self.features(dataset, "The classifier", self._forward)
        values = found.matrix[found.rows, : len(self._classes)]
        if not raw:
            values = self._probabilities(dataset, values.astype(np.float64), picked)
        wanted = scores_for(self.name, self.keys, dataset, label)
        by_number = isinstance(wanted, list) and all(isinstance(each, int) for each in wanted)
        unnamed = by_number or all(name.startswith("LABEL_") for name in self._classes)
        outputs = picked_outputs(dataset, label, values, picked, None if unnamed else self._classes)
        return deployed(self.name, self.keys, dataset, label, outputs)

    def embeddings(self, dataset: Dataset) -> Embeddings:
        found = self.features(dataset, "The classifier", self._forward)
        if found.matrix.shape[1] == len(self._classes):
            raise NotApplicableError(
                "the classifier has no last linear layer to take features from"
            )
        return Embeddings(found.matrix[:, len(self._classes) :], found.rows)

    def _probabilities(
        self, dataset: Dataset, logits: NDArray[np.float64], picked: int | list[int] | None
    ) -> NDArray[np.float64]:
        problem, count = self._problem_type, len(self._classes)
        if problem == SIGMOIDS or count == 1 or (not problem and self._has_findings(dataset)):
            self._activation = "a sigmoid for each output"
            return np.asarray(expit(logits))
        # Training through a softmax leaves the logits' sum near 0, so they are seldom all low.
        all_low = np.mean(expit(logits).sum(axis=1) < 0.5) > 0.25
        if not problem and isinstance(picked, int) and count > 2 and all_low:
            raise InputError(
                f"The model {self.name!r} does not say whether its {count} outputs are separate "
                "findings or the classes of one, and they look like findings. If they are, set "
                f'options = {{ problem_type = "{SIGMOIDS}" }}; if not, "{SOFTMAX}".'
            )
        self._activation = "a softmax over all outputs"
        return np.asarray(softmax(logits, axis=1))

    def _has_findings(self, dataset: Dataset) -> bool:
        """Whether several binary labels, from columns of their own, each take one output."""
        outputs = {}
        for name, keys in dataset.config.labels.items():
            with suppress(InputError, NotApplicableError):  # raised when that label is scored
                picked = self._picked(dataset, dataset.label(name), raw=False)
                if keys.kind == "binary" and isinstance(picked, int):
                    outputs[str(keys.column or name)] = picked
        return len(set(outputs.values())) > 1

    def _forward(self, inputs: list[Input]) -> Any:
        forward = super()._forward
        reads_text = isinstance(inputs[0], str | tuple) and not self.checkpoint.reads_images
        if not reads_text or self.backbone.pads_safely:
            return forward(inputs)
        return [forward([each])[0] for each in inputs]

    @property
    def _loader(self) -> str:
        return self.checkpoint.classifier_loader or "AutoModelForImageClassification"

    @cached_property
    def _classes(self) -> list[str]:
        return self.checkpoint.classes

    def _picked(self, dataset: Dataset, label: Label, raw: bool) -> int | list[int] | None:
        wanted = scores_for(self.name, self.keys, dataset, label.name)
        if label.kind == "number" and not raw:
            raise InputError(
                f"The label {label.name!r} is a number, and the model {self.name!r} gives classes. "
                "Name the labels that it predicts in `scores`, or set heads = true."
            )
        if isinstance(wanted, list):
            return [self._position(each, label.name) for each in wanted]
        if label.kind != "binary" and not raw:
            return None if wanted is None else [self._position(wanted, label.name)]
        if wanted is None and label.name.casefold() not in map(str.casefold, self._classes):
            if sides := positive_classes(label, self._classes):
                return sides
            if len(self._classes) <= (1 if raw else 2) and len(dataset.labels) < 2:
                return len(self._classes) - 1
        return self._position(label.name if wanted is None else wanted, label.name)

    def _position(self, wanted: str | int, label: str) -> int:
        folded = [name.casefold() for name in self._classes]
        if isinstance(wanted, int) and 0 <= wanted < len(folded):
            return wanted
        if str(wanted).casefold() in folded:
            return folded.index(str(wanted).casefold())
        raise InputError(
            f"{unknown('class', str(wanted), self._classes, f'the model {self.name!r}')} Name the "
            f'class that scores this label with scores = {{ "{label}" = "CLASS" }}, or set '
            "heads = true to audit the model as an encoder."
        )

    def _run(self, batch: Any) -> Any:
        import torch

        model = self.backbone.model
        features: list[torch.Tensor] = []
        layers = [layer for layer in model.modules() if isinstance(layer, torch.nn.Linear)]
        with ExitStack() as hooks:
            for last in layers[-1:]:
                if last.out_features == len(self._classes):
                    hook = last.register_forward_pre_hook(lambda _, x: features.append(x[0]))
                    hooks.enter_context(hook)
            logits = model(**batch).logits
        if logits.shape[1:] != (len(self._classes),):
            raise InputError(
                f"The model {self.name!r} gives {logits.shape[-1]} outputs, and its config.json "
                f"names {len(self._classes)}. Name each of them there, in `id2label`."
            )
        if features and features[-1].ndim == 2:
            return torch.cat([logits, features[-1]], dim=1)
        return logits
