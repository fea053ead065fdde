"""The small CNNs of the ensembles. They share their batches, but each has its own loss."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cder.learning.fields import FLOW_SIDE, event_field, flow_field, unit_power
from cder.learning.learner import Arrays, Task
from cder.learning.models.layers import classifier, conv_bn, pixelwise
from cder.learning.network import Batch, Network, Schedule, Step
from cder.learning.views import steadied

WIDTH = 32


class Member(nn.Module):
    """Looks for patterns in three bands of the face, on whichever side they show."""

    places: Tensor

    def __init__(self, channels: int, side: int, classes: int) -> None:
        super().__init__()
        # Pooling forgets where a pattern was, so each pixel is told its height and its distance
        # from the midline.
        line = torch.linspace(-1.5, 1.5, side)
        places = torch.stack(torch.meshgrid(line, line.abs(), indexing="ij"))
        self.register_buffer("places", places, persistent=False)
        finer = [] if side == FLOW_SIDE else [conv_bn(WIDTH // 2, WIDTH // 2, 4, stride=2)]
        self.layers = nn.Sequential(
            conv_bn(channels + 2, WIDTH // 2, 4, stride=2),
            *finer,
            conv_bn(WIDTH // 2, WIDTH),
            nn.MaxPool2d(2),
            conv_bn(WIDTH, WIDTH),
            nn.MaxPool2d((3, 7), (2, 7)),
            classifier(3 * WIDTH, classes, 0.25),
        )

    def forward(self, field: Tensor) -> Tensor:
        places = self.places.expand(len(field), -1, -1, -1)
        return self.layers(pixelwise(torch.cat([field, places], dim=1)))


class FlowCommittee(Network):
    """One member on the flow as it is, one on the flow without the head's motion."""

    inputs: ClassVar[tuple[str, ...]] = ("flow",)
    schedule = Schedule(epochs=40, batch=32, lr=4e-3, weight_decay=0.1)

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.members = nn.ModuleDict(
            {name: Member(3, FLOW_SIDE, task.classes) for name in ("flow", "steady_flow")}
        )

    def prepare(self, inputs: Arrays) -> Arrays:
        flow = flow_field(inputs["flow"])
        return {"flow": np.arcsinh(flow), "steady_flow": unit_power(steadied(flow))}

    def forward(self, batch: Batch) -> Tensor:
        return torch.stack([member(batch[name]) for name, member in self.members.items()]).mean(0)

    def loss(self, batch: Batch, step: Step) -> Tensor:
        losses = [_mixup(member, batch[name], step) for name, member in self.members.items()]
        return torch.stack(losses).sum()


def _mixup(member: nn.Module, field: Tensor, step: Step) -> Tensor:
    """The loss on blends of two samples, which keeps a member from being sure of wrong labels."""
    own = 0.5 + 0.5 * torch.rand(len(field), 1, device=field.device)
    labels = functional.one_hot(step.labels, len(step.shares))
    labels = own * labels + (1 - own) * labels.roll(1, 0)
    own = own[..., None, None]
    blend = (own * field + (1 - own) * field.roll(1, 0)) / torch.hypot(own, 1 - own)
    # Standardising scales each channel by its own noise, so no member should rely on the scale.
    gains = torch.exp(0.2 * torch.randn(*field.shape[:2], 1, 1, device=field.device))
    return replace(step, labels=labels).cross_entropy(member(blend * gains))


class FusionCommittee(FlowCommittee):
    """Adds a member on the events from onset to apex."""

    inputs = ("flow", "voxels")

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.members["events"] = Member(2, self.side, task.classes)

    def prepare(self, inputs: Arrays) -> Arrays:
        long = inputs["voxels"][:, 0].astype(np.float32)
        maps = np.stack([long.sum(1), np.abs(long).sum(1)], axis=1)
        return super().prepare(inputs) | {"events": event_field(maps, self.side)}
