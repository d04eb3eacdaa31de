"""A torch.nn.Module: an encoder or a classifier."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from fairtest.config import Config
from fairtest.config.models import ModelConfig
from fairtest.core.errors import InputError, NotApplicableError
from fairtest.core.model_info import ModelInfo
from fairtest.data import Dataset
from fairtest.models.base import Embeddings, Run, Scores
from fairtest.models.batched import Input, image_of, views_of
from fairtest.models.by_label import deployed, picked_outputs, scores_for
from fairtest.models.device import borrowed, device_for, memory_advice
from fairtest.models.user_object import COMMON_KEYS, PythonModel

# Fewer outputs than this may as well be classes, so the user must say which they are.
NARROWEST_UNDECLARED_EMBEDDING = 128
SCALED_PIXELS = "pixels from 0 to 1, at their own size"


class TorchModule(PythonModel):
    kind = "torch module"

    def __init__(
        self, name: str, source: Any, keys: ModelConfig, config: Config, run: Run | None
    ) -> None:
        super().__init__(name, source, keys, config, run)
        allowed = [*COMMON_KEYS, *([] if run else ["preprocess"])]
        if keys.heads is None:
            keys.allow_only([*allowed, "scores", "threshold"], name, "a torch module")
        else:
            keys.allow_only(
                [*allowed, "heads", "balance_by"], name, "an encoder, since it has `heads`"
            )
        self._preprocess = getattr(keys, "preprocess", None) or getattr(source, "preprocess", None)
        self._declared_classifier = keys.scores is not None or keys.threshold is not None

    def reads_text(self, dataset: Dataset) -> bool:
        return bool(self._preprocess) and super().reads_text(dataset)

    def scores(self, dataset: Dataset, label: str) -> Scores:
        if self.keys.heads is not None:
            raise NotApplicableError("an encoder gives no scores")
        output = scores_for(self.name, self.keys, dataset, label)
        width = self._width(dataset)
        if width >= NARROWEST_UNDECLARED_EMBEDDING and not self._declared_classifier:
            raise NotApplicableError(
                f"the module's {width} outputs are read as an embedding, since `scores` is not set"
            )
        is_binary = dataset.label(label).kind == "binary"
        classes = 2 if is_binary else len(dataset.label(label).classes)
        plain = width == 1 or (width == classes and not (is_binary and len(dataset.labels) > 1))
        if output is None and not plain:
            which = "which one is the score" if classes <= 2 else "which ones are the classes"
            example = 0 if classes <= 2 else list(range(classes))
            raise InputError(
                f"The model {self.name!r} gives {width} numbers for each input. If it is a "
                f'classifier, say {which}, from 0: scores = {{ "{label}" = {example} }}. '
                "If it is an encoder, set heads = true, or heads = false to train none."
            )
        for each in output if isinstance(output, list) else [] if output is None else [output]:
            if not (isinstance(each, int) and 0 <= each < width):
                raise InputError(
                    f"The model {self.name!r} has no output {each!r}. In its `scores`, give the "
                    f"number of an output, from 0 to {width - 1}."
                )
        with memory_advice(self.name), borrowed(self.source):
            matrix = self.predictions(dataset, "forward()", self._forward)
        if not isinstance(output, int) and width > 1:
            matrix = _probabilities(matrix, output, summed=is_binary)
        output = 1 if output is None and is_binary and width == 2 else output
        outputs = picked_outputs(dataset, label, matrix, output)
        return deployed(self.name, self.keys, dataset, label, outputs)

    def embeddings(self, dataset: Dataset) -> Embeddings:
        if self._declared_classifier or (self.keys.heads is None and self._classifies(dataset)):
            raise NotApplicableError("the module is a classifier, and gives no embeddings")
        with memory_advice(self.name), borrowed(self.source):
            return self.features(dataset, "forward()", self._forward)

    @property
    def info(self) -> ModelInfo:
        settings = {"input": "its own preprocessing" if self._preprocess else SCALED_PIXELS}
        return super().info.model_copy(update={"settings": settings})

    def _classifies(self, dataset: Dataset) -> bool:
        widths = [len(dataset.label(label).classes) for label in dataset.labels]
        return self._width(dataset) in (1, 2, *widths)

    def _width(self, dataset: Dataset) -> int:
        with memory_advice(self.name), borrowed(self.source):
            return len(self._forward(self.inputs(dataset, np.arange(1)))[0])

    def _forward(self, inputs: list[Input]) -> list[torch.Tensor]:
        module = self.source
        weight = next((w for w in module.parameters() if w.is_floating_point()), torch.zeros(()))
        device = device_for(module)
        tensors = [self._tensor(given) for given in inputs]
        outputs: dict[int, torch.Tensor] = {}
        with (
            self.calling("forward()"),
            _evaluating(module),
            torch.no_grad(),
            memory_advice(self.name),
        ):
            for shape in {tensor.shape for tensor in tensors}:
                alike = [at for at, tensor in enumerate(tensors) if tensor.shape == shape]
                batch = torch.stack([tensors[at] for at in alike])
                # Before it is moved, since MPS takes no float64.
                batch = batch.to(weight.dtype) if batch.is_floating_point() else batch
                rows = self._rows(module(batch.to(device)), len(alike))
                outputs |= zip(alike, rows, strict=True)
        return [outputs[at] for at in range(len(inputs))]

    def _tensor(self, given: Input) -> torch.Tensor:
        if self._preprocess:
            with self.calling("preprocess()"):
                return torch.as_tensor(self._preprocess(given))
        image = image_of(given)
        if image is None:
            kind = "path" if self.takes_paths else "text"
            kind = "list" if views_of(given)[0] is not given else kind
            raise InputError(
                f"The model {self.name!r} is a torch module, and its inputs are {kind}s. Give the "
                f"module a `preprocess` attribute that turns one {kind} into a tensor."
            )
        first = next((m for m in self.source.modules() if isinstance(m, torch.nn.Conv2d)), None)
        mode = "L" if first and first.in_channels == 1 else "RGB"
        pixels = np.atleast_3d(np.asarray(image.convert(mode), np.float32)) / 255
        return torch.from_numpy(pixels).permute(2, 0, 1)

    def _rows(self, output: Any, count: int) -> torch.Tensor:
        if isinstance(output, Mapping):
            output = output.get("logits", output.get("pooler_output", output))
        if isinstance(output, torch.Tensor):
            shape = output.shape or (1,)  # a squeezed batch of one
            if shape[0] == count and sum(size > 1 for size in shape[1:]) <= 1:
                return output.reshape(count, -1)
        gave = tuple(output.shape) if hasattr(output, "shape") else f"a {type(output).__name__}"
        raise InputError(
            f"The model {self.name!r} gave {gave} for {count} inputs. Return a tensor with one "
            "number or one pooled vector for each input."
        )


def _probabilities(outputs: NDArray[Any], picked: list[int] | None, summed: bool) -> NDArray[Any]:
    """Through a softmax over the classes, unless they are probabilities already."""
    classes = picked if picked and not summed else slice(None)
    values = outputs[:, classes].astype(np.float64)
    if values.min() >= 0 and np.allclose(values.sum(axis=1), 1, 1e-2):
        return outputs
    probabilities = outputs.astype(np.float64)
    probabilities[:, classes] = torch.from_numpy(values).softmax(1).numpy()
    return probabilities


@contextmanager
def _evaluating(module: torch.nn.Module) -> Iterator[None]:
    """Switch off dropout and batch statistics, and leave the module as it was found."""
    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        yield
    finally:
        for part, training in modes:
            part.training = training
