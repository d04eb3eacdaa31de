"""The base of models that are run here on each row's image or text."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fairtest.config.models import ModelConfig
from fairtest.core.errors import InputError
from fairtest.data import Dataset, Item, PictureWithText, Views, item_digest, path_digest
from fairtest.data.column import describe_rows
from fairtest.models.base import Embeddings, Model, Run
from fairtest.models.output_cache import OutputCache

Shown = Image.Image | Path | Sequence[Image.Image | Path | None]
"""An image or, in a list, a case's views, with None for one that is absent."""
Input = Shown | str | tuple[Shown, str]
Forward = Callable[[list[Input]], Any]
"""Takes a batch of inputs, and gives one number, vector or class for each."""

TRIAL_INPUTS = 8
TRIAL_REPEATS = 3
MOST_NOISE = 0.01
"""How far two embeddings of one input may lie apart, as a share of how far other inputs' do."""
MOST_BATCH_EFFECT = 0.05
"""The same for its outputs alone and in a batch, between which 16-bit arithmetic differs."""
ROUNDING = 1e-5
"""And what is always put down to rounding, as a share of their length."""


class BatchedModel(Model):
    """`run` is None for an object that its owner may change between two checks."""

    takes_paths = False

    def __init__(self, name: str, keys: ModelConfig, run: Run | None, cache: OutputCache) -> None:
        super().__init__(name)
        self.keys = keys
        self.run = run
        self.cache = cache

    @property
    def pinned(self) -> bool:
        return self.cache.pin() is not None

    def reads_text(self, dataset: Dataset) -> bool:
        return bool(dataset.config.dataset.text)

    def predictions(self, dataset: Dataset, task: str, forward: Forward) -> NDArray[Any]:
        """For each row, some finite numbers or a class. `task` tells one `forward` from another."""
        found = self._outputs(dataset, task, forward, is_embedding=False)
        return found.matrix[found.rows]

    def features(self, dataset: Dataset, task: str, forward: Forward) -> Embeddings:
        """As `predictions`, for vectors that must be the same whenever the input is."""
        return self._outputs(dataset, task, forward, is_embedding=True)

    def inputs(self, dataset: Dataset, rows: NDArray[np.intp]) -> list[Input]:
        """What the model is given of some rows."""
        if not self.takes_paths:
            return [load(item) for item in dataset.items(rows)]
        paths: Sequence[Shown] = dataset.paths(rows)
        texts = dataset.texts(rows)
        return [*zip(paths, texts, strict=True)] if texts else [*paths]

    def _digests(self, dataset: Dataset) -> list[str]:
        if not self.takes_paths:
            return [item_digest(item) for item in dataset.items()]
        # With the path, by which the model may find other files: a header's data, a mask.
        cases = [each if isinstance(each, list) else [each] for each in dataset.paths()]
        of_path = {
            path: f"{path_digest(path)}{item_digest(str(path))}" if path else "absent"
            for path in {path for case in cases for path in case}
        }
        texts = dataset.texts() or [""] * len(cases)
        return [
            "".join(map(of_path.__getitem__, case)) + item_digest(text)
            for case, text in zip(cases, texts, strict=True)
        ]

    def _outputs(
        self, dataset: Dataset, task: str, forward: Forward, *, is_embedding: bool
    ) -> Embeddings:
        origin = f"{task} of the model {self.name!r}"

        def all_rows() -> Embeddings:
            # In the order of their content, so that batches and rounding do not follow row order.
            found = dataset.remember(("digests", self.takes_paths), lambda: self._digests(dataset))
            digests, first, rows = np.unique(found, return_index=True, return_inverse=True)
            untried = [True]

            def ask(batch: NDArray[np.intp]) -> NDArray[Any]:
                returned = forward(self.inputs(dataset, batch))
                return checked(returned, origin, dataset.source_rows[batch], words=not is_embedding)

            def compute(positions: list[int]) -> NDArray[Any]:
                if untried and untried.pop():
                    sure = self.cache.retried(ask)
                    self._self_check(dataset, first, sure, origin, is_embedding=is_embedding)
                return ask(first[positions])

            outputs = self.cache.outputs(
                # Embeddings that differ from one asking to the next are refused.
                (task, dataset.repeat) if dataset.repeat and not is_embedding else task,
                digests.tolist(),
                compute,
                batch_size=self.keys.batch,
                description=f"Running {self.name}",
            )
            matrix = _stacked(outputs, self.name)
            wide = np.result_type(matrix.dtype, np.float32) if is_embedding else matrix.dtype
            return Embeddings(matrix.astype(wide, copy=False), rows)

        return dataset.remember((self, task), all_rows) if self.run else all_rows()

    def _self_check(
        self,
        dataset: Dataset,
        rows: NDArray[np.intp],
        ask: Callable[[NDArray[np.intp]], NDArray[Any]],
        origin: str,
        *,
        is_embedding: bool,
    ) -> None:
        """Refuse noisy embeddings, and any output that depends on the rest of its batch."""
        trial = rows[:TRIAL_INPUTS]
        if texts := dataset.texts(rows):  # the shortest and the longest, which padding sets apart
            by_length = rows[np.argsort([len(text) for text in texts], kind="stable")]
            trial = by_length[np.linspace(0, len(rows) - 1, len(trial)).astype(int)]
            trial = np.roll(trial, 1)

        def in_batches(size: int) -> NDArray[Any]:
            batches = np.split(trial, range(size, len(trial), size))
            return _stacked([row for batch in batches for row in ask(batch)], self.name)

        size = min(self.keys.batch, len(trial))
        if not is_embedding and size == 1:
            return
        together = [in_batches(size)]
        if is_embedding and _differ(together[0], in_batches(size), MOST_NOISE):
            raise InputError(
                f"{origin} gave two different embeddings for the same input, and such noise would "
                "hide a shift between groups. Switch off its dropout, random masking or "
                "augmentation."
            )
        alone = [in_batches(1)] if size > 1 else together
        if not _differ(together[0], alone[0], MOST_BATCH_EFFECT):
            return
        # A model that samples differs from itself too.
        together += [in_batches(size) for _ in range(TRIAL_REPEATS)]
        alone += [in_batches(1) for _ in range(TRIAL_REPEATS)]
        if _lie_apart(together, alone):
            raise InputError(
                f"{origin} gives an input one output alone and another in a batch, so the audit "
                "would not judge what you deploy. Check its padding, its attention mask and its "
                "normalisation across the batch, or set batch = 1."
            )


