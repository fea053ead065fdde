import numpy as np
import pytest
from face_scenes import clip_of, grey_crop, pulse, smiling
from scipy import stats

from cder.errors import SetupError
from cder.features.voltmeter import generate_events, generated_features
from cder.features.voxels import event_frame
from cder.study.settings.features import VoltmeterSettings, VoxelSettings

K = {"dvs346": (5.265, 20, 1e-4, 1e-7, 5e-9, 1e-5), "dvs240": (4.424, 23, 2e-4, 1e-7, 5e-8, 1e-5)}


def even_frames(levels, shape=(50, 60)):
    return np.broadcast_to(np.array(levels, np.uint8)[:, None, None], (len(levels), *shape))


@pytest.mark.parametrize("camera", K)
@pytest.mark.parametrize(
    ("before", "after", "seconds", "frames"),
    [(60, 160, 0.033, 2), (200, 40, 0.005, 2), (100, 100, 4, 2), (100, 100, 4, 121)],
    ids=["brighter", "darker", "leak", "leak over many frames"],
)
def test_waiting_times_are_inverse_gaussian(camera, before, after, seconds, frames):
    k1, k2, k3, k4, k5, k6 = K[camera]
    level = (before + after) / 2
    drift = k1 * (after - before) / (seconds * 1e6) / (level + k2) + k4 + k5 * level
    scale = k3 * np.sqrt(level) / (level + k2) + k6
    clip, times_s = even_frames(np.linspace(before, after, frames)), np.linspace(0, seconds, frames)
    events = generate_events(clip, times_s, VoltmeterSettings(camera=camera))
    assert (events.p == (drift > 0)).all()
    pixel = events.y.astype(int) * 60 + events.x
    by_pixel = np.argsort(pixel, kind="stable")
    first = np.searchsorted(pixel[by_pixel], np.arange(3000))
    for k in (1, 2):
        # Times are whole microseconds, so the comparison is between such.
        model = stats.invgauss(scale**2 / k / abs(drift), scale=k**2 / scale**2)
        expected = np.floor(model.rvs(20_000, random_state=0))
        assert stats.ks_2samp(events.t[by_pixel[first + k - 1]], expected).pvalue > 0.001


def test_the_seed_decides_the_noise_and_events_are_in_order():
    clip, times_s = even_frames([50, 150, 90, 200]), np.arange(4) / 30
    one, same, other = (
        generate_events(clip, times_s, VoltmeterSettings(seed=s)) for s in (1, 1, 2)
    )
    assert all(map(np.array_equal, one.columns, same.columns))
    assert not np.array_equal(one.t, other.t)
    assert (np.diff(one.t) >= 0).all() and 0 <= one.t[0] < one.t[-1] < 100_000


def test_hours_and_wide_frames_do_not_overflow():
    clip = np.zeros((14, 2, 5000), np.uint8)
    clip[-1, 1, 4999] = 255
    times_s = 1e6 + np.r_[np.arange(13) * 900, 10_800.02]
    events = generate_events(clip[:, :, -3:], times_s, VoltmeterSettings())
    assert (np.diff(events.t) >= 0).all()
    assert len(events) == pytest.approx(6 * 1e-7 * 10_800e6, rel=0.05)
    assert events.t[-1] / 1e6 == pytest.approx(times_s[-1], abs=0.02)
    events = generate_events(clip[-2:], times_s[-2:], VoltmeterSettings())
    assert np.argwhere(event_frame(events)).tolist() == [[1, 1, 4999]]


def test_a_smile_makes_events_at_the_mouth(data):
    image, face = grey_crop(data)
    clip = clip_of(smiling(image, face, 3 * pulse(11, 5)), face, 0, 5, 10)
    found = generated_features(clip, VoltmeterSettings(), VoxelSettings())
    assert found["voxels"].shape == (3, 5, 56, 56)
    rows = found["event_frame"].sum(axis=(0, 2))
    assert np.average(np.arange(56), weights=rows) == pytest.approx(face[61, 1] * 56 / 128, abs=2)


def test_one_frame_has_no_events_and_wrong_input_is_named():
    settings = VoltmeterSettings()
    assert len(generate_events(even_frames([9]), np.zeros(1), settings)) == 0
    for times_s in ([0, 0], [1, 0], [0], [0, np.nan], [0, 33_333]):
        with pytest.raises(SetupError, match="one time per frame"):
            generate_events(even_frames([1, 2]), np.array(times_s), settings)
    with pytest.raises(SetupError, match="grey uint8"):
        generate_events(np.zeros((2, 4, 4)), np.arange(2.0), settings)
