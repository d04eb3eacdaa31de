"""Trains a head for all labels in torch. Arrays in, arrays out."""

import copy
import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from fairtest.core.cache import Arrays
from fairtest.models.heads.targets import Targets, columns_of

Rows = tuple[NDArray[np.float32], ...]
"""Features; a column of truths for each label, with NaN where the row has no value; and, if the
rows are weighted, a weight for each truth."""

HIDDEN_WIDTH = 256
DROPOUT = 0.2
WEIGHT_DECAY = 0.01
BATCH_SIZE = 128
LEARNING_RATES = (1e-2, 1e-3, 1e-4)
MOST_EPOCHS = 100
PATIENCE = 10
PROGRESS_STEPS = len(LEARNING_RATES) * MOST_EPOCHS


def train_head(
    training: Rows,
    validation: Rows,
    targets: Targets,
    hidden_layers: int,
    seed: int,
    advance: Callable[[int], None] = lambda steps: None,
) -> Arrays:
    """The weights at the learning rate and the epoch with the lowest validation loss."""
    mean = training[0].mean(axis=0, dtype=np.float64)
    scale = training[0].std(axis=0, dtype=np.float64)
    scale[scale == 0] = 1
    sets = [
        [torch.from_numpy(each).float() for each in (_standard(features, mean, scale), *rest)]
        for features, *rest in (training, validation)
    ]
    candidates = []
    for rate in LEARNING_RATES:
        # On the CPU and apart from the user's generator, so that the seed alone decides.
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            torch.default_generator.manual_seed(seed)
            network = _network(len(mean), hidden_layers, targets, sets[0][1])
            candidates.append(
                (*_fit(network, sets[0], sets[1], targets, rate, advance), rate, network)
            )
    loss, epoch, rate, network = min(candidates, key=lambda candidate: candidate[0])
    chosen = {"mean": mean, "scale": scale, "loss": loss, "epoch": epoch, "learning_rate": rate}
    arrays = {name: np.asarray(value) for name, value in chosen.items()}
    for at, layer in enumerate(part for part in network if isinstance(part, nn.Linear)):
        arrays[f"weight{at}"] = layer.weight.detach().numpy()
        arrays[f"bias{at}"] = layer.bias.detach().numpy()
    return arrays


def masked_loss(
    outputs: torch.Tensor,
    truths: torch.Tensor,
    targets: Targets,
    weights: torch.Tensor | None = None,
) -> torch.Tensor:
    """The mean over the cells that have a value: cross-entropy or, of a number, squared error."""
    known, total = ~truths.isnan(), outputs.new_zeros(())
    for at, (target, columns) in enumerate(zip(targets, columns_of(targets).values(), strict=True)):
        found, truth = outputs[known[:, at], columns], truths[known[:, at], at]
        if target.kind == "binary":
            losses = binary_cross_entropy_with_logits(found[:, 0], truth, reduction="none")
        elif target.kind == "number":
            losses = (found[:, 0] - truth).square()
        else:
            losses = cross_entropy(found, truth.long(), reduction="none")
        total = total + (losses if weights is None else losses * weights[known[:, at], at]).sum()
    return total / known.sum().clamp(min=1)


def last_layer(width: int, targets: Targets, truths: torch.Tensor) -> nn.Linear:
    """It starts by predicting what is usual, so that an early stop leaves no random part."""
    usual = []
    for target, truth in zip(targets, truths.T, strict=True):
        counts = torch.stack([(truth == code).sum() + 0.5 for code in range(max(target.width, 2))])
        if target.kind == "binary":
            usual.append(torch.log(counts[1:] / counts[:1]))
        else:
            usual.append(torch.zeros(1) if target.kind == "number" else counts.log())
    last = nn.Linear(width, sum(target.width for target in targets))
    with torch.no_grad():
        last.weight.zero_()
        last.bias.copy_(torch.cat(usual))
    return last.float()


def _standard(features: NDArray[np.float32], mean: Any, scale: Any) -> NDArray[np.float32]:
    centred: NDArray[np.float32] = features - mean.astype(np.float32)
    centred /= scale.astype(np.float32)
    return centred


def _network(
    width: int, hidden_layers: int, targets: Targets, truth: torch.Tensor
) -> nn.Sequential:
    widths = [width, *[HIDDEN_WIDTH] * hidden_layers]
    network = nn.Sequential()
    for inputs, outputs in pairwise(widths):
        layer = nn.Linear(inputs, outputs)
        nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        network.extend([layer, nn.ReLU(), nn.Dropout(DROPOUT)])
    return network.append(last_layer(widths[-1], targets, truth)).float()


def _fit(
    network: nn.Sequential,
    training: list[torch.Tensor],
    validation: list[torch.Tensor],
    targets: Targets,
    rate: float,
    advance: Callable[[int], None],
) -> tuple[float, int]:
    """Leave the network at its best epoch, and return that epoch's validation loss and number."""

    def loss_on(features: torch.Tensor, truth: torch.Tensor, *weights: torch.Tensor) -> Any:
        return masked_loss(network(features), truth, targets, *weights)

    optimizer = torch.optim.AdamW(network.parameters(), rate, weight_decay=WEIGHT_DECAY)
    best_loss, best_epoch, best_weights = math.inf, 0, copy.deepcopy(network.state_dict())
    for epoch in range(1, MOST_EPOCHS + 1):
        network.train()
        for batch in torch.split(torch.randperm(len(training[0])), BATCH_SIZE):
            optimizer.zero_grad()
            loss_on(*(each[batch] for each in training)).backward()
            optimizer.step()
        network.eval()
        with torch.no_grad():
            loss = float(loss_on(*validation))
        if loss < best_loss:
            best_loss, best_epoch, best_weights = loss, epoch, copy.deepcopy(network.state_dict())
        advance(1)
        if epoch - best_epoch >= PATIENCE:
            advance(MOST_EPOCHS - epoch)
            break
    network.load_state_dict(best_weights)
    return best_loss, best_epoch
