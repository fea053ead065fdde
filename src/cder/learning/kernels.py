"""RBF SVMs that cannot tell a face from its mirror image.

Averaging the kernel over a sample and its mirror image gives the same machine as training and
predicting with mirrored copies, from a quarter of the matrix.
"""

import numpy as np
from numpy.typing import NDArray

from cder.learning.learner import Arrays
from cder.learning.svm import Matrix, fit_svm, log_probabilities

Features = NDArray[np.float32]
"""[samples, 2 (as it is, mirrored), regions, numbers]. Each region has a kernel of its own."""

# Each sample stands for two, so this is the usual C = 1.
C = 2.0


def fit_kernel_svm(
    features: Features, labels: Matrix, classes: int, emphasis: Matrix | None = None
) -> Arrays:
    """`emphasis` [regions, numbers] weighs each number's squared difference."""
    emphasis = np.ones(features.shape[2:]) if emphasis is None else emphasis
    spread = (emphasis * features.var((0, 1))).sum(-1, keepdims=True)
    scale = np.sqrt(emphasis / np.where(spread > 0, spread, 1)).astype(np.float32)
    weights = fit_svm(gram(features, features, scale), labels, classes, C)
    return {"scale": scale, "weights": weights}


def kernel_log_probabilities(new: Features, known: Features, svm: Arrays, classes: int) -> Matrix:
    return log_probabilities(gram(new, known, svm["scale"]), svm["weights"], classes)


def gram(new: Features, known: Features, scale: Matrix) -> Matrix:
    """The mean of exp(-distance²) over the regions and the two mirror images, [new, known]."""
    total = np.zeros((len(new), len(known)))
    for region, factors in enumerate(scale):
        first = new[:, 0, region] * factors
        second = (known[:, :, region] * factors).reshape(2 * len(known), -1)
        lengths = np.einsum("ij,ij->i", first, first), np.einsum("ij,ij->i", second, second)
        near = np.exp(2 * (first @ second.T) - lengths[0][:, None] - lengths[1])
        total += near[:, 0::2] + near[:, 1::2]
    return total / (2 * len(scale))
