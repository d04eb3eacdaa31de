"""Trains a backbone and a last layer together, in torch."""

import math
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load as load_tensors
from safetensors.torch import load_file, save_file
from torch import nn

from fairtest.config.models import Training
from fairtest.core.errors import ModelError
from fairtest.core.progress import progress
from fairtest.data import Item
from fairtest.models.batched import Input, load
from fairtest.models.heads.network_files import NetworkFiles, Progress
from fairtest.models.heads.targets import Targets
from fairtest.models.heads.training import WEIGHT_DECAY, last_layer, masked_loss
from fairtest.models.hub.backbone import Backbone

Examples = tuple[list[Item], NDArray[np.float32]]
"""Inputs, and a column of truths for each label."""

OPTIMIZER = "optimizer."


class Network(nn.Module):
    def __init__(self, backbone: Backbone, last: nn.Linear) -> None:
        super().__init__()
        self._backbone = backbone
        self.body = backbone.model.float()
        self.last = last.to(self.body.device)

    @classmethod
    def restored(cls, backbone: Backbone, weights: Path) -> Self:
        state = load_file(weights)
        outputs, inputs = state["last.weight"].shape
        last = nn.utils.skip_init(nn.Linear, inputs, outputs)  # type: ignore[no-untyped-call]
        network = cls(backbone, last)
        network.load_state_dict(state)
        return network.eval()

    def features(self, inputs: list[Input]) -> torch.Tensor:
        features: torch.Tensor = self._backbone.over_views(self._backbone.pooled, inputs)
        return features

    @torch.no_grad()
    def outputs_and_features(self, inputs: list[Input]) -> torch.Tensor:
        features = self.features(inputs)
        return torch.cat([self.last(features), features], dim=1)


class FineTuning:
    def __init__(
        self, backbone: Backbone, targets: Targets, sets: list[Examples], batch: int, seed: int
    ) -> None:
        """`sets` are the training rows and the validation rows."""
        self._backbone, self._targets, self._batch, self._seed = backbone, targets, batch, seed
        self._training, self._validation = sets

    def run(self, settings: Training, files: NetworkFiles, name: str) -> Progress:
        """Train on from what `files` hold, until the validation loss stops falling."""
        # Apart from the user's generators, so that the seed alone decides.
        with torch.random.fork_rng(), torch.enable_grad():
            network = self._start()
            optimizer = torch.optim.AdamW(
                network.parameters(), settings.learning_rate, weight_decay=WEIGHT_DECAY
            )
            if done := files.progress():
                # Not mapped: the optimizer keeps these tensors, and Windows deletes no mapped file.
                _restore(load_tensors(files.path(done.state).read_bytes()), network, optimizer)
            rows = len(self._training[0]) + len(self._validation[0])
            with progress(f"Training {name}", settings.epochs * rows) as advance:
                advance(done.epoch * rows if done else 0)
                while done is None or not done.is_over(settings):
                    epoch = done.epoch + 1 if done else 1
                    self._learn(network, optimizer, epoch, advance)
                    loss = self._validation_loss(network, advance)
                    if not math.isfinite(loss):
                        raise ModelError(
                            f"The training of {name!r} diverged in epoch {epoch}. Lower "
                            "`learning_rate` in its `train`."
                        )
                    done = _save(files, done, epoch, loss, network, optimizer, settings)
        return done

    def _start(self) -> Network:
        items, truth = self._training
        with torch.no_grad():
            width = self._backbone.over_views(self._backbone.pooled, [load(items[0])]).shape[1]
        return Network(self._backbone, last_layer(width, self._targets, torch.from_numpy(truth)))

    def _learn(
        self, network: Network, optimizer: Any, epoch: int, advance: Callable[[int], None]
    ) -> None:
        # Seeded by the epoch, so that a resumed training ends as an unbroken one does.
        generator = np.random.default_rng([self._seed, epoch])
        torch.manual_seed(int(generator.integers(2**63)))
        network.train()
        order = generator.permutation(len(self._training[0]))
        for inputs, truth in self._batches(self._training, order):
            optimizer.zero_grad()
            outputs = network.last(network.features(inputs))
            torch.autograd.backward(masked_loss(outputs, truth.to(outputs.device), self._targets))
            optimizer.step()
            advance(len(inputs))

    @torch.no_grad()
    def _validation_loss(self, network: Network, advance: Callable[[int], None]) -> float:
        network.eval()
        items, truth = self._validation
        outputs = []
        for inputs, _ in self._batches(self._validation, np.arange(len(items))):
            outputs.append(network.last(network.features(inputs)).cpu())
            advance(len(inputs))
        return float(masked_loss(torch.cat(outputs), torch.from_numpy(truth), self._targets))

    def _batches(
        self, examples: Examples, order: NDArray[np.intp]
    ) -> Iterator[tuple[list[Input], torch.Tensor]]:
        items, truth = examples
        with ThreadPoolExecutor(8) as pool:
            # Of nearly one size, since batch normalisation cannot learn from a last row alone.
            for rows in np.array_split(order, math.ceil(len(order) / self._batch)):
                inputs = list(pool.map(load, [items[row] for row in rows]))
                yield inputs, torch.from_numpy(truth[rows])


def _save(
    files: NetworkFiles,
    before: Progress | None,
    epoch: int,
    loss: float,
    network: Network,
    optimizer: Any,
    settings: Training,
) -> Progress:
    def keep(tensors: Mapping[str, torch.Tensor]) -> str:
        # Copied, since safetensors refuses tied weights.
        own = {name: each.detach().cpu().contiguous().clone() for name, each in tensors.items()}
        return files.add(lambda path: save_file(own, path))

    if before and before.best_loss <= loss:
        now = before.model_copy(update={"epoch": epoch})
    else:
        weights = keep(network.state_dict())
        now = Progress(
            run=before.run if before else files.run_id,
            day=before.day if before else date.today(),
            epoch=epoch,
            best_epoch=epoch,
            best_loss=loss,
            weights=weights,
            state=weights,
        )
    moments = {
        f"{OPTIMIZER}{at}.{name}": tensor
        for at, state in optimizer.state_dict()["state"].items()
        for name, tensor in state.items()
    }
    now.state = now.weights if now.is_over(settings) else keep(network.state_dict() | moments)
    files.record(now)
    return now


def _restore(saved: dict[str, torch.Tensor], network: Network, optimizer: Any) -> None:
    moments: dict[int, dict[str, torch.Tensor]] = {}
    for key in [key for key in saved if key.startswith(OPTIMIZER)]:
        _, at, name = key.split(".")
        moments.setdefault(int(at), {})[name] = saved.pop(key)
    network.load_state_dict(saved)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
