"""Dual TV-L1 optical flow (Zach, Pock and Bischof 2007), with OpenCV's default parameters."""

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from cder.errors import SetupError

Plane = NDArray[np.float32]

_TAU = 0.25
_THETA = 0.3
_SCALES = 5
_SCALE_STEP = 0.8
_MIN_SCALE_PX = 16
_WARPS = 5
_EPSILON_PX = 0.01
_MEDIAN_ROUNDS = 10
_STEPS_PER_ROUND = 30
_MAX_SIDE_PX = 16384

_kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
# float32 constants: a Python float would turn the whole loop into float64.
_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)
_STEP, _DUAL_STEP = np.float32(_THETA), np.float32(_TAU / _THETA)
_FLAT = np.float32(1e-7)
_CUBIC = np.float32(-0.75)


def tvl1(first: NDArray[np.uint8], second: NDArray[np.uint8], data_weight: float = 0.15) -> Plane:
    """Estimate how far each pixel of `first` has moved in `second`.

    Both are grey uint8 images of one shape [H, W]. Returns float32 [H, W, 2]: (dx, dy) in pixels,
    x right, y down. `data_weight` is λ: a smaller value gives smoother flow.
    """
    first, second = np.asarray(first), np.asarray(second)
    _check(first, second, data_weight)
    pyramid = [(first.astype(np.float32, order="C"), second.astype(np.float32, order="C"))]
    while len(pyramid) < _SCALES and min(pyramid[-1][0].shape) * _SCALE_STEP >= _MIN_SCALE_PX:
        pyramid.append((_shrink(pyramid[-1][0]), _shrink(pyramid[-1][1])))
    flow = np.zeros((2, *pyramid[-1][0].shape), np.float32)
    for start, end in reversed(pyramid):
        if flow.shape[1:] != start.shape:
            flow = np.stack([cv2.resize(plane, start.shape[::-1]) for plane in flow])
            flow /= _SCALE_STEP
        flow = _refine(start, end, flow, np.float32(data_weight * _THETA))
    return np.dstack((flow[0], flow[1]))


def _check(first: NDArray, second: NDArray, data_weight: float) -> None:
    for image in (first, second):
        if image.ndim != 2 or image.dtype != np.uint8:
            raise SetupError(
                f"tvl1 needs grey uint8 images of shape [H, W], not {image.dtype} {image.shape}."
            )
    if first.shape != second.shape:
        raise SetupError(f"tvl1 needs images of one shape, not {first.shape} and {second.shape}.")
    if min(first.shape) < 2 or max(first.shape) > _MAX_SIDE_PX:
        raise SetupError(f"tvl1 needs sides of 2 to {_MAX_SIDE_PX} pixels, not {first.shape}.")
    if not 0 < data_weight < np.inf:
        raise SetupError(f"tvl1 needs a positive data_weight, not {data_weight}.")


def _shrink(image: Plane) -> Plane:
    return np.asarray(cv2.resize(image, None, fx=_SCALE_STEP, fy=_SCALE_STEP), np.float32)


def _refine(start: Plane, end: Plane, flow: Plane, limit: np.float32) -> Plane:
    """Improve the [2, H, W] flow at one scale."""
    height, width = start.shape
    padded = cv2.copyMakeBorder(end, 2, 3, 2, 3, cv2.BORDER_REPLICATE)
    # Dual variables have a row and a column of zeros in front, which spares the loops a branch.
    dual = np.zeros((height + 1, 4, width + 1), np.float32)
    terms = np.empty((height, 4, width), np.float32)
    spare = np.empty_like(flow)
    tolerance = np.float32(_EPSILON_PX**2 * start.size)
    for _ in range(_WARPS):
        _linearise(start, padded, flow, terms)
        for _ in range(_MEDIAN_ROUNDS):
            for axis in range(2):
                cv2.medianBlur(flow[axis], 5, dst=spare[axis])
            flow, spare = spare, flow
            if _descend(terms, flow, dual, limit, tolerance):
                break
    return flow


@_kernel
def _cubic_weights(t: np.float32) -> tuple[np.float32, ...]:
    rest = _ONE - t
    before, after = _CUBIC * t * rest * rest, _CUBIC * t * t * rest
    left = rest * rest * (_ONE + t + t) - after
    return before, left, _ONE - before - left - after, after


