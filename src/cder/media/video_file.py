"""Open a video file, and list its frames from its packets."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream
from numpy.typing import NDArray

from cder.errors import DataFault, Reason, SetupError
from cder.media.video_index import PACKET, VideoIndex

NO_STAMP = np.iinfo(np.int64).min
# FFmpeg also reports bad data with codes of the operating system, such as EPERM for a plain -1.
_MACHINE_ERRORS = {errno.EACCES, errno.EIO, errno.ENOMEM, errno.EMFILE, errno.ENFILE, errno.ESTALE}
# These keep only the order of decoding; any presentation time is FFmpeg's guess.
_WITHOUT_PRESENTATION_TIMES = {"avi", "asf"}
_RAW_STREAMS = {"h264", "hevc", "mjpeg", "m4v", "mpegvideo"}


def unreadable(path: Path, why: str) -> DataFault:
    return DataFault(Reason.UNREADABLE_VIDEO, f"{path.name} cannot be read as video: {why}.")


def is_bad_data(error: av.FFmpegError, path: Path) -> bool:
    """Whether the file's content is to blame, and not the machine."""
    if error.errno != errno.EIO:
        return error.errno not in _MACHINE_ERRORS
    # Some containers say EIO when they end early. A real one comes back when we read the file.
    with path.open("rb") as file:
        while file.read(1 << 24):
            pass
    return True


@contextmanager
def blaming_the_file(path: Path) -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        if not is_bad_data(error, path):
            raise
        why = f"it is damaged, cut off or of an unknown format ({error.strerror})"
        raise unreadable(path, why) from error


def open_video(path: Path) -> tuple[InputContainer, VideoStream]:
    if path.stat().st_size == 0:
        raise unreadable(path, "the file is empty")
    with blaming_the_file(path):
        # A playlist under a video's name must not make us fetch anything.
        options = {"protocol_whitelist": "file"}
        container = av.open(f"file:{path}", container_options=options, metadata_errors="ignore")
    cover = av.stream.Disposition.attached_pic
    streams = [stream for stream in container.streams.video if not stream.disposition & cover]
    if not streams or streams[0].codec_context is None:
        container.close()
        raise unreadable(path, "it holds no video stream in a known codec")
    streams[0].codec_context.thread_count = 1
    return container, streams[0]


def packets_of(container: InputContainer, stream: VideoStream, path: Path) -> Iterator[av.Packet]:
    """The stream's packets from the current place up to the end, or up to where it breaks off."""
    try:
        yield from (packet for packet in container.demux(stream) if packet.size)
    except av.FFmpegError as error:
        if not is_bad_data(error, path):
            raise


def decode(stream: VideoStream, packet: av.Packet | None, path: Path) -> list[av.VideoFrame]:
    """The frames that this packet releases; None drains the decoder. A bad packet gives none."""
    try:
        return stream.codec_context.decode(packet)
    except av.FFmpegError as error:
        if not is_bad_data(error, path):
            raise
        return []


def _orientation(frame: av.VideoFrame) -> tuple[bool, bool, bool]:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, False, False
    # A stored (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
    return (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)


def _scan(
    container: InputContainer, stream: VideoStream, path: Path
) -> tuple[NDArray, av.VideoFrame]:
    """A row for each packet, and the first frame that can be shown, whose `pts` is its row."""
    rows: list[tuple[int, ...]] = []
    shown: list[av.VideoFrame] = []
    for packet in packets_of(container, stream, path):
        values = (packet.pts, packet.dts, packet.pos)
        flags = (packet.is_keyframe, packet.is_discard, packet.is_corrupt)
        rows.append((*(NO_STAMP if v is None else v for v in values), packet.size, *flags))
        if not shown:
            packet.pts = len(rows) - 1
            shown = decode(stream, packet, path)
    shown = shown or decode(stream, None, path)
    if not shown:
        raise unreadable(path, "none of its frames can be decoded")
    return np.array(rows, np.int64), shown[0]


def _stated_end(container: InputContainer, stream: VideoStream) -> float:
    """Where the header says that the stream ends, in its ticks."""
    if stream.duration:
        return (stream.start_time or 0) + stream.duration
    if container.duration and stream.time_base and len(container.streams) == 1:
        return container.duration / av.time_base / stream.time_base
    return 0


def index_file(path: Path, fps: float | None) -> VideoIndex:
    """Read every packet's header and decode one frame. `fps` serves where a file has no times."""
    container, stream = open_video(path)
    with container:
        rows, first = _scan(container, stream, path)
        pts, dts, byte, size, key, discarded, corrupt = rows.T
        untimed = container.format.name in _RAW_STREAMS
        guessed = untimed or container.format.name in _WITHOUT_PRESENTATION_TIMES
        reorders = bool(stream.codec_context.has_b_frames)
        rate = stream.guessed_rate or stream.average_rate
        tick_s = stream.time_base or 0
        stated_end = _stated_end(container, stream)

    stamps: NDArray = dts if guessed else np.where(pts == NO_STAMP, dts, pts)
    untimed |= bool((stamps == NO_STAMP).any())
    counted = reorders and (guessed or untimed or bool((pts == NO_STAMP).any()))
    if untimed and not fps:
        raise SetupError(f"{path.name} stores no frame times: give its frame rate as `fps`.")
    order_by = np.arange(len(rows)) if untimed else stamps

    # Frames before the first that decodes lack their references: the file starts inside a group.
    shown = (discarded == 0) & (order_by >= order_by[first.pts or 0])
    shown[-1] &= not corrupt[-1] or len(rows) == 1
    order = np.flatnonzero(shown)[np.argsort(order_by[shown], kind="stable")]
    ticks = order_by[order] - order_by[order[0]] if len(order) else order
    if len(order) > 2 and reorders and not counted:
        step = np.median(np.diff(ticks))
        if corrupt[-1] or stamps.max() + 2 * step < stated_end:
            # A cut can take frames that are shown before ones that it spared.
            holes = (np.diff(ticks) > 1.5 * step) & (stamps[order[1:]] > dts[-1])
            whole = holes.argmax() + 1 if holes.any() else len(order)
            order, ticks = order[:whole], ticks[:whole]
    if not len(order):
        raise unreadable(path, "none of its frames can be decoded")

    times_s = ticks / fps if untimed and fps else ticks * tick_s.numerator / tick_s.denominator
    interval_s = float(np.median(np.diff(times_s))) if len(order) > 1 else 1 / float(rate or 25)
    if interval_s <= 0:
        raise unreadable(path, "its frames all carry the same time")

    packets = np.zeros(len(rows), PACKET)
    packets["stamp"], packets["byte"], packets["size"] = stamps, np.maximum(byte, -1), size
    packets["key"], packets["position"] = key, -1
    packets["position"][order] = np.arange(len(order))
    orientation = _orientation(first)
    width, height = (first.height, first.width) if orientation[0] else (first.width, first.height)
    numbers = np.arange(1, len(order) + 1)
    return VideoIndex(numbers, times_s, width, height, interval_s, packets, counted, orientation)
