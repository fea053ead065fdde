"""Drawn faces, so that a simulated study needs nobody's photograph."""

import cv2
import numpy as np
from numpy.typing import NDArray

SIZE = 768
Image = NDArray[np.float32]


class _Canvas:
    """Paints soft-edged shapes, in pixels from the point between the eyes."""

    def __init__(self, backdrop: NDArray) -> None:
        self.image = np.ones((SIZE, SIZE, 3), np.float32) * backdrop.astype(np.float32)
        self.origin = np.array([SIZE / 2, SIZE * 0.45])

    def shape(self, points: NDArray | list, soft: float, width: int = 0) -> Image:
        mask = np.zeros((SIZE, SIZE), np.uint8)
        outline = [np.round((np.asarray(points) + self.origin) * 16).astype(np.int32)]
        if width:
            cv2.polylines(mask, outline, False, (255,), width, cv2.LINE_AA, 4)
        else:
            cv2.fillPoly(mask, outline, (255,), cv2.LINE_AA, 4)
        return np.divide(cv2.GaussianBlur(mask, (0, 0), soft), 255, dtype=np.float32)

    def oval(self, x: float, y: float, rx: float, ry: float, soft: float) -> Image:
        turn = np.linspace(0, 2 * np.pi, 60)
        return self.shape(np.c_[x + rx * np.cos(turn), y + ry * np.sin(turn)], soft)

    def paint(self, mask: Image, colour: NDArray | float, opacity: float = 1.0) -> None:
        x, y, w, h = cv2.boundingRect((mask > 0).astype(np.uint8))
        part = self.image[y : y + h, x : x + w]
        part += (colour - part) * mask[y : y + h, x : x + w, None] * opacity


def _arc(x: float, y: float, half_width: float, rise: float) -> NDArray:
    along = np.linspace(-1, 1, 21)
    return np.c_[x + half_width * along, y - rise * (1 - along**2)]


def _grain(rng: np.random.Generator, sigma_x: float, sigma_y: float) -> Image:
    noise = rng.standard_normal((SIZE, SIZE), np.float32)
    noise = cv2.GaussianBlur(noise, (0, 0), sigmaX=sigma_x, sigmaY=sigma_y).astype(np.float32)
    return noise / noise.std()


def draw_face(rng: np.random.Generator) -> NDArray[np.uint8]:
    """A neutral frontal face with its own proportions and colours, as RGB."""
    canvas = _Canvas(np.array([188, 196, 200]))
    skin = np.array([236, 192, 166]) * rng.uniform(0.62, 1.0) * rng.uniform(0.97, 1.03, 3)
    hair = np.array([92, 64, 44]) * rng.uniform(0.35, 1.4)
    half, chin = rng.uniform(122, 136), rng.uniform(200, 220)
    eye, nose = rng.uniform(56, 61), rng.uniform(72, 82)
    mouth = nose + rng.uniform(46, 52)

    hairdo = canvas.oval(0, -25, half + 24, rng.uniform(175, 200), 3)
    canvas.paint(hairdo, hair)
    canvas.paint(canvas.oval(0, 440, 290, 175, 2), rng.uniform(50, 150, 3))
    canvas.paint(canvas.oval(0, 205, 78, 110, 2), skin * 0.62)
    turn = np.linspace(0, 2 * np.pi, 90)
    jaw = np.clip(np.sin(turn), 0, 1)
    outline = np.c_[half * np.cos(turn) * (1 - 0.13 * jaw**2), np.sin(turn) * 165 + 15]
    outline[:, 1] += jaw * (chin - 180)
    face = canvas.shape(outline, 1.5)
    for side in (-1, 1):
        canvas.paint(canvas.oval(side * (half + 2), 30, 14, 34, 1.5), skin * 0.8)
    canvas.paint(face, skin * 0.78)
    canvas.paint(canvas.shape(outline * 0.82, 16) * face, skin)

    for side in (-1, 1):
        x = side * eye
        canvas.paint(canvas.oval(x, -6, 40, 22, 9), skin * 0.72, 0.7)
        canvas.paint(canvas.oval(side * 72, 66, 30, 22, 14), skin * [1, 0.86, 0.86], 0.6)
        lid = _arc(x, 1, 27, 12)
        white = canvas.shape(np.r_[lid, _arc(x, 1, 27, -8)[::-1]], 0.8)
        canvas.paint(white, np.array([226, 220, 216]))
        canvas.paint(canvas.oval(x, -1, 11.5, 11.5, 0.8) * white, hair * [0.8, 0.9, 1.0])
        canvas.paint(canvas.oval(x, -1, 5, 5, 0.8), 12.0)
        canvas.paint(canvas.oval(x + 3, -4, 1.6, 1.6, 0.6), 250.0)
        canvas.paint(canvas.shape(lid, 0.9, 2), hair * 0.4)
        canvas.paint(canvas.shape(_arc(x, -6, 29, 14), 1.2, 1), skin * 0.5, 0.7)
        canvas.paint(canvas.shape(_arc(x, 8, 25, -10), 2, 1), skin * 0.6, 0.6)
        canvas.paint(canvas.shape(_arc(x + side * 3, -31, 33, 9), 2, 8), hair * 0.75)
        bridge = [(side * 15, 5), (side * 17, nose - 32), (side * 27, nose - 9)]
        canvas.paint(canvas.shape(bridge, 5, 6), skin * 0.66, 0.7)
        canvas.paint(canvas.oval(side * 13, nose - 3, 8, 4, 1.5), skin * 0.3)
        fold = [(side * 31, nose - 4), (side * 48, nose + 22), (side * 55, mouth)]
        canvas.paint(canvas.shape(fold, 3.5, 3), skin * 0.66, 0.6)
    canvas.paint(canvas.shape(_arc(0, nose - 5, 25, -8), 3, 3), skin * 0.62, 0.7)
    canvas.paint(canvas.oval(0, nose - 20, 9, 12, 5), skin * 1.08, 0.8)

    lips, width = skin * [0.82, 0.58, 0.6], rng.uniform(43, 50)
    seam = _arc(0, mouth, width, -1)
    canvas.paint(canvas.shape(np.r_[_arc(0, mouth, width, 13), seam[::-1]], 1.2), lips * 0.88)
    canvas.paint(canvas.shape(np.r_[_arc(0, mouth, width, -18), seam[::-1]], 1.4), lips)
    canvas.paint(canvas.shape(seam, 1, 2), lips * 0.35)
    canvas.paint(canvas.oval(0, mouth + 31, 26, 5, 5), skin * 0.68, 0.7)

    # Flow and events need texture to see the skin move.
    pores = 0.022 * _grain(rng, 1.6, 1.6) + 0.016 * _grain(rng, 5, 5)
    strands = 0.13 * _grain(rng, 1.3, 12) * hairdo * (1 - face)
    canvas.image *= (1 + pores * face + strands)[..., None]
    return np.clip(canvas.image, 0, 255).astype(np.uint8)