def checked(
    returned: Any, origin: str, source_rows: NDArray[np.intp], *, words: bool = False
) -> NDArray[Any]:
    """What a model returned for some rows, as a matrix of finite numbers with a line for each.

    With `words`, a line may be the name of a class.
    """
    count = len(source_rows)
    wanted = "Return one number or one flat vector for each input, in order."
    found = _as_array(returned)
    if found is None or (found.dtype.kind == "U" and not words):
        kind = type(returned).__name__
        raise InputError(f"{origin} gave a {kind} that is not an array of numbers. {wanted}")
    if count == 1 and not found.ndim:  # a squeezed batch of one
        found = found[None]
    if found.ndim not in (1, 2) or len(found) != count or not found.size:
        raise InputError(f"{origin} gave the shape {found.shape} for {count} inputs. {wanted}")
    found = found.reshape(count, -1)
    if found.dtype.kind == "f" and len(bad := source_rows[~np.isfinite(found).all(axis=1)]):
        raise InputError(
            f"{origin} gave NaN or infinity for {len(bad)} of a batch of {count} inputs "
            f"({describe_rows(np.sort(bad))}). Make it return finite numbers for every row."
        )
    return found


def load(item: Item) -> Input:
    if isinstance(item, Views):
        views = [picture.load() if picture else None for picture in item.pictures.values()]
        return (views, item.text) if item.text else views
    if isinstance(item, PictureWithText):
        return item.picture.load(), item.text
    return item if isinstance(item, str) else item.load()


def views_of(given: Input) -> list[Input]:
    """An input for each view that a case has, for a model that reads one image at a time."""
    shown, text = given if isinstance(given, tuple) else (given, None)
    if not isinstance(shown, list):
        return [given]
    return [view if text is None else (view, text) for view in shown if view is not None]


def image_of(given: Input) -> Image.Image | None:
    first = given[0] if isinstance(given, tuple) else given
    return first if isinstance(first, Image.Image) else None


def _differ(once: NDArray[Any], again: NDArray[Any], share: float) -> bool:
    if once.shape != again.shape or "U" in (once.dtype.kind, again.dtype.kind):
        return not np.array_equal(once, again)
    once, again = once.astype(np.float64), again.astype(np.float64)
    # Not against their length, most of which all inputs may have in common.
    spread = np.linalg.norm(once - once.mean(axis=0))
    return bool(np.linalg.norm(once - again) > max(share * spread, ROUNDING * np.linalg.norm(once)))


def _lie_apart(ones: list[NDArray[Any]], others: list[NDArray[Any]]) -> bool:
    """Whether two sets of askings differ by far more than each does within itself."""
    if ones[0].shape != others[0].shape:
        return True
    found = np.stack([*ones, *others])
    if found.dtype.kind == "U":
        found = found[..., None] == np.unique(found)
    sets = found.astype(np.float64).reshape(2, len(ones), -1)
    means = sets.mean(axis=1, keepdims=True)
    noise = np.linalg.norm(sets - means, axis=2).max()
    return bool(np.linalg.norm(means[0] - means[1]) > 3 * noise)


def _stacked(outputs: list[NDArray[Any]], name: str) -> NDArray[Any]:
    widths = sorted({len(output) for output in outputs})
    if len(widths) > 1:
        raise InputError(
            f"The model {name!r} gave {widths[0]} numbers for one input and {widths[-1]} for "
            "another. Pool its output to one length."
        )
    return np.stack(outputs)


def _as_array(returned: Any) -> NDArray[Any] | None:
    """Lists, arrays and tensors on any device, as texts or as floats of their own precision."""
    try:
        found = np.asarray(_off_device(returned))
    except (ValueError, TypeError):
        return None
    if found.dtype.kind in "OU":
        return found.astype(str) if all(isinstance(cell, str) for cell in found.flat) else None
    if found.dtype.kind in "iub":
        return found.astype(np.float64)
    return found if found.dtype.kind == "f" else None


def _off_device(returned: Any) -> Any:
    if isinstance(returned, list | tuple):
        return [_off_device(part) for part in returned]
    if hasattr(returned, "detach"):
        tensor = returned.detach().cpu()
        return (tensor.float() if str(tensor.dtype) == "torch.bfloat16" else tensor).numpy()
    return returned
