"""Where torch models run."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from fairtest.core.errors import ModelError, missing_extra

if TYPE_CHECKING:
    import torch


def require_torch(purpose: str, *others: str) -> None:
    """Say how to install torch and `others` if they are missing, without importing them."""
    if not all(find_spec(package) for package in ("torch", *others)):
        raise missing_extra(purpose, "torch")


def best_device() -> "torch.device":
    import torch

    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


@contextmanager
def memory_advice(name: str) -> Iterator[None]:
    import torch

    try:
        yield
    except torch.OutOfMemoryError:
        raise ModelError(
            f"The model {name!r} ran out of GPU memory. Lower its `batch` or, for a chat model, "
            "the number of demonstrations. What it had finished is kept."
        ) from None
