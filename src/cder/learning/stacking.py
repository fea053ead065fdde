"""SVMs on several views, weighed and calibrated by validation among the training subjects."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from cder.learning.kernels import Features, fit_kernel_svm, kernel_log_probabilities
from cder.learning.learner import Arrays
from cder.learning.svm import Matrix, inner_splits, log_softmax
from cder.learning.views import View

# Prior SDs. A few hundred samples can overrule them only where the evidence is plain.
WEIGHT_SD = 0.15
TOTAL_SD = 0.5
BIAS_SD = 0.5


def fit_stack(
    views: Sequence[View], fields: Arrays, labels: Matrix, subjects: Matrix, classes: int
) -> Arrays:
    state: Arrays = {}
    held_out = np.zeros((len(views), len(labels), classes))
    fair = np.zeros(len(labels), dtype=bool)
    for index, view in enumerate(views):
        features = view.features(fields)
        for train, held in inner_splits(subjects):
            known = features[train]
            svm = _fit_view(view, known, labels[train], classes)
            held_out[index, held] = kernel_log_probabilities(features[held], known, svm, classes)
            # A class that this inner fold never saw says nothing about the full model.
            fair[held] = np.isin(labels[held], labels[train])
        svm = _fit_view(view, features, labels, classes)
        state |= {f"{index}.{name}": array for name, array in svm.items()}
    trust = np.array([view.trust for view in views])
    weights, biases = calibration(held_out[:, fair], labels[fair], trust / trust.sum())
    return state | {"weights": weights, "biases": biases}


def stack_probabilities(
    views: Sequence[View], state: Arrays, new: Arrays, known: Arrays, classes: int
) -> Matrix:
    """What the classes' probabilities would be if they were all equally common."""
    logits = state["biases"]
    for index, (view, weight) in enumerate(zip(views, state["weights"], strict=True)):
        svm = {name: state[f"{index}.{name}"] for name in ("scale", "weights")}
        features = view.features(new), view.features(known)
        logits = logits + weight * kernel_log_probabilities(*features, svm, classes)
    return np.exp(log_softmax(logits))


def calibration(scores: Matrix, labels: Matrix, shares: Matrix) -> tuple[Matrix, Matrix]:
    """Weights from 0 for the members' scores [members, samples, classes], and a bias per class.

    They maximise the class-balanced likelihood, drawn towards `shares` and no bias.
    """
    members, _, classes = scores.shape
    truth = np.eye(classes)[labels]
    balance = (len(labels) / classes / np.bincount(labels)[labels])[:, None]

    def cost(values: Matrix) -> tuple[float, Matrix]:
        weights, biases = values[:members], values[members:]
        logs = log_softmax(np.tensordot(weights, scores, 1) + biases)
        errors = balance * (np.exp(logs) - truth)
        apart = (weights - shares * weights.sum()) / WEIGHT_SD
        total = (weights.sum() - 1) / TOTAL_SD
        penalty = (apart @ apart + total**2 + biases @ biases / BIAS_SD**2) / 2
        pull = (apart - apart @ shares) / WEIGHT_SD + total / TOTAL_SD
        slopes = np.tensordot(scores, errors, 2) + pull, errors.sum(0) + biases / BIAS_SD**2
        return penalty - (balance * truth * logs).sum(), np.concatenate(slopes)

    bounds = [(0, None)] * members + [(None, None)] * classes
    start = np.concatenate([shares, np.zeros(classes)])
    best = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return best[:members], best[members:]


def _fit_view(view: View, features: Features, labels: Matrix, classes: int) -> Arrays:
    emphasis = _relevance(features, labels) if view.focused else None
    return fit_kernel_svm(features, labels, classes, emphasis)


def _relevance(features: Features, labels: Matrix) -> Matrix:
    """How far the classes' means lie apart at each place, softened so that no place is lost."""
    means = np.stack([features[labels == label].mean((0, 1)) for label in np.unique(labels)])
    ratio = means.var(0) / (features.var((0, 1)) + 1e-6)
    return np.sqrt(ratio / (ratio.mean(-1, keepdims=True) + 1e-12)) + 0.2
