from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.feature import local_binary_pattern

import cder
from cder.errors import SetupError


def reference(clip, radii, blocks):
    """One voxel, plane and neighbour at a time."""
    rx, ry, rt = radii
    count, height, width = clip.shape
    planes = [
        [(0, 0, rx), (0, -ry, 0), (0, 0, -rx), (0, ry, 0)],
        [(0, 0, rx), (-rt, 0, 0), (0, 0, -rx), (rt, 0, 0)],
        [(0, ry, 0), (-rt, 0, 0), (0, -ry, 0), (rt, 0, 0)],
    ]
    times = range(rt, count - rt) or range(count)
    rows = [ry + i * (height - 2 * ry) // blocks[0] for i in range(blocks[0] + 1)]
    columns = [rx + i * (width - 2 * rx) // blocks[1] for i in range(blocks[1] + 1)]
    histograms = []
    for ys, xs, neighbours in product(pairwise(rows), pairwise(columns), planes):
        histogram = np.zeros(16)
        for t, y, x in product(times, range(*ys), range(*xs)):
            around = [
                clip[min(max(t + dt, 0), count - 1), y + dy, x + dx] for dt, dy, dx in neighbours
            ]
            histogram[sum(2**p for p, value in enumerate(around) if value >= clip[t, y, x])] += 1
        histograms.append(histogram / histogram.sum())
    return np.concatenate(histograms)


@given(
    shape=st.tuples(st.integers(1, 11), st.integers(11, 14), st.integers(11, 14)),
    radii=st.tuples(*[st.integers(1, 4)] * 3),
    blocks=st.tuples(*[st.integers(1, 3)] * 2),
    levels=st.sampled_from([3, 256]),
)
def test_equals_the_plain_reference_also_for_short_clips(shape, radii, blocks, levels):
    clip = np.random.default_rng(0).integers(0, levels, shape, np.uint8)
    assert cder.lbp_top(clip, radii, blocks) == pytest.approx(reference(clip, radii, blocks))


def test_the_default_is_1200_numbers_also_for_wide_and_strided_clips():
    clip = np.random.default_rng(0).integers(0, 256, (9, 12, 420), np.uint8)[:, :, ::-2]
    feature = cder.lbp_top(clip)
    assert (feature.shape, feature.dtype) == ((1200,), np.float32)
    assert feature == pytest.approx(reference(clip, (1, 1, 4), (5, 5)))


def test_patterns_are_numbered_as_in_scikit_image():
    clip = np.random.default_rng(0).integers(0, 256, (1, 30, 40), np.uint8)
    codes = local_binary_pattern(clip[0], 4, 2)[2:-2, 2:-2].astype(int).ravel()
    assert cder.lbp_top(clip, (2, 2, 1), (1, 1))[:16] == pytest.approx(
        np.bincount(codes) / len(codes)
    )


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((9, 20, 20, 3), {}, "grey uint8"),
        ((0, 20, 20), {}, "grey uint8"),
        ((9, 6, 20), {}, "too small"),
        ((9, 20, 20), {"radii": (1, 0, 1)}, "3 positive whole radii"),
        ((9, 20, 20), {"radii": (1.5, 1, 1)}, "3 positive whole radii"),
        ((9, 20, 20), {"blocks": 5}, "2 positive whole blocks"),
    ],
)
def test_wrong_input_is_named(shape, options, message):
    with pytest.raises(SetupError, match=message):
        cder.lbp_top(np.zeros(shape, np.uint8), **options)
