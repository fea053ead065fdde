"""How sure a score is. Subjects are what varies between studies, so subjects are resampled.

`matrices` are confusion matrices [subjects, seeds, classes, classes], and a score is the mean over
the seeds. Results come for ACC, UF1 and UAR in turn, and are None for a single subject.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cder.learning.scores import METRICS, metrics

DRAWS = 2000
# Exact for up to 14 subjects, and fine enough to survive a correction for a hundred pairs.
SWAPS = 2**14


def interval(
    matrices: NDArray[Any], minus: NDArray[Any] | None = None
) -> list[tuple[float | None, float | None]]:
    """The 95 % percentile bootstrap interval of each score, or of its lead over `minus`."""
    subjects = len(matrices)
    if subjects < 2:
        return [(None, None)] * len(METRICS)
    counts = np.random.default_rng(0).multinomial(subjects, [1 / subjects] * subjects, DRAWS)
    drawn = _mean_scores(_pooled(counts, matrices))
    if minus is not None:
        drawn -= _mean_scores(_pooled(counts, minus))
    return [(low, high) for low, high in np.percentile(drawn, [2.5, 97.5], axis=0).T.tolist()]


def paired_p(first: NDArray[Any], second: NDArray[Any]) -> list[float | None]:
    """Two-sided p of a permutation test that swaps two models' answers subject by subject."""
    subjects = len(first)
    if subjects < 2:
        return [None] * len(METRICS)
    if 2**subjects <= SWAPS:
        swaps = np.arange(2**subjects)[:, None] >> np.arange(subjects) & 1
    else:
        swaps = np.random.default_rng(0).integers(2, size=(SWAPS, subjects))
        swaps[0] = 0
    ours = _pooled(1 - swaps, first) + _pooled(swaps, second)
    theirs = _pooled(swaps, first) + _pooled(1 - swaps, second)
    gaps = np.abs(_mean_scores(ours) - _mean_scores(theirs))
    # The first draw swaps nothing: it is what was observed.
    return (gaps >= gaps[0] - 1e-12).mean(0).tolist()


def holm(ps: Sequence[float | None]) -> list[float | None]:
    """Holm's correction of a family of p values, in their order."""
    ranked = sorted((p, index) for index, p in enumerate(ps) if p is not None)
    corrected: list[float | None] = [None] * len(ps)
    highest = 0.0
    for rank, (p, index) in enumerate(ranked):
        highest = max(highest, min(1.0, p * (len(ranked) - rank)))
        corrected[index] = highest
    return corrected


def _pooled(counts: NDArray[Any], matrices: NDArray[Any]) -> NDArray[np.float64]:
    return np.tensordot(counts.astype(np.float64), matrices, axes=1)


def _mean_scores(pooled: NDArray[Any]) -> NDArray[np.float64]:
    return metrics(pooled).mean(1)
