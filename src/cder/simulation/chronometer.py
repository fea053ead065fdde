"""A digital chronometer: its digits, its face and what it shows when."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

CELL_W, CELL_H, MARGIN = 64, 104, 16
_SEGMENTS = {"a": (0, 1), "b": (1, 3), "c": (3, 5), "d": (4, 5), "e": (2, 4), "f": (0, 2)}
_SEGMENTS["g"] = (2, 3)
_LIT = ("abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc", "abcdefg", "abcdfg")
# Luminance of the panel and of a digit, and the time that a digit takes to come or go.
_LOOKS = {
    "seven_segment": (0.03, 0.9, 0.0002),
    "nixie": (0.04, 0.8, 0.0008),
    "printed": (0.65, 0.04, 0.004),
}


@cache
def _glyph(kind: str, digit: int) -> NDArray[np.float32]:
    if kind == "seven_segment":
        ink = np.zeros((CELL_H, CELL_W), np.uint8)
        corners = np.array([(x, y) for y in (14, 52, 90) for x in (14, 50)])
        for name in _LIT[digit]:
            start, end = corners[list(_SEGMENTS[name])]
            gap = np.sign(end - start) * 7
            cv2.line(ink, tuple(start + gap), tuple(end - gap), (255,), 8, cv2.LINE_AA)
        return np.divide(ink, 255, dtype=np.float32)
    font = files("matplotlib") / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"
    sheet = Image.new("L", (CELL_W, CELL_H))
    middle = (CELL_W / 2, CELL_H / 2)
    ImageDraw.Draw(sheet).text(middle, str(digit), 255, ImageFont.truetype(str(font), 96), "mm")
    glyph = np.divide(np.asarray(sheet), 255, dtype=np.float32)
    if kind == "printed":
        return glyph
    wire = cv2.erode(glyph, np.ones((4, 4), np.uint8))
    return np.asarray(0.85 * wire + 0.4 * cv2.GaussianBlur(wire, (0, 0), 6), np.float32)


@dataclass(frozen=True)
class Chronometer:
    kind: str
    tick_s: float
    first_tick_s: float
    """It shows zeros until then."""
    rate: float = 1.0
    flicker_hz: float = 0.0

    @property
    def cells(self) -> int:
        return 3 + round(-np.log10(self.tick_s))

    @property
    def size(self) -> tuple[int, int]:
        return self.cells * CELL_W + 2 * MARGIN, CELL_H + 2 * MARGIN

    @property
    def panel(self) -> float:
        return _LOOKS[self.kind][0]

    @property
    def switching_s(self) -> float:
        return _LOOKS[self.kind][2]

    def digit_light(self, cell: int, digit: int) -> NDArray[np.float32]:
        """What one digit adds to the panel's luminance."""
        light = np.zeros(self.size[::-1], np.float32)
        left = MARGIN + cell * CELL_W
        light[MARGIN:-MARGIN, left : left + CELL_W] = _glyph(self.kind, digit)
        return light * np.float32(_LOOKS[self.kind][1] - self.panel)

    def ticks_s(self, start_s: float, stop_s: float) -> NDArray[np.float64]:
        ticks = np.arange(self.first_tick_s, stop_s, self.tick_s / self.rate)
        return ticks[ticks >= start_s]

    def digits(self, times_s: NDArray) -> NDArray[np.int64]:
        """The digit in each cell; shape (cells, *times_s.shape)."""
        count = np.floor((times_s - self.first_tick_s) * self.rate / self.tick_s) + 1
        places = 10 ** np.arange(self.cells)[::-1].reshape(-1, *[1] * times_s.ndim)
        return np.maximum(count, 0).astype(np.int64) // places % 10

    def brightness(self, times_s: NDArray) -> NDArray[np.float64]:
        return 1 - 0.3 * (1 - np.cos(2 * np.pi * self.flicker_hz * times_s))
