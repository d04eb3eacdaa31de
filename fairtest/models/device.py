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


def device_for(module: "torch.nn.Module") -> "torch.device":
    """Where it is, if that is a GPU; else the best device that can hold it. MPS has no float64."""
    import torch

    tensors, best = [*module.parameters(), *module.buffers()], best_device()
    if placed := [tensor.device for tensor in tensors if tensor.device.type != "cpu"]:
        return placed[0]
    is_double = any(tensor.dtype in (torch.float64, torch.complex128) for tensor in tensors)
    return torch.device("cpu") if best.type == "mps" and is_double else best


@contextmanager
def borrowed(module: "torch.nn.Module") -> Iterator[None]:
    """A user's module on its best device, and afterwards back where it was."""
    on_cpu = all(each.device.type == "cpu" for each in (*module.parameters(), *module.buffers()))
    try:
        if on_cpu:
            module.to(device_for(module))
        yield
    finally:
        if on_cpu:
            module.to("cpu")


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
