"""What a simulated subject does over time: sway, blinks, idle twitches and coded expressions."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cder.simulation.portrait import ACTION_UNITS, CANVAS, EYES, Field, Portrait

# Ways to show each of CDER-SME's five classes, and a cycle that is as lopsided as real studies.
_SHOWN_BY = {
    "happiness": ("12", "6+12", "L12", "R12"),
    "surprise": ("1+2", "2", "1+2+5"),
    "anger": ("23", "4+23", "16+23"),
    "disgust": ("4+7", "24", "7+9", "4+7+24"),
    "others": ("14", "17", "15+17", "20", "1"),
}
_CYCLE = (
    *("disgust", "surprise", "happiness", "anger", "others", "disgust", "surprise", "disgust"),
    *("others", "anger", "disgust", "happiness", "others", "disgust", "disgust"),
)
_RATE_HZ = 1000


@dataclass(frozen=True)
class Expression:
    onset_s: float
    apex_s: float
    offset_s: float
    aus: tuple[str, ...]
    strengths: tuple[float, ...]
    """For each action unit, its largest displacement in canvas pixels."""
    coded: bool
    """False for an idle twitch, which no sheet lists."""


def _pulse(t: NDArray, start: float, peak: float, end: float) -> NDArray:
    return (1 - np.cos(np.pi * np.interp(t, [start, peak, end], [0, 1, 0]))) / 2


def script_expressions(
    rng: np.random.Generator, start_s: float, count: int, intensity: float, pause_s: float
) -> list[Expression]:
    """`count` coded expressions from `start_s` on, with twitches in the longer pauses."""
    expressions = []
    for emotion in rng.permutation(np.resize(_CYCLE, count)):
        micro = rng.random() < 0.6
        length_s = rng.uniform(0.27, 0.48) if micro else rng.uniform(0.65, 1.1)
        aus = str(rng.choice(_SHOWN_BY[emotion])).split("+")
        size = EYES * intensity * (rng.uniform(0.015, 0.03) if micro else rng.uniform(0.025, 0.045))
        strengths = [size * rng.uniform(0.7, 1.2) for _ in aus]
        # No face moves one muscle alone. What a coder would not notice is marked with "~".
        aus += [f"~{au}" for au in rng.choice(ACTION_UNITS, 2, replace=False)]
        strengths += list(EYES * rng.uniform(0, 0.008, 2))
        apex_s, end_s = start_s + length_s * rng.uniform(0.35, 0.6), start_s + length_s
        expressions.append(Expression(start_s, apex_s, end_s, (*aus,), (*strengths,), coded=True))
        start_s = end_s + pause_s * rng.uniform(0.7, 1.3)
        for twitch_s in np.arange(end_s + 1, start_s - 1.5, 4.0):
            au = (f"~{rng.choice(ACTION_UNITS)}",)
            size = EYES * rng.uniform(0.004, 0.012)
            expressions.append(
                Expression(twitch_s, twitch_s + 0.3, twitch_s + 0.8, au, (size,), coded=False)
            )
    return expressions


class Performance:
    """The state of one face at any time from 0 to `length_s`."""

    def __init__(
        self,
        portrait: Portrait,
        expressions: list[Expression],
        length_s: float,
        sway: float,
        rng: np.random.Generator,
    ) -> None:
        self.portrait, self.expressions = portrait, expressions
        self._style = int(rng.integers(2**31))
        self._t = t = np.arange(-1, length_s + 1, 1 / _RATE_HZ)
        self._curves = np.zeros((5, len(t)))
        hertz = np.fft.rfftfreq(len(t), 1 / _RATE_HZ)
        # Postural sway is mostly slower than 1 Hz, with a tail of quicker corrections.
        shape = (hertz > 0.05) / (1 + (hertz / 0.45) ** 2) / (1 + (hertz / 4) ** 4)
        for curve, size in zip(self._curves, (0.014 * EYES, 0.011 * EYES, 0.005), strict=False):
            wave = np.fft.irfft(np.fft.rfft(rng.standard_normal(len(t))) * shape, len(t))
            curve += wave / wave.std() * size * sway
        blink_s = rng.uniform(0, 3)
        while blink_s < length_s:
            shut_s = blink_s + rng.uniform(0.07, 0.11)
            self._curves[3] += _pulse(t, blink_s, shut_s, shut_s + rng.uniform(0.14, 0.24))
            blink_s += 0.5 + rng.gamma(2, 1.6)
        for each in expressions:
            self._curves[4] += _pulse(t, each.onset_s, each.apex_s, each.offset_s)
        self._borders_s = [
            (before.offset_s + after.onset_s) / 2 for before, after in pairwise(expressions)
        ]

    def state(self, times_s: NDArray) -> NDArray[np.float32]:
        """For each time: head x, head y, roll, blink and expression strength."""
        at = (np.asarray(times_s) - self._t[0]) * _RATE_HZ
        before = at.astype(int)
        low, high = self._curves[:, before], self._curves[:, before + 1]
        return np.ascontiguousarray((low + (high - low) * (at - before)).T, np.float32)

    def expression_at(self, time_s: float) -> int:
        return int(np.searchsorted(self._borders_s, time_s))

    def field(self, index: int) -> Field:
        """The displacement at the apex of one expression."""
        expression = self.expressions[index]
        field = np.zeros((2, CANVAS, CANVAS), np.float32)
        for code, strength in zip(expression.aus, expression.strengths, strict=True):
            au = int(code.lstrip("~LR"))
            style = np.random.default_rng([self._style, au])
            side = code[0] if code[0] in "LR" else ""
            field += np.float32(strength) * self.portrait.pull(au, side, style)
        return field
