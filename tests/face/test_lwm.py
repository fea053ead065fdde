import numpy as np
import pytest
from face_scenes import clip_of, grey_crop, landmarker, portrait, pulse, smiling

from cder.errors import SetupError
from cder.face.crop import EYES
from cder.face.lwm import MODEL_SHAPE, eye_shape, lwm, model_shape_from, register_frames
from cder.features.casme2 import clip_lbp_top
from cder.features.lbp_top import lbp_top
from cder.study.settings.features import LbpTopSettings


def distance(shape, other):
    """Between brows, nose, eyes and mouth; the jaw lies outside the crop."""
    return np.linalg.norm(shape - other, axis=1)[17:].mean()


def registered_face(data, number, model=MODEL_SHAPE):
    image, face = grey_crop(data, number, 384)
    (picture,) = register_frames(image[None], face, (280, 340), model)
    assert picture.shape == (340, 280)
    return landmarker().find(np.pad(picture, 60, mode="edge")) - 60


def test_an_affine_map_is_reproduced_everywhere_and_a_bent_one_on_the_face():
    def affine(points):
        return points @ [[80, 9], [-6, 95]] + [200, 150]

    def bent(points):
        return affine(points) + 6 * points[:, ::-1] ** 2

    anywhere = np.random.default_rng(0).uniform(-3, 3, (200, 2))
    assert lwm(MODEL_SHAPE, affine(MODEL_SHAPE), anywhere) == pytest.approx(affine(anywhere))
    on_face = np.random.default_rng(0).uniform([-0.7, -0.3], [0.7, 1.3], (200, 2))
    assert np.abs(lwm(MODEL_SHAPE, bent(MODEL_SHAPE), on_face) - bent(on_face)).max() < 0.3


def test_different_faces_come_to_one_shape_with_their_eyes_in_one_place(data):
    for number in range(6):
        face = registered_face(data, number)
        assert face[EYES].mean(axis=1) == pytest.approx(np.array([[68, 94], [211, 94]]), abs=4)
        own = eye_shape(portrait(data, number)[1])
        assert distance(lwm(MODEL_SHAPE, own, MODEL_SHAPE), own) < 0.2 * distance(MODEL_SHAPE, own)
        # Landmarks found afresh have an error of their own, 2 % of the eye distance or so.
        assert distance(eye_shape(face), MODEL_SHAPE) < 0.025


def test_the_users_model_face_sets_the_shape(data):
    shapes = [eye_shape(portrait(data, number)[1]) for number in range(6)]
    unusual = int(np.argmax([distance(shape, MODEL_SHAPE) for shape in shapes]))
    model = model_shape_from(portrait(data, unusual)[0], landmarker())
    shape = eye_shape(registered_face(data, (unusual + 1) % 6, model))
    assert distance(shape, model) < distance(shape, MODEL_SHAPE)
    with pytest.raises(SetupError, match="model_face shows no face"):
        model_shape_from(np.zeros((99, 99), np.uint8), landmarker())


def test_a_small_registered_face_is_not_aliased(data):
    _, face = grey_crop(data, 0, 768)
    stripes = np.tile(np.array([0, 255], np.uint8), (1, 768, 384))
    assert register_frames(stripes, face, (96, 116)).std() < 15


def test_a_clips_feature_covers_onset_to_offset_under_one_map(data):
    image, face = grey_crop(data)
    frames = smiling(image, face, 2 * pulse(12, 5))
    padded = np.pad(frames, ((3, 2), (0, 0), (0, 0)))
    settings = LbpTopSettings(radii=(2, 2, 3), size=(140, 170))
    registered = register_frames(frames, face, (140, 170))
    assert (registered[0] == registered[-1]).all() and (registered[0] != registered[5]).any()
    feature = clip_lbp_top(clip_of(padded, face, 3, 8, 14), settings)
    assert (feature == lbp_top(registered, (2, 2, 3))).all()
