"""Read events from any supported file. The format is told by content, not by name."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cder.errors import DataFault, Reason, SetupError
from cder.media.event_options import MAX_SENSOR_SIDE, EventOptions
from cder.media.event_order import (
    Source,
    in_order,
    inspect,
    on_sensor,
    unreadable,
)
from cder.media.events import Events
from cder.media.prophesee import open_prophesee
from cder.media.store import PathLike

_HEADER_BYTES = 1 << 16
# Decoding is bound by memory long before it runs out of cores.
_MOST_THREADS = 8


def _first_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise SetupError(f"There is no event file at {path}.")
    with path.open("rb") as file:
        start = file.read(_HEADER_BYTES)
    if not start:
        raise DataFault(Reason.NO_EVENTS, f"{path.name} is empty.")
    return start


def _open(path: Path, options: EventOptions, whole: bool, threads: int) -> Source:
    start = _first_bytes(path)
    return open_prophesee(path, start, None if whole else options.chunk_size, threads)


def _sensor(source: Source, options: EventOptions, path: Path) -> tuple[int, int]:
    """The size that the file states, else the settings', else what its coordinates need."""
    width, height = source.width or options.sensor_width, source.height or options.sensor_height
    if not (width and height):
        extents = [(1, 1)]
        for chunk in on_sensor(source.chunks(), MAX_SENSOR_SIDE, MAX_SENSOR_SIDE, path):
            extents.append(inspect(chunk.t, chunk.x, chunk.y)[1:])
        width = width or max(extent[0] for extent in extents)
        height = height or max(extent[1] for extent in extents)
    if max(width, height) > MAX_SENSOR_SIDE:
        limit = f"the limit is {MAX_SENSOR_SIDE} pixels a side"
        raise unreadable(path, f"it claims a sensor of {width}×{height}, and {limit}")
    return width, height


def _chunks(source: Source, options: EventOptions, path: Path) -> Iterator[Events]:
    """The file's chunks, each sorted and on the sensor; at least one, and none is empty."""
    chunks = on_sensor(source.chunks(), *_sensor(source, options, path), path)
    first = next(chunks, None)
    if first is None:
        raise DataFault(Reason.NO_EVENTS, f"{path.name} holds no events.")
    yield first
    del first
    yield from chunks


def iter_events(path: PathLike, **options: Any) -> Iterator[Events]:
    """The events of `read_events` in chunks, in order of time and in bounded memory."""
    path, settings = Path(path), EventOptions(**options)
    return in_order(_chunks(_open(path, settings, False, 1), settings, path), path)


def read_events(
    path: PathLike,
    start_us: float | None = None,
    stop_us: float | None = None,
    *,
    threads: int | None = None,
    **options: Any,
) -> Events:
    path, settings = Path(path), EventOptions(**options)
    threads = threads or min(len(os.sched_getaffinity(0)), _MOST_THREADS)
    source = _open(path, settings, True, threads)
    chunks = list(_chunks(source, settings, path))
    return chunks[0].between(start_us, stop_us)
