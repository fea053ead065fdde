import cv2
import numpy as np
import pytest
from face_scenes import (
    MESH_POINTS,
    error_in_eye_distances,
    landmarker,
    moved,
    placed,
    portrait,
    template_points,
)

from cder.face.crop import crop_map, face_inside, map_points, resize_map, shift_map, warp


def test_portraits_are_within_three_percent_of_the_eye_distance(data):
    errors = []
    for number, expected in enumerate(template_points(data)):
        found = portrait.__wrapped__(data, number)[1][list(MESH_POINTS.values())]
        eyes = np.linalg.norm(expected[0] - expected[1])
        errors.append(np.linalg.norm(found - expected, axis=1).mean() / eyes)
    assert len(errors) == 28
    assert max(errors) < 0.03


@pytest.mark.parametrize(
    ("size", "centre", "width", "angle"),
    [
        ((3840, 2160), (2900, 700), 600, 0),
        ((3840, 2160), (400, 1800), 180, 0),
        ((640, 480), (590, 60), 45, 0),
        ((480, 854), (240, 600), 200, 0.6),
        ((280, 340), (140, 160), 320, 0),
    ],
    ids=["4K", "small in 4K", "in a corner", "tilted", "filling the picture"],
)
def test_faces_of_any_size_and_place_are_found(data, size, centre, width, angle):
    image, face = placed(data, 1, size, centre, width, angle)
    assert error_in_eye_distances(landmarker().find(image), face) < 0.03
    assert error_in_eye_distances(landmarker().find(image[..., 1]), face) < 0.03


def test_the_largest_face_wins_unless_a_point_names_another(data):
    small, small_face = placed(data, 0, (480, 540), (200, 150), 70)
    large, large_face = placed(data, 3, (480, 540), (240, 300), 180)
    image = np.hstack([small, large])
    assert error_in_eye_distances(landmarker().find(image), large_face + np.array([480, 0])) < 0.03
    assert error_in_eye_distances(landmarker().find(image, near=(210, 160)), small_face) < 0.03
    assert landmarker().find(image, near=(60, 480)) is None


def test_pictures_without_a_face_give_none(data):
    noise = np.random.default_rng(0).integers(0, 256, (240, 320), np.uint8)
    displays = [cv2.imread(str(path)) for path in (data / "displays").glob("*.jpg")]
    for image in (noise, np.zeros((1, 1), np.uint8), np.zeros((3, 900, 3), np.uint8), *displays):
        assert landmarker().find(image) is None


def test_tracking_follows_a_face_and_notices_when_it_has_gone(data):
    image, face = placed(data, 2, (320, 240), (160, 120), 110)
    tracked = landmarker().track(moved(image, 14, -9), face)
    assert error_in_eye_distances(tracked, face + np.array([14, -9])) < 0.03
    assert landmarker().track(np.full_like(image, 90), face) is None


def test_the_crop_shows_the_same_skin_in_any_view(data):
    views = [
        placed(data, 0, (640, 480), (300, 250), 200),
        placed(data, 0, (1280, 960), (700, 420), 520, angle=0.3),
    ]
    one, other = (warp(image, crop_map(face, 96), (96, 96)) for image, face in views)
    assert np.abs(one.astype(float) - other).mean() < 2
    left, right = map_points(crop_map(views[1][1], 96), views[1][1][[33, 263]])
    assert left[1] == pytest.approx(right[1])
    assert left[0] + right[0] == pytest.approx(95)


@pytest.mark.parametrize("shrink", [1.7, 3.3, 9.1])
def test_shrinking_neither_aliases_nor_shifts(shrink):
    y, x = np.mgrid[:700, :700]
    matrix = shift_map(-3.2, -4.6) @ resize_map((shrink, shrink), (1, 1))
    stripes = warp((x % 2 * 255).astype(np.uint8), matrix, (64, 64))
    assert stripes.std() < 60 / shrink
    expected = map_points(np.linalg.inv(matrix), np.array([20.0, 30.0]))
    for ramp, position in zip((x, y), expected, strict=True):
        found = warp(ramp.astype(np.float32), matrix, (64, 64))[30, 20]
        assert abs(found - position) < 0.15 * shrink


def test_a_face_is_whole_without_its_hair_but_not_without_an_eye_or_its_mouth(data):
    _, face = placed(data, 0, (400, 400), (200, 200), 200)
    assert face_inside(face - np.array([0, face[10, 1] + 5]), 400, 400)
    assert not face_inside(face - np.array([face[133, 0], 0]), 400, 400)
    assert not face_inside(face, 400, int(face[13, 1]))
