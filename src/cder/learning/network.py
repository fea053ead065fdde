"""The base class of every network, ours and users'."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from cder.learning.fields import event_field, flow_field, resized
from cder.learning.learner import Arrays, Learner, Task

Batch = dict[str, Tensor]


def warm_cosine(progress: float) -> float:
    return min(1.0, 0.1 + 9 * progress) * 0.5 * (1 + math.cos(math.pi * progress))


@dataclass(frozen=True)
class Schedule:
    """How a network is trained. It is fixed beforehand, and the last epoch is the one kept."""

    epochs: int = 40
    batch: int = 16
    lr: float = 3e-3
    weight_decay: float = 0.05
    least_steps: int = 200
    """A small study gets more epochs, to make this many steps."""
    optimiser: Literal["adamw", "sgd"] = "adamw"
    decay: Callable[[float], float] = warm_cosine
    """The learning rate's factor, as training goes from 0 to 1."""
    augment: bool = True
    """Mirror, shift, turn and zoom the faces in training; predict from both mirror images."""
    balanced: bool = True
    """Add the log of each class's share to its logit in training, so that rare ones count alike."""


def published(epochs: int, batch: int, lr: float) -> Schedule:
    """Plain Adam at a constant rate, with none of the defaults' aids."""
    return Schedule(epochs, batch, lr, 0, 0, "adamw", lambda _: 1, augment=False, balanced=False)


CDER_SME = published(epochs=800, batch=4, lr=1e-4)


@dataclass(frozen=True)
class Step:
    """What a loss may know besides the batch."""

    labels: Tensor
    shares: Tensor
    """Each class's share of the training samples."""
    progress: float
    balanced: bool

    def cross_entropy(self, logits: Tensor) -> Tensor:
        adjusted = logits + self.shares.log() if self.balanced else logits
        return functional.cross_entropy(adjusted, self.labels)


class Network(nn.Module):
    """Set `inputs`, build the layers in `__init__(self, task)`, and return logits from `forward`.

    `forward` gets a dict of float32 tensors: `flow` [N, 3, 28, 28], `frames` [N, 2, 3, side, side]
    from 0 to 1, `voxels` [N, 3, bins, side, side], `event_frame` [N, 2, side, side] and `lbp_top`.
    """

    inputs: ClassVar[tuple[str, ...]]
    schedule = Schedule()
    side = 56
    """Frames and events are resized to this many pixels a side."""

    def __init__(self, task: Task) -> None:
        super().__init__()

    @classmethod
    def learner(cls) -> Learner:
        from cder.learning.training import NetworkLearner

        return NetworkLearner(cls)

    def prepare(self, inputs: Arrays) -> Arrays:
        """The arrays that `forward` gets, made once. Each sample must be treated on its own."""
        makers: dict[str, Callable[[np.ndarray], np.ndarray]] = {
            "flow": flow_field,
            "frames": lambda pairs: np.stack(
                [resized(np.moveaxis(pair, -1, 1), self.side) / 255 for pair in pairs]
            ),
            "voxels": lambda voxels: event_field(voxels, self.side),
            "event_frame": lambda frames: event_field(frames, self.side),
            "lbp_top": lambda histograms: histograms.astype(np.float32),
        }
        return {name: makers[name](inputs[name]) for name in self.inputs}

    def loss(self, batch: Batch, step: Step) -> Tensor:
        return step.cross_entropy(self(batch))
