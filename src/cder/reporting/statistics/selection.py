"""Whether quality control kept a fair share of every kind of sample (CDER-SME's Table 9)."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from cder.reporting.rows import Row, Rows
from cder.reporting.statistics.inference import independence

_EDGES_S = (0.3, 0.6, 1.0)
_DURATIONS = ("up to 0.3 s", "0.3 to 0.6 s", "0.6 to 1 s", "over 1 s")


def _duration(row: Row) -> str | None:
    seconds = row["duration_s"]
    return None if seconds is None else _DURATIONS[bisect_left(_EDGES_S, round(seconds, 5))]


_DIMENSIONS: dict[str, Callable[[Row], str | None]] = {
    "condition": lambda row: ", ".join(filter(None, (row["task"], row["condition"]))) or None,
    "kind": lambda row: row["kind"],
    "duration": _duration,
    "emotion": lambda row: row["emotion"],
}


def selection_tables(samples: Rows) -> dict[str, Rows]:
    """The pool is tier 2, of which tier 3 is kept; without events, all, of which tier 1 is.

    The paper tests the pool against the kept, which counts those twice. That is under `paper_`.
    """
    lowest, best = (2, 3) if any(row["tier"] >= 2 for row in samples) else (0, 1)
    pool = [row for row in samples if row["tier"] >= lowest]
    counted: Rows = []
    tests: Rows = []
    for dimension, category_of in _DIMENSIONS.items():
        marks = [(category_of(row), row["tier"] >= best) for row in pool]
        names = sorted({name for name, _ in marks if name}, key=_order)
        kept, lost = (np.array([marks.count((n, k)) for n in names], int) for k in (True, False))
        if len(names) < 2 or not kept.any() or not lost.any():
            continue
        counted += [
            {"dimension": dimension, "category": name, "pool": a + b, "kept": a, "lost": b}
            for name, a, b in zip(names, kept.tolist(), lost.tolist(), strict=True)
        ]
        paper = independence(np.array([kept + lost, kept]), yates=True)
        tests.append(
            {"dimension": dimension}
            | independence(np.array([kept, lost]))
            | {"paper_chi2": paper["chi2"], "paper_p": paper["p"]}
        )
    return {"selection": counted, "selection_tests": tests}


def _order(category: str) -> tuple[int, str]:
    return (_DURATIONS.index(category) if category in _DURATIONS else 0), category
