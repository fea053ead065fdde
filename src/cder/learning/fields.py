"""Inputs as models see them. Each sample is treated on its own, so nothing here can leak.

A field is float32 [samples, ..., height, width].
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Field = NDArray[np.float32]

FLOW_SIDE = 28


def resized(field: NDArray[Any], side: int) -> Field:
    """Resample the last two axes with a triangle filter, widened against aliasing."""
    height, width = field.shape[-2:]
    field = field.astype(np.float32, copy=False)
    if height == width == side:
        return field
    return _resampler(height, side) @ field @ _resampler(width, side).T


def _resampler(old: int, new: int) -> Field:
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    weights = np.maximum(1 - np.abs(np.arange(old) - centres[:, None]) / max(old / new, 1), 0)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def blurred(field: Field, sigma_px: float) -> Field:
    """A Gaussian blur of a square field."""
    positions = np.arange(field.shape[-1])
    weights = np.exp(-0.5 * ((positions - positions[:, None]) / sigma_px) ** 2)
    # Weights that small would be denormal numbers, which are slow.
    weights[weights < 1e-6] = 0
    matrix = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
    return matrix @ field @ matrix.T


def unit_power(field: NDArray[Any], axes: int = 2) -> Field:
    """Scale to a root mean square of 1 over the last `axes` axes; zeros stay zeros."""
    power = np.mean(np.square(field), axis=tuple(range(-axes, 0)), keepdims=True)
    return (field / np.sqrt(np.where(power > 0, power, 1))).astype(np.float32, copy=False)


def standardised(field: NDArray[Any]) -> Field:
    """Mean 0 and SD 1 in each channel; a constant channel becomes zeros."""
    # Taking off one of its own values first leaves a constant channel no rounding noise to scale.
    field = field - field[..., :1, :1]
    return unit_power(field - field.mean((-2, -1), keepdims=True))


def flow_field(flow: NDArray[Any], side: int = FLOW_SIDE) -> Field:
    """[samples, 3, side, side] from flow of any size, unit and zero point."""
    planes = (np.moveaxis(sample, -1, 0).astype(np.float64) for sample in flow)
    return np.stack([standardised(resized(standardised(sample), side)) for sample in planes])


def mirrored_flow(field: Field) -> Field:
    """The flow of the mirrored face. u changes sign, so the field must be centred."""
    return field[..., ::-1] * np.array([-1, 1, 1], np.float32)[:, None, None]


def event_field(counts: NDArray[Any], side: int) -> Field:
    """Voxels or event frames at one power per window, with hot pixels damped."""
    scaled = (unit_power(sample.astype(np.float32), 3) for sample in counts)
    return np.stack([unit_power(resized(np.arcsinh(sample), side), 3) for sample in scaled])
