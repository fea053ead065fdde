"""ACC, UF1 and UAR, from one confusion matrix pooled over all folds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cder.errors import SetupError

METRICS = ("acc", "uf1", "uar")


@dataclass(frozen=True)
class Scores:
    acc: float
    uf1: float
    """The mean F1 over the classes that occur or are predicted."""
    uar: float
    """The mean recall over the classes that occur."""
    n: int


def score(labels: Iterable[Any], predicted: Iterable[Any]) -> Scores:
    """Score predictions against the true labels, which may be text, numbers or the like."""
    truth, answers = as_labels(labels, "labels"), as_labels(predicted, "predicted")
    if len(truth) != len(answers):
        raise SetupError(f"There are {len(truth)} labels but {len(answers)} predictions.")
    if {isinstance(x, str) for x in truth}.isdisjoint(isinstance(x, str) for x in answers):
        raise SetupError(
            f"The labels (such as {truth[0]!r}) and the predictions (such as {answers[0]!r}) can "
            "never be equal, since only one of them is text. Write both in the same way."
        )
    matrix = confusion(truth, answers, sorted_classes(truth + answers))
    acc, uf1, uar = metrics(matrix).tolist()
    return Scores(acc, uf1, uar, len(truth))


def as_labels(values: Any, what: str) -> list[Any]:
    """A list of plain Python values from a list, array, Series or tensor; none may be missing."""
    if isinstance(values, str | bytes | Mapping | set) or not np.iterable(values):
        raise SetupError(f"{what} must be a list or array with one value per sample.")
    listed = values.tolist() if hasattr(values, "tolist") else list(values)
    if not listed:
        raise SetupError(f"{what} is empty: there are no samples.")
    for index, value in enumerate(listed):
        if isinstance(value, list | dict | set | np.ndarray):
            raise SetupError(
                f"{what} must have one value per sample, but {what}[{index}] has several. "
                "Pass classes, not one-hot rows or probabilities."
            )
        # NaN, NaT and pandas' NA are not equal to themselves.
        if value is None or str(value == value) != "True":
            raise SetupError(f"{what}[{index}] is missing. Fill it in or leave that sample out.")
    return [value.item() if hasattr(value, "item") else value for value in listed]


def sorted_classes(labels: Iterable[Any]) -> list[Any]:
    """The distinct labels, in an order that does not depend on where they stand."""
    return sorted(set(labels), key=lambda x: (0, x) if isinstance(x, Real) else (1, str(x)))


def numbered(labels: Iterable[Any], classes: Sequence[Any]) -> NDArray[np.int64]:
    number = {name: index for index, name in enumerate(classes)}
    return np.array([number[label] for label in labels], dtype=np.int64)


def confusion(
    labels: Iterable[Any], predicted: Iterable[Any], classes: Sequence[Any]
) -> NDArray[np.int64]:
    """Counts with a row for each true class and a column for each predicted one."""
    size = len(classes)
    if size > 2000:
        raise SetupError(f"There are {size} different labels. Are they classes, not measurements?")
    cells = numbered(labels, classes) * size + numbered(predicted, classes)
    return np.bincount(cells, minlength=size * size).reshape(size, size)


def metrics(matrices: NDArray[Any]) -> NDArray[np.float64]:
    """ACC, UF1 and UAR along the last axis, for confusion matrices [..., classes, classes]."""
    hits = np.diagonal(matrices, axis1=-2, axis2=-1)
    true, answered = matrices.sum(-1), matrices.sum(-2)

    def mean_ratio(top: NDArray[Any], bottom: NDArray[Any]) -> NDArray[np.float64]:
        return (top / np.maximum(bottom, 1)).sum(-1) / (bottom > 0).sum(-1)

    acc = hits.sum(-1) / true.sum(-1)
    return np.stack([acc, mean_ratio(2 * hits, true + answered), mean_ratio(hits, true)], axis=-1)
