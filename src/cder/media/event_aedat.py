"""AEDAT4 files, from iniVation's cameras."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import aedat
import numpy as np
from numpy.typing import NDArray

from cder.errors import DataFault, Reason
from cder.media.event_order import Source, sorted_chunk, unreadable
from cder.media.events import Events

_log = logging.getLogger(__name__)


@contextmanager
def _blaming_the_file(path: Path) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # The library is Rust: its errors come as text, and its panics are not even Exceptions.
        if not isinstance(error, RuntimeError) and type(error).__name__ != "PanicException":
            raise
        if code := re.search(r"os error (\d+)", str(error)):
            raise OSError(int(code[1]), os.strerror(int(code[1])), str(path)) from error
        raise unreadable(path, f"it is damaged or cut off ({error})") from error


def _packets(path: Path, stream: int) -> Iterator[NDArray]:
    """One stream's packets of events, up to where the file breaks off."""
    found = False
    try:
        with _blaming_the_file(path):
            for packet in aedat.Decoder(path):
                if packet["stream_id"] == stream:
                    found = True
                    yield packet["events"]
    except DataFault as fault:
        if not found:
            raise
        _log.warning("%s The events before that place were read.", fault)


def _chunk(packets: list[NDArray]) -> Events:
    return sorted_chunk(*(np.concatenate([part[name] for part in packets]) for name in "txyp"))


def open_aedat(path: Path, events_per_chunk: int) -> Source:
    """Frames, motion readings and triggers share the file, and are passed over."""
    with _blaming_the_file(path):
        streams = aedat.Decoder(path).id_to_stream()
    numbers = [number for number, stream in streams.items() if stream["type"] == "events"]
    if not numbers:
        raise DataFault(Reason.NO_EVENTS, f"{path.name} has no stream of events.")
    number = min(numbers)
    if len(numbers) > 1:
        _log.warning("%s has %d streams of events; reading the first.", path.name, len(numbers))

    def chunks() -> Iterator[Events]:
        packets, count = [], 0
        for packet in _packets(path, number):
            packets.append(packet)
            count += len(packet)
            if count >= events_per_chunk:
                yield _chunk(packets)
                packets, count = [], 0
        if packets:
            yield _chunk(packets)

    return Source(chunks, streams[number]["width"], streams[number]["height"], as_recorded=True)
