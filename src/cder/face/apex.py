"""Estimate the frame at which an expression is strongest."""

from contextlib import suppress

import cv2
import numpy as np
from numpy.typing import NDArray

from cder.face.crop import EYES, Points, map_points, resize_map

_SIZE = 96
_MAX_FRAMES = 100
_BLUR_PX = 1.0
# A blink moves the lid and the lashes this far beyond the open eye, in eye widths.
_BLINK_REACH = 0.3
_SMOOTHING = 0.03
_PLATEAU = 0.9
_ALIGNMENT_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-5)


def estimate_apex(frames: NDArray[np.uint8], times_s: NDArray[np.float64], face: Points) -> int:
    """Return the apex's index, 1 or more, in grey square crops that run from onset to offset.

    `face` holds the onset's landmarks in crop pixels. With the head's motion undone and the eyes
    left out, the strongest pattern of change is the expression, and its peak the apex.
    """
    if len(frames) <= 3:
        return 1
    chosen = np.unique(np.linspace(0, len(frames) - 1, _MAX_FRAMES).round().astype(int))
    skin = _skin(map_points(resize_map(frames.shape[:0:-1], (_SIZE, _SIZE)), face))
    change = _steadied([frames[i] for i in chosen], skin)
    progress = (times_s - times_s[0]) / (times_s[-1] - times_s[0])
    # An expression has faded by its offset; what remains then is a drift of pose or light.
    change -= change[0] + progress[chosen, None] * (change[-1] - change[0])
    change -= change.mean(axis=0)
    strength = np.linalg.eigh(change @ change.T)[1][:, -1]
    strength -= strength[0]
    weights = np.exp(-0.5 * ((progress[:, None] - progress[chosen]) / _SMOOTHING) ** 2) + 1e-12
    curve = np.abs(weights @ strength / weights.sum(axis=1))
    # On a held expression the highest point is noise, so take the middle of the top.
    peak = int(curve.argmax())
    low = np.flatnonzero(curve < _PLATEAU * curve[peak])
    before, after = low[low < peak].max(initial=-1), low[low > peak].min(initial=len(curve))
    return max(1, round((before + after) / 2))


def _skin(face: Points) -> NDArray[np.uint8]:
    """Mask the face without its outline, where the background shows, and without the eyes."""
    mask = np.zeros((_SIZE, _SIZE), np.uint8)
    inset = face.mean(axis=0) + 0.9 * (face - face.mean(axis=0))
    cv2.fillConvexPoly(mask, cv2.convexHull(inset.round().astype(np.int32)), 1)
    for eye in face[EYES]:
        outline = eye.round().astype(np.int32)
        cv2.fillConvexPoly(mask, outline, 0)
        cv2.polylines(mask, [outline], True, 0, max(1, round(2 * _BLINK_REACH * np.ptp(eye[:, 0]))))
    return mask


def _steadied(frames: list[NDArray[np.uint8]], skin: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Return [frames, skin pixels]: each frame aligned to the first, at its brightness."""
    shape = (_SIZE, _SIZE)
    small = [cv2.resize(f.astype(np.float32), shape, interpolation=cv2.INTER_AREA) for f in frames]
    first, *_ = smooth = [cv2.GaussianBlur(frame, (0, 0), _BLUR_PX) for frame in small]
    to_frame: NDArray = np.eye(2, 3, dtype=np.float32)
    rows = []
    for frame in smooth:
        # OpenCV masks its second image, so the first frame goes there and the map is inverse.
        with suppress(cv2.error):  # It does not converge on a blank frame: keep the last map.
            to_frame = cv2.findTransformECC(
                frame, first, to_frame.copy(), cv2.MOTION_AFFINE, _ALIGNMENT_STOP, skin, 1
            )[1]
        steady = cv2.warpAffine(
            frame, to_frame, shape, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )
        pixels = steady[skin > 0].astype(np.float64)
        rows.append(pixels / max(pixels.mean(), 1))
    return np.array(rows)
