import numpy as np
import pytest
from learning_data import toy_study
from sklearn.svm import SVC

import cder
from cder.learning.fields import flow_field, mirrored_flow, resized
from cder.learning.fitting import fit
from cder.learning.stacking import calibration
from cder.learning.svm import fit_svm, inner_splits, log_probabilities, log_softmax


@pytest.mark.parametrize("classes", [2, 4])
def test_plain_weights_give_scikit_learns_margins(classes):
    rng = np.random.default_rng(0)
    labels = rng.integers(classes, size=60) * (rng.random(60) < 0.7)
    points = rng.normal(size=(60, 5)) + labels[:, None]
    weights = fit_svm(points @ points.T, labels, classes, 0.5)
    svm = SVC(C=0.5, kernel="linear", class_weight="balanced", decision_function_shape="ovo")
    expected = svm.fit(points, labels).decision_function(points).reshape(60, -1)
    found = points @ points.T @ weights[:-1] + weights[-1]
    np.testing.assert_allclose(found, expected if classes > 2 else -expected, atol=1e-2)


def test_an_inner_fold_without_a_class_predicts_the_others():
    labels = np.array([0, 0, 2, 2])
    gram = (labels[:, None] == labels).astype(float)
    assert log_probabilities(gram, fit_svm(gram, labels, 3, 9), 3).argmax(1).tolist() == [
        0,
        0,
        2,
        2,
    ]


def test_flow_svm_equals_an_svm_on_mirrored_copies():
    inputs, labels, subjects = toy_study(noise=2)
    state = fit("flow_svm", inputs, labels, subjects).state
    flow = flow_field(inputs["flow"])
    both = np.concatenate([flow, mirrored_flow(flow)]).reshape(72, -1)
    gamma = 1 / both.var(0).sum()
    svm = SVC(gamma=gamma, class_weight="balanced", decision_function_shape="ovo")
    expected = svm.fit(both, np.tile(labels, 2)).decision_function(both)[:36]
    kernel = np.exp(-gamma * np.square(both[:36, None] - both).sum(-1))
    found = (kernel[:, :36] + kernel[:, 36:]) / 2 @ state["weights"][:-1] + state["weights"][-1]
    np.testing.assert_allclose(found, expected, atol=1e-2)


def test_inner_validation_keeps_subjects_whole():
    subjects = np.random.default_rng(0).integers(9, size=50)
    folds = list(inner_splits(subjects))
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(50))
    assert all(set(subjects[train]).isdisjoint(subjects[held]) for train, held in folds)


def test_calibration_drops_a_useless_member_and_undoes_a_bias():
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 3000, p=[0.7, 0.2, 0.1])
    useful = np.eye(3)[labels] + rng.normal(size=(3000, 3)) + [1, 0, 0]
    scores = log_softmax(np.stack([useful, rng.normal(size=(3000, 3))]))
    weights, biases = calibration(scores, labels, np.array([0.5, 0.5]))
    np.testing.assert_allclose(weights, [1, 0], atol=0.15)
    assert biases[1:] - biases[0] == pytest.approx([1, 1], abs=0.25)


def test_flow_best_beats_flow_svm_when_heads_move_and_the_rim_is_noisy():
    inputs, labels, subjects = toy_study(subjects=3, each=30, noise=0.6, side=28)
    rng = np.random.default_rng(0)
    y, x = np.mgrid[-1:1:28j, -1:1:28j]
    turn, zoom = rng.normal(size=(2, 90, 1, 1)) * 1.5
    flow = inputs["flow"] + np.stack([turn * y + zoom * x, zoom * y - turn * x, 0 * turn * x], -1)
    flow += 3 * rng.normal(size=flow.shape) * (np.abs(x) > 0.85)[..., None]
    plain, best = (
        cder.score(labels, cder.loso(model, {"flow": flow}, labels, subjects, epochs=40)).uf1
        for model in ("flow_svm", "flow_best")
    )
    assert plain + 0.05 < best


def test_resizing_keeps_a_ramp_and_averages_fine_detail_away():
    ramp = np.broadcast_to(np.arange(112) + 0.5, (90, 112))
    np.testing.assert_allclose(resized(ramp, 28)[5, 1:-1], 4 * np.arange(1.5, 27), rtol=1e-5)
    assert np.abs(resized((-1) ** np.floor(ramp), 28)[:, 1:-1]).max() < 1e-6
