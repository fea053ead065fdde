"""The geometry of a small chart. The macro `plot` of the templates writes it as inline SVG."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cder.reporting.wording import number

Range = tuple[float, float]

_TICK_SPACING_PX = {"x": 70, "y": 36}


def extent(*values: ArrayLike, margin: float = 0.06) -> Range:
    """A range around the finite ones of these values, which is never empty."""
    finite = (flat := np.concatenate([np.ravel(each) for each in values]))[np.isfinite(flat)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
    room = margin * (high - low) if high > low else 0.5
    return low - room, high + room


@dataclass
class Plot:
    """A mark's `style` is its CSS class. Without a `y_label` there is no vertical axis."""

    x: Range
    y: Range
    x_label: str
    y_label: str = ""
    width: int = 480
    height: int = 210
    whole_y: bool = False
    """Whether the vertical axis counts."""
    marks: list[tuple[str, str]] = field(default_factory=list)
    """A style and a path."""
    legend: dict[str, str] = field(default_factory=dict)
    """What a style stands for."""

    @property
    def area(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom, in pixels."""
        return 58 if self.y_label else 14, 8, self.width - 14, self.height - 36

    def _across(self, values: ArrayLike) -> NDArray[np.float64]:
        return np.interp(np.ravel(values), self.x, self.area[0::2]).round(1)

    def _down(self, values: ArrayLike) -> NDArray[np.float64]:
        return np.interp(np.ravel(values), self.y, self.area[3::-2]).round(1)

    def ticks(self, axis: str) -> list[tuple[float, str]]:
        """The place in pixels and the text of each round number on the axis `x` or `y`."""
        (low, high), place = (self.x, self._across) if axis == "x" else (self.y, self._down)
        rough = (high - low) * _TICK_SPACING_PX[axis] / abs(np.diff(place([low, high]))[0])
        rough = max(rough, 1) if axis == "y" and self.whole_y else rough
        power = 10 ** math.floor(math.log10(rough))
        step = min((1, 2, 5, 10), key=lambda n: abs(math.log(n * power / rough))) * power
        values = np.arange(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1) * step
        digits = max(0, -math.floor(math.log10(step) + 1e-9))
        return [(at, number(v, digits)) for at, v in zip(place(values), values, strict=True)]

    def _add(self, style: str, parts: Iterable[str], name: str) -> None:
        if path := "".join(parts):
            self.marks.append((style, path))
            self.legend |= {style: name} if name else {}

    def line(self, style: str, xs: ArrayLike, ys: ArrayLike, name: str = "") -> None:
        """A line that breaks where a value is NaN."""
        across, down = self._across(xs), self._down(ys)
        known = np.isfinite(down)
        pens = np.where(np.r_[False, known[:-1]][: len(known)], "L", "M")
        points = zip(
            pens[known].tolist(), across[known].tolist(), down[known].tolist(), strict=True
        )
        self._add(f"line {style}", (f"{pen}{x:g} {y:g}" for pen, x, y in points), name)

    def dots(self, style: str, xs: ArrayLike, ys: ArrayLike, name: str = "") -> None:
        points = zip(self._across(xs), self._down(ys), strict=True)
        self._add(f"dots {style}", (f"M{x:g} {y:g}h0" for x, y in points), name)

    def whiskers(self, style: str, xs: ArrayLike, lows: ArrayLike, highs: ArrayLike) -> None:
        ends = zip(self._across(xs), self._down(lows), self._down(highs), strict=True)
        self._add(f"line {style}", (f"M{x:g} {low:g}V{high:g}" for x, low, high in ends), "")

    def rule(self, style: str, x: float, name: str = "") -> None:
        self.line(style, [x, x], self.y, name)

    def boxes(self, style: str, boxes: Iterable[tuple[Range, Range]], name: str = "") -> None:
        """Rectangles, each given by its ranges of x and y. None is too thin to be seen."""
        parts = []
        for xs, ys in boxes:
            (left, right), (bottom, top) = self._across(xs), self._down(ys)
            parts.append(f"M{left:g} {top:g}H{max(right, left + 2):g}V{bottom:g}H{left:g}Z")
        self._add(f"box {style}", parts, name)
