"""Encoders and classifiers of images or texts."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from fairtest.config import Config
from fairtest.config.models import ModelConfig
from fairtest.data import Dataset
from fairtest.details import ModelInfo
from fairtest.errors import InputError, NotApplicableError, unknown
from fairtest.models.base import Embeddings, Run, Scores
from fairtest.models.batched import BatchedModel, Input
from fairtest.models.by_label import deployed, scores_for
from fairtest.models.device import memory_advice
from fairtest.models.hub.checkpoint import Checkpoint
from fairtest.models.output_cache import OutputCache

# Raise it when a change to this file changes the outputs.
RECIPE = 1
NO_LIMIT = 10**9  # a tokenizer without a limit gives a huge one


class HubEncoder(BatchedModel):
    kind = "Hugging Face encoder"

    def __init__(
        self, name: str, checkpoint: Checkpoint, keys: ModelConfig, config: Config, run: Run
    ) -> None:
        super().__init__(name, keys, run)
        self.checkpoint = checkpoint
        self._cache_folder = config.cache
        self._on_texts = bool(config.dataset.text)

    def cache(self, task: str) -> OutputCache:
        identity = (self.checkpoint.identity, self.keys.options, task, RECIPE)
        return OutputCache.lasting(self._cache_folder, *identity)

    def scores(self, dataset: Dataset, label: str) -> Scores:
        raise NotApplicableError("an encoder gives no scores")

    def embeddings(self, dataset: Dataset) -> Embeddings:
        return self.outputs(dataset, "The encoder", self._forward)

    @property
    def info(self) -> ModelInfo:
        cut = ["A text longer than the model's limit is cut at that limit."]
        return ModelInfo(
            name=self.name,
            kind=self.kind,
            versions=[self.checkpoint.version],
            settings={key: str(value) for key, value in self.keys.options.items()},
            notes=cut if self._on_texts else [],
        )

    @cached_property
    def _loaded(self) -> tuple[Any, bool]:
        return self.checkpoint.load_model(self.checkpoint.classifier_loader or "AutoModel")

    @cached_property
    def _image_processor(self) -> Any:
        return self.checkpoint.load_processor("AutoImageProcessor", self.keys.options)

    @cached_property
    def _tokenizer(self) -> Any:
        if self.keys.options:
            raise InputError(f"The model {self.name!r} reads texts, so it takes no `options`.")
        return self.checkpoint.load("AutoTokenizer")

    def _forward(self, inputs: list[Input]) -> Any:
        import torch

        model, _ = self._loaded
        with torch.no_grad(), memory_advice(self.name):
            return self._run(model, self._batch(model, inputs).to(model.device))

    def _batch(self, model: Any, inputs: list[Input]) -> Any:
        images = [given.convert("RGB") for given in inputs if not isinstance(given, str)]
        takes_both = hasattr(model, "get_image_features") and hasattr(model, "get_text_features")
        if not takes_both and model.main_input_name != ("pixel_values" if images else "input_ids"):
            raise InputError(
                f"The model {self.name!r} cannot read {'images' if images else 'texts'}, "
                "which is what the dataset holds. Choose a model that can."
            )
        if images:
            return self._image_processor(images=images, return_tensors="pt").to(model.dtype)
        positions = getattr(model.config.get_text_config(), "max_position_embeddings", 0)
        limits = (self._tokenizer.model_max_length, positions or 0)
        return self._tokenizer(
            inputs,
            # SigLIP pools the last position, so its outputs would follow the batch's longest text.
            padding="max_length" if takes_both else True,
            truncation=True,
            max_length=min((limit for limit in limits if 0 < limit < NO_LIMIT), default=None),
            return_tensors="pt",
        )

    def _run(self, model: Any, batch: Any) -> Any:
        images = "pixel_values" in batch
        if project := getattr(model, "get_image_features" if images else "get_text_features", None):
            return project(**batch).pooler_output
        output = model(**batch)
        if not images:
            real = batch["attention_mask"].unsqueeze(-1)
            return (output.last_hidden_state.float() * real).sum(1) / real.sum(1).clamp(min=1)
        _, untrained_pooler = self._loaded
        if output.get("pooler_output") is not None and not untrained_pooler:
            return output.pooler_output.flatten(1)
        states = output.last_hidden_state
        if states.ndim == 4:
            return states.mean((2, 3))
        has_class_token = any(name.endswith("cls_token") for name, _ in model.named_parameters())
        return states[:, 0] if has_class_token else states.mean(1)


class HubClassifier(HubEncoder):
    """Its embedding is the input of its last layer. With `heads` it serves as an encoder only."""

    kind = "Hugging Face classifier"

    def scores(self, dataset: Dataset, label: str) -> Scores:
        if self.keys.heads is not None:
            return super().scores(dataset, label)
        output = self._output_for(dataset, label)
        found = self.outputs(dataset, "The classifier", self._forward)
        values = found.matrix[:, : len(self._classes)].astype(np.float64)
        problem = self.checkpoint.config.get("problem_type")
        if problem != "regression":
            independent = problem == "multi_label_classification" or len(self._classes) == 1
            values = expit(values) if independent else softmax(values, axis=1)
        return deployed(self.name, self.keys, dataset, label, Scores(values[found.rows, output]))

    def embeddings(self, dataset: Dataset) -> Embeddings:
        found = self.outputs(dataset, "The classifier", self._forward)
        if found.matrix.shape[1] == len(self._classes):
            raise NotApplicableError(
                "the classifier has no last linear layer to take features from"
            )
        return Embeddings(found.matrix[:, len(self._classes) :], found.rows)

    @cached_property
    def _classes(self) -> list[str]:
        # save_pretrained() leaves out the default of two classes.
        names = self.checkpoint.config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
        return [str(names[index]) for index in sorted(names, key=int)]

    def _output_for(self, dataset: Dataset, label: str) -> int:
        wanted = scores_for(self.name, self.keys, dataset, label)
        folded = [name.casefold() for name in self._classes]
        if isinstance(wanted, int) and 0 <= wanted < len(folded):
            return wanted
        name = label if wanted is None else str(wanted)
        if name.casefold() in folded:
            return folded.index(name.casefold())
        if wanted is None and len(folded) <= 2 and len(dataset.labels) < 2:
            return len(folded) - 1
        raise InputError(
            f"{unknown('class', name, self._classes, f'the model {self.name!r}')} Name the class "
            f'that scores this label with scores = {{ "{label}" = "CLASS" }}, or set heads = true '
            "to audit the model as an encoder."
        )

    def _run(self, model: Any, batch: Any) -> Any:
        import torch

        features: list[torch.Tensor] = []
        layers = [layer for layer in model.modules() if isinstance(layer, torch.nn.Linear)]
        with layers[-1].register_forward_pre_hook(lambda _, given: features.append(given[0])):
            logits = model(**batch).logits
        if layers[-1].out_features == len(self._classes) and features and features[-1].ndim == 2:
            return torch.cat([logits, features[-1]], dim=1)
        return logits
