"""The offset at which the events sum to the video's changes from frame to frame."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cder.alignment.activity import vertex
from cder.alignment.fusion import Estimate
from cder.alignment.scene import Burst, Scene, event_changes, predecessors
from cder.face.crop import Map

_SIDE = 80
_SPANS = 40
_MIN_CORRELATION = 0.15
_PEAK_SCATTER = 0.04
"""A peak's place varies by about this share of its width, between stretches of one recording."""


def without_lag(burst: Burst) -> Burst:
    """Put back the crossings that a pixel passes in silence when its light turns round.

    After a turn, a pixel recrosses the level of its last event and fires only at the next level,
    so events trail slow motion. An extra event about where that crossing was removes the lag.
    """
    before = predecessors(burst.x, burst.y, *burst.size)
    linked = np.flatnonzero(before >= 0)
    waited_s = burst.t_s[linked] - burst.t_s[before[linked]]
    turned = burst.sign[linked] != burst.sign[before[linked]]
    next_s = np.full(len(before), np.inf)
    next_s[before[linked[~turned]]] = waited_s[~turned]
    # The shares are those of a parabola's turn, at the mean of the heights that it may have.
    early_s = np.minimum(0.33 * waited_s[turned], 1.4 * next_s[linked[turned]])
    source = np.r_[np.arange(len(before)), linked[turned]]
    t_s = np.r_[burst.t_s, burst.t_s[linked[turned]] - early_s]
    order = np.argsort(t_s, kind="stable")
    return replace(burst.only(source[order]), t_s=t_s[order])


def scan_changes(scene: Scene, homography: Map, shifts_s: NDArray, strict: bool) -> NDArray:
    """The correlation over the liveliest frame intervals, with the events earlier by each shift.

    `strict` leaves out the intervals that any shift would push past the events' ends or gaps.
    """
    interval_s = scene.stretch.interval_s
    margin_s = float(np.abs(shifts_s).max()) + interval_s / 4 if strict else 0.0
    spans = scene.liveliest(scene.spans(max(interval_s, 0.025), margin_s), _SPANS)
    if not len(spans):
        return np.zeros(len(shifts_s))
    grid = scene.grid(homography, _SIDE)
    seen = scene.weight_on(homography, grid) > 0
    video = scene.video_changes_on(spans, homography, grid) * seen
    energy = np.einsum("kij,kij->k", video, video)
    # One jolt must not outweigh the rest.
    say = np.minimum(1, 4 * np.quantile(energy, 0.8) / (energy + 1e-20))
    spans_s, curve = scene.stretch.times_s[spans], []
    for shift_s in shifts_s:
        events = event_changes(scene.burst, spans_s + shift_s, interval_s / 2, grid) * seen
        dot, size = (np.einsum("kij,kij->k", each, events) @ say for each in (video, events))
        curve.append(dot / np.sqrt(size * (energy @ say) + 1e-20))
    return np.array(curve, np.float64)


def best_shift_s(shifts_s: NDArray, curve: NDArray) -> float:
    peak = int(curve.argmax())
    return float(np.interp(peak + vertex(curve, peak), np.arange(len(curve)), shifts_s))


def time_by_changes(scene: Scene, homography: Map) -> Estimate | None:
    """Blur does not trouble this estimate, so it is the one to trust for fast motion."""
    interval_s = max(scene.stretch.interval_s, 0.025)
    shifts_s = np.linspace(-0.45, 0.45, 7) * interval_s
    prompt = replace(scene, burst=without_lag(scene.burst))
    lagging, curve = (scan_changes(each, homography, shifts_s, True) for each in (scene, prompt))
    peak = int(np.clip(curve.argmax(), 1, len(curve) - 2))
    bend = (2 * curve[peak] - curve[peak - 1] - curve[peak + 1]) / np.diff(shifts_s)[0] ** 2
    if curve.max() < _MIN_CORRELATION or bend <= 0:
        return None
    shift_s = best_shift_s(shifts_s, curve)
    # The lag is removed only roughly: the more of it there was, the more may be left.
    lag_s = abs(best_shift_s(shifts_s, lagging) - shift_s)
    scatter_s = _PEAK_SCATTER * np.sqrt((1 - curve.max()) / bend) + 0.5 * lag_s
    bias_s = 0.6 * lag_s + 0.01 * interval_s
    return Estimate("changes", scene.stretch.middle_s, scene.centre[1], shift_s, scatter_s, bias_s)
