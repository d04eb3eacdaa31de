"""Trains a multi-label head in torch. Arrays in, arrays out."""

import copy
import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from fairtest.cache import Arrays

Rows = tuple[NDArray[np.float32], NDArray[np.int8]]
"""Features, and a column for each label: 1, 0, or -1 where the row has no value."""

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
    hidden_layers: int,
    seed: int,
    advance: Callable[[int], None] = lambda steps: None,
) -> Arrays:
    """The weights at the learning rate and the epoch with the lowest validation loss."""
    mean = training[0].mean(axis=0, dtype=np.float64)
    scale = training[0].std(axis=0, dtype=np.float64)
    scale[scale == 0] = 1
    sets = [
        (torch.from_numpy(_standard(features, mean, scale)), torch.from_numpy(truth).float())
        for features, truth in (training, validation)
    ]
    candidates = []
    for rate in LEARNING_RATES:
        # On the CPU and apart from the user's generator, so that the seed alone decides.
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            torch.default_generator.manual_seed(seed)
            network = _network(len(mean), hidden_layers, sets[0][1])
            candidates.append((*_fit(network, sets[0], sets[1], rate, advance), rate, network))
    loss, epoch, rate, network = min(candidates, key=lambda candidate: candidate[0])
    chosen = {"mean": mean, "scale": scale, "loss": loss, "epoch": epoch, "learning_rate": rate}
    arrays = {name: np.asarray(value) for name, value in chosen.items()}
    for at, layer in enumerate(part for part in network if isinstance(part, nn.Linear)):
        arrays[f"weight{at}"] = layer.weight.detach().numpy()
        arrays[f"bias{at}"] = layer.bias.detach().numpy()
    return arrays


def masked_loss(logits: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    """The mean cross-entropy of the cells that have a value."""
    known = truth >= 0
    losses = nn.functional.binary_cross_entropy_with_logits(
        logits[known], truth[known], reduction="sum"
    )
    return losses / known.sum().clamp(min=1)


def _standard(features: NDArray[np.float32], mean: Any, scale: Any) -> NDArray[np.float32]:
    centred: NDArray[np.float32] = features - mean.astype(np.float32)
    centred /= scale.astype(np.float32)
    return centred


def _network(width: int, hidden_layers: int, truth: torch.Tensor) -> nn.Sequential:
    widths = [width, *[HIDDEN_WIDTH] * hidden_layers]
    network = nn.Sequential()
    for inputs, outputs in pairwise(widths):
        layer = nn.Linear(inputs, outputs)
        nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        network.extend([layer, nn.ReLU(), nn.Dropout(DROPOUT)])
    last = nn.Linear(widths[-1], truth.shape[1])
    # It starts by predicting each label's prevalence, so an early stop leaves no random part.
    with torch.no_grad():
        last.weight.zero_()
        last.bias.copy_(torch.log(((truth == 1).sum(0) + 0.5) / ((truth == 0).sum(0) + 0.5)))
    return network.append(last).float()


def _fit(
    network: nn.Sequential,
    training: tuple[torch.Tensor, torch.Tensor],
    validation: tuple[torch.Tensor, torch.Tensor],
    rate: float,
    advance: Callable[[int], None],
) -> tuple[float, int]:
    """Leave the network at its best epoch, and return that epoch's validation loss and number."""
    features, truth = training
    optimizer = torch.optim.AdamW(network.parameters(), rate, weight_decay=WEIGHT_DECAY)
    best_loss, best_epoch, best_weights = math.inf, 0, copy.deepcopy(network.state_dict())
    for epoch in range(1, MOST_EPOCHS + 1):
        network.train()
        for batch in torch.split(torch.randperm(len(features)), BATCH_SIZE):
            optimizer.zero_grad()
            torch.autograd.backward(masked_loss(network(features[batch]), truth[batch]))
            optimizer.step()
        network.eval()
        with torch.no_grad():
            loss = float(masked_loss(network(validation[0]), validation[1]))
        if loss < best_loss:
            best_loss, best_epoch, best_weights = loss, epoch, copy.deepcopy(network.state_dict())
        advance(1)
        if epoch - best_epoch >= PATIENCE:
            advance(MOST_EPOCHS - epoch)
            break
    network.load_state_dict(best_weights)
    return best_loss, best_epoch
