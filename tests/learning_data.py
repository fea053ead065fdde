"""A small invented study as arrays: each class moves another part of the face."""

import numpy as np
import pytest

from cder.learning.fitting import fit

CLASSES = ("disgust", "happiness", "surprise")


def toy_study(subjects=4, each=9, noise=0.3, seed=0, side=16):
    """(inputs, labels, subjects), with every input that a model can ask for."""
    rng = np.random.default_rng(seed)
    count = subjects * each
    numbers = np.arange(count) % 3
    y, x = np.mgrid[:side, :side] / (side - 1)
    rows = np.array([0.5, 0.8, 0.2])[numbers, None, None]
    place = np.exp(-((y - rows) ** 2 + (np.abs(x - 0.5) - 0.2) ** 2) / 0.02)

    def noisy(values):
        return (values + noise * rng.normal(size=values.shape)).astype(np.float32)

    onset = rng.uniform(100, 120, (count, side, side, 3))
    apex = onset + 30 * noisy(place)[..., None]
    inputs = {
        "flow": noisy(np.stack([place * np.sign(x - 0.5), -place, place], axis=-1)),
        "frames": np.stack([onset, apex], axis=1).clip(0, 255).astype(np.uint8),
        "voxels": noisy(np.broadcast_to(place[:, None, None], (count, 3, 2, side, side))),
        "event_frame": np.abs(noisy(np.stack([place, place], axis=1))),
        "lbp_top": noisy(place.reshape(count, -1)),
    }
    people = np.repeat([f"s{index:02}" for index in range(subjects)], each)
    return inputs, np.array(CLASSES)[numbers], people


def rows_of(inputs, rows):
    return {name: values[rows] for name, values in inputs.items()}


def interrupted_fit(arguments, after_epochs):
    """Call `fit`, and stop it as Ctrl-C would once it has saved that many epochs."""
    from cder.learning import training

    save = training.save_arrays

    def save_then_stop(path, arrays, meta):
        save(path, arrays, meta)
        if meta["epochs"] == after_epochs:
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training, "CHECKPOINT_EVERY_S", 0)
        patch.setattr(training, "save_arrays", save_then_stop)
        fit(*arguments)
