"""Ways of looking at one sample. SVMs on different views err on different samples.

A view turns a sample's fields (28×28 maps) into [samples, regions, numbers]. None assumes more of
the crop than that the face is upright and roughly central.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cder.learning.fields import FLOW_SIDE, Field, blurred, mirrored_flow, resized, unit_power
from cder.learning.kernels import Features
from cder.learning.learner import Arrays

_Y, _X = (np.mgrid[:FLOW_SIDE, :FLOW_SIDE].astype(np.float32) + 0.5) / FLOW_SIDE - 0.5
# Hair, collar and background move at the crop's rim.
_FACE = np.exp(-0.5 * ((_X / 0.38) ** 2 + (_Y / 0.48) ** 2) ** 2)


@dataclass(frozen=True)
class View:
    fields: tuple[str, ...]
    look: Callable[..., Field]
    """From those fields to [samples, regions, numbers]."""
    focused: bool = False
    """Whether places count by how well they tell the training classes apart."""
    trust: float = 1.0
    """Its weight before inner validation has spoken."""

    def features(self, fields: Arrays) -> Features:
        plain = [fields[name] for name in self.fields]
        mirrored = [
            mirrored_flow(fields[name]) if name.endswith("flow") else fields[name][..., ::-1]
            for name in self.fields
        ]
        return np.stack([self.look(*plain), self.look(*mirrored)], axis=1, dtype=np.float32)


def steadied(flow: Field) -> Field:
    """Standardised flow without the head's turn and zoom, in units of each channel's noise."""
    planes = np.stack([np.ones_like(_X), _X, _Y]).reshape(3, -1)
    weighted = planes * _FACE.ravel()
    flat = flow.reshape(len(flow), 3, -1).copy()
    flat[:, :2] -= flat[:, :2] @ np.linalg.solve(weighted @ planes.T, weighted).T @ planes
    # Most of a face is still, so the median is its zero and the median deviation its noise.
    flat -= np.median(flat, axis=-1, keepdims=True)
    flat /= 1.5 * np.median(np.abs(flat), axis=-1, keepdims=True) + 0.1
    return blurred(flat.reshape(flow.shape), 0.8) * _FACE


def whole(field: Field) -> Field:
    return field.reshape(len(field), 1, -1)


def _coarse(field: Field) -> Field:
    *leading, rows, columns = field.shape
    cells = field.reshape(*leading, rows // 2, 2, columns // 2, 2)
    return whole(
        cells[..., 0, :, 0] + cells[..., 0, :, 1] + cells[..., 1, :, 0] + cells[..., 1, :, 1]
    )


def _evened(flow: Field) -> Field:
    return _coarse(unit_power(flow))


def _compressed(flow: Field) -> Field:
    return _evened(np.arcsinh(unit_power(flow)))


def _rooted(flow: Field) -> Field:
    return _evened(np.sign(flow) * np.sqrt(np.abs(flow)))


def _deformation(flow: Field) -> Field:
    """The flow's four derivatives, which hold its divergence, curl and shear."""
    slopes = np.gradient(blurred(flow[:, :2], 1.3), axis=(2, 3))
    return _coarse(unit_power(np.concatenate(slopes, axis=1), 3))


def _directions(flow: Field) -> Field:
    """How much moves nearby in each of eight directions. Opposite motions do not cancel."""
    angles = np.arange(8, dtype=np.float32)[:, None, None] * np.float32(np.pi / 4)
    u, v = flow[:, :1], flow[:, 1:2]
    along = np.maximum(u * np.cos(angles) + v * np.sin(angles), 0)
    tuned = along * along * along / (u * u + v * v + 1e-6)
    return unit_power(_coarse(blurred(tuned, 1.5)))


def _halves(field: Field) -> Field:
    """Upper and lower face apart, so that a blink cannot drown a smile."""
    halves = np.concatenate([_coarse(half) for half in np.split(unit_power(field), 2, axis=2)], 1)
    return halves / np.sqrt(np.mean(halves**2, axis=-1, keepdims=True) + 5)


FLOW_VIEWS = (
    View(("flow",), whole, trust=2),
    View(("flow",), _rooted, focused=True),
    View(("steady_flow",), _evened, focused=True),
    View(("steady_flow",), _compressed),
    View(("steady_flow",), _deformation, focused=True),
    View(("steady_flow",), _directions, focused=True),
    View(("steady_flow",), _halves),
)


def event_maps(voxels: Field) -> Arrays:
    """The net change in brightness and the amount of activity, from onset to apex."""
    long = voxels[:, 0]
    change = resized(long.sum(1, keepdims=True), FLOW_SIDE)
    activity = resized(np.abs(long).sum(1, keepdims=True), FLOW_SIDE)
    return {"change": unit_power(change * _FACE), "activity": unit_power(activity * _FACE)}


EVENT_VIEWS = (
    View(("change",), lambda x: whole(unit_power(blurred(x, 0.7))), focused=True),
    View(("activity",), lambda x: _evened(blurred(x, 1)), focused=True),
)
