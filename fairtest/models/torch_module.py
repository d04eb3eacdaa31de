"""A torch.nn.Module: an encoder or a classifier."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from fairtest.config import Config
from fairtest.config.models import ModelConfig
from fairtest.data import Dataset
from fairtest.details import ModelInfo
from fairtest.errors import InputError, NotApplicableError
from fairtest.models.base import Embeddings, Run, Scores
from fairtest.models.batched import Input, load
from fairtest.models.by_label import deployed, scores_for
from fairtest.models.device import best_device, memory_advice
from fairtest.models.identity import identity
from fairtest.models.user_object import PythonModel

# Fewer outputs than this may as well be classes, so the user must say which they are.
NARROWEST_UNDECLARED_EMBEDDING = 128
SCALED_PIXELS = "pixels from 0 to 1, at their own size"


class TorchModule(PythonModel):
    kind = "torch module"

    def __init__(
        self, name: str, source: Any, keys: ModelConfig, config: Config, run: Run | None
    ) -> None:
        super().__init__(name, source, keys, config, run)
        allowed = ["options", "batch", *([] if run else ["preprocess"])]
        if keys.heads is None:
            keys.allow_only([*allowed, "scores", "threshold"], name, "a torch module")
        else:
            keys.allow_only([*allowed, "heads"], name, "an encoder, since it has `heads`")
        self._preprocess = getattr(keys, "preprocess", None) or getattr(source, "preprocess", None)
        self._declared_classifier = keys.scores is not None or keys.threshold is not None

    def find_identity(self) -> str | None:
        return identity(self.source, self._preprocess, torch.__version__)

    def scores(self, dataset: Dataset, label: str) -> Scores:
        if self.keys.heads is not None:
            raise NotApplicableError("an encoder gives no scores")
        output = scores_for(self.name, self.keys, dataset, label)
        width = self._width(dataset)
        if width >= NARROWEST_UNDECLARED_EMBEDDING and not self._declared_classifier:
            raise NotApplicableError(
                f"the module's {width} outputs are read as an embedding, since `scores` is not set"
            )
        binary = width == 1 or (width == 2 and len(dataset.labels) < 2)
        if output is None and not binary:
            raise InputError(
                f"The model {self.name!r} gives {width} numbers for each input. If it is a "
                f'classifier, say which one is the score, from 0: scores = {{ "{label}" = 0 }}. '
                "If it is an encoder, set heads = true, or heads = false to train none."
            )
        if output is not None and not (isinstance(output, int) and 0 <= output < width):
            raise InputError(
                f"The model {self.name!r} has no output {output!r}. In its `scores`, give the "
                f"number of an output, from 0 to {width - 1}."
            )
        found = self.outputs(dataset, "forward()", self._forward)
        matrix = found.matrix.astype(np.float64)
        values = _positive_class(matrix) if output is None else matrix[:, output]
        return deployed(self.name, self.keys, dataset, label, Scores(values[found.rows]))

    def embeddings(self, dataset: Dataset) -> Embeddings:
        if self._declared_classifier or (self.keys.heads is None and self._width(dataset) <= 2):
            raise NotApplicableError("the module is a classifier, and gives no embeddings")
        return self.outputs(dataset, "forward()", self._forward)

    @property
    def info(self) -> ModelInfo:
        known = self.identity
        return ModelInfo(
            name=self.name,
            kind=self.kind,
            versions=[f"weights and code {known[:12]}"] if known else [],
            settings={"input": "its own preprocessing" if self._preprocess else SCALED_PIXELS},
        )

    def _width(self, dataset: Dataset) -> int:
        [first] = dataset.items([0])
        return len(self._forward([load(first)])[0])

    def _forward(self, inputs: list[Input]) -> list[torch.Tensor]:
        module = self.source
        weight = next((w for w in module.parameters() if w.is_floating_point()), torch.zeros(()))
        if weight.device.type == "cpu":
            module.to(best_device())
        device = best_device() if weight.device.type == "cpu" else weight.device
        tensors = [self._tensor(given) for given in inputs]
        outputs: dict[int, torch.Tensor] = {}
        with _evaluating(module), torch.no_grad(), memory_advice(self.name):
            for shape in {tensor.shape for tensor in tensors}:
                alike = [at for at, tensor in enumerate(tensors) if tensor.shape == shape]
                batch = torch.stack([tensors[at] for at in alike]).to(device)
                batch = batch.to(weight.dtype) if batch.is_floating_point() else batch
                outputs |= zip(alike, self._rows(module(batch), len(alike)), strict=True)
        return [outputs[at] for at in range(len(inputs))]

    def _tensor(self, given: Input) -> torch.Tensor:
        if self._preprocess:
            return torch.as_tensor(self._preprocess(given))
        if isinstance(given, str):
            raise InputError(
                f"The model {self.name!r} is a torch module, and the data is text. Give the "
                "module a `preprocess` attribute that turns one text into a tensor."
            )
        first = next((m for m in self.source.modules() if isinstance(m, torch.nn.Conv2d)), None)
        mode = "L" if first and first.in_channels == 1 else "RGB"
        pixels = np.atleast_3d(np.asarray(given.convert(mode), np.float32)) / 255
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


def _positive_class(outputs: NDArray[np.float64]) -> NDArray[np.float64]:
    """A lone output as it is; of two, the probability of the second."""
    if outputs.shape[1] == 1 or (outputs.min() >= 0 and np.allclose(outputs.sum(axis=1), 1, 1e-2)):
        return outputs[:, -1]
    probabilities: NDArray[np.float64] = torch.from_numpy(outputs).softmax(1)[:, 1].numpy()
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