@_kernel
def _linearise(start: Plane, padded: Plane, flow: Plane, terms: Plane) -> None:
    """Fill `terms` with the data term around `flow`: Ix, Iy, residual at no flow, 1 / |∇I|²."""
    height, width = start.shape
    for y in range(height):
        for x in range(width):
            u, v = flow[0, y, x], flow[1, y, x]
            at_x, at_y = np.float32(x) + u, np.float32(y) + v
            if not (-_HALF < at_x < width - _HALF and -_HALF < at_y < height - _HALF):
                terms[y, :, x] = 0  # What has left the picture follows its neighbours.
                continue
            at_x, at_y = max(at_x, _ZERO), max(at_y, _ZERO)
            col, row = int(at_x), int(at_y)
            a0, a1, a2, a3 = _cubic_weights(at_x - np.float32(col))
            b0, b1, b2, b3 = _cubic_weights(at_y - np.float32(row))
            down = (_ZERO, b0, b1, b2, b3, _ZERO)
            slope = (-b0, -b1, b0 - b2, b1 - b3, b2, b3)
            value = ix = iy = _ZERO
            for k in range(6):
                r, c = np.uint32(row + k), np.uint32(col)
                p0, p1, p2 = padded[r, c], padded[r, c + 1], padded[r, c + 2]
                p3, p4, p5 = padded[r, c + 3], padded[r, c + 4], padded[r, c + 5]
                level = a0 * p1 + a1 * p2 + a2 * p3 + a3 * p4
                value += down[k] * level
                iy += slope[k] * level
                ix += down[k] * (a0 * (p2 - p0) + a1 * (p3 - p1) + a2 * (p4 - p2) + a3 * (p5 - p3))
            ix, iy = _HALF * ix, _HALF * iy
            terms[y, 0, x], terms[y, 1, x] = ix, iy
            terms[y, 2, x] = value - start[y, x] - ix * u - iy * v
            terms[y, 3, x] = _ONE / max(ix * ix + iy * iy, _FLAT)


@_kernel
def _primal_row(terms: Plane, flow: Plane, dual: Plane, y: int, limit: np.float32) -> np.float32:
    """Move row y of the flow towards the data, then along the dual's divergence."""
    ix, iy, residual, inverse = terms[y, 0], terms[y, 1], terms[y, 2], terms[y, 3]
    u, v = flow[0, y], flow[1, y]
    ux, uy, vx, vy = dual[y + 1, 0], dual[y + 1, 1], dual[y + 1, 2], dual[y + 1, 3]
    uy_above, vy_above = dual[y, 1], dual[y, 3]
    change = _ZERO
    for x in range(len(u)):
        pull = min(max((residual[x] + ix[x] * u[x] + iy[x] * v[x]) * inverse[x], -limit), limit)
        du = _STEP * (ux[x + 1] - ux[x] + uy[x + 1] - uy_above[x + 1]) - pull * ix[x]
        dv = _STEP * (vx[x + 1] - vx[x] + vy[x + 1] - vy_above[x + 1]) - pull * iy[x]
        u[x] += du
        v[x] += dv
        change += du * du + dv * dv
    return change


@_kernel
def _dual_row(here: Plane, below: Plane, along: Plane, across: Plane) -> None:
    last = len(here) - 1
    for x in range(last):
        dx, dy = _DUAL_STEP * (here[x + 1] - here[x]), _DUAL_STEP * (below[x] - here[x])
        shrink = _ONE / (_ONE + np.sqrt(dx * dx + dy * dy))
        along[x + 1] = (along[x + 1] + dx) * shrink
        across[x + 1] = (across[x + 1] + dy) * shrink
    dy = _DUAL_STEP * (below[last] - here[last])
    across[last + 1] = (across[last + 1] + dy) / (_ONE + abs(dy))


@_kernel
def _descend(terms: Plane, flow: Plane, dual: Plane, limit: np.float32, tolerance: float) -> bool:
    """Take primal-dual steps until the flow rests; return whether it did."""
    height = flow.shape[1]
    for _ in range(_STEPS_PER_ROUND):
        change = _primal_row(terms, flow, dual, 0, limit)
        # The dual step trails the primal one by a row, while that row is still in the cache.
        for y in range(height):
            below = min(y + 1, height - 1)
            if below > y:
                change += _primal_row(terms, flow, dual, below, limit)
            for axis in range(2):
                _dual_row(
                    flow[axis, y],
                    flow[axis, below],
                    dual[y + 1, 2 * axis],
                    dual[y + 1, 2 * axis + 1],
                )
        if change <= tolerance:
            return True
    return False
