"""What a job asks of a cluster. The figures are generous: a job that overruns them is killed."""

import math
from dataclasses import dataclass

# A video of this size is 4K, or long, and decoding it is most of its jobs' time.
_LARGE_VIDEO_MB = 500
_DECODING_THREADS = 4
_SHORT_STEPS = 3000


@dataclass(frozen=True)
class Cost:
    mem_mb: int = 1500
    minutes: int = 10
    threads: int = 1
    """On a cluster."""
    most_threads: int = 1
    """On a workstation that has cores to spare."""
    short: bool = False
    """Whether it should share a cluster's allocation, in a stage whose other jobs need not."""
    device: str = "cpu"
    """`cuda` if it needs a GPU, `auto` if it takes one where there is one."""


def reading(size_bytes: int) -> Cost:
    """One streaming pass over a file."""
    return Cost(minutes=10 + math.ceil(size_bytes / 500e6))


def decoding(video_bytes: int, samples: int = 0) -> Cost:
    """Decoding parts of videos, the largest of this size, for alignment or for samples."""
    large = video_bytes > _LARGE_VIDEO_MB * 1e6
    return Cost(
        mem_mb=2500 + min(round(video_bytes / 250e3), 3500),
        minutes=15 + min(math.ceil(video_bytes / 50e6), 120) + samples * (3 if large else 1),
        threads=_DECODING_THREADS if large else 1,
        most_threads=2 * _DECODING_THREADS,
    )


def per_sample(samples: int) -> Cost:
    """Work on cached face clips, one at a time."""
    return Cost(mem_mb=2500, minutes=10 + math.ceil(samples / 4))


def table(rows: int) -> Cost:
    return Cost(mem_mb=1500 + rows // 50, minutes=10 + rows // 2000)


def training(input_bytes: int, steps: int, *, network: bool, paper: bool, device: str) -> Cost:
    """A fold that holds `input_bytes`; `steps` is its samples times its passes over them."""
    step_s = (0.25 if paper else 0.02) if network else 0.1
    return Cost(
        mem_mb=(3000 if network else 1500) + (5000 if paper else 0) + round(4 * input_bytes / 1e6),
        minutes=15 + math.ceil(steps * step_s / 60),
        short=not network and steps < _SHORT_STEPS,
        device=device if network else "cpu",
    )
