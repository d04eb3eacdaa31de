"""The base of models that are run here on each row's image or text."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fairtest.config.models import ModelConfig
from fairtest.data import Dataset, Item, item_digest
from fairtest.data.column import describe_rows
from fairtest.errors import InputError
from fairtest.models.base import Embeddings, Model, Run
from fairtest.models.output_cache import OutputCache

Input = Image.Image | str
Forward = Callable[[list[Input]], Any]
"""Takes a batch of inputs, and gives one number or one vector for each."""


class BatchedModel(Model):
    """`run` is None for an object that its owner may change between two checks."""

    def __init__(self, name: str, keys: ModelConfig, run: Run | None) -> None:
        super().__init__(name)
        self.keys = keys
        self.run = run

    def cache(self, task: str) -> OutputCache:
        """Where the outputs of a task are kept."""
        raise NotImplementedError

    def outputs(self, dataset: Dataset, task: str, forward: Forward) -> Embeddings:
        """A row of finite numbers for each input. `task` tells one `forward` from another."""
        if self.run is None:
            return self._outputs(dataset, task, forward)
        return dataset.remember((self, task), lambda: self._outputs(dataset, task, forward))

    def _outputs(self, dataset: Dataset, task: str, forward: Forward) -> Embeddings:
        items = dataset.items()
        # In the order of their content, so that batches and rounding do not follow row order.
        digests, first, rows = np.unique(
            [item_digest(item) for item in items], return_index=True, return_inverse=True
        )

        def compute(positions: list[int]) -> NDArray[np.floating]:
            batch = first[positions]
            returned = forward([load(items[row]) for row in batch])
            return checked(
                returned, f"{task} of the model {self.name!r}", dataset.source_rows[batch]
            )

        outputs = self.cache(task).outputs(
            digests.tolist(),
            compute,
            batch_size=self.keys.batch,
            description=f"Running {self.name}",
        )
        widths = sorted({len(output) for output in outputs})
        if len(widths) > 1:
            raise InputError(
                f"The model {self.name!r} gave {widths[0]} numbers for one input and "
                f"{widths[-1]} for another. Pool its output to one length."
            )
        return Embeddings(np.stack(outputs), rows)


def checked(returned: Any, origin: str, source_rows: NDArray[np.intp]) -> NDArray[np.floating]:
    """What a model returned for some rows, as a matrix of finite numbers with a line for each."""
    count = len(source_rows)
    wanted = "Return one number or one flat vector for each input, in order."
    numbers = _as_numbers(returned)
    if numbers is None:
        kind = type(returned).__name__
        raise InputError(f"{origin} gave a {kind} that is not an array of numbers. {wanted}")
    if count == 1 and not numbers.ndim:  # a squeezed batch of one
        numbers = numbers[None]
    if numbers.ndim not in (1, 2) or len(numbers) != count or not numbers.size:
        raise InputError(f"{origin} gave the shape {numbers.shape} for {count} inputs. {wanted}")
    numbers = numbers.reshape(count, -1)
    bad = np.sort(source_rows[~np.isfinite(numbers).all(axis=1)])
    if len(bad):
        raise InputError(
            f"{origin} gave NaN or infinity for {len(bad)} of a batch of {count} inputs "
            f"({describe_rows(bad)}). Make it return finite numbers for every row."
        )
    return numbers


def load(item: Item) -> Input:
    return item if isinstance(item, str) else item.load()


def _as_numbers(returned: Any) -> NDArray[np.floating] | None:
    """Lists, arrays and tensors on any device, as floats of at least 32 bits."""
    try:
        numbers = np.asarray(_off_device(returned))
    except (ValueError, TypeError):
        return None
    if numbers.dtype.kind not in "fiub":
        return None
    return numbers.astype(np.result_type(numbers.dtype, np.float32))


def _off_device(returned: Any) -> Any:
    if isinstance(returned, list | tuple):
        return [_off_device(part) for part in returned]
    if hasattr(returned, "detach"):
        tensor = returned.detach().cpu()
        return (tensor.float() if tensor.element_size() < 4 else tensor).numpy()
    return returned
