"""A DAVIS camera's frames and events share a clock and pixels: a real pair with known truth."""

import json
from fractions import Fraction

import aedat
import av
import cv2
import numpy as np
import pytest
from studies import cder as command

import cder
from cder.face.crop import map_points

SIZE = 960, 540


@pytest.fixture
def cradle(data):
    return data / "events/davis346_cradle.aedat4"


def zoomed_video(path, events, zoom, degrees, blend=1):
    """Returns the true offset, and the map from event pixels to the video's."""
    frames = [packet["frame"] for packet in aedat.Decoder(events) if "frame" in packet]
    matrix = np.r_[cv2.getRotationMatrix2D((173, 140), degrees, zoom), [[0, 0, 1]]]
    matrix[:2, 2] += np.divide(SIZE, 2) - [173, 140]
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate=Fraction(25, blend))
        stream.width, stream.height = SIZE
        for first in range(0, len(frames) - blend + 1, blend):
            exposed = np.mean([f["pixels"] for f in frames[first : first + blend]], axis=0)
            picture = cv2.warpPerspective(exposed.astype(np.uint8), matrix, SIZE)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="gray")))
        container.mux(stream.encode(None))
    return (frames[0]["exposure_begin_t"] + frames[blend - 1]["exposure_end_t"]) / 2e6, matrix


def worst_px(homography, to_video):
    corners = np.array([[0, 0], [345, 0], [0, 259], [345, 259]], float)
    back = map_points(np.reshape(homography, (3, 3)) @ to_video, corners)
    return np.hypot(*(back - corners).T).max()


@pytest.mark.parametrize(
    ("zoom", "degrees", "blend", "limit_ms"), [(2, 0, 1, 5), (3.1, 3, 1, 5), (2, -5, 3, 12)]
)
def test_real_frames_align_to_their_events(zoom, degrees, blend, limit_ms, cradle, tmp_path):
    true_s, to_video = zoomed_video(tmp_path / "video.mp4", cradle, zoom, degrees, blend)
    found = cder.align(tmp_path / "video.mp4", cradle)
    assert found.status == "aligned", found.detail
    assert abs(found.offset_s - true_s) * 1e3 < min(limit_ms, found.uncertainty_ms)
    assert worst_px(found.homography, to_video) < 2


def test_the_command_prints_the_row_under_a_hidden_shift(cradle, tmp_path):
    true_s, to_video = zoomed_video(tmp_path / "video.mp4", cradle, 1.8, 0)
    events = cder.read_events(cradle)
    shift_us = 7_123_456 - int(events.t[0])
    np.savez(tmp_path / "events.npz", t=events.t + shift_us, x=events.x, y=events.y, p=events.p)
    row = json.loads(command("align", tmp_path / "video.mp4", tmp_path / "events.npz", "--json"))
    assert row["offset_s"] == pytest.approx(true_s + shift_us / 1e6, abs=0.005)
    assert worst_px(row["homography"], to_video) < 2


@pytest.mark.parametrize("other", ["davis346_lab_lights.aedat4", "vga_triggers.evt3.raw"])
def test_another_real_scene_is_refused(other, cradle, tmp_path):
    zoomed_video(tmp_path / "video.mp4", cradle, 2, 0)
    printed = command("align", tmp_path / "video.mp4", cradle.with_name(other), "--json", code=1)
    assert json.loads(printed)["reason"] == "no_shared_motion"
