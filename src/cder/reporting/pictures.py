"""The report's pictures from the cameras, as JPEG files. Every one of them may show a face."""

from collections.abc import Mapping

import cv2
import numpy as np
from numpy.typing import NDArray

from cder.face.crop import Map, map_points, resize_map, warp

Image = NDArray[np.uint8]

TILE_PX = 192
_GAP_PX = 8
_VIEW_PX = 720
_CLOCK_PX = 96
_JPEG_QUALITY = 80
# In RGB. People who confuse red and green tell orange from blue.
_BRIGHTER, _DARKER, _OUTLINE = (255, 120, 0), (0, 130, 255), (255, 210, 0)


def jpeg(image: Image) -> Image:
    """The bytes of the file, for an RGB image."""
    options = [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY]
    return np.asarray(cv2.imencode(".jpg", image[..., ::-1], options)[1]).ravel()


def recording_pictures(evidence: Mapping[str, NDArray]) -> dict[str, Image]:
    """Whichever of both views, the clock in each, and the events over the frame can be drawn."""
    pictures: dict[str, Image] = {}
    if "frame" in evidence:
        clock = evidence.get("clock_video")
        pictures |= _view("video", evidence["frame"], clock, evidence["frame_from_video"])
    if "event_counts" in evidence:
        # Noise fires single pixels everywhere, and edges fire their neighbours too.
        counts = cv2.GaussianBlur(np.sqrt(evidence["event_counts"].astype(np.float32)), (0, 0), 0.8)
        counts = np.maximum(counts - np.median(counts), 0)
        grey = np.minimum(counts * (255 / _full_scale(counts)), 255).astype(np.uint8)
        pictures |= _view("events", grey, evidence.get("clock_events"), np.eye(3))
    if "overlay" in evidence:
        frame, changes = evidence["frame"], evidence["overlay"].astype(np.float32)
        size = _fitted(frame, _VIEW_PX)
        pictures["overlay"] = _overlaid(_resized(frame, size), _resized(changes, size))
    return pictures


def _view(name: str, grey: Image, clock: NDArray | None, to_view: Map) -> dict[str, Image]:
    size = _fitted(grey, _VIEW_PX)
    view = _rgb(_resized(grey, size))
    if clock is None:
        return {name: view}
    x, y, width, height = clock.tolist()
    _outline(view, resize_map(_size(grey), size) @ to_view, (x, y, width, height))
    margin = 0.25 * height
    zoom = min(_CLOCK_PX / (height + 2 * margin), _VIEW_PX / (width + 2 * margin))
    to_zoom = np.array([[zoom, 0, zoom * (margin - x)], [0, zoom, zoom * (margin - y)], [0, 0, 1]])
    zoomed = (max(1, round(zoom * (width + 2 * margin))), _CLOCK_PX)
    close_up = warp(grey, to_zoom @ np.linalg.inv(to_view), zoomed, repeat_edge=False)
    return {name: view, f"clock_{name}": _rgb(close_up)}


def video_tiles(grey: Image, colour: Image, flow: Image) -> dict[str, Image]:
    """`grey` and `colour` hold the onset and the apex; `flow` is drawn already."""
    tiles = {"onset": _coloured(grey[0], colour[0]), "apex": _coloured(grey[1], colour[1])}
    return tiles | {"flow": _resized(flow, (TILE_PX, TILE_PX))}


def event_tiles(reconstruction: Image, to_crop: Map | None, apex: Image) -> dict[str, Image]:
    """The event camera's whole view and, if there is a map to the crop of `apex`, that crop."""
    changes = reconstruction.astype(np.float32) - 128
    size, tile = _fitted(reconstruction, TILE_PX), (TILE_PX, TILE_PX)
    whole = np.full((*tile, 3), 255, np.uint8)
    view = _rgb(_stretched(_resized(changes, size)))
    tiles = {"reconstruction": whole}
    if to_crop is not None:
        to_view = resize_map(_size(reconstruction), size) @ np.linalg.inv(to_crop)
        _outline(view, to_view, (0, 0, *_size(apex)))
        to_tile = resize_map(_size(apex), tile) @ to_crop
        cropped = warp(changes, to_tile, tile, repeat_edge=False)
        tiles["event_crop"] = _rgb(_stretched(cropped))
        tiles["overlay"] = _overlaid(_resized(apex, tile), cropped)
    left, top = (TILE_PX - size[0]) // 2, (TILE_PX - size[1]) // 2
    whole[top : top + size[1], left : left + size[0]] = view
    return tiles


def strip(tiles: list[Image]) -> Image:
    """The tiles side by side, each in a cell of the same width: one file a sample opens faster."""
    sides = ((0, 0), (_GAP_PX // 2, _GAP_PX // 2), (0, 0))
    return np.hstack([np.pad(tile, sides, constant_values=255) for tile in tiles])


def _size(image: NDArray) -> tuple[int, int]:
    return image.shape[1], image.shape[0]


def _fitted(image: NDArray, longest_px: int) -> tuple[int, int]:
    width, height = (max(1, round(n * longest_px / max(_size(image)))) for n in _size(image))
    return width, height


def _resized(image: NDArray, size: tuple[int, int]) -> NDArray:
    method = cv2.INTER_AREA if size[0] < image.shape[1] else cv2.INTER_CUBIC
    return cv2.resize(image, size, interpolation=method)


def _rgb(grey: Image) -> Image:
    return np.dstack([grey] * 3)


def _coloured(grey: Image, colour: Image) -> Image:
    """The clip's grey frame is sharper than its small colour crop, which lends only its hues."""
    tile = (TILE_PX, TILE_PX)
    mixed = cv2.cvtColor(_resized(colour, tile), cv2.COLOR_RGB2YCrCb)
    mixed[..., 0] = _resized(grey, tile)
    return np.asarray(cv2.cvtColor(mixed, cv2.COLOR_YCrCb2RGB))


def _full_scale(values: NDArray) -> float:
    """Hot pixels and a bright display must not set the scale."""
    return max(float(np.percentile(np.abs(values), 99)), 1.0)


def _stretched(changes: NDArray) -> Image:
    return np.clip(128 + changes * (110 / _full_scale(changes)), 0, 255).astype(np.uint8)


def _overlaid(grey: Image, changes: NDArray) -> Image:
    strength = np.minimum(np.abs(changes) / _full_scale(changes), 1)[..., None]
    tint = np.where(changes[..., None] > 0, _BRIGHTER, _DARKER)
    return np.asarray((40 + 0.75 * _rgb(grey)) * (1 - strength) + tint * strength, np.uint8)


def _outline(image: Image, to_image: Map, box: tuple[float, ...]) -> None:
    x, y, width, height = box
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * [width, height] + [x - 0.5, y - 0.5]
    points = np.clip(map_points(to_image, corners), -1e4, 1e4).round().astype(np.int32)
    cv2.polylines(image, [points], True, _OUTLINE, 2, cv2.LINE_AA)
